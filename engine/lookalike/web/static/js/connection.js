// Whether the server can be reached: "up", "down" or "signed-out". Every request reports here.

export const connection = Object.assign(new EventTarget(), { state: "up" });

let recovery;
let recover;

export function report(state) {
  if (state === connection.state) return;
  connection.state = state;
  connection.dispatchEvent(new Event("change"));
  if (state !== "up") return;
  recover?.();
  recovery = null;
}

/** Resolves once the server answers again. */
export async function whenUp() {
  if (connection.state !== "up") await (recovery ??= new Promise((resolve) => (recover = resolve)));
}
