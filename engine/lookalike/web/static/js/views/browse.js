// The whole collection, in the order in which it was added.

import { post } from "../api.js";
import { h } from "../dom.js";
import { heading } from "../filters.js";
import { counted } from "../format.js";
import { grid } from "../grid.js";
import { command, failure, notice, nothingFound } from "../notices.js";
import { filtersOf } from "../state.js";

export async function browse(state, index, signal) {
  if (!index.images) return emptyIndex(index);
  const { total, content } = await listing(state, signal);
  const noun = index.has_pictures ? "image" : "vector";
  const title = heading(state, "Collection", total > 0 && `${counted(total, noun)} · pick one to search`);
  const reload = h("button.button.changed", { hidden: true, onclick: () => location.reload() });
  title.querySelector(".titles").append(reload);
  const before = index.images;
  const onoverview = () => {
    reload.hidden = index.images === before;
    reload.textContent = `The index now has ${index.images.toLocaleString("en")}. Refresh`;
  };
  return h("div.view", { onoverview }, title, content);
}

/** A grid of the images that pass the filters and lie in the state's cell, or what stands in its place. */
export async function listing(state, signal) {
  async function page(after, signal) {
    const { images, total, next } = await post(
      "browse",
      { ...filtersOf(state), cell: state.cell, after },
      signal,
    );
    return { total, hits: images.map((image) => ({ image })), more: next != null && (() => page(next)) };
  }

  try {
    const first = await page(-1, signal);
    return {
      total: first.total,
      content: first.total ? grid(state, first) : nothingFound(state, "No images"),
    };
  } catch (error) {
    if (error.status === 401) throw error;
    return { content: failure(error) };
  }
}

export function emptyIndex(index) {
  return notice(
    "image",
    "This index is empty",
    h("p", {}, "Add to it, and this page will follow."),
    command(index.has_pictures ? "lookalike index FOLDER" : "collection.add_vectors(keys, matrix)"),
  );
}
