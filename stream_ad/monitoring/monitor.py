"""The Monitor: readings, commands and ticks in; scores and alarm transitions out."""

from collections.abc import Collection, Iterable
from dataclasses import replace

from stream_ad.alarms.commands import ENGINEERS_ACTIONS, NO_SUCH_ASSET, Command
from stream_ad.alarms.records import Alarm, Transition
from stream_ad.arrays import Integers
from stream_ad.errors import StreamAdError
from stream_ad.monitoring import commands
from stream_ad.monitoring.alarming.announcing import RowNews, announce
from stream_ad.monitoring.alarming.clock_notices import clock_news
from stream_ad.monitoring.alarming.describing import UnitChanges, describe_findings
from stream_ad.monitoring.alarming.explanations import no_data
from stream_ad.monitoring.assets import NO_ASSET
from stream_ad.monitoring.dispatch import dispatch
from stream_ad.monitoring.engineering import carrying_out, exporting
from stream_ad.monitoring.fleet import Fleet
from stream_ad.monitoring.input.row_batch import RowBatch
from stream_ad.monitoring.input.screening import Screened
from stream_ad.monitoring.input.text_values import sift
from stream_ad.monitoring.learning.warm_up import WarmUp
from stream_ad.monitoring.models.model_file import AssetModel
from stream_ad.monitoring.reporting import split_by_width, tabulate
from stream_ad.monitoring.sensors.crowding import batches_of
from stream_ad.monitoring.set_clocks import by_clock, follow_clocks
from stream_ad.monitoring.snapshots.restoring import restore_snapshot
from stream_ad.monitoring.snapshots.saving import save_snapshot
from stream_ad.readings import Readings
from stream_ad.results import HealthReview, Refusal, Results, Scores, Status
from stream_ad.settings import Settings


