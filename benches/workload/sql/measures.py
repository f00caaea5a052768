"""Measures: in a trend, and as aggregates for counts and audiences."""

import re
from dataclasses import dataclass

from answers import Json
from sql.expression import condition, operand
from sql.schema import Inexpressible
from sql.scope import DAY, EPOCH, Scope, all_of, largest
from vocabulary import AGE, FIRST_DAY

AGGREGATE = re.compile(r"(\w+)\(([^()]*(?:\([^()]*\)[^()]*)*)\)")
OF_VALUES = {
    "sum": "sumIf({v}, {rows})",
    "mean": "toFloat64(sumIf({v}, {rows})) / countIf({rows})",
    "min": "minIf({v}, {rows})",
    "max": "maxIf({v}, {rows})",
    # The mean of the middle two. Cents keep it exact.
    "median": "quantileExactInclusiveIf(0.5)(toInt32({v} * 100), {rows}) / 100",
    "distinct": "uniqExactIf({v}, {rows})",
}
# Each stage from a user's days as bits: `seen`, and `seen` moved one day later.
STAGES = {
    "new_users": "bitAnd(seen, bitNot(toUInt64(seen - 1)))",
    "retained_users": "bitAnd(seen, later)",
    "resurrected_users": "bitAnd(bitAnd(seen, toUInt64(seen - 1)), bitNot(later))",
    "dormant_users": "bitAnd(later, bitNot(seen))",
}
# A user's days are the bits of one word, counted from three weeks before the log's first.
ORIGIN = (FIRST_DAY - EPOCH).days - 21


@dataclass(frozen=True)
class Measure:
    name: str
    text: str

    @staticmethod
    def of(document: Json) -> list["Measure"]:
        """The benchmark names each of its measures."""
        return [Measure(*it.split("=", 1)) for it in document.get("measures", [])]

    @property
    def function(self) -> str:
        return self.text.split("(")[0]

    def sql(self, scope: Scope) -> str:
        def aggregate(call: re.Match[str]) -> str:
            name, arguments = call.groups()
            if name in OF_VALUES:
                value, _, arguments = arguments.partition(", ")
                if (name, value) == ("median", "age"):
                    return f"quantileExactInclusiveIf(0.5)(age, {events(arguments)}) / 1000"
                read = operand(value)
                rows = all_of(events(arguments), read.column.missing and read.present)
                return f"toFloat64({OF_VALUES[name].format(v=read.sql, rows=rows)})"
            day = scope.period("day").value
            counted = {"users": "user_id", "active_days": f"(user_id, {day})"}
            if name in counted:
                return f"uniqExactIf({counted[name]}, {events(arguments)})"
            if name == "count":
                return f"countIf({events(arguments)})"
            raise Inexpressible(name)

        # `touches.with_ages` adds the column, in milliseconds.
        text, _, total = self.text.replace(AGE, "age").partition(" / total(")
        sql = AGGREGATE.sub(aggregate, text)
        if total:
            # The benchmark takes the total only of a sum.
            sql += f" / sum({AGGREGATE.sub(aggregate, total[:-1])}) OVER ()"
        return f"ifNotFinite(toFloat64({sql}), 0)"

    def conditions(self) -> list[str]:
        calls = AGGREGATE.findall(self.text)
        return [events(it.partition(", ")[2] if name in OF_VALUES else it) for name, it in calls]


def events(text: str) -> str:
    return condition(text or "true")


def forms(document: Json, scope: Scope) -> list[str]:
    """A row is named by its keys and its period."""
    measures = Measure.of(document)
    conditions = dict.fromkeys(f"({rows})" for it in measures for rows in it.conditions())
    read = f"({' OR '.join(conditions)})"
    is_sliding = "rolling" in document or "cumulative" in document
    if is_sliding or any(it.function in STAGES for it in measures):
        return of_days(document, scope, measures, read)

    period, rows = scope.period(document.get("period", "day")), all_of(scope.visible, read)
    if "top" in document:
        values = ", ".join(key.value for key in scope.keys)
        rows += f""" AND ({values}) IN (SELECT {values} FROM {scope.table} WHERE {rows}
            GROUP BY {values} ORDER BY {measures[0].sql(scope)} DESC, toString(({values}))
            LIMIT {document["top"]})"""
    figures = ", ".join(f"{it.sql(scope)} AS {it.name}" for it in measures)
    groups = f"""SELECT {", ".join([*scope.named(), f"{period.value} AS p"])}, {figures}
        FROM {scope.table} WHERE {rows} GROUP BY {", ".join([*scope.aliases, "p"])}"""
    return [largest(groups, row_name(scope, period.text.format("p")), names(measures), None)]


def of_days(document: Json, scope: Scope, measures: list[Measure], read: str) -> list[str]:
    """Distinct users over several days, from a bit for each day on which a user was active."""
    is_one_condition = len({rows for it in measures for rows in it.conditions()}) == 1
    if document.get("period", "day") != "day" or "top" in document or not is_one_condition:
        raise Inexpressible("days as bits need one condition, and every group")
    if not {it.function for it in measures} <= {"users", *STAGES}:
        raise Inexpressible("a rolling or cumulative measure other than users")

    length, (first, last) = document.get("rolling", 1), scope.days()
    active, since = "seen", None
    for shift in range(1, length):
        active = f"bitOr({active}, bitShiftLeft(seen, {shift}))"
    if "cumulative" in document:
        active, since = "bitOr(seen, bitNot(toUInt64(seen - 1)))", scope.since
    elif "rolling" in document and scope.start:
        since = f"ts >= {scope.start - (length - 1) * DAY}"
    bit = f"toUInt8(intDiv({scope.local('ts')}, {DAY}) - {ORIGIN})"
    seen = f"groupBitOr(bitShiftLeft(toUInt64(1), {bit})) AS seen"
    users = f"""SELECT {", ".join([*scope.named(), seen])}, bitShiftLeft(seen, 1) AS later
        FROM {scope.table} WHERE {all_of(since, scope.until, scope.where, scope.audience, read)}
        GROUP BY {", ".join(["user_id", *scope.aliases])}"""
    masks = {it.name: {**STAGES, "users": active}[it.function] for it in measures}
    bits = range(first - ORIGIN, last - ORIGIN + 1)
    name = row_name(scope, f"toString(toDate(toUInt16(p + {ORIGIN})))")
    keys = "".join(f"{alias}, " for alias in scope.aliases)

    # Either every day's sum is an aggregate of its own, or each user has a row for each day.
    sums = (
        f"[{', '.join(f'sum(bitTest({mask}, {it}))' for it in bits)}] AS all_{figure}"
        for figure, mask in masks.items()
    )
    wide = f"""SELECT {name} AS name, {", ".join(masks)}
        FROM (SELECT {keys}{", ".join(sums)} FROM ({users}) GROUP BY {keys}tuple())
        ARRAY JOIN {list(bits)} AS p, {", ".join(f"all_{it} AS {it}" for it in masks)}"""
    counts = ", ".join(f"sum(bitTest({mask}, p)) AS {figure}" for figure, mask in masks.items())
    long = f"SELECT {keys}p, {counts} FROM ({users}) ARRAY JOIN {list(bits)} AS p GROUP BY {keys}p"
    return [wide, largest(long, name, list(masks), None)]


def names(measures: list[Measure]) -> list[str]:
    return [it.name for it in measures]


def row_name(scope: Scope, *more: str) -> str:
    keys = (key.text.format(alias) for key, alias in zip(scope.keys, scope.aliases, strict=True))
    return f"[{', '.join([*keys, *more])}]"
