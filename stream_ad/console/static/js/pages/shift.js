// What one shift hands to the next: what it raised, what is open, and what is silenced or not watched.

import { address } from "../api.js";
import { branchInWords } from "../branch-tree.js";
import { casesTable } from "../case-lists.js";
import { h } from "../dom.js";
import { KINDS, count, duration, plural, sentence, time, wallClock, zone } from "../format.js";
import { assetLink, faultLink, mark, stateLine, tint } from "../marks.js";
import { isLive, link, now, stepTo } from "../state.js";
import { empty, heading, notice, panel, table } from "../widgets.js";

const REASONS = {
  no_data: "No data",
  unheard: "Awaits a reading",
  not_scored: "Not scored",
  failed_learner: "A learner has failed",
  missing_sensors: "Missing sensors",
  stuck_sensors: "Stuck sensors",
  ignored_sensors: "Ignored sensors",
  unwatched_sensors: "Sensors outside the model",
  warming_up: "Warming up",
  adopting: "Learning what was accepted",
  off: "Off or settling",
};

export const title = () => "Shift";

export function sources({ at, branch }, { shift }) {
  const pace = shift?.is_current === false ? { everyMs: 600_000, restMs: 60_000 } : { everyMs: 10_000, restMs: 2000 };
  return { shift: { url: address("api/shift", { at_ms: at, branch }), ...pace } };
}

export function view(query, { shift }, errors) {
  if (!shift) return [heading("Shift", query.at && currentButton()), notice(errors.shift)];
  const { is_current, raised, open_alarms, open_cases, closed_cases, shelved, out_of_service } = shift;
  const isUnsure = shift.gaps.length > 0 || (is_current && !isLive());
  const none = (text) => empty(isUnsure ? "None is known." : text);
  const alarms = (name, list, text, whole) => panel(name, howMany(list.total, list.alarms, whole), list.total ? alarmsTable(list.alarms, list === raised && shift) : none(text));
  const cases = (name, list, text, whole) => panel(name, howMany(list.total, list.cases, whole), list.total ? casesTable(list.cases) : none(text));
  const current = (state) => is_current && link("alarms", { state });
  return h(
    "div.shift",
    null,
    heading(is_current ? "This shift" : "An earlier shift", tools(shift)),
    periodLine(shift, query.branch),
    notice(errors.shift),
    is_current && !isLive() && notice("The data is not live, so this page may be out of date."),
    shift.gaps.map(notice),
    figures(shift),
    alarms("Open alarms", open_alarms, "No alarm is open.", current(null)),
    cases("Open cases", open_cases, "No case is open.", is_current && link("cases")),
    alarms("Shelved", shelved, "Nothing is shelved.", current("shelved")),
    alarms("Out of service", out_of_service, "No asset is out of service.", current("out_of_service")),
    panel("Not watched, or only in part", !is_current && "at its end, or for a time within it", shift.unwatched.length ? h("dl.unwatched", null, shift.unwatched.map(unwatchedGroup)) : none("Nothing is known to be unwatched.")),
    alarms("Raised in this shift", raised, "No alarm called.", link("history", { entries: "announcements", from: shift.start_ms, to: shift.end_ms - 1 })),
    closed_cases.total > 0 && cases("Cases closed in this shift", closed_cases, "", link("cases", { state: "closed" })),
  );
}

const currentButton = (disabled) => h("button", { key: "current", disabled, onclick: () => stepTo({ at: null }) }, "Current");

function tools({ start_ms, end_ms, is_current }) {
  const [day] = wallClock(start_ms);
  /** Goes by whole days from the shift's middle, which a change of the clocks leaves in the same shift. */
  function goToDay({ target }) {
    if (target.value && target.validity.valid) stepTo({ at: Math.round((start_ms + end_ms) / 2) + Date.parse(target.value) - Date.parse(day) });
  }
  return [
    h("button", { key: "earlier", onclick: () => stepTo({ at: start_ms - 1 }) }, "Earlier"),
    h("input", { type: "date", "aria-label": "Day of the shift", value: day, min: "2000-01-01", max: wallClock(now())[0], oninput: goToDay }),
    h("button", { key: "later", disabled: is_current, onclick: () => stepTo({ at: end_ms }) }, "Later"),
    currentButton(is_current),
    h("button", { key: "print", onclick: () => print() }, "Print"),
  ];
}

