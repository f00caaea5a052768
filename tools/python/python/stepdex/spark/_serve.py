"""The server of `stepdex serve`, with its queries on the executors."""

from collections.abc import Iterator
from contextlib import contextmanager

from pyspark.sql import SparkSession

from .. import _convert, _native
from .._keywords import Path
from ._scatter import Question, scatter


@contextmanager
def serve(spark: SparkSession, path: Path, *flags: str) -> Iterator[str]:
    """Serves the page and the routes within a `with` block, and gives the page's URL.

    `flags` are the server's own in `stepdex serve`, and `--tz`. Leaving the block waits for the
    requests under way.
    """
    location = _convert.absolute(path)

    def partials(
        index: _native.Index,
        document: str,
        is_list: bool,
        control: _native.Control,
        max_memory: int | None,
    ) -> Iterator[str]:
        # A list's rows come with the partials, so the driver takes only a few at a time.
        at_once = spark.sparkContext.defaultParallelism if is_list else index.shards
        question = Question(location, index.pin(), document, _convert.limits(max_memory=max_memory))
        return scatter(spark, question, index.shards, at_once, control.has_stopped)

    server = _native.Server(location, list(flags), partials)
    try:
        yield server.url
    finally:
        server.stop()
