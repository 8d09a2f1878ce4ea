"""Random filters, as text and in the form for programs, against a row-by-row evaluator."""

import json
import operator
import random
from datetime import datetime
from decimal import Decimal

import numpy as np
import pytest

from lookalike import Collection
from lookalike.errors import InvalidInputError

PLAIN = ["red", "dark red", "Bob's", "OR", "photo (1)", "é"]
AWKWARD = ["", "a or b", 'say "hi"', 'it\'s "x"', "a,b", "a\nb", "C:\\", "null"]
CHOICES = {
    "text": PLAIN + AWKWARD,
    "count": [-1.5, 0, 0.05, *range(1, 300)],
    "price": [Decimal(text) for text in ("0.1", "0.10", "0.1000000000000000000001", "-3", "19.99", "1E+3")],
    "flag": [True, False],
    "shot on": [datetime(2020, month, 3, 4, 5, 6) for month in range(1, 6)],
}
COMPARE = {
    "=": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "in": lambda value, values: value in values,
    "not in": lambda value, values: value not in values,
    "has": operator.contains,
}


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    """No row has the last choice of a field, and some have no value."""
    draw = random.Random(0)
    rows = [
        {name: draw.choice(choices[:-1] if name != "flag" else choices) for name, choices in CHOICES.items()}
        | {"tags": draw.sample(CHOICES["text"][:-1], draw.randrange(4))}
        for _ in range(900)
    ]
    rows = [{name: value for name, value in row.items() if draw.random() < 0.8} for row in rows]
    columns = {name: [row.get(name) for row in rows] for name in [*CHOICES, "tags"]}
    with Collection.create(tmp_path_factory.mktemp("table") / "index", ["vectors"]) as collection:
        collection.add_vectors(map(str, range(len(rows))), np.zeros((len(rows), 1)), columns)
        collection.remove(["0", "7"])
        yield collection, {id_: row for id_, row in enumerate(rows) if id_ not in (0, 7)}


def any_filter(draw, depth=3):
    if depth and (word := draw.choice(["and", "or", "not", None])):
        parts = [any_filter(draw, depth - 1) for _ in range(draw.randint(2, 3))]
        return {word: parts[0] if word == "not" else parts}
    name = draw.choice([*CHOICES, "tags"])
    comparison = draw.choice([*(["has"] * 8 if name == "tags" else list(COMPARE)[:-1]), "is", "is not"])
    choices = CHOICES.get(name, CHOICES["text"])
    if comparison.endswith("in"):
        return name, comparison, draw.choices(choices, k=draw.choice([0, 1, 3, 25 if name == "count" else 2]))
    return name, comparison, None if comparison.startswith("is") else draw.choice(choices)


def meets(row, one):
    if isinstance(one, dict):
        ((word, parts),) = one.items()
        if word == "not":
            return not meets(row, parts)
        return (all if word == "and" else any)(meets(row, part) for part in parts)
    name, comparison, value = one
    if comparison.startswith("is"):
        return (name in row) == (comparison == "is not")
    return name in row and COMPARE[comparison](row[name], value)


def as_text(draw, one, binding=0):
    """With only the brackets that it needs, and now and then more."""

    def literal(value):
        if isinstance(value, list):
            return f"({', '.join(map(literal, value))})"
        if value in AWKWARD or (value in PLAIN and draw.random() < 0.3):
            quote = draw.choice("'\"")
            return quote + value.replace(quote, 2 * quote) + quote
        return "missing" if value is None else str(value)

    if not isinstance(one, dict):
        gap = " " if one[1][0].isalpha() else draw.choice(["", " "])
        return gap.join([one[0], one[1], literal(one[2])])
    ((word, parts),) = one.items()
    own, written = ["or", "and", "not"].index(word), draw.choice([word, word.upper()])
    if word == "not":
        return f"{written} {as_text(draw, parts, own)}"
    text = f" {written} ".join(as_text(draw, part, own) for part in parts)
    return f"({text})" if own < binding or draw.random() < 0.2 else text


@pytest.mark.parametrize("seed", range(4))
def test_both_forms_keep_the_rows_that_an_evaluator_does(table, seed):
    collection, rows = table
    draw = random.Random(seed)
    collection.set_metadata("1", {"round": seed})  # a new commit starts with columns that are not ranked
    with collection.reading() as reading:
        for _ in range(60):
            one = any_filter(draw)
            expected = [id_ for id_, row in rows.items() if meets(row, one)]
            assert reading.ids(one).tolist() == expected, one
            assert reading.ids(text := as_text(draw, one)).tolist() == expected, text


def test_any_text_or_json_is_a_filter_or_is_refused(table):
    draw, answered = random.Random(0), 0
    words = [
        *CHOICES,
        *COMPARE,
        *"()[],'\"`",
        "tags",
        "and",
        "or",
        "not",
        "is",
        "1",
        "nan",
        "\udc80",
        "1e999999",
    ]
    values = [None, True, 1, 10**400, 0.5, "", "1", [], [None], [[1]], ["red"], {}, {"not": []}]
    with table[0].reading() as reading:
        for _ in range(1500):
            name, comparison = draw.choice([*CHOICES, "tags"]), draw.choice([*COMPARE, "is"])
            text = " ".join([name, comparison, *draw.choices(words, k=draw.randint(1, 4))])
            for one in (text, json.loads(json.dumps([name, comparison, draw.choice(values)]))):
                try:
                    reading.ids(one)
                    answered += 1
                except InvalidInputError as error:
                    assert "\n" not in str(error)
    assert answered > 100


def test_values_come_back_as_they_went_in(table):
    collection, rows = table
    for hit in collection.search([0], 900, exclude=["1"]):
        assert repr(sorted(hit.metadata.items())) == repr(sorted(rows[hit.id].items()))
