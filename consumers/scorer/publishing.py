"""What a partition puts in the outbox while it is scoring, and leaves out while it is read again."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray

from consumers.scorer.backlog import ReadingsRun
from consumers.scorer.outbox import Outbox
from consumers.scorer.partitions import OwnedPartition
from stream_ad.alarms.records import Transition
from stream_ad.broker import Broker, Record
from stream_ad.messages.envelope import Unreadable
from stream_ad.results import Results, Scores, Status

# The rule and the reason of the dead letter for a window that has a row with one of these statuses.
_OUT_OF_RANGE = {
    Status.far_future: ("limits.future_s", "a row is dated more than limits.future_s ahead of the broker's clock"),
    Status.far_past: ("far_past", "a row is dated before 1970"),
}


def publish(owned: OwnedPartition, transitions: Iterable[Transition], outbox: Outbox) -> None:
    """Put transitions in the outbox, unless they come from a reread and so were published before."""
    if owned.is_scoring:
        for transition in transitions:
            outbox.add_transition(owned, transition)


def publish_all(owned: OwnedPartition, results: Results, outbox: Outbox) -> None:
    """Put what a tick or a command has brought about in the outbox."""
    for scores in results.scores:
        outbox.add_scores(owned, scores, np.arange(len(scores.owner)))
    for transition in results.transitions:
        outbox.add_transition(owned, transition)


def publish_results(
    results: Results, runs: Sequence[ReadingsRun], publishing: Mapping[int, OwnedPartition], outbox: Outbox
) -> None:
    """Sort what a Monitor made of some runs back into their partitions. Only those in `publishing` get theirs."""
    counts = np.concatenate([run.readings.counts for run in runs])
    window_of_row = np.repeat(np.arange(len(counts)), counts)
    partition_of_window = np.repeat([run.partition for run in runs], [len(run.records) for run in runs])
    refused = {refusal.window: Unreadable(refusal.rule, refusal.reason) for refusal in results.refusals}

    @cache
    def partition_of_asset() -> dict[str, int]:
        return {asset: run.partition for run in runs for asset in run.readings.assets}

    for scores in results.scores:
        windows = window_of_row[scores.source]
        refused |= _out_of_range(scores, windows)
        if scores.source.min(initial=0) < 0:  # rows that have waited since an earlier call have no window
            partition_of_row = np.array([partition_of_asset()[asset] for asset in scores.assets])[scores.owner]
        else:
            partition_of_row = partition_of_window[windows]
        for partition in np.unique(partition_of_row).tolist():
            if partition in publishing:
                outbox.add_scores(publishing[partition], scores, np.flatnonzero(partition_of_row == partition))

    for transition in results.transitions:
        if owned := publishing.get(partition_of_asset()[transition.alarm.asset]):
            outbox.add_transition(owned, transition)
    for left_out in results.left_out:
        if partition_of_asset()[left_out.asset] in publishing:
            outbox.note_text(left_out)

    if refused:
        sent = [pair for run in runs for pair in zip(run.records, run.readings.assets, strict=True)]
        for window, why in sorted(refused.items()):
            if owned := publishing.get(int(partition_of_window[window])):
                record, asset = sent[window]
                outbox.add_dead_letter(owned, record, why, asset=asset)


def _out_of_range(scores: Scores, window_of_row: NDArray[np.intp]) -> dict[int, Unreadable]:
    """The windows that have a row with an impossible time, each with the reason for its dead letter."""
    return {
        window: Unreadable(rule, reason)
        for status, (rule, reason) in _OUT_OF_RANGE.items()
        for window in np.unique(window_of_row[(scores.status == status) & (scores.source >= 0)]).tolist()
    }


def keep_or_forward(broker: Broker, owned: OwnedPartition, record: Record, asset: str, outbox: Outbox) -> bool:
    """Whether the asset belongs to this partition. If it does not, the record is forwarded to its own."""
    own_partition = broker.partition_of(asset.encode())
    if own_partition == owned.partition:
        return True
    if owned.is_scoring:
        outbox.forward(owned, record, asset, own_partition)
    return False
