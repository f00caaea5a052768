import json
import os
import subprocess
from pathlib import Path

import pytest
import stepdex
from s3_proxy import proxy
from s3_server import cache, s3, s3_server

__all__ = ["cache", "proxy", "s3", "s3_server"]

ROOT = Path(__file__).parents[3]


@pytest.fixture(scope="session")
def weeks(tmp_path_factory):
    """The sample log as two files."""
    header, *rows = (ROOT / "examples" / "shop.csv").read_text().splitlines(keepends=True)
    paths = [tmp_path_factory.mktemp("logs") / f"{week}.csv" for week in (1, 2)]
    paths[0].write_text("".join([header, *rows[:2000]]))
    paths[1].write_text("".join([header, *rows[2000:]]))
    return paths


@pytest.fixture
def url(s3):
    return s3.new_url()


@pytest.fixture
def built(url, weeks):
    """The URL of an index of the first file's 2,000 events."""
    stepdex.build(weeks[0], url, shards=2)
    return url


class Command:
    """Runs the command. A failure raises its message."""

    program = os.environ.get("STEPDEX", ROOT / "target" / "debug" / "stepdex")

    def text(self, *arguments, input=""):
        command = [self.program, *map(str, arguments)]
        done = subprocess.run(
            command, check=False, input=input, capture_output=True, text=True, timeout=240
        )
        if done.returncode:
            raise ChildProcessError(done.stderr)
        return done.stdout

    def __call__(self, *arguments):
        return json.loads(self.text(*arguments, "--format", "json"))


@pytest.fixture(scope="session")
def cli(s3_server):
    return Command()
