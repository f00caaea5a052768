"""The frozen indexes are whole, and between them use everything that the spec names."""

import re
from pathlib import Path

import pytest
from freeze import FROZEN, answer_lines, freeze_index, replay, sum_lines
from recipes import RECIPES

SPEC = (Path(__file__).parents[2] / "format-spec.md").read_text(encoding="utf-8")

FORMS = {
    "file": "segment | ids | manifest | tombstones | table | links | erased | duplicates",
    "blocks": "one | several",
    "directory": "shared section",
    "rising": "one group | several groups",
    "marks": "one count | several counts",
    "bitmap": "no runs, small | no runs, several containers"
    " | runs, without offsets | runs, with offsets",
    "container": "array | bits | runs",
    "dictionary": "one block | several blocks",
    "tick": "1 | 1000 | 1000000 | 1000000000",
    "times": "before 1970",
    "burst": "1 rows | 2 rows | some rows | 64 rows",
    "buckets": "none | some | 256",
    "burst start": "1 bytes | 2 bytes | 3 bytes | 4 bytes | 8 bytes",
    "role": "event | property | sequence | batch | device | anonymous | position",
    "keys": "text | numbers | numbers and text",
    "values": "all rows | some rows | all rows, in runs | some rows, in runs | no bits",
    "postings": "none | list | bitmap | bitmap and users",
    "id": "user | device",
    "id numbers": "in order | shuffled | with holes",
    "id run": "in segment | in ids | in a dropped segment",
    "record": "one sign-in | two sign-ins | sign-ins with gaps | open link | closed link"
    " | before 1970 | tick 0 | tick 1 | tick 2 | tick 3",
    "runs of links": "several",
    "tables": "several in a shard",
    "tag": "that nobody has",
    "manifest": "ancestors | settings | batches | snapshots | retired"
    " | spared_from | erased | event_ids | definitions | expired_before",
    "definitions": "standing | not standing",
    "batch": "with a fingerprint | without a fingerprint | with columns | without columns"
    " | with files | without files | with times | without times"
    " | with a count of users | without a count of users",
    "shards": "one | several",
    "segment": "base | patch | lone",
    "base segments": "0 | 1 | several",
    "tombstones": "of a segment | of a table | of links",
}


def test_every_encoding_and_section_occurs_in_a_frozen_index(frozen):
    found = set().union(*(frozen(name).forms for name in RECIPES))
    wanted = {f"{topic}: {form}" for topic, forms in FORMS.items() for form in forms.split(" | ")}
    assert wanted - found == set()
    sections = {f"section: {kind}" for kind in re.findall(r"\| `(0x[0-9a-f]{3})` \|", SPEC)}
    assert sections == {form for form in found if form.startswith("section:")}


def test_no_frozen_file_has_changed_or_gone():
    found = [line for name in RECIPES for line in sum_lines(FROZEN, FROZEN / name)]
    assert sorted(found) == sorted((FROZEN / "SHA256SUMS").read_text().splitlines(keepends=True))


@pytest.mark.parametrize("name", RECIPES)
def test_the_expected_answers_follow_from_the_inputs(name):
    assert (FROZEN / "answers" / f"{name}.jsonl").read_text() == answer_lines(name, replay(name))


def test_an_index_is_never_frozen_twice_even_if_it_was_deleted(program, tmp_path):
    freeze_index("lone.seg", program, tmp_path)
    for _ in range(2):
        with pytest.raises(SystemExit, match="lone.seg is frozen"):
            freeze_index("lone.seg", program, tmp_path)
        (tmp_path / "lone.seg").unlink(missing_ok=True)
