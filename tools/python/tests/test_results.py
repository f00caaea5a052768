import datetime as dt
from decimal import Decimal
from html.parser import HTMLParser
from operator import itemgetter

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import stepdex


def test_every_library_reads_a_result(small):
    result = stepdex.load(small).funnel(["A", "B"])
    expected = [("A", 3), ("B", 2)]
    assert duckdb.sql("select label, count from result").fetchall() == expected
    assert pl.DataFrame(result).select("label", "count").rows() == expected
    assert [(row["label"], row["count"]) for row in pa.table(result).to_pylist()] == expected
    assert list(result.to_pandas()[["label", "count"]].itertuples(index=False)) == expected


def test_an_empty_list_keeps_its_columns(small):
    table = stepdex.load(small).funnel(["A", "B", "A"], list="reached:3").to_arrow()
    assert (table.num_rows, table.schema.types) == (0, [pa.large_string(), pa.int64()])


def test_times_are_instants(small):
    rows = stepdex.load(small).sessions(list=True, tz="+05:30").to_polars()
    assert rows.filter(user="ann")["end"].item() == dt.datetime.fromisoformat(
        "2026-01-01T09:00:04+00:00"
    )


@pytest.mark.parametrize(
    ("prices", "sums"),
    [
        (["-0.1", "2.25", "3"], [Decimal("-0.1"), Decimal("2.25"), Decimal(3)]),
        (["9" * 38], [Decimal("9" * 38)]),
        (["1" + "0" * 37, "0.5"], ["1" + "0" * 37, "0.5"]),
    ],
)
def test_sums_keep_every_digit(prices, sums):
    log = pl.DataFrame({"price": prices}).with_row_index("n")
    index = stepdex.load(log.with_columns(user=pl.lit("ann"), time=dt.date(2026, 1, 1)))
    assert index.count(by="n", sum="price").to_arrow()["sum(price)"].to_pylist() == sums


def test_an_export_can_be_read_again_and_in_part(shop):
    events = shop.export()
    assert duckdb.sql("select count(*) from events").fetchall() == [(4094,)]
    assert pa.RecordBatchReader.from_stream(events).read_next_batch().num_rows < 4094
    assert stepdex.load(events).sessions().to_arrow() == shop.sessions().to_arrow()


def test_an_export_chooses_events_and_columns(small):
    events = stepdex.load(small).export(users=["bo", 7], where="A", properties=[], sessions=True)
    frame = events.to_polars()
    assert frame.columns == ["user", "time", "event", "session", "session_start"]
    assert frame["user"].sort().to_list() == ["7", "bo"]


def test_pandas_keeps_long_integers_beside_nulls():
    log = pl.DataFrame({"user": "ann", "time": "2026-01-01", "order": [2**62 + 1, None]})
    assert stepdex.load(log).export().to_pandas()["order"].tolist() == [2**62 + 1, pd.NA]


