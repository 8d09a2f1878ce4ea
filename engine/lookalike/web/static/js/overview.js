// What the served index holds and offers. It is asked for every few seconds, which also tests the connection.

import { requestOnce } from "./api.js";

const POLL_MILLISECONDS = 2000;

/** The answer of `/api/overview`, kept up to date. The document hears of each as the event "overview". */
export const index = {};

export async function refreshIndex() {
  const latest = await (await requestOnce("overview")).json();
  // The server has come back with another index, in which the page's ids mean other images.
  if (index.index_option && index.index_option !== latest.index_option) return location.replace(".");
  Object.assign(index, latest);
  document.dispatchEvent(new Event("overview"));
}

/** `failed` gets each error. Those of the connection are shown anyway. */
export function watchIndex(failed) {
  let timer;
  async function poll() {
    if (!document.hidden || !index.version) await refreshIndex().catch(failed);
    clearTimeout(timer);
    timer = setTimeout(poll, POLL_MILLISECONDS);
  }
  document.addEventListener("visibilitychange", poll);
  poll();
}
