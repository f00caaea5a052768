"""The writes that made each frozen index. A frozen index's recipe must never change."""

import json
import random
from dataclasses import replace
from itertools import product

from history import DAY, HOUR, MINUTE, SECOND, Logged

MONDAY = 1_767_571_200 * SECOND  # 2026-01-05
EVENTS = ["home", "home", "search", "item", "item", "cart", "pay", "退款", None]
PRICES = ["9.5", "9.50", "12", "012", "-3", ".5", "1e2", "+7.", "n/a", "1234567890123456789"]


class Dice:
    """Python promises the same numbers for ever only from `random()`."""

    def __init__(self, seed):
        self.random = random.Random(seed).random

    def below(self, limit):
        return int(self.random() * limit)

    def pick(self, choices):
        return choices[self.below(len(choices))]


def visits(dice, count, days, users, tick=SECOND):
    """Visits on shared devices, some before a sign-in, with many events at one instant."""
    events = []
    for _ in range(count):
        person = dice.pick(users)
        user, device = f"u{person}", dice.pick([None, f"d{person}", f"d{dice.below(60)}"])
        time = MONDAY + dice.pick(days) * DAY + dice.below(20) * HOUR
        size, anonymous = 1 + dice.below(7), dice.below(4) if device else 0
        for step in range(size):
            name, properties = dice.pick(EVENTS), {"os": ["ios", "android", "web"][person % 3]}
            if name in ("item", "pay"):
                properties["price"] = dice.pick(PRICES)
            if name == "search":
                properties["search term"] = dice.pick(["tea", "teapot", 'a "b", c', "茶", "x\ny"])
            sequence = dice.pick([None, None, None, "2", "2.0", "10", "b"])
            who = user if step >= anonymous else None
            events.append(Logged(who, time, name, properties, device, sequence))
            time += dice.pick([0, 0, 20 * SECOND + tick, 4 * MINUTE, 30 * MINUTE])
    return events


def members(dice, users):
    def tags():
        row = {"tier": dice.pick(["gold", "silver", None]), "age": str(18 + dice.below(50))}
        return {tag: value for tag, value in row.items() if value and dice.below(9)}

    return {f"u{user}": tags() for user in users}


def shop(history, seed=1):
    """Three shards in the middle of their life: appended to, patched and deleted from."""
    dice = Dice(seed)
    history.build("first", visits(dice, 120, [0, 1, 2], range(10, 50)), "--shards", "3")
    history.load_tags("members", "2026-01-05", members(dice, range(5, 45)))
    history.append("second", visits(dice, 80, [3, 4], range(70), tick=10**6))
    history.append("late", visits(dice, 20, [1, 3], range(70)))
    history.append("mistake", visits(dice, 10, [2, 5], range(70)))
    history.import_links([("d11", "u1", MONDAY + HOUR, None), ("d12", "u2", MONDAY + HOUR, None)])
    history.import_links(
        [
            ("d12", "u3", MONDAY + DAY + HOUR, MONDAY + 3 * DAY + HOUR),
            ("d12", "u4", MONDAY + 2 * DAY + HOUR, MONDAY + 2 * DAY + 9 * HOUR),
            ("d13", "u20", MONDAY + HOUR, None),
        ]
    )
    history.load_tags("members", "2026-01-08", members(dice, range(15, 80)))
    history.load_tags("risk", "2026-01-06", {"u20": {"flagged": "true"}, "u21": {"score": "0.5"}})
    history.append("late", visits(dice, 25, [0, 1, 4], range(70), tick=10**3))
    history.delete_batch("mistake")
    # A device that nobody signs in on, and a user of the same spelling.
    twins = [Logged(None, MONDAY + 6 * DAY, "home", device="u30")]
    history.append("third", twins + visits(dice, 30, [6], range(70), tick=1))
    history.delete_user("u20")
    history.delete_range(MONDAY + 4 * DAY + 5 * HOUR, MONDAY + 4 * DAY + 9 * HOUR)


def ages(history):
    """Times from 1700 to 2250 in a zone with summer time, and what expiry leaves of ids."""

    def era(time, tick, users):
        steps = list(enumerate(["home", "item", "item", "pay"]))
        return [
            Logged(user, time + n * HOUR + step * (MINUTE + tick), name, device=f"{user}'s")
            for n, user in enumerate(users)
            for step, name in steps[: 4 - n % 4]
        ]

    year = 365 * DAY
    history.build("old", era(-270 * year, 1, ["bo", "di", "fay", "hal"]), "--tz", "Europe/Oslo")
    history.append("wide", era(-200 * year, 1, ["al", "cy"]) + era(280 * year, 0, ["bo", "é"]))
    history.delete_user("di")
    history.compact()
    history.append("gone", era(285 * year, 10**3, ["ed"]))
    history.append("kept", era(286 * year, 10**6, ["ed"]))
    history.delete_range(285 * year, 286 * year)


