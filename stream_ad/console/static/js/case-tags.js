// Who has an alarm: the words for its case, wherever it is listed.

import { address } from "./api.js";
import { h } from "./dom.js";
import { link, state } from "./state.js";

export const CASE_STATES = { open: "Open", in_progress: "In progress", waiting: "Waiting", closed: "Closed" };

/** The source of `state.cases`, which every page has. */
export const currentCasesSource = ({ branch }) => ({ url: address("api/cases/current", { branch }), everyMs: 60_000, restMs: 500 });

export const faultKey = ({ asset, id }) => JSON.stringify([asset, id]);

const holdersByAnswer = new WeakMap();

/** The case of an alarm, if it has one. A past alarm brings its own, and a current one is looked up. */
export function caseOf(alarm) {
  if (alarm.case !== undefined || !state.cases) return alarm.case;
  if (!holdersByAnswer.has(state.cases)) {
    const holders = state.cases.held.map((held) => [faultKey({ asset: held.asset, id: held.alarm_id }), held.case]);
    holdersByAnswer.set(state.cases, new Map(holders));
  }
  return holdersByAnswer.get(state.cases).get(faultKey(alarm));
}

export const caseLink = ({ id }, text = id) => h("a", { href: link("cases", { id }) }, text);

/** Such as "C-7KQ2MX · Ana, waiting". Within another link it is plain text. */
export function caseTag(brief, { linked = true } = {}) {
  if (!brief) return null;
  const standing = brief.state !== "open" && `, ${CASE_STATES[brief.state].toLowerCase()}`;
  const id = h("span.case-id", null, linked ? caseLink(brief) : brief.id);
  return h("span.detail.case-tag", { key: "case", title: brief.title }, id, " · ", brief.owner ? h("b", null, brief.owner) : "no owner", standing);
}

export const openCasesSource = (asset) => ({ url: address("api/cases", { asset, state: "not_closed", limit: 5 }), everyMs: 60_000, restMs: 2000 });

/** An asset's open cases that none of its `alarms` shows. A case can outlast its alarm, and the asset then looks normal. */
export function otherOpenCases(answer, alarms) {
  const shown = new Set(alarms.map((alarm) => caseOf(alarm)?.id));
  const others = answer?.cases.filter(({ id }) => !shown.has(id)) ?? [];
  return others.map((each) => h("p.open-case", { key: each.id }, `Open case: ${each.title} `, caseTag(each)));
}
