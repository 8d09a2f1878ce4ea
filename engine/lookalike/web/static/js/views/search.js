// The results of a search, by one method or by two side by side.

import { get, pictureUrl, post, request, upload } from "../api.js";
import { h } from "../dom.js";
import { heading } from "../filters.js";
import { grid } from "../grid.js";
import { dropStaleMarks, showMarks } from "../marks.js";
import { command, failure, notice, nothingFound } from "../notices.js";
import { origin } from "../origin.js";
import { prose } from "../prose.js";
import { queryPanel } from "../query.js";
import { filtersOf } from "../state.js";
import { uploaded } from "../uploads.js";

const FIRST_HITS = 60;
const MOST_HITS = 960;

export async function search(state, index, signal) {
  if (state.text && !index.text_methods.length) return wordsNeedSemantic();
  let image;
  if (state.upload) image = await uploaded(state.upload, signal);
  else if (state.id != null) image = await indexed(state, signal);
  const methods = methodsFor(state, index);
  const batches = await Promise.all(
    methods.chosen.map((method) =>
      hits(state, image, method, FIRST_HITS, new Set(), signal).catch((error) => ({ error })),
    ),
  );
  if (batches[0].error?.status === 404) await dropStaleMarks(state, signal);
  const lists = batches.map((batch) => {
    if (batch.error) return failure(batch.error, "The search failed");
    return batch.items.length ? grid(state, batch) : nothingFound(state, "No matches");
  });
  const columns = lists.map((list, at) => h("section", {}, h("h2", {}, methods.chosen[at]), list));
  return h(
    "div.view.with-panel",
    { onaddress: ({ target }) => showMarks(target) },
    queryPanel(state, image, methods),
    h(
      "div.results",
      {},
      state.upload && index.has_duplicates && origin(image.file),
      heading(state, state.text ? "Best matches" : "Similar images", lists.length > 1 && overlap(batches)),
      lists.length > 1 ? h("div.versus", {}, columns) : lists,
    ),
  );
}

/** A moment of a video, or a page, is searched by as an upload of its picture. */
async function indexed({ id, time, page }, signal) {
  const image = await get(`images/${id}`, signal);
  if (time == null && page == null) return image;
  try {
    const file = await (await request(pictureUrl({ id, time, page }, "large"), { signal })).blob();
    const { width, height } = await createImageBitmap(file); // which regions refer to
    return { ...image, time, page, file, width, height };
  } catch (error) {
    if (error.status === 409) return image; // the file is out of reach, but the index can search by it whole
    throw error;
  }
}

function wordsNeedSemantic() {
  return notice(
    "search",
    "Searching by words needs one more method",
    h(
      "p",
      {},
      prose("Add `semantic`, which needs the extra `neural` and downloads a model. This page will follow."),
    ),
    command("lookalike index --method semantic"),
  );
}

function methodsFor(state, index) {
  const offered = state.text ? index.text_methods : index.methods;
  const method = offered.includes(state.method) ? state.method : offered[0];
  const compared = offered.includes(state.versus) && state.versus !== method;
  return { offered, chosen: compared ? [method, state.versus] : [method] };
}

/** The hits among the best `k` that have not been shown yet. */
async function hits(state, image, method, k, shown, signal) {
  const { id, text, region, like, unlike = [] } = state;
  const exclude = id == null || region ? unlike : [id, ...unlike];
  const options = { ...filtersOf(state), method, k, region, like, unlike, exclude, details: true };
  const found = image?.file
    ? await (await upload("search", image.file, options, signal)).json()
    : await post("search", { id, text, ...options }, signal);
  const fresh = found.hits.filter((hit) => !shown.has(hit.id));
  for (const hit of fresh) shown.add(hit.id);
  const more = (count = 0) => hits(state, image, method, Math.min(k + (count || k), MOST_HITS), shown);
  return { items: fresh, more: found.hits.length === k && k < MOST_HITS && more };
}

function overlap(batches) {
  const [first, second] = batches.map((batch) => batch.items?.map((hit) => hit.id) ?? []);
  const count = Math.min(first.length, second.length);
  const shared = first.slice(0, count).filter((id) => second.slice(0, count).includes(id));
  return count > 0 && `The two share ${shared.length} of their first ${count}`;
}
