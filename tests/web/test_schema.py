"""Schemathesis against the application in this process."""

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, seed, settings
from hypothesis import strategies as st
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import (
    content_type_conformance,
    response_schema_conformance,
    status_code_conformance,
)

from lookalike.web import create_app

CHECKS = [not_a_server_error, status_code_conformance, content_type_conformance, response_schema_conformance]


@pytest.mark.parametrize("mode", list(schemathesis.GenerationMode), ids=lambda mode: mode.value)
def test_generated_requests_get_the_answers_that_the_schema_promises(photos, mode):
    app = create_app(photos)
    schema = schemathesis.openapi.from_asgi("/openapi.json", app, headers={"Host": "localhost"})
    statuses = set()

    @seed(0)
    @settings(
        max_examples=30,
        deadline=None,
        database=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    @given(st.data())
    def exercise(operation, data):
        case = data.draw(operation.as_strategy(generation_mode=mode))
        statuses.add(case.call_and_validate(headers={"Host": "localhost"}, checks=CHECKS).status_code)

    for result in schema.get_all_operations():
        operation = result.ok()
        if mode.is_positive or operation.body or operation.query or operation.path_parameters:
            exercise(operation)
    assert 422 in statuses
    assert 403 not in statuses
