"""Reads a long table's values, where the text of some tags is a state and that of others is missing."""

from collections.abc import Sequence

import polars as pl

from stream_ad.aligning.state_tags import StateTags
from stream_ad.aligning.tags import Tag, TagRules, full_name
from stream_ad.recordings.layouts.numbers import BLANK_WORDS, NumberReader
from stream_ad.recordings.recordings import Recordings


class TagTexts:
    """Tells the recordings what their tags' text stands for, or that it was left out."""

    def __init__(self, recordings: Recordings, default_asset: str) -> None:
        self._texts = recordings.texts
        self._states = StateTags(recordings.settings, default_asset)
        self._rules = TagRules(recordings.settings.aligner.rules, default_asset)
        self._longest_name = recordings.settings.limits.name_length

    def read(
        self, reader: NumberReader, batch: pl.DataFrame, columns: Sequence[int], codes: pl.Series, tags: Sequence[Tag]
    ) -> pl.Series:
        """Each row's value, from the first of `columns` that has one. `codes` are the rows' places in `tags`."""
        codes = codes.cast(pl.Int64)
        of_states = [code for code in codes.unique() if self._states.has_tag(tags[code])] if self._states.in_use else []
        is_state = codes.is_in(of_states)
        others = batch.filter(~is_state) if of_states else batch
        numbers = others.select(pl.coalesce(reader.read(others, column) for column in columns)).to_series()
        if any(reader.texts.values()):
            self._note_left_out(others[str(columns[0])], numbers.is_null(), codes.filter(~is_state), tags)
        if not of_states:
            return numbers

        states = batch.filter(is_state)
        coded = states.select(pl.coalesce(reader.read_states(states, column, self._texts.coded) for column in columns))
        values = pl.repeat(None, len(batch), dtype=pl.Float64, eager=True)
        return values.scatter((~is_state).arg_true(), numbers).scatter(is_state.arg_true(), coded.to_series())

    def _note_left_out(self, cells: pl.Series, is_unread: pl.Series, codes: pl.Series, tags: Sequence[Tag]) -> None:
        unread = pl.DataFrame({"code": codes, "text": cells.cast(pl.String).str.strip_chars().str.head(40)})
        unread = unread.filter(is_unread & ~unread["text"].str.to_lowercase().is_in(BLANK_WORDS))
        counts = unread.group_by("code", "text", maintain_order=True).len()
        for (code,), own in counts.partition_by("code", as_dict=True, include_key=False).items():
            if len(full_name(tags[code])) <= self._longest_name and (target := self._rules.target(tags[code])):
                self._texts.note_left_out(target.sensor, own.iter_rows())
