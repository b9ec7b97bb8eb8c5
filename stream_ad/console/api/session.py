"""Signing in and out."""

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, Field

from stream_ad.console.access.users import cookie_name
from stream_ad.console.api.dependencies import InjectedAuthenticator

router = APIRouter()


class Login(BaseModel):
    """The name and password of one of `console.users`."""

    name: str = Field(max_length=200)
    password: str = Field(max_length=1000)


@router.post("/session", status_code=204)
def sign_in(login: Login, request: Request, response: Response, authenticator: InjectedAuthenticator) -> None:
    """Sets the session's cookie. Answers 401 to a wrong password, and 429 for a minute after five of them."""
    address = request.client.host if request.client else ""
    token = authenticator.sign_in(login.name, login.password, address)
    secure = request.headers.get("origin", str(request.url)).startswith("https:")  # TLS may end at a proxy
    response.set_cookie(cookie_name(request), token, secure=secure, httponly=True, samesite="strict")


@router.delete("/session", status_code=204)
def sign_out(request: Request, response: Response, authenticator: InjectedAuthenticator) -> None:
    """Ends the session."""
    authenticator.sign_out(request.cookies.get(cookie_name(request), ""))
    response.delete_cookie(cookie_name(request))
