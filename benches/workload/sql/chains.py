"""Funnels that `windowFunnel` cannot say, by walking arrays of each user's events.

A walk hands the time of a chain's first event to the events of each step in turn, always from the
nearest event of the step before. Walking forward finds the latest start for each end. Walking
back, in mirrored time, finds the earliest end for each entry.
"""

from answers import Json
from sql.expression import Parser
from sql.schema import Inexpressible
from sql.scope import Scope, all_of, millis
from sql.steps import Steps, any_of, are_exclusive, spelled_out

# An event's code orders it among those of its instant. Other events have 0.
CODE_BITS = 4
EXCLUDED = 2**CODE_BITS - 1
MIRROR = 2**42


def carried(values: str, marks: str) -> str:
    """For each event, the value at the last marked event up to it, or 0."""
    return f"arrayFill((v, m) -> m, arrayMap((v, m) -> if(m, v, 0), {values}, {marks}), {marks})"


class Timeline:
    """Each user's `times` and `codes`, and the columns that walks add to them."""

    def __init__(self, document: Json, scope: Scope, steps: Steps, is_back: bool) -> None:
        self.document, self.scope, self.steps, self.is_back = document, scope, steps, is_back
        self.exclusions = spelled_out(document.get("exclude", []))
        self.is_adjacent = document.get("order") == "adjacent"
        self.in_session = document.get("within_session") or document.get("count") == "sessions"
        is_logged = document.get("ties") == "logged"
        if len(self.exclusions) > 1 or (is_logged and (self.exclusions or self.is_adjacent)):
            raise Inexpressible("these rules on what lies between steps")
        if (self.is_adjacent and self.in_session) or len(steps.numbers) >= EXCLUDED:
            raise Inexpressible("this funnel")
        is_reversed = is_back != (document.get("ties") == "strict")
        self.codes = list(reversed(steps.numbers) if is_reversed else steps.numbers)
        time, position = (f"toUInt64({MIRROR} - {it})" if is_back else it for it in ("ts", "seq"))
        code, self.rows = self.coded()
        packed = f"{position if is_logged else time} * {2**CODE_BITS} + {code}"
        unpacked = f"arrayMap(x -> toInt64(bitShiftRight(x, {CODE_BITS})), packed)"
        self.columns = {
            "packed": f"arraySort(groupArray({packed}))",
            "times": f"arraySort(groupArray({time}))" if is_logged else unpacked,
            "codes": f"arrayMap(x -> toUInt8(bitAnd(x, {EXCLUDED})), packed)",
        }
        self.entry_order = position if is_logged else time

    def coded(self) -> tuple[str, str]:
        """An event's code, and which events to read."""
        scope, steps = self.scope, self.steps
        excluded = [Parser(it["expr"]).parse() for it in self.exclusions]
        parsed, codes = steps.parsed + excluded, self.codes + [EXCLUDED] * len(excluded)
        if not are_exclusive(parsed):
            raise Inexpressible("a step that is also excluded")
        named = {n: c for it, c in zip(parsed, codes, strict=True) for n in sorted(it.events or ())}
        code = f"transform(event, {list(named)}, {list(named.values())}, 0)"
        matches = any_of(steps.conditions + [it.holds for it in excluded], parsed)
        if self.in_session:
            rows = all_of(steps.range, scope.audience)
            return f"if({all_of(matches, scope.where)}, {code}, 0)", rows
        if self.is_adjacent:
            return f"if({matches}, {code}, 0)", steps.visible
        return code, all_of(matches, steps.visible)

    def add(self, array: str) -> str:
        """Names an array, so that the SQL does not repeat it."""
        name = next((k for k, v in self.columns.items() if v == array), f"a{len(self.columns)}")
        self.columns[name] = array
        return name

    def coded_as(self, code: int) -> str:
        return self.add(f"arrayMap(c -> c = {code}, codes)")

    def of_step(self, step: int) -> str:
        return self.coded_as(self.codes[step - 1])

    def session_starts(self) -> str:
        return self.add(
            f"arrayFill((t, gap) -> gap >= {self.scope.gap}, times, arrayDifference(times))"
        )

    def floors(self, step: int) -> list[str]:
        """For the link between `step` and the one before: how early its first event may be."""
        floors = [self.session_starts()] if self.in_session else []
        if within := self.steps.fields[step - 1].get("within"):
            floors.append(f"arrayMap(t -> t - {millis(within)}, times)")
        for exclusion in self.exclusions:
            if exclusion.get("from_step", 1) < step <= exclusion.get("to_step", step):
                floors.append(carried("times", self.coded_as(EXCLUDED)))
        if self.is_adjacent:
            before = "arrayShiftRight(times, 1)"
            floors.append(f"arrayFill((before, t) -> before < t, {before}, times)")
        return [self.add(floor) for floor in floors]

    def walk(self, depth: int) -> tuple[str, str]:
        """Which events finish a walk of steps 1 to `depth`, and how long each walk took."""
        order = range(depth, 0, -1) if self.is_back else range(1, depth + 1)
        live, origins = self.of_step(order[0]), "times"
        for step in order[1:]:
            origins, previous = self.add(carried(origins, live)), carried("times", live)
            live = self.of_step(step)
            for floor in self.floors(step + self.is_back):
                live = self.add(f"arrayMap((m, p, f) -> m AND p >= f, {live}, {previous}, {floor})")
        return live, f"arrayMap((t, origin) -> t - origin, times, {origins})"

    def reached(self, depth: int) -> str:
        """Which events finish such a walk within the window."""
        live, took = self.walk(depth)
        return self.add(f"arrayMap((m, d) -> m AND d <= {self.steps.window}, {live}, {took})")

    def select(self, columns: list[str]) -> str:
        arrays = ", ".join(f"{array} AS {name}" for name, array in self.columns.items())
        return f"""WITH {arrays} SELECT {", ".join(columns)}
            FROM {self.scope.table} WHERE {self.rows} GROUP BY user_id"""


