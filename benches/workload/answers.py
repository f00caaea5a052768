"""Answers in one form, whichever engine gave them."""

import math
from typing import Any

Json = dict[str, Any]
# Each figure under a name such as ("city_0", 2). Zeros may be left out.
Figures = dict[tuple[object, ...], float]


class Disagreement(Exception):
    """Two engines, or two indexes of the same events, gave different answers."""


def require_equal(what: str, ours: Figures, theirs: Figures) -> None:
    if not any(theirs.values()):
        raise Disagreement(f"{what}: the answer is empty, which proves nothing; use more --users")
    differences = [
        f"{name}: {ours.get(name, 0)} against {theirs.get(name, 0)}"
        for name in {**ours, **theirs}
        if not math.isclose(ours.get(name, 0), theirs.get(name, 0), rel_tol=1e-9)
    ]
    if differences:
        shown = "; ".join(differences[:5])
        raise Disagreement(f"{what}: {len(differences)} figures differ, such as {shown}")


def steps(result: Json) -> Figures:
    return {(number,): step["count"] for number, step in enumerate(result["steps"], 1)}


def steps_by_group(result: Json) -> Figures:
    return {
        (*group["key"], *step): count
        for group in result["groups"]
        for step, count in steps(group).items()
    }


def timings(result: Json) -> Figures:
    return {
        (number, figure): step.get(figure) or 0
        for number, step in enumerate(result["steps"], 1)
        for figure in ("count", "median_seconds", "mean_seconds", "p90_seconds")
    }


def sessions(result: Json) -> Figures:
    return {(figure,): result[figure] for figure in ("sessions", "users", "events")}


def sessions_by_group(result: Json) -> Figures:
    return {(group["key"][0] or "",): group["sessions"] for group in result["groups"]}


def cohorts(result: Json) -> Figures:
    """A cohort's size stands under period -1."""
    return {
        (cohort["start"], period): users or 0
        for cohort in result["cohorts"]
        for period, users in enumerate([cohort["users"], *cohort["returned"]], -1)
    }


def paths(result: Json) -> Figures:
    return {tuple(path["path"]): path["users"] for path in result["paths"]}
