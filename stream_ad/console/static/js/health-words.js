// What a sensor's outlook and an asset's standing say, in words. Both pages of health over time use them.

import { exact, wallClock, withUnit } from "./format.js";
import { now } from "./state.js";

export const HEALTH_CONDITIONS = { degrading: "Degrading", shifted: "Shifted", unjudged: "Not judged", steady: "Steady" };

/** Why an asset is not judged. Each ends the sentence "It …". */
export const REASONS = {
  unread: "is still being read from the store",
  no_reviews: "has no recent comparison with a reference",
  old: "has not been compared with its reference lately",
  too_new: "has too little history for a trend",
  changed: "has had a step or a new reference, and too little history since",
  unmeasured: "has a sensor that could not be compared lately",
  wandering: "has only sensors that wander by themselves",
};

const TOO_LITTLE = "A trend needs 14 days and 12 reviews";
const dayFormat = new Intl.DateTimeFormat("en-GB", { day: "numeric", month: "short", year: "numeric", timeZone: "UTC" });

/** Such as "3 Mar 2027", in the shown zone. No line break parts it. */
export const date = (ms) => dayFormat.format(Date.parse(wallClock(ms)[0])).replaceAll(" ", "\u00a0");

export const isOld = (outlook) => now() >= outlook.old_from_ms;

export const unitOf = ({ counter, described: { unit } }) => (counter ? `${unit} per reading`.trim() : unit);

/** The size of a figure in a sensor's unit, to two digits or all those before the point. */
function amount(outlook, figure) {
  const digits = Math.abs(figure) >= 100 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 2 };
  return withUnit(Math.abs(figure).toLocaleString("en", digits), unitOf(outlook));
}

export const offset = (outlook) => `${amount(outlook, outlook.deviation)} ${outlook.deviation < 0 ? "below" : "above"}`;

export const spreads = ({ deviation, spread }) => `${(Math.abs(deviation) / spread).toFixed(1)}\u00a0spreads`;

export const pace = (outlook) => `${outlook.weekly_change < 0 ? "falling" : "rising"} ${amount(outlook, outlook.weekly_change)} a week`;

export const limitName = ({ forecast: { side, limit }, described: { unit } }) => `${side} limit of ${withUnit(exact(limit), unit)}`;

/** The dates between which a limit is likely to be reached. */
export function interval({ earliest_ms, latest_ms }) {
  if (latest_ms === null) return `from ${date(earliest_ms)} on, or perhaps never`;
  return date(earliest_ms) === date(latest_ms) ? `on ${date(latest_ms)}` : `between ${date(earliest_ms)} and ${date(latest_ms)}`;
}

/** How far a sensor is from its reference, and where it is going. */
export function courseSentence(outlook) {
  const where = `${offset(outlook)} its reference (${spreads(outlook)})`;
  const since = date(outlook.since_ms);
  switch (outlook.course) {
    case "degrading":
      return `${where}, and ${pace(outlook)} since ${since}.${outlook.quickening ? " The pace has been quickening." : ""}`;
    case "recovering":
      return `${where}, and coming back: ${pace(outlook)} since ${since}.`;
    case "wandering":
      return `${where}. It has always wandered by itself, so no trend of it is taken for wear.`;
    case "steady":
      return `${where}, with no trend that stands out${outlook.beginning === "step" ? ` since a step on ${since}` : ""}.`;
    default:
      return `${where}. ${whyUnknown(outlook.beginning, since)}`;
  }
}

function whyUnknown(beginning, since) {
  if (beginning === "step") return `It made a step on ${since}, as after a repair or a sudden fault. ${TOO_LITTLE} from then.`;
  if (beginning === "reference") return `The reference was replaced by ${since}, after an acceptance or a new model. ${TOO_LITTLE} from then.`;
  return `It has been compared since ${since}. ${TOO_LITTLE}.`;
}

/** When it would reach its limit, or why no date is given. Empty if it is neither degrading nor beyond a limit. */
export function forecastSentence(outlook) {
  const { forecast } = outlook;
  switch (forecast?.outcome) {
    case "passed":
      return `Its readings have already passed the ${limitName(outlook)}.`;
    case "dated":
      return `At this pace its readings reach the ${limitName(outlook)} around ${date(forecast.likely_ms)}: probably ${interval(forecast)}.`;
    case "distant": {
      const atWorst = forecast.earliest_ms === null ? "" : ` It could be reached from ${date(forecast.earliest_ms)} on.`;
      return `At this pace the ${limitName(outlook)} is over two years away.${atWorst}`;
    }
    case "no_limit":
      return forecast.limit === null ? `It has no ${forecast.side} limit, so there is no date to give.` : "No date is given for an angle or a counter.";
    default:
      return "";
  }
}

export const oldSentence = (outlook) => `This is as it was on ${date(outlook.time_ms)}. It could not be compared since.`;
