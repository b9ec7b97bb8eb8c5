// The branches of the plant as a tree, each with its worst state and its counts.

import { conditionSymbol, conditionWord } from "./conditions.js";
import { h } from "./dom.js";
import { count, plural } from "./format.js";
import { tint } from "./marks.js";
import { changed, isLive, link } from "./state.js";
import { icon, panel } from "./widgets.js";

const MOST_OPEN_ROWS = 14; // a tree with no more branches than this is shown unfolded
const FIRST_ROWS = 12; // of the branches side by side, so many are shown until all are asked for
const SMALL_SCREEN = matchMedia("(max-width: 1100px)"); // on which the tree stands above the assets, and so starts short
const FIRST_ROWS_WHEN_SMALL = 4;

const unfolded = new Map(); // by branch, what the user has chosen
const shownInFull = new Set();

export const levelsOf = (branch = "") => branch.split("/").map((level) => level.trim()).filter(Boolean);
export const branchInWords = (branch) => levelsOf(branch).join(" › ");
const parentOf = ({ branch }) => levelsOf(branch).slice(0, -1).join("/");

/** Where an asset stands, unless its name says so already. */
export const placeOf = ({ name, branch }) => !levelsOf(branch).every((level) => name.includes(level)) && branchInWords(branch);

/** The line under an asset's name that leads to its branch. */
export const placeLine = (asset) =>
  placeOf(asset) && h("p.place", null, "In ", h("a", { href: link("overview", { branch: asset.branch }) }, placeOf(asset)));

/** The overview's panel, from an answer of api/branches. It is left out where there is nothing below `top`. */
export function branchPanel(top, { branches, total, never_heard, never_heard_names }) {
  if (!branches.length && !never_heard) return null;
  const below = Map.groupBy(branches, parentOf);
  const startsUnfolded = branches.length <= MOST_OPEN_ROWS && !SMALL_SCREEN.matches;
  const others = never_heard - never_heard_names.length;

  function list(parent) {
    const children = below.get(parent) ?? [];
    const room = shownInFull.has(parent) ? Infinity : SMALL_SCREEN.matches ? FIRST_ROWS_WHEN_SMALL : FIRST_ROWS;
    const showAll = h("button.rest", { onclick: () => (shownInFull.add(parent), changed()) }, `Show ${count(children.length - room)} more`);
    return h("ul.branches", null, children.slice(0, room).map(item), children.length > room && h("li", { key: "rest" }, showAll));
  }

  function item(summary) {
    const { branch } = summary;
    const name = levelsOf(branch).at(-1);
    const isOpen = below.has(branch) && (unfolded.get(branch) ?? startsUnfolded);
    const toggle = () => (unfolded.set(branch, !isOpen), changed());
    const fold = h("button.fold", { "aria-expanded": String(isOpen), "aria-label": `Branches for ${name}`, onclick: toggle }, icon("chevron"));
    return h(
      "li",
      { key: `/${branch}` },
      h("div.row", null, below.has(branch) ? fold : h("span.fold"), branchLink(summary, name, link("overview", { branch }))),
      isOpen && list(branch),
    );
  }

  return panel(
    "Branches",
    "worst first",
    list(levelsOf(top).join("/")),
    total > branches.length && h("p.detail", null, `${count(total - branches.length)} more are not listed here. Open a branch, or search under “Choose a branch”.`),
    never_heard > 0 && h("p.detail", null, `In the plant's table, but never heard from: ${never_heard_names.join(", ")}${others ? ` and ${count(others)} more` : ""}.`),
  );
}

/** One branch: the mark of its worst state, its name, and how many of its assets are in each condition. */
export function branchLink({ condition, alarm, counts, never_heard }, label, href) {
  const assets = Object.values(counts).reduce((sum, number) => sum + number, never_heard);
  const parts = Object.entries(counts).map(([each, number]) => `${count(number)} ${conditionWord(each).toLowerCase()}`);
  if (never_heard) parts.push(`${count(never_heard)} never heard from`);
  const symbol = condition === "normal" ? icon(isLive() ? "check" : "unknown") : conditionSymbol(condition, alarm);
  return h(
    "a.branch",
    { key: href, href, "data-worst": condition, ...(alarm && tint(alarm)) },
    h("span.symbol", null, symbol),
    h("b", null, label),
    h("span.size", null, plural(assets, "asset")),
    h("span.parts", null, parts.map((part, index) => [index > 0 && " · ", h("span", null, part)])),
  );
}
