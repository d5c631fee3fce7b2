// A new site: each click adds a value to name, and then the scout's steps are shown as they come.

import { Viewer, ask } from "./viewer.js";

const byId = (id) => document.getElementById(id);
const visit = byId("pages").dataset.visit;
const viewer = new Viewer("new", point);
const cards = () => [...byId("named").children];
const control = (card, name) => card.querySelector(`[name=${name}]`);

function fail(message) {
  Object.assign(byId("fault"), { textContent: message ?? "", hidden: !message });
}

function redraw() {
  viewer.mark(cards().map((card) => ({ number: +card.dataset.number, label: control(card, "name").value || "?", look: "now" })));
  byId("scout").disabled = !cards().length;
}

async function point(click) {
  const value = await ask(`${visit}/value`, click).catch((error) => fail(error.message));
  if (!value) return;
  fail();
  const card = byId("value").content.firstElementChild.cloneNode(true);
  card.dataset.number = click.number;
  Object.assign(card.querySelector(".text"), { textContent: value.text, title: value.text });
  control(card, "name").value = value.name;
  control(card, "type").value = value.type;
  card.querySelector(".remove").onclick = () => (card.remove(), redraw());
  Object.assign(card.querySelector(".open"), {
    hidden: !value.link,
    onclick() {
      byId("go").url.value = value.link;
      byId("go").requestSubmit();
    },
  });
  byId("named").append(card);
  control(card, "name").select();
  redraw();
}

async function follow(state) {
  const progress = byId("progress");
  for (;;) {
    progress.hidden = !(state.running || state.steps.length);
    progress.querySelector("h2").textContent = state.running ? "The scout is at work…" : "The scout has stopped";
    const steps = state.steps.slice(-8).map((step) => Object.assign(document.createElement("li"), { textContent: step }));
    progress.querySelector("ol").replaceChildren(...steps);
    byId("scout").disabled = state.running || !cards().length;
    if (!state.running) break;
    await new Promise((resume) => setTimeout(resume, 700));
    state = await ask(`${visit}/scout`);
  }
  if (state.case && !state.fault) return location.replace(state.case);
  fail(state.fault);
  progress.querySelector("p").hidden = !state.case;
  progress.querySelector("a").href = state.case;
}

byId("values").addEventListener("input", redraw);
// Enter after a name would start the scout, where more values are usually to come.
byId("values").addEventListener("keydown", (event) => event.key === "Enter" && event.target.matches("input") && event.preventDefault());
byId("values").addEventListener("submit", (event) => {
  event.preventDefault();
  fail();
  const values = cards().map((card) => ({
    name: control(card, "name").value.trim(),
    type: control(card, "type").value,
    text: card.querySelector(".text").textContent,
    number: +card.dataset.number,
    required: control(card, "required").checked,
    is_key: control(card, "is_key").checked,
  }));
  const locale = event.target.locale.value;
  ask(`${visit}/scout`, { values, locale }).then(follow).catch((error) => fail(error.message));
});

viewer.show(`${visit}/page`);
ask(`${visit}/scout`).then(follow);
