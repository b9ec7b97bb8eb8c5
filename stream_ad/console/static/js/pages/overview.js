// Every asset at a glance, worst first. The server sorts and pages, so a large fleet costs the browser nothing.

import { address } from "../api.js";
import { branchPanel, placeOf } from "../branch-tree.js";
import { caseOf, caseTag } from "../case-tags.js";
import { conditionSymbol, conditionWord } from "../conditions.js";
import { h } from "../dom.js";
import { KINDS, PRIORITIES, STATUSES, count, duration, plural, score, sentence } from "../format.js";
import { breakable, silencedBy, stateLine, tint } from "../marks.js";
import { unwatchedSensors } from "../sensors.js";
import { link, now, setQuery, state } from "../state.js";
import { empty, heading, notice, pageStart, pager, searchBox } from "../widgets.js";

const PAGE_SIZE = 120;
const MOST_CARDS = 24; // more than this are shown as tiles
const MOST_TILES_ABOVE = 14; // the most tiles of a group that has others below it, so that a large outage hides nothing
const OWN_GROUP = ["alarm", "no_data", "returned", "normal"];
const QUIET_MS = 60_000; // an older reading shows its age
const ALWAYS_COUNTED = ["alarm", "no_data", "shelved", "warming_up", "normal"];

export const title = () => "Overview";

export const sources = (query, { overview }) => ({
  overview: { url: address("api/assets", { branch: query.branch, search: query.search, condition: query.condition, offset: offset(query, overview), limit: PAGE_SIZE }), everyMs: 900 },
  tree: state.live.has_branches && { url: address("api/branches", { branch: query.branch }), everyMs: 2000, restMs: 300 },
});

/** Where the shown page begins. The overview has pages only while it is filtered to one condition. */
const offset = (query, overview) => (query.condition ? pageStart(query.offset, PAGE_SIZE, overview?.counts[query.condition] ?? Number(query.offset ?? 0) + 1) : 0);

export function view(query, { overview, tree }, errors) {
  const top = [heading("Overview", searchBox("Search assets")), notice(errors.overview ?? errors.tree)];
  const awaitsTree = state.live.has_branches && !tree && !errors.tree; // which would move the assets aside as it comes
  if (!overview || awaitsTree) return top;
  const { counts, assets } = overview;
  const nothing = query.search || query.condition || query.branch ? "No asset matches." : "No readings yet. Each asset appears with its first reading.";
  const few = !offset(query, overview) && assets.length <= MOST_CARDS;
  const branches = tree && branchPanel(query.branch, tree);
  const list = [
    few ? h("div.cards", null, assets.map(card)) : groups(query, overview),
    !assets.length && !counts[query.condition] && empty(nothing),
    query.condition && pager(offset(query, overview), PAGE_SIZE, counts[query.condition]),
  ];
  return [top, fleet(overview, query.condition), branches ? h("div.with-branches", null, branches, h("div.assets", null, list)) : list];
}

function groups(query, { counts, assets }) {
  const found = [...Map.groupBy(assets, ({ condition }) => (OWN_GROUP.includes(condition) ? condition : "quiet")).values()];
  return found.map((members, index) => {
    const parts = [...Map.groupBy(members, (asset) => asset.condition)];
    const [first] = parts[0];
    const room = first === "alarm" || index === found.length - 1 ? PAGE_SIZE : MOST_TILES_ABOVE;
    const shown = parts.flatMap(([, part]) => part.slice(0, room));
    const total = parts.reduce((sum, [condition]) => sum + counts[condition], 0);
    const showAll = ([condition]) =>
      !query.condition &&
      counts[condition] > room &&
      h("a", { href: link("overview", { ...query, condition }) }, parts.length > 1 ? `${conditionWord(condition)}: show all` : "Show all");
    return h(
      "section.group",
      { key: first },
      h("h2", null, parts.length > 1 ? "Silenced or not watched" : conditionWord(first), h("span", null, count(total)), parts.map(showAll)),
      first === "alarm" && total <= MOST_CARDS ? h("div.cards", null, shown.map(card)) : h("div.tiles", null, shown.map(tile)),
    );
  });
}

function fleet({ counts, assets }, chosen = "") {
  const present = assets.filter((asset) => asset.condition === "alarm").map((asset) => asset.alarms[0].priority);
  const worst = Object.keys(PRIORITIES).find((priority) => present.includes(priority));
  const total = Object.values(counts).reduce((sum, number) => sum + number);
  const figure = (condition, number, label) =>
    h(
      "button",
      { key: condition, "data-condition": number > 0 && condition, "aria-pressed": String(condition === chosen), onclick: () => setQuery({ condition }) },
      h("b", null, count(number)),
      h("span", null, label),
    );
  const listed = Object.entries(counts).filter(([condition, number]) => number || condition === chosen || ALWAYS_COUNTED.includes(condition));
  return h(
    "section.fleet.panel",
    { "aria-label": plural(total, "asset"), "data-priority": worst },
    h("div.figures", null, figure("", total, "All assets"), listed.map(([condition, number]) => figure(condition, number, conditionWord(condition)))),
    h("div.shares", null, listed.map(([condition, number]) => number > 0 && h("i", { "data-condition": condition, style: `flex-grow: ${number}` }))),
  );
}

