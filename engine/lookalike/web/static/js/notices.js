// Empty and error states, and passing messages.

import { fill, h, icon } from "./dom.js";
import { NO_FILTERS, address, filtersOf } from "./state.js";

const TOAST_MILLISECONDS = 6000;

export function notice(symbol, title, ...body) {
  return h(
    "div.notice",
    {},
    h("div.emblem", {}, symbol ? icon(symbol) : h("div.spinner")),
    h("h2", {}, title),
    body,
  );
}

export function failure(error, title = "That did not work") {
  const wayOut = [404, 415, 422].includes(error.status)
    ? h("a.button", { href: "#" }, "Show the collection")
    : h("button.button", { onclick: () => location.reload() }, "Try again");
  const element = notice("alert", title, h("p", {}, sentence(error.message)), wayOut);
  element.role = "alert";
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
    h("a.button", { href: address(state, NO_FILTERS) }, "Clear the filters"),
  );
}

export function command(text) {
  return h("code.command", {}, text);
}

export function toast(message) {
  const element = h("p.toast", {}, sentence(message));
  fill(document.querySelector(".toasts"), element);
  setTimeout(() => element.remove(), TOAST_MILLISECONDS);
}

function sentence(message) {
  return message
    .replace(/^[a-z]+ /, (word) => word[0].toUpperCase() + word.slice(1))
    .replace(/(\. [^:]*[a-z])$/, "$1.");
}
