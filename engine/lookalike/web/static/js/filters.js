// Filters by folder, date and size: the dialog that sets them, and the chips that show them.

import { get } from "./api.js";
import { field, fill, h, icon, iconButton } from "./dom.js";
import { nameOf } from "./format.js";
import { NO_FILTERS, address, currentState, go } from "./state.js";

const CHIPS = {
  under: (path) => [icon("folder"), nameOf({ label: path.toWellFormed() })],
  from: (date) => `From ${date}`,
  to: (date) => `Until ${date}`,
  width: (pixels) => `Width ≥ ${pixels}`,
  height: (pixels) => `Height ≥ ${pixels}`,
  least: (size) => `File ≥ ${size} MB`,
  most: (size) => `File ≤ ${size} MB`,
  where: (condition) => condition,
};

/** A view's title, with the filters that apply and the button that changes them. */
export function heading(state, title, subtitle) {
  const chips = Object.entries(CHIPS)
    .filter(([name]) => state[name])
    .map(([name, describe]) =>
      h(
        "a.chip",
        { href: address(state, { [name]: undefined }), title: "Remove this filter" },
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

function openFilters() {
  const state = currentState();
  const input = (label, name, attributes) =>
    field(label, h("input", { name, value: state[name], ...attributes }));
  const pixels = { type: "number", min: 0, placeholder: "Any" };
  const megabytes = { ...pixels, step: "any" };
  const folder = { path: state.under };

  function apply(changes) {
    dialog.close();
    go(changes);
  }

  function submit(event) {
    event.preventDefault();
    const { folder: _, ...values } = Object.fromEntries(new FormData(event.target));
    apply({ ...values, under: folder.path });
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
      folderChoice(folder),
      h(
        "div.pair",
        {},
        input("Taken from", "from", { type: "date" }),
        input("Taken until", "to", { type: "date" }),
      ),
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
        h("button.button", { type: "button", onclick: () => apply(NO_FILTERS) }, "Clear"),
        h("button.button.primary", {}, "Apply"),
      ),
    ),
  );
  document.body.append(dialog);
  dialog.showModal();
}

function folderChoice(chosen) {
  const list = h("div.folders", { role: "radiogroup", "aria-label": "Folders" });
  const search = h("input", { type: "search", placeholder: "Find a folder", oninput: load });
  const section = h("div", {}, field("Folder", search), list);
  let latest;

  const choice = (path, name, depth, note, title) =>
    h(
      "label",
      { "--depth": depth, title },
      h("input", {
        type: "radio",
        name: "folder",
        checked: path === chosen.path,
        onchange: () => (chosen.path = path),
      }),
      h("span", {}, name),
      h("small", {}, note),
    );

  function rows(folders) {
    return folders.map(({ path, label, images }) => {
      const above = folders.filter((other) => other.path !== path && isBelow(path, other.path));
      const name = above.length
        ? label.slice(above.at(-1).label.length).replace(/^[/\\]/, "")
        : nameOf({ label });
      return choice(path, name, above.length, images.toLocaleString("en"), label);
    });
  }

  async function load() {
    const asked = (latest = get(`folders?${new URLSearchParams({ contains: search.value })}`));
    const content = await asked.then(rows, (error) => [h("p.hint", {}, error.message)]);
    if (asked !== latest) return;
    section.hidden = !content.length && !search.value;
    fill(list, choice(undefined, "All folders", 0), content);
  }

  load();
  return section;
}

function isBelow(path, folder) {
  return ["/", "\\"].some((separator) => path.startsWith(folder.replace(/[/\\]$/, "") + separator));
}
