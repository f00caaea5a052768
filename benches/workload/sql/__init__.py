"""A query document as SQL for ClickHouse, in every form that might be its fastest.

A form returns a row for each group or path: its `name`, and a column for each figure. ClickHouse
is asked only for the figures that `answers.figures` compares, which is less than stepdex reports.
"""

from answers import Json
from sql import count, funnel, measures, paths, pattern, retention, sessions, touches
from sql.schema import Inexpressible, Tables
from sql.scope import Scope, ranges
from vocabulary import FIRST_TIME

__all__ = ["Inexpressible", "Tables", "forms", "plainer"]

KINDS = {
    "funnel": funnel.forms,
    "explain": funnel.conversion_forms,
    "sessions": sessions.forms,
    "retention": retention.forms,
    "paths": paths.forms,
    "count": count.forms,
    "trend": measures.forms,
    "audience": count.audience_forms,
    "match": pattern.forms,
}


def forms(document: Json, tables: Tables) -> list[str]:
    """Raises Inexpressible if no SQL here has the document's meaning."""
    current, *previous = (of_range(it, tables) for it in ranges(document))
    if not previous:
        return current
    both = "SELECT * FROM (SELECT *, 0 AS previous FROM ({}) UNION ALL SELECT *, 1 FROM ({}))"
    return [both.format(*pair) for pair in zip(current, *previous, strict=False)]


def of_range(document: Json, tables: Tables) -> list[str]:
    translate = KINDS[document["kind"]]
    sources = tables.events
    if FIRST_TIME in str(document):
        sources = [aged for it in sources for aged in touches.with_ages(it, tables)]
    by_table = [translate(document, Scope(document, tables, it)) for it in sources]
    return list(dict.fromkeys(form for same in zip(*by_table, strict=True) for form in same))


def plainer(document: Json) -> Json:
    """The nearest query that ClickHouse's own functions can say, which may be the same one."""
    if document["kind"] == "funnel":
        return funnel.plainer(document)
    if document["kind"] == "match":
        return pattern.plainer(document)
    return paths.plainer(document) if document["kind"] == "paths" else document
