// What surrounds every page: navigation, alarm counts, whether the data is live, and the state of actions.

import { actionButton, mayAct, inWords, target, wordsFor } from "./actions.js";
import { branchBar, unacknowledgedElsewhere } from "./branch-bar.js";
import { branchInWords } from "./branch-tree.js";
import { caseOf, caseTag } from "./case-tags.js";
import { h, patch } from "./dom.js";
import { PRIORITIES, count, duration, localised, sentence, time } from "./format.js";
import { assetLink, mark, tint } from "./marks.js";
import { soundIsBlocked, soundIsOn, toggleSound } from "./sound.js";
import { isLive, link, now, prefer, preference, reportFailure, route, state } from "./state.js";
import { userControls } from "./user.js";
import { icon } from "./widgets.js";

const TABS = {
  overview: "Overview",
  alarms: "Alarms",
  shift: "Shift",
  cases: "Cases",
  degradation: "Degradation",
  history: "History",
  load: "Alarm load",
  report: "Report",
};
const TROUBLES = { behind: "Scorer behind", no_scorer: "Scorer not running", no_broker: "Broker unreachable" };
const MOST_TICKETS = 4;

export function drawShell(title) {
  const live = state.signedOut ? null : state.live;
  const trouble = troubleNow();
  document.body.toggleAttribute("data-stale", Boolean(trouble));
  const place = live?.branch ? `${branchInWords(live.branch)} · ` : "";
  document.title = `${trouble ? "NOT LIVE · " : live?.unacknowledged ? `(${live.unacknowledged}) ` : ""}${title} · ${place}stream-ad`;
  patch(document.getElementById("header"), brand(), live && [tabs(), counts(live), status(live)]);
  patch(document.getElementById("branch"), live && branchBar(live));
  patch(document.getElementById("health"), trouble && banner(trouble), live && unknownBranchNotice(live), live && secretNotice(live), live?.health.losses.map(lossNotice));
  patch(document.getElementById("tickets"), live?.tickets.slice(-MOST_TICKETS).map(ticket), live && state.cases?.sent.slice(-MOST_TICKETS).map(caseTicket), failure());
  patch(document.getElementById("alarm-bar"), live && alarmBar(live));
}

function troubleNow() {
  if (state.signedOut) return state.live && ["Signed out", "No alarm is shown until you sign in."];
  if (state.lost) {
    const since = state.live && `What you see is from ${time(state.live.time_ms)}. `;
    return ["Connection lost", `The console's server does not answer. ${since ?? ""}Trying again.`];
  }
  return state.live && !isLive() && [TROUBLES[state.live.health.state], state.live.health.message];
}

const banner = ([title, text]) =>
  h("div.trouble", null, icon("warning"), h("strong", null, `Not live: ${title.toLowerCase()}`), h("span", null, text));

const lossNotice = (text) => h("div.hint", null, icon("warning"), text);

const unknownBranchNotice = ({ branch, branch_known }) =>
  !branch_known && h("div.hint", null, icon("warning"), `No asset is known in ${branchInWords(branch)}, so nothing there is watched.`);

const secretNotice = (live) => mayAct() && live.cannot_act && h("div.hint", null, icon("warning"), live.cannot_act);

const brand = () => h("a.brand", { href: link("overview") }, h("img", { src: "static/icon.svg", alt: "" }), h("span", null, "stream-ad"));

const tabs = () =>
  h(
    "nav.tabs",
    { "aria-label": "Pages of the console" },
    Object.entries(TABS).map(([page, label]) => h("a", { href: link(page), "aria-current": page === route().page && "page" }, label)),
  );

const counts = (live) =>
  h(
    "div.counts",
    null,
    Object.entries(PRIORITIES).map(([priority, word]) => {
      const { standing, unacknowledged } = live.priorities[priority];
      const look = unacknowledged ? "unacknowledged" : standing ? "acknowledged" : "normal";
      const title = `${word} priority${live.branch && " in this branch"}: ${standing} standing, ${unacknowledged} unacknowledged`;
      return h("a", { href: link("alarms", { priority }), title, "aria-label": title }, mark({ priority, state: look }), count(standing));
    }),
  );

function status({ user }) {
  const sound = soundIsBlocked() ? "Allow sound" : soundIsOn() ? "Sound on" : "Sound off";
  const switchZone = () => prefer("utc", preference("utc") ? "" : "on");
  return h(
    "div.status",
    null,
    h("span.pulse", null, isLive() ? "Live" : "Not live"),
    h("button.clock", { onclick: switchZone, title: "Switch between your time zone and UTC" }, time(now())),
    h("button.sound", { onclick: toggleSound, title: sound }, icon(sound === "Sound on" ? "sound" : "muted"), h("span", null, sound)),
    userControls(user),
  );
}

function ticket({ id, order, state: outcome, note }) {
  const [symbol, text] = {
    pending: ["clock", `Pending: ${inWords(order)}. Waiting for the scorer.`],
    applied: ["check", `${wordsFor(order.action).done}: ${order.asset}, by ${order.user}`],
    refused: ["warning", `Refused: ${inWords(order)}. ${localised(note)}`],
  }[outcome];
  return h(`div.ticket.${outcome}`, { key: id }, icon(symbol), h("span", null, text));
}

function caseTicket({ id, case_id, state: outcome, note }) {
  const [symbol, text] = outcome === "pending" ? ["clock", `Pending: case ${case_id}. Waiting for the scorer.`] : ["warning", `Refused: case ${case_id}: ${note}`];
  return h(`div.ticket.${outcome}`, { key: id }, icon(symbol), h("span", null, text));
}

function failure() {
  const close = h("button", { onclick: () => reportFailure(null) }, "Close");
  return state.failure && h("div.ticket.refused", { key: "failure" }, icon("warning"), h("span", null, state.failure), close);
}

function calmBar(live) {
  const place = live.branch && ` in ${branchInWords(live.branch)}`;
  const isWatched = isLive() && live.branch_known;
  const text = isWatched ? `No unacknowledged alarms${place}` : isLive() ? `No asset is known${place}` : "New alarms cannot be shown";
  const waiting = unacknowledgedElsewhere(live);
  const others = waiting > 0 && h("a.others", { href: link("alarms", { branch: null }) }, `${count(waiting)} unacknowledged elsewhere`);
  return h("div.calm", null, icon(isWatched ? "check" : "unknown"), text, others, h("a", { href: link("api") }, "API"));
}

function alarmBar(live) {
  const { first, unacknowledged } = live;
  if (!first) return calmBar(live);
  return h(
    "div.first",
    { key: `${first.id} ${first.asset}`, ...tint(first) },
    mark(first),
    assetLink(first),
    h("span.sentence", { role: "alert" }, sentence(first)),
    caseTag(caseOf(first)),
    h("span.age", null, `${duration(now() - first.raised_ms)} ago`),
    unacknowledged > 1 && h("a.rest", { href: link("alarms") }, `${count(unacknowledged - 1)} more`),
    actionButton("acknowledge", target(first)),
  );
}
