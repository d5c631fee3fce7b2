// A viewer shows a scraped page in a sandboxed frame, marks its nodes, and reports clicks.

const NUMBER = "data-webmend";
const DESKTOP = 960; // Pages are laid out at least this wide, and scaled to fit.
const SMALLEST = 0.62;
const TALL = 60; // A taller box is a block, and has room for its label inside.
const MOST_TEXTS = 2000;
const LOOK = `
  div { position: absolute; box-sizing: border-box; border: calc(1.6px / var(--scale)) solid var(--c); border-radius: 3px; pointer-events: none }
  span { position: absolute; padding: 1px 5px; border-radius: 3px; white-space: nowrap; pointer-events: none; z-index: 1;
         background: var(--c); color: #fff; font: 600 calc(10.5px / var(--scale)) / 1.25 system-ui }
  .was { --c: #0b5cc4 } div.was { background: #0b5cc40f } .now { --c: #13795b } div.now { background: #13b97f14 }
  .wrong { --c: #c42b35 } div.wrong { border-style: dashed } .same { --c: #667079 } div.same { border-width: 1px }
  .hover { --c: #8250df; background: #8250df1a; border-width: 2px }`;

export async function ask(url, body) {
  const sent = body === undefined ? {} : {
    method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body),
  };
  const response = await fetch(url, sent).catch(() => null);
  if (!response) throw new Error("The server does not answer.");
  if (!response.ok) throw new Error(await response.text());
  return response.headers.get("Content-Type")?.includes("json") ? response.json() : null;
}

// Fetch a case's style sheets if nobody has yet, and then show its pages with them.
export async function addStyles(pages, viewers) {
  if ("styled" in pages.dataset || !(await ask(`${pages.dataset.case}/styles`, {}))) return;
  for (const viewer of viewers) viewer.show(viewer.url);
}

// A value may stand in a closed tab, or under a banner, that only the page's scripts would move.
function unstyle(page) {
  for (const sheet of page.querySelectorAll("style[media]")) sheet.remove();
  for (const node of page.querySelectorAll("[style], [hidden], details, dialog")) {
    node.removeAttribute("style");
    node.removeAttribute("hidden");
    if (node.matches("details")) node.open = true;
    if (node.matches("dialog")) node.style.cssText = "display: block; position: static";
  }
}

function textBoxes(page) {
  const walker = page.createTreeWalker(page.body, NodeFilter.SHOW_TEXT);
  const range = page.createRange();
  const boxes = [];
  while (boxes.length < MOST_TEXTS && walker.nextNode()) {
    range.selectNodeContents(walker.currentNode);
    if (walker.currentNode.data.trim()) boxes.push(...range.getClientRects());
  }
  return boxes;
}

function overlap(a, b) {
  const shared = (start, size) => Math.max(0, Math.min(a[start] + a[size], b[start] + b[size]) - Math.max(a[start], b[start]));
  return shared("x", "w") * shared("y", "h");
}

