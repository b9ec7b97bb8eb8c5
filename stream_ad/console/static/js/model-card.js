// A model's card: what it has learnt, and the smallest fault that it calls in each sensor.

import { h } from "./dom.js";
import { count, dated, duration, plural } from "./format.js";
import { route, setQuery } from "./state.js";
import { icon, table } from "./widgets.js";

const SHORT_LIST = 20;
const SHOWN_STRETCHES = 5;

/** A warning about a choice. It is grey, since nothing in the plant is abnormal. */
export const caution = (...text) => h("p.caution", null, icon("warning"), h("span", null, text));

export const sentenceOf = (words) => `${words[0].toUpperCase()}${words.slice(1).replace(/\.$/, "")}.`;

export const between = (start_ms, end_ms) => `${dated(start_ms)} to ${dated(end_ms)}`;

/** A list of terms, from [term, ...description]. */
export const facts = (...entries) =>
  h("dl.model-facts", null, entries.filter(Boolean).map(([term, ...words]) => h("div", { key: term }, h("dt", null, term), h("dd", null, words))));

/** [items, button]: the first of a long list and a button for the rest, until the address has the key `name`. */
export function shortened(items, name) {
  if (items.length <= SHORT_LIST || route().query[name]) return [items, null];
  return [items.slice(0, SHORT_LIST), h("button", { key: name, onclick: () => setQuery({ [name]: 1 }) }, `Show all ${count(items.length)}`)];
}

const rowsIn = (stretches) => stretches.reduce((rows, stretch) => rows + stretch.rows, 0);

/** The entries for `facts` on what a model has learnt, and what it has not. */
export function learntFacts({ periods, left_out, unhealthy, period_ms, exported }) {
  const every = period_ms < 1000 ? `${count(period_ms)} ms` : duration(Math.round(period_ms / 1000) * 1000);
  const rows = `${exported ? "a part of " : ""}${plural(rowsIn(periods), "row")}, one every ${every}`;
  return [
    periods.length > 0 && ["Trained on", between(periods[0].start_ms, periods.at(-1).end_ms), h("p.detail", null, rows)],
    left_out.length > 0 && ["Left out", stretchList(left_out)],
    unhealthy.length > 0 && ["Learnt, though it looks unhealthy", stretchList(unhealthy)],
  ];
}

function stretchList(stretches) {
  const others = stretches.slice(SHOWN_STRETCHES);
  const line = ({ start_ms, end_ms, rows, why }) => h("p", null, between(start_ms, end_ms), h("span.detail", null, ` ${plural(rows, "row")}: ${why}`));
  return [stretches.slice(0, SHOWN_STRETCHES).map(line), others.length > 0 && h("p.detail", null, `and ${count(others.length)} more, with ${plural(rowsIn(others), "row")}`)];
}

/** The table of sensors, with the card's warnings above it and its method below. */
export function detectionTable(card) {
  const [shown, showAll] = shortened(card.sensors, "all_detected");
  const row = ([name, ...cells]) => h("tr", { key: name }, h("td.about", null, h("b.name", null, name)), cells.map((cell) => h("td.typed", null, cell)));
  return [
    card.warnings.length > 0 && h("div.model-words", { key: "warnings" }, card.warnings.map((warning) => caution(sentenceOf(warning.replaceAll("`", ""))))),
    table("model-table.detected", card.columns, shown.map(row)),
    h("div.model-words.method", { key: "method" }, showAll, h("p.detail", null, method(card.planting)), card.notes.map((note) => h("p.detail", null, note))),
  ];
}

function method(planting) {
  const columns = "Spread is a sensor's standard deviation, and Left is what remains of it once the other sensors have explained their share.";
  if (!planting) return `The smallest faults were not measured. ${columns}`;
  const { starts_ms, step_ms, drift_ms } = planting;
  return (
    `Faults were planted in the asset's own rows, at ${plural(starts_ms.length, "place")}. A step had ${duration(step_ms)} to be called with its sensor first, ` +
    `and a drift ${duration(drift_ms)}; a drift's figure is how far it had come by then. Larger faults are called sooner. ${columns}`
  );
}
