// The bar at the top: the views, and the ways to start a search. It follows the address and the index.

import { h, icon, iconButton } from "./dom.js";
import { index } from "./overview.js";
import { signOut } from "./sign-in.js";
import { NO_QUERY, address, currentState, go } from "./state.js";
import { pickFile } from "./uploads.js";

// Words are taken even where no method understands them: the answer says how to add one.
const INVITATION = matchMedia("(pointer: coarse)").matches
  ? "Type words"
  : "Type words, or drop or paste an image";

const views = [
  { label: "Collection", isOffered: () => true },
  { label: "Map", view: "map", isOffered: () => index.has_map },
  { label: "Duplicates", view: "duplicates", isOffered: () => index.has_duplicates },
].map((entry) => ({ ...entry, element: h("a", {}, entry.label) }));
const nav = h(
  "nav",
  { "aria-label": "Views" },
  views.map(({ element }) => element),
);
const words = h("input", {
  type: "search",
  "aria-label": "Search by words",
  maxlength: 2000,
});
const byImage = h(
  "button.pick-file",
  { type: "button", onclick: pickFile, title: "Or drop or paste one" },
  icon("image"),
  "Choose an image",
);
const box = h("form.search-box", { role: "search", onsubmit: submit }, icon("search"), words, byImage);
const exit = iconButton("sign-out", "Sign out", { onclick: signOut });
let synced; // the address

export function syncHeader() {
  if (!index.version) return;
  const state = currentState();
  if (!nav.isConnected) document.querySelector(".bar").append(nav, box, exit);
  for (const { view, element, isOffered } of views) {
    element.hidden = !isOffered();
    element.href = address(state, { ...NO_QUERY, view });
    element.ariaCurrent = view === state.view ? "page" : null;
  }
  box.hidden = !index.has_pictures;
  exit.hidden = !index.has_token;
  words.placeholder = index.text_methods.length ? "Describe an image" : INVITATION;
  if (synced !== location.hash) words.value = state.text ?? "";
  synced = location.hash;
}

function submit(event) {
  event.preventDefault();
  go({ ...NO_QUERY, text: words.value.trim() });
}

document.addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target.closest("input, dialog")) return;
  event.preventDefault();
  words.focus();
});
