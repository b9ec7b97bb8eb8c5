"""Acting on alarms."""

from fastapi import APIRouter, HTTPException
from pydantic import ValidationError

from stream_ad.console.api.dependencies import CurrentUser, InjectedState
from stream_ad.console.live.commands import ActionRequest, SentAction
from stream_ad.settings import describe_validation_error

router = APIRouter()


@router.post("/actions", status_code=202)
def act(asked: ActionRequest, console: InjectedState, user: CurrentUser) -> SentAction:
    """Appends an action to the log; operators only. The `tickets` of `/api/live` show what becomes of it."""
    if user.role != "operator":
        raise HTTPException(403, "Only operators can act on alarms.")
    outage = console.plant.outage_members(asked.alarm_id)
    if not outage and not console.plant.asset(asked.asset):
        raise HTTPException(404, "No such asset or outage is known.")
    given_name = asked.user.strip() if user.through == "loopback" else ""
    attributed = asked.model_copy(update={"user": given_name or user.name, "reason": asked.reason.strip()})
    try:
        return console.commands.submit(attributed, outage)
    except ValueError as error:
        raise HTTPException(
            422, describe_validation_error(error) if isinstance(error, ValidationError) else str(error)
        ) from error
