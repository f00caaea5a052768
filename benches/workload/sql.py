"""Each query for ClickHouse, in every form that might be its fastest.

A form reads `{table}` and returns rows that end with a figure, after the parts of its name.
ClickHouse is asked only for the figures that are compared, which is less than stepdex reports.
`seq` is the row's number in the log, which orders events of one instant.
"""

HOUR = 3_600_000
GAP = HOUR // 2
DAY = 24 * HOUR


def named(events: list[str]) -> list[str]:
    return [f"event = '{event}'" for event in events]


def reached(levels: str, keys: str = "") -> str:
    """From each user's deepest `level` to the users at each step."""
    return f"""SELECT {keys} step, sum(users)
        FROM (SELECT {keys} level, count() AS users FROM ({levels}) GROUP BY ALL)
        ARRAY JOIN range(1, level + 1) AS step GROUP BY ALL"""


def funnel(steps: list[str], window: int, where: str = "true") -> list[str]:
    any_step = " OR ".join(f"({step})" for step in steps)
    entered = f"user_id IN (SELECT user_id FROM {{table}} WHERE {steps[0]} AND {where})"
    levels = f"SELECT windowFunnel({window})(ts, {', '.join(steps)}) AS level FROM {{table}}"
    return [
        reached(f"{levels} WHERE {rows} GROUP BY user_id")
        for rows in (
            f"({any_step}) AND {where}",
            f"({any_step}) AND {where} AND {entered}",
            f"{where} AND {entered}",
        )
    ]


def timelines(events: list[str], also: str = "") -> str:
    """Each user's `times` and `steps`, sorted as one packed integer with ties in step order."""
    numbers = list(range(1, len(events) + 1))
    return f"""SELECT user_id, {also}
            arraySort(groupArray(ts * 8 + transform(event, {events}, {numbers}, 0))) AS packed,
            arrayMap(x -> toInt64(bitShiftRight(x, 3)), packed) AS times,
            arrayMap(x -> toUInt8(bitAnd(x, 7)), packed) AS steps
        FROM {{table}} WHERE event IN {events} GROUP BY user_id"""


def carry(fill: str, values: str, step: int, otherwise: int) -> str:
    """Spreads `values` from each event of `step` over its neighbours."""
    kept = f"arrayMap((v, s) -> if(s = {step}, v, {otherwise}), {values}, steps)"
    return f"{fill}((v, s) -> s = {step}, {kept}, steps)"


def funnel_by_city(events: list[str], window: int) -> list[str]:
    first, *later = named(events)
    joined = f"""SELECT entry_city AS key,
            windowFunnel({window})(ts, {first} AND city = entry_city, {", ".join(later)}) AS level
        FROM {{table}} AS log
        JOIN (SELECT DISTINCT user_id, city AS entry_city FROM {{table}} WHERE {first}) AS entries
        USING user_id WHERE event IN {events} GROUP BY user_id, entry_city"""

    # Walking back from step k gives every entry the earliest end of a chain of that depth.
    ends = []
    for depth in range(2, len(events) + 1):
        end = "times"
        for step in range(depth, 1, -1):
            end = carry("arrayReverseFill", end, step, 2**62)
        ends.append(end)
    names = [f"end{number}" for number in range(len(ends))]
    depth_sum = " + ".join(f"({name} - t <= {window})" for name in names)
    depths = f"arrayMap((t, {', '.join(names)}) -> 1 + {depth_sum}, times, {', '.join(ends)})"
    cities = f"""arraySort((c, t) -> t, groupArrayIf(city, {first}), groupArrayIf(ts, {first}))
        AS cities,"""
    walked = f"""SELECT key, level FROM (
            SELECT arrayReduce('maxMap', [cities],
                [arrayFilter((d, s) -> s = 1, {depths}, steps)]) AS best
            FROM ({timelines(events, cities)})
        ) ARRAY JOIN best.1 AS key, best.2 AS level"""
    return [reached(levels, "key,") for levels in (joined, walked)]


def timing(events: list[str], window: int) -> list[str]:
    """Carries the latest start forward. The first end within the window is the one to time."""
    columns = ["has(steps, 1) AS entered"]
    figures = ["(1, 'count', toFloat64(countIf(entered)))"]
    starts = "times"
    for step in range(2, len(events) + 1):
        columns.append(f"{carry('arrayFill', starts, step - 1, 0)} AS starts{step}")
        starts, took = f"starts{step}", f"took{step}"
        columns.append(
            f"""arrayFirstOrNull((d, s) -> s = {step} AND d <= {window},
                arrayMap((t, start) -> t - start, times, {starts}), steps) AS {took}"""
        )
        summaries = {
            "count": f"count({took})",
            "median_seconds": f"quantileExactInclusive(0.5)({took}) / 1000",
            "mean_seconds": f"avg({took}) / 1000",
            # Just under 0.9 turns ClickHouse's rounding into the nearest rank.
            "p90_seconds": f"quantileExact(0.899999999)({took}) / 1000",
        }
        figures += [f"({step}, '{k}', toFloat64(ifNull({v}, 0)))" for k, v in summaries.items()]
    return [
        f"""SELECT untuple(arrayJoin([{", ".join(figures)}]))
        FROM (SELECT {", ".join(columns)} FROM ({timelines(events)}))"""
    ]


