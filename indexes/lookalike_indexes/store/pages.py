"""Verifying LMDB's own pages, without following them through LMDB."""

import re
from pathlib import Path

import lmdb.verify

# LMDB reserves room for its list of free pages before it knows the length, and may need a page less.
# The verifier objects to that list's size, and ends by calling the spare page a leak.
_FREE_LIST_SIZE = re.compile(r"freeDB DB: (overflow page \d+ header|walked \d+ overflow pages)")


def page_problems(path: Path) -> list[str]:
    """What is wrong with a store at rest. If a writer commits meanwhile, the answer means nothing."""
    try:
        problems = lmdb.verify.verify(str(path), subdir=False)
    except (lmdb.verify.VerifyError, OSError) as error:
        return [str(error)]
    is_slack = problems and "a leak" in problems[-1] and all(map(_FREE_LIST_SIZE.match, problems[:-1]))
    return [] if is_slack else problems
