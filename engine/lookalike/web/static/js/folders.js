// Choosing a folder, in the filters' dialog.

import { request } from "./api.js";
import { field, fill, h } from "./dom.js";
import { nameOf } from "./format.js";
import { prose } from "./prose.js";

/** `chosen()` gives the folder that was picked. Typing picks the one that matches best. */
export function folderChoice(path) {
  const list = h("div.folders", { role: "radiogroup", "aria-label": "Folders" });
  const note = h("p.hint");
  const search = h("input", {
    type: "search",
    placeholder: "Find a folder",
    oninput: () => (latest = load()),
  });
  const element = h("div", {}, field("Folder", search), list, note);
  let picked = path; // by hand
  let shown = path;
  let asked;
  let latest = load();

  function choice({ path, label, images }, name, depth) {
    const onchange = () => (picked = shown = path);
    return h(
      "label",
      { "--depth": depth, title: label },
      h("input", { type: "radio", name: "folder", checked: path === shown, onchange }),
      h("span", {}, name),
      h("small", {}, images?.toLocaleString("en")),
    );
  }

  function row(folder, _, folders) {
    const above = folders.filter((other) => other !== folder && isBelow(folder.path, other.path));
    const name = above.length
      ? folder.label.slice(above.at(-1).label.length).replace(/^[/\\]/, "")
      : nameOf(folder);
    return choice(folder, name, above.length);
  }

  /** Resolves to what stands in the way of a choice, if anything does. */
  async function load() {
    const typed = search.value.trim();
    const asking = (asked = findFolders(typed));
    const { folders, total, problem } = await asking;
    if (asking !== asked) return;
    shown = typed ? bestMatch(folders, typed)?.path : picked;
    element.hidden = !total && !typed && !problem;
    fill(list, choice({}, "All folders", 0), folders.map(row));
    const cut = `The ${folders.length} largest of ${total.toLocaleString("en")} folders. Type to find another.`;
    fill(note, prose(problem ?? (total > folders.length ? cut : "")));
    return typed && problem;
  }

  async function chosen() {
    const problem = await latest;
    if (problem) throw new Error(problem);
    return shown;
  }

  return { element, chosen };
}

async function findFolders(contains) {
  try {
    const response = await request(`folders?${new URLSearchParams({ contains })}`);
    const total = Number(response.headers.get("Total-Count"));
    const problem = contains && !total ? `No folder has “${contains}” in its path.` : undefined;
    return { folders: await response.json(), total, problem };
  } catch (error) {
    return { folders: [], total: 0, problem: error.message };
  }
}

/** The largest of that very name, or else the largest of all. */
function bestMatch(folders, typed) {
  const isNamed = (folder) => !nameOf(folder).localeCompare(typed, "en", { sensitivity: "accent" });
  return folders.toSorted((one, other) => isNamed(other) - isNamed(one) || other.images - one.images)[0];
}

function isBelow(path, folder) {
  return ["/", "\\"].some((separator) => path.startsWith(folder.replace(/[/\\]$/, "") + separator));
}
