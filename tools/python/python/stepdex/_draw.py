"""Results as text and as HTML, in which every value from a log stays text."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal
from html import escape
from itertools import groupby
from typing import Any

TEXT_ROWS = 40
HTML_ROWS = 100
COHORT_CELLS = 2000
_LONGEST_CELL = 80
_SHARES = {"of_previous", "of_first", "rate", "rate_low", "rate_high", "bounce_rate"}
_BARS = ("count", "sessions", "events", "users")
_BLUE = "66,133,244"

Row = dict[str, Any]


@dataclass
class Preview:
    """The first rows of a result's flat table. Its first `keys` columns are keys."""

    query: dict[str, Any]
    range: dict[str, str | None]
    keys: int
    is_list: bool
    columns: list[str]
    rows: list[Row]
    rows_not_shown: int
    left_off: int
    users_beyond_depth: int | None
    standing_where: str | None
    expired_before: str | None
    did_days: list[str]
    warnings: list[str]

    def __post_init__(self) -> None:
        # Without an order, a depth counts any steps, so it cannot be named after one.
        if self.query.get("order") == "unordered":
            for row in self.rows:
                is_last = row["step"] == len(self.query["steps"])
                row["label"] = "all" if is_last else f"any {row['step']}"

    def has(self, *figures: str) -> bool:
        """Whether these are columns of figures, and not named by a log."""
        return not self.is_list and set(figures) <= set(self.columns[self.keys :])

    def cell(self, column: str, value: object) -> str:
        name = column.removeprefix("previous_").rstrip("_")
        # A measure can have any name, so none is taken for a share.
        is_share = name in _SHARES and not self.is_list and "measures" not in self.query
        return f"{value:.1%}" if is_share and isinstance(value, Decimal) else _cell(column, value)

    def heading(self) -> str:
        fields = {**self.query, **self.range}
        kind = fields.pop("kind")
        if kind == "sessions" and "where" in fields:
            kind = "sessions, cut after `where` removed the other events"
        if fields.get("order") != "unordered":
            fields.pop("steps", None)
        terms = (f"{name} {_term(it)}" for name, it in fields.items() if it is not None)
        return _printable(f"{kind}: {'; '.join(terms)}")

    def notes(self) -> list[str]:
        notes = [f"did(…) reads {days}" for days in self.did_days]
        if self.standing_where:
            notes.append(f"standing filter: {_printable(self.standing_where)}")
        if self.expired_before:
            notes.append(f"the events before {self.expired_before} have expired")
        if self.users_beyond_depth:
            notes.append(f"users on longer paths, and so not shown: {self.users_beyond_depth:,}")
        notes += [f"warning: {_printable(warning)}" for warning in self.warnings]
        if self.left_off:
            notes.insert(0, f"{self.left_off:,} more left off by top")
        if self.rows_not_shown:
            notes.insert(0, f"{self.rows_not_shown:,} more rows not shown")
        return notes


def _term(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _printable(value: str) -> str:
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in value)


def _cell(column: str, value: object) -> str:
    match value:
        case None:
            return ""
        case bool():
            return str(value).lower()
        case Decimal() if 0 < abs(value) < 1 and not column.startswith("sum("):
            return f"{value:.3g}"
        case Decimal() if not column.startswith("sum(") or column.endswith("_per_user"):
            return f"{value:,.2f}"
        case int() | Decimal():
            return f"{value:,}"
    whole = str(value)
    return _printable(whole[:_LONGEST_CELL]) + "…" * (len(whole) > _LONGEST_CELL)


def _is_text(preview: Preview, column: str) -> bool:
    return any(isinstance(row[column], str) for row in preview.rows)


def text(preview: Preview) -> str:
    columns = []
    for name in preview.columns:
        cells = [_printable(name), *(preview.cell(name, row[name]) for row in preview.rows)]
        width = max(map(len, cells))
        pad = str.ljust if _is_text(preview, name) else str.rjust
        columns.append([pad(cell, width) for cell in cells])
    lines = ("  ".join(cells).rstrip() for cells in zip(*columns, strict=True))
    return "\n".join([preview.heading(), *lines, *preview.notes()])


def _tag(name: str, content: str, style: str = "") -> str:
    return f'<{name} style="{style}">{escape(content)}</{name}>'


def _page(
    preview: Preview, head: Iterable[str], rows: Iterable[Iterable[str]], *legend: str
) -> str:
    body = "".join(f"<tr>{''.join(cells)}</tr>" for cells in rows)
    notes = "".join(_tag("div", note, "opacity:.7") for note in [*legend, *preview.notes()])
    # Without these classes a notebook typesets whatever lies between dollar signs.
    return (
        '<div class="tex2jax_ignore mathjax_ignore">'
        f"{_tag('div', preview.heading(), 'font-weight:bold')}"
        f'<table style="margin-left:0"><thead><tr>{"".join(head)}</tr></thead>'
        f"<tbody>{body}</tbody></table>{notes}</div>"
    )


def _align(preview: Preview, column: str) -> str:
    return "text-align:left" if _is_text(preview, column) else "text-align:right"


def table_html(preview: Preview) -> str:
    """The table, with a bar for each row's main figure."""
    styles = {name: _align(preview, name) for name in preview.columns}
    head = [_tag("th", _printable(name), style) for name, style in styles.items()]
    rows = [
        [_tag("td", preview.cell(name, row[name]), style) for name, style in styles.items()]
        for row in preview.rows
    ]
    figure = next((name for name in _BARS if preview.has(name)), None)
    if figure and len(rows) > 1:
        most = max(row[figure] for row in preview.rows) or 1
        head.append(_tag("th", ""))
        for cells, row in zip(rows, preview.rows, strict=True):
            size = f"height:1em;width:{14 * row[figure] / most:.2f}em"
            bar = _tag("div", "", f"{size};background:rgb({_BLUE})")
            cells.append(f"<td>{bar}</td>")
    return _page(preview, head, rows)


def cohorts_html(preview: Preview) -> str:
    """Retention as a grid, with a row for each cohort and a column for each period."""
    names = [*preview.columns[: preview.keys], "cohort", "users"]
    styles = {name: _align(preview, name) for name in names}
    periods = max((row["period"] + 1 for row in preview.rows), default=0)
    head = [_tag("th", _printable(name), style) for name, style in styles.items()]
    head += [_tag("th", str(period)) for period in range(periods)]
    rows = []
    for key, cohort in groupby(preview.rows, lambda row: [row[n] for n in names]):
        named = zip(names, key, strict=True)
        cells = [_tag("td", preview.cell(name, it), styles[name]) for name, it in named]
        rows.append(cells + [_rate(preview, row) for row in cohort])
    if any(row["partial"] for row in preview.rows):
        return _page(preview, head, rows, "* the period has not ended")
    return _page(preview, head, rows)


def _rate(preview: Preview, row: Row) -> str:
    style = f"text-align:right;background:rgba({_BLUE},{0.7 * float(row['rate'] or 0):.2f})"
    return _tag("td", preview.cell("rate", row["rate"]) + "*" * row["partial"], style)
