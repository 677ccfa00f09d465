"""The Palace over HTTP. It answers GET and nothing else."""

import inspect
import json
import os
import signal
import socket
from collections.abc import Callable, Sequence
from fnmatch import fnmatchcase
from functools import cache
from types import FrameType
from typing import Any

import uvicorn
from pydantic import TypeAdapter, ValidationError
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from minilletta.agent import Agent
from minilletta.commands import command_line
from minilletta.core.errors import MinillettaError
from minilletta.palace.views import ROUTES, NotFound, Palace, agents_in, answer
from minilletta.palace.web.callers import other_user
from minilletta.palace.web.changes import stamp_of
from minilletta.palace.web.page import render_page
from minilletta.settings import Settings
from minilletta.store.records import agent_folders

# Any other name may belong to a web page that has pointed its own domain at this machine.
LOCAL_HOSTS = ("127.0.0.1", "localhost")
HEADERS = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}


def make_app(
    settings: Settings, allowed_hosts: Sequence[str] = (), allowed_users: Sequence[str] = ()
) -> Starlette:
    home, page = settings.home.expanduser(), render_page()

    @cache  # so that only new commits and new messages are read again
    def opened(id: str) -> Agent:
        return Agent(home, id, mode="read", settings=settings)

    def view(request: Request) -> Response:
        id, route = request.path_params["id"], request.path_params["route"]
        if route not in ROUTES or id not in (each.name for each in agent_folders(home)):
            raise NotFound(f"There is no {route!r} of an agent {id!r}.")
        return _json(answer(Palace(opened(id)), route, _arguments(ROUTES[route], request)))

    def changes(request: Request) -> Response:
        id, agents = request.query_params.get("agent"), agents_in(home)
        stamps = [stamp_of(each) for each in agent_folders(home) if each.name == id]
        return _json({"stamp": f"{len(agents)}:{''.join(stamps)}", "agents": agents})

    app = Starlette(
        routes=[
            Route("/", lambda request: HTMLResponse(page, headers=HEADERS)),
            Route("/healthz", lambda request: _json({"ok": True})),
            Route("/favicon.ico", lambda request: Response(status_code=204)),
            Route("/api/agents", lambda request: _json(agents_in(home))),
            Route("/api/changes", changes),
            Route("/api/agents/{id}/{route}", view),
        ],
        middleware=[Middleware(_guard, [*LOCAL_HOSTS, *allowed_hosts], allowed_users)],
        exception_handlers={MinillettaError: _refusal},
    )
    app.router.redirect_slashes = False  # a redirect would name this host, not a proxy's
    return app


def listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port))
    except OSError as error:
        raise MinillettaError(
            f"Cannot listen on {host}:{port}: {error.strerror}. Try another --port."
        ) from None


class _Server(uvicorn.Server):
    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        """Stop at once, since a reader has nothing to finish.

        Uvicorn would wait for every connection to close, and an open page can keep one for ever.
        """
        os._exit(130 if sig == signal.SIGINT else 0)


def serve(app: Starlette, listener: socket.socket) -> None:
    # With proxy headers, a caller could claim another's address.
    _Server(uvicorn.Config(app, log_level="warning", proxy_headers=False)).run([listener])


def _arguments(view: Callable[..., Any], request: Request) -> dict[str, Any]:
    """The query's values for a view's parameters, converted to the types that it declares."""
    arguments = {}
    for name, parameter in list(inspect.signature(view).parameters.items())[1:]:
        if value := request.query_params.get(name):
            try:
                arguments[name] = TypeAdapter(parameter.annotation).validate_python(value)
            except ValidationError as error:
                raise MinillettaError(f"{name}: {error.errors()[0]['msg']}.") from None
    return arguments


def _json(value: object, status: int = 200, **headers: str) -> Response:
    body = json.dumps(value, ensure_ascii=False, default=str).encode(errors="replace")
    return Response(body, status, HEADERS | headers, "application/json; charset=utf-8")


def _refusal(request: Request, error: Exception) -> Response:
    return _json({"error": str(error)}, 404 if isinstance(error, NotFound) else 400)


def _guard(app: ASGIApp, hosts: list[str], users: Sequence[str]) -> ASGIApp:
    def refusal(request: Request) -> Response | None:
        user = other_user(request.scope["client"][1], request.scope["server"][1])
        if user and user not in users:
            allow = command_line("minilletta palace --allow-user", user)
            advice = f"Its owner can let you in with {allow}."
            return PlainTextResponse(f"This Palace is another user's. {advice}", 403, HEADERS)
        name = request.headers.get("host", "").partition(":")[0].lower()
        if not any(fnmatchcase(name, host.partition(":")[0].lower()) for host in hosts):
            allow = command_line("minilletta palace --allow-host", name)
            advice = f"If that is your own hub or proxy, start it with {allow}."
            message = f"The Palace refuses the host {name!r}. {advice}"
            return PlainTextResponse(message, 400, HEADERS)
        if request.method != "GET":
            return _json({"error": "The Palace only reads."}, 405, Allow="GET")
        return None

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        refused = refusal(Request(scope)) if scope["type"] == "http" else None
        await (refused or app)(scope, receive, send)

    return guarded
