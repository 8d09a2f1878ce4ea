// The query's picture, on which a box can be dragged or moved by keys. Regions are in the original's pixels.

import { h, hasModifier } from "./dom.js";
import { ratioOf } from "./picture.js";
import { go } from "./state.js";

const SHORTEST_DRAG = 8; // in pixels of the screen; less is a click
const STEPS = 20; // key presses from edge to edge
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

const clamp = (value, low, high) => Math.min(Math.max(Math.round(value), low), high);

export function regionPicker(content, { width, height }, applied) {
  const box = h("div.box");
  const frame = h(
    "div.region",
    {
      "--ratio": ratioOf({ width, height }, 8),
      tabindex: 0,
      role: "application",
      "aria-label":
        "Region to search by. Arrow keys move it, Shift resizes it, Enter searches, Escape clears it.",
      "data-focus": "region",
      onpointerdown: drag,
      onkeydown: handleKey,
    },
    content,
    box,
  );
  let region;

  function draw(shown) {
    region = shown;
    box.hidden = !region;
    ["left", "top", "width", "height"].forEach((side, at) => {
      box.style[side] = `${(100 * region?.[at]) / (at % 2 ? height : width)}%`;
    });
  }

  function pointOf(event) {
    const bounds = frame.getBoundingClientRect();
    return [
      clamp(((event.clientX - bounds.left) / bounds.width) * width, 0, width),
      clamp(((event.clientY - bounds.top) / bounds.height) * height, 0, height),
    ];
  }

  function drag(start) {
    if (start.button) return;
    const [x, y] = pointOf(start);
    frame.setPointerCapture(start.pointerId);
    frame.onpointermove = (event) => {
      const [otherX, otherY] = pointOf(event);
      draw([Math.min(x, otherX), Math.min(y, otherY), Math.abs(otherX - x), Math.abs(otherY - y)]);
    };
    frame.onpointerup = frame.onpointercancel = (end) => {
      frame.onpointermove = frame.onpointerup = frame.onpointercancel = null;
      const dragged = Math.min(Math.abs(end.clientX - start.clientX), Math.abs(end.clientY - start.clientY));
      if (end.type === "pointerup" && dragged >= SHORTEST_DRAG && region?.[2] && region[3]) apply(region);
      else draw(applied);
    };
  }

  function handleKey(event) {
    if (hasModifier(event) || !(event.key in ARROWS || ["Enter", "Escape"].includes(event.key))) return;
    event.preventDefault();
    if (!(event.key in ARROWS)) return apply(event.key === "Enter" ? region : undefined);
    let [x, y, across, down] = region ?? [width / 4, height / 4, width / 2, height / 2];
    const [right, lower] = ARROWS[event.key].map(
      (sign, at) => sign * Math.ceil((at ? height : width) / STEPS),
    );
    if (event.shiftKey) [across, down] = [across + right, down + lower];
    else [x, y] = [x + right, y + lower];
    [across, down] = [clamp(across, 1, width), clamp(down, 1, height)];
    draw([clamp(x, 0, width - across), clamp(y, 0, height - down), across, down]);
  }

  function apply(chosen) {
    draw(chosen);
    go({ region: chosen });
  }

  draw(applied);
  return frame;
}
