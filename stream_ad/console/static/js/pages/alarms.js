// The current alarms, most urgent first.

import { actionButton, actionsFor, mayAct, moreButton, sendNow, target } from "../actions.js";
import { address } from "../api.js";
import { addToCaseButton, selectionBar, selectionBox } from "../case-adding.js";
import { h } from "../dom.js";
import { KINDS, PRIORITIES, STATES, duration, plural, sentence, time } from "../format.js";
import { assetLink, mark, stateLine, tint } from "../marks.js";
import { likeCountsSource, seenBeforeHint } from "../seen-before.js";
import { isLive, now, state } from "../state.js";
import { anyOf, download, empty, filter, heading, notice, pageStart, pager, searchBox, table } from "../widgets.js";

const PAGE_SIZE = 100;
const IN_THE_ROW = ["acknowledge", "shelve", "unshelve", "return_to_service"];

const filters = ({ search, state, priority, kind }) => ({ search, state, priority, kind });
const selection = (query) => ({ ...filters(query), branch: query.branch });

export const title = () => "Alarms";

export const sources = (query) => ({
  alarms: { url: address("api/alarms", selection(query)), everyMs: 30_000 },
  likeCounts: likeCountsSource(selection(query)),
});

export function view(query, { alarms, likeCounts }, errors) {
  const offset = pageStart(query.offset, PAGE_SIZE, alarms?.length ?? 0);
  const page = alarms?.slice(offset, offset + PAGE_SIZE) ?? [];
  const nothing = Object.values(filters(query)).some(Boolean) ? "No alarm matches." : isLive() ? `No current alarms${query.branch ? " in this branch" : ""}.` : "No alarm is known.";
  return [
    heading(
      "Alarms",
      searchBox("Search alarms"),
      filter("state", "State", anyOf("Any state", STATES).filter(([value]) => value !== "normal")),
      filter("priority", "Priority", anyOf("Any priority", PRIORITIES)),
      filter("kind", "Kind", anyOf("Any kind", KINDS)),
      download("CSV", address("api/alarms.csv", selection(query))),
      acknowledgeAll(page),
    ),
    notice(errors.alarms),
    alarms && h("section.panel", null, page.length ? table("alarms", ["Asset", "What is wrong", "State", "Raised", ""], page.map((alarm) => row(alarm, likeCounts))) : empty(nothing)),
    alarms && pager(offset, PAGE_SIZE, alarms.length),
    selectionBar(),
  ];
}

function acknowledgeAll(alarms) {
  const orders = alarms.filter((alarm) => actionsFor(alarm).includes("acknowledge")).map((alarm) => ({ ...target(alarm), action: "acknowledge" }));
  const disabled = !orders.length || state.live.cannot_act !== null;
  return mayAct() && h("button", { "data-order": "acknowledge page", disabled, onclick: () => sendNow(...orders) }, "Acknowledge page");
}

function row(alarm, likeCounts) {
  const idle = !alarm.active && alarm.state === "out_of_service";
  const actions = Object.groupBy(actionsFor(alarm), (action) => (IN_THE_ROW.includes(action) ? "usual" : "other"));
  return h(
    "tr",
    { key: `${alarm.kind} ${alarm.id} ${alarm.asset}`, ...tint(alarm) },
    h("td.asset", null, h("span.marked", null, selectionBox(alarm), mark(alarm), h("span", null, assetLink(alarm), h("span.detail", null, alarm.members ? "Link silent" : KINDS[alarm.kind])))),
    h("td.sentence", null, idle ? h("span.detail", null, "Nothing abnormal") : [sentence(alarm), silentElsewhere(alarm), seenBeforeHint(alarm, likeCounts)]),
    h("td.states", null, stateLine(alarm)),
    h("td.when", null, !idle && alarm.raised_ms && [time(alarm.raised_ms), h("span.detail", null, `${duration(now() - alarm.raised_ms)} ago`)]),
    h("td.acts", null, h("div.buttons", null, actions.usual?.map((action) => actionButton(action, target(alarm))), moreButton(actions.other, target(alarm), () => addToCaseButton(alarm)))),
  );
}

const silentElsewhere = ({ members_elsewhere }) =>
  members_elsewhere > 0 && h("span.detail", null, `${plural(members_elsewhere, "asset")} outside this branch fell silent at the same time.`);
