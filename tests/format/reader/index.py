"""The spec's "The index"."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple
from zlib import crc32

from .container import File
from .definitions import read_definitions
from .encodings import Cursor, is_ascending, require
from .links import links_of, owner, read_records
from .loading import Erased, check_features, read_duplicates, read_erased
from .segment import ID_KINDS, Row, read_ids, read_rows, read_table

MANIFEST = re.compile(r"manifest-([1-9][0-9]*)")
DATA_FILE = re.compile(r"([1-9][0-9]*)-(0|[1-9][0-9]*)-(?:0|[1-9][0-9]*)\.([a-z]+)")
ENDINGS = {"seg": "segment", "dead": "tombstones", "tags": "table"}  # Others are their kinds.


class Event(NamedTuple):
    time: int
    name: str | None
    sequence: str | None
    device: str | None
    anonymous: bool
    batch: int
    properties: dict


@dataclass
class Contents:
    """All that an index holds. An id is `(kind, text)`."""

    schema: dict
    forms: set  # the names of the encodings that it uses
    events: dict = field(default_factory=dict)  # {id: [Event, in logged order]}
    tags: dict = field(default_factory=dict)  # {(theme, date): {id: {tag: value}}}
    links: dict = field(default_factory=dict)  # {device: [Link]}
    erased: Erased | None = None
    definitions: str | None = None
    duplicates: dict = field(default_factory=dict)  # {batch: [(hash of an event id, time)]}


def read(path):
    """Reads an index's directory, or a lone segment."""
    return _read_index(path) if path.is_dir() else _read_lone_segment(path)


def shard_of(id, shards):
    kind, text = id
    return crc32(bytes([ID_KINDS.index(kind)]) + text.encode()) % shards


def _read_lone_segment(path):
    file = File(path.read_bytes(), {"segment: lone"})
    require(file.kind == "segment", "only a segment is read alone")
    return Contents(file.info(), file.forms, _timelines(read_rows(file), read_ids(file)[1]))


def _timelines(rows, ids):
    events = defaultdict(list)
    for row in rows:
        require(row.user in ids, "every user of a segment has an id")
        fields = row.time, row.event, row.sequence, row.device, row.anonymous, row.batch
        events[ids[row.user]].append(Event(*fields, row.properties))
    return dict(events)


def _read_index(path):
    names = (MANIFEST.fullmatch(file.name) for file in path.iterdir())
    generation = max((int(name[1]) for name in names if name), default=None)
    require(generation, "an index has a manifest")
    file = File((path / f"manifest-{generation}").read_bytes(), set())
    manifest = file.info()
    require((file.kind, manifest["generation"]) == ("manifest", generation), "a manifest's name")
    require(len(manifest["ancestors"]) <= min(64, generation - 1), "ancestors are earlier")
    batches = [0, *(batch["number"] for batch in manifest["batches"]), manifest["next_batch"]]
    require(is_ascending(batches), "batches are in order of number")
    snapshots = {(it["theme"], it["date"]): it for it in manifest.get("snapshots", [])}
    require(is_ascending(snapshots), "snapshots are in order of theme and date")
    file.forms.update(f"manifest: {name}" for name, value in manifest.items() if value)
    for batch in manifest["batches"]:
        file.forms.add(f"batch: {'with' if batch['fingerprint'] else 'without'} a fingerprint")
        marks = batch.get("files", [])
        require(marks == sorted(marks), "the marks of files are sorted")
        require(all(len(mark) == 16 for mark in marks), "a mark has 16 characters")
        users = batch.get("columns", {}).get("users")
        require(users is None or users <= batch["events"], "no more events than all have a user")
        file.forms.add(f"batch: {'without' if users is None else 'with'} a count of users")
        times = batch.get("times")
        require(times is None or (len(times) == 2 and times[0] <= times[1]), "times are in order")
        file.forms.add(f"batch: {'with' if times else 'without'} times")
        file.forms.add(f"batch: {'with' if marks else 'without'} files")
        file.forms.add(f"batch: {'with' if 'columns' in batch else 'without'} columns")
    file.forms.add(f"shards: {'several' if len(manifest['shards']) > 1 else 'one'}")

    contents = Contents(manifest["schema"], file.forms, tags={key: {} for key in snapshots})
    check_features(file)
    contents.definitions = read_definitions(file)
    if "erased" in manifest:
        erased = Shard(path, manifest, 0, file.forms).open(manifest["erased"], "erased")
        contents.erased = read_erased(erased)
    for entry in manifest.get("event_ids", {}).get("duplicates", []):
        require(entry["batch"] in batches[1:-1], "a batch with duplicates is listed")
        named = Shard(path, manifest, None, file.forms).open(entry["file"], "duplicates")
        found = read_duplicates(named, entry["first"], entry["last"])
        contents.duplicates.setdefault(entry["batch"], []).extend(found)
    for number in range(len(manifest["shards"])):
        shard = Shard(path, manifest, number, file.forms)
        ids = shard.ids()
        contents.events |= _timelines(shard.rows(), ids)
        contents.links |= shard.links()
        for key, snapshot in snapshots.items():
            contents.tags[key] |= shard.tags(snapshot, ids)
    for key, snapshot in snapshots.items():
        if set(snapshot["tags"]).difference(*contents.tags[key].values()):
            file.forms.add("tag: that nobody has")
    for id, events in contents.events.items():
        for event in filter(lambda event: event.anonymous, events):
            links = contents.links.get(event.device)
            require(id == owner(event.device, links, event.time), "a row lies with its owner")
    return contents


