// The self-organising map: a mosaic for each cell, and the images of the cell that is chosen.

import { post } from "../api.js";
import { h, hasModifier } from "../dom.js";
import { heading } from "../filters.js";
import { counted } from "../format.js";
import { picture } from "../picture.js";
import { address, filtersOf } from "../state.js";
import { emptyIndex, listing } from "./browse.js";

export async function map(state, index, signal) {
  if (!index.images) return emptyIndex(index);
  const { side, cells } = await post("map", filtersOf(state), signal);
  const chosen =
    state.cell ??
    Math.max(
      0,
      cells.findIndex((cell) => cell.count),
    );
  const { total, content } = await listing({ ...state, cell: chosen }, signal);
  const place = (number) => `Row ${Math.floor(number / side) + 1}, column ${(number % side) + 1}`;

  function mosaic({ count, samples }, number) {
    const across = side <= 5 && samples.length >= 4 ? 2 : 1;
    const spread = samples.filter((_, at) => samples.length < 8 || at % 2).slice(0, across ** 2);
    return h(
      "a.cell",
      {
        href: address(state, { cell: number }),
        "--across": across,
        tabindex: number === chosen ? 0 : -1,
        "aria-label": `${place(number)}: ${counted(count, "image")}`,
        "aria-current": number === chosen && "true",
        "data-focus": `cell ${number}`,
      },
      spread.map((id) => picture({ id })),
      side <= 6 && h("span.count", {}, count.toLocaleString("en")),
    );
  }

  function handleKey(event) {
    const step = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -side, ArrowDown: side }[event.key];
    if (!step || hasModifier(event)) return;
    event.preventDefault();
    const links = [...event.currentTarget.children];
    links[links.indexOf(event.target) + step]?.focus();
  }

  return h(
    "div.view.with-panel.map-view",
    {},
    h(
      "aside",
      {},
      h(
        "nav.map",
        { "--side": side, "aria-label": "Cells of the map", onkeydown: handleKey },
        cells.map(mosaic),
      ),
      h("p.hint", {}, "The collection, sorted by colour. Cells that touch hold similar colours."),
    ),
    h("div.results", {}, heading(state, place(chosen), total != null && counted(total, "image")), content),
  );
}
