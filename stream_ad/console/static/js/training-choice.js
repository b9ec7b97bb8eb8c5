// What an engineer has chosen for a training. It lives in the address, so that it outlasts a reload.
//
// A range is [start_ms, end_ms]. `learn` is one, `skip` has those that are left out, and `with` the changed settings.

import { setQuery } from "./state.js";

const spelt = (range) => range.map(Math.round).join("-");

function rangeIn(text = "") {
  const range = text.split("-").map(Number);
  return range.length === 2 && range.every(Number.isSafeInteger) && range[0] < range[1] ? range : null;
}

function editsIn(text = "[]") {
  try {
    return JSON.parse(text).filter(([path]) => Array.isArray(path) && path.length > 0);
  } catch {
    return []; // the address was mistyped
  }
}

/** {learn, leftOut, edits}, where `learn` is null until it is chosen, and `edits` is a list of [path, value]. */
export const trainingChoice = (query) => ({
  learn: rangeIn(query.learn),
  leftOut: (query.skip ?? "").split("_").map(rangeIn).filter(Boolean),
  edits: editsIn(query.with),
});

export const chooseLearnt = (start_ms, end_ms) => setQuery({ learn: spelt([Math.max(start_ms, 0), end_ms]) });

export const chooseEdits = (edits) => setQuery({ with: edits.length ? JSON.stringify(edits) : null });

/** Ranges that touch become one. */
export function chooseLeftOut(ranges) {
  const joined = [];
  for (const [start, end] of ranges.toSorted(([a], [b]) => a - b)) {
    const last = joined.at(-1);
    if (last && start <= last[1]) last[1] = Math.max(last[1], end);
    else joined.push([Math.max(start, 0), end]);
  }
  setQuery({ skip: joined.map(spelt).join("_") });
}

/** The parts of a range that are not left out. `leftOut` is in order of time. */
export function remainder([start, end], leftOut) {
  const parts = [];
  let from = start;
  for (const [skipFrom, skipTo] of leftOut) {
    parts.push([from, Math.min(skipFrom, end)]);
    from = Math.max(from, skipTo);
  }
  return [...parts, [from, end]].filter(([a, b]) => a < b);
}
