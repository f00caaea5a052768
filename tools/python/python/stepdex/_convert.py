"""Python's values as the native module takes them."""

import datetime
import errno
import glob
import json
import keyword
import numbers
import operator
import os
import re
import sys
from collections.abc import Iterable, Mapping
from typing import Any

from ._errors import InputError, QueryError
from ._keywords import Document, Duration, Id, Names, Path, Source

Sources = list[str | tuple[str, object]]

_RESERVED = {f"{word}_": word for word in keyword.kwlist}
_INPUT_LISTS = ("columns", "null", "decimal_comma", "keep", "drop", "json")
_MAY_BE_MIXED = ("date", "datetime", "mixed", "mixed-integer")
_SEVERAL_COLUMNS = ("user", "time", "sequence")


def to_json(keywords: Mapping[str, object]) -> str:
    """A JSON object of the keywords that are not `None`."""
    fields = {_RESERVED.get(k, k): v for k, v in keywords.items() if v is not None}
    steps, is_ordered = fields.get("steps"), fields.get("order") != "unordered"
    if is_ordered and isinstance(steps, set | frozenset) and len(steps) > 1:
        raise TypeError("steps have an order, so they are a list and not a set")
    try:
        return json.dumps(fields, default=_plain, allow_nan=False)
    except ValueError as error:
        raise QueryError(str(error)) from None


def _plain(value: object) -> object:
    match value:
        case datetime.date():
            return value.isoformat()
        case datetime.timedelta():
            return f"{value // datetime.timedelta(microseconds=1)}us"
        case datetime.timezone():
            return datetime.time(tzinfo=value).isoformat().removeprefix("00:00:00")
        case datetime.tzinfo():
            return str(value)
        case os.PathLike():
            return path(value)
        case _ if (numpy := sys.modules.get("numpy")) and isinstance(value, numpy.generic):
            return _of_numpy(numpy, value)
        case numbers.Integral():
            return int(value)
        case numbers.Real():
            return float(value)
        case Mapping():
            return dict(value)
        case Iterable() if not isinstance(value, bytes):
            return list(value)
    raise TypeError(f"a keyword's value cannot be of type {type(value).__name__}")


def _of_numpy(numpy: Any, value: Any) -> object:
    """As integers, times and durations would lose their units."""
    if not isinstance(value, numpy.datetime64 | numpy.timedelta64):
        return float(value) if isinstance(value, numpy.floating) else value.item()
    if numpy.isnat(value):
        raise ValueError("a keyword's value cannot be NaT")
    if isinstance(value, numpy.datetime64):
        # At least to the second, since a year alone would pass for epoch seconds.
        return str(value + numpy.timedelta64(0, "s"))
    return f"{value // numpy.timedelta64(1, 'ns')}ns"


def document(value: Document) -> str:
    return value if isinstance(value, str) else to_json(value)


def path(location: Path) -> str:
    return os.path.expanduser(os.fsdecode(location))


def absolute(location: Path) -> str:
    """For processes that have other working directories."""
    text = path(location)
    return text if re.match("[A-Za-z0-9]{2,}:/", text) else os.path.abspath(text)


def definitions(given: Path | None) -> tuple[bool, str]:
    """Whether they are given as text, and that text or else their file's path."""
    if given is None or given == "":
        return True, ""
    if isinstance(given, str) and re.search(r"""\n|=\s*["'{]""", given):
        return True, given
    return False, path(given)


def names(value: Names | None) -> Names | None:
    return [value] if isinstance(value, str) else value


def id_text(value: Id) -> str:
    """Refuses floats, which have lost the last digits of a long id, and the flags of a mask."""
    if isinstance(value, bool):
        raise TypeError("an id is text or an integer, not bool")
    return value if isinstance(value, str) else str(operator.index(value))


def ids(value: Id | Iterable[Id] | None) -> list[str] | None:
    if value is None:
        return None
    if isinstance(value, bytes):
        raise TypeError("an id is text or an integer, not bytes")
    # A data frame would give the names of its columns.
    if hasattr(type(value), "columns"):
        raise TypeError(f"ids cannot be a whole {type(value).__name__}; pass one of its columns")
    if isinstance(value, str) or not isinstance(value, Iterable):
        return [id_text(value)]
    return [id_text(each) for each in value]


def input_options(keywords: Mapping[str, Any]) -> str:
    options = {**keywords, **{name: names(keywords.get(name)) for name in _INPUT_LISTS}}
    for role in _SEVERAL_COLUMNS:
        if isinstance(columns := options.get(role), list | tuple):
            options[role] = ",".join(columns)
    if isinstance(rename := options.get("rename"), Mapping):
        options["rename"] = [f"{old}={new}" for old, new in rename.items()]
    return to_json(options)


