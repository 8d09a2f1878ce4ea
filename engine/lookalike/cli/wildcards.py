"""`*`, `?` and `~` in arguments, which the shells of Windows leave to the program."""

import glob
import os
from collections.abc import Iterator, Sequence

import click


def expanded(app: click.Group, arguments: Sequence[str]) -> Iterator[str]:
    """Click's own expansion would also turn `--exclude '*.gif'` into the GIFs of the current folder."""
    command = app.commands.get(arguments[0], app) if arguments else app
    options = (each for each in command.params if isinstance(each, click.Option) and not each.is_flag)
    with_values = {name for option in options for name in option.opts}
    is_value = False
    for given in arguments:
        argument = os.path.expanduser(given) if given.replace("\\", "/").split("/")[0] == "~" else given
        if is_value or argument.startswith("-") or not {"*", "?"} & set(argument):
            yield argument
        else:  # brackets are common in names, and mean nothing to those shells
            yield from sorted(glob.glob(argument.replace("[", "[[]"), recursive=True)) or [argument]
        is_value = not is_value and argument in with_values
