// One image, large, with its path and details. The arrow keys step through its neighbours on the page.

import { get, pictureUrl } from "./api.js";
import { fill, h, hasModifier, icon, iconButton } from "./dom.js";
import { byteSize, dateTaken, dimensions, nameOf, placeInFile } from "./format.js";
import { MARKS } from "./grid.js";
import { failure } from "./notices.js";
import { picture, ratioOf } from "./picture.js";
import { NO_QUERY, address, go, hasQuery, toggled } from "./state.js";

const dialog = h("dialog.viewer", {
  "aria-label": "Image",
  tabindex: -1,
  oncancel: leave,
  onkeydown: handleKey,
});
let wanted; // the id that the address names
let shown;
let cameFromPage = false;

/** Opens, changes or closes the viewer, to match the address. */
export async function syncViewer(state, { fromPage }) {
  wanted = state.open;
  if (wanted == null) {
    if (!dialog.open) return;
    dialog.close();
    if (fromPage) tileOf(shown)?.querySelector("a").focus();
    return;
  }
  if (!dialog.open) cameFromPage = fromPage;
  const close = iconButton("close", "Close", { onclick: leave });
  close.classList.add("close");
  const content = await get(`images/${wanted}`).then((image) => layout(state, image), failure);
  if (wanted !== state.open) return;
  shown = wanted;
  if (!dialog.isConnected) document.body.append(dialog);
  fill(dialog, content, close);
  if (!dialog.open) dialog.showModal();
  dialog.focus();
}

function layout(state, image) {
  const tile = tileOf(image.id);
  const { time, page } = tile?.dataset ?? {};
  const details = Object.entries({
    Distance: tile?.querySelector(".distance")?.textContent,
    Match: placeInFile({ time, page }),
    Dimensions: dimensions(image),
    Size: image.size && byteSize(image.size),
    Format: image.format?.toUpperCase(),
    Taken: dateTaken(image),
  }).filter(([, value]) => value);
  const marks = hasQuery(state) && state.id !== image.id ? Object.entries(MARKS) : [];
  const stepper = (side, label) => {
    const button = iconButton(side, label, { onclick: () => step(side), hidden: !neighbour(side) });
    button.classList.add(side);
    return button;
  };
  const steppers = [stepper("previous", "Previous"), stepper("next", "Next")];
  return [
    h("div.stage", {}, largePicture({ ...image, time, page }), ...steppers),
    h(
      "div.details",
      {},
      h("h2", {}, nameOf(image)),
      h("div.path", {}, h("code", {}, image.label), navigator.clipboard && copyButton(image.key)),
      h(
        "dl",
        {},
        [...details, ...Object.entries(image.metadata)].map(([name, value]) =>
          h("div", {}, h("dt", {}, name), h("dd", {}, String(value))),
        ),
      ),
      h(
        "a.button.primary",
        { href: address(state, { ...NO_QUERY, id: image.id }) },
        icon("search"),
        "Find similar",
      ),
      h(
        "div.pair",
        {},
        marks.map(([mark, [symbol, label]]) =>
          h("a.button", { href: address(state, toggled(state, mark, image.id)) }, icon(symbol), label),
        ),
      ),
    ),
  ];
}

function largePicture(image) {
  const large = picture(image, "large");
  // The thumbnail is cached, and stands in while the file is decoded.
  if (image.has_picture) large.style.backgroundImage = `url(${pictureUrl(image)})`;
  return h("div.frame", { "--ratio": ratioOf(image), "--width": `${image.width ?? 240}px` }, large);
}

function copyButton(key) {
  const copy = () => navigator.clipboard.writeText(key).then(() => fill(button, icon("check")));
  const button = iconButton("copy", "Copy the path", { onclick: copy });
  return button;
}

/** Where two lists hold the image, the one that was last used decides. */
function tileOf(id) {
  const tiles = [...document.querySelectorAll(`main [data-id="${id}"]`)];
  return tiles.find((tile) => tile.parentElement === lastList) ?? tiles[0];
}

let lastList;
document.addEventListener(
  "click",
  ({ target }) => (lastList = target.closest("[data-id]")?.parentElement ?? lastList),
);

function neighbour(side) {
  return tileOf(wanted)?.[`${side}ElementSibling`]?.dataset.id;
}

function step(side) {
  if (neighbour(side)) go({ open: neighbour(side) }, { replace: true });
}

function handleKey(event) {
  const side = { ArrowLeft: "previous", ArrowRight: "next" }[event.key];
  if (side && !hasModifier(event)) step(side);
}

function leave(event) {
  event.preventDefault();
  if (cameFromPage) history.back();
  else go({ open: undefined }, { replace: true });
}
