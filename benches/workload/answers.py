"""Answers in one form, whichever engine gave them."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

Json = dict[str, Any]
# Each figure under a name such as ("city_0", "count2"). Zeros may be left out.
Figures = dict[tuple[object, ...], float]
# A figure that stepdex holds back, as it does for a period that some of a cohort have not begun.
UNTOLD = math.inf


class Disagreement(Exception):
    """Two engines, or two indexes of the same events, gave different answers."""


def require_equal(what: str, ours: Figures, theirs: Figures, may_be_empty: bool = False) -> None:
    if not may_be_empty and not any(theirs.values()):
        raise Disagreement(f"{what}: the answer is empty, which proves nothing; use more --users")
    differences = [
        f"{name}: {ours.get(name, 0)} against {theirs.get(name, 0)}"
        for name in {**ours, **theirs}
        if ours.get(name) != UNTOLD
        and not math.isclose(ours.get(name, 0), theirs.get(name, 0), rel_tol=1e-12)
    ]
    if differences:
        shown = "; ".join(differences[:5])
        raise Disagreement(f"{what}: {len(differences)} figures differ, such as {shown}")


def of_rows(rows: Iterable[Json]) -> Figures:
    """A row has a `name`, and figures or maps of them. Rows of one name add up.

    A row of the previous range also has `previous`.
    """
    total: Figures = defaultdict(float)
    for row in rows:
        name = ["previous"] * row.get("previous", 0) + row.get("name", [])
        for column, value in row.items():
            if column not in ("name", "previous"):
                for part, figure in value.items() if isinstance(value, dict) else [(column, value)]:
                    total[(*name, part)] += figure or 0
    return dict(total)


def figures(document: Json, result: Json) -> Figures:
    """The figures of stepdex's result that the document's SQL also gives."""
    previous = rows(document, result["previous"]) if "compare" in document else []
    return of_rows([*rows(document, result), *(row | {"previous": 1} for row in previous)])


def rows(document: Json, result: Json) -> Iterator[Json]:
    if "list" in document:
        for row in result["rows"]:
            listed = row.get("depth") or row.get("events") or row.get("sum(price, pay)") or 1
            yield {"name": [row["user"]], "listed": listed}
    elif document["kind"] == "trend":
        for series in result["series"]:
            for period, value in zip(result["periods"], series["values"], strict=True):
                yield {"name": [*series["key"], period], series["measure"]: value}
    elif document["kind"] == "paths":
        for path in result.get("paths", []):
            yield {"name": path["path"], "users": path["users"]}
        for pair in result.get("transitions", []):
            yield {"name": [pair["from"], pair["to"]], **only(pair, "events", "users")}
    else:
        for group in result["groups"] if "by" in document else [result]:
            yield {"name": group.get("key", []), **of_group(document, group)}


def of_group(document: Json, group: Json) -> Json:
    sums = {f"sum_{column}": total for column, total in group.get("sums", {}).items()}
    match document["kind"]:
        case "funnel":
            return sums | {
                f"{figure}{number}": step.get(figure)
                for number, step in enumerate(group["steps"], 1)
                for figure in ("count", "median_seconds", "mean_seconds", "p90_seconds")
            }
        case "explain":
            return only(group, "users", "converted")
        case "sessions":
            also = () if counts_sessions_only(document) else ("users", "events")
            timed = ("median_seconds",) if "timing" in document else ()
            return only(group, "sessions", *also, *timed) | sums
        case "retention" if "sum" in document:
            # Each cohort's total up to the last period that has begun.
            return {
                f"{cohort['start']} {column}": [it for it in totals if it is not None][-1]
                for cohort in group["cohorts"]
                for column, totals in cohort["sums"].items()
            }
        case "retention":
            untold = UNTOLD if document.get("align") == "user" else 0
            cells = {
                f"{cohort['start']} {period}": untold if users is None else users
                for cohort in group["cohorts"]
                for period, users in enumerate([cohort["users"], *cohort["returned"]], -1)
            }
            return {"users": sum(cohort["users"] for cohort in group["cohorts"]), "cells": cells}
        case "match":
            return only(group, "matches", "users")
        case "count":
            return {**only(group, "events", "users"), **sums, **group.get("measures", {})}
    return only(group, "users")


def counts_sessions_only(document: Json) -> bool:
    return "list" not in document and ("by" in document or "entry" in document)


def only(row: Json, *names: str) -> Json:
    return {name: row[name] for name in names}


def leaves(value: object, path: tuple[object, ...] = ()) -> Iterator[tuple[object, object]]:
    if isinstance(value, dict | list):
        for part, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(inner, (*path, part))
    else:
        yield path, value


def without_additions(value: Any, earlier: Any) -> Any:
    """A later release may add fields, at any depth."""
    if isinstance(value, dict) and isinstance(earlier, dict):
        return {k: without_additions(v, earlier[k]) for k, v in value.items() if k in earlier}
    if isinstance(value, list) and isinstance(earlier, list) and len(value) == len(earlier):
        return list(map(without_additions, value, earlier))
    return value


def require_unchanged(what: str, result: Json, earlier: Json) -> None:
    """Compares all of two results of stepdex, in order, but for their `stats` and `warnings`."""
    result = without_additions(result, earlier)
    now, before = (dict(leaves(it | {"stats": 0, "warnings": 0})) for it in (result, earlier))
    for path in now | before:
        a, b = now.get(path, "nothing"), before.get(path, "nothing")
        is_float = isinstance(a, float) and isinstance(b, float)
        if a != b and not (is_float and math.isclose(a, b, rel_tol=1e-12)):  # type: ignore[arg-type]
            raise Disagreement(f"{what}: {path} is {a}, and was {b} in an earlier run")
