// Cases as rows of a table, and their changes as rows of the journal.

import { CASE_STATES, caseLink } from "./case-tags.js";
import { h } from "./dom.js";
import { count, duration, plural, time } from "./format.js";
import { assetLink } from "./marks.js";
import { now } from "./state.js";
import { table } from "./widgets.js";

const FIELDS = { title: "Title", owner: "Owner", state: "State", work_order: "Work order", finding: "Finding" };
const NAMED_ASSETS = 5; // of the alarms that one change adds or removes

export const casesTable = (cases) => table("cases", ["Case", "Assets", "State", "Owner", "Work order", "Changed"], cases.map(caseRow));

function caseRow(listed) {
  const { id, title, state, owner, work_order, finding, alarm_count, opened_ms, changed_ms } = listed;
  const facts = `${id} · ${plural(alarm_count, "alarm")} · opened ${duration(now() - opened_ms)} ago`;
  return h(
    "tr",
    { key: id },
    h("td.title", null, h("b", null, caseLink(listed, title)), h("span.detail", null, facts), finding && h("span.detail.finding", null, finding)),
    h("td.assets", null, caseAssets(listed, 3)),
    h("td.standing", null, CASE_STATES[state]),
    h("td.owner", null, owner || h("span.detail", null, "No owner")),
    h("td.order", null, work_order),
    h("td.when", null, time(changed_ms)),
  );
}

/** Links to the first assets of a case, and how many more it has. */
function caseAssets({ first_assets, asset_count }, most) {
  const named = first_assets.slice(0, most);
  const others = asset_count - named.length;
  return [named.map((asset) => h("p", { key: asset }, assetLink({ asset }))), others > 0 && h("p.detail", null, `and ${count(others)} more`)];
}

/** A row under the journal's columns. On the case's own page it need not name the case. */
export const caseEntryRow = (entry, { withAssets, withCase = true }) =>
  h(
    "tr",
    { key: entry.id },
    h("td.when", null, time(entry.time_ms)),
    withAssets && h("td.asset", null, caseAssets(entry.case, 1)),
    h("td.event", null, whatHappened(entry)),
    withCase && h("td.kind.case-id", null, caseLink(entry.case)),
    h("td.details", null, changeDetails(entry, withCase)),
    h("td.by", null, entry.user),
  );

function whatHappened(entry) {
  if (entry.opens) return "Case opened";
  if (entry.state === "closed") return "Case closed";
  if (Object.keys(FIELDS).some((name) => entry[name] !== null)) return "Case changed";
  if (entry.added_assets.length) return "Added to a case";
  return entry.removed_assets.length ? "Removed from a case" : "Commented on a case";
}

function changeDetails(entry, withCase) {
  const isTold = (name) => (entry.opens ? entry[name] : entry[name] !== null) && !(name === "title" && withCase && entry.opens);
  const value = (name) => (name === "state" ? CASE_STATES[entry.state] : entry[name] || "none");
  const lines = [
    ...Object.entries(FIELDS).map(([name, label]) => isTold(name) && [label, value(name)]),
    entry.added_assets.length > 0 && ["Alarms added", someAssets(entry.added_assets)],
    entry.removed_assets.length > 0 && ["Alarms removed", someAssets(entry.removed_assets)],
  ];
  return [
    withCase && h("p", null, entry.case.title),
    lines.filter(Boolean).map(([label, text]) => h("p.written", null, h("span.detail", null, `${label}: `), text)),
    entry.comment && h("p.written", null, h("q", null, entry.comment)),
  ];
}

function someAssets(assets) {
  const others = assets.length - NAMED_ASSETS;
  return `${assets.slice(0, NAMED_ASSETS).join(", ")}${others > 0 ? ` and ${count(others)} more` : ""}`;
}
