"""InfluxDB 2.x and 3, against stand-ins that answer as their documentation and source say. These need no server."""

import json
import traceback
from contextlib import closing, contextmanager

import pytest

from stream_ad.cli.checks.influx import check_influx
from stream_ad.settings import Settings
from stream_ad.settings.storage import InfluxSettings
from stream_ad.storage.influx import InfluxStore
from stream_ad.storage.store import StoreUnavailable
from tests.console.staged import staged
from tests.storage.receiver import receiver
from tests.storage.results import scores

TOKEN = "s3cret-t0ken=="
BAD = b"score,asset=bad"
ROWS = [scores(range(40)), scores([0, 1], assets=["bad"]), scores(range(40), assets=["belt"])]


class Version2:
    """The asset `bad` has a type conflict, so the rest of its request is written."""

    def __init__(self):
        self.buckets, self.points = set(), set()

    def __call__(self, request):
        if request.headers["Authorization"] != f"Token {TOKEN}":
            return 401, {"code": "unauthorized", "message": "unauthorized access"}
        if request.path == "/api/v2/orgs":
            return 200, {"orgs": [{"id": "0a1", "name": request.query["org"]}]}
        if request.path == "/api/v2/buckets":
            assert json.loads(request.body)["orgID"] == "0a1"
            self.buckets.add(json.loads(request.body)["name"])
            return 201, {"id": "0b2"}
        assert request.path == "/api/v2/write"
        return self.write(request.query, request.body.splitlines())

    def write(self, query, lines):
        if "org" not in query:
            return 400, {"code": "invalid", "message": "Please provide either orgID or org"}
        if query["bucket"] not in self.buckets:
            return 404, {"code": "not found", "message": f'bucket "{query["bucket"]}" not found'}
        if not lines:
            return 400, {"code": "invalid", "message": "writing requires points"}
        good = [line for line in lines if not line.startswith(BAD)]
        self.points.update(good)
        message = (
            f"failure writing points to database: partial write: field type conflict dropped={len(lines) - len(good)}"
        )
        return (204, "") if good == lines else (422, {"code": "unprocessable entity", "message": message})


class Version3(Version2):
    """One bad point refuses its whole request, and so does a body past the limit."""

    def write(self, query, lines):
        self.buckets.add(query["bucket"])
        if not lines:
            return 400, "incoming write was empty"
        if len(lines) > 30:
            return 413, "max request size exceeded"
        if any(line.startswith(BAD) for line in lines):
            return 400, {"error": "parsing failed for write_lp endpoint", "data": {}}
        self.points.update(lines)
        return 204, ""


@contextmanager
def connected(answer, **settings):
    with receiver(answer) as server:
        given = {"url": server.url, "token": TOKEN, "org": "acme", "bucket": "plant", **settings}
        with closing(InfluxStore(InfluxSettings(**given))) as store:
            yield store


@pytest.mark.parametrize("version", [Version2, Version3])
def test_the_bucket_is_created_and_bad_points_cost_no_others(version):
    with connected(server := version(), token=TOKEN + "\n") as store:
        assert store.prepare().endswith("takes writes to plant")
        assert server.buckets == {"plant"}
        assert sum(rejection.points for rejection in store.write_scores(ROWS)) == 2
    assert sum(point.startswith(b"score") for point in server.points) == 80


def test_a_query_names_the_bucket_and_carries_the_token():
    seen = []
    with connected(lambda request: seen.append(request) or (200, {"results": [{"statement_id": 0}]})) as store:
        assert store.latest_scores() == {}
    assert (seen[0].path, seen[0].query["db"], seen[0].headers["Authorization"]) == (
        "/query",
        "plant",
        f"Token {TOKEN}",
    )


@pytest.mark.parametrize(("settings", "advice"), [({"org": None}, "influx.org"), ({"token": "other"}, "influx.token")])
def test_a_wrong_setting_keeps_the_points(settings, advice):
    with connected(Version2(), **settings) as store, pytest.raises(StoreUnavailable, match=advice):
        store.write_scores(ROWS)


@pytest.mark.parametrize(
    "reply",
    [
        (400, "<html>Error parsing the request</html>"),
        (302, "", ("Location", "/login")),
        (200, "<html>Please sign in</html>"),
        (403, {"message": f"the token {TOKEN} may not write"}),
        (422, {"error": "Adding a new database would exceed limit of 5 databases"}),
        (500, {"error": "engine: cache-max-memory-size exceeded"}),
        (503, "no server\nis available"),
    ],
)
def test_a_reply_that_blames_no_point_keeps_them_all(reply):
    with connected(lambda _: reply) as store, pytest.raises(StoreUnavailable, match=str(reply[0])) as caught:
        store.write_scores(ROWS)
    assert "\n" not in str(caught.value)
    assert TOKEN not in "".join(traceback.format_exception(caught.value))


@pytest.mark.parametrize("error", ["database not found: plant", "default retention policy not set for: plant"])
def test_a_token_that_only_writes_fails_the_check_and_the_console_says_why(error):
    def answer(request):
        if request.path != "/query":
            return 204, ""
        reads = request.headers["Authorization"] == "Token reads"
        return 200, {"results": [{"series": [{}]} if reads else {"error": error}]}

    with receiver(answer) as server:
        influx = {"url": server.url, "token": TOKEN, "bucket": "plant"}
        with pytest.raises(StoreUnavailable, match="set STREAM_AD_INFLUX__READ_TOKEN"):
            check_influx(Settings(influx=influx))
        assert check_influx(Settings(influx=influx | {"read_token": "reads"})).endswith("lets them be read")
        assert server.requests[-3].headers["Authorization"] == f"Token {TOKEN}"
        with closing(InfluxStore(InfluxSettings(**influx))) as store, staged(store=store) as stage:
            failed = [stage.client.get(f"/api/{path}?asset=pump").json()["detail"] for path in ("trends", "values")]
            gaps = [stage.get(path)["gap"] for path in ("history", "load")]
    assert all("READ_TOKEN" in sentence for sentence in failed + gaps)


def test_a_proxy_that_takes_less_is_not_sent_too_much_again():
    with (
        receiver(lambda request: (413 if len(request.body) > 2**20 else 204, "")) as server,
        closing(InfluxStore(InfluxSettings(url=server.url))) as store,
    ):
        assert store.write_scores([scores(range(15_000))]) == []
        server.requests.clear()
        assert store.write_scores([scores(range(15_000))]) == []
    assert max(len(request.body) for request in server.requests) <= 2**20
    assert sum(len(request.body.splitlines()) for request in server.requests) == 15_000


def test_a_request_to_slow_down_is_passed_on():
    with connected(lambda _: (429, {}, ("Retry-After", 7))) as store, pytest.raises(StoreUnavailable) as caught:
        store.write_scores(ROWS)
    assert caught.value.retry_after_s == 7
