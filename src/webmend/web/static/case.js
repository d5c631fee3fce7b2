// A case's page: the two pages side by side, and a key for each decision.

import { Viewer, addStyles, arranged, ask, labelOf } from "./viewer.js";

const form = document.getElementById("decision");
const why = document.getElementById("why");
const pages = document.getElementById("pages");
let awaitingReason;

form?.addEventListener("submit", (event) => {
  if (event.submitter.value === "reject" && !why.value.trim()) {
    event.preventDefault();
    awaitingReason = event.submitter;
    why.placeholder = "Why? Then press Enter";
    why.focus();
  } else if (form.ariaBusy) {
    event.preventDefault();
  } else {
    form.ariaBusy = "true";
    event.submitter.firstChild.textContent = "Working… ";
  }
});

why?.addEventListener("blur", () => {
  awaitingReason = null;
  why.placeholder = "Reason";
});

document.addEventListener("keydown", (event) => {
  // A key that is held down must not decide the next case too.
  if (event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target === why) {
    if (event.key === "Enter") awaitingReason ? awaitingReason.click() : why.blur();
    if (event.key === "Escape") why.blur();
  } else if (!event.target.matches("input, select") && /^[a-z]$/.test(event.key)) {
    event.preventDefault();
    document.querySelector(`[data-key="${event.key}"]`)?.click();
  }
});

if (pages) {
  const targets = JSON.parse(pages.dataset.targets);
  const sides = ["old", "new"].filter((name) => document.getElementById(`${name}-frame`));
  const viewers = Object.fromEntries(sides.map((name) => [name, new Viewer(name)]));

  let leading = labelOf(targets[0] ?? ""); // The pages are scrolled to this one.

  const styled = (marks, look) => marks.map((mark) => ({
    number: mark.number, label: labelOf(mark.target), look: targets.includes(mark.target) ? look : "same",
  }));

  async function show(side) {
    const viewer = viewers[side];
    const page = `${pages.dataset.case}/pages/${viewer.select.value}`;
    const query = `?family=${encodeURIComponent(pages.dataset.family)}`;
    viewer.show(page + query);
    const { old = [], new: fresh } = await ask(`${page}/marks${query}`);
    if (viewer.url !== page + query) return;
    const isKept = (mark) => fresh.some((other) => other.number === mark.number);
    const astray = fresh && old.filter((mark) => targets.includes(mark.target) && !isKept(mark));
    const marks = fresh
      ? [...styled(fresh, "now"), ...styled(astray, "wrong").map((mark) => ({ ...mark, label: `old selector of ${mark.label}` }))]
      : styled(old, side === "old" ? "was" : "wrong");
    viewer.mark(arranged(marks, leading), true);
  }

  // The other side follows, if it has a page at the same address.
  function follow(side) {
    const other = side === "old" ? "new" : "old";
    const { url } = viewers[side].select.selectedOptions[0].dataset;
    const twin = [...(viewers[other]?.select.options ?? [])].find((option) => option.dataset.url === url);
    if (twin) twin.selected = true;
    return twin && other;
  }

  function choose(side) {
    for (const one of [side, follow(side)]) if (one) show(one);
  }

  if (viewers.new) follow("new");
  for (const side of sides) {
    viewers[side].select.addEventListener("change", () => choose(side));
    show(side);
  }
  addStyles(pages, Object.values(viewers));

  document.addEventListener("click", ({ target }) => {
    const field = target.closest("[data-target]");
    if (field) {
      leading = labelOf(field.dataset.target);
      for (const viewer of Object.values(viewers)) viewer.mark(arranged(viewer.marks, leading), true);
    }
    const side = sides.find((name) => viewers[name].select.querySelector(`[value="${target.dataset.page}"]`));
    if (!side) return;
    viewers[side].select.value = target.dataset.page;
    choose(side);
    pages.scrollIntoView({ block: "nearest", behavior: "smooth" });
  });
}
