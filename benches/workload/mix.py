"""A seeded mix of everyday queries.

Each kind has a list of variants, which its queries take in turn, so every seed tries every option.
To add an option, add a variant. To have its answer checked, also teach it to `sql`.
"""

from collections.abc import Callable
from typing import TypeVar

from answers import Json
from vocabulary import (
    AGE,
    AGE_IN_DAYS,
    INTERRUPTIONS,
    JOURNEY,
    LAST_REFERRER,
    SIDE_EVENTS,
    SPEND,
    WITH_ITEM,
    Vocabulary,
)

T = TypeVar("T")

GAPS = ["10m", "30m", "30m", "1h"]


def in_turn(turn: int, *variants: Callable[[], T]) -> T:
    return variants[turn % len(variants)]()


def funnel(words: Vocabulary, turn: int) -> Json:
    def some(events: list[str]) -> list[str]:
        count = words.random.randint(2, min(len(events), 5))
        return sorted(words.random.sample(events, count), key=events.index)

    def narrowed(events: list[str]) -> list[str]:
        return [words.narrowed(event, 0.2) for event in events]

    events = some(JOURNEY)
    if words.chance(0.25):
        events.insert(words.random.randrange(len(events)), words.pick(SIDE_EVENTS))
    steps, last = narrowed(events), len(events)
    soon = {"expr": steps[-1], "within": words.pick(["1m", "10m"])}
    interruption = words.pick([event for event in INTERRUPTIONS if event not in events])
    variant: Json = in_turn(
        turn,
        dict,
        lambda: words.groups(events[0]),
        lambda: {"timing": True},
        lambda: {"within_session": True, "gap": words.pick(GAPS)},
        lambda: {"exclude": [interruption]},
        lambda: {"steps": narrowed(some(WITH_ITEM)), "hold": ["item"]},
        lambda: {"steps": [*steps[:-1], soon]},
        lambda: {"order": "adjacent"},
        lambda: {"order": "unordered"},
        lambda: {"count": "attempts"},
        lambda: {"count": "sessions"},
        lambda: {"ties": words.pick(["strict", "logged"])},
        lambda: words.groups(events[0]),
        lambda: {"range": "entry", **words.dates()},
        lambda: {"window_end": "open", "window": "1d"},
        lambda: {"list": words.pick([f"reached:{last}", f"dropped:{last - 1}"])},
        lambda: {"exclude": [{"expr": interruption, "from_step": last - 1, "to_step": last}]},
        lambda: {"steps": ["search", "item", "cart"], "hold": ["item"], "hold_steps": [2, 3]},
        lambda: {"steps": [steps[0], *steps]},
        lambda: {"steps": ["event in (scroll, filter, sort)", *steps[1:]]},
        lambda: {"within_session": True, **words.groups(events[0])},
        lambda: {"hold": ["city"]},
        lambda: {"steps": [steps[0], {"expr": interruption, "optional": True}, *steps[1:]]},
        lambda: {"entry": "first"},
        lambda: {"by": [words.pick(["os", "city", "day"])], "by_step": words.pick([2, last])},
        lambda: {"steps": narrowed([*some(JOURNEY[:-1]), "pay"]), "sum": ["price"]},
        lambda: {"steps": ["item", "cart", "pay"], "sum": ["price"], **words.groups("item")},
        lambda: {"count": "attempts", "list": f"reached:{last}"},
        lambda: {"count": words.pick(["attempts", "sessions"]), "timing": True},
        lambda: {"list": f"reached:{last}", "with": ["times"], "by": ["os"]},
    )
    window = {"window": words.pick(["30m", "1h", "1h", "1d", "7d"])} if words.chance(0.9) else {}
    return {"kind": "funnel", "steps": steps, **window, **words.scope_with(variant)}


def count(words: Vocabulary, turn: int) -> Json:
    event, sale = words.event(), words.pick(["cart", "order", "pay"])
    variant: Json = in_turn(
        turn,
        lambda: {"where": words.narrowed(event, 0.7)},
        lambda: words.groups(None),
        lambda: {"where": words.narrowed(event, 0.3), **words.groups(event)},
        lambda: {"where": words.narrowed(sale, 0.3), "sum": ["price"], **words.groups(sale)},
        lambda: {"where": f"{event} and {words.about_any_event()}", **words.groups(event)},
        lambda: {"where": f"{event} or {words.pick(SIDE_EVENTS)}", "by": ["day", "event"]},
        lambda: {"where": words.about(words.pick(JOURNEY)), "sum": ["price"]},
        lambda: {"where": "search", "by": ["keyword"], "top": words.pick([10, 100])},
        lambda: {"where": sale, "sum": ["price"], "by": [LAST_REFERRER], "top": 20},
    )
    return {"kind": "count", **words.scope_with(variant)}


