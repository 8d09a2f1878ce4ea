"""Answers as JSON, and each kind of failure as a status with a one-line `detail`."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel
from starlette.exceptions import HTTPException

from lookalike import errors
from lookalike.render.text import printable
from lookalike.web.commands import on_index

_STATUSES = {
    errors.NotIndexedError: 404,
    errors.NotAnImageError: 415,
    errors.MissingExtraError: 422,
    errors.ImageError: 422,
    errors.InvalidInputError: 422,
    errors.MethodError: 422,
    errors.OfflineError: 409,
    errors.IndexLockedError: 409,
    errors.StorageError: 409,
    errors.UnreachableShardError: 503,
}
# By Pydantic's type of error. Its own messages speak of inputs, validation and instances.
_FLAWS = {
    "value_error": "{error}",
    "missing": "is missing",
    "extra_forbidden": "there is no such option",
    "greater_than": "must be more than {gt:,}",
    "greater_than_equal": "must be at least {ge:,}",
    "less_than": "must be less than {lt:,}",
    "less_than_equal": "must be at most {le:,}",
    "too_short": "must list at least {min_length:,}",
    "too_long": "may list at most {max_length:,}",
    "string_too_short": "is too short",
    "string_too_long": "may have at most {max_length:,} characters",
    "literal_error": "must be {expected}",
}
_KINDS = {  # by the first word of the type
    "int": "a whole number",
    "float": "a number",
    "finite": "a finite number",
    "bool": "true or false",
    "string": "text",
    "list": "a list",
    "dict": "an object",
    "model": "an object",
}
_LONGEST_DETAIL = 600  # a message may quote the request


class Problem(BaseModel):
    detail: str


class Json(Response):
    """Dataclasses as ASCII. Only an escape can carry a byte of a file name that is not UTF-8."""

    media_type = "application/json"

    def render(self, content: Any) -> bytes:
        return json.dumps(content, default=vars, allow_nan=False, separators=(",", ":")).encode()


def refusal(error: HTTPException, indexes: Sequence[Path] = ()) -> Response:
    detail = printable(error.detail[:_LONGEST_DETAIL])
    return Json(
        Problem(detail=on_index(detail, indexes) if indexes else detail), error.status_code, error.headers
    )


def overloaded() -> HTTPException:
    return HTTPException(503, "the server has too much to do. Try again in a moment", {"Retry-After": "1"})


async def explain(request: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        error = HTTPException(422, _first_flaw(error))
    elif not isinstance(error, HTTPException):
        status = next((status for kind, status in _STATUSES.items() if isinstance(error, kind)), 500)
        error = HTTPException(status, str(error))
    return refusal(error, request.app.state.service.paths)


def _first_flaw(error: RequestValidationError) -> str:
    flaw = error.errors()[0]
    if flaw["type"] == "json_invalid":
        return f"the body is not JSON: {flaw['ctx']['error']}, at character {flaw['loc'][-1] + 1:,}"
    source, *place = flaw["loc"] or ("body",)
    if not place and isinstance(flaw.get("input"), bytes):
        return "the body must be a JSON object, sent with Content-Type: application/json"
    return f"{'.'.join(map(str, place)) or source}: {_wording(flaw)}"


def _wording(flaw: dict[str, Any]) -> str:
    if wording := _FLAWS.get(flaw["type"]):
        return wording.format_map(flaw.get("ctx", {}))
    kind = _KINDS.get(flaw["type"].partition("_")[0])
    return f"must be {kind}" if kind else "is not valid"
