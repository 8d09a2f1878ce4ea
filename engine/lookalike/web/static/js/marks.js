// Marking results as more, or less, like what is wanted.

import { get } from "./api.js";
import { counted, nameOf } from "./format.js";
import { toast } from "./notices.js";
import { currentState, go, link } from "./state.js";

export const MARKS = { like: ["plus", "More like this"], unlike: ["minus", "Less like this"] };

export function markOf(state, id) {
  return Object.keys(MARKS).find((mark) => state[mark]?.includes(id));
}

/** A link that marks an image, or takes that mark off again. */
export function markLink(selector, mark, image, attributes, ...children) {
  const isMarked = () => markOf(currentState(), image.id) === mark;
  const element = link(
    `${selector}.${mark}`,
    (state) => toggled(state, mark, image.id),
    attributes,
    children,
  );
  element.toggleAttribute("data-set", isMarked());
  element.addEventListener("click", () => {
    // The viewer closes, and on a phone the list of marks may be far out of view.
    if (currentState().open == null) return;
    toast(isMarked() ? `Took the mark off ${nameOf(image)}` : `${MARKS[mark][1]}: ${nameOf(image)}`);
  });
  return element;
}

/** Brings the tiles of a view in line with the address, before the new results are there. */
export function showMarks(view) {
  const state = currentState();
  for (const button of view.querySelectorAll(".tile :is(.like, .unlike)")) {
    const mark = markOf(state, Number(button.closest(".tile").dataset.id));
    button.toggleAttribute("data-set", button.classList.contains(mark));
  }
}

/** An image that is replaced or removed leaves the index, and would fail every search that it is marked in. */
export async function dropStaleMarks({ like = [], unlike = [] }, signal) {
  const gone = new Set();
  const check = (id) => get(`images/${id}`, signal).catch((error) => error.status === 404 && gone.add(id));
  await Promise.all([...like, ...unlike].map(check));
  if (!gone.size || signal.aborted) return;
  const left = (ids) => ids.filter((id) => !gone.has(id));
  toast(`Dropped ${counted(gone.size, "mark")} on images that have changed or been removed.`);
  go({ like: left(like), unlike: left(unlike) }, { replace: true });
}

function toggled(state, mark, id) {
  const without = (ids = []) => ids.filter((other) => other !== id);
  const changes = { like: without(state.like), unlike: without(state.unlike), open: undefined };
  if (markOf(state, id) !== mark) changes[mark].push(id);
  return changes;
}
