"""What is particular to InfluxDB, against a real 1.x server."""

import time
from contextlib import closing
from urllib.parse import urlencode
from urllib.request import urlopen

import pytest

from stream_ad.cli.checks.influx import check_influx
from stream_ad.errors import StreamAdError
from stream_ad.settings import Settings
from stream_ad.settings.storage import InfluxSettings
from stream_ad.storage.influx import InfluxStore
from stream_ad.storage.influx_server import InfluxServer
from stream_ad.storage.line_protocol import score_lines, sensor_lines, transition_lines
from stream_ad.storage.store import StoreUnavailable
from tests.servers import free_port, new_influx, running
from tests.storage.receiver import self_signed
from tests.storage.results import T0, scores, transition


@pytest.fixture
def server(influx_settings):
    with closing(InfluxServer(influx_settings)) as server:
        yield server


@pytest.fixture
def store(influx_settings):
    with closing(InfluxStore(influx_settings)) as store:
        yield store


def administer(url, statement):
    with urlopen(f"{url}/query", urlencode({"q": statement}).encode()) as reply:
        assert b'"error"' not in (answer := reply.read()), answer


def refusal(**settings):
    with pytest.raises(StoreUnavailable) as caught, closing(InfluxStore(InfluxSettings(**settings))) as store:
        store.write_scores([scores([0])])
    return str(caught.value)


def test_the_layout_stays_as_released():
    rows = scores([0], 1.1, assets=["pump 7"], sensors=["load %"], alarm=True, actual=20.1)
    assert score_lines(rows) == [
        r'score,asset=pump\ 7 t2=1.1,rcae=0.55,score=1.1,alarm=1,change=0,mode=1,status="watching",sensors="load %"'
        " 1772352000000000000"
    ]
    assert sensor_lines(rows) == [r"sensor,asset=pump\ 7,sensor=load\ % actual=20.1,expected=21.0 1772352000000000000"]
    (line,) = transition_lines([transition(3)])
    assert line.startswith(
        'alarm,asset=pump,kind=anomaly sequence=3,event="raised",announced=1,id="anomaly-0",state="unacknowledged",'
        r'active=1,priority="low",message="flow is 4.1 below the expected 32.0",record="{\"version\":1,'
    )
    assert line.endswith('}" 1772352000000000003')


@pytest.mark.parametrize("number", [0, -1.2345678e-30, 0.099999994, 1234.5678, 3e38])
def test_a_score_of_any_size_keeps_seven_digits(store, number):
    assert store.write_scores([scores([0], number)]) == []
    assert store.latest_scores()["pump"].score == pytest.approx(number, rel=6e-7, abs=0)


def test_numbers_are_float_fields(store, server):
    store.write_scores([scores([0], 2)])
    (series,) = server.query("SHOW FIELD KEYS FROM score")
    floats = dict.fromkeys(["t2", "rcae", "score", "alarm", "change", "mode"], "float")
    assert dict(series["values"]) == {**floats, "status": "string", "sensors": "string"}


def test_the_database_is_created_whatever_its_name_and_again_if_dropped(influx):
    with closing(InfluxStore(InfluxSettings(url=influx.url + "/", database='north "line" 1'))) as store:
        assert store.prepare() == f'InfluxDB at {influx.url} takes writes to north "line" 1'
        assert b"north" in urlopen(f"{influx.url}/query?q=SHOW+DATABASES").read()
        administer(influx.url, r'DROP DATABASE "north \"line\" 1"')
        assert store.write_scores([scores([0])]) == []
        assert list(store.latest_scores()) == ["pump"]


def test_a_line_that_cannot_be_parsed_costs_no_other(server):
    (rejection,) = server.write(["m v=1 1000000", "m v= 2000000", "m v=3 3000000"])
    assert rejection.points == 1
    assert server.query("SELECT v FROM m")[0]["values"] == [[1, 1], [3, 3]]
    assert [rejection.points for rejection in server.write(["bad", "worse"])] == [1, 1]


