// What all parts of the page share. Whoever changes it calls `changed`.

import { address } from "./api.js";

const FAILURE_SHOWN_MS = 20_000;

export const state = {
  live: null, // the newest answer of api/live
  cases: null, // and of api/cases/current
  receivedMs: 0, // when `live` came, by this browser's clock
  lost: false,
  signedOut: false,
  failure: null, // what the operator last asked for in vain, and why
};

export const changed = () => dispatchEvent(new Event("changed"));

let failureTimer;

/** Shows a sentence for a while. With none, it takes the last one away. */
export function reportFailure(sentence = null) {
  clearTimeout(failureTimer);
  state.failure = sentence;
  if (sentence) failureTimer = setTimeout(reportFailure, FAILURE_SHOWN_MS);
  changed();
}

/** The server's time, which a wall screen's own clock may not match. */
export const now = () => (state.live ? state.live.time_ms + Date.now() - state.receivedMs : Date.now());

export const isLive = () => !state.lost && state.live?.health.state === "live";

/** Choices that this browser remembers. */
export const preference = (name) => localStorage.getItem(`stream-ad.${name}`) ?? "";

export function prefer(name, value) {
  localStorage.setItem(`stream-ad.${name}`, value);
  changed();
}

/** The page and its filters live in the address, so that any view can be bookmarked. */
export function route() {
  const [page, query] = location.hash.slice(2).split("?");
  return { page: page || "overview", query: Object.fromEntries(new URLSearchParams(query)) };
}

/** The address of a page. It keeps the branch to which the console is narrowed, unless `query` names one or null. */
export const link = (page, query) => address(`#/${page}`, { branch: route().query.branch, ...query });

export function setQuery(changes) {
  const { page, query } = route();
  history.replaceState(null, "", link(page, { ...query, offset: null, ...changes }));
  changed();
}

/** Changes the address as `setQuery` does, but as a step that the browser's Back undoes. */
export function stepTo(changes) {
  const { page, query } = route();
  const next = link(page, { ...query, ...changes });
  if (next !== location.hash) history.pushState(null, "", next);
  changed();
}