def forms(document: Json, scope: Scope, steps: Steps) -> list[str]:
    counted = document.get("count", "users")
    if (scope.keys or "timing" in document) and counted != "users":
        raise Inexpressible(f"{counted} in groups, or with timing")
    line = Timeline(document, scope, steps, is_back=bool(scope.keys) or counted == "attempts")
    if document.get("order") == "unordered":
        return [unordered(line)]
    if scope.keys:
        return by_entry(line)
    if document.get("timing"):
        return [timed(line)]
    tally = {
        "users": "has({}, 1)",
        "attempts": "arraySum({})",
        "sessions": f"arrayUniq(arrayFilter((s, m) -> m, {line.session_starts()}, {{}}))",
    }[counted]
    columns = [f"{tally.format(line.reached(n))} AS own{n}" for n in steps.numbers]
    figures = {f"count{step}": f"sum(own{step})" for step in steps.numbers}
    for column in document.get("sum", []):
        last, is_last = steps.numbers[-1], steps.conditions[-1]
        values, times = (f"groupArrayIf({it}, {is_last})" for it in (column, "ts"))
        ends = f"arrayFilter((r, m) -> m, {line.reached(last)}, {line.of_step(last)})"
        kept = f"arrayFilter((v, r) -> r, arraySort((v, t) -> t, {values}, {times}), {ends})"
        columns.append(f"arraySum({kept}) AS own_{column}")
        figures[f"sum_{column}"] = f"sum(own_{column})"
    return [scope.grouped(line.select(columns), figures)]


def attempts(document: Json, scope: Scope, steps: Steps) -> str:
    """A row for each listed attempt."""
    line = Timeline(document, scope, steps, is_back=True)
    verb, step = document["list"].split(":")
    users = line.select(["user_id", f"{depths_of_entries(line)} AS depths"])
    return f"""SELECT [toString(user_id)] AS name, listed FROM ({users}) ARRAY JOIN depths AS listed
        WHERE listed {">=" if verb == "reached" else "="} {step}"""


def depths_of_entries(line: Timeline) -> str:
    names = [f"m{step}" for step in line.steps.numbers[1:]]
    reached = ", ".join(line.reached(step) for step in line.steps.numbers[1:])
    depths = f"arrayMap(({', '.join(names)}) -> toUInt8(1 + {' + '.join(names)}), {reached})"
    return f"arrayFilter((d, m) -> m, {depths}, {line.of_step(1)})"


def unordered(line: Timeline) -> str:
    if line.in_session:
        raise Inexpressible("an unordered funnel within a session")
    steps = line.steps
    lasts = [carried("times", line.of_step(step)) for step in steps.numbers]
    names = [f"last{step}" for step in steps.numbers]
    depth = " + ".join(f"(t - {name} <= {steps.window})" for name in names)
    level = f"arrayMax((t, {', '.join(names)}) -> {depth}, times, {', '.join(lasts)})"
    return line.scope.grouped(line.select([f"{level} AS level"]), steps.reached())


def timed(line: Timeline) -> str:
    """The first end of a chain is the one to time."""
    columns, figures = [f"has({line.of_step(1)}, 1) AS entered"], {"count1": "countIf(entered)"}
    for step in line.steps.numbers[1:]:
        took, (live, elapsed) = f"took{step}", line.walk(step)
        test = f"(d, m) -> m AND d <= {line.steps.window}"
        columns.append(f"arrayFirstOrNull({test}, {elapsed}, {live}) AS {took}")
        figures |= {
            f"count{step}": f"count({took})",
            f"median_seconds{step}": f"quantileExactInclusive(0.5)({took}) / 1000",
            f"mean_seconds{step}": f"avg({took}) / 1000",
            # Just under 0.9 turns ClickHouse's rounding into the nearest rank.
            f"p90_seconds{step}": f"quantileExact(0.899999999)({took}) / 1000",
        }
    return line.scope.grouped(line.select(columns), figures)


def by_entry(line: Timeline) -> list[str]:
    """Gives each entry its depth, and each user their deepest entry in each group."""
    scope, steps, depths = line.scope, line.steps, depths_of_entries(line)

    def of_entries(value: str) -> str:
        values, order = (f"groupArrayIf({it}, {steps.entries})" for it in (value, line.entry_order))
        return f"arraySort((v, position) -> position, {values}, {order})"

    keys = [of_entries(key.value) for key in scope.keys]
    if len(keys) == 1:
        best = line.select([f"arrayReduce('maxMap', [{keys[0]}], [{depths}]) AS best"])
        users = f"SELECT k0, level FROM ({best}) ARRAY JOIN best.1 AS k0, best.2 AS level"
    else:
        aliases = ", ".join(scope.aliases)
        entries = line.select(["user_id", f"{depths} AS depth", *scope.named(keys)])
        users = f"""SELECT {aliases}, max(depth) AS level FROM ({entries})
            ARRAY JOIN depth, {aliases} GROUP BY user_id, {aliases}"""
    return [scope.grouped(users, steps.reached())]
