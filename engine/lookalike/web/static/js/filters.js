// Filters by folder, date and size: the dialog that sets them, and the chips that show them.

import { post } from "./api.js";
import { field, fill, h, icon, iconButton } from "./dom.js";
import { folderChoice } from "./folders.js";
import { nameOf, typedSize } from "./format.js";
import { prose } from "./prose.js";
import { NO_FILTERS, currentState, filtersOf, go, link } from "./state.js";

const CHIPS = {
  under: (path) => [icon("folder"), nameOf({ label: path.toWellFormed() })],
  from: (date) => `From ${date}`,
  to: (date) => `Until ${date}`,
  width: (pixels) => `Width ≥ ${pixels}`,
  height: (pixels) => `Height ≥ ${pixels}`,
  least: (size) => `File ≥ ${typedSize(size)}`,
  most: (size) => `File ≤ ${typedSize(size)}`,
  where: (condition) => condition,
};

/** A view's title, with the filters that apply and the button that changes them. */
export function heading(state, title, subtitle) {
  const chips = Object.entries(CHIPS)
    .filter(([name]) => state[name] != null)
    .map(([name, describe]) =>
      link(
        "a.chip",
        { [name]: undefined },
        { title: "Remove this filter" },
        h("span", {}, describe(state[name])),
        icon("close"),
      ),
    );
  return h(
    "div.heading",
    {},
    h("div.titles", {}, h("h1", {}, title), subtitle && h("p", {}, subtitle)),
    chips.length > 0 && h("div.chips", {}, chips),
    h("button.button", { onclick: openFilters, "data-focus": "filters" }, icon("filter"), "Filter"),
  );
}

/** The browser's own date field takes no bare year, so it only lends its calendar to a field of text. */
function withCalendar(labelled) {
  const text = labelled.control;
  const calendar = h("input", { type: "date", inert: true, onchange: () => (text.value = calendar.value) });
  function open() {
    calendar.value = text.value;
    calendar.showPicker();
  }
  return h("div.dated", {}, labelled, calendar, iconButton("calendar", "Pick a day", { onclick: open }));
}

function openFilters() {
  const state = currentState();
  const input = (label, name, attributes) =>
    field(label, h("input", { name, value: state[name], ...attributes }));
  const pixels = { type: "number", min: 0, placeholder: "Any" };
  // A field of the type "number" drops what it does not like, and would make 5 MB of "0,05" and 50 MB of "50 kB".
  const megabytes = { inputmode: "decimal", placeholder: "Any" };
  const date = (label, name) => withCalendar(input(label, name, { placeholder: "YYYY(-MM-DD)" }));
  const folder = folderChoice(state.under);
  const problem = h("p.problem", { role: "alert" });

  function apply(changes) {
    dialog.close();
    go(changes);
  }

  /** A filter that the server refuses is explained here, where it can be put right. */
  async function submit(event) {
    event.preventDefault();
    const { folder: _, ...typed } = Object.fromEntries(new FormData(event.target));
    const values = Object.fromEntries(Object.entries(typed).map(([name, value]) => [name, value.trim()]));
    try {
      values.under = await folder.chosen();
      await post("browse", { ...filtersOf(values), limit: 1 });
    } catch (error) {
      return fill(problem, prose(error.message));
    }
    if (dialog.open) apply(values);
  }

  const dialog = h(
    "dialog.filters",
    { "aria-label": "Filters", closedby: "any", onclose: () => dialog.remove() },
    h(
      "form",
      { onsubmit: submit },
      h(
        "header",
        {},
        h("h2", {}, "Filters"),
        iconButton("close", "Close", { onclick: () => dialog.close() }),
      ),
      folder.element,
      h("div.pair", {}, date("Taken from", "from"), date("Taken until", "to")),
      h(
        "div.pair",
        {},
        input("Minimum width, px", "width", pixels),
        input("Minimum height, px", "height", pixels),
      ),
      h(
        "div.pair",
        {},
        input("Minimum file size, MB", "least", megabytes),
        input("Maximum file size, MB", "most", megabytes),
      ),
      input("Any other field", "where", { placeholder: "format=png", spellcheck: "false" }),
      h(
        "footer",
        {},
        problem,
        h("button.button", { type: "button", onclick: () => apply(NO_FILTERS) }, "Clear"),
        h("button.button.primary", {}, "Apply"),
      ),
    ),
  );
  document.body.append(dialog);
  dialog.showModal();
  addEventListener("hashchange", () => dialog.close(), { once: true });
}
