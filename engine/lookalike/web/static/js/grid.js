// Rows of pictures that grow as the page scrolls. One tab stop; the arrow keys move within it.

import { h, hasModifier, icon, patientButton } from "./dom.js";
import { distance, nameOf, placeInFile } from "./format.js";
import { toast } from "./notices.js";
import { picture, ratioOf } from "./picture.js";
import { NO_QUERY, address, hasQuery, toggled } from "./state.js";

export const MARKS = { like: ["plus", "More like this"], unlike: ["minus", "Less like this"] };
const KEY_NAMES = { like: "+", unlike: "−", open: "Space" };
const SHORTCUTS = { " ": ".open", "+": ".like", "=": ".like", "-": ".unlike" };

/** A batch is `{hits, more}`: hits have an `image`, and `more`, if there is any, fetches the next batch. */
export function grid(state, batch) {
  const list = h("ul.grid", { onkeydown: handleKey, onfocusin: moveTabStop });
  const button = patientButton("button.button.more", "Show more", () =>
    more().then(append, (error) => toast(error.message)),
  );
  const nearEnd = new IntersectionObserver(([seen]) => seen.isIntersecting && button.click(), {
    rootMargin: "600px",
  });
  let more;

  function append(batch) {
    list.append(...batch.hits.map((hit) => tile(state, hit)));
    more = batch.more;
    button.hidden = !more;
    nearEnd.disconnect();
    if (more) nearEnd.observe(button);
  }

  append(batch);
  list.querySelector(".pick").tabIndex = 0;
  return h("div", {}, list, button);
}

function tile(state, hit) {
  const image = { ...hit.image, time: hit.time, page: hit.page };
  const name = nameOf(image);
  const place = placeInFile(hit);
  const marks = hasQuery(state) ? Object.entries(MARKS) : [];
  const action = (kind, symbol, label, changes) => {
    const title = `${label} (${KEY_NAMES[kind]})`;
    return h(
      `a.${kind}`,
      { href: address(state, changes), tabindex: -1, title, "aria-label": label },
      icon(symbol),
    );
  };
  return h(
    "li.tile",
    {
      "--ratio": ratioOf(image, 2.4),
      "data-id": image.id,
      "data-time": hit.time,
      "data-page": hit.page,
      "data-liked": state.like?.includes(image.id),
    },
    h(
      "a.pick",
      {
        href: address(state, { ...NO_QUERY, id: image.id }),
        tabindex: -1,
        "aria-label": `Search with ${name}`,
        "data-focus": `tile ${image.id}`,
      },
      picture(image),
    ),
    h(
      "div.actions",
      {},
      marks.map(([mark, [symbol, label]]) => action(mark, symbol, label, toggled(state, mark, image.id))),
      action("open", "expand", "Open large", { open: image.id }),
    ),
    h(
      "p.caption",
      {},
      h("span", {}, place ? `${place} · ${name}` : name),
      hit.rank && h("span.distance", {}, `${hit.verified ? "verified · " : ""}${distance(hit.distance)}`),
    ),
  );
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