def sessions(words: Vocabulary, turn: int) -> Json:
    variant: Json = in_turn(
        turn,
        lambda: {"gap": words.pick(GAPS)},
        lambda: words.groups("home"),
        lambda: {"entry": words.narrowed(words.pick(["home", "search", "item"]), 0.5)},
        lambda: {"by": [words.pick(["event", "exit(event)"])]},
        lambda: {"split_at_midnight": True, "by": ["day"]},
        lambda: {"split_on": [words.pick(["referrer", "city"])]},
        lambda: {"gap": words.pick(GAPS), **words.groups(None)},
        lambda: {"session_key": "city"},
        lambda: {"entry": f"referrer = site{100 + words.rank(100)}.example", "list": True},
        lambda: {"session_id": words.pick(["city", "referrer"])},
        lambda: {"sum": ["price"], **words.groups("home")},
        lambda: {"timing": True},
    )
    return {"kind": "sessions", **words.scope_with(variant)}


def retention(words: Vocabulary, turn: int) -> Json:
    event = words.event()
    start = words.narrowed(event, 0.25)
    period, periods = words.pick([("day", 8), ("day", 14), ("day", 30), ("week", 4)])
    variant: Json = in_turn(
        turn,
        dict,
        lambda: {"start": "true", "return": "true"},
        lambda: words.groups(event),
        lambda: {"align": "user"},
        lambda: {"on_or_after": True},
        lambda: {"first_ever": True, **words.dates()},
        lambda: {"by": [words.pick(["os", "city"])], "top": 10},
        lambda: {"return": "pay", "sum": ["price"]},
        lambda: {"list": f"{words.pick(['returned', 'lost'])}:1"},
    )
    returning = words.pick([start, "true", words.event(), words.event()])
    fields = {"start": start, "return": returning, "period": period, "periods": periods}
    return {"kind": "retention", **fields, **words.scope_with(variant)}


def paths(words: Vocabulary, turn: int) -> Json:
    anchor = words.narrowed(words.event(), 0.2)
    variant: Json = in_turn(
        turn,
        lambda: {"start": anchor},
        lambda: {"end": words.pick(["cart", "order", "pay", "error"])},
        lambda: {"start": anchor, "within_session": True},
        lambda: {words.pick(["start", "end"]): anchor, "collapse": True},
        lambda: {"start": "search", "where": "search", "node": "keyword"},
        lambda: {"end": anchor, "within_session": True, "gap": words.pick(GAPS)},
        lambda: {"start": anchor, "end": words.pick(["item", "cart", "pay"])},
    )
    size = {"depth": words.pick([2, 3, 3, 5]), "top": words.pick([5, 10, 50])}
    return {"kind": "paths", **size, **words.scope_with(variant)}


def transitions(words: Vocabulary, turn: int) -> Json:
    variant: Json = in_turn(
        turn,
        dict,
        lambda: {"within_session": True},
        lambda: {"collapse": True},
        lambda: {"where": f"event in ({', '.join(JOURNEY)})"},
        lambda: {"where": words.pick(["item", "cart"]), "node": "item"},
    )
    return {"kind": "paths", "top": words.pick([20, 100]), **words.scope_with(variant)}


def audience(words: Vocabulary, turn: int) -> Json:
    variant: Json = in_turn(
        turn,
        dict,
        words.dates,
        lambda: {"by": [words.pick(["tag.days", "tag.orders"])]},
        lambda: {"expr": f"did(pay) and ({words.audience()})", "list": True},
        lambda: {"expr": f"did(pay) and ({words.audience()})", "list": True, "with": [SPEND]},
    )
    return {"kind": "audience", "expr": words.audience(), **variant}


def money(words: Vocabulary) -> list[str]:
    """Some measures of one kind of sale."""
    sale = words.pick(["cart", "order", "pay"])
    others = [
        f"average=mean(price, {sale})",
        f"middle=median(price, {sale})",
        f"most=max(price, {sale})",
        f"buyers=users({sale})",
        f"items=distinct(item, {sale})",
        f"each=sum(price, {sale}) / users({sale})",
    ]
    return [f"revenue=sum(price, {sale})", *words.random.sample(others, words.pick([1, 2]))]


