"""Messages through Apprise to a real SMTP server, and to chat and push services on loopback."""

import json
import logging
import ssl
import time
from contextlib import ExitStack, contextmanager

import pytest
from aiosmtpd.smtp import AuthResult
from apprise import NotifyBase

from consumers.notifier import notifiers
from consumers.notifier.people import repeats
from consumers.notifier.people.recipients import Recipient
from consumers.notifier.people.wording import MessageText
from consumers.notifier.webhook import Webhook
from stream_ad import Settings, StreamAdError
from stream_ad.broker import Topic
from stream_ad.broker.memory import MemoryBroker
from stream_ad.cli.checks.routes import branch_warnings, check_routes, send_test_notice
from stream_ad.clock import now_ms
from stream_ad.errors import TryLater
from stream_ad.settings.storage import InfluxSettings
from stream_ad.storage.influx_server import InfluxServer
from tests.notifier.mail import mail_address, mail_server
from tests.producers.certificates import certify
from tests.servers import free_port, wait_for
from tests.storage.receiver import receiver
from tests.storage.results import T0, transition
from tests.storage.services import journal, serving

HOSTILE = "Kühler 泵 <b>x</b> @everyone <!channel> [pay](http://evil.example) *now* =?utf-8?q?=0Aok?="
LINK = "https://console.example/#/asset?name=pump_1"
TEXT = MessageText(f"{HOSTILE}\r\nBcc: spy@evil.example\u202e", [f"{HOSTILE}\r\n.\r\n# end"], LINK, [], "high")
INVISIBLE = "\N{ZERO WIDTH SPACE}"


@pytest.fixture(autouse=True)
def _no_pause_between_messages(monkeypatch):
    monkeypatch.setattr(NotifyBase, "throttle", lambda *_, **__: None)
    monkeypatch.setattr("consumers.notifier.people.service._POLL_S", 0.02)


@pytest.fixture
def mailbox():
    with mail_server() as mailbox:
        yield mailbox


@pytest.fixture
def chat():
    with receiver(lambda _: (200, "{}")) as chat:
        chat.host = chat.url.removeprefix("http://")
        yield chat


def recipient(address):
    return Recipient("ops", Settings(notifier={"recipients": {"ops": address}}).notifier)


