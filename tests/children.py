"""Starting an interpreter takes longer than most tests do."""

import pkgutil
from types import SimpleNamespace


def search_for_duplicates_in_this_process(monkeypatch):
    def child(_, function, *arguments):
        return SimpleNamespace(result=lambda: pkgutil.resolve_name(function)(*arguments), stop=lambda: None)

    monkeypatch.setattr("lookalike.web.review.runs.Child", child)
