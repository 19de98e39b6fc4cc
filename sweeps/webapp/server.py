"""Serve a web application on the loopback interface, or elsewhere with an access key."""

import ipaddress
import logging
import secrets
import socket
import webbrowser
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING

from sweeps.errors import InputError
from tracking.server import LOOPBACK_HOST

if TYPE_CHECKING:
    from fastapi import FastAPI

logger = logging.getLogger(__name__)

_PORT_SEARCH_COUNT = 20
_KEY_COOKIE = "bemsweep"


def find_free_port(host: str, requested_port: int | None, first_port: int) -> int:
    """Return `requested_port` or, if that is None, the first free port from `first_port`.

    Raises:
        InputError: No such port is available on `host`.
    """
    default_ports = range(first_port, first_port + _PORT_SEARCH_COUNT)
    for port in [requested_port] if requested_port else default_ports:
        try:
            socket.create_server((host, port)).close()
            return port
        except (OSError, OverflowError) as error:
            last_error = error
    raise InputError(
        f"Cannot listen on {host}, port {requested_port or first_port} ({last_error}); "
        "name another with --port."
    )


def serve_forever(application: FastAPI, label: str, host: str, port: int, *, browser: bool) -> None:
    """Log the URL of `application`, and serve it until interrupted.

    Args:
        label: The subject of the message with the URL, such as "The app".
        host: If it is not a loopback address, requests need the access key in the URL.
        browser: Open the URL in a web browser.
    """
    import uvicorn

    listener = socket.create_server((host, port))
    # asyncio does not set this on a socket that is passed in, which delays each response by 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    is_loopback = ipaddress.ip_address(listener.getsockname()[0]).is_loopback
    access_key = None if is_loopback else secrets.token_urlsafe(24)
    _add_access_control(application, {host, "localhost", LOOPBACK_HOST}, access_key)
    url = f"http://{socket.gethostname() if host == '0.0.0.0' else host}:{port}"
    if access_key:
        url += f"/?key={access_key}"
    logger.info(f"{label} is at {url} (Ctrl-C stops it)")
    if browser:
        webbrowser.open(url)
    config = uvicorn.Config(application, log_level="error", timeout_graceful_shutdown=2)
    with listener:
        uvicorn.Server(config).run([listener])


def _add_access_control(
    application: FastAPI, allowed_hosts: set[str], access_key: str | None
) -> None:
    """Reject cross-origin requests, and those without `access_key` or, if None, an allowed host.

    Any page in the user's browser can send requests to loopback, also by DNS rebinding.
    """
    from fastapi import Request, Response

    @application.middleware("http")
    async def check_access(
        request: Request, call_next: Callable[[Request], Awaitable[Response]]
    ) -> Response:
        if access_key:
            received_key = request.query_params.get("key") or request.cookies.get(_KEY_COOKIE, "")
            is_authorized = secrets.compare_digest(received_key.encode(), access_key.encode())
        else:
            is_authorized = request.url.hostname in allowed_hosts
        expected_origin = f"http://{request.headers.get('host')}"
        if not is_authorized or request.headers.get("origin", expected_origin) != expected_origin:
            return Response("Open the link that bemsweep printed.", 403)
        response = await call_next(request)
        response.headers["X-Frame-Options"] = "DENY"
        if access_key:
            response.set_cookie(_KEY_COOKIE, access_key, httponly=True, samesite="strict")
        return response
