"""What a model did alarm for, beside what another would have."""

from collections.abc import Iterable, Sequence

from pydantic import BaseModel, Field

from stream_ad.alarms.commands import Kind, OperatorVerdict
from stream_ad.alarms.entries import concerns_an_alarm
from stream_ad.alarms.records import Priority, Transition
from stream_ad.console.history.faults import faults_in
from stream_ad.monitoring.models.cards import HistoryStretch

COMPARED_KINDS: tuple[Kind, ...] = ("anomaly", "drifted_baseline", "stuck_sensor")  # the rest owe nothing to a model


class AlarmEpisode(BaseModel):
    """One fault, from its onset until it last cleared, however often its alarm came back."""

    kind: Kind
    priority: Priority
    start_ms: int
    raised_ms: int = Field(description="For the first time.")
    end_ms: int | None = Field(description="Null while it stands.")
    message: str
    called: bool = Field(description="An operator was told of it.")
    verdict: OperatorVerdict | None = None

    def overlaps(self, start_ms: int, end_ms: int | None) -> bool:
        return (end_ms is None or self.start_ms <= end_ms) and (self.end_ms is None or start_ms <= self.end_ms)


class ComparedEpisode(BaseModel):
    """An alarm that was raised, one that would have been, or one of each at the same time."""

    was: AlarmEpisode | None
    would: AlarmEpisode | None
    learnt: bool = Field(description="The new model has learnt rows from the time of the alarm that was raised.")


def episodes_in(journal: Iterable[Transition]) -> list[AlarmEpisode]:
    """The episodes of one asset's journal, given oldest first. Its entries are not kept."""
    return list(_by_id(journal).values())


def judged_episodes(journal: Sequence[Transition]) -> list[AlarmEpisode]:
    """As `episodes_in`, each with the operators' last verdict on it."""
    episodes = _by_id(journal)
    for fault in faults_in(journal):
        if episode := episodes.get(("anomaly", fault.alarm.id, fault.began_ms)):
            episode.verdict = fault.verdict
    return list(episodes.values())


def compared(
    were: Sequence[AlarmEpisode], would: Sequence[AlarmEpisode], learnt: Sequence[HistoryStretch]
) -> list[ComparedEpisode]:
    """Each alarm that was raised, with one of the new model's that overlaps it, and then the new model's others."""
    pairs = []
    for was in were:
        alike = [each for each in would if each.overlaps(was.start_ms, was.end_ms)]
        alike.sort(key=lambda each: (not each.called, each.kind != was.kind))
        is_learnt = any(was.overlaps(period.start_ms, period.end_ms) for period in learnt)
        pairs.append(ComparedEpisode(was=was, would=alike[0] if alike else None, learnt=is_learnt))
    paired = {id(pair.would) for pair in pairs}
    return pairs + [ComparedEpisode(was=None, would=each, learnt=False) for each in would if id(each) not in paired]


def _by_id(journal: Iterable[Transition]) -> dict[tuple[Kind, str, int], AlarmEpisode]:
    """The first release gave many faults one id, so the onset is part of the key."""
    episodes: dict[tuple[Kind, str, int], AlarmEpisode] = {}
    for entry in journal:
        alarm = entry.alarm
        if alarm.kind not in COMPARED_KINDS or alarm.raised_ms is None or not concerns_an_alarm(entry):
            continue
        start_ms = alarm.began_ms or alarm.explanation.onset_ms or alarm.raised_ms
        key = alarm.kind, alarm.id, start_ms
        earlier = episodes.get(key)
        episodes[key] = AlarmEpisode(
            kind=alarm.kind,
            priority=alarm.priority,
            start_ms=start_ms,
            raised_ms=earlier.raised_ms if earlier else alarm.raised_ms,
            end_ms=None if alarm.active else alarm.cleared_ms or entry.time_ms,
            message=alarm.explanation.message,
            called=entry.announced or bool(earlier and earlier.called),
        )
    return episodes
