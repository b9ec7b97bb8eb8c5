"""Checks the routes to e-mail, chat and push, and sends a test message on request."""

import time

from stream_ad.cli.connections import open_log
from stream_ad.errors import StreamAdError
from stream_ad.settings import Settings
from stream_ad.wording import counted, did_you_mean, listed

_MANIFESTS_S = 5


def check_routes(settings: Settings) -> str:
    """Reads every address but sends nothing, since a message could wake someone."""
    from consumers.notifier.people.recipients import Recipient
    from consumers.notifier.people.routing import subscriptions

    notifier = settings.notifier
    used = {subscription.recipient for subscription in subscriptions(settings)}
    described = [f"{name} ({Recipient(name, notifier).service_name})" for name in notifier.recipients]
    findings = [f"{counted(len(notifier.routes), 'route')}; recipients {listed(described, 20)}"]
    if unused := [name for name in notifier.recipients if name not in used]:
        findings.append(f"no route leads to {listed(unused)}")
    if notifier.console_url is None:
        findings.append("messages will have no link, because notifier.console_url is not set")
    return "; ".join([*findings, "--test-notice RECIPIENT tries one"])


def send_test_notice(name: str, settings: Settings) -> str:
    from consumers.notifier.people.recipients import Recipient
    from consumers.notifier.people.wording import trial_text

    recipient = Recipient(name, settings.notifier)
    if not recipient.send(trial_text(name, settings)):
        raise StreamAdError(f"only some of the targets of {name} took the test message")
    return f"{recipient.service_name} took the test message"


def empty_branches(settings: Settings) -> list[str]:
    """A warning for each branch of the notifier's that holds no known asset, since a mistyped one tells nobody."""
    from stream_ad.live.known_assets import known_assets
    from stream_ad.live.topics import latest_manifests

    if not _named_branches(settings):
        return []
    try:
        with open_log(settings, create=False) as broker:
            assets = known_assets(broker, latest_manifests(broker, time.monotonic() + _MANIFESTS_S), settings.limits)
        return branch_warnings(settings, assets)
    except StreamAdError as error:
        return [f"the notifier's branches were not held against the known assets: {error}"]


def branch_warnings(settings: Settings, assets: set[str]) -> list[str]:
    from stream_ad.branches import branches_down_to, tidy_branch
    from stream_ad.plant_tree import PlantTree

    tree = PlantTree(settings.plant)
    known = {branch for asset in assets for branch in branches_down_to(tree.branch_of(asset))}
    return [
        f"{key} has {branch!r}, which holds no known asset{did_you_mean(branch, sorted(known))}"
        for key, branch in _named_branches(settings)
        if assets and tidy_branch(branch) not in known
    ]


def _named_branches(settings: Settings) -> list[tuple[str, str]]:
    """Each with the key of the setting that names it."""
    named = [("notifier.branches", branch) for branch in settings.notifier.branches]
    for name, route in settings.notifier.routes.items():
        named += [(f"notifier.routes.{name}.branches", branch) for branch in route.branches]
    return named
