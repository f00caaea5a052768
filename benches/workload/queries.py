"""The queries, each as a document for stepdex and as SQL, with how much faster it should be."""

from collections.abc import Callable
from dataclasses import dataclass

import answers
import sql
from answers import Figures, Json

PURCHASE = ["home", "search", "item", "order", "pay"]
HELD = ["item", "cart", "pay"]
RETENTION_PERIODS = 30
# What every query must reach on the wide shape.
REQUIRED_ON_WIDE = 5


@dataclass(frozen=True)
class Query:
    name: str
    required: int
    aim: int
    document: Json
    figures: Callable[[Json], Figures]
    sql: list[str]


def funnel(steps: list[str], **fields: object) -> Json:
    return {"kind": "funnel", "steps": steps, **fields}


FIRST_FUNNEL = Query(
    name="funnel",
    required=40,
    aim=100,
    document=funnel(PURCHASE, window="1h"),
    figures=answers.steps,
    sql=sql.funnel(sql.named(PURCHASE), sql.HOUR),
)

QUERIES = [
    FIRST_FUNNEL,
    Query(
        name="funnel-7d",
        required=30,
        aim=100,
        document=funnel(PURCHASE, window="7d"),
        figures=answers.steps,
        sql=sql.funnel(sql.named(PURCHASE), 7 * sql.DAY),
    ),
    Query(
        name="filtered",
        required=60,
        aim=200,
        document=funnel(
            ["home", "search and keyword in (kw_0, kw_1)", "item", "order and price > 100", "pay"],
            window="1h",
            where="city = city_0 and os = ios",
        ),
        figures=answers.steps,
        sql=sql.funnel(
            [
                "event = 'home'",
                "event = 'search' AND keyword IN ('kw_0', 'kw_1')",
                "event = 'item'",
                "event = 'order' AND price > 100",
                "event = 'pay'",
            ],
            sql.HOUR,
            where="city = 'city_0' AND os = 'ios'",
        ),
    ),
    Query(
        name="rare",
        required=100,
        aim=1000,
        document=funnel(["search and keyword = kw_5000", "item", "cart"], window="1h"),
        figures=answers.steps,
        sql=sql.funnel(
            ["event = 'search' AND keyword = 'kw_5000'", *sql.named(["item", "cart"])], sql.HOUR
        ),
    ),
    Query(
        name="sessions",
        required=50,
        aim=200,
        document={"kind": "sessions", "gap": "30m"},
        figures=answers.sessions,
        sql=sql.sessions(),
    ),
    Query(
        name="sessions-by",
        required=20,
        aim=50,
        document={"kind": "sessions", "gap": "30m", "by": ["referrer"]},
        figures=answers.sessions_by_group,
        sql=sql.sessions_by_referrer(),
    ),
    Query(
        name="funnel-by",
        required=20,
        aim=50,
        document=funnel(PURCHASE, window="1h", by=["city"]),
        figures=answers.steps_by_group,
        sql=sql.funnel_by_city(PURCHASE, sql.HOUR),
    ),
    Query(
        name="retention",
        required=10,
        aim=50,
        document={
            "kind": "retention",
            "start": "home",
            "return": "order",
            "period": "day",
            "periods": RETENTION_PERIODS,
        },
        figures=answers.cohorts,
        sql=sql.retention("home", "order", RETENTION_PERIODS),
    ),
    Query(
        name="timing",
        required=10,
        aim=30,
        document=funnel(PURCHASE, window="1h", timing=True),
        figures=answers.timings,
        sql=sql.timing(PURCHASE, sql.HOUR),
    ),
    Query(
        name="hold",
        required=10,
        aim=30,
        document=funnel(HELD, hold=["item"]),
        figures=answers.steps,
        sql=sql.holding_item(HELD),
    ),
    Query(
        name="paths",
        required=10,
        aim=30,
        document={"kind": "paths", "start": "search", "depth": 3},
        figures=answers.paths,
        sql=sql.paths("search", 3),
    ),
]
