"""Snapshots of user tags, each of one theme on one date. Queries read them as `tag.NAME`."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from . import _convert, _native
from ._errors import QueryError
from ._keywords import Document, InputKeywords, Path, Source, Time
from ._write import report

if TYPE_CHECKING:
    from typing_extensions import Unpack


def load_tags(
    source: Source,
    path: Path,
    *,
    theme: str,
    date: Time,
    name_column: str | None = None,
    value_column: str | None = None,
    map_column: str | None = None,
    memory: int | str | None = None,
    threads: int | None = None,
    strict: bool = False,
    **input: Unpack[InputKeywords],
) -> dict[str, Any]:
    """Stores a table keyed by `user` or `device`, replacing that theme's tags on that date.

    Each other column is a tag, unless `name_column` and `value_column` describe a long table,
    or `map_column` holds them all.
    """
    layout = {"name_column": name_column, "value_column": value_column, "map_column": map_column}
    parts = _native.load_tags(
        _convert.sources(source),
        _convert.path(path),
        _convert.to_json({"theme": theme, "date": date}),
        _convert.to_json(layout),
        _convert.input_options(input),
        _convert.write_options(memory, threads=threads, strict=strict),
    )
    return report(parts)


def derive_tags(
    path: Path,
    tags: Mapping[str, str],
    *,
    theme: str,
    date: Time,
    last: int | str | None = None,
    memory: int | str | None = None,
    threads: int | None = None,
    strict: bool = False,
) -> dict[str, Any]:
    """Computes tags such as `{"spend": "sum(price, pay)"}` from events up to `date`.

    `last` is a number of calendar days, like 30 or "30d". The measures are `count(E)`,
    `sum(COLUMN, E)`, `active_days(E)` and `session_seconds()`.
    """
    days = re.fullmatch("([1-9][0-9]{0,8})d?", str(last))
    if last is not None and not days:
        raise QueryError('`last` is a number of days, like 30 or "30d"')
    parts = _native.derive_tags(
        _convert.path(path),
        ['"{}"={}'.format(name.replace('"', '""'), measure) for name, measure in tags.items()],
        _convert.to_json({"theme": theme, "date": date}),
        int(days[1]) if days else None,
        _convert.write_options(memory, threads=threads, strict=strict),
    )
    return report(parts)


def save_tag(path: Path, name: str, document: Document, *, strict: bool = False) -> dict[str, Any]:
    """Gives the tag `name` to exactly the users whom a query with `list` finds."""
    query, options = _convert.document(document), _convert.write_options(strict=strict)
    return report(_native.save_tag(_convert.path(path), name, query, options))


def drop_tags(path: Path, *, theme: str, date: Time | None = None) -> dict[str, Any]:
    """Removes the snapshot of one date, or by default the whole theme."""
    target = _convert.to_json({"theme": theme, "date": date})
    return report(_native.drop_tags(_convert.path(path), target))
