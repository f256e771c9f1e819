// Keeps a page fresh: fetches it again, and replaces each data-live part that the server now writes differently.

const main = /** @type {HTMLElement} */ (document.querySelector("main"));
const stale = /** @type {HTMLElement} */ (document.getElementById("stale"));
const written = new Map([...main.querySelectorAll("[data-live]")].map(part => [part.id, part.innerHTML]));
let timer = 0;
let latest = 0;

export async function refresh() {
  if (!main.dataset.url) return;
  const mine = ++latest;
  try {
    const response = await fetch(main.dataset.url);
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    if (mine !== latest) return;
    if (response.status === 401) location.assign("/sign-in");
    stale.hidden = response.ok;
    if (response.ok) adopt(page);
  } catch {
    stale.hidden = false;
  }
  schedule();
}

/** @param {Document} page */
function adopt(page) {
  main.toggleAttribute("data-busy", page.querySelector("main[data-busy]") !== null);
  if (!page.querySelector("main[data-url]")) delete main.dataset.url;
  for (const part of page.querySelectorAll("[data-live]")) {
    if (written.get(part.id) === part.innerHTML) continue;
    written.set(part.id, part.innerHTML);
    document.getElementById(part.id)?.replaceWith(part);
  }
}

function schedule() {
  clearTimeout(timer);
  timer = setTimeout(() => document.hidden || refresh(), "busy" in main.dataset ? 400 : 4000);
}

// A refused form comes back at its action's address, with what was typed. The
// page's own address replaces that, and what was typed does not count as a change.
if (main.dataset.url) history.replaceState(null, "", main.dataset.url);
for (const part of main.querySelectorAll("[data-live]:has(textarea)")) {
  const blank = /** @type {Element} */ (part.cloneNode(true));
  for (const area of blank.querySelectorAll("textarea")) area.textContent = "";
  written.set(part.id, blank.innerHTML);
}

document.addEventListener("visibilitychange", () => document.hidden || refresh());
schedule();
