import pytest

from stream_ad import Settings, StreamAdError


@pytest.fixture
def config(tmp_path):
    def write(text):
        (tmp_path / "plant.toml").write_text(text, encoding="utf-8")
        return tmp_path / "plant.toml"

    return write


def test_flags_beat_the_environment_which_beats_the_file(config, monkeypatch):
    file = config("\ufeffversion = 1\r\n[monitor]\r\nwarmup = 100\r\nseed = 1\r\nraise_after = 9\r\n")
    monkeypatch.setenv("STREAM_AD_MONITOR__WARMUP", "200")
    monkeypatch.setenv("STREAM_AD_MONITOR__SEED", "2")
    monitor = Settings.load(file, monitor={"warmup": 300, "seed": None}).monitor
    assert (monitor.warmup, monitor.seed, monitor.raise_after) == (300, 2, 9)


def test_overrides_add_up_and_the_last_wins(config):
    settings = Settings.load(config('[assets."pump-*"]\nwarmup = 50\nt2.lags = 2\n[assets."*-7"]\nwarmup = 70'))
    chosen = [settings.for_asset(name) for name in ("pump-1", "pump-7", "fan")]
    assert [(monitor.warmup, monitor.t2.lags) for monitor in chosen] == [(50, 2), (70, 2), (1000, 1)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[monitor]\nwarm_up = 5", "monitor: unknown key 'warm_up'; did you mean 'warmup'"),
        ("[kafak]", "did you mean 'kafka'"),
        ('[assets."a*"]\nwarmup = 2', r'assets."a\*": warmup: Input should be greater than or equal to 30'),
        ("version = 2", "version: Input should be 1"),
        ("monitor = [", "cannot read the configuration .*plant.toml"),
    ],
)
def test_a_mistake_is_named(config, text, message):
    with pytest.raises(StreamAdError, match=message):
        Settings.load(config(text))


@pytest.mark.parametrize("variable", ["STREAM_AD_KAFKA_BROKERS", "STREAM_AD_KAFAK__BROKERS"])
def test_a_mistyped_variable_is_refused(monkeypatch, variable):
    monkeypatch.setenv("STREAM_AD_CONSOLE_PORT", "tcp://127.0.0.1:8050")  # as Kubernetes sets for a service
    Settings.load()
    monkeypatch.setenv(variable, "127.0.0.1:9092")
    with pytest.raises(StreamAdError, match="did you mean STREAM_AD_KAFKA__BROKERS"):
        Settings.load()


def test_a_decimal_comma_is_refused_with_the_right_spelling():
    with pytest.raises(StreamAdError, match=r"high: Input should be a valid number, such as 0\.5"):
        Settings.load(monitor={"sensors": {"flow": {"high": "0,5"}}})
