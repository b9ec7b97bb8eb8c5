"""A real Alertmanager, which passes its notifications on to a receiver of the test's."""

import json
import shutil
from urllib.request import urlopen

from deploy.local_servers import HOST, NotInstalled, Server
from tests.servers import free_port


class Alertmanager(Server):
    name = "Alertmanager"

    def __init__(self, folder, pager):
        super().__init__(folder, free_port())
        self.url = f"http://{HOST}:{self.port}"
        self._pager = pager

    def _prepare(self):
        if not (program := shutil.which("prometheus-alertmanager") or shutil.which("alertmanager")):
            raise NotInstalled("Alertmanager is not installed; on Debian: sudo apt-get install prometheus-alertmanager")
        route = {"receiver": "pager", "group_by": ["alertname", "asset"], "group_wait": "0s", "group_interval": "1s"}
        receivers = [{"name": "pager", "webhook_configs": [{"url": self._pager.url}]}]
        (self.folder / "config.yml").write_text(json.dumps({"route": route, "receivers": receivers}))
        paths = [f"--config.file={self.folder}/config.yml", f"--storage.path={self.folder}"]
        return [program, *paths, f"--web.listen-address={HOST}:{self.port}", "--cluster.listen-address="]

    def alerts(self):
        with urlopen(f"{self.url}/api/v2/alerts") as reply:
            return json.load(reply)

    def labelled(self, label):
        return sorted(alert["labels"].get(label, "") for alert in self.alerts())

    def pages(self):
        return [json.loads(request.body)["status"] for request in self._pager.requests]
