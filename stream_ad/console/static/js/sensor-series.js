// Turns a sensor's stored trend into the values that are drawn, which for angles, states and totalisers are others.

const TURN = 360;

/**
 * {times, actual, expected, lowest, highest, residual, tolerance}, each with a value or null for every interval.
 * `sensor` has a `trend`, and may be an `angle`, a `state` or a `totaliser`. An angle is drawn upwards from `seam`.
 */
export function drawnSeries(sensor, seam = sensor.angle ? bestSeam([sensor]) : 0) {
  const { times_ms: times, actual, expected, lowest, highest, residual, tolerance } = sensor.trend;
  const nothing = times.map(() => null);
  // The mean of all of an interval's rows takes in those of a stop, of which nothing was expected. Beside the expected
  // value it would pass for a deviation, so the scored rows' mean is drawn wherever there is one.
  const scored = residual.map((each, index) => (each === null || expected[index] === null ? null : expected[index] + each));
  const series = { times, actual: scored.map((each, index) => each ?? actual[index]), expected, lowest, highest, residual, tolerance };
  if (sensor.totaliser) return { ...series, actual: scored, lowest: nothing, highest: nothing };
  if (sensor.state) return { ...series, actual: highest }; // the mean of two states is neither
  if (!sensor.angle) return series;
  const turned = (values) => values.map((value) => (value === null ? null : turnedFrom(seam, value)));
  return { ...series, actual: turned(series.actual), expected: turned(expected), lowest: nothing, highest: nothing };
}

/** The same direction, within one turn upwards from `seam`. */
export const turnedFrom = (seam, degrees) => seam + ((((degrees - seam) % TURN) + TURN) % TURN);

/** Where the axis of some angles begins, at 0 or at -180: whichever cuts their lines less often. */
export function bestSeam(sensors) {
  const values = sensors.flatMap(({ trend }) => trend.actual);
  const asRead = values.some((value) => value < 0) ? -TURN / 2 : 0;
  const other = -TURN / 2 - asRead;
  const hasLimits = sensors.some(({ high, low }) => (high ?? low ?? null) !== null); // they hold for the values as read
  const cuts = (seam) => values.filter((value, index) => index && crossesSeam(turnedFrom(seam, values[index - 1]), turnedFrom(seam, value))).length;
  return !hasLimits && cuts(other) < cuts(asRead) ? other : asRead;
}

/** Whether the short way between two directions leaves the chart at one edge, and comes back at the other. */
export const crossesSeam = (from, to) => from !== null && to !== null && Math.abs(to - from) > TURN / 2;

/** A sensor of an answer of `api/trends`, with all that the answer says of it. */
export function describedSensor(trends, name) {
  const { roles, described } = trends;
  const about = Object.hasOwn(described, name) ? described[name] : { description: "", unit: "", high: null, low: null };
  return {
    name,
    ...trends.sensors.find((each) => each.name === name),
    ...about,
    input: roles.inputs.includes(name),
    angle: roles.angles.includes(name),
    state: roles.states.includes(name),
    changed: trends.limits_changed.includes(name),
  };
}

/** A sensor's name and description, as a list shows them. */
export const sensorTitle = ({ described }, name) => [name, Object.hasOwn(described, name) && described[name].description].filter(Boolean).join(": ");
