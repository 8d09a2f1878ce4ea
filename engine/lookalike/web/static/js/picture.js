// The picture of an indexed image, or a stand-in that says why there is none.

import { pictureUrl } from "./api.js";
import { h, icon } from "./dom.js";
import { nameOf } from "./format.js";

const RETRY_MILLISECONDS = 1500;

export function picture(image, size = "thumbnail") {
  if (image.has_picture === false) return standIn("vector", nameOf(image));
  const src = pictureUrl(image, size);
  const element = h("img", { src, alt: "", loading: "lazy", decoding: "async", draggable: "false" });
  // An <img> does not tell why it failed. Asking again does.
  element.onerror = async () => {
    const response = await fetch(src).catch(() => null);
    if (response?.ok || response?.status === 503) {
      setTimeout(() => element.isConnected && (element.src = src), RETRY_MILLISECONDS);
      return;
    }
    const problem = await response?.json().catch(() => null);
    // With the drive unplugged, the names are all that tells the results apart.
    const brief = image.label ? `Unavailable: ${nameOf(image)}` : "Unavailable";
    element.replaceWith(standIn("no-image", (size === "large" && problem?.detail) || brief, problem?.detail));
  };
  return element;
}

export function ratioOf({ width, height }, limit = Infinity) {
  return width ? Math.min(limit, Math.max(1 / limit, width / height)) : 1.5;
}

function standIn(symbol, text, title) {
  return h("span.stand-in", { title }, icon(symbol), h("span", {}, text));
}
