// The second half of a double click must not press whatever the first half has put under the pointer.

const CONTROLS = "a, button, summary";
// Not every browser counts taps as it counts clicks.
const DOUBLE_TAP_MILLISECONDS = 450;
const DOUBLE_TAP_PIXELS = 24;

export function ignoreStrayClicks() {
  let last;
  let pointer;

  function isRepeat(event) {
    if (!last || !event.detail) return false; // a key or a script
    if (pointer !== "touch") return event.detail > 1;
    const moved = Math.hypot(event.clientX - last.event.clientX, event.clientY - last.event.clientY);
    return event.timeStamp - last.event.timeStamp < DOUBLE_TAP_MILLISECONDS && moved < DOUBLE_TAP_PIXELS;
  }

  function check(event) {
    const control = event.target.closest(CONTROLS);
    // A button such as Next may be pressed quickly, for as long as it is the same and says the same.
    const isUnchanged =
      control === last?.control && control?.matches("button") && control.textContent === last.text;
    if (control && isRepeat(event) && !isUnchanged) {
      event.preventDefault();
      event.stopPropagation();
    } else if (event.detail) last = { event, control, text: control?.textContent };
  }

  addEventListener("pointerdown", (event) => (pointer = event.pointerType), { capture: true });
  addEventListener("click", check, { capture: true });
}
