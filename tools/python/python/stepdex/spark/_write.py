"""Everything that changes an index. Executors write the files, and the driver commits once."""

from __future__ import annotations

import json
from inspect import signature
from typing import TYPE_CHECKING, Any

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.pandas.types import to_arrow_schema

from .. import _convert, _native
from .._errors import QueryError
from .._keywords import ColumnKeywords, Path, Time
from .._write import report
from ._exchange import Exchange, Rows

if TYPE_CHECKING:
    from typing_extensions import Unpack

# Above any partition's number, since a table of links has partitions of its own.
_FIRST_PART_OF_LINKS = 1 << 31


def build(
    dataframe: DataFrame,
    path: Path,
    *,
    shards: int,
    overwrite: bool = False,
    batch: str | None = None,
    id_map: DataFrame | None = None,
    memory: int | str | None = None,
    strict: bool = False,
    **input: Unpack[ColumnKeywords],
) -> dict[str, Any]:
    """Indexes the rows of `dataframe`, as `stepdex.build` does.

    Each of the `shards` is one task in every later write and query. `memory` is for each task.
    """
    options = _convert.write_options(
        memory, overwrite=overwrite, batch=batch, shards=shards, strict=strict
    )
    location = _convert.absolute(path)
    coordinator = _native.Coordinator.build(_heading(dataframe), location, _reading(input), options)
    return _add(coordinator, location, dataframe, id_map)


def append(
    dataframe: DataFrame,
    path: Path,
    *,
    batch: str | None = None,
    allow_duplicates: bool = False,
    id_map: DataFrame | None = None,
    memory: int | str | None = None,
    strict: bool = False,
    **input: Unpack[ColumnKeywords],
) -> dict[str, Any]:
    """Adds the rows of `dataframe`, as `stepdex.append` does.

    Name the `batch`, so that a job which is run again replaces its events.
    """
    options = _convert.write_options(
        memory, batch=batch, allow_duplicates=allow_duplicates, strict=strict
    )
    location, heading = _convert.absolute(path), _heading(dataframe)
    coordinator = _native.Coordinator.append(heading, location, _reading(input), options)
    return _add(coordinator, location, dataframe, id_map)


def _add(
    coordinator: _native.Coordinator, location: str, events: DataFrame, id_map: DataFrame | None
) -> dict[str, Any]:
    exchange = Exchange(location, coordinator.plan)
    reading, properties = coordinator.input, coordinator.properties

    def read_events(task: _native.Task, part: int, rows: Rows) -> _native.Messages:
        return task.events(part, rows, reading, properties)

    def read_links(task: _native.Task, part: int, rows: Rows) -> _native.Messages:
        return task.links(_FIRST_PART_OF_LINKS + part, rows, reading)

    sent = [exchange.read(events, read_events)]
    if id_map is not None:
        if not any(map(json.loads(reading).get, ["device", "preset"])):
            raise QueryError("`id_map` needs `device`, to name the log's column of devices")
        sent.append(exchange.read(_checked(id_map), read_links))
    return report(coordinator.commit(exchange.run(events.sparkSession, coordinator.stages, sent)))


def load_tags(
    dataframe: DataFrame,
    path: Path,
    *,
    theme: str,
    date: Time,
    name_column: str | None = None,
    value_column: str | None = None,
    map_column: str | None = None,
    memory: int | str | None = None,
    strict: bool = False,
    **input: Unpack[ColumnKeywords],
) -> dict[str, Any]:
    """Stores a table of tags, as `stepdex.load_tags` does."""
    location, reading = _convert.absolute(path), _reading(input)
    target = _convert.to_json({"theme": theme, "date": date})
    layout = _convert.to_json(
        {"name_column": name_column, "value_column": value_column, "map_column": map_column}
    )
    options = _convert.write_options(memory, strict=strict)
    coordinator = _native.Coordinator.tags(
        _heading(dataframe), location, target, layout, reading, options
    )
    exchange, spark = Exchange(location, coordinator.plan), dataframe.sparkSession
    sent = exchange.read(dataframe, lambda task, *part: task.tags(*part, target, layout, reading))
    return report(coordinator.commit(exchange.run(spark, coordinator.stages, [sent])))


def compact(
    spark: SparkSession,
    path: Path,
    *,
    shards: int | None = None,
    memory: int | str | None = None,
    only_deleted: bool = False,
) -> dict[str, Any]:
    """Merges small segments and drops deleted bytes, as `stepdex.compact` does."""
    location = _convert.absolute(path)
    options = _convert.write_options(memory, shards=shards, only_deleted=only_deleted)
    coordinator = _native.Coordinator.compact(location, options)
    receipts = Exchange(location, coordinator.plan).run(spark, coordinator.stages, [])
    return report(coordinator.commit(receipts))


def _checked(table: DataFrame) -> DataFrame:
    if not isinstance(table, DataFrame):
        raise TypeError(f"a table here is a Spark DataFrame, not {type(table).__name__}")
    return table


def _heading(table: DataFrame) -> Rows:
    # Up to 4.1, PySpark takes no zone and gives UTC. Later versions must be told.
    takes_zone = "timezone" in signature(to_arrow_schema).parameters
    zone: dict[str, Any] = {"timezone": "UTC"} if takes_zone else {}
    schema = to_arrow_schema(_checked(table).schema, **zone)
    return "the DataFrame", schema.empty_table().__arrow_c_stream__()


def _reading(input: ColumnKeywords) -> str:
    if unknown := input.keys() - ColumnKeywords.__optional_keys__:
        raise QueryError(f"`{min(unknown)}` is no keyword for reading a DataFrame")
    return _convert.input_options(input)
