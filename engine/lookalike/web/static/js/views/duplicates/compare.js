// A group's first file beside another, under one zoom, or the difference between the two.

import { fill, h, iconButton } from "../../dom.js";
import { picture, ratioOf } from "../../picture.js";
import { prose } from "../../prose.js";
import { GAIN, difference } from "./difference.js";
import { caption } from "./files.js";
import { sharedZoom } from "./zoom.js";

const SAME_SHAPE = 0.02; // how far two aspect ratios may differ by rounding

export function compare({ members, why }, place) {
  const panes = h("div.panes");
  const position = h("span.hint");
  const dialog = h("dialog.full-screen.comparison", { "aria-label": "Comparison", tabindex: -1, onclose: remove });
  const { scale, handlers } = sharedZoom(dialog);
  const modes = ["Side by side", "Difference"].map((label, mode) =>
    h("button.button", { onclick: () => show(place, Boolean(mode)) }, label),
  );
  const close = () => dialog.close();
  let showsDifference;

  function remove() {
    removeEventListener("hashchange", close);
    dialog.remove();
  }

  function pane(image, content, ...text) {
    const sheet = h("div.sheet", { "--ratio": ratioOf(image) }, content);
    return h("figure", {}, h("div.pane", handlers, sheet), h("figcaption", {}, text));
  }

  function differencePane(first, other) {
    const isCrop = Math.abs(ratioOf(first) / ratioOf(other) - 1) > SAME_SHAPE;
    const note = isCrop
      ? "Their shapes differ, so one is cropped, padded or turned, and they do not line up."
      : `Black is the same in both. Differences are ${GAIN} times as bright as they are.`;
    const figure = pane(other, h("div.spinner"), caption(other), h("p", {}, note));
    const sheet = figure.querySelector(".sheet");
    difference([first, other]).then(
      (canvas) => fill(sheet, canvas),
      (error) => fill(sheet, h("p", { role: "alert" }, prose(error.message))),
    );
    return figure;
  }

  function show(at, isDifference) {
    const others = members.length - 1;
    [place, showsDifference] = [((at - 1 + others) % others) + 1, isDifference];
    const [{ image: first }, { image, reason, loss }] = [members[0], members[place]];
    const verdict = reason ? `No copy: ${reason}.` : (loss ?? "It has the same bytes.");
    modes.forEach((button, mode) => (button.ariaPressed = String(Boolean(mode) === isDifference)));
    position.textContent = `${place} of ${others}`;
    fill(
      panes,
      pane(first, picture(first, "large"), caption(first), h("p", {}, why)),
      isDifference
        ? differencePane(first, image)
        : pane(image, picture(image, "large"), caption(image), h("p", {}, verdict)),
    );
  }

  const step = (by) => ({ onclick: () => show(place + by, showsDifference) });
  fill(
    dialog,
    h(
      "header",
      {},
      modes,
      iconButton("minus", "Zoom out", { onclick: () => scale(0.5) }),
      iconButton("plus", "Zoom in", { onclick: () => scale(2) }),
      members.length > 2 &&
        h(
          "div.steps",
          {},
          iconButton("previous", "Previous file", step(-1)),
          position,
          iconButton("next", "Next file", step(1)),
        ),
      iconButton("close", "Close", { onclick: close }),
    ),
    panes,
  );
  show(place, false);
  addEventListener("hashchange", close);
  document.body.append(dialog);
  dialog.showModal();
  dialog.focus();
}
