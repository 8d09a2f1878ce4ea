// The whole collection, in the order in which it was added.

import { post } from "../api.js";
import { h } from "../dom.js";
import { heading } from "../filters.js";
import { counted } from "../format.js";
import { grid } from "../grid.js";
import { command, failure, notice, nothingFound } from "../notices.js";
import { filtersOf } from "../state.js";

const PAGE = 60;
const LARGEST_PAGE = 1000;

export async function browse(state, index, signal) {
  if (!index.images) return emptyIndex(index);
  const { total, content } = await listing(state, signal);
  const noun = index.has_pictures ? "image" : "vector";
  const title = heading(state, "Collection", total > 0 && `${counted(total, noun)} · pick one to search`);
  return h("div.view", {}, title, content);
}

/** A grid of the images that pass the filters and lie in the state's cell, or what stands in its place. */
export async function listing(state, signal) {
  const fetchPage = (page, signal) =>
    post("browse", { ...filtersOf(state), cell: state.cell, ...page }, signal);

  async function batch(after, count = 0, signal) {
    const limit = Math.min(Math.max(count, PAGE), LARGEST_PAGE);
    const { images, total, next } = await fetchPage({ after, limit }, signal);
    const more = next != null && ((count) => batch(next, count));
    return { total, items: images.map((image) => ({ image })), more, around };
  }

  async function around(id) {
    const pages = await Promise.all([
      fetchPage({ before: id, limit: 1 }),
      fetchPage({ after: id, limit: 1 }),
    ]);
    const [previous, next] = pages.map(({ images }) => images[0]?.id);
    return { previous, next };
  }

  try {
    const first = await batch(-1, PAGE, signal);
    return {
      total: first.total,
      content: first.total ? grid(state, first) : nothingFound(state, "No images"),
    };
  } catch (error) {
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
