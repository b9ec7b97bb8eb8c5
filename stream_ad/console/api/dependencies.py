"""What FastAPI passes to a route that has a parameter of one of these types."""

from typing import Annotated

from fastapi import Depends, Request

from stream_ad.console.access.users import Authenticator, User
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
