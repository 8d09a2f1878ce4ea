// The panel beside the large picture: what can be done with the image, and what is known of it.

import { fill, h, icon, iconButton } from "./dom.js";
import { byteSize, dateTaken, dimensions, distance, nameOf, placeInFile } from "./format.js";
import { MARKS, markLink } from "./marks.js";
import { NO_QUERY, hasQuery, link } from "./state.js";

export function details(state, image) {
  const marks = hasQuery(state) && state.id !== image.id ? Object.entries(MARKS) : [];
  return h(
    "div.details",
    {},
    h("h2", {}, nameOf(image)),
    h(
      "div.choices",
      {},
      link("a.button.primary", { ...NO_QUERY, id: image.id }, {}, icon("search"), "Find similar"),
      marks.map(([mark, [symbol, label]]) => markLink("a.button", mark, image, {}, icon(symbol), label)),
    ),
    h("div.path", {}, h("code", {}, image.label), navigator.clipboard && copyButton(image.key)),
    facts(image),
  );
}

function facts(image) {
  const known = Object.entries({
    Distance: image.distance != null && distance(image.distance),
    Match: placeInFile(image),
    Dimensions: dimensions(image),
    Size: image.size && byteSize(image.size),
    Format: image.format?.toUpperCase(),
    Taken: dateTaken(image),
  }).filter(([, value]) => value);
  return h(
    "dl",
    {},
    [...known, ...Object.entries(image.metadata)].map(([name, value]) =>
      h("div", {}, h("dt", {}, name), h("dd", {}, String(value))),
    ),
  );
}

function copyButton(key) {
  const copy = () => navigator.clipboard.writeText(key).then(() => fill(button, icon("check")));
  const button = iconButton("copy", "Copy the path", { onclick: copy });
  return button;
}
