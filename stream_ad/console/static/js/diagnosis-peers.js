// One sensor on this asset and on its peers: is it this machine, or is it the weather?

import { address } from "./api.js";
import { peersChart } from "./diagnosis-charts.js";
import { sensorSelect } from "./diagnosis-scatter.js";
import { h } from "./dom.js";
import { plural, withUnit } from "./format.js";
import { legendKey } from "./legend.js";
import { breakable } from "./marks.js";
import { periodParameters, refreshing } from "./period.js";
import { bestSeam, describedSensor, drawnSeries, turnedFrom } from "./sensor-series.js";
import { link, route, setQuery } from "./state.js";
import { empty, notice, panel, table } from "./widgets.js";

const FRESH_MS = 10_000;
const RADIAN = 180 / Math.PI;

export function peersSource(query, period, sensor) {
  const url = address("api/diagnosis/peers", { asset: query.name, ...periodParameters(period), sensor, branch: query.branch });
  return sensor && { url, ...refreshing(period, FRESH_MS) };
}

export function peersPanel(trends, frame, sensor, compared, error) {
  const ofResiduals = route().query.peers === "residual";
  const view = (label, peers) => h("button", { "aria-pressed": String(ofResiduals === Boolean(peers)), onclick: () => setQuery({ peers }) }, label);
  const tools = h(
    "div.axes",
    null,
    sensorSelect("Sensor to compare with the peers", trends, sensor, (name) => setQuery({ y: name })),
    h("div.segments", null, view("Values", null), view("Residuals", "residual")),
  );
  const hasPeers = compared && compared.peers.length + compared.without.length > 0;
  const content = hasPeers ? [comparison(trends, frame, compared, ofResiduals), unshown(compared)] : compared && empty(noPeers());
  return panel("On its peers", hasPeers && tools, notice(error && `This chart is not up to date: ${error}`), content);
}

const noPeers = () => `No other asset ${route().query.branch ? "of this branch " : ""}is of the same class, so there is nothing to compare with.`;

function comparison(trends, frame, compared, ofResiduals) {
  const { angle, state } = describedSensor(trends, compared.sensor);
  const sensors = [compared.own, ...compared.peers].map((each) => ({ ...each, angle, state }));
  const seam = angle ? bestSeam(sensors) : 0;
  const assets = sensors.map((each) => ({ ...each, ...drawnSeries(each, seam) }));
  const lines = assets.map((each) => ({ ...each, values: ofResiduals ? each.residual : each.actual }));
  if (lines.every(({ values }) => values.every((value) => value === null))) return empty(`No ${ofResiduals ? "residual" : "value"} in this period.`);
  const { start_ms, end_ms } = compared;
  const label = `${ofResiduals ? "The residual of " : ""}${compared.sensor} on this asset and its peers`;
  const chart = peersChart(label, { ...frame, start_ms, end_ms, source: compared }, lines, { angle, raised: route().query.peer, look: ofResiduals });
  return [chart, table("peers", ["Asset", "Mean", "Mean residual"], assets.map((each, index) => row(each, index === 0, compared, seam)))];
}

function row({ asset, unit, angle, actual, residual }, isOwn, { sensor, start_ms, end_ms }, seam) {
  const isRaised = asset === route().query.peer;
  const raise = { "aria-label": `Pick out ${asset}`, title: "Pick out its line", "aria-pressed": String(isRaised), onclick: () => setQuery({ peer: isRaised ? null : asset }) };
  const itsPage = link("diagnosis", { name: asset, span: end_ms - start_ms, end: end_ms, sensors: JSON.stringify([sensor]), y: sensor });
  const name = isOwn
    ? [h("span.swatch", null, legendKey("own")), h("b.name", null, breakable(asset))]
    : [h("button.swatch", raise, legendKey(isRaised ? "raised" : "peer")), h("a.name", { href: itsPage }, breakable(asset))];
  const spelt = (number, signDisplay) => (Number.isNaN(number) ? "–" : withUnit(number.toLocaleString("en", { maximumSignificantDigits: 4, signDisplay }), unit));
  const level = angle ? turnedFrom(seam, meanDirection(actual)) : mean(actual);
  return h("tr", { key: asset }, h("td", null, h("div", null, name)), h("td", null, spelt(level, "negative")), h("td", null, spelt(mean(residual), "exceptZero")));
}

function mean(values, of = (value) => value) {
  const known = values.filter((value) => value !== null);
  return known.reduce((sum, value) => sum + of(value), 0) / known.length;
}

const meanDirection = (degrees) => RADIAN * Math.atan2(mean(degrees, (each) => Math.sin(each / RADIAN)), mean(degrees, (each) => Math.cos(each / RADIAN)));

function unshown({ sensor, without, further }) {
  const sentences = [
    without.length > 0 && `No value of ${sensor} in this period: ${without.join(", ")}.`,
    further > 0 && `Not shown: ${plural(further, "more peer")}, no nearer in the plant.`,
  ];
  return sentences.map((sentence) => sentence && h("p.unshown", null, sentence));
}
