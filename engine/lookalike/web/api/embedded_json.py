"""JSON that a request has inside a field of a form or of a query."""

import json
from typing import TypeVar

from fastapi.exceptions import RequestValidationError
from pydantic import TypeAdapter, ValidationError

from lookalike.errors import InvalidInputError

Parsed = TypeVar("Parsed")


def parse_field(name: str, text: str, shape: TypeAdapter[Parsed]) -> Parsed:
    """Its flaws are told like those of a body, under the field's name."""
    try:
        return shape.validate_python(json.loads(text))  # Pydantic's own parser refuses \udc80
    except ValidationError as error:
        flaws = [{**flaw, "loc": ("body", name, *flaw["loc"])} for flaw in error.errors()]
        raise RequestValidationError(flaws) from None
    except (ValueError, RecursionError) as error:
        raise InvalidInputError(f"{name} must be a JSON object: {error}") from None
