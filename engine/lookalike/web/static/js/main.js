// Start-up, and keeping up with a build that is running.

import { get } from "./api.js";
import { fill } from "./dom.js";
import { buildHeader } from "./header.js";
import { problemView, route } from "./router.js";

const POLL_MILLISECONDS = 3000;

async function start() {
  const index = await get("overview");
  const syncHeader = buildHeader(index);
  const show = (options) => {
    syncHeader();
    return route(index, options);
  };
  history.scrollRestoration = "manual";
  addEventListener("hashchange", () => show());
  await show();
  for (;;) {
    await new Promise((resolve) => setTimeout(resolve, POLL_MILLISECONDS));
    const latest = document.hidden ? null : await get("overview").catch(() => null);
    if (!latest) continue;
    const wasEmpty = !index.images;
    Object.assign(index, latest);
    if (wasEmpty && index.images) await show({ afresh: true });
    document.querySelector("main > *")?.dispatchEvent(new Event("overview"));
  }
}

start().catch((error) => {
  fill(document.querySelector("main"), problemView(error)).ariaBusy = null;
});
