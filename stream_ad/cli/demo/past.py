"""The months before the demo: the fans' readings, and what the shifts did about their alarms."""

from collections.abc import Iterator
from dataclasses import dataclass

from pydantic import SecretStr

from producers.simulator import fans as story
from producers.simulator.fans import FanFault, Fans
from stream_ad.alarms.commands import Action, Command
from stream_ad.alarms.records import Transition
from stream_ad.broker.embedded import EmbeddedBroker
from stream_ad.broker.sending import case_messages, command_messages, reading_messages
from stream_ad.cases.records import CaseAlarm, CaseChange, new_case_id
from stream_ad.clock import now_ms
from stream_ad.monitoring.monitor import Monitor
from stream_ad.settings import Settings

MINUTE_MS = 60_000
OPERATOR = "control room"
OWNER = "mechanical maintenance"


@dataclass(frozen=True)
class Responses:
    """What people did about the fans' alarms, each at its own time in the past."""

    commands: list[Command]  # oldest first
    case_changes: list[CaseChange]


def write_past(broker: EmbeddedBroker, fans: Fans, settings: Settings, secret: SecretStr) -> None:
    """Append the past to an empty log, dated as it would have been, for a scorer to read as any backlog."""
    responses = respond(fans, settings)
    sent_rows = 0

    def send_rows_up_to(due_rows: int) -> None:
        nonlocal sent_rows
        if due_rows > sent_rows:
            broker.clock = lambda: fans.time_ms(due_rows - 1)
            broker.send(reading_messages(fans.readings(sent_rows, due_rows), settings.limits))
            sent_rows = due_rows

    def send_command(command: Command) -> None:
        broker.clock = lambda: command.issued_ms
        broker.send(command_messages([command], secret))

    for command in responses.commands:
        send_rows_up_to(fans.rows_due(command.issued_ms))
        send_command(command)
    send_rows_up_to(story.PAST_ROWS)
    broker.clock = now_ms
    broker.send(case_messages(responses.case_changes, secret))


def respond(fans: Fans, settings: Settings) -> Responses:
    """People can only answer alarms that there are, so a Monitor of its own first finds out which those will be."""
    transitions = Monitor(settings).process(fans.readings(0, story.PAST_ROWS)).transitions
    last_row_ms = fans.time_ms(story.PAST_ROWS - 1)
    calls = [each for each in transitions if each.announced and each.time_ms < last_row_ms]

    def call_for(fault: FanFault) -> Transition | None:
        during = range(fans.time_ms(fault.start), fans.time_ms(fault.stop))
        return next((call for call in calls if call.alarm.asset == fault.asset and call.time_ms in during), None)

    commands = [_command(call, 18, "acknowledge") for call in calls if call.alarm.asset == story.WEARING_ASSET]
    case_changes: list[CaseChange] = []
    if call := call_for(story.EARLIER_SLIP):
        commands.append(_command(call, 6, "acknowledge"))
        commands.append(_command(call, 35, "confirm", "The belt squeals under load"))
        case_changes += _repaired_belt(call, repaired_ms=fans.time_ms(story.EARLIER_SLIP.stop))
        commands.append(_command(call, 3 * 24 * 60, "acknowledge"))  # its priority rose, and it called again
    if call := call_for(story.WASHING):
        commands.append(_command(call, 11, "dismiss", "The blades are being washed"))
    if call := call_for(story.PRESENT_SLIP):
        commands.append(_command(call, 4, "acknowledge"))
        case_changes.append(_opening(call))
    return Responses(sorted(commands, key=lambda command: command.issued_ms), case_changes)


def _command(call: Transition, after_minutes: int, action: Action, reason: str = "") -> Command:
    return Command(
        issued_ms=call.time_ms + after_minutes * MINUTE_MS,
        asset=call.alarm.asset,
        kind=call.alarm.kind,
        action=action,
        user=OPERATOR,
        reason=reason,
    )


def _opening(call: Transition) -> CaseChange:
    return CaseChange(
        case_id=new_case_id(),
        time_ms=call.time_ms + 40 * MINUTE_MS,
        user=OPERATOR,
        opens=True,
        title=f"Low air flow on {call.alarm.asset}",
        owner=OWNER,
        added=(CaseAlarm.of(call.alarm),),
    )


def _repaired_belt(call: Transition, repaired_ms: int) -> Iterator[CaseChange]:
    """A case from its opening to its close."""
    opening = _opening(call)
    yield opening
    halfway_ms = (opening.time_ms + repaired_ms) // 2
    yield CaseChange(case_id=opening.case_id, time_ms=halfway_ms, user=OWNER, state="in_progress", work_order="WO-4417")
    finding = "The drive belt had stretched and was slipping. Replaced it, and aligned the pulleys."
    yield CaseChange(case_id=opening.case_id, time_ms=repaired_ms, user=OWNER, state="closed", finding=finding)
