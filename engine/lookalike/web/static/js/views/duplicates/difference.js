// Where two pictures differ: black where they agree.

import { pictureUrl, request } from "../../api.js";
import { h } from "../../dom.js";

export const GAIN = 4; // or the differences that matter would be too dark to see

/** The larger is shrunk to the other's size, so that a loss of sharpness does not drown all else. */
export async function difference(images) {
  const bitmaps = await Promise.all(
    images.map(async (image) => createImageBitmap(await (await request(pathOf(image))).blob())),
  );
  const [{ width, height }] = bitmaps.toSorted(
    (one, other) => one.width * one.height - other.width * other.height,
  );
  const canvas = h("canvas", { width, height, role: "img", "aria-label": "The difference" });
  const context = canvas.getContext("2d");
  context.imageSmoothingQuality = "high";
  context.drawImage(bitmaps[0], 0, 0, width, height);
  context.globalCompositeOperation = "difference";
  context.drawImage(bitmaps[1], 0, 0, width, height);
  context.globalCompositeOperation = "lighter";
  for (let gain = 1; gain < GAIN; gain *= 2) context.drawImage(canvas, 0, 0);
  return canvas;
}

function pathOf(image) {
  return pictureUrl(image, "large").replace(/^api\//, "");
}
