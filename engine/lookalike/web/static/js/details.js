// The panel beside the large picture: what can be done with the image, and what is known of it.

import { originalUrl } from "./api.js";
import { copyable } from "./copying.js";
import { h, icon, shortened } from "./dom.js";
import { byteSize, dateTaken, dimensions, distance, lengthOf, nameOf, placeInFile } from "./format.js";
import { MARKS, markLink } from "./marks.js";
import { index } from "./overview.js";
import { prose } from "./prose.js";
import { hasQuery, link, searchBy } from "./state.js";

export function details(state, image) {
  const marks = hasQuery(state) && state.id !== image.id ? Object.entries(MARKS) : [];
  return h(
    "div.details",
    {},
    h("h2", {}, shortened(nameOf(image))),
    h(
      "div.next-steps",
      {},
      link("a.button.primary", searchBy(image), {}, icon("search"), "Find similar"),
      marks.map(([mark, [symbol, label]]) => markLink("a.button", mark, image, {}, icon(symbol), label)),
    ),
    h("div.path", {}, copyable(image.label, "Copy the path", image.key)),
    facts(image),
    image.has_picture && fileOffer(image),
  );
}

function facts(image) {
  const known = Object.entries({
    Distance: image.distance != null && distance(image.distance),
    Match: [placeInFile(image), image.verified && "verified by geometry"].filter(Boolean).join(", "),
    Length: lengthOf(image),
    Dimensions: dimensions(image),
    Size: image.size && byteSize(image.size),
    Format: image.format?.toUpperCase(),
    Taken: dateTaken(image),
  }).filter(([, value]) => value);
  return h(
    "dl",
    {},
    [...known, ...Object.entries(image.metadata)].map(([name, value]) =>
      h("div", {}, h("dt", {}, name), h("dd", {}, [value].flat().join(", "))),
    ),
  );
}

function fileOffer(image) {
  if (index.has_originals)
    return h("a.button", { href: originalUrl(image), download: true }, icon("download"), "Download");
  const hint = "To play videos here, start the server with `--originals`.";
  return image.kind === "video" && h("p.hint", {}, prose(hint));
}
