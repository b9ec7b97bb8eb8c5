// How much the alarms ask of an operator.

import { address } from "../api.js";
import { rateChart } from "../charts.js";
import { h } from "../dom.js";
import { KINDS, PRIORITIES, count, duration, time, zone } from "../format.js";
import { assetLink, mark, stateLine } from "../marks.js";
import { empty, filter, heading, icon, notice, panel, table } from "../widgets.js";

const PERIODS = [[8, "Last 8 hours"], [24, "Last 24 hours"], [168, "Last 7 days"], [720, "Last 30 days"]];
const MANAGEABLE = 6; // alarms an hour, for one operator
const MOST = 12;
const AIM = { high: 5, medium: 15, low: 80 }; // per cent of alarms

export const title = () => "Alarm load";

export const sources = ({ branch, hours = 24 }) => ({ load: { url: address("api/load", { branch, hours }), everyMs: 30_000, restMs: 5000 } });

export function view({ hours = 24 }, { load }, errors) {
  const top = [heading("Alarm load", filter("hours", "Period", PERIODS, hours)), notice(errors.load ?? load?.gap)];
  if (!load || (load.gap && !load.alarms)) return top; // zeros would say that the plant was quiet
  const busiest = Math.max(...load.hours.map(([, alarms]) => alarms));
  const legend = h("span.legend", null, h("span.key", { "data-key": "limit" }, `${MANAGEABLE} are manageable, ${MOST} the most`), `times in ${zone(load.end_ms)}`);
  const listed = (title, aside, columns, rows, none) => panel(title, aside, rows.length ? table("plain", columns, rows.map(cells)) : empty(none));
  return [
    top,
    h(
      "div.measures",
      null,
      measure("Alarms an hour", load.per_hour.toFixed(1), `${count(load.alarms)} in ${watched(load)}; aim for ${MANAGEABLE} an hour`, load.per_hour > MANAGEABLE),
      measure("Busiest hour", count(busiest), `one operator handles ${MOST}`, busiest > MOST),
      measure("Floods", size(load.floods), "over 10 in ten minutes", load.floods.length > 0),
      measure("Chattering", size(load.chattering), "3 raises in a minute", load.chattering.length > 0),
      measure("Stale", size(load.stale), "active for 24 hours", load.stale.length > 0),
    ),
    panel("Alarms in each hour", legend, rateChart("Alarms in each hour", load, [MANAGEABLE, MOST])),
    h(
      "div.columns",
      null,
      h("div", null, panel("The ten worst assets", "alarms", load.worst.length ? worst(load.worst) : empty("No alarms in this period.")), panel("Priorities", "share of alarms", priorities(load))),
      h(
        "div",
        null,
        listed("Floods", null, ["Began", "Lasted", "Alarms", "Peak in 10 min"], load.floods.map(flood), "No floods."),
        listed("Chattering alarms", null, ["Asset", "Alarm", "Raises", "Peak in 1 min"], load.chattering.map(chatter), "Nothing chatters."),
        listed("Stale alarms", null, ["Asset", "Alarm", "State", "Active for"], load.stale.map((alarm) => stale(alarm, load)), "No stale alarms."),
      ),
    ),
  ];
}

const watched = ({ watched_ms, start_ms, end_ms }) => (watched_ms > 0.97 * (end_ms - start_ms) ? "all" : `the ${duration(watched_ms)} watched`);
const size = (list) => (list.length < 100 ? list.length : "100+");
const cells = (row) => h("tr", null, row.map((cell) => h("td", null, cell)));
const flood = ({ start_ms, end_ms, alarms, peak }) => [time(start_ms), end_ms ? duration(end_ms - start_ms) : h("b", null, "still going"), count(alarms), count(peak)];
const chatter = (found) => [assetLink(found), KINDS[found.kind], count(found.raises), count(found.peak)];
const stale = (alarm, load) => [assetLink(alarm), KINDS[alarm.kind], stateLine(alarm), duration(load.end_ms - alarm.raised_ms)];

const measure = (label, figure, aim, over) =>
  h("section.measure.panel", { "data-over": over }, h("h2", null, label), h("b", null, figure, over && [icon("warning"), h("small", null, "too many")]), h("p", null, aim));

const bar = (label, share, figure) => h("li", null, label, h("span.bar", null, h("i", { style: `width: ${100 * share}%` })), h("span.figure", null, figure));

const worst = (assets) => h("ol.bars", null, assets.map((asset) => bar(assetLink(asset), asset.alarms / assets[0].alarms, count(asset.alarms))));

const priorities = (load) =>
  h(
    "ul.bars",
    null,
    Object.entries(PRIORITIES).map(([priority, word]) => {
      const share = load.priorities[priority] / (load.alarms || 1);
      const label = h("span.marked", null, mark({ priority, state: "normal" }), word, h("span.detail", null, `aim ${AIM[priority]} %`));
      return bar(label, share, `${Math.round(100 * share)} %`);
    }),
  );
