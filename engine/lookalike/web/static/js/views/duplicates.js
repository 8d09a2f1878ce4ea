// Groups of duplicates, side by side, to dismiss or to export. Nothing here deletes a file.

import { get, post } from "../api.js";
import { fill, h, icon, patientButton } from "../dom.js";
import { byteSize, counted, dateTaken, dimensions, splitPath } from "../format.js";
import { command, failure, notice, toast } from "../notices.js";
import { picture } from "../picture.js";
import { address } from "../state.js";
import { emptyIndex } from "./browse.js";

const POLL_MILLISECONDS = 700;
const SHOWN_MEMBERS = 12;

export async function duplicates(state, index, signal) {
  if (!index.images) return emptyIndex(index);
  const view = h("div.view.live.duplicates");

  async function show(review) {
    if (review.state === "idle") review = await post("duplicates", {});
    if (review.state === "running")
      setTimeout(() => view.isConnected && refresh(get("duplicates")), POLL_MILLISECONDS);
    fill(view, review.state === "done" ? results(state, review, again) : waiting(review, index, again));
  }

  const refresh = (asked) => asked.then(show).catch((error) => fill(view, failure(error)));
  const again = () => refresh(post("duplicates", {}));
  await show(await get("duplicates", signal));
  return view;
}

function waiting({ state, problem, seconds }, index, again) {
  const retry = h("button.button", { onclick: again }, "Try again");
  if (state === "failed")
    return notice("alert", "The search for duplicates failed", h("p", {}, problem), retry);
  if (state === "unprepared") {
    const why =
      "Finding copies needs one more pass over the images. This page never writes to the index, so run once:";
    return notice("copy", "One step first", h("p", {}, why), command("lookalike duplicates"), retry);
  }
  return notice(
    null,
    "Looking for duplicates",
    h(
      "p",
      {},
      `Comparing ${counted(index.images, "image")}, for ${Math.round(seconds)} s so far. You can leave this page and come back.`,
    ),
  );
}

function results(state, review, again) {
  const list = h("div.groups");
  const summary = h("p");
  const more = patientButton("button.button.more", "Show more", () =>
    get(`duplicates?after=${next}`).then(append, (error) => toast(error.message)),
  );
  let { total, frees, next } = review;

  function count(change, group) {
    total += change;
    frees += change * (group?.frees ?? 0);
    summary.textContent = `${counted(total, "group")}${frees ? ` · ${byteSize(frees)} in spare copies` : ""}`;
  }

  function append(page) {
    list.append(...page.groups.map((group) => card(state, group, count)));
    next = page.next;
    more.hidden = next == null;
  }

  count(0);
  append(review);
  return [
    h(
      "div.heading",
      {},
      h("div.titles", {}, h("h1", {}, "Duplicates"), summary),
      h(
        "button.button",
        { onclick: again },
        review.outdated ? "Files have changed. Look again" : "Look again",
      ),
      total > 0 &&
        h("a.button", { href: "api/duplicates/export", download: true }, icon("download"), "Export CSV"),
    ),
    review.unchecked_total > 0 && unchecked(review),
    total
      ? [list, more]
      : notice("check", "No duplicates", h("p", {}, "No identical files or copies are left to review.")),
  ];
}

function unchecked({ unchecked, unchecked_total }) {
  return h(
    "details.unchecked",
    {},
    h("summary", {}, `${counted(unchecked_total, "image")} could not be compared`),
    h(
      "ul",
      {},
      unchecked.map(({ label, reason }) => h("li", {}, h("code", {}, label), ` ${reason}`)),
    ),
  );
}

function card(state, group, count) {
  const images = group.members.map(({ image }) => image.id);
  const row = h(
    "ul.members",
    {},
    group.members.slice(0, SHOWN_MEMBERS).map((one, at) => member(state, one, at)),
  );
  const rest = h(
    "button.button.more",
    { hidden: images.length <= SHOWN_MEMBERS },
    `Show all ${images.length}`,
  );
  rest.onclick = () => {
    fill(
      row,
      group.members.map((one, at) => member(state, one, at)),
    );
    rest.remove();
  };
  const button = patientButton("button.button", "Not duplicates", toggle);
  const element = h(
    "section.group",
    {},
    h(
      "header",
      {},
      h("h2", {}, group.kind === "identical" ? "Identical files" : "Copies"),
      h("p", {}, counted(images.length, "image"), group.frees > 0 && ` · ${byteSize(group.frees)} spare`),
      button,
    ),
    row,
    rest,
  );

  async function toggle() {
    const undoing = element.classList.contains("dismissed");
    try {
      await post(`duplicates/${undoing ? "restore" : "dismiss"}`, { images });
      element.classList.toggle("dismissed");
      button.textContent = undoing ? "Not duplicates" : "Undo";
      count(undoing ? 1 : -1, group);
    } catch (error) {
      toast(error.message);
    }
  }

  return element;
}

function member(state, { image, role }, place) {
  const [folder, name] = splitPath(image.label);
  const facts = [dimensions(image), image.size && byteSize(image.size), dateTaken(image)].filter(Boolean);
  return h(
    "li.member",
    { "data-id": image.id },
    h("a", { href: address(state, { open: image.id }), "aria-label": `Open ${name}` }, picture(image)),
    h(place ? "span.tag" : "span.tag.best", {}, role),
    h("p.name", { title: name }, name),
    h("p.folder", { title: folder }, h("bdi", {}, folder)),
    h("p.hint", {}, facts.join(" · ")),
  );
}