def trend(words: Vocabulary, turn: int) -> Json:
    event = words.pick(["", words.event(), words.narrowed(words.event(), 0.5)])
    users = {"measures": [f"n=users({event})"]}
    stages = [f"{it}={it}_users({event})" for it in ("new", "retained", "resurrected", "dormant")]
    variant: Json = in_turn(
        turn,
        lambda: {**users, "rolling": words.pick([3, 7, 14])},
        lambda: {"measures": stages},
        lambda: {"measures": money(words), "period": words.pick(["day", "week"])},
        lambda: {**users, "cumulative": True},
        lambda: {**users, "by": [words.pick(["os", "city"])], "top": 5},
        lambda: {**users, "rolling": 7, "by": ["os"]},
        lambda: {"measures": [f"n=count({event})", f"u=users({event})"], "period": "hour"},
        lambda: {"measures": money(words), "by": ["os"]},
    )
    return {"kind": "trend", **words.scope_with(variant)}


def measured(words: Vocabulary, turn: int) -> Json:
    """Measures in counts and audiences, and the last days against those before."""
    counted = {"kind": "count", "measures": money(words)}
    compared = {"last": words.pick(["7d", "2w"]), "compare": "previous"}
    spent = f"sum(price, {words.pick(['order', 'pay'])}) > {words.pick([50, 500])}"
    habit = words.pick(["active_days()", f"count({words.event()})"])
    variant: Json = in_turn(
        turn,
        lambda: {**counted, **words.scope()},
        lambda: {**counted, "by": ["city"], "sort": "revenue", "top": 10, **words.scope()},
        lambda: {**counted, "by": ["os"], **compared},
        lambda: {"kind": "funnel", "steps": JOURNEY[1:4], "window": "1h", **compared},
        lambda: {"kind": "sessions", **compared},
        lambda: {"kind": "trend", "measures": ["n=users()"], **compared},
        lambda: {**counted, "by": ["os"], "last": "3d", "compare": words.pick(["day", "week"])},
        lambda: {"kind": "audience", "expr": spent},
        lambda: {"kind": "audience", "expr": f"did({words.event()})", "by": [habit]},
        lambda: {"kind": "count", "by": ["day"], "last": "7d", "audience": spent},
        lambda: {"kind": "count", "by": ["city"], "measures": [f"share={SPEND} / total({SPEND})"]},
        lambda: {"kind": "audience", "expr": f"did({words.event()})", "by": [LAST_REFERRER]},
    )
    return variant


def causes(words: Vocabulary, turn: int) -> Json:
    """Experiments, explanations, and the funnels of their segments."""
    steps = ["home", words.pick(["item", "cart"]), "pay"]
    variant: Json = in_turn(
        turn,
        lambda: {"by": ["os"], "control": "android", "split": ["5,3,1,1"]},
        lambda: {"segment": f"os = ios and city = city_{words.rank(10)}"},
        lambda: {"segment": "price >= 100", "at": 2},
        lambda: {"kind": "explain", "last": "7d", "compare": "previous"},
        lambda: {"kind": "explain", "at": 2, "keys": ["os", "price", "weekday()"], "last": "7d"},
    )
    return {"kind": "funnel", "steps": steps, "window": words.pick(["1h", "1d"]), **variant}


def match(words: Vocabulary, turn: int) -> Json:
    events = sorted(words.random.sample(JOURNEY, 3), key=JOURNEY.index)
    a, b, c = (f"[{words.narrowed(event, 0.2)}]" for event in events)
    chain = {"pattern": words.pick([f"{a} .*? {c}", f"{a} .*? {b} .*? {c}"])}
    window = {"window": words.pick(["10m", "1h", "6h"])}
    variant: Json = in_turn(
        turn,
        lambda: chain,
        lambda: {"pattern": f"{a}{{2}} {b}"},
        lambda: {**chain, **window},
        lambda: {"pattern": f"{a}{{2,}} [not {events[1]}]* $", "within_session": True},
        lambda: {"pattern": f"{a}+ {b}+ .* {c}", "by": ["tag.orders"]},
        lambda: {"pattern": f"({a} | {b} .)+ {c}"},
        lambda: {**chain, "overlap": True, **words.groups(events[0])},
        lambda: {"pattern": "a:item .*? [cart and item = last(a.item)]", **window},
        lambda: {"pattern": "item [item and price > previous(price)]{2,}"},
        lambda: {"pattern": f"a:{a}+ {b}", "by": ["count(a)"]},
        lambda: {"pattern": f"^ {a} .*? pay", "list": True},
        lambda: {"pattern": f"{a} {b}", "last": "7d", "compare": "previous"},
    )
    return {"kind": "match", **({} if "last" in variant else words.scope()), **variant}


