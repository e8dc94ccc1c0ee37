// The live page: asks what there is every few seconds, and fetches the call tree whenever that has changed.
import { byId } from "../../../formats/page/dom.js";
import { Viewer } from "../../../formats/page/viewer.js";
import { Pickers } from "./pickers.js";

const POLL_MS = 2000;
/** A tree that takes long to make is fetched less often: at most a share of one in so many of the time. */
const REST_FACTOR = 5;

const viewer = new Viewer("flame");
const pickers = new Pickers(refresh);
const liveButton = byId("live", HTMLElement);
const downloads = byId("download", HTMLDetailsElement);
const refusal = byId("refusal", HTMLElement);
const trouble = byId("trouble", HTMLElement);

/** The version and the query of what is shown. */
let shown = "";
let asking = new AbortController();
let nextPoll = 0;

/**
 * Routes are relative, so that the page works behind a proxy's prefix.
 * @param {string} route
 * @param {AbortSignal} [signal]
 */
async function ask(route, signal) {
  const reply = await fetch(route, { signal }).catch(() => Promise.reject(new Error("profcol does not answer")));
  if (!reply.ok) throw new Error((await reply.text()).trim());
  return reply;
}

/**
 * Someone who has just sent a profile of another kind would otherwise see nothing change.
 * @param {string[]} services
 */
function pointOutOthers(services) {
  const note = byId("others", HTMLElement);
  const more = services.length > 3 ? ` and ${services.length - 3} more` : "";
  note.textContent = `Under other metrics only: ${services.slice(0, 3).join(", ")}${more}`;
  note.hidden = services.length === 0;
}

/** @param {AbortSignal} signal */
async function load(signal) {
  const range = new URLSearchParams({ last: pickers.chosen.get("last") ?? "" });
  /** @type {import("./pickers.js").Catalog} */
  const catalog = await (await ask(`catalog?${range}`, signal)).json();
  const query = pickers.offer(catalog);
  for (const link of downloads.querySelectorAll("a")) link.href = `profile?format=${link.dataset.format}&${query}`;

  const isWaiting = catalog.services.length === 0 && !query.get("last");
  const wanted = `${catalog.version}?${query}`;
  const data = isWaiting || wanted === shown ? undefined : await (await ask(`calls?${query}`, signal)).json();
  byId("welcome", HTMLElement).hidden = !isWaiting;
  byId("viewer", HTMLElement).hidden = isWaiting;
  pointOutOthers(isWaiting ? [] : pickers.servicesWithout(query.get("metric")));
  if (data) viewer.show(data);
  shown = wanted;
}

async function refresh() {
  clearTimeout(nextPoll);
  asking.abort();
  const { signal } = (asking = new AbortController());
  const start = performance.now();
  try {
    await load(signal);
    trouble.hidden = true;
  } catch (error) {
    if (signal.aborted) return;
    complain(trouble, error);
  }
  nextPoll = setTimeout(poll, Math.max(POLL_MS, REST_FACTOR * (performance.now() - start)));
}

function poll() {
  if (liveButton.ariaPressed === "true" && !document.hidden) refresh();
}

/**
 * @param {HTMLElement} notice
 * @param {unknown} error
 */
function complain(notice, error) {
  notice.textContent = error instanceof Error ? error.message : String(error);
  notice.hidden = false;
}

/**
 * Following the link would replace the page with the error, if there is one.
 * @param {HTMLAnchorElement} link
 */
async function download(link) {
  const reply = await ask(link.href);
  const file = document.createElement("a");
  file.download = reply.headers.get("Content-Disposition")?.match(/filename="(.*)"/)?.[1] ?? "";
  file.href = URL.createObjectURL(await reply.blob());
  file.click();
  setTimeout(() => URL.revokeObjectURL(file.href), POLL_MS);
}

for (const link of downloads.querySelectorAll("a")) {
  link.addEventListener("click", (event) => {
    event.preventDefault();
    refusal.hidden = true;
    download(link).catch((error) => {
      complain(refusal, error);
      downloads.open = true;
    });
  });
}
addEventListener("keydown", ({ key }) => (downloads.open &&= key !== "Escape"));
liveButton.addEventListener("click", () => {
  const isLive = liveButton.ariaPressed !== "true";
  liveButton.ariaPressed = String(isLive);
  liveButton.textContent = isLive ? "Live" : "Paused";
  poll();
});
document.addEventListener("visibilitychange", poll);
addEventListener("click", ({ target }) => {
  if (!(target instanceof Element && target.matches("#download summary"))) downloads.open = false;
});
byId("viewer", HTMLElement).hidden = true;
refresh();
