"""Messages per CPU second when a backlog of single rows is drained from Kafka into InfluxDB, beside a plain loop.

    python -m benchmarks.service.draining
    python -m benchmarks.service.draining --assets 200 --warmup 100 --rounds 1    # short

Ours is the CPU time of the scorer's and the writer's processes. The loop reads the same messages with kafka-python and
json, scores them with river's `MinMaxScaler | HalfSpaceTrees`, and writes one point each with influxdb-client.
"""

import json
import sys
import time
from collections import defaultdict
from contextlib import closing

from influxdb_client import InfluxDBClient, Point
from kafka import KafkaConsumer, TopicPartition
from river import anomaly, preprocessing

from benchmarks.service.rig import LEARNING_ROWS, PATIENCE_S, argument_parser, cpu_s, measured, rigged
from producers.simulator import Plant
from stream_ad.broker import Topic

TARGETS = {"kafka-python": 3, "librdkafka": 5}
LOOP_MESSAGES = 20_000  # in each round
UNTIMED_ROWS = 32


class PlainLoop:
    """What one would write without stream-ad: consume, score with river, and write a point.

    It has one model for each kind of machine. One for each asset would be slower, and would not fit the cache.
    """

    def __init__(self, rig):
        self._rig = rig
        self._models = defaultdict(lambda: preprocessing.MinMaxScaler() | anomaly.HalfSpaceTrees(seed=0))
        self._consumer = KafkaConsumer(bootstrap_servers=rig.settings.kafka.brokers, max_poll_records=5000)
        self._influx = InfluxDBClient(rig.settings.influx.url)
        self._post("/query", {"q": "CREATE DATABASE plain"}, b"")

    def drain(self, offsets, count):
        """CPU seconds for each message, over at least `count` from these offsets."""
        starts = {
            TopicPartition(self._rig.broker.name(topic), partition): offset
            for (topic, partition), offset in offsets.items()
        }
        self._consumer.assign(list(starts))
        for partition, offset in starts.items():
            self._consumer.seek(partition, offset)
        done = 0
        began = time.process_time()
        while done < count:
            polled = (json.loads(record.value) for records in self._consumer.poll(1000).values() for record in records)
            lines = [self._line(reading) for reading in polled if "values" in reading]
            self._post("/write", {"db": "plain"}, "\n".join(lines).encode())
            done += len(lines)
        return (time.process_time() - began) / done

    def _line(self, reading):
        model = self._models[reading["asset"].partition("-")[0]]
        score = model.score_one(reading["values"])
        model.learn_one(reading["values"])
        point = Point("score").tag("asset", reading["asset"]).field("score", float(score))
        return point.time(reading["time"] * 1_000_000).to_line_protocol()

    def _post(self, path, parameters, body):
        self._influx.api_client.call_api(
            path, "POST", query_params=list(parameters.items()), header_params={"Content-Type": "text/plain"}, body=body
        )

    def close(self):
        self._consumer.close()
        self._influx.close()


def drain(rig, gateway, scorer, writer, rows):
    """The scorer's and the writer's CPU seconds for a message, over a backlog of `rows` of each asset.

    The backlog is sent in one transaction, so that all of it appears at once.
    """
    count = rows * rig.plant.size
    gateway.begin_transaction()
    rig.send((message for _ in range(rows) for message in rig.next_row()), gateway)
    stored = measured(writer, "writer_rows_total")
    scorer_before_s = cpu_s(scorer)
    writer_before_s = cpu_s(writer)
    gateway.commit_transaction(PATIENCE_S)
    rig.await_rows(writer, "writer_rows_total", stored + count)
    return (cpu_s(scorer) - scorer_before_s) / count, (cpu_s(writer) - writer_before_s) / count


def compare(rig, scorer, client, rounds):
    """Microseconds of CPU for a message, in the scorer, in the writer and in the plain loop.

    The services and the loop take turns, so that both meet the same machine. Their first turn is not timed.
    """
    writer = rig.start("writer", client)
    gateway = rig.producer({"transactional.id": "backlog", "transaction.timeout.ms": 600_000})
    gateway.init_transactions(PATIENCE_S)
    costs = []
    with closing(PlainLoop(rig)) as loop:
        for rows in (UNTIMED_ROWS, *[LEARNING_ROWS] * rounds):
            offsets = rig.broker.ends(Topic.readings)
            ours = drain(rig, gateway, scorer, writer, rows)
            costs.append((*ours, loop.drain(offsets, min(LOOP_MESSAGES, rows * rig.plant.size // 2))))
    writer.stop()
    return [1e6 * sum(column) / rounds for column in zip(*costs[1:], strict=True)]


def main():
    parser = argument_parser(__doc__, assets=1000, client=False)
    parser.add_argument("--rounds", type=int, default=3, help=f"each has {LEARNING_ROWS} rows of every asset")
    arguments = parser.parse_args()
    missed = []
    with rigged(Plant(arguments.assets, healthy_rows=None), arguments.warmup) as rig:
        for client, target in TARGETS.items():
            scorer = rig.start("scorer", client)
            if not rig.rows:
                rig.prime(scorer)
                print(f"timed over {arguments.rounds} cycles of learning, of {LEARNING_ROWS} rows an asset each")
            scoring, writing, plain = compare(rig, scorer, client, arguments.rounds)
            scorer.stop()
            ratio = plain / (scoring + writing)
            print(
                f"{client:13} {1e6 / (scoring + writing):7,.0f} messages a CPU second "
                f"(scorer {scoring:.1f} µs, writer {writing:.1f} µs); "
                f"plain loop {1e6 / plain:6,.0f} ({plain:.0f} µs); ratio {ratio:.1f}, target {target}",
                flush=True,
            )
            if ratio < target:
                missed.append(client)
    sys.exit(f"MISSED with {' and '.join(missed)}" if missed else 0)


if __name__ == "__main__":
    main()
