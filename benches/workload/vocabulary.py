"""The events, conditions, keys and scopes that an analyst of the generated shop might write."""

import random
from collections.abc import Callable, Sequence
from datetime import date, timedelta
from typing import TypeVar

from answers import Json

T = TypeVar("T")

FIRST_DAY = date(2026, 1, 1)
DAYS = 30

JOURNEY = ["home", "search", "item", "cart", "order", "pay"]
WITH_ITEM = ["item", "cart", "order", "pay"]
SIDE_EVENTS = ["category", "banner", "review", "wishlist", "login", "coupon", "share", "signup"]
INTERRUPTIONS = ["error", "logout", "help", "category", "compare"]
SYSTEMS = ["android", "ios", "windows", "macos"]
ZONES = ["Asia/Shanghai", "America/New_York", "Europe/Berlin", "Asia/Kolkata"]
# Some of the wide log's sparse columns, under the event that has them most often.
SPARSE_TEXTS = {"home": ["p0", "p1", "p2"], "search": ["p8", "p9"], "item": ["p14", "p16"]}
SPARSE_NUMBERS = {"home": "p3", "search": "p7", "item": "p19"}
# Keys with so many values that a person would ask for the largest groups only.
LARGE_KEYS = {"keyword", "item", "p9", "p14"}
# Computed keys of any event.
CLEANED = ["upper(os)", "case when os in (android, ios) then 'mobile' else os end"]
# The seconds since the user's first event.
FIRST_TIME = "first_touch(time())"
AGE = f"time() - {FIRST_TIME}"
AGE_IN_DAYS = f"days_between({FIRST_TIME}, time())"
SPEND = "sum(price, pay)"
LAST_REFERRER = "last_touch(referrer)"
CLOCK = ["hour_of_day()", "weekday()"]


def day(number: int) -> str:
    return (FIRST_DAY + timedelta(number)).isoformat()


