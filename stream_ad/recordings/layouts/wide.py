"""Reads wide tables, which have a column for each sensor."""

from collections import Counter
from functools import partial

import polars as pl

from stream_ad.errors import StreamAdError
from stream_ad.recordings.layouts.numbers import NumberReader
from stream_ad.recordings.layouts.roles import ColumnRoles
from stream_ad.recordings.layouts.timed_rows import timed_rows
from stream_ad.recordings.quantities.cells import Owners, QuantityReader
from stream_ad.recordings.quantities.ledger import Sensor, UnitLedger
from stream_ad.recordings.recordings import Recordings, SourceNotes
from stream_ad.recordings.statuses.columns import StatusColumns
from stream_ad.recordings.table import Table
from stream_ad.recordings.units import unit_columns, units_in_headings
from stream_ad.settings.sensor_names import is_named
from stream_ad.settings.states import all_state_names
from stream_ad.texts import SWITCH_WORDS
from stream_ad.wording import listed

LABEL_WORDS = (
    SWITCH_WORDS
    | dict.fromkeys(("fault", "faulty", "anomaly", "anomalous", "abnormal", "attack", "failure", "broken", "bad"), 1.0)
    | dict.fromkeys(("normal", "ok", "good", "healthy", "false alarm", "false_alarm"), 0.0)
)


def read_wide(
    table: Table, roles: ColumnRoles, default_asset: str, recordings: Recordings, notes: SourceNotes, ledger: UnitLedger
) -> NumberReader:
    """Add the table's rows to `recordings`, and return the number reader, which knows what it could not read.

    A column that turns out to hold no number is added to `roles.left_out`.
    """
    settings = recordings.settings.recording
    label_columns = {column for column in roles.values if recordings.is_label(table.names[column])}
    states = all_state_names(recordings.settings)
    state_columns = {column for column in roles.values if is_named(table.names[column], states)} - label_columns
    measured = [column for column in roles.values if column not in label_columns | state_columns]
    statuses = StatusColumns(table, measured, settings, is_timed=roles.time is not None)
    units_beside = unit_columns(table, measured, set(statuses.columns))
    no_sensors = {*statuses.columns, *units_beside.values()}
    roles.values = [column for column in roles.values if column not in no_sensors]
    names = [table.names[column] for column in roles.values]
    reader = NumberReader(table, roles.values, settings.decimal_mark)
    quantities = QuantityReader(ledger, reader, notes.name)
    present: Counter[int] = Counter()  # by column: its numbers
    filled_assets: set[str] = set()
    header_units = {table.names[column]: table.units[column] for column in roles.values if column in table.units}
    for batch in timed_rows(table, roles, settings, notes):
        if notes.within:
            assets = [default_asset] if roles.asset is None else batch[str(roles.asset)].unique()
            batch = batch.filter(notes.within.keep(batch["time_ms"].to_numpy(), assets))
            if batch.is_empty():
                continue
        batch = statuses.blank(batch)
        owning = pl.repeat(default_asset, len(batch), eager=True) if roles.asset is None else batch[str(roles.asset)]
        values = []
        for column in roles.values:
            if column in state_columns:
                numbers = reader.read_states(batch, column, recordings.texts.coded)
            elif column in label_columns:
                numbers = reader.read(batch, column, LABEL_WORDS)
            else:
                owners = Owners(owning, partial(_sensor, table.names[column]))
                read_plain = partial(reader.read, column=column)
                numbers = quantities.read(batch, column, units_beside.get(column), owners, read_plain)
            present[column] += numbers.count()
            values.append(numbers)
        rows = pl.DataFrame([batch["time_ms"], *values])
        by_asset = {default_asset: rows} if roles.asset is None else _split_by_asset(rows, owning)
        for asset, own_rows in by_asset.items():
            own_values = own_rows.drop("time_ms").to_numpy()
            if factors := ledger.header_factors(asset, header_units):
                own_values = own_values * [factors.get(name, 1.0) for name in names]
            recordings.add(asset, names, own_rows["time_ms"].to_numpy(), own_values)
        filled_assets.update(by_asset)

    units = units_in_headings(names) | header_units
    for asset in filled_assets:
        recordings.state_units(asset, units)
        for name, unit in header_units.items():
            ledger.census[asset, name].in_headers[unit] += 1
        for name in (table.names[column] for column in units_beside):
            for unit in ledger.census[asset, name].in_column:
                recordings.state_units(asset, {name: unit})
    if statuses.columns:
        notes.facts["status"] = f"of the values, in {listed(repr(table.title(column)) for column in statuses.columns)}"
    notes.warnings += statuses.warnings()

    if not filled_assets:
        return reader
    for column in roles.values:
        if reader.texts[column] and column not in label_columns:
            recordings.texts.note_left_out(table.names[column], reader.texts[column].items())
        if not present[column] and column not in statuses.blanked_columns:
            texts = reader.texts.pop(column)
            roles.left_out[column] = f"it holds only text, such as {next(iter(texts))!r}" if texts else "it is empty"
    has_numbers = any(present[column] for column in roles.values if column not in label_columns)
    if not (notes.within or has_numbers or quantities.has_found_units):
        if statuses.blanked_columns:
            raise statuses.only_bad_values()
        raise StreamAdError(f"none of its sensors' columns holds a number: {listed(names)}")
    return reader


def _sensor(name: str, asset: str) -> Sensor:
    return asset, name


def _split_by_asset(rows: pl.DataFrame, assets: pl.Series) -> dict[str, pl.DataFrame]:
    parts = rows.with_columns(asset=assets).partition_by("asset", as_dict=True, include_key=False)
    return {asset: own_rows for (asset,), own_rows in parts.items()}
