// Keep the fleet up to date while its tab is in view.

const EVERY = 3000;
const fleet = document.getElementById("fleet");
let shown = "";

async function refresh() {
  const response = await fetch(fleet.dataset.source).catch(() => null);
  document.getElementById("offline").hidden = Boolean(response?.ok);
  const table = response?.ok ? await response.text() : shown;
  if (table === shown) return;
  const focused = fleet.contains(document.activeElement) && document.activeElement.href;
  fleet.innerHTML = shown = table;
  [...fleet.querySelectorAll("a")].find((link) => link.href === focused)?.focus({ preventScroll: true });
}

setTimeout(async function again() {
  if (!document.hidden) await refresh().catch(() => {});
  setTimeout(again, EVERY);
}, EVERY);
