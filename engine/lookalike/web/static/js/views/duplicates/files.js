// How files are named in a review. Nothing is cut: copies may differ in any part of their paths.

import { h } from "../../dom.js";
import { byteSize, dateTaken, dimensions, splitPath } from "../../format.js";
import { picture } from "../../picture.js";
import { address } from "../../state.js";

export function caption(image) {
  const [folder, name] = splitPath(image.label);
  const facts = [dimensions(image), image.size && byteSize(image.size), dateTaken(image)].filter(Boolean);
  const steps = folder.split(/(?<=[/\\])/).map((step) => [step, h("wbr")]);
  return [h("p.name", {}, name), h("p.folder", {}, steps), h("p.hint", {}, facts.join(" · "))];
}

export function member(state, image, ...more) {
  const label = `Open ${splitPath(image.label)[1]}`;
  return h(
    "li.member",
    { "data-id": image.id },
    h("a", { href: address(state, { open: image.id }), "aria-label": label }, picture(image)),
    caption(image),
    more,
  );
}

/** Files with a reason each, folded away. */
export function skipped(title, files, total) {
  const rows = files.map(({ label, reason }) => h("li", {}, h("code", {}, label), ` ${reason}`));
  const rest =
    total > files.length && h("li", {}, `And ${(total - files.length).toLocaleString("en")} more.`);
  return h("details.unchecked", {}, h("summary", {}, title), h("ul", {}, rows, rest));
}