/** Such as "06:00", in a zone that has a name or is a fixed offset such as "UTC+02:00", which `Intl` does not take. */
function minuteIn(zoneName, ms) {
  const [isFixed, sign, hours, minutes] = zoneName.match(/^UTC([+-])(\d\d):(\d\d)$/) ?? [];
  const ahead_ms = isFixed ? Number(`${sign}1`) * (60 * Number(hours) + Number(minutes)) * 60_000 : 0;
  const clock = new Intl.DateTimeFormat("en-GB", { timeZone: isFixed ? "UTC" : zoneName, hour: "2-digit", minute: "2-digit" });
  return clock.format(ms + ahead_ms);
}

function periodLine({ start_ms, end_ms, zone: plantZone, is_current }, branch) {
  const plantMinute = (ms) => minuteIn(plantZone, ms);
  const minute = (ms) => wallClock(ms)[1].slice(0, 5);
  const spelt = (ms) => `${wallClock(ms)[0]} ${minute(ms)} ${zone(ms)}`;
  const differs = [start_ms, end_ms].some((ms) => plantMinute(ms) !== minute(ms));
  const remarks = [
    differs && `${plantMinute(start_ms)} to ${plantMinute(end_ms)} on the plant's clocks (${plantZone})`,
    branch ? branchInWords(branch) : "Whole plant",
    is_current ? `as it stands at ${spelt(now())}` : "as it stood at the shift's end",
  ];
  return h("p.shift-times", null, h("b", null, `${spelt(start_ms)} to ${spelt(end_ms)}`), remarks.map((text) => text && h("span.detail", null, ` · ${text}`)));
}

function figures({ raised, calls, open_alarms, open_cases, shelved, out_of_service, unwatched_assets }) {
  const figure = (number, label) => h("li", { key: label }, h("b", null, count(number)), h("span", null, label));
  return h(
    "ul.shift-figures.panel",
    null,
    figure(open_alarms.total, "Open alarms"),
    figure(open_cases.total, "Open cases"),
    figure(shelved.total, "Shelved"),
    figure(out_of_service.total, "Out of service"),
    figure(unwatched_assets, "Not fully watched"),
    figure(raised.total, calls > raised.total ? `Raised, in ${plural(calls, "call")}` : "Raised"),
  );
}

/** How long a list is. If only its first are shown, `whole` may lead to the rest. */
function howMany(total, shown, whole) {
  if (total === shown.length) return total > 0 && count(total);
  return [`${count(shown.length)} of ${count(total)}`, whole && h("a", { href: whole }, "Show all")];
}

/** `calledIn` is the shift in which all these alarms called, if they did. One that is older than it then says why it is listed. */
const alarmsTable = (alarms, calledIn) => table("alarms", ["Asset", "What is wrong", "State", "Raised"], alarms.map((alarm) => alarmRow(alarm, calledIn)));

function alarmRow(alarm, calledIn) {
  const calledAgain = calledIn && alarm.raised_ms < calledIn.start_ms && h("div.detail", null, "called again in this shift");
  const idle = !alarm.active && alarm.state === "out_of_service";
  const kind = !idle && h("span.detail", null, alarm.members ? "Link silent" : KINDS[alarm.kind]);
  const isOver = !alarm.active && !idle && !alarm.members;
  const name = isOver ? faultLink(alarm) : assetLink(alarm);
  return h(
    "tr",
    { key: `${alarm.kind} ${alarm.id} ${alarm.asset}`, ...tint(alarm) },
    h("td.asset", null, h("span.marked", null, mark(alarm), h("span", null, name, kind))),
    h("td.sentence", null, idle ? h("span.detail", null, "Nothing abnormal") : sentence(alarm)),
    h("td.states", null, stateLine(alarm)),
    h("td.when", null, !idle && time(alarm.raised_ms), calledAgain),
  );
}

function unwatchedGroup({ reason, total, assets }) {
  const others = total - assets.length;
  const items = [...assets.map(unwatchedAsset), others > 0 && h("li.detail", { key: "" }, `and ${count(others)} more`)];
  return h("div", { key: reason }, h("dt", null, REASONS[reason], h("span.detail", null, count(total))), h("dd", null, h("ul", null, items)));
}

function unwatchedAsset({ asset, sensors, more_sensors, lasted_ms }) {
  const which = sensors.length > 0 && `${sensors.join(", ")}${more_sensors ? ` and ${count(more_sensors)} more` : ""}`;
  const remark = which || (lasted_ms !== null && `for ${duration(lasted_ms)}`);
  return h("li", { key: asset }, assetLink({ asset }), remark && h("span.detail", null, ` ${remark}`));
}
