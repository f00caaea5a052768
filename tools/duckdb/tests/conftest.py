import os
import subprocess
from pathlib import Path

import duckdb
import pytest

ROOT = Path(__file__).parents[3]
BUILT = Path(os.environ.get("BUILT", ROOT / "target" / "debug"))


@pytest.fixture
def sql():
    with duckdb.connect(config={"allow_unsigned_extensions": True}) as connection:
        connection.load_extension(str(BUILT / "stepdex.duckdb_extension"))
        connection.execute("set TimeZone = 'UTC'")
        yield connection


@pytest.fixture(scope="session")
def cli():
    def run(*arguments, input=None):
        command = [BUILT / "stepdex", *map(str, arguments)]
        return subprocess.check_output(command, input=input, encoding="utf-8")

    return run


@pytest.fixture(scope="session")
def shop_csv():
    return str(ROOT / "examples" / "shop.csv")


@pytest.fixture(scope="session")
def shop(cli, shop_csv, tmp_path_factory):
    path = str(tmp_path_factory.mktemp("shop") / "shop.idx")
    cli("build", shop_csv, "-o", path, "--shards", 3)
    return path


@pytest.fixture
def index_of(cli, tmp_path):
    """Indexes the lines of a CSV file."""

    def build(*lines):
        path = str(tmp_path / "small.idx")
        cli("build", "-", "-o", path, input="\n".join(lines) + "\n")
        return path

    return build


@pytest.fixture(scope="session")
def long(cli, tmp_path_factory):
    """More events than the scan's queue holds. Event n has the time n, and every third a `third`."""
    path = str(tmp_path_factory.mktemp("long") / "long.idx")
    rows = (f"u{n % 5000},{1767225600 + n},e,{'' if n % 3 else n}\n" for n in range(50_000))
    cli("build", "-", "-o", path, "--shards", 1, input="user,time,event,third\n" + "".join(rows))
    return path
