// Where a dropped picture is from: the indexed image of which it is a copy or a variant.

import { post, upload } from "./api.js";
import { fill, h, icon, shortened } from "./dom.js";
import { counted, dimensions, placeInFile, splitPath } from "./format.js";
import { index } from "./overview.js";
import { picture } from "./picture.js";
import { prose } from "./prose.js";
import { link } from "./state.js";

const MOST_SHOWN = 8;
const VERDICTS = { identical: "The same file", copy: "The original", variant: "A version of it" };

const asked = new WeakMap(); // by file: the version of the index, and its answer

/** It is returned at once and filled later, at a fixed height, so the results neither wait nor move. */
export function origin(file) {
  const element = h("section.origin", { "aria-label": "Where it is from", "aria-live": "polite" });
  const say = (symbol, message) => fill(element, h("p.remark", {}, symbol, h("span", {}, prose(message))));
  say(h("span.spinner"), "Looking for the original of this picture…");
  originalsOf(file).then(
    ({ images, total, unchecked }) => {
      if (total)
        fill(element, h("ul", {}, images.map(entry)), total > images.length && rest(total - images.length));
      else if (!unchecked.length)
        say(icon("search"), "No original of this picture was found in the collection.");
      else say(icon("alert"), `No original was found, but ${unchecked[0].key} ${unchecked[0].reason}`);
    },
    (error) => say(icon("alert"), `Its original cannot be looked for: ${error.message}`),
  );
  return element;
}

/** Marks and filters draw the view again, and do not change the answer. */
function originalsOf(file) {
  if (asked.get(file)?.version !== index.version) {
    const answer = findOriginals(file);
    asked.set(file, { version: index.version, answer });
    answer.catch(() => asked.delete(file));
  }
  return asked.get(file).answer;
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

function rest(count) {
  return h("p.hint", {}, `and ${counted(count, "other")}`);
}
