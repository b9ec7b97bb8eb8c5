"""An alarm in one plain sentence, in plant units: in the present tense while it stands, and in the past afterwards.

Times are spelt as `2026-03-01 08:10:00 UTC`. The console finds that form, and shows it in the operator's zone.
"""

import math
from collections.abc import Sequence
from datetime import UTC, datetime

from stream_ad.alarms.clock_sentences import clock_sentence
from stream_ad.alarms.commands import Kind
from stream_ad.alarms.records import Deviation, Explanation, LostCover, Timing
from stream_ad.wording import duration

NAMED_STUCK = NAMED_BEYOND = 3
NAMED_MISSING = 6
LEAST_PERCENT, MOST_PERCENT = 0.05, 200  # beyond these a percentage tells nothing
NO_PERCENT_OF = ("%", "°C", "°F", "degC", "degF")  # nor does it in these units


def worded(kind: Kind, explanation: Explanation, ended_ms: int | None = None) -> Explanation:
    """The explanation with a message made from its figures. One that names no sensor where it should is unchanged."""
    sensors, standing = explanation.sensors, ended_ms is None
    others = ""
    if explanation.clock:
        onset = None if explanation.onset_ms is None else moment(explanation.onset_ms)
        when = _when(explanation.onset_ms, ended_ms)
        return explanation.model_copy(update={"message": clock_sentence(explanation.clock, onset, when, standing)})
    if kind == "no_data":
        trouble = "no readings"
    elif kind == "failed_learner":
        trouble = _failed(explanation.learners, standing)
    elif not sensors:
        return explanation
    elif kind == "stuck_sensor":
        trouble = _stuck(sensors, standing)
    elif kind == "missing_sensor" and (lost := explanation.lost_cover):
        trouble = _missing(sensors, lost, standing)
        others = _in_their_place(sensors, lost) if standing else ""
    elif kind == "limit":
        trouble = _beyond_limit(sensors[0], standing)
        others = "".join(f"; {_beyond_limit(each, standing)}" for each in sensors[1:NAMED_BEYOND])
        others += _more_sensors(max(len(sensors) - NAMED_BEYOND, 0), standing)
    elif timing := sensors[0].timing:
        trouble = _out_of_time(sensors[0], timing, standing)
        if explanation.onset_ms is not None or not standing:
            trouble += ", and has been unusual" if standing else ", and was unusual"
        others = _more_sensors(len(sensors) - 1, standing) if kind == "drifted_baseline" else ""
    elif kind == "drifted_baseline" and sensors[0].against_reference:
        trouble = _off_reference(sensors[0], standing) + _trend(sensors[0])
        others = _more_sensors(len(sensors) - 1, standing)
    elif kind == "drifted_baseline":
        trouble = _drifted(sensors[0], standing)
    elif sensors[0].swing is None and explanation.message.startswith(f"{sensors[0].sensor} swings by "):
        return explanation  # of the first release, which kept that figure in the sentence alone
    else:
        trouble = _deviating(sensors[0], standing)
    return explanation.model_copy(update={"message": trouble + _when(explanation.onset_ms, ended_ms) + others})


def at_most(sensor: str, side: str, size: float, unit: str = "") -> str:
    """How far a sensor may be off, as in `flow up to 6.2 below the expected`."""
    [figure] = _in_units(unit, size, size)
    return f"{sensor} swinging by up to {figure}" if side == "swing" else f"{sensor} up to {figure} {side} the expected"


