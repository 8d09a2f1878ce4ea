// The bar at the top: the views, and the ways to start a search.

import { h, icon } from "./dom.js";
import { NO_QUERY, address, currentState, go } from "./state.js";
import { acceptUploads } from "./uploads.js";

/** Fills the bar, and returns a function that brings it in line with a state. */
export function buildHeader(index) {
  const views = [
    [undefined, "Collection"],
    index.has_map && ["map", "Map"],
    index.has_pictures && ["duplicates", "Duplicates"],
  ].filter(Boolean);
  const links = views.map(([, label]) => h("a", {}, label));
  const words = index.text_methods.length
    ? h("input", {
        type: "search",
        placeholder: "Describe an image",
        "aria-label": "Search by words",
        maxlength: 2000,
      })
    : null;
  document
    .querySelector(".bar")
    .append(h("nav", { "aria-label": "Views" }, links), index.has_pictures ? searchBox(index, words) : "");

  return (state = currentState()) => {
    views.forEach(([view], at) => {
      links[at].href = address(state, { ...NO_QUERY, view });
      links[at].ariaCurrent = view === state.view ? "page" : null;
    });
    if (words) words.value = state.text ?? "";
  };
}

function searchBox(index, words) {
  const pick = acceptUploads(index.upload_bytes);
  const submit = (event) => {
    event.preventDefault();
    go({ ...NO_QUERY, text: words.value.trim() });
  };
  const prompt = h(
    "button.prompt",
    { type: "button", onclick: pick },
    h("span", {}, "Drop, paste or "),
    "choose an image",
  );
  document.addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target.closest("input, dialog")) return;
    event.preventDefault();
    (words ?? prompt).focus();
  });
  return h(
    "form.search-box",
    { role: "search", onsubmit: submit },
    icon("search"),
    words ?? prompt,
    words &&
      h(
        "button.pick-file",
        { type: "button", onclick: pick, title: "Or drop or paste one" },
        icon("image"),
        "By image",
      ),
  );
}
