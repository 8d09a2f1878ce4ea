"""Generated requests, against the application in this process."""

import json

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
        if operation.path.endswith("/prepare"):  # it would change the index that the tests share
            continue
        if mode.is_positive or operation.body or operation.query or operation.path_parameters:
            exercise(operation)
    assert 422 in statuses
    assert 403 not in statuses


@pytest.mark.parametrize("kind", ["photos", "vectors", "empty"])
def test_no_mix_of_plausible_search_options_is_a_server_error(kind, request, build, connect):
    """Schemathesis rarely guesses a key or a method, so few of its searches get as far as ranking."""
    collection = build(None, ["histogram", "som-dwt"]) if kind == "empty" else request.getfixturevalue(kind)
    client, statuses = connect(collection), set()
    vector = st.builds(
        lambda value, length: [value] * length, st.floats(allow_nan=False), st.sampled_from([1, 2, 256])
    )
    examples = st.lists(st.integers(0, 19) | vector, max_size=3)
    options = {
        "k": st.integers(1, 10_000),
        "max_distance": st.floats(0, 1e308),
        "method": st.sampled_from([m.name for m in collection.methods] + ["som-dwt:neighbors=8"]),
        "region": st.lists(st.integers(0, 40), min_size=4, max_size=4),
        "where": st.lists(st.sampled_from(["size>1e999", "taken!=2020", "format<\udc80", "width=0"])),
        "exclude": st.lists(st.integers(-1, 80)),
        "like": examples,
        "unlike": examples,
        "details": st.booleans(),
    }
    queries = [{"id": st.integers(0, 19)}, {"vector": vector}, {}]

    @seed(0)
    @settings(max_examples=200, deadline=None, database=None, suppress_health_check=list(HealthCheck))
    @given(st.one_of([st.fixed_dictionaries(query, optional=options) for query in queries]))
    def search(body):
        headers = {"Content-Type": "application/json"}
        statuses.add(client.post("/api/search", content=json.dumps(body), headers=headers).status_code)

    search()
    assert {200, 422} <= statuses <= {200, 404, 422}