def moment(time_ms: int) -> str:
    return datetime.fromtimestamp(time_ms // 1000, UTC).strftime("%Y-%m-%d %H:%M:%S UTC")


def _when(onset_ms: int | None, ended_ms: int | None) -> str:
    if onset_ms is None:
        return "" if ended_ms is None else f" until {moment(ended_ms)}"
    if ended_ms is None:
        return f" since {moment(onset_ms)}"
    return f" from {moment(onset_ms)} to {moment(ended_ms)}"


def _named(deviation: Deviation) -> str:
    return f"{deviation.sensor} ({deviation.description})" if deviation.description else deviation.sensor


def _beyond_limit(deviation: Deviation, standing: bool) -> str:
    """The limit is as it was set, and the reading has the decimals that tell it from that."""
    limit = _with_unit(f"{deviation.expected:z.12g}", deviation.unit)
    [actual] = _in_units(deviation.unit, deviation.size, deviation.actual)
    side = "above its high" if deviation.residual > 0 else "below its low"
    return f"{_named(deviation)} {'is' if standing else 'reached'} {actual}, {side} limit of {limit}"


def _deviating(deviation: Deviation, standing: bool) -> str:
    size, expected = _in_units(deviation.unit, deviation.size, deviation.size, deviation.expected)
    if deviation.swing is not None:
        return f"{_named(deviation)} {'swings' if standing else 'swung'} by {size} around the expected {expected}"
    side = "above" if deviation.residual > 0 else "below"
    return f"{_named(deviation)} {'is' if standing else 'was'} {size} {side} the expected {expected}"


def _out_of_time(deviation: Deviation, timing: Timing, standing: bool) -> str:
    """A stay's figure is from when the alarm last spoke, so one that is over lasted longer."""
    sensor, lasted, usual = _named(deviation), _roughly(timing.lasted_ms), _roughly(timing.usual_ms)
    size, actual, expected = _in_units(
        deviation.unit, deviation.size, deviation.size, deviation.actual, deviation.expected
    )
    is_or_was = "is" if standing else "was"
    match timing.kind:
        case "runs_on":
            return f"{sensor} {'has run for' if standing else 'ran for over'} {lasted}; it usually stops after {usual}"
        case "stays_off":
            stayed = "has been off for" if standing else "was off for over"
            return f"{sensor} {stayed} {lasted}; it usually starts after {usual}"
        case "stays":
            stayed = f"has been near {actual} for" if standing else f"was near {actual} for over"
            return f"{sensor} {stayed} {lasted}; it usually moves on after {usual}"
        case "brief":
            stays = "stays" if standing else "stayed"
            return f"{sensor} {stays} near {actual} for only {lasted} at a time; it usually does for {usual}"
        case "frequent":
            return f"{sensor} {'switches' if standing else 'switched'} every {lasted}; it usually does every {usual}"
        case "extreme":
            record = "highest" if deviation.residual > 0 else "lowest"
            averaged = "has averaged" if standing else "averaged"
            return f"{sensor} {averaged} {actual} for {lasted}; its {record} for so long was {expected}"
        case "shape":
            return f"{sensor} {is_or_was} up to {size} off the usual shape of its cycle of {usual}"
        case "calendar":
            side = "above" if deviation.residual > 0 else "below"
            return f"{sensor} {is_or_was} {size} {side} the usual {expected} for {timing.when}"


def _roughly(length_ms: int | None) -> str:
    """With two digits, as in `15 min` or `2.5 h`."""
    figure, unit = duration(length_ms or 0).split()
    count = float(figure.replace(",", ""))
    return f"{round(count):,} {unit}" if count >= 10 else f"{figure} {unit}"


def _stuck(sensors: Sequence[Deviation], standing: bool) -> str:
    one_is, more_are = ("is", "are") if standing else ("was", "were")
    named = " and ".join(
        f"{_named(each)} {one_is} stuck at {_with_unit(f'{each.actual:.6g}', each.unit)}"
        for each in sensors[:NAMED_STUCK]
    )
    others = len(sensors) - NAMED_STUCK
    return f"{named}, as {more_are} {others} more," if others > 0 else named


def _missing(sensors: Sequence[Deviation], lost: LostCover, standing: bool) -> str:
    one_is, more_are = ("is", "are") if standing else ("was", "were")
    if lost.missing == 1:
        return f"{_named(sensors[0])} {one_is} missing"
    named = ", ".join(_named(each) for each in sensors[:NAMED_MISSING])
    more = f" and {lost.missing - NAMED_MISSING:,} more" if lost.missing > NAMED_MISSING else ""
    return f"{lost.missing:,} of {lost.of:,} sensors ({named}{more}) {more_are} missing"


def _in_their_place(sensors: Sequence[Deviation], lost: LostCover) -> str:
    """What has appeared since, as a renamed tag would."""
    likely = [f"{each.sensor} may now be called {each.likely_new_name}" for each in sensors if each.likely_new_name]
    remarks = [f"{likely[0]}, and others may be renamed too"] if len(likely) > 1 else likely
    if lost.new and not likely:
        remarks.append(f"{', '.join(lost.new)} {'is' if len(lost.new) == 1 else 'are'} new")
    if lost.unlike:
        has_left = (
            "has left its usual range, and is" if len(lost.unlike) == 1 else "have left their usual range, and are"
        )
        remarks.append(f"{', '.join(lost.unlike)} {has_left} not learnt")
    return "".join(f"; {remark}" for remark in remarks)


def _drifted(deviation: Deviation, standing: bool) -> str:
    learnt, commissioned = _in_units(deviation.unit, deviation.size, deviation.actual, deviation.expected)
    drifted = "has drifted" if standing else "had drifted"
    return f"the normal level of {_named(deviation)} {drifted} to {learnt} from the commissioned {commissioned}"


def _off_reference(deviation: Deviation, standing: bool) -> str:
    size, expected = _in_units(deviation.unit, deviation.size, deviation.size, deviation.expected)
    if deviation.swing is not None:
        how = f"{'swings' if standing else 'swung'} by {size} around"
    else:
        side = "above" if deviation.residual > 0 else "below"
        how = f"{'is' if standing else 'was'} {size}{_percent(deviation.size, deviation)} {side}"
    return f"{_named(deviation)} {how} its commissioned value of {expected}"


def _trend(deviation: Deviation) -> str:
    change = deviation.weekly_change
    if not change or not math.isfinite(change) or deviation.swing is not None:
        return ""
    [pace] = _in_units(deviation.unit, abs(change), abs(change))
    return f", and {'rising' if change > 0 else 'falling'} {pace}{_percent(abs(change), deviation)} a week"


def _percent(amount: float, deviation: Deviation) -> str:
    """An amount as a share of the expected value, unless that is near zero or on the other side of it."""
    if deviation.angle or deviation.unit in NO_PERCENT_OF:
        return ""
    expected = abs(deviation.expected)
    if deviation.actual * deviation.expected < 0 or 100 * deviation.size >= MOST_PERCENT * expected:
        return ""
    percent = 100 * amount / expected
    if not LEAST_PERCENT <= percent < MOST_PERCENT:
        return ""
    return f" ({percent:.1f}%)" if percent < 0.95 else f" ({percent:.0f}%)"


def _more_sensors(count: int, standing: bool) -> str:
    if count == 1:
        return f"; 1 more sensor {'is' if standing else 'was'} off"
    return f"; {count} more sensors {'are' if standing else 'were'} off" if count else ""


def _failed(learners: Sequence[str], standing: bool) -> str:
    if len(learners) == 1:
        return f"the learner {learners[0]} {'is' if standing else 'was'} failing"
    return f"the learners {', '.join(learners)} {'are' if standing else 'were'} failing"


def _in_units(unit: str, gap: float, *numbers: float) -> list[str]:
    """With as many decimals as show two digits of the gap."""
    decimals = min(max(1 - math.floor(math.log10(gap)), 0), 12) if gap else 2
    figures = [f"{number:z.{decimals}f}" if abs(number) < 1e12 else f"{number:.3g}" for number in numbers]
    return [_with_unit(figure, unit) for figure in figures]


def _with_unit(figure: str, unit: str) -> str:
    """The degree of an angle is the one unit that no space parts from its figure."""
    return figure + unit if unit in ("", "°") else f"{figure} {unit}"