class Monitor:
    """Watches any number of assets. A new one needs no configuration.

    An asset's results are a function of its own readings, commands and ticks: not of how they were batched, of the
    other assets, or of the wall clock. Not safe to share between threads.
    """

    def __init__(self, settings: Settings | None = None, *, reorder: bool = False) -> None:
        """With `reorder`, the live rows of an asset that sends them out of order wait for their turn.

        They then come back from a later call of `process` or `release`, with a `source` of -1.
        """
        self._fleet = Fleet(settings or Settings())
        self._reorders = reorder

    @property
    def assets(self) -> Collection[str]:
        return self._fleet.assets.ids.keys()

    def process(self, readings: Readings) -> Results:
        """Score the rows, and learn those whose quarantine ends."""
        fleet = self._fleet
        sifted = sift(fleet.assets, readings)
        results = Results(left_out=sifted.left_out)
        refusals: list[Refusal] = []
        for as_sent, unit_changes in batches_of(fleet, sifted.readings, refusals):
            fleet.named_states.note(fleet.assets, sifted)
            batch = fleet.described.only_valid(fleet.assets, as_sent)
            if self._reorders and batch.live:
                batch = fleet.reordering.in_order(fleet.waiting_rows, batch)
            self._screen(batch, unit_changes, results)
        results.refusals.extend(sifted.explained(refusals))
        return results

    def release(self, clock_ms: int, assets: Iterable[str] | None = None) -> Results:
        """Score the rows of all assets, or of these, that have waited long enough. Call it before each `tick`."""
        fleet = self._fleet
        results = Results()
        for batch in fleet.reordering.due(fleet.waiting_rows, fleet.assets, self._ids(assets), clock_ms):
            self._screen(batch, {}, results)
        return results

    def _screen(self, batch: RowBatch, unit_changes: UnitChanges, results: Results) -> None:
        """Set aside the rows with wrong times, and watch the others. A clock that has been set parts the batch."""
        fleet = self._fleet
        if not len(batch.owner):
            return
        ignored = fleet.alarms.ignored_sensors(fleet.assets, batch)
        for screened in by_clock(fleet.screening.screen(batch, ignored)):
            follow_clocks(fleet, screened)
            self._watch(screened, unit_changes, results)

    def _watch(self, screened: Screened, unit_changes: UnitChanges, results: Results) -> None:
        fleet = self._fleet
        batch, heard = screened.batch, screened.heard
        selected, switches = fleet.stops.withhold(fleet.assets, batch, heard)
        fleet.named_states.warn_when_due(fleet.assets, batch, heard)

        breaches = fleet.plain_limits.follow(fleet.assets, batch, heard, selected)
        dispatched = dispatch(fleet, batch, selected)

        on_clocks = clock_news(screened)
        found = on_clocks.findings + breaches + dispatched.findings
        findings = describe_findings(fleet.described, fleet.assets, batch, found, unit_changes)
        news = RowNews(on_clocks.gaps, switches, findings, on_clocks.remarks + dispatched.remarks)
        results.transitions.extend(announce(fleet.alarms, batch, heard, news))
        table = tabulate(fleet.assets, batch, selected, dispatched)
        fleet.named_states.blank_text(table.actual)
        fleet.statuses.note(batch, heard, table.status)
        for scores in split_by_width(fleet.assets, fleet.described, batch, table):
            results.scores.append(_with_reviews(scores, dispatched.reviews) if dispatched.reviews else scores)

    def expect_earlier_clock(self, asset: str) -> None:
        """Say that a recorded asset's clock was set back after its last row, so that none is spent on finding out."""
        for asset_id in self._ids([asset]).tolist():
            self._fleet.screening.clocks.vouched_for[asset_id] = True

    def apply(self, command: Command, clock_ms: int, model: bytes | None = None) -> list[Transition]:
        """Carry out or refuse a command; either way a transition carries it. A repeated one gives none.

        A deployment needs its `model`: the bytes of a model file that holds one asset's.
        """
        if command.action in ENGINEERS_ACTIONS:
            return carrying_out.carry_out(self._fleet, command, clock_ms, model)
        return commands.apply(self._fleet, command, clock_ms)

    def refuse(self, command: Command, clock_ms: int, reason: str) -> list[Transition]:
        """Enter in the journal that a command was not carried out, such as a deployment whose model never came."""
        return carrying_out.refuse(self._fleet, command, clock_ms, reason)

    def export_model(self, asset: str) -> AssetModel:
        """A copy of the model that watches an asset. Raises `StreamAdError` if it has none that could be deployed."""
        if asset not in self._fleet.assets.ids:
            raise StreamAdError(NO_SUCH_ASSET)
        return exporting.export_model(self._fleet, self._fleet.assets.ids[asset])

    def tick(self, clock_ms: int, assets: Iterable[str] | None = None) -> list[Transition]:
        """Tell all assets, or these, the log's time: shelves expire and silence is noticed."""
        book, silence = self._fleet.alarms, self._fleet.silence
        asset_ids = self._ids(assets)
        transitions = []
        for asset_id in asset_ids[book.shelved[asset_ids]].tolist():
            with book.editing(asset_id) as alarms:
                transitions += alarms.expire_shelves(clock_ms)
        is_accounted_for = book.silent[asset_ids] | (self._reorders & self._fleet.waiting_rows.has(asset_ids))
        for asset_id in silence.overdue(asset_ids[~is_accounted_for], clock_ms).tolist():
            with book.editing(asset_id) as alarms:
                transitions += alarms.note(no_data(int(silence.heard_ms[asset_id])), clock_ms)
        return transitions

    def alarms(self) -> list[Alarm]:
        """Every alarm whose state is not `normal`."""
        by_asset = [self._fleet.alarms.of(asset_id).alarms for asset_id in self._ids(None).tolist()]
        return [alarm for alarms in by_asset for alarm in alarms.values() if alarm.state != "normal"]

    def statuses(self) -> dict[str, Status]:
        """What each asset is doing with its rows."""
        codes = self._fleet.statuses.latest.tolist()
        return {name: Status(codes[asset_id]) for name, asset_id in self._fleet.assets.ids.items()}

    def rows_until_fit(self, assets: Iterable[str]) -> dict[str, int]:
        """For those of these assets that are new or in a warm-up: the fewest rows after which a model is fitted.

        A fit costs as much as thousands of rows, so this lets a caller keep a call of `process` short.
        """
        registry, warm_ups = self._fleet.assets, self._fleet.warm_ups
        names = list(assets)
        asset_ids = registry.look_up(names)
        rows = {}
        for place in (asset_ids == NO_ASSET).nonzero()[0].tolist():
            rows[names[place]] = WarmUp().rows_to_fit(registry.configuration.for_asset(names[place]))
        asset_ids = asset_ids[asset_ids != NO_ASSET]
        for place, warm_up in warm_ups.among(asset_ids):
            rows[registry.names[asset_ids[place]]] = warm_up.rows_to_fit(registry.settings[asset_ids[place]])
        return rows

    def snapshot(self, assets: Iterable[str] | None = None) -> bytes:
        """The whole state of all assets, or of these."""
        return save_snapshot(self._fleet, self._ids(assets).tolist())

    def restore(self, snapshot: bytes) -> list[str]:
        """Add or replace a snapshot's assets, all or none. Returns a note for each that must learn again."""
        return restore_snapshot(self._fleet, snapshot)

    def take_over_alarms(self, published: Iterable[Alarm]) -> bool:
        """Take over the alarms that another Monitor raised on the same row under another id, and say if any was.

        An earlier release may have numbered or parted the faults otherwise, and operators know them by its ids.
        """
        taken_over = False
        for alarm in published:
            asset_id = self._fleet.assets.ids.get(alarm.asset)
            if asset_id is not None:
                with self._fleet.alarms.editing(asset_id) as alarms:
                    taken_over |= alarms.take_over(alarm)
        return taken_over

    def forget(self, assets: Iterable[str]) -> None:
        """Drop assets that another Monitor now watches. Their alarms are left as they are."""
        for asset_id in set(self._ids(assets).tolist()):
            self._fleet.remove(asset_id)

    def _ids(self, assets: Iterable[str] | None) -> Integers:
        """The ids of all assets, or of those of these that are known."""
        registry = self._fleet.assets
        asset_ids = registry.look_up(list(registry.ids if assets is None else assets))
        known: Integers = asset_ids[asset_ids != NO_ASSET]
        return known


def _with_reviews(scores: Scores, reviews: Iterable[HealthReview]) -> Scores:
    """The scores, with those of a batch's reviews that are of their assets."""
    assets = set(scores.assets)
    return replace(scores, reviews=tuple(review for review in reviews if review.asset in assets))
