"""What an index must hold after some writes, worked out from their inputs by the docs' rules."""

import csv
import subprocess
from collections import defaultdict
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from fractions import Fraction

SECOND = 10**9
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR


def iso(time):
    seconds, nanos = divmod(time, SECOND)
    fraction = f".{nanos:09}".rstrip("0").rstrip(".")
    return f"{datetime(1970, 1, 1) + timedelta(seconds=seconds):%Y-%m-%dT%H:%M:%S}{fraction}Z"


def number(text):
    """The value of text that is a number, for the spellings that the recipes use."""
    try:
        return Fraction(text)
    except (TypeError, ValueError):
        return None


@dataclass
class Logged:
    """A line of a log."""

    user: str | None
    time: int
    name: str | None
    properties: dict = field(default_factory=dict)
    device: str | None = None
    sequence: str | None = None
    batch: int = 0
    defined: dict = field(default_factory=dict)  # the values of defined columns

    def all_properties(self):
        """The command keeps the device and the sequence as properties too."""
        roles = {"device": self.device, "sequence": self.sequence}
        return self.properties | {role: text for role, text in roles.items() if text}

    def order(self):
        value = number(self.sequence) if self.sequence else None
        sequence = not self.sequence, value is None, value or 0, value is None and self.sequence
        return self.time, sequence, not self.device, self.device, self.batch


class History:
    """Each write changes this model and, if there is a `program`, the index at `path` too."""

    def __init__(self, program=None, path=None):
        self.program, self.path = program, path
        self.log, self.sign_ins, self.imported, self.tags, self.batches = [], [], {}, {}, {}
        self.next_batch = 1
        self.definitions, self.meaning = None, lambda event: event

    def build(self, batch, events, *flags):
        self._add(batch, events, "build", "--output", self.path, *flags)

    def append(self, batch, events, *flags, dropped=()):
        """The input also has the `dropped` events, which the index must not take."""
        self._add(batch, events, "append", self.path, *flags, dropped=dropped)

    def build_from(self, files, events, *flags):
        """With these flags, the `files`, a text for each name, have the `events`."""
        self._remember("all", events)
        if self.program:
            paths = [self.path.with_name(name) for name in files]
            for path, text in zip(paths, files.values(), strict=True):
                path.write_text(text, encoding="utf-8", newline="")
            self._run("build", *paths, "--output", self.path, "--batch", "all", *flags)

    def import_links(self, links):
        """Each is a device, a user, a start and an end or None."""
        for device in {link[0] for link in links}:
            self.imported[device] = [link for link in links if link[0] == device]
        rows = ([*ids, iso(start), end and iso(end)] for *ids, start, end in links)
        header = ["device", "user", "start", "end"]
        self._run_with_table(header, rows, "append", self.path, "--id-map")

    def load_tags(self, theme, date, tags, *flags):
        """`tags` is `{user: {tag: value}}`."""
        filled = {user: {k: v for k, v in row.items() if v} for user, row in tags.items()}
        self.tags[theme, date] = {("user", user): row for user, row in filled.items() if row}
        names = sorted(set().union(*tags.values()))
        rows = ([user, *map(row.get, names)] for user, row in tags.items())
        command = "tags", "load", self.path, "--theme", theme, "--date", date, *flags
        self._run_with_table(["user", *names], rows, *command)

    def delete_user(self, user, *flags):
        self.log = [event for event in self.log if self.owner(event) != ("user", user)]
        self.sign_ins = [event for event in self.sign_ins if event.user != user]
        for device, links in self.imported.items():
            self.imported[device] = [link for link in links if link[1] != user]
        for snapshot in self.tags.values():
            snapshot.pop(("user", user), None)
        self._run("delete", self.path, "--user", user, *flags)

    def delete_batch(self, batch):
        self._forget(self.batches.pop(batch))
        self._run("delete", self.path, "--batch", batch)

    def delete_range(self, start, end):
        self.log = [event for event in self.log if not start <= event.time < end]
        self._run("delete", self.path, "--from", iso(start), "--before", iso(end))

    def expire(self, end):
        self.log = [event for event in self.log if end <= event.time]
        self._run("delete", self.path, "--before", iso(end))

    def define(self, text, meaning):
        """`meaning` gives an event as queries then see it, or None if they do not."""
        self.definitions, self.meaning = text, meaning
        if self.program:
            file = self.path.with_name("definitions.toml")
            file.write_text(text, encoding="utf-8", newline="")
            self._run("define", self.path, file)

    def compact(self, *flags):
        self._run("compact", self.path, *flags)

    def links(self, device):
        if imported := self.imported.get(device):
            return imported
        sign_ins = [event for event in self.sign_ins if event.device == device]
        links = []
        for time in sorted({event.time for event in sign_ins}):
            user = max(event.user for event in sign_ins if event.time == time)
            if not links or links[-1][1] != user:
                links[-1:] = [(*link[:3], time) for link in links[-1:]]
                links.append((device, user, time, None))
        return links

    def all_links(self):
        devices = {event.device for event in self.sign_ins} | self.imported.keys()
        return [link for device in sorted(devices) for link in self.links(device)]

    def owner(self, event):
        if event.user:
            return "user", event.user

        def claim(link):
            _, user, start, end = link
            if event.time < start:
                return 0, -start, user
            return (2, start, user) if end is None or event.time < end else (1, end, start, user)

        links = self.links(event.device)
        return ("user", max(links, key=claim)[1]) if links else ("device", event.device)

    def timelines(self):
        """Each owner's events, in logged order."""
        timelines = defaultdict(list)
        for event in sorted(self.log, key=Logged.order):
            timelines[self.owner(event)].append(event)
        return dict(sorted(timelines.items()))

    def defined_timelines(self):
        """The timelines that queries see."""
        seen = {id: [*filter(None, map(self.meaning, it))] for id, it in self.timelines().items()}
        return {id: timeline for id, timeline in seen.items() if timeline}

    def _remember(self, batch, events):
        if batch in self.batches:
            self._forget(self.batches[batch])
        else:
            self.batches[batch] = self.next_batch
            self.next_batch += 1
        for event in events:
            event.batch = self.batches[batch]
        self.log += events
        self.sign_ins += [event for event in events if event.user and event.device]

    def _add(self, batch, events, *command, dropped=()):
        self._remember(batch, events)
        roles = [role for role in ("device", "sequence") if any(getattr(e, role) for e in self.log)]
        names = sorted({name for event in events for name in event.properties})
        rows = (
            [e.user, iso(e.time), e.name, *(getattr(e, role) for role in roles)]
            + [e.properties.get(name) for name in names]
            for e in [*events, *dropped]
        )
        flags = [f"--{role}={role}" for role in roles]
        header = ["user", "time", "event", *roles, *names]
        self._run_with_table(header, rows, *command, *flags, "--batch", batch)

    def _forget(self, batch):
        self.log = [event for event in self.log if event.batch != batch]
        self.sign_ins = [event for event in self.sign_ins if event.batch != batch]

    def _run_with_table(self, header, rows, *command):
        if self.program:
            table = self.path.with_name("input.csv")
            with table.open("w", encoding="utf-8", newline="") as file:
                csv.writer(file).writerows([header, *rows])
            self._run(*command, table)
            table.unlink()

    def _run(self, *command):
        if self.program:
            subprocess.run([self.program, "--quiet", *command], stdout=subprocess.PIPE, check=True)
