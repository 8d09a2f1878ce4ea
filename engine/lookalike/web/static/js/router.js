// Showing the view that the address names, at the reader's place in it.
//
// A view is `async (state, index, signal) => element`. It is drawn anew for each address, so it keeps nothing.
// Its element hears "address" as soon as the address changes, and "overview" at each poll of the index.
// One of the class "live" follows the index by itself. For the others, a banner offers to refresh.

import { connection } from "./connection.js";
import { fill, h, pause } from "./dom.js";
import { regrowLists } from "./lists.js";
import { banner, failure } from "./notices.js";
import { index } from "./overview.js";
import { currentPlace, recall, remember, returnTo } from "./places.js";
import { address, currentState, hasQuery, redraw } from "./state.js";
import { syncViewer } from "./viewer.js";
import { browse } from "./views/browse.js";
import { duplicates } from "./views/duplicates.js";
import { map } from "./views/map.js";
import { search } from "./views/search.js";

// After a mark the results hold still for a moment, so that the next mark lands where it was aimed.
const SETTLE_MILLISECONDS = 700;

const main = document.querySelector("main");
let showing;
let loading;

export function startRouting() {
  history.scrollRestoration = "manual";
  addEventListener("hashchange", () => route());
  addEventListener("redraw", () => route({ afresh: true }));
  addEventListener("pagehide", rememberPlace);
  document.addEventListener("overview", followIndex);
  connection.addEventListener("change", () => {
    if (connection.state === "up" && document.querySelector("[data-unanswered]")) redraw();
  });
  route();
}

async function route({ afresh = false } = {}) {
  const state = { ...currentState(), open: undefined };
  const revisit = history.state === "seen";
  history.replaceState("seen", "");
  loading?.abort();
  const { signal } = (loading = new AbortController());
  showing?.element.dispatchEvent(new Event("address"));
  const fromPage = address(state) === showing?.address;
  // Where another view was on its way, the controls of this one have been set for it.
  if (afresh || !fromPage || main.ariaBusy) {
    if (currentState().open == null) await syncViewer({}, { fromPage: true });
    await draw(state, { revisit, signal });
    if (signal.aborted) return;
  }
  main.ariaBusy = null;
  await syncViewer(currentState(), { fromPage });
}

async function draw(state, { revisit, signal }) {
  const stays = subjectOf(state) === showing?.subject && !hasFailed();
  if (stays && !revisit) await pause(SETTLE_MILLISECONDS);
  if (signal.aborted) return;
  main.ariaBusy = "true";
  const { version } = index;
  const left = revisit && !stays ? recall(address(state)) : null;
  const element = await viewOf(state)(state, index, signal).catch(failure);
  await regrowLists(element, (stays ? currentPlace() : left)?.lengths ?? [], signal);
  if (signal.aborted) return;

  const place = left ?? (stays ? currentPlace() : startOfView());
  rememberPlace();
  // A failure has no place of its own, and must not cost the reader the one that they had.
  if (stays) remember(address(state), place);
  showing = { address: address(state), subject: subjectOf(state), version, element };
  fill(main, element);
  document.title = [element.querySelector("h1")?.textContent, "lookalike"].filter(Boolean).join(" · ");
  returnTo(place);
  offerRefresh(false);
}

function viewOf(state) {
  if (state.view === "map") return map;
  if (state.view === "duplicates") return duplicates;
  return hasQuery(state) ? search : browse;
}

/** Marking a result changes the hits, but should not lose the reader's place. */
function subjectOf(state) {
  return address(state, { like: undefined, unlike: undefined });
}

function startOfView() {
  const { focus } = currentPlace();
  return { top: 0, focus: focus?.tile >= 0 ? { tile: 0 } : focus };
}

function hasFailed() {
  return Boolean(main.querySelector("[data-unanswered]"));
}

function rememberPlace() {
  if (showing && !hasFailed()) remember(showing.address, currentPlace());
}

function followIndex() {
  if (!showing || main.ariaBusy) return;
  const { element, version } = showing;
  element.dispatchEvent(new Event("overview"));
  if (version === index.version || element.matches(".live")) return;
  if (element.matches(".notice")) redraw();
  else offerRefresh(true);
}

function offerRefresh(isOffered) {
  banner("changed", isOffered && "The index has changed.", h("button", { onclick: redraw }, "Refresh"));
}
