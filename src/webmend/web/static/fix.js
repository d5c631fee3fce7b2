// Point to fix: each click or edit asks for the values first, and then for the gate's verdict.

import { Viewer, addStyles, arranged, ask, labelOf } from "./viewer.js";

const byId = (id) => document.getElementById(id);
const pages = byId("pages");
const rows = [...document.querySelectorAll(".target")];
const viewer = new Viewer("new", point);
const TYPING = 350;
const MOST_CLICKS = 8;
let clicks = [];
let latest = 0; // An answer to an earlier question is dropped.
let timer;

const active = () => rows.find((row) => row.querySelector(":checked"));
const inputOf = (row) => row.querySelector(".selector");

function form() {
  return {
    seen: pages.dataset.seen,
    target: active().dataset.target,
    page: +viewer.select.value,
    selectors: Object.fromEntries(rows.map((row) => [row.dataset.target, inputOf(row).value])),
    waivers: [...byId("waivers").children].map((waiver) => ({ ...waiver.dataset })),
  };
}

function setGate(text, tone) {
  Object.assign(byId("gate"), { textContent: text, className: `pill ${tone}` });
  byId("submit").disabled = tone !== "good";
}

function fail(error) {
  Object.assign(byId("fault"), { textContent: error?.message ?? "", hidden: !error });
}

function hint() {
  const { name, means, target } = active().dataset;
  const what = target === ":rows" ? "anything in one row" : target.startsWith("follow:") ? `one of the ${name}` : `the value of ${name}`;
  byId("hint").textContent = clicks.length
    ? "If some values are wrong, open such a page and click the right one there too."
    : `Click ${what} on the page${means && ` (${means})`}, select a part of a text, or type a selector.`;
  byId("again").hidden = !clicks.length;
}

async function update({ pointed = [], scroll = false } = {}) {
  const turn = ++latest;
  const row = active();
  setGate("Checking…", "plain");
  try {
    const found = await ask(`${pages.dataset.case}/fix/values`, { ...form(), clicks: pointed });
    if (turn !== latest) return;
    fail(null);
    if (pointed.length) {
      clicks = pointed;
      setSelector(row, found.offered[0]);
      offer(found.offered);
    }
    hint();
    byId("values").innerHTML = found.html;
    const marks = found.marks.map(({ target, number }) => ({
      number, label: labelOf(target), look: target === row.dataset.target ? "now" : "same",
    }));
    viewer.mark(arranged(marks), scroll);
    await judge(turn);
  } catch (error) {
    if (turn !== latest) return;
    fail(error);
    // A click that gave nothing has changed nothing, so the selectors have a verdict still.
    pointed.length ? await judge(turn).catch(() => setGate("Not checked", "plain")) : setGate("Not checked", "plain");
  }
}

async function judge(turn) {
  const verdict = await ask(`${pages.dataset.case}/fix/verdict`, form());
  if (turn !== latest) return;
  byId("verdict").innerHTML = verdict.html;
  for (const row of rows) row.querySelector(".flag").hidden = !verdict.failing.includes(row.dataset.target);
  // A field's fault is shown while it is pointed at, since a redesign may have a dozen.
  const others = rows.filter((row) => row !== active()).map((row) => row.dataset.target);
  for (const fault of byId("verdict").children) fault.hidden = others.includes(fault.dataset.fault);
  const failing = verdict.failing.map(labelOf).join(", ");
  setGate(verdict.passed ? "The gate passes it" : `The gate refuses ${failing || "it"}`, verdict.passed ? "good" : "bad");
}

function point(click) {
  const page = +viewer.select.value;
  const earlier = clicks.filter((one) => one.page !== page || one.number !== click.number);
  update({ pointed: [...earlier, { ...click, page }].slice(-MOST_CLICKS) });
}

// A waiver ends with the selector that it was written for.
function setSelector(row, text) {
  inputOf(row).value = text;
  for (const waiver of [...byId("waivers").children]) {
    if ([waiver.dataset.field, ":rows"].includes(row.dataset.target)) waiver.remove();
  }
}

function offer(selectors) {
  const box = byId("offered");
  const others = selectors.filter((text) => text !== inputOf(active()).value);
  box.hidden = !others.length;
  box.replaceChildren(box.firstElementChild, ...others.map((text) => Object.assign(document.createElement("button"), {
    textContent: text,
    title: text,
    onclick() {
      setSelector(active(), text);
      offer(selectors);
      update();
    },
  })));
}

function forgetClicks() {
  clicks = [];
  offer([]);
  hint();
}

function showPage() {
  viewer.show(`${pages.dataset.case}/pages/${viewer.select.value}`);
  update({ scroll: true });
}

for (const row of rows) {
  const radio = row.querySelector("[type=radio]");
  radio.addEventListener("change", () => {
    forgetClicks();
    update({ scroll: true });
  });
  inputOf(row).addEventListener("focus", () => radio.checked || radio.click());
  inputOf(row).addEventListener("input", () => {
    setSelector(row, inputOf(row).value);
    forgetClicks();
    latest += 1;
    setGate("Checking…", "plain");
    clearTimeout(timer);
    timer = setTimeout(() => update({ scroll: true }), TYPING);
  });
}

byId("again").addEventListener("click", forgetClicks);
viewer.select.addEventListener("change", showPage);

byId("values").addEventListener("click", ({ target }) => {
  if (!target.dataset.page) return;
  viewer.select.value = target.dataset.page;
  showPage();
});

byId("verdict").addEventListener("submit", (event) => {
  event.preventDefault();
  const { field, check } = event.target.dataset;
  const reason = event.target.reason.value;
  const waiver = byId("waiver").content.firstElementChild.cloneNode(true);
  Object.assign(waiver.dataset, { field, check, reason });
  waiver.firstElementChild.textContent = `The ${check} check of ${field} is waived: ${reason}`;
  byId("waivers").append(waiver);
  update();
});

byId("waivers").addEventListener("click", ({ target }) => {
  if (!target.matches("button")) return;
  target.parentElement.remove();
  update();
});

byId("submit").addEventListener("click", async () => {
  latest += 1;
  setGate("Opening the change…", "plain");
  try {
    await ask(`${pages.dataset.case}/fix`, form());
    location.assign(pages.dataset.case);
  } catch (error) {
    fail(error);
    setGate("Not opened", "bad");
  }
});

hint();
showPage();
addStyles(pages, [viewer]);
