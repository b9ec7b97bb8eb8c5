"""Parses the records of a Kafka record batch, in a fraction of the time that kafka-python takes.

A record is its length, a byte of attributes, its time and offset relative to the batch's, its key and its value, each
after its size, and headers. Every integer is a varint: seven bits to a byte, lowest first, with the top bit set in all
bytes but the last. The lowest bit of a varint is its sign, and a negative size stands for null.
"""

from stream_ad.broker.interface import Record


def parse_records(data: bytes, *, start: int, count: int, base_offset: int, time_ms: int) -> list[Record]:
    """The `count` records that begin at `start` in an uncompressed batch, all with the broker's time `time_ms`.

    Varints of the usual length are read in line, because five calls for each record would double the time.
    """
    records = []
    new_tuple = tuple.__new__  # skips the named tuple's constructor, which is written in Python
    position = start
    for _ in range(count):
        if data[position] > 127 >= data[position + 1]:
            length = (data[position] - 128) | (data[position + 1] << 7)
            position += 2
        else:
            length, position = _varint(data, position)
        end = position + (length >> 1)

        position += 2  # past the attributes and the first byte of the time, neither of which is needed
        while data[position - 1] > 127:
            position += 1

        offset_delta = data[position]
        if offset_delta < 128:
            position += 1
        else:
            offset_delta, position = _varint(data, position)

        key_size = data[position]
        if key_size < 128:
            position += 1
        else:
            key_size, position = _varint(data, position)
        if key_size & 1:
            key = None
        else:
            key_end = position + (key_size >> 1)
            key = data[position:key_end]
            position = key_end

        if data[position] > 127 >= data[position + 1]:
            value_size = (data[position] - 128) | (data[position + 1] << 7)
            position += 2
        else:
            value_size, position = _varint(data, position)
        value = None if value_size & 1 else data[position : position + (value_size >> 1)]

        records.append(new_tuple(Record, (base_offset + (offset_delta >> 1), time_ms, key, value)))
        position = end  # past the headers
    return records


def _varint(data: bytes, position: int) -> tuple[int, int]:
    """A varint of any length, with its sign still in the lowest bit, and the position after it."""
    value = shift = 0
    while (byte := data[position]) > 127:
        value |= (byte - 128) << shift
        shift += 7
        position += 1
    return value | (byte << shift), position + 1
