"""The step that every watched row goes through, and the lessons that fall due between two steps."""

from typing import NamedTuple

import numpy as np

from stream_ad.alarms.findings import Finding
from stream_ad.arrays import Flags, Floats, Integers
from stream_ad.compiled import compiled
from stream_ad.learners.batch import values_as_read
from stream_ad.monitoring.alarming import stuck_sensors
from stream_ad.monitoring.alarming.debounce import Debounced
from stream_ad.monitoring.alarming.statements import AlarmRow
from stream_ad.monitoring.cohorts import adoption
from stream_ad.monitoring.cohorts.cohort import Cohort
from stream_ad.monitoring.conditioning.instruments import CorrectedValues
from stream_ad.monitoring.conditioning.states import StateNews
from stream_ad.monitoring.input.row_batch import RowBatch, RowSelection
from stream_ad.monitoring.learning.quarantine import Lesson, ScoredRows
from stream_ad.monitoring.learning.schedule import RowAndTime
from stream_ad.monitoring.scoring.assessment import Assessment
from stream_ad.monitoring.scoring.new_conditions import HOLDS

STEP_VALUES = 500_000  # values in one step, which bounds its memory


class Stretches(NamedTuple):
    """For each of some assets, a stretch of a selection's rows."""

    slots: Integers  # [asset]
    starts: Integers  # [asset]: in `RowSelection.rows`
    counts: Integers  # [asset]


class StepRows(NamedTuple):
    """The rows that one step takes."""

    rows: Integers  # [place]: in the batch
    slots: Integers  # [place]
    due: Integers  # the places after which their asset has a lesson due
    left: Stretches  # what remains for later steps


class RowResults(NamedTuple):
    """What a step makes of each of its rows. Sensors and learners are those of the cohort."""

    rows: Integers  # [place]: in the batch
    columns: Integers  # [place, sensor]: each sensor's column in the batch; negative in padding
    actual: Floats  # [place, sensor]: with totalisers as increments
    modes: Integers  # [place]
    learners: Floats  # [place, learner]
    score: Floats  # [place]
    shares: Floats  # [place, sensor]
    expected: Floats  # [place, sensor]
    alarm: Flags  # [place]
    change: Flags  # [place]


class Step(NamedTuple):
    """The outcome of one step."""

    results: RowResults
    learner_names: tuple[str, ...]
    adopting: Integers  # the places of rows that were watched with a lowered cover
    gathered: Integers  # and of those among them that were gathered for an adoption
    adopted_share: Floats  # for each of those, how much of the gathering is done
    findings: list[tuple[int, Finding]]  # each with its row in the batch
    stuck_after: Integers  # [place, sensor]: above 0 where the sensor is stuck
    on_states: list[StateNews]  # with the rows and columns of the batch