def test_an_export_that_fails_does_not_look_finished(shop_csv, path, cli):
    stepdex.build(shop_csv, path)
    (layout,) = cli("inspect", path, "--layout")["files"]
    part = max((it for it in layout["parts"] if it["region"] == "sequence"), key=itemgetter("len"))
    damaged = bytearray((path / layout["file"]).read_bytes())
    damaged[part["offset"] + part["len"] // 2] ^= 1
    (path / layout["file"]).unlink()
    (path / layout["file"]).write_bytes(damaged)
    events = stepdex.open(path).export(properties=[])
    with pytest.raises(pa.ArrowException, match=layout["file"]):
        events.to_arrow()


class Page(HTMLParser):
    def __init__(self, result):
        super().__init__()
        self.tags, self.attributes, self.texts = set(), set(), []
        self.feed(result._repr_html_())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes.update(name for name, _ in attributes)

    def handle_data(self, text):
        self.texts.append(text)


MARKUP = "</td><img src=x onerror=alert(1)>&amp;"


@pytest.mark.parametrize(
    "document",
    [
        {"kind": "funnel", "steps": [f"'{MARKUP}'"], "by": f'"{MARKUP}"'},
        {"kind": "sessions", "list": True},
        {"kind": "retention", "by": "event"},
        {"kind": "paths"},
        {"kind": "count", "by": "event", "where": f"'{MARKUP}'"},
    ],
)
def test_log_values_stay_text_in_a_notebook(document):
    log = {"user": MARKUP, "time": ["2026-01-01", "2026-01-02"], "event": MARKUP, MARKUP: MARKUP}
    page = Page(stepdex.load(pl.DataFrame(log)).query(document))
    assert MARKUP in page.texts
    assert page.tags <= {"div", "table", "thead", "tbody", "tr", "th", "td"}
    assert page.attributes <= {"class", "style"}


def test_an_explanation_is_shown_as_text_and_its_queries_run():
    homes = [(user, "2026-01-01", "home", MARKUP if user < 40 else "/") for user in range(100)]
    pays = [(user, "2026-01-02", "pay", None) for user in range(50, 100)]
    index = stepdex.load(pl.DataFrame(homes + pays, ["user", "time", "event", "url"], orient="row"))
    result = index.explain(["home", "pay"])
    (finding,) = result["findings"]
    assert MARKUP in finding["summary"]
    assert finding["summary"] in Page(result).texts
    assert finding["summary"] in repr(result)
    assert index.query(finding["funnel_query"]).to_polars()["count"].to_list() == [40, 0]


def test_retention_is_a_grid(small):
    texts = Page(stepdex.load(small).retention(periods=2)).texts
    assert texts[1:9] == ["cohort", "users", "0", "1", "2026-01-01", "2", "100.0%", "0.0%*"]


def test_text_is_a_table_without_control_characters(small):
    steps = ["A", {"expr": "B", "label": "\x1b[2J"}]
    assert repr(stepdex.load(small).funnel(steps, window=5)).splitlines() == [
        "funnel: window 5s; tz UTC",
        "step  label    count  of_previous  of_first",
        "   1  A            3       100.0%    100.0%",
        r"   2  \x1b[2J      1        33.3%     33.3%",
    ]


def test_an_unordered_funnel_names_no_count_after_one_step(small):
    index = stepdex.load(small)
    document = {"kind": "funnel", "steps": ["B", "A"], "order": "unordered"}
    for result in index.query(document), index.merge([index.query_shard(document, 0)]):
        assert repr(result).splitlines() == [
            'funnel: steps ["B", "A"]; order unordered; tz UTC',
            "step  label  count  of_previous  of_first",
            "   1  any 1      3       100.0%    100.0%",
            "   2  all        2        66.7%     66.7%",
        ]
        assert {"any 1", "all"} <= set(Page(result).texts)
        assert [step["label"] for step in result["steps"]] == ["B", "A"]


def test_the_heading_of_sessions_says_that_where_came_first(small):
    index = stepdex.load(small)
    assert repr(index.sessions()).startswith("sessions: ")
    assert repr(index.sessions(where="A")).startswith("sessions, cut after `where` removed the")


def test_a_long_result_says_what_is_not_drawn(shop):
    result = shop.sessions(list=True)
    assert repr(result).endswith(f"{result['sessions'] - 40:,} more rows not shown")


def test_a_trend_is_a_frame_and_a_chart(tmp_path):
    log = tmp_path / "log.csv"
    log.write_text("user,time,os,price\nann,2026-01-01,<b>,0.1\nann,2026-01-03,<b>,0.25\n")
    result = stepdex.load(log).trend(["users()", "paid=sum(price)"], by="os", rolling=2)
    assert result.to_polars().drop("os", "partial").rows() == [
        ("2026-01-01", 1, Decimal("0.1")),
        ("2026-01-02", 1, Decimal("0.1")),
        ("2026-01-03", 1, Decimal("0.25")),
    ]
    html = result._repr_html_()
    assert (html.count("<svg"), html.count("<circle")) == (2, 6)
    assert "&lt;b&gt;" in html
    assert "<b>" not in html


def test_matches_are_a_frame(small):
    index = stepdex.load(small)
    result = index.match("A b:B", window="5s", list=True, with_=["b.price", "event_names"])
    rows = result.to_polars().drop("start", "end").rows()
    assert rows == [("ann", 2, "0.1", "A → B")]
    assert index.audience("matches('A $')")["users"] == 1


def test_a_printed_result_has_shares_only_where_they_are_and_says_what_it_lacks(tmp_path):
    log = tmp_path / "log.csv"
    log.write_text("user,time,event,price\nann,1,a,10\nann,2,b,10.5\nann,3,c,\n")
    index = stepdex.load(log, time_format="s")
    assert "10.25" in str(index.count(measures=["rate=mean(price)"]))
    assert "longer paths, and so not shown: 1" in str(index.paths(start="a", end="c", depth=1))