def write_options(memory: int | str | None = None, **others: object) -> str:
    return to_json({**others, "memory": size(memory)})


def limits(timeout: Duration | None = None, max_memory: int | str | None = None) -> str:
    return to_json({"timeout": timeout, "max_memory": size(max_memory)})


def size(value: int | str | None) -> str | None:
    return None if value is None else str(value)


def log(source: Source, id_map: Source | None) -> tuple[Sources, Sources | None]:
    return sources(source), None if id_map is None else sources(id_map)


def sources(source: Source) -> Sources:
    """Paths, and a name and a capsule for each Arrow stream."""
    is_one = isinstance(source, str | bytes | Mapping) or hasattr(source, "__arrow_c_stream__")
    items = source if isinstance(source, Iterable) and not is_one else [source]
    found: Sources = []
    for item in items:
        if isinstance(item, str | os.PathLike):
            found += _expand(path(item))
        elif hasattr(item, "__arrow_c_stream__"):
            found.append((f"the {type(item).__name__}", _stream(item)))
        else:
            raise TypeError(
                "a source is a path, a table with __arrow_c_stream__ such as a "
                f"DataFrame, or a list of those, not {type(item).__name__}"
                + ("; call its collect()" if hasattr(type(item), "collect_schema") else "")
            )
    if not found:
        raise InputError("the list of sources is empty")
    return found


def _expand(pattern: str) -> list[str]:
    """Does the shell's job, unless it is a URL or a file has that very name."""
    if "://" in pattern or os.path.lexists(pattern) or glob.escape(pattern) == pattern:
        return [pattern]
    # The reader walks directories itself, and would read their files twice.
    matches = sorted(glob.glob(pattern, recursive=True))
    if "**" in pattern:
        matches = [match for match in matches if not os.path.isdir(match)]
    if not matches:
        raise FileNotFoundError(errno.ENOENT, "no file matches", pattern)
    return matches


def _stream(table: Any) -> object:
    pandas = sys.modules.get("pandas")
    # Row labels left by a filter would become a property with a value for each event.
    if pandas and isinstance(table, pandas.DataFrame):
        if table.index.names == [None]:
            table = table.reset_index(drop=True)
        elif isinstance(table.index, pandas.RangeIndex):
            # Arrow keeps a range as metadata only, even if it holds the ids.
            table = table.reset_index(drop=table.index.name in table.columns)
        table = _without_mixtures(pandas, table)
    polars = sys.modules.get("polars")
    if polars and isinstance(table, polars.DataFrame):
        # For Python's own objects, such as UUIDs, Arrow would get their addresses.
        objects = [column for column in table if column.dtype == polars.Object]
        table = table.with_columns(_as_text(polars, column) for column in objects)
        # Polars gives a column of nothing but nulls a buffer, which Arrow's Rust reader refuses.
        table = table.cast({name: _without_null(polars, it) for name, it in table.schema.items()})
    return table.__arrow_c_stream__()


def _without_mixtures(pandas: Any, table: Any) -> Any:
    """Arrow takes a column's type from its first value, and forces or refuses the others."""
    for place, (_, column) in enumerate(table.items()):
        if column.dtype == object and pandas.api.types.infer_dtype(column) in _MAY_BE_MIXED:
            kinds = {_kind(value) for value in column.dropna()}
            if len(kinds) > 1 and None not in kinds:
                table = table.copy(deep=False)
                table.isetitem(place, column.map(_text, na_action="ignore"))
    return table


def _kind(value: object) -> str | None:
    """`None` unless it is one plain value."""
    match value:
        case datetime.datetime():
            return "clock time" if value.tzinfo is None else "instant"
        case datetime.date():
            return "date"
        case bool():
            return "flag"
        case str():
            return "text"
    return "number" if isinstance(value, numbers.Number) else None


def _text(value: object) -> str:
    """A flag or a whole number is written as in a column of its own type."""
    if isinstance(value, str | datetime.date):
        return value if isinstance(value, str) else value.isoformat()
    return str(value).lower().removesuffix(".0")


def _as_text(polars: Any, column: Any) -> Any:
    texts = [None if value is None else str(value) for value in column]
    return polars.Series(column.name, texts, dtype=polars.String)


def _without_null(polars: Any, kind: Any) -> Any:
    match kind:
        case polars.Struct():
            return polars.Struct({it.name: _without_null(polars, it.dtype) for it in kind.fields})
        case polars.List():
            return polars.List(_without_null(polars, kind.inner))
        case polars.Array():
            return polars.Array(_without_null(polars, kind.inner), kind.size)
    return polars.String if kind == polars.Null else kind
