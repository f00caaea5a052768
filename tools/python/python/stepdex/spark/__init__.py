"""Builds and queries an index on Spark's executors. It needs the extra `spark`.

>>> import stepdex.spark
>>> stepdex.spark.build(spark.table("logs.events"), "s3://analytics/shop.idx", shards=64)
>>> stepdex.spark.query(spark, "s3://analytics/shop.idx", {"kind": "sessions"}).to_pandas()
"""

from ._query import query
from ._scatter import cache_stats
from ._serve import serve
from ._write import append, build, compact, load_tags

__all__ = ["append", "build", "cache_stats", "compact", "load_tags", "query", "serve"]
