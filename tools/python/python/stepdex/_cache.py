"""The local cache of files from object storage."""

import json
from typing import TypedDict, cast

from . import _native


class CacheStats(TypedDict):
    hits: int
    misses: int
    bytes_fetched: int


def cache_stats() -> CacheStats:
    """Counts the files that this process has opened from the cache, and those it had to fetch.

    A file that an `Index` still has open is not counted again.
    """
    return cast(CacheStats, json.loads(_native.cache_stats()))
