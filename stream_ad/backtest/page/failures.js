// The table of logged failures. It uses what report.js defines, which calls it.
"use strict";

const LISTED_FAILURES = 1000;
const CALL_ROLES = { warning: "a warning", nothing: "led to nothing", repair: "just after a failure", no_news: "no news of the machine" };

// Each failure with its times in milliseconds: `from` is where its window opens, and `warned` is of each configuration.
function timedFailures({ failures, failureLog }) {
  return failures.map((failure, i) => {
    const time = Date.parse(failure.time);
    const previous = failures[i - 1]?.asset === failure.asset ? Date.parse(failures[i - 1].time) : -Infinity;
    const from = Math.min(time, Math.max(time - 1000 * failureLog.warning_window_s, previous + 1000 * failureLog.repair_time_s));
    return { ...failure, time, from, warned: failure.results.map(({ warning }) => warning && Date.parse(warning.time)) };
  });
}

function listFailures(failures) {
  const outcome = ({ outcome, verdict, circumstances, warning }, n) => {
    const tag = two ? [element("span", { className: `tag ${"ab"[n]}` }, "AB"[n]), " "] : [];
    const className = { warned: "warned", missed: "bad" }[outcome] ?? "";
    const told = element("small", {}, warning ? warning.message + (warning.sensors.length > 1 ? `. Sensors named: ${warning.sensors.join(", ")}` : "") : "");
    return [element("div", {}, ...tag, element("span", { className }, verdict), circumstances && ` · ${circumstances}`, told), "outcome"];
  };
  const rows = failures.slice(0, LISTED_FAILURES).map((failure) => [
    [[failure.asset], [utc(failure.time).slice(0, 16), "brief"], [failure.description], ...failure.results.map(outcome)],
    () => showFailure(failure),
  ]);
  const heads = [["Asset"], ["Time"], ["Failure"], ...overview.curves.map(() => ["Warning"])];
  fill(byId("failures"), heads, rows, "The log lists no failure.");
  if (failures.length > rows.length) byId("failures").prepend(element("caption", { className: "note" }, "The first failures; summary.json has all."));
}

function showFailure({ asset: name, from, time, results: [{ sensors }] }) {
  const asset = assets.find((each) => each.name === name);
  if (!asset) return;
  if (asset !== chosen) choose(asset);
  const isInView = !byId("charted").hidden && from <= trends.whole[1] && time >= trends.whole[0];
  if (isInView) show(Math.max(from, trends.whole[0]), time, sensors);
  else byId("asset-name").scrollIntoView({ block: "nearest" });
}