def many_values(words: Vocabulary, turn: int) -> Json:
    """Measures of a common event: with a group for each item, over all items, and for each user."""
    best = {"by": ["item"], "top": words.pick([5, 10, 20])}
    viewed = {"kind": "count", "where": "item"}
    unsold = "unsold=count(cart) - count(pay)"
    spread = ["middle=median(price)", "items=distinct(item)"]
    variant: Json = in_turn(
        turn,
        lambda: {**viewed, **best, "measures": ["worth=sum(price)"], "sort": "worth"},
        lambda: {**viewed, **best, "measures": ["middle=median(price)"]},
        lambda: {**viewed, "by": [words.pick(["os", "city"])], "measures": spread},
        lambda: {"kind": "trend", "measures": ["n=users(item)"], **best},
        lambda: {"kind": "trend", "measures": ["items=distinct(item, item)"]},
        lambda: {"kind": "audience", "expr": f"max(price, item) > {words.pick([100, 1000])}"},
        lambda: {"kind": "audience", "expr": f"mean(price, item) > {words.pick([20, 80])}"},
        lambda: {"kind": "audience", "expr": f"distinct(item, item) > {words.pick([3, 20])}"},
        lambda: {**viewed, **best, "measures": ["most=max(price)"], "sort": "most"},
        lambda: {"kind": "count", **best, "measures": [unsold], "sort": "unsold"},
    )
    return variant


def many_groups(words: Vocabulary, turn: int) -> Json:
    """Counts of a common event that have groups by the thousand."""
    event, column = words.pick([("item", "item"), ("search", "keyword")])
    best = {"by": [column], "top": words.pick([10, 20])}
    compared = {"last": "7d", "compare": "previous"}
    variant: Json = in_turn(
        turn,
        lambda: {**best, "by": [column, words.pick(["day", "os"])]},
        lambda: {**best, "by": ["city", column]},
        lambda: {**best, **compared},
        lambda: {"by": [column], "last": "3d"},
        lambda: {"by": [f"bucket(time(), {words.pick([60, 300])})"], "last": "1d"},
    )
    return {"kind": "count", "where": event, **variant}


def ages(words: Vocabulary, turn: int) -> Json:
    """Counts that ask how long each user has been known."""
    unit, sale = words.pick([3600, 86400]), words.pick(["cart", "order", "pay"])
    variant: Json = in_turn(
        turn,
        lambda: {"by": [f"bucket(({AGE}) / 86400, 1)"]},
        lambda: {"where": sale, "sum": ["price"], "by": [f"bucket(({AGE}) / {unit}, 1)"]},
        lambda: {"where": f"{words.event()} and {AGE} < {unit}", "by": ["os"]},
        lambda: {"where": words.event(), "measures": [f"age=median({AGE})"], "by": ["os"]},
        lambda: {"where": sale, "sum": ["price"], "by": [AGE_IN_DAYS]},
    )
    return {"kind": "count", **variant}


def several_columns(words: Vocabulary, turn: int) -> Json:
    """Counts that choose between columns of many values, or compare them."""
    by = {"by": [words.pick(["os", "city", "day"])]}
    variant: Json = in_turn(
        turn,
        lambda: {"by": ["coalesce(keyword, referrer)"], "top": words.pick([10, 20])},
        lambda: {**by, "measures": ["revenue=sum(case when pay then price else 0 end)"]},
        lambda: {**by, "where": f"{words.pick(WITH_ITEM)} and item < column(price)"},
        lambda: {**by, "where": f"{words.pick(WITH_ITEM)} and price / item > 0.5"},
        lambda: {**by, "where": f"{words.pick(WITH_ITEM)} and abs(price - item) < 50"},
        lambda: {"where": words.pick(WITH_ITEM), "by": ["round(price, -1)"]},
    )
    return {"kind": "count", **variant}


# How many queries of each kind.
KINDS = {
    funnel: 66,
    count: 40,
    sessions: 27,
    retention: 21,
    paths: 18,
    transitions: 10,
    audience: 18,
    trend: 16,
    measured: 12,
    causes: 5,
    match: 12,
    many_values: 10,
    many_groups: 5,
    ages: 5,
    several_columns: 6,
}
SIZE = sum(KINDS.values())


def documents(shape: str, seed: int) -> list[Json]:
    words = Vocabulary(shape, seed)
    return [kind(words, turn) for kind, queries in KINDS.items() for turn in range(queries)]
