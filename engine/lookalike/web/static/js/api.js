// Requests to the server. A `Refusal` that nothing catches is shown as a toast, so an action needs no handler.

import { report, whenUp } from "./connection.js";
import { h, pause } from "./dom.js";

const RETRIES = 2;
const GATEWAY_FAILURES = [502, 504]; // a proxy's way to say that the server is down

export class Refusal extends Error {
  /** The status is 0 where there was no answer. */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** Where the server asks for its token, this waits for the sign-in and then goes on. */
export async function request(path, options = {}, retries = RETRIES) {
  try {
    return await requestOnce(path, options);
  } catch (error) {
    if (error.status === 401) await whenUp();
    else if (error.status === 503 && retries-- > 0) await pause(1000);
    else throw error;
    return request(path, options, retries);
  }
}

export async function requestOnce(path, options = {}) {
  const url = path.startsWith("api/") ? path : `api/${path}`;
  const response = await fetch(url, options).catch(() => options.signal?.throwIfAborted());
  if (!response || GATEWAY_FAILURES.includes(response.status)) {
    report("down");
    throw new Refusal(0, "The server does not answer. Is `lookalike serve` still running?");
  }
  report(response.status === 401 ? "signed-out" : "up");
  if (response.ok) return response;
  const problem = await response.json().catch(() => ({}));
  throw new Refusal(response.status, problem.detail ?? `The server failed with status ${response.status}.`);
}

export async function get(path, signal) {
  return (await request(path, { signal })).json();
}

export async function post(path, content, signal) {
  const headers = { "Content-Type": "application/json" };
  const response = await request(path, { method: "POST", headers, body: JSON.stringify(content), signal });
  return response.status === 204 ? null : response.json();
}

export function upload(path, file, options, signal) {
  const body = new FormData();
  body.append("image", file, "image");
  if (options) body.append("options", JSON.stringify(options));
  return request(`${path}/upload`, { method: "POST", body, signal });
}

/** Rejects as `request` would, without waiting for the content. */
export async function probe(url) {
  const response = await request(url);
  await response.body?.cancel();
}

/** A download that the browser makes would fail in silence, so each link's address is tried first. */
export function checkDownloads() {
  document.addEventListener("click", async (event) => {
    const href = event.target.closest('a[download][href^="api/"]')?.getAttribute("href");
    if (!href) return;
    event.preventDefault();
    await probe(href);
    h("a", { href, download: true }).click();
  });
}

export function pictureUrl({ id, time, page }, size = "thumbnail") {
  const place = page ? `?page=${page}` : time != null ? `?time=${time}` : "";
  return `api/images/${id}/${size}${place}`;
}

export function originalUrl({ id }) {
  return `api/images/${id}/original`;
}
