// The reader's place in a view: how much was loaded, the scroll and the focus. It outlasts a reload.

import { lengthsOfLists } from "./lists.js";

const REMEMBERED = 50;
const main = document.querySelector("main");

export function currentPlace() {
  const focused = main.contains(document.activeElement) ? document.activeElement : null;
  const control = focused?.closest(".tile")?.querySelector(".pick") ?? focused;
  return {
    lengths: lengthsOfLists(main),
    top: scrollY,
    focus: control && { name: control.dataset.focus, tile: picks().indexOf(control) },
  };
}

/** A control is known again by its `data-focus`. If that has moved out of view, its position counts. */
export function returnTo({ top, focus }) {
  scrollTo(0, top);
  if (!focus) return;
  const namesake = [...main.querySelectorAll("[data-focus]")].find(
    (control) => control.dataset.focus === focus.name && (focus.tile < 0 || isInView(control)),
  );
  (
    namesake ??
    picks()
      .slice(0, focus.tile + 1)
      .at(-1) ??
    main
  ).focus({ preventScroll: true });
}

export function remember(address, place) {
  const others = stored().filter(([other]) => other !== address);
  try {
    sessionStorage.places = JSON.stringify([[address, place], ...others].slice(0, REMEMBERED));
  } catch {
    // Without storage, Back starts at the top.
  }
}

export function recall(address) {
  return new Map(stored()).get(address);
}

function stored() {
  try {
    return JSON.parse(sessionStorage.places);
  } catch {
    return [];
  }
}

function picks() {
  return [...main.querySelectorAll(".pick")];
}

function isInView(element) {
  const { top, bottom } = element.getBoundingClientRect();
  return bottom > 0 && top < innerHeight;
}
