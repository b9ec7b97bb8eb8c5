// The journal of all assets, newest first.

import { ACTIONS } from "../actions.js";
import { address } from "../api.js";
import { h } from "../dom.js";
import { DAY, HOUR, KINDS, MINUTE, PRIORITIES, time } from "../format.js";
import { EVENTS, journalEntries, journalTable } from "../journal.js";
import { now, setQuery } from "../state.js";
import { anyOf, download, empty, filter, heading, notice, searchBox } from "../widgets.js";

const PAGE_SIZE = 100;
const LONGEST_LIST = 1000;
const PERIODS = [["", "Any time"], [HOUR, "Last hour"], [8 * HOUR, "Last 8 hours"], [DAY, "Last 24 hours"], [7 * DAY, "Last 7 days"], [30 * DAY, "Last 30 days"]];
const ENTRIES = { announcements: "Announcements", actions: "Operators' actions", comments: "Comments", cases: "Cases", commissioning: "Models and settings" };
const ANY_EVENT = {
  ...EVENTS,
  escalated: "Priority rose",
  ...Object.fromEntries(Object.entries(ACTIONS).map(([action, { done }]) => [action, done])),
  refused: "Refused",
};
const SUGGESTED_ASSETS = 20; // of each condition

function selection({ branch, search, asset, kind, priority, entries, event, period, from, to }) {
  const start_ms = from ?? (period && Math.floor((now() - period) / MINUTE) * MINUTE);
  return { branch, search, asset, kind, priority, entries, event, start_ms, end_ms: to };
}

const limit = (query) => Number(query.limit ?? PAGE_SIZE);

export const title = () => "History";

export const sources = (query) => ({
  history: { url: address("api/history", { ...selection(query), limit: limit(query) }), everyMs: 30_000, restMs: 1000 },
  suggested: { url: address("api/assets", { branch: query.branch, search: query.asset, limit: SUGGESTED_ASSETS }), everyMs: 60_000, restMs: 60_000 },
});

export function view(query, { history, suggested }, errors) {
  const entries = journalEntries(history, limit(query));
  const more = () => setQuery({ limit: limit(query) + PAGE_SIZE });
  return [
    heading(
      "History",
      searchBox("Search the journal"),
      assetFilter(query.asset, suggested?.assets ?? []),
      query.from && query.to ? fixedPeriod(query) : filter("period", "Period", PERIODS),
      filter("entries", "Entries", anyOf("All entries", ENTRIES)),
      filter("event", "Event", anyOf("Any event", ANY_EVENT)),
      filter("priority", "Priority", anyOf("Any priority", PRIORITIES)),
      filter("kind", "Kind", anyOf("Any kind", KINDS)),
      download("CSV", address("api/history.csv", selection(query))),
      download("Labels", address("api/labels.csv", selection(query))),
    ),
    notice(errors.history ?? history?.gap),
    history && h("section.panel", null, entries.length ? journalTable(entries, { withAssets: true }) : empty(history.gap ? "No entry could be read." : "No entry matches.")),
    entries.length === limit(query) &&
      h("div.pager", null, limit(query) < LONGEST_LIST ? h("button", { onclick: more }, "Show older") : "For older entries, narrow the filters or take the CSV."),
  ];
}

/** The filter for one asset by its whole name, since a search for pump-1 also finds pump-10. */
const assetFilter = (name = "", suggested) => [
  h("input.exact", { type: "search", list: "assets", placeholder: "Exact asset", "aria-label": "Exact asset", value: name, oninput: (event) => setQuery({ asset: event.target.value }) }),
  h("datalist", { id: "assets" }, suggested.map((asset) => h("option", { key: asset.name, value: asset.name }))),
];

/** A period that a link has chosen, such as a shift. A click lifts it. */
const fixedPeriod = ({ from, to }) =>
  h("button.fixed-period", { title: "Show any time", onclick: () => setQuery({ from: null, to: null }) }, `${time(Number(from))} to ${time(Number(to))} ×`);
