"""Counts of events, and of an audience."""

from answers import Json
from sql import pattern, touches
from sql.expression import AudienceParser
from sql.measures import Measure, names, row_name
from sql.scope import Scope, all_of, largest
from vocabulary import LAST_REFERRER, SPEND


def forms(document: Json, scope: Scope) -> list[str]:
    if "measures" in document:
        return measured_forms(document, scope)
    summed = document.get("sum", [])

    def figures(events: str, users: str, prefix: str = "") -> dict[str, str]:
        sums = {f"sum_{column}": f"sum({prefix}{column})" for column in summed}
        return {"events": events, "users": users, **sums}

    match document.get("by"):
        case [key] if key.startswith("last_touch("):
            ways = touches.rows(document, scope, key.removeprefix("last_touch(")[:-1])
            return [scope.grouped(it, figures("count()", "uniqExact(user_id)")) for it in ways]

    def direct(rows: str) -> str:
        columns = ", ".join(["user_id", *summed, *scope.named()])
        events = f"SELECT {columns} FROM {scope.table} WHERE {rows}"
        return scope.grouped(events, figures("count()", "uniqExact(user_id)"))

    subtotals = ["count() AS own_events", *(f"sum({it}) AS own_{it}" for it in summed)]
    varying = [a for a, key in zip(scope.aliases, scope.keys, strict=True) if key.source != "user"]
    per_user = f"""SELECT {", ".join([*scope.named(), *subtotals])} FROM {scope.table}
        WHERE {scope.visible} GROUP BY {", ".join(["user_id", *varying])}"""
    found = [
        direct(scope.visible),
        scope.grouped(per_user, figures("sum(own_events)", "count()", "own_")),
    ]
    if document.get("top"):
        # Distinct users are dear, so count them for the largest groups only.
        found.insert(0, direct(all_of(scope.visible, scope.leaders("count()"))))
    return found


def measured_forms(document: Json, scope: Scope) -> list[str]:
    measures = [Measure("events", "count()"), Measure("users", "users()"), *Measure.of(document)]
    measures.sort(key=lambda it: it.name != document.get("sort"))
    figures = [f"{it.sql(scope)} AS {it.name}" for it in measures]

    def groups(rows: str) -> str:
        return f"""SELECT {", ".join([*scope.named(), *figures])} FROM {scope.table}
            WHERE {rows} GROUP BY {", ".join([*scope.aliases, "tuple()"])}"""

    if not scope.keys:
        return [groups(scope.visible)]
    choices, top = [scope.visible], document.get("top")
    if top:
        choices.append(all_of(scope.visible, scope.leaders(measures[0].sql(scope))))
    return [largest(groups(rows), row_name(scope), names(measures), top) for rows in choices]


def audience_forms(document: Json, scope: Scope) -> list[str]:
    if term := pattern.TERM.fullmatch(document["expr"]):
        return pattern.audience_forms(term[1], scope)
    matches = AudienceParser(document["expr"], scope.span).parse().holds
    members = f"FROM {scope.tables.users} WHERE {all_of(matches, scope.audience)}"
    if document.get("with") == [SPEND]:
        return [
            f"""SELECT [toString(user_id)] AS name, toFloat64(sum(price)) AS listed
            FROM {scope.table} WHERE event = 'pay' AND user_id IN (SELECT user_id {members})
            GROUP BY user_id"""
        ]
    if document.get("list"):
        return [f"SELECT [toString(user_id)] AS name, 1 AS listed {members}"]
    if document.get("by") == [LAST_REFERRER]:
        latest = f"""SELECT argMax(referrer, seq) AS k0, user_id FROM {scope.table}
            WHERE referrer != '' GROUP BY user_id"""
        keyed = f"""SELECT 1, k0 FROM (SELECT user_id {members}) AS members
            LEFT JOIN ({latest}) AS latest USING user_id"""
        return [scope.grouped(keyed, {"users": "count()"})]
    if scope.measure:
        value = Measure("k0", scope.measure).sql(scope)
        of_users = f"""SELECT toUInt64({value}) AS k0 FROM {scope.table} WHERE {scope.range}
            AND user_id IN (SELECT user_id {members}) GROUP BY user_id"""
        return [f"SELECT [toString(k0)] AS name, count() AS users FROM ({of_users}) GROUP BY k0"]
    tags = scope.named([name.removeprefix("tag.") for name in document.get("by", [])])
    return [scope.grouped(f"SELECT {', '.join(['1', *tags])} {members}", {"users": "count()"})]
