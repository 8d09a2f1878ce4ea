// Numbers, dates and names, as people read them.

export function counted(count, noun, plural = `${noun}s`) {
  return `${count.toLocaleString("en")} ${count === 1 ? noun : plural}`;
}

export function byteSize(count) {
  const step = Math.min(4, Math.floor(Math.log10(Math.max(1, count * 1.0005)) / 3));
  return `${Number((count / 1000 ** step).toPrecision(3))} ${["B", "kB", "MB", "GB", "TB"][step]}`;
}

/** A bare number is in megabytes. A comma is a decimal point, unless it could be that of thousands. */
export function typedSize(text) {
  return text.replace(/^(0?|\d+(?!,\d{3}(?!\d))),/, "$1.").replace(/(?<=[\d.])$/, " MB");
}

export function dimensions({ width, height }) {
  return width && `${width} × ${height}`;
}

/** By the camera's clock, whose zone is unknown. The reader's own zone may lack that hour. */
export function dateTaken({ taken }) {
  const style = { dateStyle: "medium", timeStyle: "short", timeZone: "UTC" };
  return taken && new Date(`${taken.slice(0, 19)}Z`).toLocaleString("en-GB", style);
}

export function clockTime(seconds) {
  const twoDigits = (part) => String(Math.floor(part) % 60).padStart(2, "0");
  return `${Math.floor(seconds / 3600)}:${twoDigits(seconds / 60)}:${twoDigits(seconds)}`.replace(
    /^0:0?/,
    "",
  );
}

/** Where a hit is in its video or document. */
export function placeInFile({ time, page }) {
  return time == null ? page && `page ${page}` : clockTime(time);
}

/** How long a video or a document is. */
export function lengthOf({ duration, pages, kind, format }) {
  if (duration) return clockTime(Math.ceil(duration));
  return pages && counted(pages, kind === "document" || format === "tiff" ? "page" : "frame");
}

export function distance(value) {
  return value >= 100 ? value.toFixed(0) : value.toFixed(value >= 10 ? 1 : 3);
}

/** A label's folder, and its last part. Only on Windows does a backslash separate them. */
export function splitPath(label) {
  const cut = label.lastIndexOf(/^([a-z]:|\\)\\/i.test(label) ? "\\" : "/", label.length - 2) + 1;
  return [label.slice(0, cut), label.slice(cut)];
}

export function nameOf({ label }) {
  return splitPath(label)[1];
}