def holding_item(events: list[str]) -> list[str]:
    steps = named(events)

    def levels(rows: str) -> str:
        return f"""SELECT max(depth) AS level FROM (
            SELECT user_id, windowFunnel({10_000 * DAY})(ts, {", ".join(steps)}) AS depth
            FROM {{table}} WHERE event IN {events} AND {rows} GROUP BY user_id, item
        ) GROUP BY user_id"""

    # Only the pairs that have the second step can get past the first.
    promising = f"(user_id, item) IN (SELECT user_id, item FROM {{table}} WHERE {steps[1]})"
    return [
        reached(levels("true")),
        f"""SELECT 1, uniqExact(user_id) FROM {{table}} WHERE {steps[0]}
        UNION ALL SELECT * FROM ({reached(levels(promising))}) WHERE step > 1""",
    ]


GAPS = "arrayDifference(arraySort(groupArray(ts)))"
OPENS = f"ts - lagInFrame(ts) OVER (PARTITION BY user_id ORDER BY {{order}}) >= {GAP}"


def sessions() -> list[str]:
    totals = """SELECT untuple(arrayJoin(
        [('sessions', sum(sessions)), ('users', {users}), ('events', {events})]))"""
    return [
        f"""{totals.format(users="count()", events="sum(events)")} FROM (
            SELECT 1 + arrayCount(gap -> gap >= {GAP}, {GAPS}) AS sessions, count() AS events
            FROM {{table}} GROUP BY user_id)""",
        f"""{totals.format(users="uniqExactIf(user_id, sessions)", events="count()")} FROM (
            SELECT user_id, {OPENS.format(order="ts")} AS sessions FROM {{table}})""",
    ]


def sessions_by_referrer() -> list[str]:
    # The log is in time order, so `seq` and `ts` sort alike.
    firsts = f"""arrayFilter((n, gap, i) -> i = 1 OR gap >= {GAP},
        arraySort(groupArray(seq)) AS numbers, {GAPS}, arrayEnumerate(numbers))"""
    return [
        f"""SELECT key, count() FROM (
            SELECT {firsts} AS firsts, groupArrayIf(seq, referrer != '') AS referred,
                groupArrayIf(referrer, referrer != '') AS hosts
            FROM {{table}} GROUP BY user_id
        ) ARRAY JOIN arrayMap(n -> hosts[indexOf(referred, n)], firsts) AS key GROUP BY key""",
        f"""SELECT referrer, count() FROM {{table}}
        WHERE seq IN (SELECT arrayJoin({firsts}) FROM {{table}} GROUP BY user_id)
        GROUP BY referrer""",
        f"""SELECT referrer, count() FROM (
            SELECT referrer, {OPENS.format(order="ts, seq")} AS opens FROM {{table}}
        ) WHERE opens GROUP BY referrer""",
    ]


def retention(start: str, returning: str, periods: int) -> list[str]:
    return [
        f"""SELECT toString(toDate(toUInt16(cohort))), period, count() FROM (
            SELECT minIf(ts, event = '{start}') AS start, intDiv(start, {DAY}) AS cohort,
                arrayFilter(t -> t >= start, groupArrayIf(ts, event = '{returning}')) AS returns
            FROM {{table}} WHERE event IN ('{start}', '{returning}')
            GROUP BY user_id HAVING start > 0
        ) ARRAY JOIN
            arrayPushBack(arrayDistinct(arrayMap(t -> intDiv(t, {DAY}) - cohort, returns)), -1)
            AS period
        WHERE period < {periods} GROUP BY cohort, period"""
    ]


def paths(start: str, depth: int) -> list[str]:
    """`{names}` is every event name, so that a name can travel as a small integer."""
    code = "transform(event, {names}, arrayEnumerate({names}), 0)"
    decoded = "arrayMap(x -> {names}[bitAnd(x, 1023)], prefix)"
    whole = f"""SELECT arraySlice(arrayMap(x -> bitAnd(x, 1023), packed) AS codes,
            indexOf(codes, indexOf({{names}}, '{start}')) AS position, {depth + 1}) AS path
        FROM (SELECT arraySort(groupArray(seq * 1024 + {code})) AS packed
            FROM {{table}} GROUP BY user_id)
        WHERE position > 0"""
    joined = f"""SELECT arrayMap(x -> bitAnd(x, 1023),
            groupArraySorted({depth + 1})(seq * 1024 + {code})) AS path
        FROM {{table}} AS log JOIN (
            SELECT user_id, min(seq) AS first FROM {{table}} WHERE event = '{start}' GROUP BY user_id
        ) AS starts USING user_id WHERE seq >= first GROUP BY user_id"""
    return [
        f"""SELECT {decoded}, total FROM (
            SELECT arraySlice(path, 1, size) AS prefix, sum(users) AS total
            FROM (SELECT path, count() AS users FROM ({per_user}) GROUP BY path)
            ARRAY JOIN arrayEnumerate(path) AS size GROUP BY prefix)"""
        for per_user in (whole, joined)
    ]
