"""Sending through Apprise, to an address that is a secret."""

import logging
import re
import sys
import threading
from typing import Any

from apprise import LOGGER_NAME, Apprise, AppriseAsset, NotifyBase, NotifyFormat, NotifyType, OverflowMode
from prometheus_client import Counter

from consumers.notifier.people.escaping import Medium, title_and_body
from consumers.notifier.people.routing import no_such_recipient
from consumers.notifier.people.wording import MessageText
from stream_ad.errors import StreamAdError, TryLater
from stream_ad.http import root_cause
from stream_ad.settings.notifier import NotifierSettings

_TYPES = {"low": NotifyType.INFO, "medium": NotifyType.WARNING, "high": NotifyType.FAILURE}
_SHOW_TEXT_AS_MARKDOWN = ("Discord", "Guilded", "Mattermost")  # though Apprise sends them text unescaped

_MESSAGES = Counter("stream_ad_notifier_messages", "Attempts to send to a recipient", ["recipient", "outcome"])


class _FailureCause(logging.Filter):
    """Silences Apprise's log, which may quote an address, and keeps each thread's last cause of a failure.

    Apprise only answers that a message failed. It logs why, while it handles the error.
    """

    def __init__(self) -> None:
        super().__init__()
        self.latest = threading.local()

    def filter(self, record: logging.LogRecord) -> bool:
        if isinstance(error := sys.exception(), OSError):
            self.latest.cause = " ".join(root_cause(error).split())
        elif status := re.search(r"\berror=(\d{3})\b", record.getMessage()):
            self.latest.cause = f"the server answered {status[1]}"
        return False


_FAILURE = _FailureCause()
_apprise_log = logging.getLogger(LOGGER_NAME)
_apprise_log.addFilter(_FAILURE)
_apprise_log.setLevel(logging.DEBUG)
_apprise_log.propagate = False


class Recipient:
    """One of `notifier.recipients`. Errors give its name, and nothing of its address."""

    def __init__(self, name: str, settings: NotifierSettings) -> None:
        if name not in settings.recipients:
            raise StreamAdError(no_such_recipient(name))
        self.name = name
        self._service = _service_at(settings.recipients[name].get_secret_value(), f"notifier.recipients.{name}")
        self.service_name = str(self._service.service_name)
        # A service notes each target that has taken a message, as each mailbox of several, and skips those noted.
        self._service.mark_delivered = self._note_delivery  # type: ignore[method-assign]
        self._service.is_delivered = self._has_delivered  # type: ignore[method-assign]
        self._reached: set[str] = set()
        self.failure_cause = ""  # of the last attempt, if it failed

    def send(self, text: MessageText, reached: set[str] | None = None) -> bool:
        """Send once, and say whether every target has the message. Raises `TryLater` if none has.

        The targets in `reached` are left out, and those that take it now are added there.
        """
        medium = self._medium()
        title, body = title_and_body(text, medium)
        if not title and self._service.title_maxlen > 0 and self.service_name not in _SHOW_TEXT_AS_MARKDOWN:
            title = self._service.app_id  # some services refuse a message without one
        self._reached = set() if reached is None else reached
        _FAILURE.latest.cause = "Apprise gives no cause"
        try:
            is_delivered = self._service.notify(
                title=title,
                body=body,
                body_format=NotifyFormat.MARKDOWN if medium == "markdown" else NotifyFormat.TEXT,
                notify_type=_TYPES[text.priority],
                overflow=OverflowMode.TRUNCATE,  # a service would refuse a longer one at every attempt
            )
        except Exception as error:  # a fault in one of Apprise's many services must not stop the scorer
            is_delivered = False
            _FAILURE.latest.cause = type(error).__name__
        self.failure_cause = _FAILURE.latest.cause
        if not is_delivered and not self._reached:
            _MESSAGES.labels(self.name, "failed").inc()
            raise TryLater(f"cannot send to {self.name} ({self.service_name}): {self.failure_cause}")
        _MESSAGES.labels(self.name, "delivered" if is_delivered else "partly_delivered").inc()
        return is_delivered

    def _medium(self) -> Medium:
        if self.service_name == "E-Mail":
            return "mail"
        takes_markdown = self._service.resolve_format(NotifyFormat.TEXT) == NotifyFormat.MARKDOWN
        return "markdown" if takes_markdown or self.service_name in _SHOW_TEXT_AS_MARKDOWN else "text"

    def _note_delivery(self, key: Any, per_message: bool = False) -> None:
        self._reached.add(repr(key))

    def _has_delivered(self, key: Any, per_message: bool = False) -> bool:
        return repr(key) in self._reached


def _service_at(address: str, setting: str) -> NotifyBase:
    sender = AppriseAsset(
        app_id="stream-ad", app_desc="stream-ad", image_url_mask="", image_url_logo="", interpret_emojis=False
    )
    service = Apprise.instantiate(address.strip(), asset=sender)
    if service is None:
        raise StreamAdError(
            f"{setting} is no address that Apprise can use, such as mailtos://user:password@example.com;"
            " `apprise --details` lists the forms, and any packages that a service needs"
        )
    if getattr(service, "cc", None) or getattr(service, "bcc", None):
        # If the server refused one copy, Apprise would report the whole as failed, and all others get it for ever.
        raise StreamAdError(f"{setting} may have no cc or bcc; list every mailbox under to=")
    if getattr(service, "targets", None) == [] and service.service_name == "E-Mail":
        raise StreamAdError(f"{setting} names no valid mailbox under to=")
    return service
