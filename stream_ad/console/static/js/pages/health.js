// One asset's health over time: each sensor's distance from the reference, its trend, and when it would reach its limit.

import { address } from "../api.js";
import { assetTabs } from "../asset-tabs.js";
import { h } from "../dom.js";
import { MINUTE, plural } from "../format.js";
import { healthChart, offInAlarm } from "../health-chart.js";
import { HEALTH_CONDITIONS, REASONS, courseSentence, date, forecastSentence, interval, isOld, limitName, offset, oldSentence, pace } from "../health-words.js";
import { legendKey } from "../legend.js";
import { breakable } from "../marks.js";
import { link } from "../state.js";
import { filter, heading, icon, notice, pager, panel } from "../widgets.js";

const PERIODS = [[120, "Last 4 months"], [366, "Last year"], [1096, "Last 3 years"]];
const PAGE_SIZE = 12;
const ICONS = { degrading: "rising", shifted: "warning", unjudged: "unknown", steady: "check" };
const WHEN_REVIEWED =
  "An asset is compared with its reference about twice a day, from two days and 300 readings after its warm-up. " +
  "That needs the learner relations, and sensors that explain one another.";

export const title = ({ name }) => `Health of ${name ?? "an asset"}`;

export const sources = (query) => ({
  asset: { url: address("api/asset", { asset: query.name }), everyMs: 10_000, restMs: 1000 },
  health: { url: address("api/degradation/asset", { asset: query.name, days: query.days, offset: query.offset }), everyMs: MINUTE, restMs: MINUTE },
});

export function view({ name = "" }, { asset, health }, errors) {
  const top = [heading(breakable(name), filter("days", "Period", PERIODS)), assetTabs(name), notice(errors.asset ?? errors.health)];
  if (!asset || !health) return top;
  const end_ms = Math.max(...health.sensors.map(({ outlook }) => outlook.time_ms));
  const degrading = health.sensors.filter(({ outlook }) => outlook.course === "degrading");
  const others = health.sensors.filter((sensor) => !degrading.includes(sensor));
  const charts = (title, sensors, size) =>
    sensors.length > 0 && panel(title, null, h(`div.health-charts.${size}-charts`, null, sensors.map((sensor) => sensorFigure(sensor, end_ms, size))), legend(sensors));
  return [
    top,
    standingPanel(health.standing, asset),
    charts("Degrading sensors", degrading, "large"),
    charts(degrading.length ? "Other sensors" : "Sensors", others, "medium"),
    pager(health.offset, PAGE_SIZE, health.total),
  ];
}

function standingPanel(standing, asset) {
  const { condition, reason, leading, others } = standing;
  const hasAnomaly = asset.alarms.some((alarm) => alarm.kind === "anomaly" && alarm.active);
  return h(
    "section.panel.verdict.standing",
    { "data-health": condition },
    icon(ICONS[condition]),
    h(
      "div.words",
      null,
      h("p.sentence", null, h("b", null, `${HEALTH_CONDITIONS[condition]}. `), standingSentence(standing)),
      leading && isOld(leading) && h("p", null, oldSentence(leading)),
      others > 0 && h("p.detail", null, `${plural(others, "more sensor")} ${others === 1 ? "is" : "are"} off the reference too, perhaps for the same cause.`),
      reason === "no_reviews" && h("p.detail", null, WHEN_REVIEWED),
      hasAnomaly && h("p.anomaly", null, "An ", h("a", { href: link("asset", { name: asset.name }) }, "anomaly stands now"), ". This page is about slow change, and may not show it yet."),
    ),
    h("a.button", { href: link("degradation") }, "All assets"),
  );
}

function standingSentence({ condition, reason, leading }) {
  if (reason) return `It ${REASONS[reason]}.`;
  if (condition === "steady") return "No sensor is far from its reference, or has a trend away from it.";
  if (condition === "shifted") return `${leading.name} is ${offset(leading)} its reference, with no trend away from it that can be told.`;
  const isDated = leading.forecast.outcome === "dated";
  return `${leading.name} is ${pace(leading)}${isDated ? `, and would probably reach its ${limitName(leading)} ${interval(leading.forecast)}.` : `. ${forecastSentence(leading)}`}`;
}

function sensorFigure(sensor, end_ms, size) {
  const { outlook } = sensor;
  return h(
    "figure",
    { key: outlook.name },
    h(
      "figcaption",
      null,
      h("p", null, h("b.name", null, outlook.name), h("span.detail", null, outlook.described.description)),
      h("p.course", null, `${courseSentence(outlook)} ${forecastSentence(outlook)}`),
      h("p.detail", null, isOld(outlook) ? h("b", null, oldSentence(outlook)) : size === "large" && `Last compared on ${date(outlook.time_ms)}.`),
    ),
    healthChart(sensor, end_ms, size),
  );
}

function legend(sensors) {
  const key = (name, words, isShown = () => true) => sensors.some(isShown) && legendKey(name, words);
  return h(
    "p.legend",
    null,
    key("review", "actual less reference, at a review"),
    key("review-in-alarm", "deviating during an anomaly", ({ reviews }) => offInAlarm(reviews).includes(true)),
    key("healthy-scatter", "reference, and one spread of healthy readings"),
    key("trend", "trend, and its uncertainty", ({ outlook }) => outlook.band),
    key("probable-dates", "probable dates", ({ outlook }) => outlook.forecast?.outcome === "dated"),
    key("onset", "new reference", ({ reviews }) => reviews.moves_ms.length),
  );
}
