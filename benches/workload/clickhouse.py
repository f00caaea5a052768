"""ClickHouse, in this process, and its tables."""

import json
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import measure
from answers import Json
from dataset import Dataset, note
from measure import Timed
from sql.schema import COLUMNS, PROPERTIES, TAGS, TEXT, Tables

ORDERS = {"by_user": "(user_id, ts)", "by_event": "(event, user_id, ts)"}


class ClickHouse:
    def __init__(self, work: Path, threads: int) -> None:
        self.home = work / "clickhouse"
        self.threads = threads
        self.loaded: dict[str, Tables] = {}

    @cached_property
    def session(self) -> Any:
        """Started when first needed, which a run on saved times and answers never is."""
        from chdb import session

        started = session.Session(str(self.home))  # type: ignore[no-untyped-call, unused-ignore]
        started.query(f"SET max_threads = {self.threads}, max_insert_threads = {self.threads}")
        started.query("SET output_format_json_quote_64bit_integers = 0")
        return started

    def execute(self, statement: str) -> bytes:
        output: bytes = self.session.query(statement, "JSONEachRow").bytes()
        return output

    def objects(self, statement: str) -> list[Json]:
        return [json.loads(line) for line in self.execute(statement).splitlines()]

    def rows(self, statement: str) -> list[list[Any]]:
        return [list(row.values()) for row in self.objects(statement)]

    def version(self) -> str:
        return str(self.rows("SELECT version()")[0][0])

    def columns(self, data: Dataset) -> dict[str, tuple[str, str]]:
        """Every column's narrowest type, and its value. Defaults stand in for slower nulls."""
        columns = {
            **user_and_time(data),
            **{name: (TEXT, name) for name in ("event", "city", "os", "keyword", "referrer")},
            "item": ("UInt32", "item"),
            "price": ("Float32", "price"),
        }
        for name, kind, *_ in self.rows(f"DESCRIBE {source(data)}"):
            columns.setdefault(name, (TEXT if "String" in kind else "UInt32", name))
        return columns

    def insert(
        self, table: str, order: str, columns: dict[str, tuple[str, str]], data: Dataset
    ) -> Timed[object]:
        """Fills a new table. Returns the time of the INSERT alone."""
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
        return measure.once(lambda: self.execute(insert))

    def merge(self, table: str) -> None:
        self.execute(f"SYSTEM START MERGES {table}")
        self.execute(f"OPTIMIZE TABLE {table} FINAL")

    def build(self, data: Dataset) -> Timed[int]:
        """The quicker INSERT of every column, and the smaller table's bytes."""
        seconds, sizes = [], []
        for name, order in ORDERS.items():
            note(f"timing ClickHouse's INSERT {name}")
            insert = partial(self.insert, "timed", order, self.columns(data), data)
            seconds.append(measure.median_run(insert).seconds)
            self.merge("timed")
            parts = "system.parts WHERE active AND table = 'timed'"
            sizes.append(self.rows(f"SELECT sum(bytes_on_disk) FROM {parts}")[0][0])
            self.execute("DROP TABLE timed SYNC")
        return Timed(min(seconds), min(sizes))

    def tables(self, data: Dataset) -> Tables:
        """The tables that queries read."""
        if data.name not in self.loaded:
            events = [f"{data.name}_events_{name}" for name in ORDERS]
            for table, order in zip(events, ORDERS.values(), strict=True):
                if self.is_missing(table):
                    self.insert("unfinished", order, queried_columns(data), data)
                    self.merge("unfinished")
                    self.execute(f"RENAME TABLE unfinished TO {table}")
            by_user, by_event = events
            tags = ", ".join(f"{value} AS {name}" for name, (_, value) in TAGS.items())
            users, lookup = f"{data.name}_users", f"{data.name}_lookup"
            engines = {users: "MergeTree ORDER BY user_id", lookup: "Join(ANY, LEFT, user_id)"}
            for table, engine in engines.items():
                if self.is_missing(table):
                    select = f"SELECT user_id, {tags} FROM {by_user} GROUP BY user_id"
                    self.execute("DROP TABLE IF EXISTS unfinished SYNC")
                    self.execute(f"CREATE TABLE unfinished ENGINE = {engine} AS {select}")
                    self.execute(f"RENAME TABLE unfinished TO {table}")
            names = [it for (it,) in self.rows(f"SELECT DISTINCT event FROM {by_event} ORDER BY 1")]
            self.loaded[data.name] = Tables(by_user, by_event, users, lookup, names)
        return self.loaded[data.name]

    def is_missing(self, table: str) -> bool:
        if is_missing := self.rows(f"EXISTS {table}") == [[0]]:
            note(f"loading {table} into ClickHouse")
        return is_missing


def user_and_time(data: Dataset) -> dict[str, tuple[str, str]]:
    return {
        "user_id": ("UInt64" if data.shape == "shop" else "UUID", "user_id"),
        "ts": ("UInt64 CODEC(Delta, LZ4)", "toUnixTimestamp64Milli(ts)"),
    }


def queried_columns(data: Dataset) -> dict[str, tuple[str, str]]:
    columns = user_and_time(data) | {"seq": ("UInt32 CODEC(Delta, LZ4)", "_row_number")}
    for name, column in (COLUMNS if data.shape == "wide" else PROPERTIES).items():
        # A float would be cut short on its way to a decimal.
        value = f"toString({name})" if "Decimal" in column.kind else name
        missing = (column.missing or "''") if value == name else f"'{column.missing}'"
        columns[name] = column.kind, f"ifNull({value}, {missing})"
    return columns


def source(data: Dataset) -> str:
    path = str(data.log()).replace("\\", "\\\\").replace("'", "\\'")
    return f"file('{path}', Parquet)"
