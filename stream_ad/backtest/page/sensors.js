// What the plant has said of a sensor: its description, unit and limits, as `described` in summary.json has them.
"use strict";

const withUnit = (value, unit) => (unit ? `${value} ${unit}` : `${value}`);

// Each limit that is set, as [side, value].
const limitsOf = (described) => ["low", "high"].filter((side) => side in described).map((side) => [side, described[side]]);

// As in `oil_temp (Gearbox oil), °C`.
function sensorTitle({ name, described: { description, unit } }) {
  return name + (description ? ` (${description})` : "") + (unit ? `, ${unit}` : "");
}

// It uses what report.js defines, which calls it.
function listDescribed(described, charted) {
  byId("described").hidden = !described.size;
  const figure = (value, unit, word) => [value === undefined ? "" : element("span", {}, element("span", { className: "word" }, `${word} `), withUnit(value, unit)), "number"];
  const rows = [...described].map(([name, { description = "", unit = "", low, high, valid, least_change }]) => [
    [[name], [description], [unit, "brief"], figure(low, unit, "low"), figure(high, unit, "high"), figure(valid?.join(" to "), unit, "valid"), figure(least_change, unit, "least change")],
    () => {
      if (!charted.some((sensor) => sensor.name === name)) return;
      trends.zoom(trends.range, { named: [name] });
      byId("trends").scrollIntoView({ block: "nearest" });
    },
  ]);
  const heads = [["Sensor"], ["Description"], ["Unit"], ...["Low limit", "High limit", "Valid", "Least change"].map((title) => [title, "number"])];
  fill(byId("descriptions"), heads, rows, "");
}
