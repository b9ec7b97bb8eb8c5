"""`train` on the real topic and the real InfluxDB gives the model that the file does."""

from contextlib import closing

from stream_ad.monitoring.models.model_file import ModelFile
from stream_ad.settings.storage import InfluxSettings
from stream_ad.storage.influx_server import InfluxServer

SPAN = "--from", "2026-01-03", "--to", "2026-01-12"


def test_each_source_gives_the_same_model(trained, stream_ad, pump, kafka, influx, namespace, tmp_path, monkeypatch):
    pump = pump[:300].round(3).sort_index(axis=1)  # InfluxDB gives its fields in the order of the alphabet
    from_file = trained(pump, *SPAN)
    monkeypatch.setenv("STREAM_AD_KAFKA__PREFIX", namespace)
    monkeypatch.setenv("STREAM_AD_KAFKA__PARTITIONS", "1")
    stream_ad("replay", "pump.csv", "--speed", "max", "--brokers", kafka.address)
    with closing(InfluxServer(InfluxSettings(url=influx.url, database=namespace, timeout_s=60))) as historian:
        fields = (",".join(f"{name}={value}" for name, value in row.items()) for _, row in pump.iterrows())
        historian.write(f"pump {each} {time.value}" for time, each in zip(pump.index, fields, strict=True))

    servers = "--brokers", kafka.address, "--influx-url", influx.url
    for source in ("kafka:", f"influx:{namespace}/pump"):
        stream_ad("train", source, *SPAN, *servers, "--measure", "none", "--out", "other.model")
        assert ModelFile.read(tmp_path / "other.model").models == {"pump": from_file}