class Vocabulary:
    def __init__(self, shape: str, seed: int) -> None:
        self.is_wide = shape == "wide"
        self.random = random.Random(f"{shape} {seed}")

    def pick(self, choices: Sequence[T]) -> T:
        return self.random.choice(choices)

    def either(self, *makers: Callable[[], T]) -> T:
        return self.pick(makers)()

    def chance(self, share: float) -> bool:
        return self.random.random() < share

    def rank(self, values: int) -> int:
        """Low ranks, which are the common values, come up most."""
        return int((values + 1) ** self.random.random()) - 1

    def several(self, prefix: str, values: int) -> list[str]:
        count = self.pick([2, 3, 5, 12])
        return [f"{prefix}{rank}" for rank in sorted(self.random.sample(range(values), count))]

    def about_any_event(self) -> str:
        return self.either(
            lambda: f"os = {self.pick(SYSTEMS)}",
            lambda: f"os != {self.pick(SYSTEMS)}",
            lambda: "os in (android, ios)",
            lambda: f"upper(os) = {self.pick(SYSTEMS).upper()}",
            lambda: f"city = city_{self.rank(50)}",
            lambda: f"city in ({', '.join(self.several('city_', 30))})",
            lambda: f"city not in ({', '.join(self.several('city_', 30))})",
            lambda: f"({' or '.join(self.several('city = city_', 30))})",
            lambda: f"city like 'city_{self.pick('123')}%'",
            lambda: f"city = city_{self.rank(10)} and os = {self.pick(SYSTEMS[:2])}",
            lambda: f"not (os = {self.pick(SYSTEMS)} or city = city_{self.rank(10)})",
        )

    def about(self, event: str) -> str:
        """A condition on a property that `event` has."""
        if self.is_wide and event in SPARSE_TEXTS and self.chance(0.3):
            text, number = self.pick(SPARSE_TEXTS[event]), SPARSE_NUMBERS[event]
            return self.pick([f"{text} = v1", f"{text} is not null", f"{number} < 10"])
        if event == "search":
            return self.either(
                lambda: f"keyword = kw_{self.rank(500)}",
                lambda: f"keyword in ({', '.join(self.several('kw_', 50))})",
                lambda: f"keyword like 'kw_{self.pick('1234')}%'",
                lambda: f"keyword ilike '%W_{self.rank(30) + 1}%'",
                lambda: "keyword not like '%0'",
                lambda: f"keyword ~ '^kw_[1-{self.pick('359')}]+$'",
            )
        if event in WITH_ITEM:
            return self.either(
                lambda: f"price > {self.pick([20, 50, 100, 300])}",
                lambda: f"price <= {self.pick([9.99, 25, 80])}",
                lambda: f"price between {self.pick([10, 30])} and {self.pick([49.99, 120])}",
                lambda: f"price * 2 > {self.pick([50, 300])}",
                lambda: f"item = {self.rank(20)}",
                lambda: f"item in ({', '.join(self.several('', 40))})",
                lambda: f"(price >= 200 or item < {self.pick([100, 5000])})",
            )
        if event == "home":
            return self.either(
                lambda: "referrer is not null",
                lambda: "referrer is null",
                lambda: f"url_host(referrer) = site{self.rank(20)}.example",
                lambda: f"referrer like 'site{self.pick('123')}%'",
                lambda: "(referrer != site0.example or referrer is null)",
            )
        return self.about_any_event()

    def event(self) -> str:
        return self.pick(JOURNEY if self.chance(0.8) else SIDE_EVENTS)

    def narrowed(self, event: str, share: float) -> str:
        """`event`, in `share` of cases with a condition."""
        return f"{event} and {self.about(event)}" if self.chance(share) else event

    def key(self, event: str | None) -> str:
        """A key that tells events of this name apart, or with None events of any name."""
        own = {
            None: ["event"],
            "home": ["referrer", "url_host(referrer)", "coalesce(referrer, 'direct')"],
            "search": ["keyword", "keyword", "regexp_replace(keyword, '[0-9]', 'n')"],
        }
        keys = ["item", "item", "bucket(price, 50)"] if event in WITH_ITEM else own.get(event, [])
        keys = [self.pick(keys)] if keys else []
        if self.is_wide and event in SPARSE_TEXTS:
            keys = [*keys, self.pick(SPARSE_TEXTS[event])]
        periods = ["day", "day", "week", self.pick(["hour", "month"])]
        computed = self.pick([*CLEANED, *CLOCK, "concat(os, '/', city)"])
        others = ["city", "city", "os", "os", "tag.orders", computed]
        return self.pick([*keys, *keys, *periods, *others])

    def groups(self, event: str | None) -> Json:
        keys = [self.key(event)]
        if keys[0] != "os" and self.chance(0.2):
            keys.append("os")
        is_large = keys[0] in LARGE_KEYS or len(keys) > 1
        if is_large or (keys[0] not in ("hour", "day", "week", "month") and self.chance(0.4)):
            return {"by": keys, "top": self.pick([10, 20, 100])}
        return {"by": keys}

    def audience(self) -> str:
        def did(since: str = "") -> str:
            return f"did({self.narrowed(self.event(), 0.3)}{since})"

        return self.either(
            did,
            lambda: f"{did()} >= {self.pick([2, 3, 5])}",
            lambda: f"{did()} and not did({self.pick(['order', 'pay', 'refund'])})",
            lambda: f"{did(', ever')} or {did(', ever')}",
            lambda: f"{did(', ever')} and not did(true, {self.pick([3, 7])}d)",
            lambda: f"{did(', 14d')} and did(item) < {self.pick([5, 20])}",
            lambda: f"tag.days >= {self.pick([3, 10])} and {did()}",
            lambda: f"tag.spend > {self.pick([0, 100])}",
            lambda: f"{did()} and not anonymous",
        )

    def dates(self) -> Json:
        length = self.pick([1, 7, 7, 14, 14, 28])
        first = self.random.randrange(DAYS - length + 1)
        if self.chance(0.3):
            return {"from": day(DAYS - length)}
        return {"from": day(first), "before": day(first + length)}

    def scope_with(self, fields: Json) -> Json:
        """A scope and some fields. If those have a range, it replaces all of the scope's."""
        scope = self.scope()
        if "from" in fields:
            scope.pop("before", None)
        return {**scope, **fields}

    def scope(self) -> Json:
        """The fields that every kind of query takes."""
        return {
            **(self.dates() if self.chance(0.3) else {}),
            **({"tz": self.pick(ZONES)} if self.chance(0.15) else {}),
            **({"where": self.about_any_event()} if self.chance(0.25) else {}),
            **({"audience": self.audience()} if self.chance(0.1) else {}),
        }
