"""A real InfluxDB 2 on loopback. `make test-influxdb-2` builds one, and names it in `INFLUXD_2`."""

import os
from contextlib import suppress

import httpx
import pytest

from deploy.local_servers import HOST, Server

ORG = "acme"
ADMIN_TOKEN = "the-admin-t0ken"


class Influx2(Server):
    name = "InfluxDB 2"

    def __init__(self, folder, port):
        super().__init__(folder, port)
        self.url = f"http://{HOST}:{port}"
        self._program = os.environ.get("INFLUXD_2") or pytest.skip("InfluxDB 2 is tried by `make test-influxdb-2`")

    def _prepare(self):
        paths = [f"--{part}-path={self.folder / part}" for part in ("bolt", "sqlite", "engine")]
        return [self._program, *paths, f"--http-bind-address={HOST}:{self.port}", "--reporting-disabled"]

    def _ready(self):
        with suppress(httpx.HTTPError):
            return "allowed" in self.api("GET", "setup")
        return False

    def api(self, method, path, **body):
        headers = {"Authorization": f"Token {ADMIN_TOKEN}"}
        url = f"{self.url}/api/v2/{path}"
        reply = httpx.request(method, url, json=body or None, headers=headers, timeout=60, trust_env=False)
        return reply.raise_for_status().json()

    def set_up(self):
        first = {"username": "admin", "password": "not-a-secret", "org": ORG, "bucket": "first", "token": ADMIN_TOKEN}
        self.org_id = self.api("POST", "setup", **first)["org"]["id"]

    def bucket(self, name, retention_s=0):
        """The id of a new bucket."""
        rules = [{"type": "expire", "everySeconds": retention_s}]
        return self.api("POST", "buckets", orgID=self.org_id, name=name, retentionRules=rules)["id"]

    def token(self, bucket_id, *actions):
        """A token that may only `read` or `write` one bucket, as `influx auth create --read-bucket` makes it."""
        bucket = {"type": "buckets", "id": bucket_id, "orgID": self.org_id}
        rights = [{"action": action, "resource": bucket} for action in actions]
        return self.api("POST", "authorizations", orgID=self.org_id, permissions=rights)["token"]
