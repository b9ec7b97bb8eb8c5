"""Reads a partition's topics to their ends, a short poll at a time, for a scorer that takes it over."""

from collections.abc import Iterator, Mapping

from stream_ad.broker import Broker, Partition, Record

WAIT_S = 0.05


def first_offset(broker: Broker, partition: Partition) -> int:
    return broker.starts(partition.topic)[partition]


def polls_to_end(broker: Broker, offsets: Mapping[Partition, int]) -> Iterator[dict[Partition, list[Record]]]:
    """The polls of these partitions. No reader is opened if there is nothing to read."""
    if any(offset < broker.ends(partition.topic)[partition] for partition, offset in offsets.items()):
        with broker.read(offsets) as reader:
            while not reader.caught_up:
                yield reader.poll(WAIT_S)
