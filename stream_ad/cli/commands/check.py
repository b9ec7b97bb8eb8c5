"""`stream-ad check`, which tries the settings and each connection."""

import socket
import time
from collections.abc import Callable
from contextlib import closing
from urllib.parse import urlsplit

import typer

from stream_ad.cli.answers import printable
from stream_ad.cli.loading import load_settings
from stream_ad.cli.options import Brokers, Config, InfluxUrl
from stream_ad.errors import StreamAdError
from stream_ad.settings import Settings

_MANIFESTS_S = 5


def command(brokers: Brokers = None, influx_url: InfluxUrl = None, config: Config = None) -> None:
    """Validate the settings and try each connection. Topics and the database are created if absent."""
    settings = load_settings(config, kafka={"brokers": brokers}, influx={"url": influx_url})
    # Each check describes what it found, or raises `StreamAdError`.
    checks: dict[str, Callable[[Settings], str]] = {
        "kafka": _check_kafka,
        "influxdb": _check_influx,
        "webhook": _check_webhook,
        "commands": _check_commands,
        "learners": _check_learners,
    }
    typer.echo(f"ok      settings  {config or 'no file'}, and the environment")
    failed = []
    for name, check in checks.items():
        try:
            typer.echo(f"ok      {name:9} {check(settings)}")
        except StreamAdError as error:
            typer.echo(f"FAILED  {name:9} {error}")
            failed.append(name)
    if "kafka" not in failed:
        for warning in _unmatched_patterns(settings):
            typer.echo(printable(f"warning assets    {warning}"))
    if failed:
        raise typer.Exit(1)


def _check_kafka(settings: Settings) -> str:
    from stream_ad.broker import Topic
    from stream_ad.broker.kafka import KafkaBroker

    kafka = settings.kafka
    with KafkaBroker(settings) as broker:
        broker.require(*Topic)
        for topic in Topic:
            broker.ends(topic)  # asks each partition's leader, at the address that it advertises
        broker.open_transactional().abandon()
        encryption = "TLS" if kafka.tls else "no TLS"
        login = f", {kafka.sasl} as {kafka.username}" if kafka.sasl else ""
        return f"{kafka.brokers} ({encryption}{login}), topics {kafka.prefix}.* with {broker.partitions} partitions"


def _unmatched_patterns(settings: Settings) -> list[str]:
    """A warning for each table of `assets`, and each live change for a class, that matches no known asset."""
    from stream_ad.broker.kafka import KafkaBroker
    from stream_ad.live.known_assets import known_assets, matches_any, unmatched_warning
    from stream_ad.live.topics import kept_class_changes, latest_manifests

    try:
        with KafkaBroker(settings, create=False) as broker:
            manifests = latest_manifests(broker, time.monotonic() + _MANIFESTS_S)
            patterns = [("the table for", pattern) for pattern in settings.assets]
            patterns += [("the live change for", change.pattern) for change in kept_class_changes(manifests)]
            assets = known_assets(broker, manifests, settings.limits) if patterns else set()
    except StreamAdError as error:
        return [f"patterns were not held against the known assets: {error}"]
    return [
        f"{where} {unmatched_warning(pattern, assets)}"
        for where, pattern in dict.fromkeys(patterns)
        if assets and not matches_any(pattern, assets)
    ]


def _check_influx(settings: Settings) -> str:
    from stream_ad.storage.influx import InfluxStore

    with closing(InfluxStore(settings.influx)) as store:
        return store.prepare()


def _check_webhook(settings: Settings) -> str:
    """Connects but sends nothing, since a request could page someone."""
    from stream_ad.http import root_cause, tls_context

    if settings.notifier.url is None:
        return "none is set, so nobody is notified"
    url = urlsplit(settings.notifier.url.get_secret_value())
    address = (url.hostname, url.port or (443 if url.scheme == "https" else 80))
    try:
        with socket.create_connection(address, settings.notifier.timeout_s) as connection:
            if url.scheme == "https":
                context = tls_context(settings.notifier.ca_file, "notifier.ca_file")
                context.wrap_socket(connection, server_hostname=url.hostname).close()
    except OSError as error:
        raise StreamAdError(f"cannot reach the webhook at {url.netloc}: {root_cause(error)}") from error
    return f"{url.netloc} takes connections; nothing was sent"


def _check_commands(settings: Settings) -> str:
    if settings.scorer.command_secret is None:
        return "will be refused, because STREAM_AD_SCORER__COMMAND_SECRET is not set"
    return "are taken if signed with the secret"


def _check_learners(settings: Settings) -> str:
    from stream_ad.monitoring.monitor import Monitor

    Monitor(settings)  # which loads the learners, and raises if it cannot
    return f"{', '.join(settings.monitor.learners)}, on the device {settings.device}"