class Shard:
    def __init__(self, path, manifest, number, forms):
        self.path, self.manifest, self.number, self.forms = path, manifest, number, forms
        # With no number, it opens the files that belong to no shard.
        self.entry, self.count = manifest["shards"][number or 0], len(manifest["shards"])

    def open(self, entry, *kinds):
        name = DATA_FILE.fullmatch(entry["name"])
        require(name and int(name[1]) <= self.manifest["generation"], "a file's generation")
        require(self.number in (None, int(name[2])), "a file's name gives its shard")
        require(entry["name"] not in self.manifest["retired"], "a named file is not retired")
        data = (self.path / entry["name"]).read_bytes()
        file = File(data, self.forms)
        require((len(data), file.checksum) == (entry["len"], entry["checksum"]), "its entry")
        require(file.kind in kinds and file.kind == ENDINGS.get(name[3], name[3]), "its kind")
        return file

    def dead(self, entry, of):
        if entry["tombstones"] is None:
            return set()
        self.forms.add(f"tombstones: of {of}")
        return set(self.open(entry["tombstones"], "tombstones").decode("dead rows", Cursor.bitmap))

    def live(self, items, entry, of):
        """Leaves out dead rows or records."""
        dead = self.dead(entry, of)
        live = [item for number, item in enumerate(items) if number not in dead]
        require(live and len(live) + len(dead) == len(items), "tombstones leave something")
        require(entry["batches"] == Counter(str(item.batch) for item in live), "batches' counts")
        listed = {0, *(batch["number"] for batch in self.manifest["batches"])}
        require(all(int(batch) in listed for batch in entry["batches"]), "live batches are listed")
        return live

    def ids(self):
        ids, end = {}, 0
        listed = [segment["file"] for segment in self.entry["segments"]]
        for run in self.entry["id_runs"]:
            file = self.open(run["file"], "ids", "segment")
            numbers, found = read_ids(file)
            require(numbers == range(run["start"], run["end"]), "a run covers what it is said to")
            require(end <= run["start"], "runs ascend and do not overlap")
            size = len(found), sum(len(text.encode()) for _, text in found.values())
            require(size == (run["ids"], run["text_bytes"]), "a run's size is as listed")
            is_left = file.kind == "segment" and run["file"] not in listed
            self.forms.add(f"id run: in {'a dropped ' * is_left}{file.kind}")
            ids, end = ids | found, run["end"]
        require(end <= self.entry["next_user"], "the next user number is new")
        require(len(set(ids.values())) == len(ids), "no id is in two runs")
        require(all(shard_of(id, self.count) == self.number for id in ids.values()), "ids' shard")
        return ids

    def rows(self):
        rows, segments = [], self.entry["segments"]
        for segment in segments:
            all_rows = read_rows(self.open(segment["file"], "segment"))
            require(len(all_rows) == segment["rows"], "a segment's rows are counted")
            live = self.live(all_rows, segment, "a segment")
            times = [row.time for row in live]
            require((min(times), max(times)) == (segment["first"], segment["last"]), "live bounds")
            self.forms.add("segment: patch" if segment["patch"] else "segment: base")
            rows += live
        bases = sorted((it["first"], it["last"]) for it in segments if not it["patch"])
        require(all(a[1] < b[0] for a, b in pairwise(bases)), "base segments share no instant")
        self.forms.add(f"base segments: {'several' if len(bases) > 1 else len(bases)}")
        # The sort is stable, so rows that tie stay in the order of the list of segments.
        return sorted(rows, key=Row.order) if len(segments) > 1 else rows

    def links(self):
        records_of, runs = defaultdict(list), self.entry.get("link_runs", [])
        for run in runs:
            records = read_records(self.open(run["file"], "links"))
            require(len(records) == run["records"], "a run's records are counted")
            for record in self.live(records, run, "links"):
                require(shard_of(("device", record.device), self.count) == self.number, "its shard")
                records_of[record.device].append(record)
        if len(runs) > 1:
            self.forms.add("runs of links: several")
        return {device: links_of(records) for device, records in records_of.items()}

    def tags(self, snapshot, ids):
        require(is_ascending(snapshot["tags"]), "a snapshot's tags are in bytewise order")
        order = [(table["shard"], table["first_tag"]) for table in snapshot["tables"]]
        require(is_ascending(order), "tables are in order of shard and first tag")
        tags = defaultdict(dict)
        tables = [table for table in snapshot["tables"] if table["shard"] == self.number]
        for table in tables:
            dead = self.dead(table, "a table")
            for tag, values in read_table(self.open(table["file"], "table")).items():
                places = [it for it in tables if it["first_tag"] <= tag]
                require(tag in snapshot["tags"] and places[-1:] == [table], "a tag's table")
                for user in values.keys() - dead:
                    require(user in ids, "every live user of a table has an id")
                    tags[ids[user]][tag] = values[user]
        if len(tables) > 1:
            self.forms.add("tables: several in a shard")
        return dict(tags)
