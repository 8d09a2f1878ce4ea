// Images that are picked, pasted or dropped. The browser keeps the last few, for Back and reload.

import { Refusal, upload } from "./api.js";
import { h, icon } from "./dom.js";
import { byteSize } from "./format.js";
import { toast } from "./notices.js";
import { index } from "./overview.js";
import { NO_QUERY, go } from "./state.js";

const KEPT = 8;
const recent = new Map();

const input = h("input", { type: "file", hidden: true });
input.onchange = () => searchWith(input.files[0]).finally(() => (input.value = ""));

export function pickFile() {
  input.click();
}

export function acceptUploads() {
  const target = h(
    "div.drop-target",
    { hidden: true },
    h("p", {}, icon("image"), "Drop to search with this image"),
  );
  target.ondragleave = () => (target.hidden = true);
  document.body.append(input, target);
  document.addEventListener("paste", (event) => searchWith(event.clipboardData.files[0]));
  document.addEventListener("dragover", (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    target.hidden = !index.has_pictures;
  });
  document.addEventListener("drop", (event) => {
    target.hidden = true;
    if (event.dataTransfer.files.length) event.preventDefault();
    searchWith(event.dataTransfer.files[0]);
  });
}

async function searchWith(file) {
  if (!file || !index.has_pictures) return;
  const limit = index.upload_bytes;
  if (file.size > limit) return toast(`“${file.name}” is too large: the limit is ${byteSize(limit)}.`);
  // A chosen file is only a reference to the disk, where it may be renamed or changed. So its bytes are kept.
  const bytes = await file.arrayBuffer().catch(() => null);
  if (!bytes) return toast(`“${file.name}” cannot be read. Choose an image file.`);
  go({ ...NO_QUERY, upload: await remember(new File([bytes], file.name)) });
}

/** The file, and a preview by the server: it reads formats that browsers do not, as the search will. */
export async function uploaded(name, signal) {
  const file = recent.get(name)?.file ?? (await inStore((files) => files.get(name)).catch(() => null));
  if (!file) throw new Refusal(404, "This browser no longer has the image of this search. Choose it again.");
  if (!recent.get(name)?.url) {
    const response = await upload("preview", file, null, signal).catch((error) => {
      if (![415, 422].includes(error.status)) throw error;
      throw new Refusal(error.status, `Cannot search with “${file.name}”: ${error.message}.`);
    });
    const [width, height] = ["Image-Width", "Image-Height"].map((side) => Number(response.headers.get(side)));
    keep(name, { file, label: file.name, width, height, url: URL.createObjectURL(await response.blob()) });
  }
  return recent.get(name);
}

export function forgetUploads() {
  return inStore((files) => files.clear()).catch(() => {});
}

function keep(name, entry) {
  recent.set(name, entry);
  for (const old of [...recent.keys()].slice(0, -KEPT)) recent.delete(old);
}

async function remember(file) {
  const name = Date.now().toString(36);
  keep(name, { file });
  try {
    await inStore((files) => files.put(file, name));
    const stale = (await inStore((files) => files.getAllKeys())).at(-KEPT - 1);
    if (stale) await inStore((files) => files.delete(IDBKeyRange.upperBound(stale)));
  } catch {
    // Without storage the search still works; only a reload forgets it.
  }
  return name;
}

async function inStore(use) {
  const settled = (request) =>
    new Promise((resolve, reject) => {
      request.onsuccess = () => resolve(request.result);
      request.onerror = () => reject(request.error);
    });
  const opening = indexedDB.open("lookalike");
  opening.onupgradeneeded = () => opening.result.createObjectStore("uploads");
  const database = await settled(opening);
  return settled(use(database.transaction("uploads", "readwrite").objectStore("uploads"))).finally(() =>
    database.close(),
  );
}
