"""The web application: the pages, the API behind them, and the guard in front of both."""

from importlib.metadata import version
from pathlib import Path

from fastapi import Depends, FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.middleware.gzip import GZipMiddleware
from fastapi.responses import FileResponse, JSONResponse
from fastapi.staticfiles import StaticFiles

from stream_ad.console.access.guard import RequestGuard
from stream_ad.console.access.users import Authenticator
from stream_ad.console.api import (
    actions,
    alarms,
    assets,
    branches,
    cases,
    degradation,
    diagnosis,
    history,
    live,
    model,
    report,
    retraining,
    seen_before,
    session,
    shift,
)
from stream_ad.console.api.dependencies import require_user
from stream_ad.console.state import ConsoleState
from stream_ad.errors import StreamAdError
from stream_ad.settings.console import ConsoleSettings

STATIC = Path(__file__).parent / "static"

_DESCRIPTION = (
    "Times are milliseconds since 1970 in UTC. Where the console has users, sign in with `POST /api/session` and send "
    'its cookie. A failure answers `{"detail": "one sentence"}`; 503 means that Kafka or the store is out of reach.'
)


def create_app(state: ConsoleState, settings: ConsoleSettings) -> FastAPI:
    """The application. Every route of its API needs a user, except those that sign in and out."""
    # FastAPI's own documentation pages load their scripts from the internet, so the console draws its own.
    app = FastAPI(
        title="stream-ad console", version=version("stream-ad"), description=_DESCRIPTION, docs_url=None, redoc_url=None
    )
    app.state.console = state
    app.state.authenticator = Authenticator(settings)
    for routes in (
        alarms,
        actions,
        cases,
        shift,
        history,
        assets,
        diagnosis,
        branches,
        live,
        report,
        seen_before,
        degradation,
        model,
        retraining,
    ):
        app.include_router(routes.router, prefix="/api", dependencies=[Depends(require_user)])
    app.include_router(session.router, prefix="/api")
    app.get("/", include_in_schema=False)(lambda: FileResponse(STATIC / "index.html"))
    app.mount("/static/plotly", StaticFiles(packages=[("plotly", "package_data")]))
    app.mount("/static", StaticFiles(directory=STATIC))

    @app.exception_handler(StreamAdError)
    async def unavailable(_: Request, error: StreamAdError) -> JSONResponse:
        return JSONResponse({"detail": str(error)}, 503)

    @app.exception_handler(RequestValidationError)
    async def invalid(_: Request, error: RequestValidationError) -> JSONResponse:
        problems = [f"{problem['loc'][-1]}: {problem['msg']}" for problem in error.errors()]
        return JSONResponse({"detail": "; ".join(problems)}, 422)

    app.add_middleware(GZipMiddleware, compresslevel=1)
    app.add_middleware(RequestGuard, settings=settings)
    return app
