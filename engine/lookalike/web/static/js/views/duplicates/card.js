// One group: its files, why the first is kept, and what can be decided about them.

import { fill, h, patientButton } from "../../dom.js";
import { byteSize, counted, nameOf } from "../../format.js";
import { compare } from "./compare.js";
import { member } from "./files.js";
import { addMark, removeMark } from "./marks.js";

const SHOWN_MEMBERS = 12;
const TITLES = { identical: "Identical files", copy: "Copies", variant: "Variants" };

/** `reread(group)` gives it as it is now. `move(group)`, where files may be moved, sets its spare ones aside. */
export function card(state, first, { reread, move }) {
  const element = h("section.group", { tabindex: -1 });
  let group = first; // the last that there was of it
  let decisions = []; // the marks that were made here: {id, text}
  let showsAll = false;

  async function update(note) {
    const latest = await reread(group);
    group = latest ?? group;
    draw(Boolean(latest), note);
    element.focus({ preventScroll: true });
  }

  async function decide(kind, images, text) {
    const id = await addMark(kind, images);
    decisions = [...decisions.filter((earlier) => earlier.id !== id), { id, text }];
    await update();
  }

  async function undo({ id }) {
    await removeMark(id);
    decisions = decisions.filter((other) => other.id !== id);
    await update();
  }

  function file({ image, role, reason, loss }, place) {
    const isVariant = group.kind === "variant";
    const name = nameOf(image);
    const takeOut = () =>
      isVariant
        ? decide("distinct", [group.members[0].image, image], `${name} was taken out.`)
        : decide("apart", [image], `${name} was taken out, and stays.`);
    const keep = () => decide("keep", [image], `You chose to keep ${name}.`);
    return member(
      state,
      image,
      h(place ? "span.tag" : "span.tag.best", {}, role === "best" ? "keep" : role),
      reason && h("p.hint", {}, `No copy: ${reason}.`),
      place > 0 &&
        h(
          "div.choices",
          {},
          h("button", { onclick: () => compare(group, place) }, "Compare"),
          !isVariant && !loss && patientButton("button", "Keep this one", keep),
          patientButton("button", "Take out", takeOut),
        ),
    );
  }

  function actions() {
    const images = group.members.map(({ image }) => image);
    const [label, text] =
      group.kind === "variant"
        ? ["Not the same shot", "Marked as different shots."]
        : ["Not duplicates", "Marked as not duplicates."];
    const setAside = async () => (await move(group)) && update("Nothing is spare here any more.");
    return h(
      "div.review-actions",
      {},
      patientButton("button.button", label, () => decide("distinct", images, text)),
      move && patientButton("button.button", "Set aside", setAside),
    );
  }

  function showAll() {
    showsAll = true;
    draw(true);
  }

  function draw(isLeft, note) {
    const { kind, members, frees, why } = group;
    const shown = showsAll ? members : members.slice(0, SHOWN_MEMBERS);
    const spare = isLeft && frees > 0 && ` · ${byteSize(frees)} spare`;
    element.classList.toggle("dismissed", !isLeft);
    fill(
      element,
      h(
        "header",
        {},
        h("div.titles", {}, h("h2", {}, TITLES[kind]), h("p", {}, counted(members.length, "image"), spare)),
        isLeft && actions(),
      ),
      isLeft ? [h("p.why", {}, why), h("ul.members", {}, shown.map(file))] : note && h("p.why", {}, note),
      isLeft &&
        shown.length < members.length &&
        h("button.button.more", { onclick: showAll }, `Show all ${members.length}`),
      decisions.map((decision) =>
        h(
          "p.decision",
          {},
          h("span", {}, decision.text),
          patientButton("button.button", "Undo", () => undo(decision)),
        ),
      ),
    );
  }

  draw(true);
  return element;
}