def crowd(history):
    """Enough rows for four Roaring containers, and enough keys for each form of postings."""
    dice, events = Dice(3), []
    for row in range(3 * 65536 + 500):
        user, step = divmod(row, 4000)
        properties = {}
        if row < 12000 and dice.below(2):
            properties["coin"] = dice.pick(["heads", "tails"])
        if row < 1100:
            properties["serial"] = str(row * 7 % 1100)
        if row < 1500:
            properties["url"] = f"/{row}" if row < 1030 else "/"
        if row % 150 == 0:
            properties["sampled"] = "yes"
        name = "pay" if step % 1000 >= 990 + user % 20 else "item"
        events.append(Logged(f"u{user}", MONDAY + user * HOUR + step * SECOND, name, properties))
    history.build("all", events)


def bare(history):
    """One nameless event among empty shards, and tags that take several tables."""
    history.build("all", [Logged("u1", MONDAY, None)], "--shards", "4")
    tags = {f"t{n:02}": str(n % 3) for n in range(12)}
    users = {"u1": tags, "u2": {"t07": "x", "unused": None}}
    history.load_tags("wide", "2026-01-05", users, "--memory", "2KiB")


def lone(history):
    """A segment that is kept without its index."""
    history.build("all", visits(Dice(4), 60, [0, 1, 2], range(25)))


def guarded(history):
    """Event ids, a batch that leaves events to another, and a user who is erased for good."""

    def visit(user, day):
        return [
            Logged(user, MONDAY + day * DAY + n * MINUTE, name, {"key": f"{user}-{day}-{n}"})
            for n, name in enumerate(["home", "item", "pay"])
        ]

    history.build("monday", visit("ann", 0) + visit("bo", 0) + visit("cy", 0), "--event-id=key")
    history.delete_user("cy", "--remember")
    history.append("tuesday", visit("ann", 1), dropped=visit("bo", 0) + visit("cy", 1))


DEFINITIONS = """\
# Crawlers say so. 爬虫
where = "agent is null or not agent ilike '%bot%'"

[columns]
path = "url_path(url)"
page = "regexp_replace(path, '[0-9]+', ':id')"

[events]
pay = "pay or view and page = /paid/:id"
item = "view"

[audiences]
payers = "did(pay)"

[reports.pages]
kind = "count"
audience = "payers"
by = ["page"]
"""


def defined(history):
    """Definitions of every kind, which have lived through an append and a deletion."""
    dice = Dice(5)

    def day(number):
        events = []
        for user, step in product(range(8), range(6)):
            name = dice.pick(["home", "view", "view", "item", "pay"])
            url = f"/{dice.pick(['shop', 'shop', 'paid'])}/{dice.below(3)}?from=mail"
            agent = "GoodBot" if user == 7 else dice.pick(["Fox", "Fox", "Fox", "a bot", None])
            properties = {"url": url} | ({"agent": agent} if agent else {})
            time = MONDAY + number * DAY + user * HOUR + step * 20 * MINUTE
            events.append(Logged(f"u{user}", time, name, properties))
        return events

    def meaning(event):
        page = f"/{event.properties['url'].split('/')[1]}/:id"
        name = {"/paid/:id": "pay"}.get(page, "item") if event.name == "view" else event.name
        is_bot = "bot" in event.properties.get("agent", "").lower()
        return None if is_bot else replace(event, name=name, defined={"page": page})

    history.build("monday", day(0))
    history.define(DEFINITIONS, meaning)
    history.append("tuesday", day(1))
    history.delete_user("u3")


def month(history):
    """Enough bursts for every bucket, with dead rows among them, and a patch with a few buckets."""
    dice = Dice(5)
    history.build("all", visits(dice, 900, range(30), range(150)))
    history.append("late", visits(dice, 30, range(30), range(150)))
    history.delete_range(MONDAY + 9 * DAY + 5 * HOUR, MONDAY + 9 * DAY + 9 * HOUR)


NAMES_ONLY = """\
[columns]
page = "url_path(url)"

[audiences]
payers = "did(pay)"

[reports.pages]
kind = "count"
audience = "payers"
by = ["page"]
"""


