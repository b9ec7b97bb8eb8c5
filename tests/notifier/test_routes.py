"""Who hears of what, and when. Times are seconds."""

import pytest

from consumers.notifier.people import pending
from consumers.notifier.people.pending import PendingCalls, Position
from consumers.notifier.people.routing import subscriptions
from consumers.notifier.people.wording import bulletin_text
from stream_ad import Settings, StreamAdError
from stream_ad.alarms.records import Explanation
from stream_ad.broker import Partition, Topic
from tests.storage.results import T0, transition

PARTITION = Partition(Topic.alarms, 0)
AT_ONCE = {"to": "ops"}
ESCALATED = {"escalate_to": "ops", "escalate_after_s": 900}
LINE = [f"pump-{number}" for number in range(200)]


class Timeline:
    """One recipient's view of a journal."""

    def __init__(self, *routes, **settings):
        named = {f"route{number}": route for number, route in enumerate(routes)}
        notifier = {"recipients": {"ops": "unused"}, "routes": named, "console_url": "https://console.example/#/alarms"}
        self.settings = Settings(notifier=notifier, **settings)
        [self.subscription] = subscriptions(self.settings)
        self.journal = []
        self.pending = PendingCalls(self.subscription, self.settings.notifier)

    def at(self, second, event="raised", *, dated=None, escalated=False, **alarm):
        entry = transition(len(self.journal) + 1, second if dated is None else dated, event, **alarm)
        position = Position(PARTITION, len(self.journal), T0 + second * 1000)
        self.journal.append((entry.model_copy(update={"escalated": escalated}), position))
        self.pending.see(*self.journal[-1])

    def texts(self, second):
        """The messages that go out at this time."""
        texts = []
        while bulletin := self.pending.due(T0 + second * 1000):
            texts.append(bulletin_text(bulletin, self.subscription, self.settings))
            self.pending.sent(bulletin, T0 + second * 1000)
        return texts

    def titles(self, second):
        return [text.title for text in self.texts(second)]

    def restart(self):
        committed = self.pending.first_offsets().get(PARTITION, len(self.journal))
        self.pending = PendingCalls(self.subscription, self.settings.notifier)
        for entry, position in self.journal[committed:]:
            self.pending.see(entry, position)


def test_a_recipient_hears_once_of_what_any_of_its_routes_covers():
    north = AT_ONCE | {"branches": ["/north/"], "kinds": "anomaly"}
    plant = Timeline(north, AT_ONCE | {"least_priority": "high"})
    plant.at(0, asset="north/line/a")
    plant.at(0, asset="north/b", priority="high")
    plant.at(0, asset="north/c", kind="limit")
    plant.at(0, asset="northeast/d", priority="medium")
    plant.at(0, asset="south/e", kind="limit", priority="high")
    assert [title.split(":")[0] for title in plant.titles(0)] == ["north/line/a", "north/b", "south/e"]


def test_only_calls_are_told():
    plant = Timeline(AT_ONCE)
    plant.at(0)
    assert len(plant.titles(0)) == 1
    plant.at(1, "updated")
    plant.at(2, "applied", state="acknowledged")
    assert plant.titles(2) == []
    plant.at(3, "worsened")
    assert plant.texts(3)[0].lines[1].endswith("It has worsened.")
    plant.at(4, "cleared")
    assert plant.titles(4) == []


def test_an_alarm_that_rises_into_a_route_unannounced_is_told():
    plant = Timeline(AT_ONCE | {"least_priority": "high"})
    plant.at(0, priority="medium")
    plant.at(5, "updated", priority="high", escalated=True)
    assert plant.titles(5) == ["pump: anomaly, high priority"]


