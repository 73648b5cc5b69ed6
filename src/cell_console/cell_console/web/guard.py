"""Who may talk to the console: its own page, under this computer's own name, with the token."""

import hashlib
import hmac
import re
import socket
from ipaddress import ip_address

from aiohttp import web

API = "/api/"
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
        "img-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'; trusted-types 'none'"
    ),
    "X-Frame-Options": "DENY",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}
"""On every answer."""

_HOST = re.compile(r"(?:\[(?P<v6>[0-9a-f:.]+)\]|(?P<name>[a-z0-9._-]+))(?::\d{1,5})?")


class Guard:
    def __init__(self, token: str) -> None:
        """With no token, only loopback's names are served."""
        self._digest = _digest(f"Bearer {token}") if token else None
        own = socket.gethostname().lower()
        self._names = {"localhost", *((own, f"{own.partition('.')[0]}.local") if token else ())}

    def check(self, request: web.Request) -> None:
        """Raises the refusal. The page's own files hold no secret, and need no token."""
        host = request.headers.get("Host", "").lower()
        if not self._is_own(host):
            raise web.HTTPForbidden(text="Open the console by this computer's IP address.")
        if not request.path.startswith(API):
            return
        own = (f"http://{host}", f"https://{host}")
        origin = request.headers.get("Origin", own[0]).lower()
        site = request.headers.get("Sec-Fetch-Site", "none")
        if origin not in own or site not in ("same-origin", "none"):
            raise web.HTTPForbidden(text="Only the console's own page may ask this.")
        offered = _digest(request.headers.get("Authorization", ""))
        if self._digest and not hmac.compare_digest(offered, self._digest):
            raise web.HTTPUnauthorized(
                text="The token is missing or wrong.", headers={"WWW-Authenticate": "Bearer"}
            )
        # Another site's page can send JSON only with a leave that this server never gives.
        if request.method == "POST" and request.content_type != "application/json":
            raise web.HTTPUnsupportedMediaType(text="Send application/json.")

    def _is_own(self, host: str) -> bool:
        """Any other name may be a stranger's that has been made to resolve to this computer.

        The port is free, so that a tunnel may change it.
        """
        if not (found := _HOST.fullmatch(host)):
            return False
        name = found["v6"] or found["name"]
        try:
            return ip_address(name).is_loopback or self._digest is not None
        except ValueError:
            return name in self._names


def _digest(text: str) -> bytes:
    """Digests are of one length, so comparing them does not give away the token's."""
    return hashlib.sha256(text.encode(errors="replace")).digest()
