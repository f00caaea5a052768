"""Touches in a count: as a join, a window function and arrays for each user."""

from answers import Json
from sql.schema import COLUMNS, Tables
from sql.scope import Scope, all_of


def with_ages(table: str, tables: Tables) -> list[str]:
    """Stand-ins for a table of events, each with their `age`: the time since the user's first."""
    firsts = f"SELECT user_id, min(ts) AS first FROM {tables.by_user} GROUP BY user_id"
    return [
        f"(SELECT *, ts - first AS age FROM {table} JOIN ({firsts}) AS firsts USING user_id)",
        f"(SELECT *, ts - min(ts) OVER (PARTITION BY user_id) AS age FROM {table})",
    ]


def rows(document: Json, scope: Scope, column: str) -> list[str]:
    """The visible events, with `user_id`, what is summed, and `last_touch(column)` as `k0`."""
    missing, summed = COLUMNS[column].missing, document.get("sum", [])
    own = ", ".join(["user_id", *summed])
    found = []
    for users in (scope.having(scope.visible), None):
        sources = all_of(f"{column} != {missing}", users)
        found.append(f"""SELECT {own}, k0
            FROM (SELECT {own}, seq FROM {scope.tables.by_event} WHERE {scope.visible}) AS visible
            ASOF LEFT JOIN (SELECT user_id, seq, {column} AS k0 FROM {scope.table} WHERE {sources})
            AS sources ON visible.user_id = sources.user_id AND visible.seq >= sources.seq""")

        either = f"FROM {scope.table} WHERE {all_of(f'({scope.visible} OR {sources})', users)}"
        latest = f"""anyLastIf({column}, {column} != {missing})
            OVER (PARTITION BY user_id ORDER BY seq ROWS UNBOUNDED PRECEDING)"""
        marked = f"SELECT {own}, {scope.visible} AS is_visible, {latest} AS k0 {either}"
        found.append(f"SELECT {own}, k0 FROM ({marked}) WHERE is_visible")

        kept = ", ".join(["seq", column, scope.visible, *summed])
        arrays = (
            f"SELECT user_id, arraySort(groupArray(({kept}))) AS line {either} GROUP BY user_id"
        )
        values = [f"hit.{place} AS {name}" for place, name in enumerate(summed, 4)]
        found.append(f"""SELECT {", ".join(["user_id", *values])}, k0 FROM ({arrays})
            ARRAY JOIN line AS hit, arrayFill(it -> it != {missing}, line.2) AS k0 WHERE hit.3""")
    return found