def test_a_type_conflict_costs_no_other_point(store, server):
    server.write([f'score,asset=foreign rcae="text" {T0}000000'])
    (rejection,) = store.write_scores([scores([1, 2, 3], learners=[[1, 1], [1, float("nan")], [1, 1]])])
    assert rejection.points == 2
    assert "type conflict" in rejection.reason
    assert store.latest_scores("pump")["pump"].time_ms == T0 + 2000


def test_points_older_than_the_retention_are_counted(influx, store, namespace):
    administer(influx.url, f"CREATE DATABASE {namespace} WITH DURATION 1d")
    now = round(time.time() - T0 / 1000)
    (rejection,) = store.write_scores([scores([now - 10**6, now - 10**6 + 1, now])])
    assert rejection.points == 2
    assert store.latest_scores()["pump"].time_ms == T0 + now * 1000


def test_an_error_inside_a_successful_reply_is_raised(store, server):
    store.write_scores([scores([0])])
    with pytest.raises(StoreUnavailable, match="retention policy not found"):
        server.query("SELECT * FROM absent.score")


def test_a_database_that_is_absent_is_not_taken_for_an_empty_one(store):
    with pytest.raises(StoreUnavailable, match=r"database not found.*check influx.database"):
        store.latest_scores()


def test_an_unreachable_server_gives_one_line_with_its_address():
    url = f"http://127.0.0.1:{free_port()}"
    assert refusal(url=url) == f"cannot reach InfluxDB at {url}: Connection refused"


def test_a_token_for_an_old_server_is_explained(influx):
    assert "before 1.8 takes no token" in refusal(url=influx.url, token="s3cret")


def test_tls_a_login_and_a_small_body_limit(tmp_path):
    pem = self_signed(tmp_path)
    plain = new_influx(tmp_path / "influx")
    with running(plain):
        administer(plain.url, "CREATE USER plant WITH PASSWORD 's3:cret é' WITH ALL PRIVILEGES")
        for statement in (
            "CREATE DATABASE stream_ad",
            "CREATE USER pen WITH PASSWORD 'x'",
            "GRANT WRITE ON stream_ad TO pen",
        ):
            administer(plain.url, statement)
    options = f'auth-enabled = true\nhttps-enabled = true\nhttps-certificate = "{pem}"\nmax-body-size = 2000'
    with running(new_influx(tmp_path / "influx", options)) as influx:
        login = {"url": influx.url.replace("http", "https"), "username": "plant", "password": "s3:cret é"}
        with closing(InfluxStore(InfluxSettings(**login, ca_file=pem))) as store:
            assert store.write_scores([scores(range(100))]) == []
            assert len(store.score_trend("pump", T0, T0 + 99_000, 1000).times_ms) == 100
        assert check_influx(Settings(influx={**login, "ca_file": pem}))
        with pytest.raises(StoreUnavailable, match="that this user may read it"):
            check_influx(Settings(influx={**login, "username": "pen", "password": "x", "ca_file": pem}))
        assert "certificate verify failed" in refusal(**login)
        assert influx.url in refusal(**{**login, "url": influx.url})
        wrong = refusal(**{**login, "password": "hunter2"}, ca_file=pem)
        assert "401" in wrong and "influx.password" in wrong and "hunter2" not in wrong


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ({"url": "127.0.0.1:8086"}, "such as http://"),
        ({"url": "http://127.0.0.1:hunter2"}, "such as http://"),
        ({"url": "http://me:hunter2@127.0.0.1:8086"}, "user or password"),
        ({"url": "http://127.0.0.1:8086?p=hunter2"}, "no query"),
        ({"token": "hunter2\nmore"}, "one line"),
        ({"token": "hunter2", "username": "me"}, "not both"),
        ({"read_token": "hunter2", "username": "me"}, "not both"),
        ({"read_token": "hunter2\nmore"}, "one line"),
        ({"password": "hunter2"}, "needs a username"),
        ({"ca_file": "absent.pem"}, "influx.ca_file"),
    ],
)
def test_a_bad_setting_is_named_without_its_secret(table, cause):
    with pytest.raises(StreamAdError, match=cause) as caught:
        InfluxStore(Settings.load(influx=table).influx)
    assert "hunter2" not in str(caught.value)
