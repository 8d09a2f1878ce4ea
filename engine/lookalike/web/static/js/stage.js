// The large picture, with the box of the object that was found. A video can be played from that moment.

import { originalUrl, pictureUrl, probe } from "./api.js";
import { fill, h, icon } from "./dom.js";
import { clockTime } from "./format.js";
import { toast } from "./notices.js";
import { index } from "./overview.js";
import { outline, picture, ratioOf } from "./picture.js";

export function largePicture(image) {
  const large = picture(image, "large");
  // The thumbnail is cached, and stands in while the file is decoded.
  if (image.has_picture) large.style.backgroundImage = `url(${pictureUrl(image)})`;
  const label = image.time ? `Play from ${clockTime(image.time)}` : "Play";
  const button = h("button.play", { onclick: () => play(frame, image) }, icon("play"), label);
  const frame = h(
    "div.frame",
    { "--ratio": ratioOf(image), "--width": `${image.width ?? 240}px` },
    large,
    outline(image),
    image.kind === "video" && index.has_originals && button,
  );
  return frame;
}

function play(frame, image) {
  const still = [...frame.children];
  const video = h("video", {
    src: `${originalUrl(image)}#t=${image.time ?? 0}`,
    poster: pictureUrl(image, "large"),
    controls: true,
    autoplay: true,
    playsinline: true,
    onerror: giveUp,
    // A browser that lacks the codec of the pictures plays the sound alone.
    onloadedmetadata: () => video.videoWidth || giveUp(),
  });

  async function giveUp() {
    fill(frame, still);
    await probe(originalUrl(image));
    toast("This browser cannot play this video. Download it to watch it.");
  }

  fill(frame, video);
  video.focus();
}
