// Reviewing duplicates. Its parts are in the folder of the same name.

import { h } from "../dom.js";
import { emptyIndex } from "./browse.js";
import { findings } from "./duplicates/findings.js";
import { markList } from "./duplicates/marks.js";

export async function duplicates(state, index, signal) {
  if (!index.images) return emptyIndex(index);
  const view = h("div.view.live.duplicates");
  await (state.tab === "marks" ? markList : findings)(view, state, signal);
  return view;
}
