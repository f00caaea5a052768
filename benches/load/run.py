#!/usr/bin/env python3
"""Loads `stepdex serve` on loopback while commits land, and checks every answer. Needs Linux."""

import argparse
import itertools
import re
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from history import COMMITS, QUERIES, History, essence

RELEASE = Path(__file__).resolve().parents[2] / "target" / "release" / "stepdex"
REFRESH_SECONDS = 1
SAMPLE_SECONDS = 0.1
SLICES = 6
# Memory is steady if its peak in the second half is at most this many times that in the first.
STEADY = 1.25


@dataclass(frozen=True)
class Reply:
    sent: float
    seconds: float
    generation: int
    is_right: bool


def client(address: str, first: int, end: float, answers: dict[int, list[Any]]) -> list[Reply]:
    """Sends the queries in turn on one connection, each as soon as the last is answered."""
    replies = []
    with closing(HTTPConnection(address)) as connection:
        for at in itertools.count(first):
            sent, number = time.monotonic(), at % len(QUERIES)
            if sent >= end:
                break
            connection.request("POST", "/v1/query", QUERIES[number].encode())
            response = connection.getresponse()
            body = response.read()
            seconds = time.monotonic() - sent
            generation = int(response.getheader("stepdex-generation", "0"))
            is_right = response.status == 200 and essence(body) == answers[generation][number]
            replies.append(Reply(sent, seconds, generation, is_right))
    return replies


def writer(history: History, start: float, seconds: float) -> list[float]:
    """Spreads the commits over the run, and returns when each had landed."""
    landed = []
    for number, day in enumerate(COMMITS, 1):
        due = start + seconds * number / (len(COMMITS) + 2)
        # Even after a slow commit, the server must get to see each generation.
        time.sleep(max(2 * REFRESH_SECONDS, due - time.monotonic()))
        history.commit(history.index, day)
        landed.append(time.monotonic())
    return landed


def memory(pid: int, end: float) -> list[list[int]]:
    """Samples the process's own MiB, and those of mapped files."""
    samples = []
    while time.monotonic() < end:
        status = Path(f"/proc/{pid}/status").read_text()
        samples.append([int(it) // 1024 for it in re.findall(r"Rss(?:Anon|File):\s+(\d+)", status)])
        time.sleep(SAMPLE_SECONDS)
    return samples


def peaks(samples: tuple[int, ...]) -> list[int]:
    cuts = [len(samples) * number // SLICES for number in range(SLICES + 1)]
    return [max(samples[start:end]) for start, end in itertools.pairwise(cuts)]


def load(history: History, users: int, clients: int, seconds: float) -> dict[str, bool]:
    """Prints the figures, and returns what must hold."""
    answers = history.rehearse(users)
    flags = ["--listen", "127.0.0.1:0", "--refresh", f"{REFRESH_SECONDS}s"]
    command = [str(history.stepdex), "serve", str(history.index), *flags]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            address = urlsplit(server.stdout.readline()).netloc
            start = time.monotonic()
            end = start + seconds
            with ThreadPoolExecutor(clients + 2) as pool:
                sampling = pool.submit(memory, server.pid, end)
                writing = pool.submit(writer, history, start, seconds)
                asking = [pool.submit(client, address, it, end, answers) for it in range(clients)]
            replies = [reply for future in asking for reply in future.result()]
            maps = Path(f"/proc/{server.pid}/maps").read_text().splitlines()
        finally:
            server.terminate()

    took = max(it.sent + it.seconds for it in replies) - start
    percentiles = statistics.quantiles([it.seconds * 1000 for it in replies], n=100)
    own, mapped = (peaks(samples) for samples in zip(*sampling.result(), strict=True))
    print(f"{len(replies)} replies, {len(replies) / took:.1f} a second")
    print(", ".join(f"p{rank} {percentiles[rank - 1]:.0f} ms" for rank in (50, 95, 99)))
    print(f"commits landed at {[round(it - start) for it in writing.result()]} s")
    print(f"peak MiB in each of {SLICES} slices: own {own}, mapped {mapped}")

    commits = list(zip(list(answers)[1:], writing.result(), strict=True))
    return {
        "every answer is right": all(it.is_right for it in replies),
        "every generation was served": {it.generation for it in replies} == set(answers),
        "no answer is older than --refresh allows": all(
            it.generation >= generation
            for generation, landed in commits
            for it in replies
            if it.sent > landed + REFRESH_SECONDS
        ),
        "memory is steady": max(own[SLICES // 2 :]) <= STEADY * max(own[: SLICES // 2]),
        "no removed file is still mapped": not any(
            str(history.index) in line and line.endswith("(deleted)") for line in maps
        ),
        "the server stopped cleanly": server.returncode == 0,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stepdex", type=Path, default=RELEASE, help="the binary")
    parser.add_argument("--users", type=int, default=100_000, help="each has about 50 events")
    parser.add_argument("--clients", type=int, default=64)
    parser.add_argument("--seconds", type=float, default=60)
    flags = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        history = History(flags.stepdex, Path(folder).resolve())
        checks = load(history, flags.users, flags.clients, flags.seconds)
    for claim, holds in checks.items():
        print("ok    " if holds else "FAILED", claim)
    sys.exit(not all(checks.values()))


if __name__ == "__main__":
    main()