def just_now(sequence, event="raised", **alarm):
    return transition(sequence, (now_ms() - T0) // 1000, event, **alarm)


@contextmanager
def notifying(broker, **notifier):
    with ExitStack() as stack:
        services = notifiers(broker, Settings(notifier=notifier))
        yield {name: stack.enter_context(serving(service)) for name, service in services.items()}


def owes_nothing(broker, group):
    return group in broker.groups and broker.groups[group].committed == broker.ends(Topic.alarms)


@pytest.mark.parametrize("hostile", [HOSTILE, HOSTILE.removeprefix("Kühler 泵 ")])
def test_users_text_stays_text_in_a_mail(mailbox, hostile):
    recipient(mailbox.address).send(TEXT._replace(title=TEXT.title.replace(HOSTILE, hostile)))
    [mail] = mailbox.mails
    assert (mail.mailboxes, mail["Bcc"], mail.get_content_type()) == (["ops@plant.example"], None, "text/plain")
    assert mail["Subject"].replace(INVISIBLE, "") == f"{hostile} Bcc: spy@evil.example"
    assert mail.get_content().splitlines() == [f"{HOSTILE} . # end", "", LINK]


def test_users_text_stays_text_in_an_html_mail(mailbox):
    recipient(mailbox.address + "&format=html").send(TEXT)
    html = mailbox.mails[0].get_body(["html"]).get_content()
    assert "&lt;b&gt;x" in html
    assert "<b>" not in html


def test_users_text_calls_nobody_and_makes_no_link_in_a_chat(chat):
    recipient(f"mmost://{chat.host}/token").send(TEXT)
    shown = json.loads(chat.requests[0].body)["text"]
    assert not [
        active for active in ("@everyone", "<!channel", "<b>", "](http://evil", " *now", "\n#") if active in shown
    ]
    assert f"[Open the console]({LINK})" in shown
    assert HOSTILE in shown.replace(INVISIBLE, "").replace("\\", "")


def test_a_push_has_a_title_and_a_link(chat):
    recipient(f"ntfy://{chat.host}/plant?mode=private").send(TEXT)
    push = json.loads(chat.requests[0].body)
    assert push["title"].replace(INVISIBLE, "") == f"{HOSTILE} Bcc: spy@evil.example"
    assert LINK in push["message"]


def test_a_long_message_is_cut_to_what_its_service_takes_and_keeps_its_link(chat):
    recipient(f"mmost://{chat.host}/token").send(TEXT._replace(listing=["pump"] * 5000))
    [request] = chat.requests
    assert LINK in json.loads(request.body)["text"]
    assert len(json.loads(request.body)["text"]) <= 4000


def test_a_failure_is_told_by_its_cause_and_without_the_address(chat, caplog):
    caplog.set_level(logging.INFO)
    chat.answer = lambda request: (403, f"bad token in {request.path}")
    closed = f"127.0.0.1:{free_port()}"
    refusing = {"authenticator": lambda *_: AuthResult(success=False, handled=False), "auth_require_tls": False}
    with mail_server(**refusing) as guarded:
        causes = {
            f"mmost://{chat.host}/hunter2": "the server answered 403",
            f"mmost://{closed}/hunter2": "Connection refused",
            guarded.address.replace("://", "://me:hunter2@") + "&mode=insecure": "535.*credentials invalid",
        }
        for address, cause in causes.items():
            with pytest.raises(TryLater, match=f"cannot send to ops .*{cause}") as failure:
                recipient(address).send(TEXT)
            assert "hunter2" not in str(failure.value)
    assert "hunter2" not in caplog.text


def test_a_malformed_answer_does_not_put_an_address_in_the_log(chat, caplog):
    InfluxServer(InfluxSettings(url=chat.url)).close()  # as the writer beside it does; its client sets a level too
    chat.answer = lambda _: (200, "{}", ("no header", "at all"))
    recipient(f"mmost://{chat.host}/hunter2").send(TEXT)
    settings = Settings(notifier={"url": f"{chat.url}/hunter2"}).notifier
    Webhook(settings.url, settings).post("{}", "a notice")
    assert len(chat.requests) == 2
    assert "hunter2" not in caplog.text


@pytest.mark.parametrize(
    ("address", "cause"),
    [
        ("hunter2", "no address that Apprise can use"),
        ("mailtoo://me:hunter2@plant.example", "no address that Apprise can use"),
        ("mailto://me:hunter2@plant.example?cc=boss@plant.example", "no cc or bcc"),
        ("mailto://me:hunter2@plant.example?to=nobody", "no valid mailbox"),
    ],
)
def test_an_unusable_address_is_refused_without_being_shown(address, cause, caplog):
    with pytest.raises(StreamAdError, match=f"notifier.recipients.ops .*{cause}") as refusal:
        recipient(address)
    assert "hunter2" not in str(refusal.value) + caplog.text


def test_a_login_is_sent_only_after_starttls_with_a_trusted_server(tmp_path, monkeypatch):
    certificate, key = certify(tmp_path, "mail")
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.load_cert_chain(certificate, key)
    logins = []

    def authenticator(server, session, envelope, mechanism, login):
        logins.append((login.password, session.ssl is not None))
        return AuthResult(success=True)

    def send_to(server):
        recipient(server.address.replace("mailto:", "mailtos:") + "&user=me&pass=p%40ss%26word").send(TEXT)

    options = {"authenticator": authenticator, "auth_require_tls": False}
    with mail_server(**options) as plain, pytest.raises(TryLater, match="STARTTLS"):
        send_to(plain)
    with mail_server(tls_context=context, **options) as secure:
        with pytest.raises(TryLater, match="certificate"):
            send_to(secure)
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        send_to(secure)
    assert (logins, len(secure.mails)) == ([(b"p@ss&word", True)], 1)


def test_a_mailbox_that_refuses_is_tried_again_alone_and_holds_up_no_other(mailbox, monkeypatch):
    monkeypatch.setattr(repeats, "PAUSES_MS", (0,) * 1000)
    broker = MemoryBroker()
    mailbox.refused = {"full@plant.example"}
    address = mail_address(mailbox.port, "full@plant.example,ops@plant.example")
    with notifying(broker, recipients={"ops": address}, routes={"all": {"to": "ops"}}):
        journal(broker, just_now(1))
        wait_for(lambda: owes_nothing(broker, "notifier.ops"))
        mailbox.refused = set()
        wait_for(lambda: len(mailbox.mails) == 2)
    assert [mail.mailboxes for mail in mailbox.mails] == [["ops@plant.example"], ["full@plant.example"]]


def test_a_mailbox_that_is_gone_is_given_up(mailbox, caplog):
    mailbox.refused = {"gone@plant.example"}
    sender = repeats.RepeatingSender(recipient(mail_address(mailbox.port, "gone@plant.example,ops@plant.example")))
    sender.send(TEXT, 0)
    for minute in range(200):
        sender.repeat_one(minute * 60_000)
        assert ("given up" in caplog.text) == (minute >= 1 + 5 + 15 + 60)
    assert (len(mailbox.mails), caplog.text.count("only some of the targets of ops")) == (1, 2)
    assert "no such mailbox" in caplog.text


def test_a_mail_server_that_is_down_delays_no_other_and_is_owed_across_a_restart(chat):
    broker, port = MemoryBroker(), free_port()
    recipients = {"ops": mail_address(port), "chat": f"json://{chat.host}/chat"}
    notifier = {"url": f"{chat.url}/hook", "branches": "south", "recipients": recipients}
    notifier["routes"] = {"north": {"to": ["ops", "chat"], "branches": "north"}}
    with notifying(broker, **notifier) as services:
        journal(broker, just_now(1, asset="north/pump"), just_now(1, asset="south/fan"))
        wait_for(lambda: owes_nothing(broker, "notifier.chat") and owes_nothing(broker, "notifier"))
        wait_for(lambda: services["notifier.ops"]._outages.waiting)
        assert not services["notifier.ops"].ready
    with mail_server(port) as mailbox, notifying(broker, **notifier):
        wait_for(lambda: owes_nothing(broker, "notifier.ops"))
    assert mailbox.subjects == ["north/pump: anomaly, low priority"]
    told, hooked = sorted(chat.requests, key=lambda request: request.path)
    assert json.loads(told.body)["title"] == "north/pump: anomaly, low priority"
    assert json.loads(hooked.body)["assets"] == ["south/fan"]


def test_an_escalation_that_fell_due_while_no_notifier_ran_heeds_what_was_acknowledged(mailbox):
    broker = MemoryBroker()
    recipients = {"boss": mailbox.address}
    with notifying(broker, recipients=recipients, routes={"all": {"escalate_to": "boss"}}) as services:
        journal(broker, just_now(1, asset="pump"), just_now(1, asset="fan"))
        wait_for(lambda: services["notifier.boss.all"].ready)
    journal(broker, *(just_now(2 + number, "updated", asset="fan") for number in range(2500)))
    journal(broker, just_now(3000, "applied", asset="fan", state="acknowledged"))
    with notifying(broker, recipients=recipients, routes={"all": {"escalate_to": "boss", "escalate_after_s": 0.001}}):
        wait_for(lambda: owes_nothing(broker, "notifier.boss.all"))
    assert mailbox.subjects == ["Not acknowledged: pump: anomaly, low priority"]


def test_a_new_recipient_is_not_sent_the_past(mailbox, monkeypatch):
    broker, earlier = MemoryBroker(), time.time_ns() - 600 * 10**9
    with monkeypatch.context() as patch:
        patch.setattr(time, "time_ns", lambda: earlier)
        journal(broker, just_now(1, asset="old"))
    journal(broker, just_now(1, asset="new"))
    with notifying(broker, recipients={"ops": mailbox.address}, routes={"all": {"to": "ops"}}):
        wait_for(lambda: owes_nothing(broker, "notifier.ops"))
    assert mailbox.subjects == ["new: anomaly, low priority"]


def test_a_check_sends_nothing_unless_it_is_asked_to(mailbox, monkeypatch):
    monkeypatch.setenv("STREAM_AD_NOTIFIER__RECIPIENTS__OPS", mailbox.address)
    monkeypatch.setenv("STREAM_AD_NOTIFIER__RECIPIENTS__SPARE", mailbox.address)
    settings = Settings.load(notifier={"routes": {"all": {"to": "ops", "branches": ["nort", "north/line"]}}})
    assert "1 route; recipients ops (E-Mail), spare (E-Mail); no route leads to spare" in check_routes(settings)
    assert mailbox.mails == []
    assert send_test_notice("ops", settings) == "E-Mail took the test message"
    assert mailbox.subjects == ["A test from stream-ad"]
    assert branch_warnings(settings, {"north/line/pump"}) == [
        "notifier.routes.all.branches has 'nort', which holds no known asset; did you mean 'north'?"
    ]
