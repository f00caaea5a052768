"""stepdex's expressions as SQL conditions."""

import operator
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from sql.schema import COLUMNS, COMPUTED, RELATIONS, TEXT, Computed, Inexpressible

TOKEN = re.compile(r"'[^']*'|[<>!]=|[\w./-]+|\S")
NUMBER = re.compile(r"\d+(\.\d+)?")
COMPARISONS = {
    "=": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
OF_A_USER = {
    "sum": "sum({0})",
    "max": "max({0})",
    "mean": "sum(toInt64({0} * 100)) / (count() * 100)",
    "distinct": "uniqExact({0})",
}


@dataclass(frozen=True)
class Condition:
    """Where a value is missing, an expression is unknown: it neither `holds` nor `fails`."""

    holds: str
    fails: str
    # The only event names for which it can hold, if it says.
    events: frozenset[str] | None = None

    def __invert__(self) -> "Condition":
        return Condition(self.fails, self.holds)

    def __and__(self, other: "Condition") -> "Condition":
        named = [it.events for it in (self, other) if it.events is not None]
        events = frozenset.intersection(*named) if named else None
        holds, fails = f"({self.holds} AND {other.holds})", f"({self.fails} OR {other.fails})"
        return Condition(holds, fails, events)

    def __or__(self, other: "Condition") -> "Condition":
        events = self.events | other.events if self.events and other.events else None
        neither = ~self & ~other
        return Condition(neither.fails, neither.holds, events)


def definite(test: str, events: frozenset[str] | None = None) -> Condition:
    return Condition(f"({test})", f"(NOT ({test}))", events)


def operand(text: str) -> Computed:
    if text not in COLUMNS and text not in COMPUTED:
        raise Inexpressible(text)
    return COMPUTED.get(text) or Computed(text, text, COLUMNS[text])


class Parser:
    """Reads a condition on an event. Keywords must be in lower case."""

    def __init__(self, text: str) -> None:
        self.tokens: list[str] = TOKEN.findall(text)

    def parse(self) -> Condition:
        condition = self.disjunction()
        if self.tokens:
            raise Inexpressible(" ".join(self.tokens))
        return condition

    def peek(self) -> str | None:
        return self.tokens[0] if self.tokens else None

    def take(self) -> str:
        return self.tokens.pop(0)

    def accept(self, token: str) -> bool:
        return self.peek() == token and bool(self.take())

    def expect(self, token: str) -> None:
        if not self.accept(token):
            raise Inexpressible(f"{self.peek()} in place of {token}")

    def disjunction(self) -> Condition:
        condition = self.conjunction()
        while self.accept("or"):
            condition |= self.conjunction()
        return condition

    def conjunction(self) -> Condition:
        condition = self.negation()
        while self.accept("and"):
            condition &= self.negation()
        return condition

    def negation(self) -> Condition:
        if self.accept("not"):
            return ~self.negation()
        if self.accept("("):
            condition = self.disjunction()
            self.expect(")")
            return condition
        return definite("true") if self.accept("true") else self.term()

    def term(self) -> Condition:
        if relation := self.one_of(RELATIONS):
            test, known = RELATIONS[relation]
            return Condition(f"({test} AND {known})", f"(NOT {test} AND {known})")
        word = self.one_of(COMPUTED) or self.take()
        if self.peek() in (None, "and", "or", ")", ","):
            return definite(f"event = '{word}'", frozenset([word]))
        read = operand(word)
        value, column, present = read.sql, read.column, read.present
        if self.accept("~"):
            matches = f"match({value}, {self.take()})"
            return Condition(f"({matches} AND {present})", f"(NOT {matches} AND {present})")
        if self.accept("is"):
            condition = definite(present) if self.accept("not") else ~definite(present)
            self.expect("null")
            return condition
        is_negated = self.accept("not")
        test, literals = self.comparison(is_text=column.kind == TEXT)
        names = literals if word == "event" and test.startswith(("=", "in")) else None
        condition = definite(f"{value} {test}", frozenset(names) if names else None)
        if column.missing:
            rules_out_missing = test.startswith(("=", "in", "between"))
            holds = condition.holds if rules_out_missing else f"({condition.holds} AND {present})"
            condition = Condition(holds, f"({condition.fails} AND {present})")
        return ~condition if is_negated else condition

    def one_of(self, texts: Iterable[str]) -> str | None:
        """Takes the text that comes next, if one does."""
        for text in texts:
            tokens = TOKEN.findall(text)
            if self.tokens[: len(tokens)] == tokens:
                del self.tokens[: len(tokens)]
                return text
        return None

    def comparison(self, is_text: bool) -> tuple[str, list[str]]:
        """What follows an operand, as SQL, and the literals in it."""
        literals = []

        def literal() -> str:
            literals.append(self.take().strip("'"))
            if is_text == bool(NUMBER.fullmatch(literals[-1])):
                raise Inexpressible(f"{literals[-1]} against a column of another type")
            if is_text:
                return f"'{literals[-1]}'"
            # ClickHouse would read a fraction as a float, which is not exact.
            return f"toDecimal32('{literals[-1]}', 2)" if "." in literals[-1] else literals[-1]

        relation = self.take()
        if relation == "in":
            self.expect("(")
            values = [literal()]
            while self.accept(","):
                values.append(literal())
            self.expect(")")
            return f"in ({', '.join(values)})", literals
        if relation == "between":
            least = literal()
            self.expect("and")
            return f"between {least} and {literal()}", literals
        if relation not in (*COMPARISONS, "like", "ilike"):
            raise Inexpressible(relation)
        return f"{relation} {literal()}", literals


class AudienceParser(Parser):
    """Reads a condition on a user, as one on `user_id` or on a row of the table of users."""

    def __init__(
        self, text: str, events: Callable[[str | None], str], users: str | None = None
    ) -> None:
        """`events` gives `TABLE WHERE …` for did's span. Tags are looked up in `users`, if any."""
        super().__init__(text)
        self.events = events
        self.users = users

    def term(self) -> Condition:
        word = self.take()
        if word == "did":
            return self.did()
        if word == "anonymous":
            # The logs have no devices.
            return definite("user_id IS NULL")
        if word in OF_A_USER:
            return self.measure(OF_A_USER[word])
        test = f"{word.removeprefix('tag.')} {self.comparison(is_text=False)[0]}"
        return definite(
            f"user_id IN (SELECT user_id FROM {self.users} WHERE {test})" if self.users else test
        )

    def measure(self, aggregate: str) -> Condition:
        """Such as `sum(price, E) > n`, which fails for a user who has no such event."""
        self.expect("(")
        column = self.take()
        self.expect(",")
        inner = Parser("")
        inner.tokens = self.tokens
        rows = f"{self.events(None)} AND {inner.disjunction().holds}"
        self.expect(")")
        self.expect(">")
        having = f"GROUP BY user_id HAVING {aggregate.format(column)} > {int(self.take())}"
        return definite(f"user_id IN (SELECT user_id FROM {rows} {having})")

    def did(self) -> Condition:
        self.expect("(")
        inner = Parser("")
        inner.tokens = self.tokens
        matches = inner.disjunction().holds
        span = self.take() if self.accept(",") else None
        self.expect(")")
        users = f"SELECT user_id FROM {self.events(span)} AND {matches}"
        if self.peek() not in COMPARISONS:
            return definite(f"user_id IN ({users})")
        relation, times = self.take(), int(self.take())
        counted = f"{users} GROUP BY user_id HAVING"
        # Users without such an event have no group, so name those for whom the test fails.
        if COMPARISONS[relation](0, times):
            return ~definite(f"user_id IN ({counted} NOT count() {relation} {times})")
        return definite(f"user_id IN ({counted} count() {relation} {times})")


def condition(text: str) -> str:
    return Parser(text).parse().holds
