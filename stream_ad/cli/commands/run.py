"""`stream-ad run`: the scorer, the writer and the notifier, together or one by one."""

import logging
from contextlib import ExitStack, closing
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from stream_ad.cli.loading import load_settings
from stream_ad.cli.options import Brokers, Config, InfluxUrl, MetricsPort, Warmup
from stream_ad.cli.running import until_stopped
from stream_ad.errors import StreamAdError, TryLater

if TYPE_CHECKING:
    from stream_ad.broker import Broker
    from stream_ad.storage.influx import InfluxStore

log = logging.getLogger(__name__)


class ServiceName(StrEnum):
    """The choices of `--only`."""

    scorer = "scorer"
    writer = "writer"
    notifier = "notifier"


def command(
    brokers: Brokers = None,
    influx_url: InfluxUrl = None,
    warmup: Warmup = None,
    only: Annotated[list[ServiceName] | None, typer.Option(help="Run this service alone. Repeatable.")] = None,
    metrics_port: MetricsPort = None,
    config: Config = None,
) -> None:
    """Score the readings in Kafka, write the results to InfluxDB, and send alarms by any routes or webhook."""
    from consumers.running import Service, run_together
    from stream_ad.broker import Topic
    from stream_ad.broker.kafka import KafkaBroker
    from stream_ad.broker.topics import SCORING_TOPICS
    from stream_ad.cli.probes import serving_probes

    settings = load_settings(
        config,
        kafka={"brokers": brokers},
        influx={"url": influx_url},
        monitor={"warmup": warmup},
        metrics={"port": metrics_port},
    )
    if settings.standalone.data:
        raise StreamAdError(
            "`run` is for Kafka; use `stream-ad standalone`, or take standalone.data out of the settings"
        )
    chosen = only or [name for name in ServiceName if name != ServiceName.notifier or settings.notifier.is_set]
    if ServiceName.notifier in chosen and not settings.notifier.is_set:
        raise StreamAdError("the notifier needs a webhook: set notifier.url; or routes to e-mail, chat or push")

    services: dict[str, Service] = {}
    with until_stopped() as stop, ExitStack() as stack:
        broker = stack.enter_context(KafkaBroker(settings))
        if ServiceName.writer in chosen:
            from consumers.writer import Writer
            from stream_ad.storage.influx import InfluxStore

            store = stack.enter_context(closing(InfluxStore(settings.influx)))
            _prepare_store(store, broker)
            services[ServiceName.writer] = Writer(broker, store, settings)
        if ServiceName.notifier in chosen:
            from consumers.notifier import notifiers

            services |= notifiers(broker, settings)
        scorer = None
        if ServiceName.scorer in chosen:
            from consumers.scorer import Scorer

            broker.require(*SCORING_TOPICS)
            services[ServiceName.scorer] = scorer = Scorer(broker, settings)
        stack.enter_context(serving_probes(services, scorer, settings.metrics))
        log.info(
            "running %s on %s at %s", ", ".join(sorted(services)), broker.name(Topic.readings), settings.kafka.brokers
        )
        run_together(services, stop)


def _prepare_store(store: "InfluxStore", broker: "Broker") -> None:
    """Make the database ready for the writer. If InfluxDB does not answer, only a first start fails."""
    from stream_ad.broker import Topic

    try:
        log.info("%s", store.prepare())
    except TryLater as error:
        # On a first start the address is probably mistyped. Later it is an outage, which must not stop alarms.
        is_first_start = not any(broker.ends(Topic.scores).values())
        if is_first_start:
            raise
        log.error("%s; the writer will catch up when it answers", error)
