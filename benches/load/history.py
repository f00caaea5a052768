"""The commits that land during the run, and the right answers after each."""

import json
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

STEPS = ["home", "search", "item", "cart", "pay"]

QUERIES = [
    json.dumps(query)
    for query in [
        {"kind": "funnel", "steps": STEPS, "window": "1h"},
        {"kind": "funnel", "steps": STEPS, "window": "1d", "by": "os"},
        {"kind": "funnel", "steps": ["search and keyword = kw_7", "item and price > 100", "pay"]},
        {"kind": "funnel", "steps": ["order", "pay"], "from": "2026-01-29", "list": "dropped:1"},
        {"kind": "retention", "start": "home", "return": "pay", "period": "week"},
        {"kind": "paths", "start": "cart", "top": 10},
        {"kind": "sessions"},
        {"kind": "count", "where": "pay", "by": "day", "sum": "price"},
    ]
]

# The day of each append, and None for the compaction. The second is late, so it makes a patch.
COMMITS = ["2026-01-31", "2026-01-15", "2026-02-01", None, "2026-02-02", "2026-02-03"]


def essence(reply: str | bytes) -> Any:
    """An answer without what may differ from run to run: its cost, and the order of a list."""
    answer = json.loads(reply)
    del answer["stats"]
    answer.get("rows", []).sort(key=lambda row: row["user"])
    return answer


@dataclass(frozen=True)
class History:
    stepdex: Path
    folder: Path

    @property
    def index(self) -> Path:
        return self.folder / "served.idx"

    def rehearse(self, users: int) -> dict[int, list[Any]]:
        """Builds the index, and gets each generation's answers from a copy that no one else uses."""
        log, copy = self.folder / "log.parquet", self.folder / "copy.idx"
        self._run("generate", "--users", users, "-o", log)
        self._run("build", log, "-o", self.index)
        shutil.copytree(self.index, copy)
        answers = {self.generation(copy): self._answers(copy)}
        for day in COMMITS:
            if day:
                shape = ["--users", users // 30, "--start", day, "--days", 1]
                self._run("generate", *shape, "-o", self.folder / f"{day}.parquet")
            self.commit(copy, day)
            answers[self.generation(copy)] = self._answers(copy)
        return answers

    def commit(self, index: Path, day: str | None) -> None:
        if day:
            self._run("append", index, self.folder / f"{day}.parquet")
        else:
            self._run("compact", index)

    def generation(self, index: Path) -> int:
        return int(json.loads(self._run("inspect", index, "--format", "json"))["generation"])

    def _answers(self, index: Path) -> list[Any]:
        lines = self._run("query", index, given="\n".join(QUERIES)).splitlines()
        return [essence(line) for line in lines]

    def _run(self, *words: object, given: str = "") -> str:
        command = [str(word) for word in (self.stepdex, *words)]
        done = subprocess.run(command, input=given, capture_output=True, text=True, check=False)
        if done.returncode:
            raise ChildProcessError(done.stderr)
        return done.stdout
