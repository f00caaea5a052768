"""The rows of the benchmark. Start it with run.py, which installs what this imports."""

import json
import subprocess
import sys
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import answers
import computed
import definitions
import findings
import long_user
import measure
import options
import peers
import recognize
import report
import sparse
from answers import Figures, Json
from clickhouse import ClickHouse
from contest import Contest
from dataset import Dataset
from measure import Timed
from product import Failure, Stepdex, time_in_turns
from queries import FIRST_FUNNEL, OPTIONS, PURCHASE, QUERIES
from report import Target
from rival import Rival
from tags import Tags
from vocabulary import DAYS, day

MIB, GIB = 1 << 20, 1 << 30
BUILD_MEMORY = Target(1.25, at_most=True)
BUILD_SPEED = {"shop": Target(1.6, 3), "wide": Target(1, 3)}
# These read history, so an index of three days gives them other answers.
LOOKING_BACK = {"last-touch", "rolling-users", "lifecycle"}


class Suite:
    """Every row, for one shape of log."""

    def __init__(self, data: Dataset, clickhouse: ClickHouse, given: options.Options) -> None:
        self.data = data
        self.stepdex = data.stepdex
        self.clickhouse = clickhouse
        self.given = given
        self.contest = Contest(data, Rival(clickhouse, data, given.keep_times))

    def run(self) -> list[str]:
        """Returns the rows that failed or gave another answer. One does not stop the rest."""
        failed = []
        report.heading(f"{self.data.shape}: {self.data.users:,} users")
        every_row: dict[str, Callable[[], None]] = {
            "build": self.build,
            **{query.name: partial(self.contest.query, query) for query in QUERIES + OPTIONS},
            "mix": partial(self.contest.mix, self.given.seed, self.given.numbers),
            "computed": partial(computed.run, self.data),
            "definitions": partial(definitions.run, self.data),
            "peers": self.peers,
            "process": self.process,
            "appends": self.appends,
            "history": self.history,
            "one-day": self.one_day,
            "threads": self.threads,
            "sparse": self.sparse,
            "findings": self.findings,
            "long-user": partial(self.on_shop, long_user.run),
            "tags": Tags(self.data, self.clickhouse).run,
            "ten-times-build": self.ten_times_build,
            "ten-times": self.ten_times,
            "trino": partial(self.on_shop, recognize.time, self.given.trino),
            "trino-agreement": partial(
                self.on_shop, recognize.compare, self.given.trino, self.given.seed
            ),
        }
        for name, row in every_row.items():
            try:
                if name in self.given.rows:
                    row()
            except (answers.Disagreement, Failure) as error:
                print(f"error: {error}", file=sys.stderr, flush=True)
                failed.append(f"{name} on {self.data.shape}")
        return failed

    def target(self, required: float, aim: float | None, at_most: bool = False) -> Target | None:
        """Targets are for the shop. The wide shape has its own, for queries only."""
        return Target(required, aim, at_most) if self.data.shape == "shop" else None

    def on_shop(self, row: Callable[..., None], *arguments: object) -> None:
        if self.data.shape == "shop":
            row(self.data, *arguments)

    def first_funnel(self) -> Timed[Figures]:
        return funnels((self.stepdex, self.data.index(), FIRST_FUNNEL))[0]

    def timed_build(self, data: Dataset) -> Timed[int | None]:
        log = data.log()
        with log.open("rb") as file:
            while file.read(MIB):  # Warms the page cache.
                pass

        def build() -> Timed[int | None]:
            builds = []
            data.kept_index("whole", lambda it: builds.append(self.stepdex.build(log, it)), True)
            return builds[0]

        return measure.median_run(build)

    def build(self) -> None:
        ours, theirs = self.timed_build(self.data), self.clickhouse.build(self.data)
        report.faster("build", ours.seconds, theirs.seconds, BUILD_SPEED[self.data.shape])
        if ours.value:
            report.line("build's peak memory, GiB", ours.value / GIB, BUILD_MEMORY)
        index = self.stepdex.inspect(self.data.index())
        size, their_size, parquet = (
            total / index["events"]
            for total in (index["bytes"], theirs.value, self.data.log().stat().st_size)
        )
        sides = f"{size:.2f}", f"{their_size:.2f}"
        report.line("bytes per event", size, self.target(8.6, 7, at_most=True), sides)
        report.line("bytes per event as Parquet", parquet)

    def peers(self) -> None:
        ours = self.first_funnel()
        for name, time in (("DuckDB", peers.time_duckdb), ("Polars", peers.time_polars)):
            theirs = time(self.data.log(), self.stepdex.threads)
            answers.require_equal(name, ours.value, theirs.value)
            report.faster(f"funnel against {name}", ours.seconds, theirs.seconds, None)

    def process(self) -> None:
        command = ["funnel", self.data.index(), *PURCHASE, "--window", "1h", "--format", "json"]
        theirs = self.contest.their_seconds(FIRST_FUNNEL)
        ours = measure.warm(lambda: self.stepdex.run(*command))
        self.contest.check("process", FIRST_FUNNEL, json.loads(ours.value))
        report.faster("whole process", ours.seconds, theirs, self.target(15, 40))

    def appends(self) -> None:
        index = self.data.index("daily", tuple((first, 1) for first in range(DAYS)))
        daily, whole = funnels(
            *((self.stepdex, it, FIRST_FUNNEL) for it in (index, self.data.index()))
        )
        answers.require_equal("appends", daily.value, whole.value)
        target = self.target(1.6, 1.2, at_most=True)
        report.slower(f"{DAYS} appends", daily.seconds, whole.seconds, target)

    def history(self) -> None:
        """One day's funnel on three days, and again once thirty earlier days are appended."""
        recent = (DAYS, DAYS // 10)
        indexes = self.data.index("recent", (recent,)), self.data.index("long", (recent, (0, DAYS)))
        document = {**FIRST_FUNNEL, "from": day(DAYS + 1), "before": day(DAYS + 2)}
        # The harder case: the day is a small part of what was built at once.
        earlier = {**document, "from": day(15), "before": day(16)}
        short, long, inside = funnels(
            *((self.stepdex, index, document) for index in indexes),
            (self.stepdex, indexes[1], earlier),
        )
        answers.require_equal("history", long.value, short.value)
        report.slower("10x history", long.seconds, short.seconds, self.target(1.5, 1, at_most=True))
        report.slower("a day of that history", inside.seconds, short.seconds, None)

    def one_day(self) -> None:
        """Each query on one day of the whole index, against the same on all of its days."""
        one_day = {"from": day(DAYS // 2), "before": day(DAYS // 2 + 1)}
        # The same day alone, with its neighbours for the sessions that span its midnights.
        alone = self.data.index("three-days", ((DAYS // 2 - 1, 3),))
        target = self.target(0.3, 0.1, at_most=True)
        with self.stepdex.open(self.data.index()) as whole, self.stepdex.open(alone) as few:
            for query in QUERIES:
                document = query.document | one_day
                short, long = time_in_turns([(whole, document), (whole, query.document)])
                if query.name not in LOOKING_BACK:
                    expected = json.loads(few.exchange(document))
                    ours, theirs = (answers.figures(document, it) for it in (short.value, expected))
                    answers.require_equal(
                        f"one day of {query.name}", ours, theirs, query.name == "rare"
                    )
                report.slower(f"1 day of {DAYS}: {query.name}", short.seconds, long.seconds, target)

    def threads(self) -> None:
        index, document = self.data.index(), FIRST_FUNNEL
        one, two = funnels(*((self.stepdex.with_threads(it), index, document) for it in (1, 2)))
        answers.require_equal("threads", two.value, one.value)
        report.faster("two threads", two.seconds, one.seconds, self.target(1.7, 2))

    def sparse(self) -> None:
        """It has logs of its own, so one shape is enough."""
        if self.data.shape == self.given.shapes[0]:
            sparse.run(self.data)

    def findings(self) -> None:
        """It too has logs of its own."""
        if self.data.shape == self.given.shapes[0]:
            findings.run(self.stepdex, self.given.seed)

    def ten_times_build(self) -> None:
        before, after = (
            self.timed_build(self.data),
            self.timed_build(self.data.with_users(self.data.users * 10)),
        )
        growth = self.target(12, 10, at_most=True)
        report.slower("10x build", after.seconds, before.seconds, growth)
        if after.value:
            report.line("10x build's peak memory, GiB", after.value / GIB, BUILD_MEMORY)

    def ten_times(self) -> None:
        big, growth = self.data.with_users(self.data.users * 10), self.target(12, 10, at_most=True)
        heaps: list[int] = []
        for query in QUERIES:
            with (
                self.stepdex.open(self.data.index()) as small,
                self.stepdex.open(big.index()) as large,
            ):
                slow, quick = time_in_turns([(large, query.document), (small, query.document)])
                # Sampled apart from the timing, which it would disturb.
                with measure.sampling(large.process.pid, "RssAnon") as samples:
                    large.exchange(query.document)
            report.slower(f"10x {query.name}", slow.seconds, quick.seconds, growth)
            if "by" not in query.document:
                heaps += samples
        if heaps:
            report.line("10x query heap, MiB", max(heaps) / MIB, Target(256, at_most=True))


def funnels(*cases: tuple[Stepdex, Path, Json]) -> list[Timed[Figures]]:
    """Times funnels in turns, each in a process of its own."""
    with ExitStack() as processes:
        questions = [
            (processes.enter_context(stepdex.open(index)), document)
            for stepdex, index, document in cases
        ]
        return [
            Timed(it.seconds, answers.figures(FIRST_FUNNEL, it.value))
            for it in time_in_turns(questions)
        ]


def release_build() -> Path:
    command = ["cargo", "build", "--release", "-p", "stepdex-cli", "--message-format=json"]
    built = subprocess.run(command, cwd=options.ROOT, stdout=subprocess.PIPE, check=True)
    executables = (json.loads(line).get("executable") for line in built.stdout.splitlines())
    return Path(next(filter(None, executables)))


def main() -> None:
    given = options.parse()
    stepdex = Stepdex(given.binary or release_build(), given.threads)
    clickhouse = ClickHouse(given.work, given.threads)
    if given.keep_times:
        print("FOR TUNING ONLY: ClickHouse's times are those that an earlier run saved, if any.")
    else:
        print(f"ClickHouse {clickhouse.version()}.")
    print(
        f"{given.threads} threads, warm runs. * is timed against a plainer query. "
        "? has no SQL, and is compared with stepdex's first answer alone."
    )
    failed = []
    for shape in given.shapes:
        data = Dataset(given.work, shape, given.users, stepdex, given.keep_indexes)
        failed += Suite(data, clickhouse, given).run()
    if set(given.rows) & {query.name for query in QUERIES + OPTIONS}:
        print(f"The floor is the bytes read at {measure.bandwidth(given.threads) / 1e9:.1f} GB/s.")
    if failed:
        sys.exit(f"failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
