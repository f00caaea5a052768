"""Gives each shard a home among the executors, so that its task finds its files cached.

PySpark has no way to state where a task should run, so this reaches into the JVM for
`SparkContext.makeRDD`, which has.
"""

import hashlib
import math
import re
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from typing import Any

from py4j.protocol import Py4JJavaError
from pyspark import RDD, SparkContext
from pyspark.serializers import UTF8Deserializer
from pyspark.sql import DataFrame, SparkSession

# Its host and its id.
Executor = tuple[str, str]


def homes(shards: int, executors: Iterable[Executor]) -> list[Executor]:
    """For each shard, one of the `executors`.

    It is rendezvous hashing with a bound on load. Few shards move when an executor comes or goes.
    The hash is of hosts and not of ids, since a host's cache outlives the application.
    """
    on_host, seats = Counter[str](), {}
    for host, id in sorted(executors):
        on_host[host] += 1
        seats[f"{host} {on_host[host]}"] = host, id
    room = dict.fromkeys(seats, math.ceil(shards / len(seats)))
    chosen = []
    for shard in range(shards):
        scores = ((hashlib.sha256(f"{shard} {it}".encode()).digest(), it) for it in room)
        seat = max(scores)[1]
        chosen.append(seats[seat])
        room[seat] -= 1
        if not room[seat]:
            del room[seat]
    return chosen


def as_rdd(spark: SparkSession, shards: int) -> RDD[str]:
    """A partition for each shard, which holds its number and prefers its home."""
    text = UTF8Deserializer()  # type: ignore[no-untyped-call]
    return RDD(_placed(spark.sparkContext, shards).toJavaRDD(), spark.sparkContext, text)


def as_dataframe(spark: SparkSession, shards: int) -> DataFrame:
    """The same partitions."""
    placed = _placed(spark.sparkContext, shards)
    numbers = spark._jsparkSession.createDataset(placed, _strings(spark.sparkContext))
    return DataFrame(numbers.toDF(), spark)


def _placed(context: SparkContext, shards: int) -> Any:
    scala, executors = context._jsc.sc(), set()
    for id in [] if scala.isLocal() else scala.getExecutorIds().mkString(" ").split():
        # Spark's records lag behind an executor that has only just come.
        with suppress(Py4JJavaError):
            executors.add((_host(context, id), id))
    return _place(context, shards, frozenset(executors))


@lru_cache(maxsize=1 << 16)
def _host(context: Any, executor: str) -> str:
    address = context._jsc.sc().statusStore().executorSummary(executor).hostPort()
    return re.sub(r":\d+$", "", address)


@lru_cache(maxsize=16)
def _place(context: Any, shards: int, executors: frozenset[Executor]) -> Any:
    places: list[list[str]] = [[]] * shards
    if executors:
        places = [[f"executor_{host}_{id}"] for host, id in homes(shards, executors)]
    seq, pair = context._jvm.PythonUtils.toSeq, context._jvm.scala.Tuple2
    partitions = [pair(str(shard), seq(place)) for shard, place in enumerate(places)]
    return context._jsc.sc().makeRDD(seq(partitions), _strings(context).clsTag())


def _strings(context: Any) -> Any:
    return context._jvm.org.apache.spark.sql.Encoders.STRING()
