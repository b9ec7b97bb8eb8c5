// The word and the symbol for the condition of an asset, or for the worst one of a branch.

import { CONDITIONS } from "./format.js";
import { mark } from "./marks.js";
import { isLive } from "./state.js";
import { icon } from "./widgets.js";

const ICONS = { not_scored: "unknown", exempt: "muted", shelved: "clock", out_of_service: "barred", unheard: "unknown", off: "pause", settling: "rising", warming_up: "rising" };

export const conditionWord = (condition) => (condition === "normal" && !isLive() ? "Unknown, was normal" : CONDITIONS[condition]);

/** The mark of `alarm`, if the condition has one to show. A normal asset has no symbol. */
export const conditionSymbol = (condition, alarm) => (alarm ? mark(alarm) : ICONS[condition] && icon(ICONS[condition]));
