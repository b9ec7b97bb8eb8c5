"""Who may look and who may act. Every server here listens on loopback."""

import shutil
import ssl
import subprocess
import sys
import tomllib

import httpx
import pytest
from fastapi import HTTPException, Request

from stream_ad import Settings, StreamAdError
from stream_ad.broker import Topic
from stream_ad.console.access.users import (
    FAILURES_ALLOWED,
    IDLE_SESSION_S,
    PAUSE_S,
    Authenticator,
    require_login_beyond_loopback,
)
from stream_ad.console.passwords import password_matches
from stream_ad.console.server import listen
from stream_ad.settings.console import ConsoleSettings
from tests.console.staged import HASH, PASSWORD, USERS, staged

ACKNOWLEDGE = {"asset": "pump", "action": "acknowledge", "user": "somebody else"}


def sign_in(stage, name, password=PASSWORD, **options):
    return stage.client.post("/api/session", json={"name": name, "password": password}, **options)


def acknowledge(stage, **headers):
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    return stage.client.post("/api/actions", json=ACKNOWLEDGE, headers=headers).status_code


@pytest.mark.parametrize("table", [{"host": "0.0.0.0"}, {"host": "::"}, {"host_names": ["plant.example"]}])
def test_leaving_loopback_needs_users_or_a_proxy(table):
    with pytest.raises(StreamAdError, match="stream-ad console user NAME"):
        require_login_beyond_loopback(ConsoleSettings(**table))
    require_login_beyond_loopback(ConsoleSettings(**table, users=USERS))
    require_login_beyond_loopback(ConsoleSettings(**table, trusted_proxies=["127.0.0.1"]))


def test_the_server_refuses_before_it_listens():
    with pytest.raises(StreamAdError, match="could silence alarms"):
        listen(ConsoleSettings(port=0, host_names=["plant.example"]))


def test_only_an_operator_who_signed_in_acts_and_under_their_own_name():
    with staged(users=USERS) as stage:
        stage.publish(stage.raised("pump"))
        paths = stage.client.get("/openapi.json").json()["paths"]
        assert {stage.client.get(path).status_code for path, methods in paths.items() if "get" in methods} == {401}
        assert acknowledge(stage, x_forwarded_user="ana") == 401
        assert sign_in(stage, "ana", "wrong").status_code == sign_in(stage, "nobody").status_code == 401

        sign_in(stage, "vic")
        assert (len(stage.get("alarms")), acknowledge(stage)) == (1, 403)

        cookie = sign_in(stage, "ana").headers["set-cookie"]
        assert "HttpOnly" in cookie and "SameSite=strict" in cookie
        assert acknowledge(stage) == 202
        assert [command.user for command in stage.commands()] == ["ana"]

        stage.client.delete("/api/session")
        assert acknowledge(stage, cookie=cookie.split(";")[0]) == 401


def test_a_trusted_proxy_names_the_user_and_nobody_else_can():
    users = {"ana": {"role": "operator"}}
    with staged(users=users, trusted_proxies=["127.0.0.1"]) as stage:
        stage.publish(stage.raised("pump"))
        assert [acknowledge(stage, x_forwarded_user=name) for name in ("ana", "guest", "")] == [202, 403, 401]
        assert sign_in(stage, "ana", "").status_code == 401
    with staged(users=users, trusted_proxies=["192.0.2.0/24"]) as stage:
        assert acknowledge(stage, x_forwarded_user="ana", x_forwarded_for="192.0.2.1") == 401


def test_other_sites_and_foreign_host_names_cannot_act(stage):
    stage.publish(stage.raised("pump"))
    for origin in ("http://other.example", "http://127.0.0.1:1", "null"):
        assert acknowledge(stage, origin=origin) == 403
    assert acknowledge(stage, sec_fetch_site="same-site") == 403
    for host in ("other.example", "localhost.other.example", "192.0.2.1", "[bad"):
        assert acknowledge(stage, host=host, origin=f"http://{host}") == 421
        assert stage.client.get("/api/alarms", headers={"host": host}).status_code == 421
    assert acknowledge(stage, content_type="text/plain") == 415
    assert stage.client.post("/api/actions", json={"reason": "x" * 40_000}).status_code == 413
    assert stage.get("live")["tickets"] == []
    assert acknowledge(stage, origin=stage.url) == acknowledge(stage, host="LOCALHOST:8050") == 202
    assert "frame-ancestors 'none'" in stage.client.get("/").headers["content-security-policy"]


def test_guessing_is_paused_and_an_idle_session_ends():
    now = [0.0]
    authenticator = Authenticator(ConsoleSettings(users=USERS), clock=lambda: now[0])
    for _ in range(FAILURES_ALLOWED):
        with pytest.raises(HTTPException, match="401"):
            authenticator.sign_in("ana", "guess", "127.0.0.1")
    with pytest.raises(HTTPException, match="429"):
        authenticator.sign_in("ana", PASSWORD, "127.0.0.1")
    now[0] += PAUSE_S
    cookie = f"stream_ad_session_0={authenticator.sign_in('ana', PASSWORD, '127.0.0.1')}"
    request = Request({"type": "http", "path": "/", "headers": [(b"cookie", cookie.encode())]})
    for _ in range(2):
        now[0] += IDLE_SESSION_S
        assert authenticator.identify(request).name == "ana"
    now[0] += IDLE_SESSION_S + 1
    with pytest.raises(HTTPException, match="401"):
        authenticator.identify(request)


def test_the_user_command_prints_a_table_that_the_settings_read():
    printed = subprocess.run(
        [sys.executable, "-m", "stream_ad", "console", "user", 'Zoë "Z" O.', "--role", "engineer"],
        input=f"{PASSWORD}\n{PASSWORD}\n",
        capture_output=True,
        text=True,
        check=True,
        start_new_session=True,  # without a terminal, the password is read from standard input
    )
    user = Settings(**tomllib.loads(printed.stdout)).console.users['Zoë "Z" O.']
    assert user.role == "engineer" and user.password_hash != HASH
    assert password_matches(PASSWORD, user.password_hash)


@pytest.mark.skipif(not shutil.which("openssl"), reason="install openssl")
def test_with_a_certificate_it_serves_https(tmp_path):
    pem = tmp_path / "console.pem"
    with pytest.raises(StreamAdError, match="must hold a certificate and its key"):
        listen(ConsoleSettings(port=0, cert_file=pem))
    make = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1 -keyout -"
    pem.write_bytes(subprocess.run(make.split(), capture_output=True, check=True).stdout)
    with staged(users=USERS, cert_file=pem) as stage:
        response = httpx.post(
            stage.url.replace("http", "https") + "/api/session",
            json={"name": "ana", "password": PASSWORD},
            verify=ssl.create_default_context(cafile=pem),
            trust_env=False,
            timeout=60,
        )
        assert "Secure" in response.headers["set-cookie"]


def test_a_viewer_can_change_nothing_and_an_operator_no_model():
    with staged(users=USERS) as stage:
        paths = stage.client.get("/openapi.json").json()["paths"]
        changing = [(method, path) for path, methods in paths.items() for method in methods if method != "get"]

        def let_through(name):
            sign_in(stage, name)
            tried = [(method, path) for method, path in changing if path != "/api/session"]
            return {path for method, path in tried if stage.client.request(method, path, json={}).status_code != 403}

        assert let_through("vic") == set()
        assert let_through("ana") == {"/api/actions", "/api/cases"}
        assert not any(stage.broker.ends(Topic.readings).values())
