"""`lookalike index` and `lookalike retrain`: the commands that run workers."""

import dataclasses
import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import TYPE_CHECKING

import click

from lookalike.cli.options import index_folder, index_option, json_option, open_collection, workers_option
from lookalike.cli.output import say, show, show_json
from lookalike.errors import IndexNotFoundError, InvalidInputError
from lookalike.render.text import counted, printable

if TYPE_CHECKING:
    from lookalike import BuildOptions, Report

scheduler_option = click.option(
    "--scheduler", metavar="ADDRESS", help="Run on this Dask scheduler's workers, not on local ones."
)


@click.command()
@click.argument("paths", nargs=-1, metavar="[PATH|URL]...")
@click.option(
    "--method", "-m", multiple=True, metavar="NAME[:OPTION=VALUE,...]", help="Add this method. Repeatable."
)
@click.option(
    "--exclude",
    multiple=True,
    metavar="GLOB",
    help="Leave these out of the folders, now and later. Repeatable; '' clears.",
)
@click.option(
    "--containers/--no-containers",
    default=None,
    help="Open the zip, tar and Parquet files in the folders, now and later.",
)
@click.option("--image-column", metavar="NAME", help="The column of Parquet files that holds the images.")
@click.option("--key-column", metavar="NAME", help="The column of Parquet files that gives the keys.")
@click.option(
    "--shard", metavar="I/N", help="Hold only this share of the files, now and later. I counts from 0."
)
@click.option(
    "--models-from", type=Path, metavar="INDEX", help="Adopt this index's methods and models, for good."
)
@click.option("--watch", is_flag=True, help="Then keep following the folders, until Ctrl-C.")
@workers_option
@scheduler_option
@click.option("--retry-failed", is_flag=True, help="Decode bad files again.")
@click.option("--strict", is_flag=True, help="Exit with 1 if any file is skipped.")
@index_option
@json_option
def index(
    paths: tuple[str, ...],
    method: tuple[str, ...],
    exclude: tuple[str, ...],
    containers: bool | None,
    image_column: str | None,
    key_column: str | None,
    shard: str | None,
    models_from: Path | None,
    watch: bool,
    workers: int | None,
    scheduler: str | None,
    retry_failed: bool,
    strict: bool,
    folder: Path | None,
    as_json: bool,
) -> None:
    """Create an index, or bring it up to date.

    The methods are fisher (the default), objects, two-layer, som-dwt, histogram, color-zones, neural and
    semantic.

    \b
    Examples:
      lookalike index ~/Pictures --exclude 'Screenshots'
      lookalike index --watch
      lookalike index s3://bucket/photos/ shard-00.tar
      lookalike index train.parquet --image-column image --key-column sku
      lookalike index --method two-layer:words=200
      lookalike index /archive --shard 0/4 --models-from sample.index -i 0.index
    """
    if paths and not scheduler and not index_folder(folder).exists():
        from lookalike.runtime.workers import Workers

        Workers(workers).start()  # a first build is sure to need them
    from lookalike import Collection, check_build

    of_paths = {
        "--exclude": exclude,
        "--containers": containers is not None,
        "--image-column": image_column,
        "--key-column": key_column,
    }
    if not paths and (option := next(filter(of_paths.get, of_paths), None)):
        raise InvalidInputError(f"{option} belongs to a folder or a container: name that too")
    try:
        collection = open_collection(folder)
    except IndexNotFoundError:
        if not paths:
            raise
        check_build(paths, exclude=exclude, image_column=image_column, key_column=key_column, methods=method)
        collection = Collection.create(index_folder(folder), method, shard=shard, models_from=models_from)
    else:
        if shard is not None:
            collection.require_shard(shard)
        if models_from is not None:
            collection.adopt_models(models_from)
    with collection, _build_options(workers, scheduler) as options:
        if paths:
            report = collection.add(
                paths,
                exclude=exclude or None,
                containers=containers,
                image_column=image_column,
                key_column=key_column,
                methods=method,
                retry_failed=retry_failed,
                **options,
            )
        else:
            report = collection.rescan(methods=method, retry_failed=retry_failed, **options)
        _show_report(report, str(report), as_json)
        if watch:
            _follow(collection.watch(paths or None, **options), report, as_json)
    if strict and (report.failed or report.needs_extra):
        raise SystemExit(1)


@click.command()
@workers_option
@scheduler_option
@index_option
@json_option
def retrain(workers: int | None, scheduler: str | None, folder: Path | None, as_json: bool) -> None:
    """Fit the models again on the whole collection.

    Searches work meanwhile, and it is safe to interrupt. `lookalike info` says when it is due.

    \b
    Example:
      lookalike retrain --workers 4
    """
    with open_collection(folder) as collection, _build_options(workers, scheduler) as options:
        report = collection.retrain(**options)
    done = f"retrained, and extracted {counted(report.extracted, 'image')} again"
    _show_report(report, done if report.extracted else "there is no model to retrain", as_json)


@contextmanager
def _build_options(workers: int | None, scheduler: str | None) -> Iterator["BuildOptions"]:
    from lookalike.runtime.cluster import dask_executor

    try:
        with dask_executor(scheduler) if scheduler else nullcontext((None, None)) as (executor, threads):
            yield {"executor": executor, "workers": workers or threads}
    except KeyboardInterrupt:
        say("stopped. What was committed is kept: run the command again to finish")
        raise SystemExit(1) from None


def _follow(reports: Iterator["Report"], first: "Report", as_json: bool) -> None:
    """Every rescan meets the same bad files and offline folders again, so only what is new is shown."""
    failed, said = set(first.failed), set(map(printable, first.messages()))

    def is_new(record: logging.LogRecord) -> bool:
        count = len(said)
        said.add(record.getMessage())
        return len(said) > count

    for handler in logging.getLogger("lookalike").handlers:
        handler.addFilter(is_new)
    with suppress(KeyboardInterrupt):
        sys.stdout.flush()
        say("watching for changes (Ctrl-C stops)")
        for report in reports:
            fresh, failed = [one for one in report.failed if one not in failed], failed | set(report.failed)
            if fresh or report.added or report.updated or report.moved or report.removed:
                report = dataclasses.replace(report, failed=fresh)
                _show_report(report, str(report), as_json)
                sys.stdout.flush()


def _show_report(report: "Report", summary: str, as_json: bool) -> None:
    for key, reason in report.failed:
        say(f"skipped {key}: {reason}")
    if as_json:
        show_json(dataclasses.asdict(report) | {"failed": [failure._asdict() for failure in report.failed]})
    else:
        show(summary)