export class Viewer {
  constructor(name, onPoint) {
    this.frame = document.getElementById(`${name}-frame`);
    this.select = document.getElementById(`${name}-page`);
    this.plain = document.getElementById(`${name}-plain`);
    this.plain.addEventListener("change", () => this.show(this.url));
    this.onPoint = onPoint;
    this.marks = [];
    this.frame.addEventListener("load", () => this.#prepare());
    new ResizeObserver(() => this.#draw()).observe(this.frame.parentElement);
  }

  show(url) {
    if (url !== this.url) this.marks = [];
    this.url = url;
    this.layer = null;
    this.wantsScroll = true;
    // Setting `src` would add a step to the browser's history.
    this.frame.contentWindow.location.replace(url);
  }

  // Each mark has a node's number, a label and a look. The first is scrolled to.
  mark(marks, scroll = false) {
    this.marks = marks;
    this.wantsScroll ||= scroll;
    this.#draw();
  }

  #prepare() {
    const page = this.frame.contentDocument;
    if (!page || page.URL === "about:blank") return;
    if (this.plain.checked && !this.#isTree) unstyle(page);
    const host = page.documentElement.appendChild(page.createElement("webmend-marks"));
    host.style.cssText = "all: initial; position: absolute; top: 0; left: 0; z-index: 2147483647";
    const shadow = host.attachShadow({ mode: "open" });
    shadow.appendChild(page.createElement("style")).textContent = LOOK;
    this.layer = shadow.appendChild(page.createElement("section"));
    this.nodes = new Map([...page.querySelectorAll(`[${NUMBER}]`)].map((node) => [+node.getAttribute(NUMBER), node]));
    page.addEventListener("click", (event) => this.#click(event), true);
    page.addEventListener("toggle", () => this.#draw(), true);
    page.addEventListener("scroll", (event) => event.target !== page && this.#draw(), true);
    if (this.onPoint) {
      page.head.appendChild(page.createElement("style")).textContent = "* { cursor: crosshair !important }";
      page.addEventListener("mouseover", (event) => this.#hover(event.target.closest(`[${NUMBER}]`)));
      page.documentElement.addEventListener("mouseleave", () => this.#hover(null));
    }
    this.#draw();
  }

  #click(event) {
    const summary = event.target.closest("summary");
    // A fold still opens and closes, and nothing else on the page reacts.
    if (!summary || (this.onPoint && event.target !== summary && this.#isTree)) event.preventDefault();
    if (!this.onPoint || (this.#isTree && event.target === summary)) return;
    const node = event.target.closest(`[${NUMBER}]`);
    const text = this.frame.contentWindow.getSelection().toString();
    if (node) this.onPoint({ number: +node.getAttribute(NUMBER), text });
  }

  get #isTree() {
    return "tree" in this.frame.contentDocument.documentElement.dataset;
  }

  #hover(node) {
    this.hovered?.remove();
    this.hovered = node && this.layer && this.#box(node, "hover");
  }

  #draw() {
    if (!this.layer) return;
    const scale = this.#isTree ? 1 : Math.min(1, Math.max(SMALLEST, this.frame.parentElement.clientWidth / DESKTOP));
    const size = `${100 / scale}%`;
    Object.assign(this.frame.style, { width: size, height: size, transform: `scale(${scale})` });
    this.layer.style.setProperty("--scale", scale);
    this.layer.replaceChildren();
    const drawn = this.marks
      .map((mark) => ({ ...mark, box: this.nodes.has(mark.number) && this.#box(this.nodes.get(mark.number), mark.look) }))
      .filter((mark) => mark.box);
    this.#label(drawn);
    const first = drawn[0]?.box;
    if (first && this.wantsScroll) {
      const view = this.frame.contentWindow;
      const isInView = first.offsetTop < view.innerHeight * 0.7;
      const left = first.offsetLeft < view.innerWidth * 0.8 ? 0 : first.offsetLeft - 40;
      view.scrollTo({ top: isInView ? 0 : first.offsetTop - view.innerHeight * 0.55, left, behavior: "instant" });
      this.wantsScroll = false;
    }
  }

  // Each target gets one label, beside one of its first boxes, where it covers the least.
  #label(drawn) {
    const page = this.frame.contentDocument;
    const origin = this.layer.getBoundingClientRect();
    const relative = ({ left, top, width, height }) => ({ x: left - origin.left, y: top - origin.top, w: width, h: height });
    const taken = textBoxes(page).map((box) => ({ ...relative(box), weight: 1 }));
    const groups = [...Map.groupBy(drawn, (mark) => `${mark.look} ${mark.label}`).values()]
      .map((own) => ({ ...own[0], boxes: own.slice(0, 2).map(({ box }) => relative(box.getBoundingClientRect())) }));
    taken.push(...groups.flatMap(({ boxes }) => boxes).filter((box) => box.h < TALL).map((box) => ({ ...box, weight: 4 })));
    for (const { look, label, boxes } of groups) {
      const tag = Object.assign(this.layer.appendChild(page.createElement("span")), { className: look, textContent: label });
      const { w, h } = relative(tag.getBoundingClientRect());
      const places = boxes.flatMap((box) => [
        box.h < TALL ? [box.x + box.w, box.y + (box.h - h) / 2] : [box.x + box.w - w, box.y],
        [box.x, box.y - h], [box.x - w, box.y], [box.x, box.y + box.h],
      ]).map(([x, y], rank) => {
        const isOutside = x < 0 || y < 0 || x + w > page.documentElement.scrollWidth;
        const covered = taken.reduce((sum, one) => sum + one.weight * overlap(one, { x, y, w, h }), 0);
        return { x, y, w, h, weight: 20, cost: covered / (w * h) + rank / 20 + 100 * isOutside };
      });
      const [best] = places.sort((a, b) => a.cost - b.cost);
      if (look === "same" && best.cost > 0.5) tag.remove();
      else taken.push(best);
      Object.assign(tag.style, { left: `${best.x}px`, top: `${best.y}px` });
    }
  }

  #box(node, look) {
    let place = node.getBoundingClientRect();
    if (!node.checkVisibility() || !(place.width || place.height)) return null;
    if (look !== "hover" && !node.childElementCount && node.textContent.trim()) {
      // A line of text is marked where its words are, and not across the whole page.
      const words = node.ownerDocument.createRange();
      words.selectNodeContents(node);
      place = words.getBoundingClientRect();
    }
    const origin = this.layer.getBoundingClientRect();
    const box = this.layer.appendChild(node.ownerDocument.createElement("div"));
    box.className = look;
    Object.assign(box.style, {
      left: `${place.left - origin.left - 4}px`, top: `${place.top - origin.top - 2}px`,
      width: `${place.width + 8}px`, height: `${place.height + 4}px`,
    });
    return box;
  }
}

// What is not in question is marked once, and what is in question everywhere, and first.
export function arranged(marks, leading) {
  const isRepeated = (mark, at) => marks.findIndex((one) => one.label === mark.label && one.look === mark.look) < at;
  const rank = (mark) => (mark.label !== leading) + (mark.look === "wrong") + 3 * (mark.look === "same");
  return marks.filter((mark, at) => !(["same", "wrong"].includes(mark.look) && isRepeated(mark, at))).sort((a, b) => rank(a) - rank(b));
}

export function labelOf(target) {
  return target.startsWith("follow:") ? `${target.slice(7)} links` : target.replace(/^:/, "");
}