def watch(cohort: Cohort, row_batch: RowBatch, selection: RowSelection, stretches: Stretches) -> list[Step]:
    """Score some rows of a cohort's assets, and learn what falls due. No stretch may go past an adoption."""
    most_rows = max(STEP_VALUES // cohort.width, 1)
    steps = []
    while len(stretches.slots):
        taken = _next_rows(stretches, selection.rows, most_rows, cohort.quarantine.rows, cohort.quarantine.due)
        step = _step(cohort, row_batch, selection, taken.rows, taken.slots)
        if len(taken.due):
            last_rows, slots = taken.rows[taken.due], taken.slots[taken.due]
            on_drift = _learn_due_blocks(cohort, row_batch, selection, last_rows, slots)
            step = step._replace(findings=step.findings + on_drift)
        steps.append(step)
        stretches = taken.left
    return steps


def _step(cohort: Cohort, row_batch: RowBatch, selection: RowSelection, rows: Integers, slots: Integers) -> Step:
    """Scale and score some rows, put them in quarantine, and follow the alarms on them."""
    times_ms = row_batch.times_ms[rows]
    watched = cohort.conditioner.watched.pick(slots, selection.values, rows)
    corrected, on_states = cohort.conditioner.correct(slots, watched.values, times_ms)
    gathering = cohort.acceptance.adopt_at[slots] > 0
    lowered = gathering | cohort.cover.lowered[slots]
    [adopting] = lowered.nonzero()
    set_aside = cohort.cover.set_aside[slots] if len(adopting) else None
    batch = cohort.conditioner.next_batch(slots, times_ms, corrected.usable, set_aside)
    paced = cohort.pace.follow(slots, times_ms)
    assessment = cohort.assess(cohort.timed(batch, corrected.actual), paced.leeway if paced.any_off else None)
    if len(adopting):
        assessment = cohort.tolerate(assessment)
    assessment = cohort.least_changes.allow_for(assessment)
    scores = assessment.scores

    anomaly = cohort.anomaly.follow(slots, scores.score)
    changing = cohort.change.follow(slots, scores.change)
    suspect = anomaly.on | lowered | paced.changed
    scored = ScoredRows(
        slots, times_ms, values_as_read(batch), assessment.statistics_for_limits(), scores.score, suspect
    )
    row_numbers = cohort.quarantine.enter(scored)
    cohort.track_record.follow(slots, assessment.verdicts.statistics, assessment.excused)
    if cohort.relations and anomaly.on.any():
        lifelong = scores.learners[anomaly.on, cohort.new_conditions.place :]  # `relations`, and those of time
        backed = np.fmax.reduce(lifelong, axis=1) >= HOLDS
        cohort.staleness.follow(slots[anomaly.on], backed)
    if len(adopting):
        cohort.cover.note_alarms(slots[adopting], row_numbers[adopting], anomaly.on[adopting])

    findings = _follow_anomalies(cohort, assessment, row_numbers, anomaly)
    findings += _follow_stuck_sensors(cohort, assessment, corrected)
    findings += cohort.failure_notice.follow(assessment)
    [gathered] = gathering.nonzero()
    adopted_share = _follow_acceptances(cohort, slots[gathered], row_numbers[gathered])

    expected = cohort.instruments.as_read(slots, times_ms, assessment.expected + corrected.counted)
    results = RowResults(
        rows=rows,
        columns=watched.columns,
        actual=cohort.states.with_states_as(watched.values, slots, corrected.actual),
        modes=batch.modes,
        learners=scores.learners,
        score=scores.score,
        shares=assessment.shares,
        expected=cohort.states.with_states_as(np.nan, slots, expected),
        alarm=anomaly.on,
        change=anomaly.flipped | (changing.on & changing.flipped),
    )
    by_row = [(int(rows[place]), finding) for place, finding in findings]
    on_states = [StateNews(int(rows[at]), watched.columns[at, sensors], kind) for at, sensors, kind in on_states]
    learner_names = cohort.ensemble.learner_names
    return Step(results, learner_names, adopting, gathered, adopted_share, by_row, corrected.stuck_after, on_states)


def _follow_anomalies(
    cohort: Cohort, assessment: Assessment, row_numbers: Integers, anomaly: Debounced
) -> list[tuple[int, Finding]]:
    """The findings on anomalies, by place. A raise also keeps the rows that led up to it from being learnt."""
    findings = []
    for place in cohort.incidents.places_to_look_at(assessment.batch.slots, row_numbers, anomaly).tolist():
        if np.isnan(assessment.scores.score[place]):
            continue
        slot = assessment.batch.slots[place]
        cohort.expectations.remember(assessment, row_numbers, end=place + 1)
        row = AlarmRow.of(assessment, place, int(row_numbers[place]), cohort.sensor_names(slot))
        finding: Finding | None
        if not anomaly.on[place]:
            finding = cohort.incidents.close(row)
        elif anomaly.flipped[place]:
            cohort.quarantine.distrust_lead_up(slot, row.number)
            chatter_ms = cohort.anomaly.relapse_rows[slot] * cohort.instruments.period_ms[slot]
            finding = cohort.incidents.open(row, chatter_ms)
        else:
            finding = cohort.incidents.look(row, cohort.new_conditions.astray(slot, assessment.verdicts, place))
        if finding and finding.event in ("sensor_joined", "worsened"):
            cohort.schedule.note_news(slot, RowAndTime(row.number, int(assessment.batch.times_ms[place])))
        if finding:
            findings.append((place, finding))
    cohort.expectations.remember(assessment, row_numbers)
    return findings


def _follow_stuck_sensors(cohort: Cohort, assessment: Assessment, rows: CorrectedValues) -> list[tuple[int, Finding]]:
    findings = []
    for place in stuck_sensors.places_with_news(rows):
        slot = assessment.batch.slots[place]
        times = {"time_ms": assessment.batch.times_ms[place], "period_ms": cohort.instruments.period_ms[slot]}
        findings.append((place, stuck_sensors.stuck_finding(rows, place, cohort.sensor_names(slot), **times)))
    return findings


def _follow_acceptances(cohort: Cohort, slots: Integers, row_numbers: Integers) -> Floats:
    """For rows that an acceptance gathers: how much of that is done. With the last, the adoption is due."""
    if not len(slots):
        return np.empty(0)
    rows_left = cohort.acceptance.adopt_at[slots] - row_numbers - 1
    for slot in slots[rows_left == 0].tolist():
        adoption.adopt_or_postpone(cohort, slot)
    return 1 - rows_left / cohort.acceptance.rows_needed


def _learn_due_blocks(
    cohort: Cohort, row_batch: RowBatch, selection: RowSelection, last_rows: Integers, slots: Integers
) -> list[tuple[int, Finding]]:
    """Learn what leaves the quarantine of these assets. Returns the findings on drift, each at its asset's last row."""
    for lesson in cohort.quarantine.release(slots, cohort.lesson_values, unlearnt=cohort.schedule.frozen[slots]):
        _learn(cohort, lesson)
    columns = cohort.conditioner.watched.columns[slots]
    ignored = np.take_along_axis(selection.ignored[row_batch.owner[last_rows]], columns, axis=1)
    ignored |= cohort.conditioner.watched.inputs[slots]
    may_raise = ~cohort.reports_wear(slots) & ~cohort.departures.troubles[slots].any(1)
    on_drift = cohort.drift_notice.follow(slots, ignored, may_raise)
    return [(int(last_rows[place]), finding) for place, finding in on_drift]


def _learn(cohort: Cohort, lesson: Lesson) -> None:
    """The limits learn every trusted row. The baseline and the components learn only those also under the limit."""
    rows = lesson.trusted.shape[1]
    batch = cohort.conditioner.past_batch(
        lesson.slots.repeat(rows), lesson.times_ms.ravel(), lesson.values.reshape(-1, cohort.width)
    )
    normal = lesson.trusted & lesson.calm
    cohort.baseline.learn(lesson.slots, batch.by_asset(batch.scaled), normal)
    cohort.ensemble.learn(batch, normal.ravel())
    cohort.limits.learn(lesson.slots, lesson.statistics, lesson.trusted)


@compiled
def _next_rows(stretches: Stretches, selected: Integers, most_rows: int, entered: Integers, due: Integers) -> StepRows:
    """Take from each stretch the rows that may enter the quarantine before a lesson is due, up to so many in all."""
    assets = len(stretches.slots)
    wanted = 0
    for count in stretches.counts:
        wanted += count
    room = min(most_rows, wanted)
    rows = np.empty(room, np.int64)
    slots = np.empty(room, np.int64)
    due_places = np.empty(assets, np.int64)
    left = Stretches(np.empty(assets, np.int64), np.empty(assets, np.int64), np.empty(assets, np.int64))
    taken = lessons = unfinished = 0
    for asset, slot in enumerate(stretches.slots):
        until_lesson = due[slot] - entered[slot]
        count = min(stretches.counts[asset], until_lesson, room - taken)
        for within in range(count):
            rows[taken + within] = selected[stretches.starts[asset] + within]
            slots[taken + within] = slot
        taken += count
        if count == until_lesson:
            due_places[lessons] = taken - 1
            lessons += 1
        if count < stretches.counts[asset]:
            left.slots[unfinished] = slot
            left.starts[unfinished] = stretches.starts[asset] + count
            left.counts[unfinished] = stretches.counts[asset] - count
            unfinished += 1
    left = Stretches(left.slots[:unfinished], left.starts[:unfinished], left.counts[:unfinished])
    return StepRows(rows[:taken], slots[:taken], due_places[:lessons], left)
