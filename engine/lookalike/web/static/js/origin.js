// Where a dropped picture is from: the indexed image of which it is a copy or a variant.

import { Refusal, get, post, upload } from "./api.js";
import { whenUp } from "./connection.js";
import { fill, h, icon, patientButton, shortened } from "./dom.js";
import { counted, dimensions, placeInFile, splitPath } from "./format.js";
import { index, refreshIndex } from "./overview.js";
import { picture } from "./picture.js";
import { prose } from "./prose.js";
import { link, redraw } from "./state.js";
import { follow, progressOf } from "./views/duplicates/progress.js";

const REVIEW = "duplicates?limit=1";
const MOST_SHOWN = 8;
const VERDICTS = { identical: "The same file", copy: "The original", variant: "A version of it" };

const asked = new WeakMap(); // by file: the version of the index, and its answer

/** It is returned at once and filled later, at a fixed height, so the results neither wait nor move. */
export function origin(file) {
  const element = h("section.origin", { "aria-label": "Where it is from", "aria-live": "polite" });
  const show = (content) => fill(element, content);

  async function look() {
    show(remark(h("span.spinner"), "Looking for the original of this picture…"));
    try {
      show(answer(await originalsOf(file)));
    } catch (error) {
      const review = await get(REVIEW).catch(() => ({}));
      if (review.state === "unprepared" && review.may_prepare) return show(offer(prepare));
      show(remark(icon("alert"), `Its original cannot be looked for: ${error.message}`));
      if (error.status === 0) whenUp().then(() => element.isConnected && look());
    }
  }

  async function prepare() {
    await post("duplicates/prepare", {});
    const { problem } = await follow(await get(REVIEW), REVIEW, (job) => show(progressOf(job)).isConnected);
    await refreshIndex();
    if (element.isConnected) redraw();
    if (problem) throw new Refusal(409, problem);
  }

  look();
  return element;
}

function answer({ images, total, unchecked: [skipped] }) {
  const others = total - images.length;
  if (total)
    return [h("ul", {}, images.map(entry)), others > 0 && h("p.hint", {}, `and ${counted(others, "other")}`)];
  if (skipped) return remark(icon("alert"), `No original was found, but ${skipped.key} ${skipped.reason}`);
  return remark(icon("search"), "No original of this picture was found in the collection.");
}

/** It reads every image and writes to the index, which is too much to start by dropping a picture. */
function offer(prepare) {
  const button = patientButton("button.button", "Prepare the index", prepare);
  return remark(null, "Naming the original takes a pass over the images.", button);
}

function remark(symbol, message, action) {
  return h("p.remark", {}, symbol, h("span", {}, prose(message)), action);
}

/** Marks and filters draw the view again, and do not change the answer. */
function originalsOf(file) {
  if (asked.get(file)?.version !== index.version) {
    const found = findOriginals(file);
    asked.set(file, { version: index.version, found });
    found.catch(() => asked.delete(file));
  }
  return asked.get(file).found;
}

async function findOriginals(file) {
  const { matches, unchecked } = await (await upload("duplicates/originals", file)).json();
  const shown = matches.slice(0, MOST_SHOWN);
  const { images } = shown.length ? await post("browse", { keys: shown.map(({ key }) => key) }) : {};
  const described = shown.flatMap(({ key, kind, reason, time, page }) =>
    images
      .filter((image) => image.key === key)
      .map((image) => ({ ...image, time, page, verdict: kind, reason })),
  );
  return { images: described, total: matches.length, unchecked };
}

function entry(image) {
  const { id, time, page, verdict, reason } = image;
  const [folder, name] = splitPath(image.label);
  const place = placeInFile(image);
  return h(
    "li",
    { "data-id": id, "data-hit": JSON.stringify({ time, page }) },
    link(
      "a",
      { open: id },
      { title: reason },
      picture(image),
      h(
        "p.verdict",
        {},
        place ? `From ${time == null ? place : `this video, at ${place}`}` : VERDICTS[verdict],
        h("span", {}, ` · ${dimensions(image)}`),
      ),
      h("p.name", {}, shortened(name)),
      h("p.hint", {}, shortened(folder)),
    ),
  );
}
