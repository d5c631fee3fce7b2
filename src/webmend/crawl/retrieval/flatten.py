"""A browser's page is written as one document, with its frames and shadow roots in their places."""

from collections.abc import Awaitable, Callable
from contextlib import suppress

from playwright.async_api import Error as BrowserError
from playwright.async_api import Frame

from webmend.project.engines import Browsing

MAX_FRAMES, MAX_FRAME_DEPTH = 10, 3
# The copy is made in a document without a window, so that no script or component runs again.
COPY = """([frames, shadowRoots, outer]) => {
  const inert = document.implementation.createHTMLDocument("");
  const inner = new Map(frames);
  const childrenOf = (node) => {
    if (shadowRoots && node.shadowRoot) return node.shadowRoot.childNodes;
    const assigned = shadowRoots && node instanceof HTMLSlotElement ? node.assignedNodes() : [];
    return assigned.length ? assigned : node.childNodes;
  };
  const copyOf = (node) => {
    if (inner.has(node)) {
      const box = inert.createElement("div");
      for (const name of ["id", "class", "hidden", "style"])
        if (node.hasAttribute(name)) box.setAttribute(name, node.getAttribute(name));
      box.setAttribute("data-frame", "");
      box.innerHTML = inner.get(node);
      return box;
    }
    const copy = inert.importNode(node, node instanceof HTMLTemplateElement);
    // A frame's addresses are relative to the frame, which the page knows nothing of.
    for (const name of outer && node instanceof HTMLElement ? ["href", "src"] : []) {
      const written = node.getAttribute(name) ?? "#";
      const differs = () => URL.canParse(written, outer) && new URL(written, outer) != node[name];
      if (typeof node[name] === "string" && !written.startsWith("#") && differs())
        copy.setAttribute(name, node[name]);
    }
    if (node instanceof Element) for (const child of childrenOf(node)) copy.append(copyOf(child));
    return copy;
  };
  if (outer) return document.body ? copyOf(document.body).innerHTML : "";
  return "<!DOCTYPE html>" + copyOf(document.documentElement).outerHTML;
}"""


async def flattened(
    frame: Frame, settings: Browsing, is_own: Callable[[str], Awaitable[bool]], depth: int = 0
) -> str:
    """Return a frame's markup. Of the frames in it, only the site's own become part of it."""
    inner: list[list[object]] = []
    for child in frame.child_frames if settings.frames and depth < MAX_FRAME_DEPTH else ():
        with suppress(BrowserError):  # A frame may be taken away at any moment.
            if len(inner) < MAX_FRAMES and await is_own(child.url):
                markup = await flattened(child, settings, is_own, depth + 1)
                inner.append([await child.frame_element(), markup])
    outer = frame.page.url if depth else None
    return str(await frame.evaluate(COPY, [inner, settings.shadow_roots, outer]))
