"""The order of a move. Each step can be repeated, and the last one, which makes the models live, is a transaction."""

from collections.abc import Callable

from consumers.scorer import service
from stream_ad.broker import Broker, Topic
from stream_ad.broker.embedded import EmbeddedBroker
from stream_ad.cli.moving.destination import Destination, saved_assets
from stream_ad.cli.moving.groups import sole_member
from stream_ad.cli.moving.journal import copy_cases, copy_current_alarms, copy_journal
from stream_ad.cli.moving.models import MovedSnapshots
from stream_ad.cli.moving.settling import READINGS, settled_manifest
from stream_ad.errors import StreamAdError
from stream_ad.settings import Settings
from stream_ad.wording import counted


def move_plant(log: EmbeddedBroker, kafka: Broker, settings: Settings, warn: Callable[[str], None]) -> str:
    """Carry the models, alarms, live settings, cases and journal to Kafka, and say what was done.

    No service may be running on the log. It keeps all that it has, so the plant can go back to it.
    """
    manifest = settled_manifest(log, settings)
    assets = saved_assets(log, READINGS.number, manifest)
    if not assets:
        raise StreamAdError(f"{log.path.parent} has no asset to move")
    move_id = f"move-{manifest.generation}"
    destination = Destination.look_at(kafka)
    if destination.has_taken(move_id):
        return f"The models of {counted(len(assets), 'asset')} were moved before, and are left as they are."
    destination.refuse_live_assets(assets)
    destination.refuse_running_scorers(settings)
    offsets = destination.next_offsets()

    entries = copy_journal(log, destination, settings)
    copy_cases(log, kafka)
    copy_current_alarms(log, destination)
    snapshots = MovedSnapshots(destination, offsets)
    snapshots.add_models(log, manifest, settings, warn)
    with sole_member(kafka, service.GROUP, Topic.readings) as consumer:
        has_scored = any((consumer.committed(partition) or 0) > offset for partition, offset in offsets.items())
        if has_scored or Destination.look_at(kafka) != destination:
            raise StreamAdError("a scorer was started on that Kafka during the move; stop it, and move again")
        consumer.transact(snapshots.manifest_messages(manifest, move_id), offsets)

    if late := log.ends(Topic.readings)[READINGS] - manifest.offset:
        warn(f"{counted(late, 'message')} reached the folder during the move, and stay there; stop their producer")
    return (
        f"Moved {counted(len(assets), 'asset')} to {counted(kafka.partitions, 'partition')}, with their models, "
        f"alarms, live settings and cases, and {counted(entries, 'transition')} of the journal."
    )
