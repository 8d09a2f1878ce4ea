// The picture of an indexed image, or a stand-in that says why there is none.

import { pictureUrl, probe } from "./api.js";
import { whenUp } from "./connection.js";
import { h, icon, pause, svg } from "./dom.js";
import { nameOf } from "./format.js";
import { prose } from "./prose.js";

const RETRY_MILLISECONDS = 1500;
const NEARLY_ALL = 0.95; // a box around that much of a picture points at nothing

export function picture(image, size = "thumbnail") {
  if (image.has_picture === false) return standIn("vector", nameOf(image));
  const src = pictureUrl(image, size);
  const element = h("img", { src, alt: "", loading: "lazy", decoding: "async", draggable: "false" });
  let failures = 0;
  // An <img> does not tell why it failed. Asking again does.
  element.onerror = async () => {
    const error = await probe(src).catch((error) => error);
    if (error?.status && error.status !== 503) return element.replaceWith(unavailable(image, size, error));
    await whenUp();
    await pause(RETRY_MILLISECONDS * failures++);
    if (element.isConnected) element.src = src;
  };
  return element;
}

/** Where an object was found, to lay over a picture. It is cropped as `object-fit: cover` crops that. */
export function outline({ box, width, height }) {
  if (!box || !width) return null;
  const [x, y, across, down] = box;
  if (across * down > NEARLY_ALL * width * height) return null;
  return svg(
    "svg",
    { class: "outline", viewBox: `0 0 ${width} ${height}`, preserveAspectRatio: "xMidYMid slice" },
    svg("rect", { x, y, width: across, height: down }),
  );
}

export function ratioOf({ width, height }, limit = Infinity) {
  return width ? Math.min(limit, Math.max(1 / limit, width / height)) : 1.5;
}

function unavailable(image, size, { message }) {
  if (size === "large") return standIn("no-image", prose(message));
  // With the drive unplugged, the names are all that tells the results apart.
  return standIn("no-image", image.label ? `Unavailable: ${nameOf(image)}` : "Unavailable", message);
}

function standIn(symbol, text, title) {
  return h("span.stand-in", { title }, icon(symbol), h("span", {}, text));
}
