// Rows of pictures that grow as the page scrolls. One tab stop; the arrow keys move within it.

import { h, hasModifier, icon, shortened } from "./dom.js";
import { distance, lengthOf, nameOf, placeInFile } from "./format.js";
import { growingList } from "./lists.js";
import { MARKS, markLink } from "./marks.js";
import { outline, picture, ratioOf } from "./picture.js";
import { hasQuery, link, searchBy } from "./state.js";

const KEY_NAMES = { like: "+", unlike: "−", open: "Space" };
const SHORTCUTS = { " ": ".open", "+": ".like", "=": ".like", "-": ".unlike" };

/** The batch's items are hits, each with its `image`. */
export function grid(state, batch) {
  const list = h("ul.grid", { onkeydown: handleKey, onfocusin: moveTabStop });
  const content = growingList(list, batch, (hit) => tile(state, hit), { endless: true });
  list.querySelector(".pick").tabIndex = 0;
  return h("div", {}, content);
}

function tile(state, { image: file, time, page, box, verified, distance: gap }) {
  const hit = { time, page, box, verified, distance: gap };
  const image = { ...file, ...hit };
  const name = nameOf(image);
  const marks = hasQuery(state) ? Object.entries(MARKS) : [];
  const named = (kind, label) => ({
    tabindex: -1,
    title: `${label} (${KEY_NAMES[kind]})`,
    "aria-label": label,
  });
  return h(
    "li.tile",
    { "--ratio": ratioOf(image, 2.4), "data-id": image.id, "data-hit": JSON.stringify(hit) },
    link(
      "a.pick",
      searchBy(image),
      { tabindex: -1, "aria-label": `Search with ${name}`, "data-focus": `tile ${image.id}` },
      picture(image),
      outline(image),
    ),
    h(
      "div.actions",
      {},
      marks.map(([mark, [symbol, label]]) => markLink("a", mark, image, named(mark, label), icon(symbol))),
      link("a.open", { open: image.id }, named("open", "Open large"), icon("expand")),
    ),
    badge(image),
    h("p.caption", {}, shortened(name), gap != null && h("span.distance", {}, distance(gap))),
  );
}

/** What a thumbnail does not show: that it is of a video or a document, and that its object was verified. */
function badge(image) {
  const place = placeInFile(image) || lengthOf(image);
  const symbol = place ? (image.kind === "video" ? "play" : "pages") : "check";
  const text = [place, image.verified && "verified"].filter(Boolean).join(" · ");
  return text ? h("p.badge", {}, icon(symbol), text) : null;
}

function moveTabStop({ currentTarget: list, target }) {
  list.querySelector('[tabindex="0"]').tabIndex = -1;
  target.closest(".tile").querySelector(".pick").tabIndex = 0;
}

function handleKey(event) {
  if (hasModifier(event)) return;
  const tile = event.target.closest(".tile");
  const next = {
    ArrowLeft: () => tile.previousElementSibling,
    ArrowRight: () => tile.nextElementSibling,
    ArrowUp: () => inNextRow(tile, "previousElementSibling"),
    ArrowDown: () => inNextRow(tile, "nextElementSibling"),
    Home: () => tile.parentElement.firstElementChild,
    End: () => tile.parentElement.lastElementChild,
  }[event.key];
  const action = SHORTCUTS[event.key] && tile.querySelector(SHORTCUTS[event.key]);
  if (next || action) event.preventDefault();
  next?.()?.querySelector(".pick").focus();
  action?.click();
}

function inNextRow(tile, direction) {
  const middle = (element) => element.offsetLeft + element.offsetWidth / 2;
  const gap = (element) => Math.abs(middle(element) - middle(tile));
  let best;
  for (let other = tile[direction]; other; other = other[direction]) {
    if (other.offsetTop === tile.offsetTop) continue;
    if (best && other.offsetTop !== best.offsetTop) break;
    if (!best || gap(other) < gap(best)) best = other;
  }
  return best;
}
