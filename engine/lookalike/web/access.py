"""Who may ask: the checks on Host, Origin and the token, and the headers that confine the page."""

import ipaddress
import re
import secrets
from dataclasses import dataclass, field

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.requests import cookie_parser
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from lookalike.errors import InvalidInputError
from lookalike.web.responses import refusal

_TOKEN = re.compile(r"[!-~]{16,512}")
_HOST = re.compile(r"(?:\[([0-9a-f:.]+)\]|([\w.-]+))(?::\d{1,5})?")
_HOLDS_NO_DATA = re.compile(r"/|/static/.*|/api/health")
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob:; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
)
_HEADERS = [
    (b"content-security-policy", _POLICY.encode()),
    (b"cross-origin-opener-policy", b"same-origin"),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"same-origin"),
    (b"cache-control", b"private, no-cache"),  # a browser asks again, so a removed image is gone at once
]


@dataclass(frozen=True)
class Access:
    """By default: requests addressed to loopback, with no token."""

    token: str | None = field(default=None, repr=False)
    hosts: frozenset[str] = frozenset()  # further names by which the server is reached
    # What a signed-in browser holds in place of the token: cookies also go to a host's other ports.
    session: str = field(default_factory=secrets.token_urlsafe, init=False, repr=False)
    cookie: str = field(default_factory=lambda: f"lookalike-{secrets.token_hex(3)}", init=False, repr=False)

    def __post_init__(self) -> None:
        if self.token is not None and not _TOKEN.fullmatch(self.token):
            raise InvalidInputError("the token must be 16 to 512 ASCII characters, with no spaces")
        if self.token is None and (named := sorted(host for host in self.hosts if not is_loopback(host))):
            raise InvalidInputError(
                f"serving as {named[0]} would show your images to other machines, so it needs a token. "
                "Set LOOKALIKE_TOKEN to a secret of 16 characters or more"
            )

    def check(self, path: str, headers: Headers) -> None:
        host = headers.get("host", "").lower()
        if not self._is_own(host):
            raise HTTPException(
                403, f"this server does not answer to the host '{host}'. Name it with --allow-host"
            )
        origin = headers.get("origin", f"http://{host}").lower()
        # Another site may link to the page, but not embed anything: an <img> sends no Origin.
        embedded = path != "/" and headers.get("sec-fetch-site") in ("cross-site", "same-site")
        if embedded or origin not in (f"http://{host}", f"https://{host}"):
            raise HTTPException(403, "requests from the pages of another origin are refused")
        if not (_HOLDS_NO_DATA.fullmatch(path) or self._is_signed_in(headers)):
            raise HTTPException(
                401,
                "the token is missing or wrong. Send it as: Authorization: Bearer TOKEN",
                {"WWW-Authenticate": "Bearer"},
            )

    def _is_own(self, host: str) -> bool:
        if not (match := _HOST.fullmatch(host)):
            return False
        name = match[1] or match[2]
        # Only a name can be rebound to this machine, so a server that is exposed takes any address.
        return is_loopback(name) or name in self.hosts or bool(self.token and self.hosts and _address(name))

    def _is_signed_in(self, headers: Headers) -> bool:
        if self.token is None:
            return True
        scheme, _, given = headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer":
            return secrets.compare_digest(given.strip().encode(), self.token.encode())
        session = cookie_parser(headers.get("cookie", "")).get(self.cookie, "")
        return secrets.compare_digest(session.encode(), self.session.encode())


def is_loopback(host: str) -> bool:
    address = _address(host)
    return address.is_loopback if address else host == "localhost"


def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


@dataclass
class Guard:
    """The outermost middleware."""

    app: ASGIApp
    access: Access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)

        async def send_confined(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_HEADERS]
            await send(message)

        app = self.app
        try:
            self.access.check(scope["path"], Headers(scope=scope))
        except HTTPException as error:
            app = refusal(error)
        return await app(scope, receive, send_confined)
