// The marks that the user has made, and the tab that lists them.

import { get, post, request } from "../../api.js";
import { fill, h, patientButton } from "../../dom.js";
import { counted } from "../../format.js";
import { growingList } from "../../lists.js";
import { notice } from "../../notices.js";
import { member } from "./files.js";
import { tabs } from "./tabs.js";

const TITLES = { distinct: "Not duplicates", keep: "The one to keep", apart: "Taken out of its group" };

/** Resolves to its id. */
export async function addMark(kind, images) {
  return (await post("duplicates/marks", { kind, images: images.map(({ id }) => id) })).id;
}

export function removeMark(id) {
  return request(`duplicates/marks/${id}`, { method: "DELETE" });
}

export async function markList(view, state, signal) {
  const summary = h("p");
  let shown = 0; // of those that still stand
  let total;

  function count(change = 0) {
    [shown, total] = [shown + change, total + change];
    summary.textContent = counted(total, "mark");
  }

  async function batch(signal) {
    const page = await get(`duplicates/marks?offset=${shown}`, signal);
    [shown, total] = [shown + page.marks.length, page.total];
    count();
    return { items: page.marks, more: shown < total && (() => batch()) };
  }

  function entry({ id, kind, images, count: files }) {
    const undo = patientButton("button.button", "Undo", async () => {
      await removeMark(id);
      count(-1);
      element.classList.add("dismissed");
      undo.replaceWith(h("p.hint", {}, "Undone"));
      element.focus({ preventScroll: true });
    });
    const element = h(
      "section.group",
      { tabindex: -1 },
      h(
        "header",
        {},
        h("div.titles", {}, h("h2", {}, TITLES[kind]), h("p", {}, counted(files, "image"))),
        undo,
      ),
      h(
        "ul.members",
        {},
        images.map((image) => member(state, image)),
      ),
    );
    return element;
  }

  const first = await batch(signal);
  fill(
    view,
    h("div.heading", {}, h("div.titles", {}, h("h1", {}, "Duplicates"), summary)),
    tabs(state),
    total
      ? growingList(h("div.groups"), first, entry)
      : notice(
          "copy",
          "No marks",
          h("p", {}, "What you decide about a group is listed here, to undo at any time."),
        ),
  );
}
