// The cases, the last changed first. With `id`, the address names one of them.

import { address } from "../api.js";
import { casesTable } from "../case-lists.js";
import { CASE_STATES } from "../case-tags.js";
import { h } from "../dom.js";
import { download, empty, filter, heading, notice, pageStart, pager, searchBox } from "../widgets.js";
import * as oneCase from "./case.js";

const PAGE_SIZE = 50;
const STATE_CHOICES = [["", "Not closed"], ...Object.entries(CASE_STATES), ["any", "Any state"]];
const NO_OWNER = " "; // which no owner can be called

function selection({ branch, search, state, owner }) {
  const whose = owner === NO_OWNER ? { unowned: true } : { owner };
  return { branch, search, state: state === "any" ? null : state || "not_closed", ...whose };
}

const offset = (query, list) => pageStart(query.offset, PAGE_SIZE, list?.total ?? Number(query.offset ?? 0) + 1);

export const title = (query) => (query.id ? `Case ${query.id}` : "Cases");

export function sources(query, { list }) {
  if (query.id) return oneCase.sources(query);
  return { list: { url: address("api/cases", { ...selection(query), offset: offset(query, list), limit: PAGE_SIZE }), everyMs: 60_000, restMs: 500 } };
}

export function view(query, data, errors) {
  if (query.id) return oneCase.view(query, data, errors);
  const { list } = data;
  const owners = new Set([...(list?.owners ?? []), query.owner?.trim()].filter(Boolean));
  return [
    heading(
      "Cases",
      searchBox("Search cases"),
      filter("state", "State", STATE_CHOICES),
      filter("owner", "Owner", [["", "Any owner"], [NO_OWNER, "No owner"], ...[...owners].map((owner) => [owner, owner])]),
      download("CSV", address("api/cases.csv", selection(query))),
    ),
    notice(errors.list),
    notice(list?.warning),
    list && h("section.panel", null, list.total ? casesTable(list.cases) : empty(nothing(query))),
    list && pager(offset(query, list), PAGE_SIZE, list.total),
  ];
}

function nothing({ search, state, owner, branch }) {
  if (search || state || owner) return `No case matches${state ? "" : " among those that are not closed"}.`;
  return `No case is open${branch ? " in this branch" : ""}. A case is opened from an alarm: in the list of alarms, on its asset's page or in the history.`;
}
