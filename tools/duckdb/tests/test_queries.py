import json
from decimal import Decimal

import duckdb
import pytest

SMALL = [
    "user,time,event,price",
    "ann,2026-01-01 09:00:00,A,",
    "ann,2026-01-01 09:00:04,B,0.1",
    "bo,2026-01-01 10:00:00,A,",
    "bo,2026-01-01 10:00:06,B,-0.35",
    "7,2026-01-02 11:00:00,A,",
]


@pytest.fixture
def small(index_of):
    return index_of(*SMALL)


@pytest.mark.parametrize(
    ("options", "counts"),
    [
        ("\"window\" := '5s'", [3, 1]),
        ('"window" := 5', [3, 1]),
        ('"window" := 3.5', [3, 0]),
        ('"window" := interval 5 second', [3, 1]),
        ("\"window\" := interval '1 day 2 hours'", [3, 2]),
        ('"window" := null', [3, 2]),
        ("before := date '2026-01-02'", [2, 2]),
        ("before := timestamp '2026-01-01 10:00:01'", [2, 1]),
        ("before := timestamptz '2026-01-01 12:00:01+02', tz := 'Asia/Tokyo'", [2, 1]),
    ],
)
def test_options_take_sql_values(sql, small, options, counts):
    rows = sql.execute(f"select count from stepdex_funnel(?, ['A', 'B'], {options})", [small])
    assert [count for (count,) in rows.fetchall()] == counts


@pytest.mark.parametrize("kind", ["funnel", "sessions", "retention", "paths", "count", "audience"])
def test_a_function_has_every_field_of_its_kind(sql, small, kind):
    document = json.dumps({"kind": kind, "nothing like a field": 1})
    with pytest.raises(duckdb.Error, match="the fields are ") as refusal:
        sql.execute("from stepdex_query(?, ?)", [small, document])
    fields = str(refusal.value).splitlines()[0].split("the fields are ")[1].split(", ")
    positional = {"funnel": ", ['A']", "audience": ", 'true'"}.get(kind, "")
    named = [f'"{name}" := null' for name in fields if name not in ("kind", "steps", "expr")]
    assert sql.execute(
        f"from stepdex_{kind}(?{positional}, {', '.join(named)})", [small]
    ).fetchall()


def test_a_list_joins_with_a_table(sql, small):
    sql.execute("create table people as from (values ('ann', 'a@x'), ('bo', 'b@x')) t(id, mail)")
    dropped = "stepdex_funnel(?, ['A', 'B'], \"window\" := '5s', list := 'dropped:1') f"
    joined = sql.execute(f"select mail, depth from {dropped} join people on id = f.user", [small])
    assert joined.fetchall() == [("b@x", 1)]
    assert sql.execute("from stepdex_users(?, 'not did(B)')", [small]).fetchall() == [("7",)]


def test_an_empty_list_has_its_columns(sql, small):
    rows = sql.execute("from stepdex_sessions(?, list := true, before := '2020-01-01')", [small])
    assert [column[0] for column in rows.description][:4] == ["user", "start", "end", "events"]
    assert rows.fetchall() == []


def test_a_long_list_comes_whole(sql, long):
    listed = "stepdex_sessions(?, list := true, gap := '2h')"
    totals = f'select count(*), count(distinct "user"), min(epoch("end" - start)) from {listed}'
    assert sql.execute(totals, [long]).fetchall() == [(5000, 5000, 45_000)]


@pytest.mark.parametrize(
    ("price", "total"),
    [("1", Decimal("0.75")), ("-1" + "0" * 30, Decimal("-1" + "0" * 30 + ".25")), ("1e40", None)],
)
def test_sums_keep_every_digit(sql, index_of, price, total):
    index = index_of(*SMALL, f"cy,2026-01-03 00:00:00,B,{price}")
    rows = sql.execute("select \"sum(price)\" from stepdex_count(?, sum := 'price')", [index])
    assert rows.fetchall() == [(total or "9" * 40 + ".75",)]


@pytest.mark.parametrize("options", ["", ", list := 'reached:1'"])
def test_a_warning_is_an_error_unless_waived(sql, small, options):
    call = f"from stepdex_funnel(?, ['A', 'C']{options}"
    with pytest.raises(duckdb.Error, match='(?s)"C".*strict := false'):
        sql.execute(f"{call})", [small]).fetchall()
    assert sql.execute(f"{call}, strict := false)", [small]).fetchall()


