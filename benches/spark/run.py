"""A funnel through stepdex.spark and as SQL's self-join, on one cluster, with the index in S3.

It starts SeaweedFS and two executors on loopback. docs/spark.md has the command and the figures.
"""

import argparse
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar
from unittest.mock import patch

import stepdex
import stepdex.spark
from cluster import await_executors, private_home
from pyspark import RDD
from pyspark.sql import SparkSession
from s3_server import running_server

T = TypeVar("T")

STEPS = ["home", "search", "item", "order", "pay"]
FUNNEL = {"kind": "funnel", "steps": STEPS, "window": "1h", "ties": "strict", "window_end": "open"}
REQUIRED_RATIO = 10
STEPDEX_RUNS, SQL_RUNS, REPEATS_FOR_HIT_RATE = 11, 2, 5


def timed(work: Callable[[], T]) -> tuple[float, T]:
    start = time.perf_counter()
    value = work()
    return time.perf_counter() - start, value


def self_join() -> str:
    counts = ", ".join(f"count(DISTINCT s{n}.user_id)" for n in range(len(STEPS)))
    joins = " ".join(
        f"""LEFT JOIN events s{n} ON s{n}.user_id = s{n - 1}.user_id AND s{n}.event = '{event}'
        AND s{n}.ts > s{n - 1}.ts AND s{n}.ts < s0.ts + INTERVAL 1 HOUR"""
        for n, event in enumerate(STEPS[1:], 1)
    )
    return f"SELECT {counts} FROM events s0 {joins} WHERE s0.event = '{STEPS[0]}'"


def funnel(spark: SparkSession, index: str) -> list[int]:
    result = stepdex.spark.query(spark, index, FUNNEL)
    assert isinstance(result, stepdex.Result)
    return [step["count"] for step in result["steps"]]


def report_hit_rate(label: str, spark: SparkSession, index: str) -> None:
    """`index` must be new to the executors."""
    start = stepdex.spark.cache_stats()
    cold, _ = timed(lambda: funnel(spark, index))
    before = stepdex.spark.cache_stats()
    for _ in range(REPEATS_FOR_HIT_RATE):
        funnel(spark, index)
    after = stepdex.spark.cache_stats()
    shards, missed = (
        after["shards"] - before["shards"],
        after["cold_shards"] - before["cold_shards"],
    )
    fetched = (after["bytes_fetched"] - start["bytes_fetched"]) / 1e6
    print(
        f"{label}: first funnel {cold:.2f} s; then {shards - missed} of {shards} shards fetched "
        f"nothing; {fetched:.0f} MB fetched in all"
    )


def anywhere(spark: SparkSession, shards: int) -> RDD[str]:
    return spark.sparkContext.parallelize(map(str, range(shards)), shards)


def session(root: Path) -> SparkSession:
    os.environ.update(
        SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable, SPARK_HOME=private_home(root)
    )
    builder = SparkSession.builder.master("local-cluster[2,1,4096]")
    spark = builder.config(
        map={
            "spark.ui.enabled": False,
            "spark.ui.showConsoleProgress": False,
            "spark.executor.memory": "4g",
            # The default of 200 is slower on two cores.
            "spark.sql.shuffle.partitions": 8,
            "spark.sql.warehouse.dir": str(root / "warehouse"),
            # Relative, so that each executor has its own.
            "spark.executorEnv.STEPDEX_CACHE_DIR": "cache",
        }
    ).getOrCreate()
    await_executors(spark)
    return spark


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("log", help="the Parquet file of `stepdex generate`")
    parser.add_argument("--shards", type=int, default=8)
    arguments = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as work,
        running_server(Path(work)) as s3,
        session(Path(work)) as spark,
    ):
        log, index, copy = spark.read.parquet(arguments.log), s3.new_url(), s3.new_url()
        seconds, built = timed(lambda: stepdex.spark.build(log, index, shards=arguments.shards))
        print(f"build: {built['events']:,} events, {built['bytes'] / 1e6:.0f} MB, {seconds:.1f} s")

        report_hit_rate("shards sent home", spark, index)
        ours = [timed(lambda: funnel(spark, index)) for _ in range(STEPDEX_RUNS)]
        warm = statistics.median(seconds for seconds, _ in ours)
        print(f"warm funnel {ours[0][1]}: {warm:.2f} s")
        for name in s3.sizes(index):
            s3.put(f"{copy}/{name}", s3.get(f"{index}/{name}"))
        with patch("stepdex.spark._placement.as_rdd", anywhere):
            report_hit_rate("shards sent anywhere", spark, copy)

        log.createTempView("events")
        theirs = []
        for _ in range(SQL_RUNS):
            theirs.append(timed(lambda: list(spark.sql(self_join()).collect()[0])))
            print(f"self-join {theirs[-1][1]}: {theirs[-1][0]:.1f} s")

    if any(counts != ours[0][1] for _, counts in ours + theirs):
        sys.exit(f"the answers differ: {ours} and {theirs}")
    ratio = min(seconds for seconds, _ in theirs) / warm
    print(f"stepdex is {ratio:.0f} times faster")
    if ratio < REQUIRED_RATIO:
        sys.exit(f"that is less than {REQUIRED_RATIO} times")


if __name__ == "__main__":
    main()
