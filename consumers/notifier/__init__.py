"""The notifier: from the journal of alarms to a webhook, and to people by e-mail, chat and push, at least once."""

from consumers.notifier.people.routing import subscriptions
from consumers.notifier.service import GROUP, Notifier
from consumers.running import Service
from stream_ad.broker import Broker
from stream_ad.settings import Settings

__all__ = ["Notifier", "notifiers"]


def notifiers(broker: Broker, settings: Settings) -> dict[str, Service]:
    """The services that the `[notifier]` table asks for, by name. There are none if nobody is to be notified."""
    services: dict[str, Service] = {}
    if settings.notifier.url:
        services[GROUP] = Notifier(broker, settings)
    for subscription in subscriptions(settings):
        from consumers.notifier.people.service import RecipientNotifier  # only now: Apprise is slow to load

        services[subscription.name] = RecipientNotifier(broker, settings, subscription)
    return services
