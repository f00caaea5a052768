import json
from pathlib import Path

import duckdb
import pytest


def types(sql, index):
    described = sql.execute(f"describe from stepdex_events('{index}')").fetchall()
    return {name: kind for name, kind, *_ in described}


@pytest.mark.parametrize("columns", ["*", "price, user_id", "ts", "count(*)"])
def test_a_scan_returns_the_log(sql, shop, shop_csv, columns):
    log = f"read_csv('{shop_csv}', types = {types(sql, shop)})"
    scanned, read = (
        sql.sql(f"select {columns} from {source} order by all").to_arrow_table()
        for source in (f"stepdex_events('{shop}')", log)
    )
    assert scanned.equals(read)


def test_values_stay_in_their_rows_across_chunks(sql, long):
    scan = f"select epoch(time)::bigint - 1767225600 n, third from stepdex_events('{long}')"
    rows = sql.execute(f"{scan} order by n").fetchall()
    assert rows == [(n, None if n % 3 else n) for n in range(50_000)]


def test_a_limit_leaves_the_scan_unfinished(sql, long):
    sql.execute("set threads = 1")
    for _ in range(3):
        assert len(sql.execute("from stepdex_events(?) limit 2", [long]).fetchall()) == 2


def test_a_scan_reads_only_the_columns_in_use(sql, cli, index_of):
    notes = (
        f"ann,{1767225600 + n},A,note-{n * 7919 % 10007:05}-{'x' * 60}{n}" for n in range(9000)
    )
    index = index_of("user,time,event,note", *notes)
    (segment,) = Path(index).glob("*.seg")
    content = bytearray(segment.read_bytes())
    content[len(content) // 2] ^= 1
    segment.write_bytes(content)

    assert json.loads(cli("count", index, "--format", "json"))["events"] == 9000
    assert sql.execute("select count(event) from stepdex_events(?)", [index]).fetchone() == (9000,)
    with pytest.raises(duckdb.Error, match="checksum"):
        sql.execute("select max(note) from stepdex_events(?)", [index]).fetchall()


def test_options_narrow_the_scan(sql, index_of):
    rows = ["1,2026-01-01,A", "1,2026-01-02,B", "2,2026-01-02,A", "3,2026-01-03,A"]
    index = index_of("user,time,event", *rows)

    def users(options):
        scan = f"select \"user\" from stepdex_events('{index}', {options}) order by all"
        return [user for (user,) in sql.execute(scan).fetchall()]

    assert users("users := [1, 3]") == [1, 1, 3]
    assert users("users := '2'") == [2]
    assert users("users := []") == []
    assert users("users := [2::double]") == users("users := [2]::decimal(9, 2)[]") == [2]
    for ids, fault in [("[1e18]", "lost digits"), ("[1, 2]::int[2]", "cast it to a list")]:
        with pytest.raises(duckdb.Error, match=fault):
            users(f"users := {ids}")
    assert users("\"from\" := '2026-01-02', \"where\" := 'A'") == [2, 3]
    assert users("audience := 'did(B)'") == [1, 1]


def test_names_that_clash_stay_apart(sql, index_of):
    index = index_of(
        "user,time,event,session,os,OS", "ann,2026-01-01,A,own,x,y", "ann,2026-01-02,B,own,z,y"
    )
    scan = f"stepdex_events('{index}', sessions := true, entry := 'os')"
    rows = sql.execute(f"select session_, session_start = time, entry_os, OS_ from {scan}")
    assert rows.fetchall() == [(1, True, "x", "y"), (2, True, "z", "y")]


def test_nanoseconds_are_kept(sql, index_of):
    index = index_of("user,time,event", "ann,2026-01-01T00:00:00.000000001Z,A")
    for time in ["time from stepdex_events(?)", "start from stepdex_sessions(?, list := true)"]:
        rows = sql.execute(f"select t::varchar from (select {time}) s(t)", [index]).fetchall()
        assert rows == [("2026-01-01 00:00:00.000000001+00",)]


def test_a_warning_is_an_error_only_if_asked_for(sql, shop):
    scan = f"select count(*) from stepdex_events('{shop}', \"where\" := 'pya'"
    assert sql.execute(f"{scan})").fetchall() == [(0,)]
    with pytest.raises(duckdb.Error, match='did you mean "pay"'):
        sql.execute(f"{scan}, strict := true)").fetchall()
