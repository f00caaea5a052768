import datetime as dt

import polars as pl
import pytest
import stepdex

DAY = {"theme": "crm", "date": dt.date(2026, 1, 1)}


@pytest.fixture
def built(small, path):
    stepdex.build(small, path)
    return path


def listed(path, expr):
    return [row["user"] for row in stepdex.open(path).audience(expr, list=True)["rows"]]


@pytest.mark.parametrize(
    ("table", "layout"),
    [
        ({"tier": ["gold", "basic"]}, {}),
        ({"k": "tier", "v": ["gold", "basic"]}, {"name_column": "k", "value_column": "v"}),
        ({"all": [{"tier": "gold"}, {"tier": "basic"}]}, {"map_column": "all"}),
    ],
)
def test_loaded_tags_choose_and_describe_users(built, table, layout):
    source = pl.DataFrame({"member": ["ann", "bo"], **table})
    assert stepdex.load_tags(source, built, **DAY, user="member", **layout)["users_tagged"] == 2
    index = stepdex.open(built)
    assert index.count(audience="tag.tier = gold")["events"] == 2
    rows = index.funnel(["A", "B"], window=5, list="reached:2", with_="tag.tier")["rows"]
    assert rows == [{"user": "ann", "depth": 2, "tag.tier": "gold"}]
    profiles = index.export_tags(audience="tag.tier = basic").to_polars()
    assert profiles.rows() == [("bo", False, '{"tier":"basic"}')]


def test_derived_tags_are_listed_and_dropped(built):
    stepdex.derive_tags(built, {'all "spend"': "sum(price, B)"}, **DAY, last="7d")
    (snapshot,) = stepdex.open(built).snapshots()
    assert (snapshot["date"], snapshot["tags"]) == ("2026-01-01", ['all "spend"'])
    stepdex.drop_tags(built, theme="crm")
    assert stepdex.open(built).snapshots() == []


@pytest.mark.parametrize(("last", "users"), [(1, ["7"]), ("2d", ["7", "ann", "bo"])])
def test_last_counts_days(built, last, users):
    stepdex.derive_tags(built, {"n": "count(A)"}, theme="use", date="2026-01-02", last=last)
    assert listed(built, "tag.n = 1") == users
    with pytest.raises(stepdex.QueryError, match="number of days"):
        stepdex.derive_tags(built, {"n": "count(A)"}, **DAY, last="1h")


def test_a_list_becomes_a_tag(built):
    stepdex.save_tag(built, "lost", {"kind": "funnel", "steps": ["A", "B"], "list": "dropped:1"})
    assert listed(built, "tag.lost = true") == ["7"]


def test_a_warning_about_tags_is_issued_or_stops_the_write(built):
    misspelt = {"kind": "audience", "expr": "not did(pya)", "list": True}
    stepdex.load_tags(pl.DataFrame({"user": ["ann"], "tier": ["gold"]}), built, **DAY)
    other = pl.DataFrame({"user": ["ann"], "age": [30]})
    writes = [
        ("no event is named", stepdex.save_tag, (built, "left", misspelt), {}),
        (
            "no event is named",
            stepdex.derive_tags,
            (built, {"n": "count(pya)"}),
            DAY | {"theme": "n"},
        ),
        ("lacks the tag", stepdex.load_tags, (other, built), DAY),
    ]
    for words, write, arguments, keywords in writes:
        before = stepdex.open(built)
        with pytest.raises(stepdex.InputError, match=words):
            write(*arguments, **keywords, strict=True)
        assert before.is_current()
        with pytest.warns(stepdex.StepdexWarning, match=words):
            assert len(write(*arguments, **keywords)["warnings"]) == 1