def test_a_message_has_the_plants_time_and_a_link():
    plant = Timeline(AT_ONCE, monitor={"timezone": "Europe/Berlin"}, assets={"us/*": {"timezone": "America/Chicago"}})
    sentence = Explanation(message="flow is low since 2026-03-01 07:59:52 UTC")
    plant.at(0, asset="north/pump #1 & 2", explanation=sentence)
    plant.at(0, asset="us/fan", explanation=sentence)
    berlin, chicago = plant.texts(0)
    assert berlin.lines == [
        "flow is low since 2026-03-01 08:59:52 CET.",
        "Raised 2026-03-01 09:00:00 CET.",
        "Branch: north",
    ]
    assert berlin.link == "https://console.example/#/asset?name=north%2Fpump%20%231%20%26%202"
    assert chicago.lines[0].endswith("01:59:52 CST.")


def test_a_late_message_says_what_has_become_of_the_alarm():
    plant = Timeline(AT_ONCE)
    plant.at(0)
    plant.at(60, "applied", state="acknowledged")
    [late] = plant.texts(3600)
    assert late.lines[1].endswith("It has since been acknowledged.")


def test_the_alarms_of_an_old_recording_are_not_told(caplog):
    plant = Timeline(AT_ONCE)
    plant.at(0, asset="replayed", dated=-2 * 86_400)
    plant.at(0, asset="scored-late", dated=-3 * 3600)
    assert plant.titles(0) == ["scored-late: anomaly, low priority"]
    assert "notifier.max_age_s" in caplog.text


def test_a_flood_is_one_digest_a_period_until_it_is_calm():
    plant = Timeline(AT_ONCE)
    sent = []
    for second in range(0, 2000, 10):
        if second <= 500 or second == 1500:
            plant.at(second, asset=f"pump-{second}")
        sent += [(second, title.split(",")[0].split(":")[0]) for title in plant.titles(second)]
    singles = [(second, f"pump-{second}") for second in range(0, 60, 10)]
    assert sent == [*singles, (350, "30 alarms"), (650, "15 alarms"), (1500, "pump-1500")]


def test_a_more_urgent_alarm_does_not_wait_for_the_next_digest_and_heads_it():
    plant = Timeline(AT_ONCE)
    for asset in LINE[:100]:
        plant.at(0, asset=asset)
    assert plant.titles(0) == ["100 alarms, the most urgent on pump-0"]
    for asset in LINE[100:]:
        plant.at(10, asset=asset)
    assert plant.titles(10) == []
    plant.at(20, asset="boiler", priority="high")
    [digest] = plant.texts(20)
    assert digest.lines[0] == "By priority: 1 high, 100 low."
    assert (digest.listing[0].split(":")[0], digest.listing[-1]) == ("boiler", "And 91 more.")
    plant.at(30, asset="kiln", priority="high")
    assert (plant.titles(319), plant.titles(320)) == ([], ["kiln: anomaly, high priority"])


def test_a_digest_that_was_being_gathered_survives_a_restart():
    plant = Timeline(AT_ONCE)
    for second, assets in (0, LINE[:10]), (10, LINE[10:17]):
        for asset in assets:
            plant.at(second, asset=asset)
        plant.titles(second)
    plant.restart()
    assert plant.titles(20) == ["7 alarms, the most urgent on pump-10"]


def test_alarms_beyond_the_bound_are_still_counted(monkeypatch):
    monkeypatch.setattr(pending, "MOST_PENDING", 50)
    plant = Timeline(AT_ONCE)
    for asset in LINE:
        plant.at(0, asset=asset)
    assert plant.titles(0) == ["200 alarms, the most urgent on pump-150"]


