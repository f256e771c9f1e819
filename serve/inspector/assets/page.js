// The server draws every page. This script fetches the next one and morphs it
// into place: for the step slider, the keyboard, live updates and actions.

import { read, resize } from "./form.js";
import { morph } from "./morph.js";

const pollEvery = 1000;

const page = /** @type {HTMLElement} */ (document.getElementById("page"));
const notice = /** @type {HTMLElement} */ (document.getElementById("notice"));

/** The request under way, if any. A later one replaces it. @type {AbortController | undefined} */
let loading;

/**
 * Shows the page at the present address.
 * @param {{polling: boolean}} how
 */
async function load({ polling }) {
  loading?.abort();
  const own = (loading = new AbortController());
  const { version } = page.dataset;
  try {
    const response = await fetch(location.href, { signal: own.signal, headers: polling && version ? { "If-None-Match": version } : {} });
    if (response.status !== 304) {
      const fresh = new DOMParser().parseFromString(await response.text(), "text/html").getElementById("page");
      // A passing failure leaves the last good page up.
      if (!fresh || (polling && response.status >= 500)) throw new Error(response.statusText);
      const beingRead = panes().filter((pane) => polling && !atEnd(pane));
      morph(page, fresh);
      panes().filter((pane) => !beingRead.includes(pane)).forEach(reveal);
    }
    document.body.classList.remove("offline");
  } catch {
    if (own.signal.aborted) return;
    document.body.classList.add("offline");
    delete page.dataset.version; // the next poll must bring the whole page
  }
  if (loading === own) loading = undefined;
}

/**
 * @param {string | URL} url
 * @param {"pushState" | "replaceState"} entry
 */
function go(url, entry) {
  history[entry](null, "", url);
  return load({ polling: false });
}

const panes = () => [...page.querySelectorAll(".timeline .scroll, #conversation")];

/** @param {Element} pane */
const atEnd = (pane) => pane.scrollHeight - pane.scrollTop - pane.clientHeight < 60;

/**
 * Scrolls a pane, and never the window, to the chosen step or else to its end.
 * @param {Element} pane
 */
function reveal(pane) {
  const chosen = pane.querySelector("[aria-current=step]:has(+ .future)");
  if (!chosen) {
    pane.scrollTop = pane.scrollHeight;
    return;
  }
  const frame = pane.getBoundingClientRect();
  const row = chosen.getBoundingClientRect();
  if (row.top < frame.top + 40 || row.bottom > frame.bottom - 40) pane.scrollTop += row.top - frame.top - frame.height / 2;
}

/**
 * The slider's far end follows the thread as it grows.
 * @param {HTMLInputElement} slider
 */
function slide(slider) {
  const url = new URL(location.href);
  if (slider.value === slider.max) url.searchParams.delete(slider.name);
  else url.searchParams.set(slider.name, slider.value);
  go(url, "replaceState");
}

/**
 * Sends a form's action. The status comes when it is refused or under way, and
 * the body when its run has ended.
 * @param {HTMLFormElement} form
 * @param {HTMLButtonElement} button
 */
async function act(form, button) {
  const error = /** @type {HTMLElement} */ (form.querySelector(".error"));
  const field = form.querySelector(":scope > [data-kind]");
  const data = new FormData(form);
  const { thread, version } = page.dataset;
  const action = { do: button.value, thread, version, question: data.get("question"), at: data.get("at"), as: data.get("as") };
  let response;
  try {
    const value = field && read(field);
    const body = JSON.stringify(action).replace(/}$/, () => (value ? `,"value":${value}}` : "}"));
    button.disabled = true;
    response = await fetch("act", { method: "POST", headers: { "Content-Type": "application/json" }, body });
    if (!response.ok) throw new Error(await response.text());
  } catch (cause) {
    error.textContent = cause instanceof Error ? cause.message : String(cause);
    return;
  } finally {
    button.disabled = false;
  }
  error.textContent = "";
  await go(`?${new URLSearchParams({ thread: thread ?? "" })}`, "pushState");
  notice.textContent = await response.text().catch(() => "");
  notice.hidden = !notice.textContent;
  if (!loading) load({ polling: true });
}

addEventListener("click", (event) => {
  notice.hidden = true;
  const target = event.target instanceof Element ? event.target.closest("a[data-stay], button") : null;
  if (target instanceof HTMLButtonElement) resize(target);
  if (!(target instanceof HTMLAnchorElement) || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  go(target.href, "pushState");
});

addEventListener("input", ({ target }) => {
  if (target instanceof HTMLInputElement && target.id === "slider") slide(target);
});

addEventListener("change", ({ target }) => {
  const form = target instanceof Element && target.closest("[data-filters]");
  if (form instanceof HTMLFormElement) form.requestSubmit();
});

addEventListener("submit", (event) => {
  const form = /** @type {HTMLFormElement} */ (event.target);
  if (form.matches("[data-action]") && event.submitter instanceof HTMLButtonElement) {
    event.preventDefault();
    act(form, event.submitter);
  } else if (form.matches("[data-filters]")) {
    event.preventDefault();
    const given = [...new FormData(form)].filter(([, value]) => value).map(([name, value]) => [name, String(value)]);
    go(`?${new URLSearchParams(given)}`, "replaceState");
  }
});

addEventListener("keydown", (event) => {
  const typing = event.target instanceof Element && event.target.matches("input, textarea, select");
  if (event.key === "Escape") notice.hidden = true;
  if (typing || event.ctrlKey || event.metaKey || event.altKey) return;
  const slider = document.getElementById("slider");
  const by = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (!by || !(slider instanceof HTMLInputElement)) return;
  event.preventDefault();
  slider.stepUp(by);
  slide(slider);
});

addEventListener("popstate", () => load({ polling: false }));
addEventListener("load", () => panes().forEach(reveal));

setInterval(() => {
  if (!loading && !document.hidden) load({ polling: true });
}, pollEvery);
