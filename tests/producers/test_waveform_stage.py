"""What the live stage holds back, on a clock of the test's own."""

from threading import Event

import numpy as np
import pytest

from producers.log import RecurringWarnings
from producers.runtime.runner import ProducerRunner
from producers.waveforms.intake import WaveformPiece
from producers.waveforms.stage import VibrationStage
from stream_ad import Producer, Settings, Waveform
from stream_ad.aligning.tag_values import TagValueColumns
from stream_ad.aligning.tags import TagTarget
from stream_ad.settings.vibration import VibrationSettings
from tests.producers.test_waveforms import START_MS, TONE, rows_of, stems

RATE_HZ = 1000
NOISE = np.random.default_rng(0).standard_normal(5 * RATE_HZ)


class Stage:
    def __init__(self):
        self.stage = VibrationStage(VibrationSettings(), RecurringWarnings())
        self.values = TagValueColumns()

    def at(self, clock_ms, length_ms=0, channel="x", receipts=()):
        """A piece that ends as it arrives, if it has a length. Returns the receipts that are passed."""
        target = TagTarget("fan", channel, None)
        piece = WaveformPiece(target, NOISE[:length_ms], RATE_HZ, clock_ms - length_ms, None, "fan", True)
        self.stage.add([piece] if length_ms else [], self.values, clock_ms)
        return self.stage.pass_receipts(list(receipts), clock_ms)

    @property
    def row_times(self):
        return sorted(set(self.values.times_ms))


def test_the_first_burst_is_one_row_like_the_next():
    stage = Stage()
    stage.at(5000, 5000)
    stage.at(12_500)
    assert stage.row_times == [5000]
    stage.at(65_000, 5000)
    assert stage.row_times == [5000, 65_000]


def test_a_backlog_of_bursts_is_a_row_each():
    stage = Stage()
    pieces = [
        WaveformPiece(TagTarget("fan", "x", None), NOISE, RATE_HZ, start_ms, None, "fan", True)
        for start_ms in (0, 60_000)
    ]
    stage.stage.add(pieces, stage.values, clock_ms=100_000)
    assert stage.row_times == [5000, 65_000]


def test_a_stream_in_long_pieces_is_cut_into_seconds_from_its_start():
    stage = Stage()
    stage.at(2000, 2000)
    stage.at(4000, 2000)
    assert stage.row_times == [1000, 2000, 3000, 4000]


def test_a_receipt_waits_for_the_block_of_the_samples_before_it():
    stage = Stage()
    first, second, third = Event(), Event(), Event()
    assert stage.at(400, 400, receipts=[first]) == []
    assert stage.at(800, 400, receipts=[second]) == []
    assert stage.at(1200, 400, receipts=[third]) == [first, second]
    assert stage.at(2000, 800) == [third]


def test_a_silent_channel_keeps_no_receipt_waiting():
    stage = Stage()
    receipt = Event()
    stage.at(700, 700)
    assert stage.at(1400, 700, receipts=[receipt]) == []
    assert stage.at(2500) == [receipt]


def test_samples_that_a_stop_leaves_in_no_row_are_not_acknowledged(caplog):
    whole, unfinished = Event(), Event()

    class Stream(Producer):
        def read(self):
            yield Waveform("fan/x", NOISE[:1000], RATE_HZ, "2026-03-01T00:00:00Z")
            yield whole
            assert whole.wait(30)
            yield Waveform("fan/x", NOISE[:300], RATE_HZ, "2026-03-01T00:00:01Z")
            yield unfinished

    ProducerRunner(Stream(), lambda messages: None, Settings(aligner={"wait_s": 0})).run(Event())
    assert not unfinished.is_set()
    assert "filled no block before a gap or the end; see vibration.block_s (300 so far)" in caplog.text


@pytest.mark.parametrize(("key", "names"), [("channel", (1, 2)), ("axis", "xy"), ("sensor", ("de", "nde"))])
def test_a_key_that_names_a_channel_does_so_in_every_message_and_merges_nothing(key, names, caplog):
    messages = [
        {"ts": START_MS + 1000 * second, "fs": len(TONE), key: name, "data": TONE}
        for second in range(4)
        for name in names
    ]
    rows, _ = rows_of(*messages)
    assert [(asset, stems(values)) for asset, _, values in rows] == [("fan", {f"data.{name}" for name in names})] * 4
    assert not caplog.text
    rows_of(*(message | {"temp": number} for number, message in enumerate(messages)))
    assert "several" in caplog.text
