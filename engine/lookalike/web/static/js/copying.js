// Text with a button that copies it.

import { fill, h, icon, iconButton } from "./dom.js";
import { toast } from "./notices.js";

/** `exact` is what is copied, where the text that is shown has been made safe. */
export function copyable(text, label, exact = text) {
  const code = h("code", {}, text);

  async function copy() {
    // Over plain HTTP, browsers give the clipboard to localhost alone. A selection can be copied anywhere.
    if (navigator.clipboard) await navigator.clipboard.writeText(exact);
    else {
      getSelection().selectAllChildren(code);
      if (!document.execCommand("copy")) return toast("The text is selected: copy it by hand.");
    }
    fill(button, icon("check"));
  }

  const button = iconButton("copy", label, { onclick: copy });
  return [code, button];
}
