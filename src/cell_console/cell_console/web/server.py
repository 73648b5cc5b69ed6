"""The HTTP server, in a thread of its own.

Pages poll, and no request is held open: a browser has six connections to a server, and a stop
must never queue for one.
"""

import asyncio
import logging
import socket
import threading
import traceback
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from importlib.resources import files
from typing import Any, Protocol

from aiohttp import web
from pydantic import ValidationError

from cell_console.web.advice import explain
from cell_console.web.guard import HEADERS, Guard
from cell_console.web.orders import Order
from cell_core.errors import Code, Failure, UserError

MAX_BODY = 16_384
"""Bytes."""
WORK_TIMEOUT = 3.0
"""Seconds."""
TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}

Json = dict[str, Any]
Handler = Callable[[web.Request], Awaitable[web.StreamResponse]]


class Console(Protocol):
    """`state`, `submit` and `cancel` return at once. The rest may block."""

    def state(self) -> Json: ...
    def submit(self, order: Order) -> None: ...
    def cancel(self) -> None: ...
    def stop(self) -> str: ...
    def picture(self, live: bool) -> Json: ...
    def log(self) -> Json: ...
    def failure(self, number: int) -> Json | None: ...


class Server:
    def __init__(self, console: Console, listener: socket.socket, token: str) -> None:
        """Serves from now until `close`."""
        self._console, self._guard = console, Guard(token)
        # Apart, so that neither a slow picture nor a locked log is ever in a stop's way.
        self._stops, self._pictures, self._log = (ThreadPoolExecutor(n) for n in (16, 1, 1))
        self._loop = asyncio.new_event_loop()
        # aiohttp logs the lines of a request that it cannot parse, and one may hold the token.
        silent = logging.Logger(__name__, logging.CRITICAL)
        self._runner = web.AppRunner(self._application(), access_log=None, logger=silent)
        self._loop.run_until_complete(self._start(listener))
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()

    def close(self) -> None:
        closing = asyncio.wait_for(self._runner.cleanup(), WORK_TIMEOUT)
        # A client that never finishes its request is not waited for.
        asyncio.run_coroutine_threadsafe(closing, self._loop).exception()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        for pool in (self._stops, self._pictures, self._log):
            pool.shutdown(cancel_futures=True)
        self._loop.close()

    async def _start(self, listener: socket.socket) -> None:
        await self._runner.setup()
        await web.SockSite(self._runner, listener).start()

    def _application(self) -> web.Application:
        @web.middleware
        async def guarded(request: web.Request, handler: Handler) -> web.StreamResponse:
            response = await self._answer(request, handler)
            response.headers.update(HEADERS)
            return response

        application = web.Application(middlewares=[guarded], client_max_size=MAX_BODY)
        routes = application.router
        for file in (files(__package__) / "static").iterdir():
            if kind := TYPES.get(file.name.rpartition(".")[2]):
                path = "/" if file.name == "index.html" else f"/{file.name}"
                routes.add_get(path, partial(_file, file.read_bytes(), kind))
        routes.add_get("/api/state", self._state)
        routes.add_get("/api/picture/{which:live|look}", self._picture)
        routes.add_get("/api/log", self._summary)
        routes.add_get("/api/log/{number:[0-9]{1,15}}", self._failure)
        routes.add_post("/api/order", self._order)
        routes.add_post("/api/stop", self._stop)
        return application

    async def _answer(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        try:
            self._guard.check(request)
            return await handler(request)
        except web.HTTPException as refusal:
            return web.Response(status=refusal.status, text=refusal.text, headers=refusal.headers)
        except Failure as failure:
            return web.json_response(explain(failure.code, failure.message), status=409)
        except UserError as error:
            return web.Response(status=503, text=str(error))
        except (TimeoutError, ConnectionError):
            return web.Response(status=503, text="The console is too busy to answer.")
        except Exception:
            traceback.print_exc()
            return web.Response(status=500, text="The console failed. The cell's log has why.")

    async def _state(self, _: web.Request) -> web.Response:
        return web.json_response(self._console.state())

    async def _picture(self, request: web.Request) -> web.Response:
        live = request.match_info["which"] == "live"
        return web.json_response(await self._in(self._pictures, self._console.picture, live))

    async def _summary(self, _: web.Request) -> web.Response:
        return web.json_response(await self._in(self._log, self._console.log))

    async def _failure(self, request: web.Request) -> web.Response:
        number = int(request.match_info["number"])
        if (picture := await self._in(self._log, self._console.failure, number)) is None:
            raise web.HTTPNotFound(text="This picture is no longer kept.")
        return web.json_response(picture)

    async def _order(self, request: web.Request) -> web.Response:
        try:
            order = Order.model_validate_json(await request.read())
        except ValidationError as error:
            first = error.errors()[0]
            reason = f"{'.'.join(map(str, first['loc'])) or 'The order'}: {first['msg']}."
            return web.json_response(explain(Code.BAD_REQUEST, reason), status=400)
        self._console.submit(order)
        return web.json_response({"id": order.id}, status=202)

    async def _stop(self, _: web.Request) -> web.Response:
        # Not through `_in`, which drops work that has waited too long.
        stopping = self._loop.run_in_executor(self._stops, self._console.stop)
        self._console.cancel()
        return web.json_response({"message": await stopping})

    async def _in(self, pool: ThreadPoolExecutor, work: Callable[..., Any], *given: Any) -> Any:
        return await asyncio.wait_for(self._loop.run_in_executor(pool, work, *given), WORK_TIMEOUT)


async def _file(content: bytes, kind: str, _: web.Request) -> web.Response:
    return web.Response(body=content, content_type=kind, charset="utf-8")
