// The row of tabs, with the actions that apply to a whole tab.

import { h } from "../../dom.js";
import { link } from "../../state.js";

const TABS = [
  [undefined, "Copies"],
  ["variants", "Variants and bursts"],
  ["marks", "Marks"],
];

export function tabs(state, ...actions) {
  const current = TABS.find(([tab]) => tab === state.tab) ?? TABS[0];
  const links = TABS.map((entry) =>
    link(
      "a",
      { tab: entry[0] },
      { "aria-current": entry === current && "true", "data-focus": entry[1] },
      entry[1],
    ),
  );
  return h(
    "div.review-bar",
    {},
    h("nav.review-tabs", { "aria-label": "Kinds of duplicates" }, links),
    h("div.review-actions", {}, actions),
  );
}
