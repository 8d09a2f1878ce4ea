// Numbers, dates and names, as people read them.

export function counted(count, noun, plural = `${noun}s`) {
  return `${count.toLocaleString("en")} ${count === 1 ? noun : plural}`;
}

export function byteSize(count) {
  const step = Math.min(4, Math.floor(Math.log10(Math.max(1, count * 1.0005)) / 3));
  return `${Number((count / 1000 ** step).toPrecision(3))} ${["B", "kB", "MB", "GB", "TB"][step]}`;
}

export function dimensions({ width, height }) {
  return width && `${width} × ${height}`;
}

export function dateTaken({ taken }) {
  return taken && new Date(taken).toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "short" });
}

/** Where a hit is in its video or document. */
export function placeInFile({ time, page }) {
  if (time == null) return page && `page ${page}`;
  return new Date(time * 1000).toISOString().slice(11, 19).replace(/^(00:)?0?/, "");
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
