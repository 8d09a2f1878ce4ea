// One image, large. The arrows, their keys and a swipe step through the list that it was opened from.

import { get } from "./api.js";
import { details } from "./details.js";
import { fill, h, hasModifier, iconButton } from "./dom.js";
import { entryOf, neighboursOf, seek } from "./lists.js";
import { failure } from "./notices.js";
import { largePicture } from "./stage.js";
import { currentState, go } from "./state.js";

const SHORTEST_SWIPE = 48; // in pixels

// The buttons stay while the content changes, so that a quick press never falls between two of them.
const steppers = {
  previous: iconButton("previous", "Previous", { onclick: () => step("previous") }),
  next: iconButton("next", "Next", { onclick: () => step("next") }),
};
const close = iconButton("close", "Close", { onclick: leave });
for (const [name, button] of Object.entries({ ...steppers, close })) button.classList.add(name);
const picture = h("div.shown");
const panel = h("div.panel");
const dialog = h(
  "dialog.full-screen.viewer",
  { "aria-label": "Image", tabindex: -1, oncancel: leave, onkeydown: handleKey },
  h("div.stage", { onpointerdown: swipe }, picture, Object.values(steppers)),
  panel,
  close,
);
let loading;
let shown;
let cameFromPage = false;
let steps = Promise.resolve();

/** Opens, changes or closes the viewer, to match the address. */
export async function syncViewer(state, { fromPage }) {
  loading?.abort();
  if (state.open == null) return hide(fromPage);
  const { signal } = (loading = new AbortController());
  if (!dialog.open) cameFromPage = fromPage;
  const [large, about] = await contentOf(state, signal).catch((error) => [failure(error)]);
  if (signal.aborted) return;
  shown = state.open;
  fill(picture, large);
  fill(panel, about);
  if (!dialog.open) {
    for (const button of Object.values(steppers)) button.hidden = true;
    document.body.append(dialog);
    dialog.showModal();
    dialog.focus();
  }
  // If the neighbours cannot be known now, a press of the button tries again and says why.
  const around = await neighboursOf(state.open).catch(() => ({ previous: true, next: true }));
  if (signal.aborted) return;
  for (const [side, button] of Object.entries(steppers)) button.hidden = around[side] == null;
  if (!dialog.querySelector(":focus:not([hidden])")) dialog.focus();
}

async function contentOf(state, signal) {
  const image = await get(`images/${state.open}`, signal);
  const isQuery = image.id === state.id;
  if (!isQuery) await seek(image.id);
  const listed = entryOf(image.id)?.dataset.hit;
  const hit = listed ? JSON.parse(listed) : isQuery && { time: state.time, page: state.page };
  return [largePicture({ ...image, ...hit }), details(state, { ...image, ...hit })];
}

function hide(fromPage) {
  if (!dialog.open) return;
  dialog.close();
  fill(picture);
  if (fromPage) entryOf(shown)?.querySelector("a").focus();
}

/** Steps wait for each other, since one may have to load more of the list. */
function step(side) {
  const taken = steps.then(async () => {
    const { open } = currentState();
    const id = open == null ? null : (await neighboursOf(open))[side];
    if (id != null && currentState().open === open) go({ open: id }, { replace: true });
  });
  steps = taken.catch(() => {});
  return taken.then();
}

function handleKey(event) {
  const side = { ArrowLeft: "previous", ArrowRight: "next" }[event.key];
  if (side && !hasModifier(event) && !event.target.matches("video")) step(side);
}

function swipe(start) {
  if (start.pointerType === "mouse" || start.target.matches("video")) return;
  // A second finger, or a page that is zoomed in, means that the reader is looking closer.
  const isSwipe = start.isPrimary && visualViewport.scale <= 1;
  start.currentTarget.onpointerup = (end) => {
    const [across, down] = [end.clientX - start.clientX, end.clientY - start.clientY];
    if (!isSwipe || Math.abs(across) < Math.max(SHORTEST_SWIPE, Math.abs(down))) return;
    step(across < 0 ? "next" : "previous");
  };
  start.currentTarget.onpointercancel = ({ currentTarget }) => (currentTarget.onpointerup = null);
}

function leave(event) {
  event.preventDefault();
  if (cameFromPage) history.back();
  else go({ open: undefined }, { replace: true });
  cameFromPage = false; // a second press must not go back twice
}
