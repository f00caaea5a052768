"""What every kind of query shares: its range, `where` and audience, its keys and its groups."""

import re
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo

from answers import Json
from sql.expression import AudienceParser, condition, operand
from sql.schema import Inexpressible, Tables
from vocabulary import AGE, AGE_IN_DAYS, DAYS, day

EPOCH = date(1970, 1, 1)
HOUR = 3_600_000
DAY = 24 * HOUR
UNITS = {"s": 1000, "m": HOUR // 60, "h": HOUR, "d": DAY, "w": 7 * DAY}


def millis(duration: str) -> int:
    return int(duration[:-1]) * UNITS[duration[-1]]


def day_of(time: str, document: Json) -> date:
    return datetime.fromisoformat(time).astimezone(ZoneInfo(document.get("tz", "UTC"))).date()


def newest_day(document: Json) -> date:
    return day_of(f"{day(DAYS - 1)}T23:59+00:00", document)


def ranges(document: Json) -> list[Json]:
    """The document with its `last` as dates and, if it compares, that of the previous range."""
    if "last" not in document:
        return [document]
    length = timedelta(milliseconds=millis(document["last"]))
    end = newest_day(document) + timedelta(1)
    shift = {"previous": length, "day": timedelta(1), "week": timedelta(7)}
    ends = [end, end - shift[document["compare"]]] if "compare" in document else [end]
    current, *previous = (document | {"from": str(it - length), "before": str(it)} for it in ends)
    if "top" in document:
        previous = [it | {"top": None, "groups_of": current} for it in previous]
    return [current, *previous]


def all_of(*conditions: str | None) -> str:
    return " AND ".join(it for it in conditions if it and it.strip("()") != "true") or "true"


@dataclass(frozen=True)
class Key:
    value: str
    # The value `{}` as stepdex's results write it.
    text: str = "toString({})"
    present: str = "true"
    # What the value is a function of: "event", "time" or "user".
    source: str = "event"


class Scope:
    def __init__(self, document: Json, tables: Tables, table: str) -> None:
        self.document, self.tables, self.table = document, tables, table
        self.zone = ZoneInfo(document.get("tz", "UTC"))
        self.offset = steady_offset(self.zone)
        self.start = self.instant(document["from"]) if "from" in document else None
        self.since = f"ts >= {self.start}" if self.start else None
        self.end = self.instant(document["before"]) if "before" in document else None
        self.until = f"ts < {self.end}" if self.end else None
        self.range = all_of(self.since, self.until)
        self.where = condition(document.get("where", "true"))
        audience = AudienceParser(document.get("audience", "true"), self.span, tables.users)
        self.audience = audience.parse().holds
        self.visible = all_of(self.range, self.where, self.audience)
        self.gap = millis(document.get("gap", "30m"))
        by = document.get("by", [])
        # An audience may have one key that counts something for each of its users.
        self.measure = next((it for it in by if it.startswith(("count(", "active_days("))), None)
        self.keys = [self.key(name) for name in by if name != self.measure]
        self.aliases = [f"k{number}" for number in range(len(self.keys))]
        if "groups_of" in document:
            current = Scope(document["groups_of"], tables, table)
            self.visible = all_of(self.visible, current.winners())

    def instant(self, time: str) -> int:
        return int(datetime.fromisoformat(time).replace(tzinfo=self.zone).timestamp()) * 1000

    def span(self, span: str | None) -> str:
        """The events that `did(E, span)` sees."""
        if span in (None, "ever"):
            return f"{self.tables.by_event} WHERE {'true' if span else self.range}"
        end = self.instant(self.document.get("from", str(newest_day(self.document)))) + DAY
        return f"{self.tables.by_event} WHERE ts >= {end - millis(span or '')} AND ts < {end}"

    def days(self) -> tuple[int, int]:
        """The first and last day of the range or else of the log, counted from the epoch."""
        oldest = day_of(f"{day(0)}T00:00+00:00", self.document)
        usual = {"from": oldest, "before": newest_day(self.document) + timedelta(1)}
        first, end = (date.fromisoformat(str(self.document.get(*it))) for it in usual.items())
        return (first - EPOCH).days, (end - EPOCH).days - 1

    def having(self, *conditions: str | None) -> str:
        """That the user has such an event."""
        rows = all_of(*conditions)
        return f"user_id IN (SELECT user_id FROM {self.tables.by_event} WHERE {rows})"

    def local(self, time: str) -> str:
        return f"toUInt64({time} + {self.offset})" if self.offset else time

    def period(self, name: str, time: str = "ts") -> Key:
        if name == "hour":
            suffix = datetime.fromisoformat(day(0)).replace(tzinfo=self.zone).isoformat()[19:]
            clock = f"'%FT%T{suffix if self.offset else 'Z'}'"
            text = f"formatDateTime(toDateTime({{}} * 3600, 'UTC'), {clock})"
            return Key(f"toUInt32(intDiv({self.local(time)}, {HOUR}))", text, source="time")
        local = f"toDate(toUInt16(intDiv({self.local(time)}, {DAY})))"
        first = {"day": "", "week": "toMonday", "month": "toStartOfMonth"}[name]
        return Key(f"{first}({local})", source="time")

    def key(self, name: str) -> Key:
        if name in ("hour", "day", "week", "month"):
            return self.period(name)
        if name.startswith("tag."):
            tag = name.removeprefix("tag.")
            return Key(f"joinGet('{self.tables.lookup}', '{tag}', user_id)", source="user")
        if name == "hour_of_day()":
            return Key(f"toUInt8({self.period('hour').value} % 24)", source="time")
        if name == "weekday()":
            return Key(f"toDayOfWeek({self.period('day').value})", source="time")
        if bucket := re.fullmatch(r"bucket\(time\(\), (\d+)\)", name):
            seconds = int(bucket[1])
            return Key(f"toUInt32(intDiv(ts, {seconds * UNITS['s']}) * {seconds})", source="time")
        if bucket := re.fullmatch(rf"bucket\(\({re.escape(AGE)}\) / (\d+), 1\)", name):
            return Key(f"toUInt16(intDiv(age, {int(bucket[1]) * UNITS['s']}))")
        if name == AGE_IN_DAYS:
            first = self.period("day", "toUInt64(ts - age)")
            return Key(f"toUInt16({self.period('day').value} - {first.value})")
        # A touch is named like its column, and only a count and an audience know how to find it.
        call = re.fullmatch(r"(exit|last_touch)\((.*)\)", name)
        if call and (call[1] == "exit" or self.document["kind"] in ("count", "audience")):
            return self.key(call[2])
        read = operand(name)
        if not read.column.missing:
            return Key(read.sql)
        return Key(read.sql, f"toString(nullIf({{}}, {read.column.missing}))", read.present)

    def named(self, values: list[str] | None = None) -> list[str]:
        """The keys, or other `values` for them, under the aliases that `grouped` reads."""
        values = [key.value for key in self.keys] if values is None else values
        return [f"{value} AS {alias}" for value, alias in zip(values, self.aliases, strict=True)]

    def leaders(self, figure: str) -> str:
        """That an event's group is among the `top` by some figure, or ties with them."""
        values = ", ".join(key.value for key in self.keys)
        return f"""({values}) IN (SELECT {values} FROM {self.table} WHERE {self.visible}
            GROUP BY {values} ORDER BY {figure} DESC LIMIT {self.document["top"]} WITH TIES)"""

    def winners(self) -> str:
        """That an event's group is one that a plain count reports."""
        if self.document["kind"] != "count" or "measures" in self.document:
            raise Inexpressible("the previous range of the top groups by another figure")
        values = ", ".join(key.value for key in self.keys)
        texts = ", ".join(key.text.format(key.value) for key in self.keys)
        return f"""({values}) IN (SELECT {values} FROM {self.table} WHERE {self.visible}
            GROUP BY {values} ORDER BY count() DESC, {texts} LIMIT {self.document["top"]})"""

    def grouped(self, rows: str, figures: dict[str, str]) -> str:
        """Aggregates rows that have the keys' aliases. The first figure is a group's size."""
        columns = ", ".join([*self.aliases, *(f"{v} AS {name}" for name, v in figures.items())])
        if not self.keys:
            return f"SELECT {columns} FROM ({rows})"
        groups = f"SELECT {columns} FROM ({rows}) GROUP BY {', '.join(self.aliases)}"
        texts = (key.text.format(alias) for key, alias in zip(self.keys, self.aliases, strict=True))
        return largest(groups, f"[{', '.join(texts)}]", list(figures), self.document.get("top"))


def largest(groups: str, name: str, figures: list[str], top: int | None) -> str:
    """Keeps the `top` groups by their first figure. Only those in the running are named."""
    select = f"SELECT {name} AS name, {', '.join(figures)} FROM"
    if not top:
        return f"{select} ({groups})"
    order = f"ORDER BY {figures[0]} DESC"
    return f"{select} ({groups} {order} LIMIT {top} WITH TIES) {order}, name LIMIT {top}"


def steady_offset(zone: ZoneInfo) -> int:
    """The zone's offset in milliseconds. Adding it is quicker than ClickHouse's calendar."""
    offsets = {zone.utcoffset(datetime.fromisoformat(day(it))) for it in range(-1, DAYS + 1)}
    if len(offsets) > 1:
        raise Inexpressible(f"{zone}, whose clocks change during the log")
    return (offsets.pop() or timedelta()) // timedelta(milliseconds=1)
