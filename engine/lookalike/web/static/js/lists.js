// Lists that come a batch at a time. The router regrows them, and the viewer steps through them.
//
// A batch is `{items, more, around}`. `more(count)`, if any are left, fetches the next batch, of `count` items
// where it can. `around(id)` is optional, and gives `{previous, next}` for an image that is not loaded.
// An element of the page with a `data-id` is an entry for that image, and its siblings are its neighbours.

import { connection, whenUp } from "./connection.js";
import { patientButton } from "./dom.js";

const DEEPEST_SEARCH = 960; // items that are loaded to find the one that the address names

const lists = new WeakMap(); // by element
let lastUsed;
document.addEventListener(
  "click",
  ({ target }) => (lastUsed = target.closest("[data-id]")?.parentElement ?? lastUsed),
);

/** Fills the element with `render` of each item. Returns it and its button, which scrolling presses if `endless`. */
export function growingList(element, batch, render, { endless = false } = {}) {
  const button = patientButton("button.button.more", "Show more", grow);
  const nearEnd = new IntersectionObserver((seen) => seen.at(-1).isIntersecting && growOrWait(), {
    rootMargin: "600px",
  });
  let more;
  let growing;

  function append(batch) {
    element.append(...batch.items.map(render));
    more = batch.more;
    button.hidden = !more;
    watchEnd();
  }

  function watchEnd() {
    nearEnd.disconnect();
    if (more && endless) nearEnd.observe(button);
  }

  /** Resolves to whether there was more. */
  async function grow(count) {
    if (!more) return false;
    await (growing ??= more(count)
      .then(append)
      .finally(() => (growing = null)));
    return true;
  }

  function growOrWait() {
    return grow().catch((error) => {
      if (connection.state === "up") throw error;
      whenUp().then(watchEnd);
    });
  }

  element.dataset.list = "";
  lists.set(element, { grow, around: batch.around });
  append(batch);
  return [element, button];
}

export function lengthsOfLists(view) {
  return listsIn(view).map((list) => list.children.length);
}

export function regrowLists(view, lengths, signal) {
  async function regrow(list, at) {
    const lacking = () => (lengths[at] ?? 0) - list.children.length;
    while (lacking() > 0 && !signal.aborted && (await lists.get(list).grow(lacking())));
  }
  return Promise.allSettled(listsIn(view).map(regrow));
}

/** Where two lists hold the image, the one that was last used decides. */
export function entryOf(id) {
  const entries = [...document.querySelectorAll(`main [data-id="${id}"]`)];
  return entries.find((entry) => entry.parentElement === lastUsed) ?? entries[0];
}

/** Loads more of a list until it has the image, unless the list can do without. */
export async function seek(id) {
  for (const list of listsIn(document)) {
    const { grow, around } = lists.get(list);
    while (!around && !entryOf(id) && list.children.length < DEEPEST_SEARCH && (await grow()));
  }
}

/** The ids before and after an image. */
export async function neighboursOf(id) {
  const entry = entryOf(id);
  if (!entry) return (await lists.get(listsIn(document)[0])?.around?.(id)) ?? {};
  while (!entry.nextElementSibling && (await lists.get(entry.parentElement)?.grow()));
  return { previous: entry.previousElementSibling?.dataset.id, next: entry.nextElementSibling?.dataset.id };
}

function listsIn(view) {
  return [...view.querySelectorAll("[data-list]")];
}