def test_a_silent_link_is_one_message_also_when_a_slow_asset_joins_it():
    plant = Timeline(AT_ONCE)
    for number, asset in enumerate(LINE):
        plant.at(number // 20, asset=asset, kind="no_data")
    plant.at(10, asset="belt")
    assert plant.titles(14) == ["belt: anomaly, low priority"]
    assert plant.titles(15) == ["200 assets: no data, low priority"]
    plant.at(600, asset="slow", kind="no_data", since=-20)
    plant.at(600, asset="other", kind="no_data", since=570)
    assert plant.titles(615) == ["other: no data, low priority"]
    for asset in LINE:
        plant.at(4000, "shelf_expired", asset=asset, kind="no_data", announced=True)
    assert plant.titles(4015) == ["200 assets: no data, low priority"]


def test_an_alarm_escalates_once_at_its_time_also_across_restarts():
    plant = Timeline(ESCALATED)
    plant.at(0)
    plant.at(100, asset="fan")
    plant.at(200, "applied", asset="fan", state="acknowledged")
    plant.at(400, "worsened")
    plant.restart()
    assert plant.titles(899) == []
    assert plant.titles(900) == ["Not acknowledged: pump: anomaly, low priority"]
    plant.restart()
    assert plant.titles(9000) == []


@pytest.mark.parametrize("state", ["acknowledged", "shelved", "out_of_service", "normal", "returned", "suppressed"])
def test_only_an_alarm_that_still_calls_escalates(state):
    plant = Timeline(ESCALATED)
    plant.at(0)
    plant.at(899, "applied", state=state)
    assert plant.titles(900) == []
    assert plant.pending.first_offsets() == {}


def test_chatter_does_not_put_an_escalation_off():
    plant = Timeline(ESCALATED)
    for second in (0, 400, 800):
        plant.at(second)
        assert plant.titles(second + 50) == []
        if second < 800:
            plant.at(second + 100, "cleared")
    assert len(plant.titles(900)) == 1


@pytest.mark.parametrize(
    ("quiet", "event"), [("acknowledged", "worsened"), ("shelved", "shelf_expired"), ("suppressed", "unsuppressed")]
)
def test_the_time_to_acknowledge_begins_anew_when_an_alarm_calls_again(quiet, event):
    plant = Timeline(ESCALATED)
    plant.at(0)
    plant.at(10, "applied", state=quiet)
    assert plant.titles(900) == []
    plant.at(1000, event, announced=quiet != "suppressed")
    assert (len(plant.titles(1899)), len(plant.titles(1900))) == (0, 1)


def test_an_outage_escalates_as_one():
    plant = Timeline(ESCALATED)
    for number, asset in enumerate(LINE):
        plant.at(number // 20, asset=asset, kind="no_data")
    assert [title for second in range(895, 930) for title in plant.titles(second)] == [
        "Not acknowledged: 200 assets: no data, low priority"
    ]


def test_an_alarm_that_calls_again_while_its_message_is_on_its_way_is_told_again():
    plant = Timeline(AT_ONCE)
    plant.at(0)
    on_its_way = plant.pending.due(T0)
    plant.at(1, "worsened", priority="high")
    plant.pending.sent(on_its_way, T0 + 2000)
    assert plant.titles(2) == ["pump: anomaly, high priority"]


@pytest.mark.parametrize(
    ("notifier", "message"),
    [
        ("routes.a = {to = 'boss'}", "no recipient boss; set .* STREAM_AD_NOTIFIER__RECIPIENTS__BOSS"),
        ("routes.a = {to = 'ops', kinds = ['anomalies']}", "'anomalies' is no kind of alarm; there are anomaly"),
        ("routes.a = {branches = 'north'}", "needs to, escalate_to or both"),
        ("routes.a = {to = ['mailto://me:hunter2@plant.example']}", "is given a name under notifier.recipients"),
        ("recipients = {'mailto://me:hunter2@plant.example' = 'ops'}", "expected a name"),
        ("console_url = 'console.example'", "expected an address such as"),
    ],
)
def test_a_bad_route_is_refused_with_its_cause_and_no_secret(tmp_path, monkeypatch, notifier, message):
    monkeypatch.setenv("STREAM_AD_NOTIFIER__RECIPIENTS__OPS", "mailto://me:hunter2@plant.example")
    (config := tmp_path / "plant.toml").write_text(f"[notifier]\n{notifier}")
    with pytest.raises(StreamAdError, match=message) as refusal:
        subscriptions(Settings.load(config))
    assert "hunter2" not in str(refusal.value)
