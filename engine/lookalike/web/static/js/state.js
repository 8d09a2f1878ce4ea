// All that the page shows follows from the address after its "#", so Back, reload and bookmarks work.

import { h } from "./dom.js";
import { typedSize } from "./format.js";

const text = { read: (value) => value, write: (value) => value };
const number = {
  read: (value) => (value >= 0 && value < Infinity ? Number(value) : undefined),
  write: String,
};
const numbers = { read: (value) => value.match(/\d+/g)?.map(Number), write: (value) => value.join(".") };
// As JSON, because an address cannot hold the stray bytes of a name that is not UTF-8.
const path = {
  read: (value) => JSON.parse(`"${value}"`),
  write: (value) => JSON.stringify(value).slice(1, -1),
};

const QUERY = {
  id: number,
  time: number,
  page: number,
  text,
  upload: text,
  region: numbers,
  like: numbers,
  unlike: numbers,
};
const FILTERS = {
  under: path,
  from: text,
  to: text,
  width: number,
  height: number,
  least: text,
  most: text,
  where: text,
};
const FIELDS = {
  view: text,
  tab: text,
  cell: number,
  ...QUERY,
  method: text,
  versus: text,
  ...FILTERS,
  open: number,
};

const cleared = (fields) => Object.fromEntries(Object.keys(fields).map((name) => [name, undefined]));
export const NO_FILTERS = cleared(FILTERS);
export const NO_QUERY = {
  ...cleared(QUERY),
  view: undefined,
  tab: undefined,
  cell: undefined,
  open: undefined,
};

export function currentState() {
  const given = new URLSearchParams(location.hash.slice(1));
  const state = {};
  for (const [name, kind] of Object.entries(FIELDS)) {
    try {
      if (given.get(name)) state[name] = kind.read(given.get(name));
    } catch {
      // A part of the address that was mistyped is ignored.
    }
  }
  return state;
}

export function address(state, changes = {}) {
  const merged = { ...state, ...changes };
  const parts = Object.entries(FIELDS)
    .map(([name, kind]) => [name, merged[name] == null ? "" : kind.write(merged[name])])
    .filter(([, value]) => value);
  // At a bare "#" the browser would scroll to the top, and lose the reader's place.
  return `#${String(new URLSearchParams(parts)) || "all"}`;
}

export function go(changes, { replace = false } = {}) {
  location[replace ? "replace" : "assign"](address(currentState(), changes));
}

/**
 * A link that changes the state as it is at the click, which may be ahead of what the page shows.
 * `changes` is an object, or a function that makes one from that state.
 */
export function link(selector, changes, attributes, ...children) {
  const target = (state = currentState()) =>
    address(state, typeof changes === "function" ? changes(state) : changes);
  const onclick = ({ currentTarget }) => (currentTarget.href = target());
  return h(selector, { href: target(), onclick, ...attributes }, children);
}

/** Draws the view again from the server, at the same place. */
export function redraw() {
  dispatchEvent(new Event("redraw"));
}

/** The changes that start a search by an image. Of a hit in a video or a document, by the picture that matched. */
export function searchBy({ id, time, page }) {
  return { ...NO_QUERY, id, time, page };
}

export function hasQuery(state) {
  return Boolean(state.id != null || state.text || state.upload || state.like?.length);
}

/** The filters, in the API's terms. */
export function filtersOf({ under, from, to, width, height, least, most, where }) {
  const conditions = [
    from && `taken>=${from}`,
    to && `taken<=${to}`,
    width && `width>=${width}`,
    height && `height>=${height}`,
    least && `size>=${typedSize(least).replaceAll(" ", "")}`,
    most && `size<=${typedSize(most).replaceAll(" ", "")}`,
    where,
  ];
  return { under, where: conditions.filter(Boolean) };
}
