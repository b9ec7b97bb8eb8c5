// A branch's assets, ranked by slow degradation.

import { address } from "../api.js";
import { h } from "../dom.js";
import { MINUTE, count, plural } from "../format.js";
import { HEALTH_CONDITIONS, REASONS, date, interval, isOld, limitName, offset, pace, spreads } from "../health-words.js";
import { breakable } from "../marks.js";
import { link, setQuery } from "../state.js";
import { download, empty, heading, notice, pager, panel, searchBox, table } from "../widgets.js";

const PAGE_SIZE = 100;
const READING_MS = 2000; // between requests, while the console is still reading reviews
const COLUMNS = ["Asset", "Sensor", "From the reference", "Trend", "Reaches its limit"];
const MEANINGS = {
  degrading: "moving away from the reference",
  shifted: "far from it, with no such trend",
  unjudged: "their health is not known",
  steady: "near it, with no such trend",
};
const WITHOUT_TREND = { steady: "none that stands out", unknown: "too little history" };

export const title = () => "Degradation";

const selection = ({ branch, search, condition }) => ({ branch, search, condition });

export function sources(query, { ranking }) {
  const everyMs = ranking?.reasons.unread ? READING_MS : MINUTE / 2;
  return { ranking: { url: address("api/degradation", { ...selection(query), offset: query.offset, limit: PAGE_SIZE }), everyMs, restMs: everyMs } };
}

export function view(query, { ranking }, errors) {
  const problem = errors.ranking ?? ranking?.gap;
  const top = [
    heading("Degradation", searchBox("Search assets"), download("CSV", address("api/degradation.csv", selection(query)))),
    notice(problem && `The ranking is not up to date: ${problem}`),
  ];
  if (!ranking) return top;
  const { unread } = ranking.reasons;
  return [
    top,
    h("div.health-counts", null, Object.entries(ranking.counts).map(([condition, assets]) => countButton(condition, assets, query.condition))),
    unread > 0 && !problem && h("p.looking-back", null, `The reviews of ${plural(unread, "asset")} are still being read. Those furthest from their reference come first.`),
    panel(HEALTH_CONDITIONS[query.condition] ?? "Degrading or shifted", ranking.assets[0]?.leading && "the most pressing first", list(query, ranking)),
    pager(ranking.offset, PAGE_SIZE, ranking.total),
  ];
}

const countButton = (condition, assets, chosen) =>
  h(
    "button",
    { key: condition, "data-health": assets > 0 && condition, "aria-pressed": String(condition === chosen), onclick: () => setQuery({ condition: condition === chosen ? null : condition }) },
    h("b", null, count(assets)),
    h("span", null, HEALTH_CONDITIONS[condition]),
    h("span.detail", null, MEANINGS[condition]),
  );

function list({ condition }, { assets, counts, offset }) {
  if (!assets.length) return empty(condition ? "No asset is in this condition." : noneFound(counts));
  if (assets[0].leading) return table("degradation", COLUMNS, assets.map((standing, index) => rankedRow(standing, offset + index + 1)));
  return h("ul.unranked", null, assets.map(({ asset, reason }) => h("li", { key: asset }, healthLink(asset), reason && h("span.detail", null, REASONS[reason]))));
}

function noneFound({ steady, unjudged }) {
  if (!steady) return unjudged ? "No asset can be judged yet." : "No asset matches.";
  return `Nothing is degrading among the ${plural(steady, "asset")} that could be judged.`;
}

const healthLink = (asset) => h("a.name", { href: link("health", { name: asset }) }, breakable(asset));

const cell = (main, detail) => h("td", null, h("div", null, main), detail && h("div.detail", null, detail));

const rankedRow = ({ asset, leading, others }, rank) =>
  h(
    "tr",
    { key: asset },
    cell([h("span.rank", null, count(rank)), healthLink(asset)], isOld(leading) && h("b", null, `as on ${date(leading.time_ms)}`)),
    cell(h("span.name", null, leading.name), [leading.described.description, others && `and ${plural(others, "more sensor")}`].filter(Boolean).join(", ")),
    cell(offset(leading), spreads(leading)),
    cell(WITHOUT_TREND[leading.course] ?? pace(leading), leading.quickening ? "quickening" : leading.course === "recovering" && "coming back"),
    forecastCell(leading),
  );

function forecastCell(outlook) {
  const { forecast } = outlook;
  switch (forecast?.outcome) {
    case "passed":
      return cell(h("b", null, "already passed"), limitName(outlook));
    case "dated":
      return cell(h("b", null, `around ${date(forecast.likely_ms)}`), `${limitName(outlook)}, probably ${interval(forecast)}`);
    case "distant":
      return cell("in over two years", `${limitName(outlook)}${forecast.earliest_ms === null ? "" : `, possibly ${interval(forecast)}`}`);
    case "no_limit":
      return cell("no date", forecast.limit === null ? `it has no ${forecast.side} limit` : "it is an angle or a counter");
    default:
      return cell("no date");
  }
}
