"""Everything that changes an index. Each call commits all at once, or not at all."""

from __future__ import annotations

import json
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from . import _convert, _native
from ._errors import QueryError, warn
from ._index import Index
from ._keywords import Id, InputKeywords, Path, Source, Time, Zone

if TYPE_CHECKING:
    from typing_extensions import Unpack


def build(
    source: Source,
    path: Path,
    *,
    overwrite: bool = False,
    batch: str | None = None,
    shards: int | None = None,
    id_map: Source | None = None,
    memory: int | str | None = None,
    threads: int | None = None,
    strict: bool = False,
    **input: Unpack[InputKeywords],
) -> dict[str, Any]:
    """Indexes events in the directory `path`, and reports what it did.

    `source` is a file, a directory, a glob pattern, a table of pandas, Polars,
    pyarrow or DuckDB, or a list of those. `user`, `time` and `event` name columns,
    unless those have their usual names. Every other input flag of `stepdex build` is
    a keyword too, such as `preset`, `tz`, `keep` and `bad_rows`. `id_map`, a table
    of links between users and devices, is a source too. With `strict`, a warning is an
    `InputError`, and nothing is written.
    """
    options = _convert.write_options(
        memory, overwrite=overwrite, batch=batch, shards=shards, threads=threads, strict=strict
    )
    location, reading = _convert.path(path), _convert.input_options(input)
    return report(_native.build(_convert.log(source, id_map), location, reading, options))


def load(
    source: Source,
    *,
    id_map: Source | None = None,
    threads: int | None = None,
    strict: bool = False,
    **input: Unpack[InputKeywords],
) -> Index:
    """Indexes events in memory, ready to query. It reads `source` as `build` does."""
    reading = _convert.input_options(input)
    options = _convert.write_options(threads=threads, strict=strict)
    native, parts = _native.build_in_memory(_convert.log(source, id_map), reading, options)
    report(parts)
    return Index(native, None)


def append(
    source: Source | None,
    path: Path,
    *,
    batch: str | None = None,
    allow_duplicates: bool = False,
    id_map: Source | None = None,
    memory: int | str | None = None,
    threads: int | None = None,
    strict: bool = False,
    **input: Unpack[InputKeywords],
) -> dict[str, Any]:
    """Adds events, read with the build's input keywords except for those given here.

    `batch` names the events, and replaces an earlier batch of that name. Input that
    repeats an earlier batch is skipped with a warning, unless `allow_duplicates`.
    With an `id_map`, `source` may be `None`. With `strict`, any other warning is an
    `InputError`, and nothing changes.
    """
    options = _convert.write_options(
        memory, batch=batch, allow_duplicates=allow_duplicates, threads=threads, strict=strict
    )
    location, reading = _convert.path(path), _convert.input_options(input)
    if source is not None:
        return report(_native.append(_convert.log(source, id_map), location, reading, options))
    if id_map is None or batch is not None:
        raise QueryError("without a source, pass `id_map` and no `batch`")
    return report(_native.import_links(_convert.sources(id_map), location, reading, options))


def presets() -> list[dict[str, Any]]:
    """What `preset` stands for: the `keywords` for each form of each tool's export."""
    forms: list[dict[str, Any]] = json.loads(_native.presets())
    return forms


def compact(
    path: Path,
    *,
    shards: int | None = None,
    memory: int | str | None = None,
    threads: int | None = None,
    only_deleted: bool = False,
) -> dict[str, Any]:
    """Merges small segments and drops deleted bytes. `shards` re-shards the index.

    With `only_deleted`, it rewrites only what holds deleted data.
    """
    options = _convert.write_options(
        memory, shards=shards, threads=threads, only_deleted=only_deleted
    )
    return report(_native.compact(_convert.path(path), options))


def delete(
    path: Path,
    *,
    users: Id | Iterable[Id] | None = None,
    batch: str | int | None = None,
    from_: Time | None = None,
    before: Time | None = None,
    tz: Zone | None = None,
    dry_run: bool = False,
    devices: Id | Iterable[Id] | None = None,
    remember: bool = False,
    missing_ok: bool = False,
    strict: bool = False,
) -> dict[str, Any]:
    """Deletes users, devices, a batch, or a range of time. The bytes stay until `compact`.

    With `remember`, the index keeps salted hashes of the ids, and drops their later input.
    An id that the index lacks gets a warning, unless `missing_ok`. With `strict`, a warning
    is an `InputError`, and nothing changes.
    """
    target = {
        "users": _convert.ids(users),
        "devices": _convert.ids(devices),
        "batch": None if batch is None else str(batch),
        "from": from_,
        "before": before,
        "tz": tz,
    }
    options = _convert.write_options(
        dry_run=dry_run, remember=remember, missing_ok=missing_ok, strict=strict
    )
    location = _convert.path(path)
    return report(_native.delete(location, _convert.to_json(target), options))


def define(
    path: Path, definitions: Path | None, *, dry_run: bool = False, strict: bool = False
) -> dict[str, Any]:
    """Checks and stores columns, event names, audiences, a standing filter and reports.

    `definitions` is a TOML file or its text. It replaces any earlier ones, and `None`
    removes them. With `strict`, a warning is an `InputError`, and nothing changes.
    """
    options = _convert.write_options(dry_run=dry_run, strict=strict)
    return report(_native.define(_convert.path(path), _convert.definitions(definitions), options))


def report(parts: str) -> dict[str, Any]:
    """Joins the reports of a write's stages into one, and issues their warnings."""
    whole: dict[str, Any] = {"warnings": []}
    for part in json.loads(parts):
        whole["warnings"] += part.pop("warnings", [])
        whole |= part
    warn(whole["warnings"])
    if earlier := whole["duplicate_of"]:
        remedy = "pass `allow_duplicates` to add it again"
        warn([f"skipped: batch {earlier} had the same input; {remedy}"])
    return whole
