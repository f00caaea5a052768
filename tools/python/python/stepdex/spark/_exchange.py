"""Carries the messages of a staged write from task to task, with Spark's shuffle."""

import os
import tempfile
from collections.abc import Callable, Iterable, Iterator
from functools import reduce
from itertools import chain
from typing import Any

import pyarrow as pa
from pyspark import TaskContext
from pyspark.sql import DataFrame, SparkSession

from .. import _native
from . import _failures

_MAIL = "shard int, message binary"

Batches = Iterable[Any]
Rows = tuple[str, object]


def context() -> TaskContext:
    found = TaskContext.get()
    assert found, "only executors run tasks"
    return found


class Exchange:
    """One write, as the executors know it."""

    def __init__(self, location: str, plan: bytes) -> None:
        self.location = location
        self.plan = plan

    def read(
        self, table: DataFrame, intake: Callable[[_native.Task, int, Rows], _native.Messages]
    ) -> DataFrame:
        """The messages that `intake` makes of each partition, given its number and rows."""

        def work(batches: Batches) -> Iterator[Any]:
            rest, part = iter(batches), context().partitionId()
            if (first := next(rest, None)) is not None:
                rows = _stream(first.schema, chain([first], rest))
                yield from self._post(lambda task: intake(task, part, (f"partition {part}", rows)))

        return table.mapInArrow(work, _MAIL)

    def run(self, spark: SparkSession, stages: list[int], sent: list[DataFrame]) -> list[bytes]:
        """Runs every stage in one job, and returns the receipts."""
        for stage, shards in enumerate(stages):
            # A null for each shard, since its task must run even if nothing is sent to it.
            nulls = spark.range(0, shards, 1, 1).selectExpr("int(id) shard", "binary(null) message")
            inboxes = reduce(lambda a, b: a.union(b), [*sent, nulls]).repartitionById(
                shards, "shard"
            )
            sent = [inboxes.sortWithinPartitions("message").mapInArrow(self._stage(stage), _MAIL)]
        with _failures.restored():
            return [bytes(row.message) for row in sent[0].collect()]

    def _stage(self, stage: int) -> Callable[[Batches], Iterator[Any]]:
        def work(batches: Batches) -> Iterator[Any]:
            rest, schema = iter(batches), pa.schema({"message": pa.large_binary()})
            first = next(rest)
            # Not the partition's number, which a union shifts.
            shard = first["shard"][0].as_py()
            messages = (it.select(["message"]).cast(schema) for it in chain([first], rest))
            return self._post(lambda task: task.run(stage, shard, _stream(schema, messages)))

        return work

    def _post(self, start: Callable[[_native.Task], _native.Messages]) -> Iterator[Any]:
        disks = os.environ.get("SPARK_LOCAL_DIRS", tempfile.gettempdir()).split(",")
        disk = disks[context().partitionId() % len(disks)]
        with _failures.reported():
            task = _native.Task(self.location, self.plan, context().cpus(), disk)
            for shard, message in start(task):
                yield pa.record_batch(
                    {"shard": pa.array([shard], pa.int32()), "message": pa.array([message])}
                )


def _stream(schema: Any, batches: Batches) -> object:
    return pa.RecordBatchReader.from_batches(schema, batches).__arrow_c_stream__()
