"""What ClickHouse's tables hold."""

from dataclasses import dataclass

from vocabulary import AGE, SPARSE_NUMBERS, SPARSE_TEXTS

TEXT = "LowCardinality(String)"


class Inexpressible(Exception):
    """No SQL here has the meaning of a query."""


@dataclass(frozen=True)
class Column:
    # The narrowest type that is exact.
    kind: str
    # The value that stands in for null, which would be slower. It sorts before all others.
    missing: str | None = None


PROPERTIES = {
    **{name: Column(TEXT) for name in ("event", "city", "os")},
    **{name: Column(TEXT, "''") for name in ("keyword", "referrer")},
    "item": Column("Int32", "-1"),
    "price": Column("Decimal(9, 2)", "0"),
}
SPARSE = {
    **{name: Column(TEXT, "''") for names in SPARSE_TEXTS.values() for name in names},
    **{name: Column("Int32", "-1") for name in SPARSE_NUMBERS.values()},
}
COLUMNS = PROPERTIES | SPARSE


@dataclass(frozen=True)
class Computed:
    sql: str
    # The one column that it cannot do without, and its own type.
    source: str
    column: Column

    @property
    def present(self) -> str:
        missing = COLUMNS[self.source].missing
        return f"{self.source} != {missing}" if missing else "true"


# The computed values of the mix. Where the source is missing, each gives its column's stand-in.
COMPUTED = {
    "url_host(referrer)": Computed("lower(domain(referrer))", "referrer", Column(TEXT, "''")),
    "upper(os)": Computed("upper(os)", "os", Column(TEXT)),
    "concat(os, '/', city)": Computed("concat(os, '/', city)", "os", Column(TEXT)),
    "coalesce(referrer, 'direct')": Computed(
        "if(referrer = '', 'direct', referrer)", "event", Column(TEXT)
    ),
    "case when os in (android, ios) then 'mobile' else os end": Computed(
        "if(os IN ('android', 'ios'), 'mobile', os)", "os", Column(TEXT)
    ),
    "coalesce(keyword, referrer)": Computed(
        "if(keyword = '', referrer, keyword)", "event", Column(TEXT, "''")
    ),
    "case when pay then price else 0 end": Computed(
        "if(event = 'pay', price, 0)", "event", Column("Decimal(9, 2)")
    ),
    "regexp_replace(keyword, '[0-9]', 'n')": Computed(
        "replaceRegexpAll(keyword, '[0-9]', 'n')", "keyword", Column(TEXT, "''")
    ),
    "bucket(price, 50)": Computed(
        "if(price = 0, -1, intDiv(toInt32(price), 50) * 50)", "price", Column("Int32", "-1")
    ),
    "round(price, -1)": Computed(
        "if(price = 0, -1, toInt32(round(price, -1)))", "price", Column("Int32", "-1")
    ),
    "price * 2": Computed("price * 2", "price", Column("Decimal(9, 2)", "0")),
    # Whole seconds will do for `<`. `touches.with_ages` adds the column.
    AGE: Computed("intDiv(age, 1000)", "event", Column("UInt32")),
}

# The mix's tests of two columns: what each asks, and where that is known.
RELATIONS = {
    "item < column(price)": ("item < price", "item >= 0 AND price > 0"),
    "abs(price - item) < 50": ("abs(price - item) < 50", "item >= 0 AND price > 0"),
    "price / item > 0.5": ("price * 2 > item", "item > 0 AND price > 0"),
}

# Each tag as `stepdex tags derive` takes it, and as an aggregate of a user's events.
TAGS = {
    "days": ("active_days()", "toUInt8(uniqExact(intDiv(ts, 86400000)))"),
    "orders": ("count(order)", "toUInt32(countIf(event = 'order'))"),
    "spend": ("sum(price, pay)", "toDecimal64(sumIf(price, event = 'pay'), 2)"),
}


@dataclass(frozen=True)
class Tables:
    """Events have `user_id`, `ts` in milliseconds, the columns above, and `seq`.

    `seq` is the row's number in the log. The log is in time order, so `seq` and `ts` sort alike.
    """

    by_user: str
    by_event: str
    # A row of tags for each user, and the same as a hash table for `joinGet`.
    users: str
    lookup: str
    # Every event name, so that a name can travel as a small integer.
    names: list[str]

    @property
    def events(self) -> list[str]:
        return [self.by_user, self.by_event]
