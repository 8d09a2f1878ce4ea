// Start-up, and what ties the modules together.

import { checkDownloads } from "./api.js";
import { ignoreStrayClicks } from "./clicks.js";
import { connection } from "./connection.js";
import { fill } from "./dom.js";
import { syncHeader } from "./header.js";
import { banner, failure, reportFailures } from "./notices.js";
import { index, refreshIndex, watchIndex } from "./overview.js";
import { startRouting } from "./router.js";
import { syncSignIn } from "./sign-in.js";
import { acceptUploads } from "./uploads.js";

reportFailures();
ignoreStrayClicks();
checkDownloads();
acceptUploads();

connection.addEventListener("change", () => {
  const down = connection.state === "down";
  banner("offline", down && "The server does not answer. This page goes on when it is back.");
  syncSignIn();
  if (connection.state === "up") refreshIndex().catch(() => {});
});
document.addEventListener("overview", syncHeader);
addEventListener("hashchange", syncHeader);
document.addEventListener("overview", startRouting, { once: true });

watchIndex((error) => {
  if (index.version || error.status === 401) return;
  fill(document.querySelector("main"), failure(error)).ariaBusy = null;
});
