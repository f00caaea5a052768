"""The spec's "Runs of links"."""

from itertools import accumulate, pairwise
from typing import NamedTuple

from .encodings import Cursor, is_ascending, require
from .segment import TICKS

OPEN = 2**63 - 1


class Record(NamedTuple):
    device: str
    user: str
    batch: int
    instants: list


class Link(NamedTuple):
    """It covers `start <= t < end`. An open link has no end."""

    device: str
    user: str
    start: int
    end: int | None


def read_records(file):
    devices = [id.decode() for id in file.decode("devices", Cursor.dictionary)]
    users = [id.decode() for id in file.decode("link users", Cursor.dictionary)]
    require(is_ascending(devices) and is_ascending(users), "ids are in bytewise order")
    with file.section("link offsets") as offsets:
        before, in_records, in_gaps = (offsets.rising(len(devices) + 1) for _ in range(3))
        in_lists = offsets.rising(len(users) + 1)
    require(is_ascending(before) and is_ascending(in_lists), "each device and user has a record")
    user_of = file.decode("record users", Cursor.packed, before[-1], (len(users) - 1).bit_length())

    records, devices_of = [], [set() for _ in users]
    fields = file.section("records").pieces(in_records)
    gaps = file.section("sign-in gaps").pieces(in_gaps)
    for device, (start, end) in enumerate(pairwise(before)):
        with fields[device], gaps[device]:
            for user in user_of[start:end]:
                record = _read_record(fields[device], gaps[device])
                records.append(Record(devices[device], users[user], *record))
                devices_of[user].add(device)
    lists = [piece.row_list() for piece in file.section("device lists").pieces(in_lists)]
    require(lists == [sorted(used) for used in devices_of], "device lists agree with the records")
    return records


def _read_record(fields, gaps):
    batch, tick, folded, span, size = (fields.varint() for _ in range(5))
    first = -(folded + 1) // 2 if folded % 2 else folded // 2
    between = Cursor(gaps.take(size), gaps.forms).varints()
    ticks = list(accumulate(between, initial=first)) + [first + span] * (span > 0)
    require(is_ascending(ticks) and ticks[-1] == first + span, "a record's instants ascend")
    require(batch or not between, "an imported link has no gaps")
    instants = [t * TICKS[tick] for t in ticks]
    if batch:
        form = "sign-ins with gaps" if between else "two sign-ins" if span else "one sign-in"
    else:
        form = "open link" if instants[-1] == OPEN else "closed link"
    fields.forms.update([f"record: {form}", f"record: tick {tick}"])
    if first < 0:
        fields.forms.add("record: before 1970")
    return batch, instants


def links_of(records):
    """The links of one device, from its live records."""
    device = records[0].device
    if imported := [(it.user, it.instants[0], it.instants[-1]) for it in records if not it.batch]:
        return [Link(device, user, t, None if u == OPEN else u + 1) for user, t, u in imported]
    winners = dict(sorted((time, record.user) for record in records for time in record.instants))
    starts = []
    for time, user in winners.items():
        if not starts or starts[-1][0] != user:
            starts.append((user, time))
    ends = [time for _, time in starts[1:]] + [None]
    return [Link(device, *start, end) for start, end in zip(starts, ends, strict=True)]


def owner(device, links, time):
    """Whose an anonymous event is, given the links of its device."""
    if not links:
        return "device", device
    begun = [link for link in links if link.start <= time]
    if covering := [link for link in begun if link.end is None or time < link.end]:
        return "user", max(covering, key=lambda link: (link.start, link.user)).user
    if begun:
        return "user", max(begun, key=lambda link: (link.end, link.start, link.user)).user
    return "user", max(links, key=lambda link: (-link.start, link.user)).user
