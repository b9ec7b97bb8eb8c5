"""What FastAPI passes to a route that has a parameter of one of these types."""

from typing import Annotated

from fastapi import Depends, HTTPException, Request

from stream_ad.console.access.users import Authenticator, User
from stream_ad.console.branch_parameter import Branch as Branch
from stream_ad.console.state import ConsoleState


async def _state(request: Request) -> ConsoleState:
    state: ConsoleState = request.app.state.console
    return state


async def _authenticator(request: Request) -> Authenticator:
    authenticator: Authenticator = request.app.state.authenticator
    return authenticator


InjectedState = Annotated[ConsoleState, Depends(_state)]
InjectedAuthenticator = Annotated[Authenticator, Depends(_authenticator)]


async def require_user(request: Request, authenticator: InjectedAuthenticator) -> User:
    """The user who sent the request. If there is none, the request is answered with 401."""
    return authenticator.identify(request)


CurrentUser = Annotated[User, Depends(require_user)]


async def _require_operator(user: CurrentUser) -> User:
    if user.role == "viewer":
        raise HTTPException(403, "Only operators can act on alarms.")
    return user


async def _require_engineer(user: CurrentUser) -> User:
    if user.role != "engineer":
        raise HTTPException(403, "Only engineers can change a model or its settings.")
    return user


Operator = Annotated[User, Depends(_require_operator)]  # or an engineer, who may do all that an operator may
Engineer = Annotated[User, Depends(_require_engineer)]