def test_a_limit_does_not_hide_a_warning(sql, long):
    with pytest.raises(duckdb.Error, match='no event is named "f"'):
        sql.execute("from stepdex_users(?, 'not did(f)') limit 3", [long]).fetchall()


def test_a_prepared_statement_sees_later_writes(sql, cli, small):
    sql.execute(f"prepare users as select users from stepdex_count('{small}')")
    assert sql.execute("execute users").fetchall() == [(3,)]
    cli("delete", small, "--user", "ann")
    assert sql.execute("execute users").fetchall() == [(2,)]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("stepdex_count(null)", "`path` is NULL"),
        ("stepdex_count('no-such.idx')", "no-such.idx"),
        ("stepdex_funnel('{}', null)", "step"),
        ("stepdex_funnel('{}', ['A', null])", "`steps`, item 2"),
        ("stepdex_query('{}', null)", "`document` is NULL"),
        ("stepdex_json('{}', 'funnel')", "not JSON"),
        ("stepdex_users('{}', null)", "`expr` is NULL"),
        ("stepdex_count('{}', by := 'prise')", 'did you mean "price"'),
        ("stepdex_count('{}', top := 'many')", "`top`"),
        ("stepdex_count('{}', timeout := 0)", "deadline"),
        ("stepdex_events('{}', timeout := 0)", "deadline"),
        ("stepdex_count('{}', max_memory := 'plenty')", "`max_memory`"),
        ("stepdex_events('{}', max_memory := -1)", "`max_memory`"),
        ("stepdex_events('{}', gap := interval 1 month)", "no fixed length"),
    ],
)
def test_a_bad_call_is_an_error_and_the_host_lives(sql, small, call, message):
    with pytest.raises(duckdb.Error, match=message):
        sql.execute("from " + call.format(small)).fetchall()
    assert sql.execute("select events from stepdex_count(?)", [small]).fetchall() == [(5,)]


def test_max_memory_bounds_a_query(sql, small):
    call = "from stepdex_json(?, {kind: 'sessions', list: true}, max_memory := ?)"
    for size in (10, "10B"):
        with pytest.raises(duckdb.Error, match="more than the 10 B of memory"):
            sql.execute(call, [small, size])
    for size in ("1GiB", None):
        assert '"rows":[{' in sql.execute(call, [small, size]).fetchone()[0]


def test_a_database_without_external_access_reads_no_index(sql, small):
    sql.execute("set enable_external_access = false")
    with pytest.raises(duckdb.Error, match="enable_external_access is off"):
        sql.execute("from stepdex_count(?)", [small])


def test_a_trend_has_a_typed_column_for_each_measure(sql, small):
    measures = "['n=users()', 'paid=sum(price)', 'each=mean(price)']"
    call = f"stepdex_trend(?, measures := {measures}, cumulative := true, last := '2d')"
    assert sql.execute(f'select period, n, paid, "each" from {call}', [small]).fetchall() == [
        ("2026-01-01", 2, Decimal("-0.25"), -0.125),
        ("2026-01-02", 3, Decimal("-0.25"), -0.125),
    ]


@pytest.mark.parametrize(
    ("price", "read"), [("10.25", Decimal("10.25")), ("1" + "0" * 40, "1" + "0" * 40)]
)
def test_a_sum_in_a_list_has_a_type_that_holds_every_row(sql, cli, tmp_path, price, read):
    users = ["ann", "bob", "cat", "dan"]
    # Some of them are not in the shard that is read first.
    for user in users:
        rows = (f"{it},1767225600,{price if it == user else 10}\n" for it in users)
        path = str(tmp_path / user)
        cli("build", "-", "-o", path, "--shards", 3, input="user,time,price\n" + "".join(rows))
        call = "from stepdex_users(?, 'true', \"with\" := ['sum(price)'])"
        sums = dict(sql.execute(call, [path]).fetchall())
        assert sums == {it: read if it == user else type(read)(10) for it in users}


def test_a_text_argument_goes_on_after_a_nul(sql, index_of):
    path = index_of("user,time,event", "a,1767225600,pay", *["a\0b,1767225600,pay\0é"] * 2)
    count = 'select events from stepdex_count(?, "where" := ?)'
    assert sql.execute(count, [path, "event = 'pay\0é'"]).fetchall() == [(2,)]
    events = "select user from stepdex_events(?, users := ?)"
    assert sql.execute(events, [path, ["a\0b"]]).fetchall() == [("a\0b",)] * 2
    for arguments in ([path, "pay\0 and false"], [path + "\0.old", "pay"]):
        with pytest.raises(duckdb.Error):
            sql.execute(count, arguments)
