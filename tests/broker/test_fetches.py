from hypothesis import given, settings
from hypothesis import strategies as st
from kafka.record.default_records import DefaultRecordBatch, DefaultRecordBatchBuilder

from stream_ad.broker.kafka.python.internals import unpack_batch

sizes = st.sampled_from([0, 1, 63, 64, 8191, 8192, 20_000])  # around each length of the number that gives the size
fields = st.none() | st.builds(lambda byte, size: bytes([byte]) * size, st.integers(0, 255), sizes)
records = st.tuples(sizes, st.integers(0, 2**42), fields, fields, st.sampled_from([[], [("trace", b"\x80\x80")]]))


@settings(derandomize=True, deadline=None, max_examples=100, database=None)
@given(st.lists(records, min_size=1, max_size=4), st.booleans(), st.booleans())
def test_a_batch_is_unpacked_as_the_library_does_it(written, brokers_clock, gzip):
    builder, offset = DefaultRecordBatchBuilder(2, int(gzip), False, -1, -1, -1, 10**7), -1
    for gap, time_ms, key, value, headers in written:
        builder.append(offset := offset + 1 + gap, time_ms, key, value, headers)
    built = builder.build()
    built[DefaultRecordBatch.ATTRIBUTES_OFFSET + 1] |= DefaultRecordBatch.TIMESTAMP_TYPE_MASK * brokers_clock

    expected = [(each.offset, each.timestamp, each.key, each.value) for each in DefaultRecordBatch(built)]
    assert unpack_batch(DefaultRecordBatch(built)) == expected
