// Empty and error states, and passing messages.

import { Refusal } from "./api.js";
import { h, icon } from "./dom.js";
import { index } from "./overview.js";
import { prose } from "./prose.js";
import { NO_FILTERS, address, filtersOf, link, redraw } from "./state.js";

const TOAST_MILLISECONDS = 6000;
const messages = document.querySelector(".messages");

export function notice(symbol, title, ...body) {
  return h(
    "div.notice",
    {},
    h("div.emblem", {}, symbol ? icon(symbol) : h("div.spinner")),
    h("h2", {}, title),
    body,
  );
}

/** If the server gave no answer, the view is drawn again once it does. */
export function failure(error, title = "That did not work") {
  const wayOut = [404, 415, 422].includes(error.status)
    ? h("a.button", { href: address({}) }, "Show the collection")
    : h("button.button", { onclick: redraw }, "Try again");
  const element = notice("alert", title, h("p", {}, prose(error.message)), wayOut);
  element.role = "alert";
  element.toggleAttribute("data-unanswered", error.status === 0);
  return element;
}

export function nothingFound(state, title) {
  const { under, where } = filtersOf(state);
  const filters = where.length + (under ? 1 : 0);
  if (!filters) return notice("search", title);
  return notice(
    "filter",
    title,
    h("p", {}, `Nothing here passes the ${filters > 1 ? "filters" : "filter"}.`),
    link("a.button", NO_FILTERS, {}, "Clear the filters"),
  );
}

/** `command("lookalike duplicates")`, made to act on the served index. */
export function command(text) {
  const named = text.replace(/^lookalike \w+/, (start) => `${start} ${index.index_option}`);
  return h("code.command", {}, named);
}

export function toast(message) {
  const element = h("p.toast", {}, prose(message));
  messages.querySelector(".toast")?.remove();
  show(element);
  setTimeout(() => element.remove(), TOAST_MILLISECONDS);
}

/** A message that stays until it is called for again without one. */
export function banner(kind, message, action) {
  const shown = messages.querySelector(`.${kind}`);
  if (!message) shown?.remove();
  else if (!shown) show(h(`p.banner.${kind}`, {}, message, action));
}

export function reportFailures() {
  addEventListener("unhandledrejection", (event) => {
    const { reason } = event;
    if (reason instanceof Refusal || reason?.name === "AbortError") event.preventDefault();
    if (reason?.name !== "AbortError") toast(reason?.message ?? String(reason));
  });
}

function show(element) {
  messages.append(element);
  // What was opened last lies on top, also of a dialog.
  messages.togglePopover(false);
  messages.togglePopover(true);
}
