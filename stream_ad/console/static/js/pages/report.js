// The monthly report. The server makes the file; this page shows it in a frame that may run no script.

import { address } from "../api.js";
import { h } from "../dom.js";
import { wallClock } from "../format.js";
import { changed, now, preference } from "../state.js";
import { empty, filter, heading, icon, notice, saveFile } from "../widgets.js";

const MONTHS_OFFERED = 37;
const RETRY_MS = 15_000;
const monthInWords = new Intl.DateTimeFormat("en", { month: "long", year: "numeric", timeZone: "UTC" });

let frameHeight = 0;

/** Each as [value, label], newest first. */
function months() {
  const [year, month] = wallClock(now())[0].split("-").map(Number);
  return Array.from({ length: MONTHS_OFFERED }, (_, ago) => {
    const first = new Date(Date.UTC(year, month - 1 - ago));
    return [first.toISOString().slice(0, 7), `${monthInWords.format(first)}${ago ? "" : ", so far"}`];
  });
}

const chosenMonth = (query) => query.month ?? months()[1][0];
const timezone = () => (preference("utc") ? "UTC" : Intl.DateTimeFormat().resolvedOptions().timeZone);
const reportAddress = (query) => address("api/report.html", { month: chosenMonth(query), timezone: timezone(), branch: query.branch });
const frame = () => document.querySelector("iframe.report");

export const title = () => "Report";

export function sources(query, { report }) {
  const waitMs = report ? Infinity : RETRY_MS; // a report is read and printed as it was made
  return { report: { url: reportAddress(query), everyMs: waitMs, restMs: waitMs } };
}

export function view(query, { report }, errors) {
  const month = chosenMonth(query);
  const choices = months();
  if (!choices.some(([value]) => value === month)) choices.push([month, month]);
  const html = report?.url === reportAddress(query) && report.html; // not that of the month chosen before
  const save = () => saveFile(new Blob([html], { type: "text/html" }), frame().contentDocument.querySelector("[name=file-name]").content);
  return [
    heading(
      "Report",
      filter("month", "Month", choices, month),
      h("button", { key: "save", disabled: !html, onclick: save }, icon("download"), "Download"),
      h("button", { key: "print", disabled: !html, onclick: () => frame().contentWindow.print() }, "Print"),
    ),
    notice(errors.report),
    html
      ? h("iframe.report", { key: report.url, title: "Monthly report", sandbox: "allow-same-origin allow-modals", srcdoc: html, height: frameHeight })
      : !errors.report && empty("The report is being made…"),
  ];
}

/** The frame is as high as the report, so that the page scrolls as one. */
function fitFrame() {
  const height = Math.ceil(frame()?.contentDocument?.documentElement?.getBoundingClientRect().height ?? frameHeight);
  if (height === frameHeight) return;
  frameHeight = height;
  changed();
}

document.addEventListener("load", fitFrame, { capture: true });
addEventListener("resize", fitFrame);
