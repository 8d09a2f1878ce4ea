// A message of the server's as a sentence, with its commands set as code.

import { h } from "./dom.js";
import { index } from "./overview.js";

const VERBS = "backup|check|compact|duplicates|index|info|relocate|remove|retrain";
const QUOTED = String.raw`(?:\$?'[^']*'|"[^"]*"|[\w@%+=:/-]|[.,](?=\S))+`;
const ARGUMENT = String.raw` --method [\w:=,-]+| --[a-z-]+| [A-Z]{3,}\b`;
const COMMAND = String.raw`(?<![^\s\x60])(lookalike (?:${VERBS}))(?![\w/\\-]|\.\w)(?: --index ${QUOTED})?((?:${ARGUMENT})*)`;
const CODE = new RegExp(String.raw`\x60?${COMMAND}\x60?|(?<!\S)\x60([\w -]+)\x60`, "g");

/** Text and elements, to put in a paragraph. Each command names the served index. */
export function prose(message) {
  const text = message
    .replace(/^(?!lookalike )[a-z]+ /, (word) => word[0].toUpperCase() + word.slice(1))
    .replace(/(\. [^:]*[a-z])$/, "$1.");
  const parts = [];
  let end = 0;
  for (const { 0: whole, 1: command, 2: options, 3: word, index: start } of text.matchAll(CODE)) {
    const code = word ?? [command, index.index_option].filter(Boolean).join(" ") + options;
    parts.push(text.slice(end, start), h("code", {}, code));
    end = start + whole.length;
  }
  return [...parts, text.slice(end)];
}
