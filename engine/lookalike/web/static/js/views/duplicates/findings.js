// The tabs of copies and of variants: the search while it runs, and then its groups.

import { get, post } from "../../api.js";
import { fill, h, icon, patientButton } from "../../dom.js";
import { heading } from "../../filters.js";
import { byteSize, counted } from "../../format.js";
import { growingList } from "../../lists.js";
import { command, failure, nothingFound, notice } from "../../notices.js";
import { prose } from "../../prose.js";
import { filtersOf, redraw } from "../../state.js";
import { card } from "./card.js";
import { skipped } from "./files.js";
import { putBack, rejoinMove, setAside } from "./moving.js";
import { follow, progressOf } from "./progress.js";
import { tabs } from "./tabs.js";

const LARGEST_PAGE = 200;

export async function findings(view, state, signal) {
  const variants = state.tab === "variants";
  const filters = filtersOf(state);
  const query = (more) => new URLSearchParams({ variants, filters: JSON.stringify(filters), ...more });
  const ask = (more, signal) => get(`duplicates?${query(more)}`, signal);
  const search = (route = "") => post(`duplicates${route}?variants=${variants}`, {});
  // A token that may only read is refused the first way.
  const start = () => (found.may_prepare ? search("/prepare").catch(() => search()) : search());
  const restart = () => start().then(redraw);
  const frame = (...content) => fill(view, heading(state, "Duplicates"), tabs(state), content);

  let found = await ask({}, signal);
  if (found.state === "idle" || (found.state === "unprepared" && !found.problem)) {
    await start();
    found = await ask({}, signal);
  }
  if (found.aside) rejoinMove();

  if (found.state === "done") fill(view, results({ state, variants, filters, query, ask, restart }, found));
  else if (found.state !== "running") frame(obstacle(found, restart));
  else {
    const counts = h("div");
    const later = h("p", {}, "You can leave this page and come back.");
    frame(notice(null, `Looking for ${variants ? "variants" : "duplicates"}`, counts, later));
    let isNew = true; // it is not in the page yet
    const show = (job) => fill(counts, progressOf(job)) && (view.isConnected || isNew);
    follow(found, `duplicates?${query({ limit: 1 })}`, show).then(
      () => view.isConnected && redraw(),
      (error) => frame(failure(error)),
    );
    isNew = false;
  }
}

function obstacle({ state, problem }, restart) {
  const retry = patientButton("button.button", "Try again", restart);
  const cause = problem && h("p.problem", {}, prose(problem));
  if (state === "failed") return notice("alert", "The search for duplicates failed", cause, retry);
  return notice(
    "copy",
    "One step first",
    h(
      "p",
      {},
      "Finding copies needs one more pass over the images. It adds to the index, and changes no image.",
    ),
    cause,
    h("p", {}, problem ? "Try again, or run:" : "This page may not write to the index. As its owner, run:"),
    command("lookalike duplicates"),
    retry,
  );
}

function results({ state, variants, filters, query, ask, restart }, first) {
  const summary = h("span");
  const again = patientButton("button.button", "", restart);
  const isMoving = first.aside && !variants;
  const moveAll = h("button.button.primary", { onclick: () => setAside(totals, filters).then(afterMove) });
  const moveBack = h("button.button", { onclick: () => putBack(first.aside).then(afterMove) }, "Put back");
  let totals;

  function count(latest) {
    if (latest.state !== "done") return redraw(); // the server has been restarted
    totals = latest;
    const space = latest.frees ? ` · ${byteSize(latest.frees)} in spare copies` : "";
    summary.textContent = counted(latest.total, "group") + space;
    again.textContent = latest.outdated ? "Things have changed. Look again" : "Look again";
    moveAll.textContent = `Set aside ${counted(latest.spare, "file")}`;
    moveAll.hidden = !latest.spare;
    moveBack.hidden = !latest.may_put_back;
  }

  function batch(page) {
    count(page);
    const more = (wanted = 20) =>
      ask({ after: page.next, limit: Math.min(wanted, LARGEST_PAGE) }).then(batch);
    return { items: page.groups, more: page.next != null && more };
  }

  /** The group as it is now, if anything is left of it. */
  async function reread({ place }) {
    const latest = await ask({ only: place });
    count(latest);
    return latest.groups[0];
  }

  const move = isMoving && ((group) => setAside(totals, filters, group));
  const list = growingList(h("div.groups"), batch(first), (group) => card(state, group, { reread, move }));
  return [
    heading(state, "Duplicates", summary),
    tabs(
      state,
      again,
      first.total > 0 &&
        h(
          "a.button",
          { href: `api/duplicates/export?${query()}`, download: true },
          icon("download"),
          "Export CSV",
        ),
      isMoving && [moveBack, moveAll],
    ),
    first.total > 0 && !first.aside && !variants && howToMove(),
    first.total ? [unchecked(first), list] : nothingLeft(state, first, variants),
  ];
}

function afterMove(hasRun) {
  if (hasRun) redraw();
}

function howToMove() {
  const option = h("code", {}, "--set-aside DIR");
  return h(
    "p.hint.review-hint",
    {},
    "To move the spare files away from here, start the server with ",
    option,
    ".",
  );
}

function unchecked({ unchecked, unchecked_total: total }) {
  return total > 0 && skipped(`${counted(total, "image")} could not be checked`, unchecked, total);
}

/** A tick says that all is well, so it needs every file to have been checked. */
function nothingLeft(state, found, variants) {
  const { under, where } = filtersOf(state);
  const title = variants ? "No variants" : "No duplicates";
  if (found.unchecked_total) {
    const advice = "Plug in their drive and look again. If they are gone for good, run: lookalike index";
    return [notice("alert", "Some images are out of reach", h("p", {}, prose(advice))), unchecked(found)];
  }
  if (under || where.length) return nothingFound(state, title);
  return notice("check", title, h("p", {}, "Nothing is left to review."));
}
