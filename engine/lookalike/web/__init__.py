"""The web page and the HTTP API: a thin layer over `Collection`. They need the extra `web`."""

from lookalike.errors import MissingExtraError

try:
    import fastapi  # noqa: F401
    import python_multipart  # noqa: F401
    import uvicorn  # noqa: F401
except ImportError as error:
    raise MissingExtraError("The web server", "web") from error

from lookalike.web.access import Access
from lookalike.web.app import create_app
from lookalike.web.server import serve

__all__ = ["Access", "create_app", "serve"]