def tended(history):
    """Every writer feature at once, in two shards that were compacted, and an event that was lost.

    The definitions only add names, so they need no required feature.
    """

    def visit(user, day, device=None):
        steps = enumerate(["home", "item", "pay"])
        return [
            Logged(
                user,
                MONDAY + day * DAY + n * MINUTE,
                name,
                {"key": f"{user or device}-{day}-{n}", "url": f"/{name}?day={day}"},
                device or f"{user}'s",
            )
            for n, name in steps
        ]

    def day(number, users):
        return [event for user in users for event in visit(user, number)]

    flags = "--event-id=key", "--dedupe-window=1h", "--shards=2"
    history.build("monday", day(0, ["ann", "bo", "cy", "di"]), *flags)
    history.define(NAMES_ONLY, lambda event: replace(event, defined={"page": f"/{event.name}"}))
    history.append("tuesday", day(1, ["ann", "cy", "ed"]), dropped=visit("bo", 0))
    history.append("wednesday", day(2, ["bo", "fay"]), dropped=visit("ed", 1))
    history.delete_user("cy", "--remember")
    history.compact()
    history.append("thursday", day(3, ["ann"]), dropped=visit(None, 3, "cy's"))
    # This loses Bo's visit, which Tuesday's batch had left to Monday's.
    history.append("monday", day(0, ["ann", "di"]))


# Each of these keeps, in its manifest, input flags that every later append must follow.
VISITS = list(product(["7", "8"], enumerate(["home", "item", "pay"])))


def composed(history):
    """A user and a time of two columns each, a computed event and id, and JSON in a cell."""
    text, events = "site,id,date,clock,verb,props\n", []
    for id, (minute, name) in VISITS:
        verb = name.upper()
        text += f'shop,{id},2026-01-05,09:0{minute},{verb},"{{""plan"": ""pro""}}"\n'
        properties = {"site": "shop", "id": id, "verb": verb, "props.plan": "pro"}
        properties["computed_event_id"] = id + verb
        events.append(Logged(f"shop|{id}", MONDAY + minute * MINUTE, name, properties))
    roles = "--user=site,id", "--time=date,clock", "--event=lower(verb)"
    flags = "--event-id=concat(id, verb)", "--json=props", "--input-tz=Asia/Tokyo"
    history.build_from({"log.csv": text}, events, *roles, *flags)


def exported(history):
    """A preset, with times that count on a local clock."""
    text, events = "", []
    for id, (minute, name) in VISITS:
        time = MONDAY + minute * MINUTE
        local = (time + 9 * HOUR) // SECOND
        fields = {"time": local, "distinct_id": id, "$insert_id": "k"}
        text += json.dumps({"event": name, "properties": fields}) + "\n"
        properties = {"properties.distinct_id": id, "properties.$insert_id": "k"}
        properties["computed_event_id"] = f"k {local} {name} {id}"
        events.append(Logged(id, time, name, properties))
    flags = "--preset=mixpanel", "--local-epoch", "--input-tz=Asia/Tokyo"
    history.build_from({"log.jsonl": text}, events, *flags)


def served(history):
    """A server's own format, with events that are named after their file."""
    text, events = "", []
    for id, (minute, _) in VISITS:
        text += f"10.0.0.{id} [05/Jan/2026:00:0{minute}:00 +0000] 200\n"
        events.append(Logged(f"10.0.0.{id}", MONDAY + minute * MINUTE, "home", {"status": "200"}))
    flags = "--log-format=$remote_addr [$time_local] $status", "--event-from-file"
    history.build_from({"home.log": text}, events, *flags)


def joined(history):
    """One batch of two files, each of which the manifest remembers."""
    files, events = {"7.csv": "user,time,event\n", "8.csv": "user,time,event\n"}, []
    for id, (minute, name) in VISITS:
        files[f"{id}.csv"] += f"{id},2026-01-05 00:0{minute},{name}\n"
        events.append(Logged(id, MONDAY + minute * MINUTE, name))
    history.build_from(files, events)


def nightly(history):
    """Two days' batches in one segment, so that only the manifest knows the times of each."""
    days = [
        [Logged(id, MONDAY + day * DAY + minute * MINUTE, name) for id, (minute, name) in VISITS]
        for day in range(2)
    ]
    history.build("monday", days[0])
    history.append("tuesday", days[1])
    history.compact()


def expired(history):
    """The same days, once the first has expired."""
    nightly(history)
    history.expire(MONDAY + DAY)


RECIPES = {
    "shop": shop,
    "ages": ages,
    "crowd": crowd,
    "bare": bare,
    "lone.seg": lone,
    "guarded": guarded,
    "defined": defined,
    "month": month,
    "tended": tended,
    "composed": composed,
    "exported": exported,
    "served": served,
    "joined": joined,
    "nightly": nightly,
    "expired": expired,
}
