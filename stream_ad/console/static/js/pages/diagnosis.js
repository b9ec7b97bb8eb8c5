// One asset, looked into: any sensors over any period, one against another, and one on the asset's peers.

import { address } from "../api.js";
import { alarmsWithSensors, assetPeriod, chartedAlarm, fault, isAgainstReference, onsetOf, periodSources } from "../asset-period.js";
import { assetTabs } from "../asset-tabs.js";
import { scoreChart } from "../charts.js";
import { peersPanel, peersSource } from "../diagnosis-peers.js";
import { scatterPanel, scatterSource } from "../diagnosis-scatter.js";
import { chosenSensors, sensorsPanel } from "../diagnosis-sensors.js";
import { h } from "../dom.js";
import { KINDS, dated, sentence, time } from "../format.js";
import { legendKey } from "../legend.js";
import { breakable, mark } from "../marks.js";
import { pausedLine, periodButtons, periodEnds, periodParameters, refreshing } from "../period.js";
import { link, setQuery } from "../state.js";
import { lastingNote, responsible, trendFrame } from "../trends.js";
import { empty, heading, icon, notice, panel } from "../widgets.js";

const RETRY_MS = 10_000;

export const hasCharts = true;

export const title = ({ name }) => (name ? `Diagnose ${name}` : "Diagnose");

export function sources(query, data) {
  const period = assetPeriod(query, data);
  if (!period) return periodSources(query, data);
  const alarm = chartedAlarm(query, data);
  const axes = shownAxes(query, data);
  const sensor = chosenSensors(query, responsible(alarm));
  // Axes that changed by themselves would mislead, so a suggestion is asked for only until there is one.
  const axesMs = data.axes?.x ? Infinity : RETRY_MS;
  return {
    ...periodSources(query, data),
    trends: { url: address("api/diagnosis", { asset: query.name, ...periodParameters(period), sensor }), ...refreshing(period) },
    axes: !(query.x && query.y) && { url: address("api/diagnosis/axes", { asset: query.name, y: wantedY(query, data) }), everyMs: axesMs, restMs: axesMs },
    scatter: scatterSource(query, period, axes, onsetBearingOn(period, fault(data) ?? alarm)),
    peers: peersSource(query, period, axes.y),
  };
}

/** An alarm's onset, unless it was over before the period began. */
function onsetBearingOn(period, alarm) {
  const wasOver = alarm && !alarm.active && alarm.cleared_ms < periodEnds(period).start_ms;
  return wasOver ? null : onsetOf(alarm);
}

const wantedY = (query, data) => query.y ?? responsible(chartedAlarm(query, data))[0];

/** The two compared sensors: those of the address, or else the most responsible one and what the server suggests. */
function shownAxes(query, data) {
  const y = wantedY(query, data) ?? data.axes?.y;
  return { y, x: query.x ?? (data.axes?.y === y ? data.axes?.x : null) };
}

export function view(query, data, errors) {
  const { asset, trends } = data;
  if (!asset) return [heading(query.name ?? "Diagnose"), notice(errors.asset)];
  const period = assetPeriod(query, data);
  const alarm = chartedAlarm(query, data);
  const trendError = errors.trends ?? errors.newest;
  const frame = period && trends && trendFrame(trends, period, alarm);
  return [
    heading(breakable(asset.name)),
    assetTabs(asset.name),
    notice(errors.asset),
    query.at ? lookingBack(query, fault(data) ?? alarm) : currentAlarms(asset, alarm),
    notice(trendError && `Trends are not up to date: ${trendError}`),
    period && panel("Score", periodButtons(period), frame && scores(trends, frame, alarm), pausedLine(period)),
    frame && sensorsPanel(trends, frame, chosenSensors(query, responsible(alarm)), responsible(alarm)),
    frame && comparisons(trends, frame, shownAxes(query, data), data, errors),
  ];
}

const inWords = (alarm) => sentence(alarm) || KINDS[alarm.kind];

/** The alarm that is being looked into, and any other that could be. Acting on them is for the view "Now". */
function currentAlarms(asset, charted) {
  const switchTo = ({ kind }) => h("button", { onclick: () => setQuery({ kind, sensors: null, x: null, y: null }) }, "Diagnose this");
  const line = (alarm) => h("li", { key: alarm.kind, "aria-current": alarm === charted && "true" }, mark(alarm), h("span", null, inWords(alarm)), alarm !== charted && switchTo(alarm));
  return charted && h("ul.diagnosed-alarms", null, alarmsWithSensors(asset).map(line));
}

function lookingBack({ name, at }, alarm) {
  const words = h("span", null, h("b", null, `Looking back at ${time(Number(at))}. `), alarm && inWords(alarm));
  return h("p.looking-back", null, icon("clock"), words, h("a", { href: link("diagnosis", { name }) }, "Back to now"));
}

function scores({ scores, alarms, start_ms, end_ms }, frame, alarm) {
  const onsets = alarms.spans.map(({ onset_ms }) => onset_ms);
  const keys = [legendKey("limit", "limit"), legendKey("alarmed", "in alarm"), legendKey("onset", "onset"), h("span", null, "Drag across a chart to zoom in.")];
  return [
    notice(alarms.gap && `Some onsets may not be marked. ${alarms.gap}`),
    isAgainstReference(alarm) && lastingNote(),
    scores.times_ms.length ? h("div.overview-chart", null, scoreChart("The score against its limit", { ...frame, onsets }, scores.score, "large")) : empty("Nothing was scored in this period."),
    h("p.legend", null, keys, h("span.until", null, `${dated(start_ms)} to ${dated(end_ms)}`)),
  ];
}

const comparisons = (trends, frame, axes, data, errors) =>
  h(
    "div.comparisons",
    null,
    scatterPanel(trends, axes, data.scatter, errors.scatter ?? errors.axes),
    axes.y && peersPanel(trends, frame, axes.y, data.peers, errors.peers),
  );
