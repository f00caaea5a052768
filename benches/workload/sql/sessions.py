"""Sessions, cut from arrays of each user's events."""

from collections.abc import Callable

from answers import Json, counts_sessions_only
from sql.expression import condition
from sql.schema import COLUMNS, TEXT, Inexpressible
from sql.scope import Key, Scope, all_of

TIMES = "arraySort(groupArray(ts))"
NUMBERS = "arraySort(groupArray(seq))"
SPLITS = ("split_at_midnight", "split_on", "session_key")


def in_order(value: str) -> str:
    return f"arraySort((v, n) -> n, groupArray({value}), groupArray(seq))"


def texts(column: str) -> str:
    if COLUMNS[column].kind != TEXT:
        raise Inexpressible(f"sessions cut by {column}")
    return in_order(column)


def opens(document: Json, scope: Scope) -> str:
    """For each of a user's events, whether it starts a session."""
    positions = f"arrayEnumerate({TIMES})"
    if "session_key" in document:
        values = texts(document["session_key"])
        marks = f"""arrayMap((v, before, i) -> i = 1 OR v != before,
            {values}, arrayShiftRight({values}, 1), {positions})"""
    else:
        marks = f"""arrayMap((gap, i) -> i = 1 OR gap >= {scope.gap},
            arrayDifference({TIMES}), {positions})"""
    if document.get("split_at_midnight"):
        days = f"arrayMap(t -> toInt32({scope.period('day', 't').value}), {TIMES})"
        marks = f"arrayMap((o, days) -> o OR days > 0, {marks}, arrayDifference({days}))"
    if len(document.get("split_on", [])) > 1:
        raise Inexpressible("several columns in split_on")
    for values in map(texts, document.get("split_on", [])):
        latest = f"arrayFill((v, o) -> o OR v != '', {values}, {marks})"
        marks = f"""arrayMap((o, v, before) -> o OR (v != '' AND before != '' AND v != before),
            {marks}, {values}, arrayShiftRight({latest}, 1))"""
    return marks


def by_id(column: str, scope: Scope) -> str:
    key = scope.key(column)
    sessions = f"""SELECT user_id, min(ts) AS start, count() AS size FROM {scope.table}
        WHERE {all_of(scope.where, scope.audience, key.present)} GROUP BY user_id, {key.value}"""
    in_range = f"SELECT user_id, size, start AS ts FROM ({sessions}) WHERE {scope.range}"
    figures = {"sessions": "count()", "users": "uniqExact(user_id)", "events": "sum(size)"}
    return scope.grouped(in_range, figures)


