// The dialog in which files are set aside or put back: the question, the progress and the outcome.

import { get, post } from "../../api.js";
import { fill, h, patientButton } from "../../dom.js";
import { byteSize, counted } from "../../format.js";
import { prose } from "../../prose.js";
import { redraw } from "../../state.js";
import { skipped } from "./files.js";
import { follow, progressOf } from "./progress.js";

/** Of all the findings, or of one group. Like `putBack`, it resolves to whether anything may have changed. */
export function setAside({ aside, spare, revision }, filters, group) {
  const files = counted(group ? group.members.length - 1 : spare, "spare file");
  return moveDialog({
    title: `Set aside ${files}?`,
    about: [
      h("p", {}, "They move, with their sidecars, to ", h("code", {}, aside), "."),
      h("p", {}, "Nothing is deleted. Put back undoes it, and deleting that folder frees the space."),
    ],
    label: "Set aside",
    start: () =>
      post("duplicates/set-aside", {
        ...filters,
        group: group?.place,
        revision: group?.revision ?? revision,
      }),
  });
}

export function putBack(aside) {
  return moveDialog({
    title: "Put everything back?",
    about: h(
      "p",
      {},
      "The files in ",
      h("code", {}, aside),
      " return to their folders. Nothing is overwritten.",
    ),
    label: "Put back",
    start: () => post("duplicates/put-back", {}),
  });
}

/** After a reload, a move that is under way gets its dialog again. */
export async function rejoinMove() {
  const job = await get("duplicates/moves");
  if (job.state === "running" && !document.querySelector("dialog.moving"))
    moveDialog({ label: "Moved", start: async () => job }).then(redraw);
}

function moveDialog({ title, about, label, start }) {
  const dialog = h("dialog.moving", { "aria-label": label });
  const button = (text) => h("button.button", { onclick: () => dialog.close(), autofocus: true }, text);
  const show = (heading, content, ...buttons) =>
    fill(dialog, h("h2", {}, heading), content, h("footer", {}, buttons));
  let work;

  async function run() {
    const job = await start()
      .then((job) => follow(job, "duplicates/moves", (job) => show("Moving files", progressOf(job))))
      .catch(({ message }) => ({ state: "failed", problem: message }));
    const { moved, size, left, left_total: total, problem = null } = job;
    if (job.state !== "done") {
      const cause =
        problem ?? "The server was restarted. Nothing is lost, and the next move finishes this one.";
      show("That did not work", h("p", { role: "alert" }, prose(cause)), button("Close"));
    } else {
      const stayed = total > 0 && skipped(`${counted(total, "file")} to look at`, left, total);
      show(`${label}: ${counted(moved, "file")}, ${byteSize(size)}`, stayed, button("Close"));
      dialog.querySelector("details")?.setAttribute("open", "");
    }
    dialog.querySelector("button").focus();
  }

  if (title)
    show(
      title,
      about,
      button("Cancel"),
      patientButton("button.button.primary", label, () => (work = run())),
    );
  else work = run();
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = async () => {
      dialog.remove();
      await work;
      resolve(Boolean(work));
    };
  });
}
