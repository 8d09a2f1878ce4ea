// Showing the view that the address names. Back finds a recent view as it was left.

import { fill } from "./dom.js";
import { failure } from "./notices.js";
import { signIn } from "./sign-in.js";
import { address, currentState, hasQuery } from "./state.js";
import { syncViewer } from "./viewer.js";
import { browse } from "./views/browse.js";
import { duplicates } from "./views/duplicates.js";
import { map } from "./views/map.js";
import { search } from "./views/search.js";

const REMEMBERED = 12;
const main = document.querySelector("main");
const left = new Map(); // by address: the element, and where it was scrolled to and focused
let showing;
let loading;

export async function route(index, { afresh = false } = {}) {
  const state = { ...currentState(), open: undefined };
  const revisit = history.state === "seen";
  history.replaceState("seen", "");
  loading?.abort();
  const { signal } = (loading = new AbortController());
  const fromPage = !afresh && address(state) === showing?.address;
  if (!fromPage) {
    if (afresh) left.clear();
    main.ariaBusy = "true";
    const known = revisit ? left.get(address(state)) : null;
    const element = known?.element ?? (await viewOf(state)(state, index, signal).catch(problemView));
    if (signal.aborted) return;
    swap(state, element, known);
  }
  main.ariaBusy = null;
  await syncViewer(currentState(), { fromPage });
}

export function problemView(error) {
  return error.status === 401 ? signIn() : failure(error);
}

function viewOf(state) {
  if (state.view === "map") return map;
  if (state.view === "duplicates") return duplicates;
  return hasQuery(state) ? search : browse;
}

function swap(state, element, known) {
  const focused = document.activeElement;
  const steered = subjectOf(state) === showing?.subject;
  if (showing && showing.element.matches(".view:not(.live)")) {
    left.delete(showing.address);
    left.set(showing.address, { element: showing.element, top: scrollY, focused });
    for (const old of [...left.keys()].slice(0, -REMEMBERED)) left.delete(old);
  }
  const hadFocus = main.contains(focused);
  const place = [...main.querySelectorAll(".pick")].indexOf(focused);
  showing = { address: address(state), subject: subjectOf(state), element };
  fill(main, element);
  document.title = [element.querySelector("h1")?.textContent, "lookalike"].filter(Boolean).join(" · ");
  if (known || !steered) scrollTo(0, known?.top ?? 0);
  if (!hadFocus) return;
  const counterpart =
    known?.focused ??
    element.querySelector(`[data-focus="${focused.dataset.focus}"]`) ??
    element.querySelectorAll(".pick")[steered ? place : Math.min(place, 0)];
  (counterpart?.isConnected ? counterpart : main).focus({ preventScroll: true });
}

/** Marking a result changes the hits, but should not lose the reader's place. */
function subjectOf(state) {
  return address(state, { like: undefined, unlike: undefined });
}
