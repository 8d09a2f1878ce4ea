"""Who may ask: the checks on Host, Origin and the token, and the headers that confine the page."""

import ipaddress
import re
import secrets
from dataclasses import dataclass, field

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.requests import cookie_parser
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from lookalike.errors import InvalidInputError
from lookalike.web.responses import refusal

_TOKEN = re.compile(r"[!-~]{16,512}")
_HOST = re.compile(r"(?:\[([0-9a-f:.]+)\]|([\w.-]+))(?::\d{1,5})?")
_HOLDS_NO_DATA = re.compile(r"/|/static/.*|/api/health")
_WRITES = ("/api/images", "/api/vectors")  # how their paths start
# What a reader may send besides GET. A route that is not listed here is closed to the read token.
_ONLY_READS = re.compile(
    r"/api/(search(/.*)?|browse|map|preview/upload|duplicates(/originals/upload)?|session)"
)
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob:; connect-src 'self'; "
    "media-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'"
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
    read_token: str | None = field(default=None, repr=False)  # a second one, which changes nothing
    write: bool = False  # whether `token` may add, change and remove images
    # What a signed-in browser holds in place of the token: cookies also go to a host's other ports.
    session: str = field(default_factory=secrets.token_urlsafe, init=False, repr=False)
    read_session: str = field(default_factory=secrets.token_urlsafe, init=False, repr=False)
    cookie: str = field(default_factory=lambda: f"lookalike-{secrets.token_hex(3)}", init=False, repr=False)

    def __post_init__(self) -> None:
        if not all(token is None or _TOKEN.fullmatch(token) for token in (self.token, self.read_token)):
            raise InvalidInputError("the token must be 16 to 512 ASCII characters, with no spaces")
        if self.token is None and (self.write or self.read_token):
            needy = (
                "--write needs a token, even on loopback" if self.write else "a read token needs a main one"
            )
            raise InvalidInputError(f"{needy}. Set LOOKALIKE_TOKEN to a secret of 16 characters or more")
        if self.read_token and self.read_token == self.token:
            raise InvalidInputError("the read token must differ from the token")
        if self.token is None and (named := sorted(host for host in self.hosts if not is_loopback(host))):
            raise InvalidInputError(
                f"serving as {named[0]} would show your images to other machines, so it needs a token. "
                "Set LOOKALIKE_TOKEN to a secret of 16 characters or more"
            )

    def check(self, method: str, path: str, headers: Headers) -> None:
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
        if _HOLDS_NO_DATA.fullmatch(path):
            return
        if (session := self._session_of(headers)) is None:
            raise HTTPException(
                401,
                "the token is missing or wrong. Send it as: Authorization: Bearer TOKEN",
                {"WWW-Authenticate": "Bearer"},
            )
        if method not in ("GET", "HEAD") and not _ONLY_READS.fullmatch(path):
            self._check_change(path, session, headers)

    def sign_in(self, headers: Headers) -> Response:
        """For a request that has passed `check`. The cookie may do no more than the token that it is for."""
        response, secure = Response(status_code=204), headers.get("origin", "").startswith("https:")
        session = self._session_of(headers) or ""
        response.set_cookie(self.cookie, session, secure=secure, httponly=True, samesite="strict")
        return response

    def sign_out(self) -> Response:
        response = Response(status_code=204)
        response.delete_cookie(self.cookie, httponly=True, samesite="strict")
        return response

    def _check_change(self, path: str, session: str, headers: Headers) -> None:
        if session != self.session:
            raise HTTPException(403, "this token may only read")
        if path.startswith(_WRITES) and not self.write:
            raise HTTPException(403, "this server takes no writes. Start it with: lookalike serve --write")
        # A browser adds the cookie by itself, whoever has made it send the request.
        if path.startswith(_WRITES) and _bearer(headers) is None:
            raise HTTPException(
                403, "a write needs the token itself. Send it as: Authorization: Bearer TOKEN"
            )

    def _is_own(self, host: str) -> bool:
        if not (match := _HOST.fullmatch(host)):
            return False
        name = match[1] or match[2]
        # Only a name can be rebound to this machine, so a server that is exposed takes any address.
        return is_loopback(name) or name in self.hosts or bool(self.token and self.hosts and _address(name))

    def _session_of(self, headers: Headers) -> str | None:
        """`session` or `read_session`, by the request's token or else its cookie. None for a stranger."""
        if self.token is None:
            return self.session
        bearer = _bearer(headers)
        given = cookie_parser(headers.get("cookie", "")).get(self.cookie, "") if bearer is None else bearer
        for session, token in ((self.session, self.token), (self.read_session, self.read_token)):
            if token and secrets.compare_digest(
                given.encode(), (session if bearer is None else token).encode()
            ):
                return session
        return None


def _bearer(headers: Headers) -> str | None:
    scheme, _, given = headers.get("authorization", "").partition(" ")
    return given.strip() if scheme.lower() == "bearer" else None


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
            self.access.check(scope["method"], scope["path"], Headers(scope=scope))
        except HTTPException as error:
            app = refusal(error)
        return await app(scope, receive, send_confined)
