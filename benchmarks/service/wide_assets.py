"""How late a small asset's alarms come while wide assets of its own partition end their warm-up together.

    python -m benchmarks.service.wide_assets
    python -m benchmarks.service.wide_assets --sensors 300    # short

All assets report once a second. The small one has a fault every 20 s, and each wide one gets a fault soon after its
warm-up. The run ends when the last of those has been called, or after --seconds. The clock starts when a row is due
to be sent, and stops when a reader of committed records has its result.
"""

import sys
import time

import numpy as np

from benchmarks.service.rig import argument_parser, cpu_s, measured, resident_mb, rigged
from producers.simulator import Plant
from stream_ad import Readings
from stream_ad.broker import Topic
from stream_ad.messages import alarms, scores
from stream_ad.messages.readings import encode

TARGET_S = 3
SMALL, SMALL_SENSORS = "pump", 8
FAULTY_SENSOR = 5
FAULT_EVERY, FAULT_ROWS = 20, 2
ROWS_TO_GO = 3  # of the wide assets' warm-ups, when the live rows begin
WIDE_FAULT_FROM = 30  # the live row


class Scene:
    """Assets whose sensors follow a few common loads. Row 0 is the first live one."""

    def __init__(self, rig, wide_assets, sensors):
        self.wide = [f"turbine-{number}" for number in range(wide_assets)]
        self.first_ms = round(1000 * time.time())
        self._rig = rig
        self._random = np.random.default_rng(0)
        widths = dict.fromkeys(self.wide, sensors) | {SMALL: SMALL_SENSORS}
        self._loadings = {asset: self._random.normal(size=(3, width)) for asset, width in widths.items()}

    def send(self, asset, start, stop, fault=0):
        loadings = self._loadings[asset]
        values = 50 + self._random.normal(size=(stop - start, len(loadings))) @ loadings
        values += 0.3 * self._random.normal(size=values.shape)
        values[:, FAULTY_SENSOR] += fault
        sensors = [f"s{number}" for number in range(values.shape[1])]
        readings = Readings.of_asset(asset, sensors, self.first_ms + 1000 * np.arange(start, stop), values.round(3))
        self._rig.send(encode(readings, self._rig.settings.limits))

    def prime(self, scorer, warmup):
        self.send(SMALL, -2 * warmup, 0)
        for asset in self.wide:
            self.send(asset, ROWS_TO_GO - warmup, 0)
        self._rig.await_rows(scorer, "rows_total", 2 * warmup + len(self.wide) * (warmup - ROWS_TO_GO))

    def send_live(self, row):
        for asset in self.wide:
            self.send(asset, row, row + 1, fault=10 * (row >= WIDE_FAULT_FROM))
        self.send(SMALL, row, row + 1, fault=10 * (FAULT_EVERY - row % FAULT_EVERY <= FAULT_ROWS))


class Delays:
    """What a reader of the results sees, in seconds after the rows were due."""

    def __init__(self, scene):
        self.began = time.monotonic()
        self.small_rows = []
        self.small_alarms = []
        self.wide_alarms = {}  # by asset: the delay, and the sensor that was named first
        self._first_ms = scene.first_ms

    def see(self, topic, record):
        if topic == Topic.scores:
            batch = scores.decode(record.value)
            if SMALL in batch.assets:
                self.small_rows += map(self._delay_s, batch.times_ms[batch.owner == batch.assets.index(SMALL)])
        elif (entry := alarms.decode(record.value)).alarm.kind == "anomaly":
            if entry.alarm.asset == SMALL:
                self.small_alarms.append(self._delay_s(entry.time_ms))
            else:
                named = entry.alarm.explanation.message.split()[0]
                self.wide_alarms.setdefault(entry.alarm.asset, (self._delay_s(entry.time_ms), named))

    def _delay_s(self, time_ms):
        return time.monotonic() - self.began - (time_ms - self._first_ms) / 1000


def play(rig, scorer, scene, seconds):
    """Returns the delays, the first lines that /healthz answered, and the scorer's most memory."""
    answers, most_mb = set(), 0
    with rig.broker.read(rig.broker.ends(Topic.alarms) | rig.broker.ends(Topic.scores)) as reader:
        delays = Delays(scene)
        for row in range(seconds):
            scene.send_live(row)
            answers.add(scorer.get("/healthz").splitlines()[0])
            most_mb = max(most_mb, resident_mb(scorer))
            while time.monotonic() < delays.began + row + 1:
                for (topic, _), records in reader.poll(0.05).items():
                    for record in records:
                        delays.see(topic, record)
            if len(delays.wide_alarms) == len(scene.wide):
                break
    return delays, answers, most_mb


def main():
    parser = argument_parser(__doc__, assets=4)
    parser.add_argument("--sensors", type=int, default=1000, help="of each wide asset")
    parser.add_argument("--seconds", type=int, default=130, help="of live rows, at most")
    parser.add_argument("--snapshot-s", type=float, default=45)
    arguments = parser.parse_args()
    settings = f"kafka.partitions = 1\nscorer.snapshot_s = {arguments.snapshot_s}"
    with rigged(Plant(1), arguments.warmup, settings) as rig:
        scorer = rig.start("scorer", arguments.client)
        scene = Scene(rig, arguments.assets, arguments.sensors)
        scene.prime(scorer, arguments.warmup)
        delays, answers, most_mb = play(rig, scorer, scene, arguments.seconds)
        print(f"{cpu_s(scorer):.0f} s of the scorer's CPU; /readyz: {'ok' if scorer.ready() else 'not ready'}")
        sessions = measured(scorer, "scorer_sessions_total")
        scorer.stop()

    print(f"{arguments.assets} assets of {arguments.sensors:,} sensors with {arguments.client}")
    for name, own in (("rows' scores", delays.small_rows), ("alarm transitions", delays.small_alarms)):
        print(f"the small asset's {len(own):3} {name:18} median {np.median(own):.2f} s, worst {max(own):.2f} s")
    for asset, (delay_s, named) in delays.wide_alarms.items():
        print(f"{asset} named {named} after {delay_s:.0f} s")
    print(f"sessions: {sessions:.0f}; memory: {most_mb:,.0f} MB at most; /healthz: {' | '.join(sorted(answers))}")
    named_rightly = [named for _, named in delays.wide_alarms.values()] == [f"s{FAULTY_SENSOR}"] * arguments.assets
    met = max(delays.small_rows) < TARGET_S and sessions == 1 and named_rightly
    sys.exit(0 if met else f"MISSED: the target is {TARGET_S} s, in one session, with s{FAULTY_SENSOR} named")


if __name__ == "__main__":
    main()
