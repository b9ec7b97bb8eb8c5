"""Acting on alarms."""

from fastapi import APIRouter, HTTPException
from pydantic import ValidationError

from stream_ad.console.api.dependencies import InjectedState, Operator
from stream_ad.console.live.commands import ActionRequest, SentAction
from stream_ad.settings import describe_validation_error

router = APIRouter()


@router.post("/actions", status_code=202)
def act(asked: ActionRequest, console: InjectedState, user: Operator) -> SentAction:
    """Appends an action to the log; operators only. The `tickets` of `/api/live` show what becomes of it."""
    outage = console.plant.outage_members(asked.alarm_id)
    if not outage and not console.plant.asset(asked.asset):
        raise HTTPException(404, "No such asset or outage is known.")
    attributed = asked.model_copy(update={"user": user.journal_name(asked.user), "reason": asked.reason.strip()})
    try:
        return console.commands.submit(attributed, outage)
    except ValueError as error:
        raise HTTPException(
            422, describe_validation_error(error) if isinstance(error, ValidationError) else str(error)
        ) from error