function card(asset) {
  const { name, condition, alarms } = asset;
  const alarm = shownAlarm(asset);
  const others = alarms.slice(1).map((other) => h("span.detail", null, `also ${KINDS[other.kind].toLowerCase()}`));
  const corner = alarm ? `${KINDS[alarm.kind]} · ${duration(now() - alarm.raised_ms)}` : null;
  const scoreWord = alarm?.kind === "limit" && "score "; // or "3 × limit" would seem to be of the sensor's limit
  return h(
    "a.card",
    { key: name, href: link("asset", { name }), ...(alarm && tint(alarm)) },
    h("header", null, symbol(asset), h("span.name", null, breakable(name)), h("span.age", null, corner)),
    placeOf(asset) && h("span.place", null, placeOf(asset)),
    h("p", null, alarm ? sentence(alarm) : remark(asset)),
    trend(asset),
    h(
      "footer",
      null,
      alarm ? h("span.states", null, stateLine(alarm, { linked: false }), others) : h("span.states", null, h("span.condition", null, conditionWord(condition)), firstCase(asset)),
      isScored(asset) && h("span.score", null, asset.several_modes && `Mode ${asset.mode} · `, scoreWord, h("b", null, score(asset.score)), " × limit"),
    ),
  );
}

function tile(asset) {
  const { name, condition } = asset;
  const alarm = shownAlarm(asset);
  return h(
    "a.tile",
    { key: name, href: link("asset", { name }), title: [name, placeOf(asset)].filter(Boolean).join(", in "), ...(alarm && tint(alarm)) },
    h("header", null, symbol(asset), h("span.name", null, breakable(name))),
    trend(asset) && h("footer", null, trend(asset), isScored(asset) && h("span.score", null, score(asset.score))),
    h("small", null, remark(asset) || (OWN_GROUP.includes(condition) ? isScored(asset) && asset.several_modes && `Mode ${asset.mode}` : conditionWord(condition))),
    h("small", { key: "case" }, firstCase(asset)),
  );
}

const firstCase = ({ alarms }) => caseTag(alarms.map(caseOf).find(Boolean), { linked: false });
const shownAlarm = ({ condition, alarms }) => ["alarm", "no_data", "returned"].includes(condition) && alarms[0];
const symbol = (asset) => conditionSymbol(asset.condition, shownAlarm(asset));
const isScored = (asset) => asset.condition !== "no_data" && asset.score !== null;
const trend = (asset) => (asset.condition === "warming_up" ? warmUp(asset) : isScored(asset) && sparkline(asset.trend));

export const warmUp = ({ progress }) =>
  h("div.warm-up", null, h("progress", { value: progress, "aria-label": "Warm-up" }), `${Math.floor(progress * 100)} %`);

function remark(asset) {
  const { condition, status, time_ms, alarms, ignored_sensors } = asset;
  if (condition === "not_scored") return STATUSES[status];
  if (condition === "no_data") return `Silent for ${duration(now() - (alarms[0].explanation.onset_ms ?? alarms[0].raised_ms))}`;
  if (condition === "shelved") return `Shelved for another ${duration(alarms[0].shelved_until_ms - now())} ${silencedBy(alarms[0])}`.trim();
  if (condition === "exempt") return `No call: ${sentence(alarms[0])}`;
  if (alarms[0]?.state === "suppressed") return `Alarm suppressed: ${sentence(alarms[0])}`;
  if (condition === "warming_up" && status === "adopting") return "Learning what was accepted";
  const unwatched = unwatchedSensors(asset).length;
  return [
    time_ms !== null && now() - time_ms > QUIET_MS && `Last reading ${duration(now() - time_ms)} ago`,
    unwatched > 0 && `${plural(unwatched, "sensor")} not watched`,
    ignored_sensors.length > 0 && `${plural(ignored_sensors.length, "sensor")} ignored`,
  ].filter(Boolean).join(" · ");
}

/** Recent scores on a logarithmic scale, with the limit as a dashed line. */
function sparkline(scores) {
  const [low, high] = [Math.log(0.08), Math.log(Math.max(1.3, ...scores))];
  const y = (value) => (30 - (28 * (Math.max(Math.log(value), low) - low)) / (high - low)).toFixed(1);
  const step = 120 / Math.max(scores.length - 1, 11);
  const points = scores.map((value, index) => `${120 - step * (scores.length - 1 - index)},${y(value)}`);
  return h(
    "svg.sparkline",
    { viewBox: "0 0 120 32", preserveAspectRatio: "none", "aria-hidden": "true" },
    h("line", { x1: 0, x2: 120, y1: y(1), y2: y(1) }),
    h("polyline", { points: points.join(" ") }),
  );
}