def forms(document: Json, scope: Scope) -> list[str]:
    if "session_id" in document:
        return [by_id(document["session_id"], scope)]
    summed = document.get("sum", [])
    entry = condition(document["entry"]) if "entry" in document else None
    is_split = any(it in document for it in SPLITS)
    exits = [name.startswith("exit(") for name in document.get("by", [])]
    is_timed = "timing" in document
    needs_ends = any(exits) or bool(summed) or is_timed or not counts_sessions_only(document)
    # Whether an event starts a session is settled by the gap before it.
    since = f"ts >= {scope.start - scope.gap}" if scope.start and not is_split else None
    rows = all_of(scope.where, scope.audience, since, None if needs_ends else scope.until)
    if not (scope.keys or entry or summed or is_timed) and scope.range == "true":
        return [totals(document, scope, rows, is_split)]

    marks = opens(document, scope)
    closes = f"arrayShiftLeft({marks}, 1, 1)"

    def chosen(values: str, is_exit: bool = False) -> str:
        return f"arrayFilter((v, o) -> o, {values}, {closes if is_exit else marks})"

    def sorted_values(key: Key, is_exit: bool) -> str:
        return chosen(in_order(key.value), is_exit)

    def looked_up(key: Key, is_exit: bool) -> str:
        """Gathers only the events that have a value, which is quicker if few do."""
        if "''" not in key.present:
            return sorted_values(key, is_exit)
        values, numbers = (f"groupArrayIf({it}, {key.present})" for it in (key.value, "seq"))
        return f"arrayMap(n -> {values}[indexOf({numbers}, n)], {chosen(NUMBERS, is_exit)})"

    def unnested(gather: Callable[[Key, bool], str], rows: str) -> str:
        """A row for each session, whose `ts` is its start."""
        arrays, keys = {"ts": chosen(TIMES)}, []
        for number, (key, is_exit) in enumerate(zip(scope.keys, exits, strict=True)):
            if key.source == "event" or is_exit:
                arrays[f"value{number}"] = gather(key, is_exit)
            keys.append(f"value{number}" if f"value{number}" in arrays else key.value)
        if entry:
            packed = f"arraySort(groupArray(seq * 2 + {entry}))"
            arrays["entered"] = f"arrayMap(x -> bitAnd(x, 1), {chosen(packed)})"
        if needs_ends:
            ends = chosen(f"arrayEnumerate({TIMES})", is_exit=True)
            arrays["size"] = f"arrayPopFront(arrayDifference(arrayPushFront({ends}, 0)))"
        if is_timed:
            arrays["last"] = chosen(TIMES, is_exit=True)
        for column in summed:
            cents = chosen(f"arrayCumSum({in_order(f'toInt64({column} * 100)')})", is_exit=True)
            arrays[f"own_{column}"] = f"arrayPopFront(arrayDifference(arrayPushFront({cents}, 0)))"
        columns = ", ".join(f"{values} AS all_{name}" for name, values in arrays.items())
        return f"""SELECT {", ".join(["user_id", *arrays, *scope.named(keys)])}
            FROM (SELECT user_id, {columns} FROM {scope.table} WHERE {rows} GROUP BY user_id)
            ARRAY JOIN {", ".join(f"all_{name} AS {name}" for name in arrays)}
            WHERE {all_of(scope.range, entry and "entered")}"""

    def reread(rows: str) -> str:
        """The same, by finding the sessions' first events and reading those again."""
        firsts = f"SELECT arrayJoin({chosen(NUMBERS)}) FROM {scope.table} WHERE {rows}"
        return f"""SELECT {", ".join(["1", *scope.named()])} FROM {scope.table}
            WHERE {all_of(scope.range, entry, f"seq IN ({firsts} GROUP BY user_id)")}"""

    choices = [rows, all_of(rows, scope.having(entry, scope.range))] if entry else [rows]
    sessions = [unnested(gather, it) for gather in (sorted_values, looked_up) for it in choices]
    if not needs_ends and (entry or any(key.source == "event" for key in scope.keys)):
        sessions += map(reread, choices)
    if document.get("list"):
        return [f"SELECT [toString(user_id)] AS name, size AS listed FROM ({s})" for s in sessions]
    figures = {"sessions": "count()"} | {f"sum_{it}": f"sum(own_{it}) / 100" for it in summed}
    if is_timed:
        figures["median_seconds"] = "quantileExactInclusive(0.5)(toInt64(last - ts)) / 1000"
    if not counts_sessions_only(document):
        figures |= {"users": "uniqExact(user_id)", "events": "sum(size)"}
    return [scope.grouped(it, figures) for it in sessions]


def totals(document: Json, scope: Scope, rows: str, is_split: bool) -> str:
    pauses = f"1 + arrayCount(gap -> gap >= {scope.gap}, arrayDifference({TIMES}))"
    count = f"arraySum({opens(document, scope)})" if is_split else pauses
    users = f"""SELECT {count} AS own_sessions, count() AS own_events
        FROM {scope.table} WHERE {rows} GROUP BY user_id"""
    figures = {"sessions": "sum(own_sessions)", "users": "count()", "events": "sum(own_events)"}
    return scope.grouped(users, figures)
