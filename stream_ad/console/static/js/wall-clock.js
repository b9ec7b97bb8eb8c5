// From what a clock in the shown zone reads back to the instant. `wallClock` in format.js goes the other way.

import { DAY, offsetMs } from "./format.js";

/**
 * The instants at which the clocks read `wall_ms`, which counts as if the shown zone were UTC; the earliest first.
 * There are two in the hour that comes twice in autumn, and none in the hour that is skipped in spring.
 */
export function instantsAt(wall_ms) {
  const offsets = new Set([offsetMs(wall_ms - DAY), offsetMs(wall_ms + DAY)]);
  const candidates = [...offsets].map((offset) => wall_ms - offset);
  return candidates.filter((ms) => ms + offsetMs(ms) === wall_ms);
}
