// Following work that runs on the server.

import { get } from "../../api.js";
import { connection, whenUp } from "../../connection.js";
import { h, pause } from "../../dom.js";

const POLL_MILLISECONDS = 400;

/** Asks again for as long as the job runs and `show` returns true. A lost connection only delays that. */
export async function follow(job, path, show) {
  while (job.state === "running" && show(job)) {
    await pause(POLL_MILLISECONDS);
    job = await get(path).catch(async (error) => {
      if (connection.state === "up") throw error;
      await whenUp();
      return job;
    });
  }
  return job;
}

export function progressOf({ progress }) {
  const { label = "Starting", done, total, unit } = progress ?? {};
  const [steps, all] = [done, total].map((count) => count?.toLocaleString("en"));
  return h(
    "div.review-progress",
    {},
    h("progress", { max: total, value: total && done, "aria-label": label }),
    h("p", {}, label, progress && `: ${steps}${total ? ` of ${all}` : ""} ${unit}`),
  );
}
