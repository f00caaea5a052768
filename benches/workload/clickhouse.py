"""ClickHouse, in this process, at its best over table orders, rewrites and settings."""

import itertools
import json
from functools import partial
from hashlib import sha256
from pathlib import Path
from time import process_time
from typing import Any, cast

from chdb.session import Session

import answers
import measure
from answers import Figures, Json
from dataset import Dataset, note
from measure import Timed
from queries import Query

ORDERS = {"by_user": "(user_id, ts)", "by_event": "(event, user_id, ts)"}
SETTINGS = ["optimize_aggregation_in_order = 0", "optimize_aggregation_in_order = 1"]
TEXT = "LowCardinality(String)"
# A form is given up once it has taken this many times as long as the best so far.
PATIENCE = 2


class ClickHouse:
    def __init__(self, work: Path, threads: int, keep_times: bool) -> None:
        self.records = work / "clickhouse-results"
        self.records.mkdir(parents=True, exist_ok=True)
        self.session = cast(Any, Session)(str(work / "clickhouse"))
        self.threads = threads
        self.keep_times = keep_times
        self.execute(f"SET max_threads = {threads}, max_insert_threads = {threads}")
        self.execute("SET output_format_json_quote_64bit_integers = 0")

    def execute(self, statement: str) -> bytes:
        output: bytes = self.session.query(statement, "JSONCompactEachRow").bytes()
        return output

    def rows(self, statement: str) -> list[Any]:
        return [json.loads(line) for line in self.execute(statement).splitlines()]

    def version(self) -> str:
        return str(self.rows("SELECT version()")[0][0])

    def columns(self, data: Dataset, sparse: bool) -> dict[str, tuple[str, str]]:
        """Each column's narrowest type, and its value. Defaults stand in for slower nulls."""
        columns = {
            "user_id": ("UInt64" if data.shape == "shop" else "UUID", "user_id"),
            "ts": ("UInt64 CODEC(Delta, LZ4)", "toUnixTimestamp64Milli(ts)"),
            **{name: (TEXT, name) for name in ("event", "city", "os", "keyword", "referrer")},
            "item": ("UInt32", "item"),
            "price": ("Float32", "price"),
        }
        if sparse:
            for name, kind, *_ in self.rows(f"DESCRIBE {source(data)}"):
                columns.setdefault(name, (TEXT if "String" in kind else "UInt32", name))
        return columns

    def load(
        self, table: str, order: str, columns: dict[str, tuple[str, str]], data: Dataset
    ) -> float:
        """Fills a table and merges it to one part. Returns the time of the INSERT alone."""
        types = ", ".join(f"{name} {kind}" for name, (kind, _) in columns.items())
        values = ", ".join(value for _, value in columns.values())
        self.execute(f"DROP TABLE IF EXISTS {table} SYNC")
        self.execute(
            f"CREATE TABLE {table} ({types}) ENGINE = MergeTree ORDER BY {order} "
            "SETTINGS old_parts_lifetime = 0"
        )
        # Merges would otherwise take processor time from the INSERT.
        self.execute(f"SYSTEM STOP MERGES {table}")
        insert = f"INSERT INTO {table} SELECT {values} FROM {source(data)}"
        seconds = measure.once(lambda: self.execute(insert)).seconds
        self.execute(f"SYSTEM START MERGES {table}")
        self.execute(f"OPTIMIZE TABLE {table} FINAL")
        return seconds

    def build(self, data: Dataset) -> Timed[int]:
        """The quicker INSERT of every column, and the smaller table's bytes."""
        seconds, sizes = [], []
        for name, order in ORDERS.items():
            note(f"timing ClickHouse's INSERT {name}")
            seconds.append(self.load("timed", order, self.columns(data, sparse=True), data))
            parts = "system.parts WHERE active AND table = 'timed'"
            sizes.append(self.rows(f"SELECT sum(bytes_on_disk) FROM {parts}")[0][0])
            self.execute("DROP TABLE timed SYNC")
        return Timed(min(seconds), min(sizes))

    def tables(self, data: Dataset) -> list[str]:
        """Tables of the columns that queries read, and of `seq`."""
        tables = {f"{data.name}_{name}": order for name, order in ORDERS.items()}
        for table, order in tables.items():
            if self.rows(f"EXISTS {table}") == [[0]]:
                note(f"loading {table} into ClickHouse")
                columns = self.columns(data, sparse=False)
                columns["seq"] = ("UInt32 CODEC(Delta, LZ4)", "_row_number")
                self.load("unfinished", order, columns, data)
                self.execute(f"RENAME TABLE unfinished TO {table}")
        return list(tables)

    def time(self, query: Query, data: Dataset) -> Timed[Figures]:
        tables = self.tables(data)
        names = [
            name for (name,) in self.rows(f"SELECT DISTINCT event FROM {tables[1]} ORDER BY 1")
        ]
        forms = [
            f"{form.format(table=table, names=names)} SETTINGS {settings}"
            for form, table, settings in itertools.product(query.sql, tables, SETTINGS)
        ]
        identity = repr((forms, self.threads, self.version())).encode()
        path = self.records / f"{data.name}-{query.name}-{sha256(identity).hexdigest()[:12]}.json"
        record = json.loads(path.read_text()) if path.exists() else self.race(query.name, forms)
        if not (self.keep_times and "seconds" in record):
            runs = [measure.warm(partial(self.execute, form)) for form in record["finalists"]]
            best = min(runs, key=lambda run: run.seconds)
            record.update(seconds=best.seconds, output=best.value.decode())
            path.write_text(json.dumps(record, indent=1))
        return Timed(record["seconds"], figures(record["output"].encode()))

    def race(self, name: str, forms: list[str]) -> Json:
        """Finds the forms worth timing. All that finish must agree."""
        note(f"finding ClickHouse's fastest of {len(forms)} forms of {name}")
        results: dict[str, Timed[bytes]] = {}
        effort: dict[str, float] = {}
        self.execute(forms[0])  # Or it alone would pay for a cold start.
        for form in forms:
            limit = PATIENCE * min((it.seconds for it in results.values()), default=0)
            attempt = partial(self.execute, f"{form}, max_execution_time = {limit:.3f}")
            before = process_time()
            try:
                results[form] = measure.once(attempt)
            except RuntimeError as error:
                if "TIMEOUT_EXCEEDED" not in str(error) and "TOO_SLOW" not in str(error):
                    raise
            else:
                effort[form] = process_time() - before
        for a, b in itertools.pairwise(results.values()):
            answers.require_equal(f"forms of {name}", figures(a.value), figures(b.value))
        # Other work on the machine can upset the first choice, but hardly the second.
        quickest = min(results, key=lambda form: results[form].seconds)
        return {"finalists": sorted({quickest, min(effort, key=lambda form: effort[form])})}


def source(data: Dataset) -> str:
    path = str(data.log()).replace("\\", "\\\\").replace("'", "\\'")
    return f"file('{path}', Parquet)"


def figures(output: bytes) -> Figures:
    """A row is the parts of a name, or one array of them, and then a figure."""
    rows = (json.loads(line) for line in output.splitlines())
    return {tuple(row[0] if isinstance(row[0], list) else row[:-1]): row[-1] for row in rows}
