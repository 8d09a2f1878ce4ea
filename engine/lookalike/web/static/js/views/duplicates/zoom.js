// One zoom and one position for several panes. Both are shares of a picture, so its size does not matter.

const MOST = 32;
const KEY_STEP = 0.1; // of what is in view
const WHEEL_PIXELS_TO_DOUBLE = 300;
const clamp = (value, least, most) => Math.min(most, Math.max(least, value));

/** It sets `--zoom`, `--x` and `--y` on the root: the point of the pictures that is in the middle of each pane. */
export function sharedZoom(root) {
  const pointers = new Map();
  let [zoom, x, y] = [1, 0.5, 0.5];

  function apply() {
    [x, y] = [x, y].map((share) => clamp(share, 0.5 / zoom, 1 - 0.5 / zoom));
    for (const [name, value] of Object.entries({ zoom, x, y })) root.style.setProperty(`--${name}`, value);
  }

  /** The part of the picture that is under the pointer, if there is one, stays there. */
  function scale(factor, event) {
    const before = zoom;
    zoom = clamp(zoom * factor, 1, MOST);
    if (event) {
      const { left, top, width, height } = boxUnder(event);
      x += ((event.clientX - left) / width - x) * (1 - before / zoom);
      y += ((event.clientY - top) / height - y) * (1 - before / zoom);
    }
    apply();
  }

  function drag(event) {
    const last = pointers.get(event.pointerId);
    if (!last) return;
    pointers.set(event.pointerId, event);
    const other = [...pointers.values()].find((pointer) => pointer !== event);
    const apart = ({ clientX, clientY }) => Math.hypot(clientX - other.clientX, clientY - other.clientY) || 1;
    if (other) return scale(apart(event) / apart(last), other);
    const { width, height } = boxUnder(event);
    x -= (event.clientX - last.clientX) / width;
    y -= (event.clientY - last.clientY) / height;
    apply();
  }

  function press(event) {
    const factor = { "+": 2, "=": 2, "-": 0.5, 0: 0 }[event.key];
    const step = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] }[event.key];
    if (event.ctrlKey || event.metaKey || (factor ?? step) == null) return;
    event.preventDefault();
    if (step) [x, y] = [x + (step[0] * KEY_STEP) / zoom, y + (step[1] * KEY_STEP) / zoom];
    scale(factor ?? 1);
  }

  const release = ({ pointerId }) => pointers.delete(pointerId);
  root.addEventListener("keydown", press);
  apply();
  return {
    scale,
    /** For each pane, whose first child is its picture. */
    handlers: {
      onwheel: (event) => {
        event.preventDefault();
        scale(2 ** (-event.deltaY / WHEEL_PIXELS_TO_DOUBLE), event);
      },
      ondblclick: (event) => scale(zoom > 1 ? 0 : 4, event),
      onpointerdown: (event) => {
        event.currentTarget.setPointerCapture(event.pointerId);
        pointers.set(event.pointerId, event);
      },
      onpointermove: drag,
      onpointerup: release,
      onpointercancel: release,
    },
  };
}

function boxUnder({ currentTarget }) {
  return currentTarget.firstElementChild.getBoundingClientRect();
}
