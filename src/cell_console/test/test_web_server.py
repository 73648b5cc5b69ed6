"""The real server on loopback, in front of a console that only takes notes."""

import http.client
import json
import logging
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from cell_console.web.address import listen, read_address
from cell_console.web.server import Server
from cell_core.errors import Code, Failure, UserError

TOKEN = "a-token-for-this-test"
ORDER = {"name": "home", "id": "12345678", "ticket": ""}
LOOPBACK = read_address("8080")


class Notes:
    def __init__(self):
        self.calls, self.stop_fails = [], False
        self.blocked, self.unblock = threading.Semaphore(0), threading.Event()

    def state(self):
        return {}

    def submit(self, order):
        self.calls.append(order.name)

    def cancel(self):
        self.calls.append("cancel")

    def stop(self):
        if self.stop_fails:
            raise Failure(Code.TIMEOUT, "No answer.")
        self.calls.append("stop")
        return "Stopping."

    def log(self, *_):
        self.blocked.release()
        self.unblock.wait(30)
        return {}

    picture = log

    def failure(self, number):
        return None


class Site:
    def __init__(self, token):
        self.notes = Notes()
        listener, address = listen(LOOPBACK, [0])
        self.port, self._server = address.port, Server(self.notes, listener, token)

    def ask(self, path, body=None, **headers):
        sent = {"Content-Type": "application/json"}
        sent |= {name.replace("_", "-"): value for name, value in headers.items()}
        with closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=30)) as link:
            text = json.dumps(body) if isinstance(body, dict) else body
            link.request("GET" if body is None else "POST", path, text, sent)
            response = link.getresponse()
            response.read()
            return response

    def close(self):
        self.notes.unblock.set()
        self._server.close()


@pytest.fixture
def site():
    with closing(Site("")) as site:
        yield site


@pytest.fixture
def locked():
    with closing(Site(TOKEN)) as site:
        yield site


def test_the_consoles_own_page_commands_also_through_a_tunnel(site):
    own = {"Host": "localhost:9", "Origin": "http://localhost:9", "Sec_Fetch_Site": "same-origin"}
    assert site.ask("/api/order", ORDER, **own).status == 202
    assert site.notes.calls == ["home"]


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "http://other.invalid"},
        {"Origin": "http://127.0.0.1:9"},
        {"Origin": "null"},
        {"Sec_Fetch_Site": "same-site"},
        {"Host": "other.invalid", "Origin": "http://other.invalid"},
        {"Host": "127.0.0.1.other.invalid"},
        {"Host": "192.0.2.1"},
        {"Content_Type": "text/plain"},
    ],
    ids=str,
)
def test_another_sites_page_commands_nothing(site, headers):
    for path in ("/api/order", "/api/stop"):
        assert site.ask(path, ORDER, **headers).status in (403, 415)
        assert site.ask(path).status == 405
    assert not site.notes.calls


@pytest.mark.parametrize("path", ["/", "/api/state", "/absent", "/api/log/7"])
def test_no_answer_can_be_framed_or_run_a_foreign_script(site, path):
    policy = site.ask(path).getheader("Content-Security-Policy")
    assert "frame-ancestors 'none'" in policy
    assert "script-src 'self';" in policy


def test_with_a_token_only_the_page_itself_is_free(locked):
    assert locked.ask("/").status == 200
    for offered in ("", "Bearer ", f"Bearer {TOKEN}x", f"Bearer {TOKEN[:-1]}", "Bearer é"):
        assert locked.ask("/api/state", Authorization=offered).status == 401
        assert locked.ask("/api/order", ORDER, Authorization=offered).status == 401
    right = {"Authorization": f"Bearer {TOKEN}"}
    assert locked.ask("/api/order", ORDER, Host="other.invalid", **right).status == 403
    assert locked.ask("/api/order", ORDER, Host="192.0.2.1:8080", **right).status == 202
    assert locked.notes.calls == ["home"]


def test_a_garbled_request_does_not_put_the_token_into_the_log(locked, caplog, capfd):
    with (
        caplog.at_level(logging.DEBUG),
        socket.create_connection(("127.0.0.1", locked.port)) as link,
    ):
        link.sendall(f"GET / HTTP/1.1\r\nAuthorization : Bearer {TOKEN}\r\n\r\n".encode())
        assert b" 400 " in link.recv(1000)
    assert TOKEN not in caplog.text + "".join(capfd.readouterr())


@pytest.mark.parametrize(
    "body",
    [
        "{",
        "[]",
        ORDER | {"name": "dance"},
        ORDER | {"job": 70_000},
        ORDER | {"distance": float("nan")},
        ORDER | {"confirmed": True},
        ORDER | {"part": "\ud800"},
        ORDER | {"part": "x" * 20_000},
    ],
    ids=lambda body: ascii(body)[-30:],
)
def test_a_bad_order_is_refused(site, body):
    assert site.ask("/api/order", body).status in (400, 413)
    assert not site.notes.calls


def test_a_stop_passes_pictures_and_a_log_that_hang(site):
    with ThreadPoolExecutor(20) as pages:
        for path in ("/api/log", "/api/picture/live") * 10:
            pages.submit(site.ask, path)
        assert all(site.notes.blocked.acquire(timeout=10) for _ in range(2))
        assert site.ask("/api/stop", {}).status == 200
        assert sorted(site.notes.calls) == ["cancel", "stop"]
        site.notes.unblock.set()


def test_a_stop_that_is_not_answered_is_no_success_and_still_cancels(site):
    site.notes.stop_fails = True
    assert site.ask("/api/stop", {}).status == 409
    assert site.notes.calls == ["cancel"]


def test_a_port_in_use_is_passed_over_or_explained(site):
    with pytest.raises(UserError, match="in use"):
        listen(LOOPBACK, [site.port])
    listener, address = listen(LOOPBACK, [site.port, 0])
    listener.close()
    assert address.port not in (site.port, 0)
