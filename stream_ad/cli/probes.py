"""Serves /metrics, /healthz and /readyz for the services that a command runs."""

from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING

from consumers.health import serving
from consumers.running import Service
from stream_ad.settings.service import MetricsSettings

if TYPE_CHECKING:
    from consumers.scorer import Scorer


def serving_probes(
    services: Mapping[str, Service], scorer: "Scorer | None", settings: MetricsSettings
) -> AbstractContextManager[None]:
    """For the length of a `with` block, if the settings name a port."""
    if settings.port is None:
        return nullcontext()
    return serving(
        settings.host,
        settings.port,
        unready=lambda: [name for name, service in services.items() if not service.ready],
        stalled=lambda: scorer is not None and scorer.stalled,
        troubles=lambda: scorer.troubles if scorer else [],
    )
