// A viewer shows a scraped page in a sandboxed frame, marks its nodes, and reports clicks.

const NUMBER = "data-webmend";
const DESKTOP = 960; // Pages are laid out at least this wide, and scaled to fit.
const SMALLEST = 0.62;
const LOOK = `
  div { position: absolute; box-sizing: border-box; border: 3px solid var(--c); border-radius: 3px; pointer-events: none }
  span { position: absolute; left: -3px; bottom: 100%; padding: 1px 6px; border-radius: 3px 3px 0 0; white-space: nowrap;
         background: var(--c); color: #fff; font: 600 calc(11px / var(--scale)) / 1.3 system-ui }
  .beside span { left: 100%; bottom: auto; top: -3px; border-radius: 0 3px 3px 0 }
  .was { --c: #0b5cc4; background: #0b5cc414 } .now { --c: #13795b; background: #13b97f1f }
  .wrong { --c: #c42b35; border-style: dashed } .same { --c: #667079; border-width: 1px }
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

export class Viewer {
  constructor(name, onPoint) {
    this.frame = document.getElementById(`${name}-frame`);
    this.select = document.getElementById(`${name}-page`);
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
    const labelled = new Set();
    let first;
    for (const { number, label, look } of this.marks) {
      const box = this.nodes.has(number) && this.#box(this.nodes.get(number), look);
      if (!box) continue;
      first ??= box;
      if (labelled.has(label + look)) continue;
      labelled.add(label + look);
      box.appendChild(box.ownerDocument.createElement("span")).textContent = label;
    }
    if (first && this.wantsScroll) {
      const view = this.frame.contentWindow;
      const isInView = first.offsetTop < view.innerHeight * 0.7;
      const left = first.offsetLeft < view.innerWidth * 0.8 ? 0 : first.offsetLeft - 40;
      view.scrollTo({ top: isInView ? 0 : first.offsetTop - view.innerHeight * 0.4, left, behavior: "instant" });
      this.wantsScroll = false;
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
    const hasRoom = place.right + 130 < this.frame.contentWindow.innerWidth;
    box.className = `${look} ${hasRoom && place.height < 60 ? "beside" : ""}`;
    Object.assign(box.style, {
      left: `${place.left - origin.left - 4}px`, top: `${place.top - origin.top - 2}px`,
      width: `${place.width + 8}px`, height: `${place.height + 4}px`,
    });
    return box;
  }
}

export function labelOf(target) {
  return target.startsWith("follow:") ? `${target.slice(7)} links` : target.replace(/^:/, "");
}
