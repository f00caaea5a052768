"""Time, memory and memory bandwidth."""

import statistics
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Generic, TypeVar

import numpy

T = TypeVar("T")

MAX_RUNS = 301
POLL_SECONDS = 0.01
# Far more than any processor's caches hold.
BANDWIDTH_BYTES = 1 << 30


@dataclass(frozen=True)
class Timed(Generic[T]):
    seconds: float
    value: T


@dataclass(frozen=True)
class Pace:
    """A work is repeated until it has had this many runs, and this long."""

    runs: int
    seconds: float


USUAL = Pace(runs=3, seconds=1.5)


def once(work: Callable[[], T]) -> Timed[T]:
    start = time.perf_counter()
    value = work()
    return Timed(time.perf_counter() - start, value)


def warm(work: Callable[[], T]) -> Timed[T]:
    """The median of the runs after a first one that is not counted."""
    return in_turns([work])[0]


def in_turns(works: Sequence[Callable[[], T]], pace: Pace = USUAL) -> list[Timed[T]]:
    """`warm` for several works, which take turns so that a busy host slows them alike."""
    values = [work() for work in works]
    return [Timed(*it) for it in zip(medians(works, pace), values, strict=True)]


def median_run(work: Callable[[], Timed[T]]) -> Timed[T]:
    """For a long work that times itself: the middle one of a few runs."""
    return sorted((work() for _ in range(USUAL.runs)), key=lambda it: it.seconds)[USUAL.runs // 2]


def medians(works: Sequence[Callable[[], object]], pace: Pace) -> list[float]:
    turns: list[list[float]] = []
    budget = pace.seconds * len(works)
    while len(turns) < pace.runs or (len(turns) < MAX_RUNS and sum(map(sum, turns)) < budget):
        turns.append([once(work).seconds for work in works])
    return [statistics.median(times) for times in zip(*turns, strict=True)]


@contextmanager
def sampling(pid: int, field: str) -> Iterator[list[int]]:
    """Collects a size from /proc/PID/status, in bytes, for as long as the block runs.

    getrusage will not do: a child's peak there starts at the size of this process.
    """
    samples: list[int] = []
    done = threading.Event()

    def poll() -> None:
        while not done.is_set():
            try:
                lines = Path(f"/proc/{pid}/status").read_text().splitlines()
            except OSError:
                return
            samples.extend(int(it.split()[1]) * 1024 for it in lines if it.startswith(field))
            done.wait(POLL_SECONDS)

    thread = threading.Thread(target=poll)
    thread.start()
    try:
        yield samples
    finally:
        done.set()
        thread.join()


@cache
def bandwidth(threads: int) -> float:
    """The bytes a second that `threads` threads can read."""
    parts = numpy.array_split(numpy.ones(BANDWIDTH_BYTES, numpy.uint8), threads)
    with ThreadPoolExecutor(threads) as pool:
        return BANDWIDTH_BYTES / warm(lambda: list(pool.map(numpy.max, parts))).seconds
