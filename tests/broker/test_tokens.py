"""Where the tokens for OAUTHBEARER come from. `test_security.py` takes them to a real broker."""

import base64
import json
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import parse_qs, unquote_plus

import pytest
from pydantic import ValidationError

from stream_ad import StreamAdError
from stream_ad.broker import BrokerError
from stream_ad.broker.kafka.tokens import Token, Tokens, tokens_for
from stream_ad.settings.service import KafkaSettings
from tests.servers import HOST, free_port

SECRET = "a secret: with + and é"


def unsigned_token(subject, scope, life_s):
    claims = {"sub": subject, "scope": scope, "iat": time.time() - 1, "exp": time.time() + life_s}
    parts = [base64.urlsafe_b64encode(json.dumps(part).encode()).rstrip(b"=") for part in ({"alg": "none"}, claims)]
    return b".".join([*parts, b""]).decode()


@contextmanager
def identity_provider(life_s=600):
    """A token endpoint on loopback. Set its `answer` to a status and a body, to have it give those instead."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            form = parse_qs(self.rfile.read(int(self.headers["Content-Length"])).decode())
            login = base64.b64decode(self.headers["Authorization"].removeprefix("Basic ")).decode()
            client_id, secret = map(unquote_plus, login.split(":"))
            if provider.answer:
                status, body = provider.answer
            elif secret == SECRET and form["grant_type"] == ["client_credentials"]:
                provider.tokens.append(unsigned_token(client_id, form["scope"][0], life_s))
                status, body = 200, json.dumps({"access_token": provider.tokens[-1], "expires_in": life_s})
            else:
                status, body = 401, json.dumps({"error": "invalid_client", "error_description": f"not {secret}"})
            self.send_response(status)
            self.send_header("Location", provider.url)
            self.end_headers()
            self.wfile.write(body.encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer((HOST, free_port()), Handler) as server:
        provider = SimpleNamespace(
            url=f"http://{HOST}:{server.server_port}/token", life_s=life_s, tokens=[], answer=None
        )
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield provider
        finally:
            server.shutdown()


def token(**keys):
    return tokens_for(KafkaSettings(sasl="OAUTHBEARER", **keys)).current()[0]


def token_from(url, password=SECRET):
    return token(token_url=url, token_scope="kafka", username="plant", password=password)


def test_all_clients_share_one_token():
    with identity_provider() as provider:
        assert [token_from(provider.url), token_from(provider.url)] == provider.tokens * 2


def test_a_wrong_secret_is_final_and_is_not_repeated():
    with identity_provider() as provider, pytest.raises(StreamAdError) as refusal:
        token_from(provider.url, password="wrong-secret")
    assert str(refusal.value) == f"{provider.url} refused 'plant' a token for Kafka: 401 invalid_client"
    assert not isinstance(refusal.value, BrokerError)


@pytest.mark.parametrize(
    ("answer", "words", "try_later"),
    [
        ((503, ""), "it answers 503", True),
        ((429, ""), "it answers 429", True),
        ((307, ""), "307", False),
        ((200, "<html>Sign in</html>"), "not with a token", False),
        ((200, '{"access_token": "a\\u0001auth=b"}'), "characters that no bearer token has", False),
    ],
)
def test_other_answers_are_told_apart(answer, words, try_later):
    with identity_provider() as provider, pytest.raises(StreamAdError, match=words) as failure:
        provider.answer = answer
        token_from(provider.url)
    assert isinstance(failure.value, BrokerError) == try_later


def test_an_endpoint_that_is_down_is_an_outage():
    with pytest.raises(BrokerError, match="cannot get a token"):
        token_from(f"http://{HOST}:{free_port()}/token")


def test_a_token_is_renewed_halfway_and_serves_through_an_outage_until_it_expires():
    def fetch():
        if world.down:
            raise BrokerError("down")
        return Token(f"at-{world.now}", life_s=100)

    def token_at(now, down=False):
        world.now, world.down = now, down
        return tokens.current()[0]

    world = SimpleNamespace()
    tokens = Tokens(fetch, clock=lambda: world.now)
    assert [token_at(0), token_at(49), token_at(50), token_at(149, down=True)] == ["at-0", "at-0", "at-50", "at-50"]
    with pytest.raises(BrokerError):
        token_at(150, down=True)
    assert token_at(151) == "at-151"


def test_a_file_is_read_as_an_editor_saves_it(tmp_path):
    with pytest.raises(StreamAdError, match=r"cannot read kafka\.token_file"):
        token(token_file=tmp_path / "token")
    (tmp_path / "token").write_bytes("abc.def\r\n".encode("utf-8-sig"))
    assert token(token_file=tmp_path / "token") == "abc.def"


def test_a_function_of_the_user_gives_tokens(tmp_path):
    (tmp_path / "own.py").write_text("good = lambda: 'abc'\npair = lambda: ('abc', 1)\nfails = lambda: 1 / 0\n")
    assert token(token_provider=f"{tmp_path}/own.py:good") == "abc"
    with pytest.raises(StreamAdError, match="must return text, not tuple"):
        token(token_provider=f"{tmp_path}/own.py:pair")
    with pytest.raises(BrokerError, match="gave no token: ZeroDivisionError"):
        token(token_provider=f"{tmp_path}/own.py:fails")


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({}, "exactly one of"),
        ({"token_file": "a", "token_provider": "b:c"}, "exactly one of"),
        ({"token_file": "a", "sasl": None}, 'need sasl = "OAUTHBEARER"'),
        ({"token_file": "a", "token_scope": "kafka"}, "needs token_url"),
        ({"token_file": "a", "sasl_extensions": {"pool": "a\x01auth=b"}}, "printable ASCII"),
        ({"token_url": "https://login.example/token"}, "needs a username"),
        ({"token_url": "http://login.example/token"}, "only on loopback"),
    ],
)
def test_settings_that_cannot_log_in_are_refused(keys, words):
    with pytest.raises(ValidationError, match=words):
        KafkaSettings(**{"sasl": "OAUTHBEARER"} | keys)
