"""Passes signed changes of cases on to their topic. A scorer keeps nothing of a case, and no model knows of one."""

from pydantic import SecretStr

from consumers.scorer.outbox import Outbox
from consumers.scorer.partitions import OwnedPartition
from stream_ad.broker import Record, Topic
from stream_ad.messages import cases
from stream_ad.messages.commands import SignedCommand
from stream_ad.messages.envelope import Unreadable


def enter_case_change(
    owned: OwnedPartition, record: Record, signed: SignedCommand, secret: SecretStr | None, outbox: Outbox
) -> None:
    """One that is unsigned, is unreadable or has no topic becomes a dead letter. A reread enters nothing again."""
    if not owned.is_scoring:
        return
    change_id = None
    try:
        change = cases.decode(signed.command)
        change_id = change.id
        signed.verify(secret)
        if Topic.cases not in owned.topic_ids:  # a write to it would stop all scoring
            raise Unreadable("cases", "Kafka has no topic of cases that the scorer's login may use")
    except Unreadable as why:
        outbox.add_dead_letter(owned, record, why, command_id=change_id)
    else:
        outbox.add_case_change(change)
