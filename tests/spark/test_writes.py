"""Every write on Spark leaves what the same write in one process does."""

import pyarrow as pa
import pytest
import stepdex
import stepdex.spark
from answers import exported, to_arrow
from stepdex.spark._exchange import inboxes


def others(table):
    return table.drop("user").columns


def test_devices_batches_tags_and_compaction(spark, events, reading, tmp_path):
    anonymous = "if(sequence % 3 = 0 and dt > '2018-11-03', user, null) user"
    log = events.selectExpr(anonymous, "concat('d', int(user) % 40) device", *others(events))
    first, rest = log.where("dt = '2018-11-03'"), log.where("dt > '2018-11-03'")
    links = spark.sql("SELECT 'zoe' user, 'd7' device, date'2018-11-01' start, '99991231' end")
    tags = spark.range(50).selectExpr("concat('d', id) device", "id % 3 tier")
    alone, spread = tmp_path / "alone.idx", tmp_path / "spread.idx"

    def both(name, table, **keywords):
        local = {key: to_arrow(it) if key == "id_map" else it for key, it in keywords.items()}
        wanted = getattr(stepdex, name)(to_arrow(table), alone, **local)
        found = getattr(stepdex.spark, name)(table, spread, **keywords)
        for count in ("rows_read", "events", "events_added", "events_deleted", "users_tagged"):
            assert found[count] == wanted[count]
        assert_alike()
        return found

    def assert_alike():
        assert exported(spread) == exported(alone)
        a, b = stepdex.open(spread), stepdex.open(alone)
        assert sorted(map(str, a.ids())) == sorted(map(str, b.ids()))
        assert sorted(a.export_tags().to_arrow().to_pylist(), key=str) == sorted(
            b.export_tags().to_arrow().to_pylist(), key=str
        )

    both("build", first, shards=2, device="device", **reading)
    late = both("append", rest, batch="rest", id_map=links)
    assert late["events_moved"] > 0
    assert late["links_imported"] == 1
    assert both("append", rest.where("sequence % 2 = 0"), batch="rest")["events_deleted"] > 0
    relinked = links.selectExpr("'yan' user", *others(links))
    stepdex.append(None, alone, id_map=to_arrow(relinked))
    assert stepdex.spark.append(log.limit(0), spread, id_map=relinked)["events_moved"] > 0
    assert both("load_tags", tags, theme="crm", date="2018-11-05", device="device")["tags"] == 1
    for shards in (None, 3):
        stepdex.spark.compact(spark, spread, shards=shards)
        assert_alike()
    report = stepdex.open(spread).inspect()
    assert (report["shards"], report["deleted_events"]) == (3, 0)


def test_duplicates_erased_users_and_strict_warnings(spark, tmp_path):
    def log(start, stop, price="price", key="id"):
        columns = "id % 7 user", "timestamp(1767225600 + id) time", "'pay' event", f"{key} key"
        return spark.range(start, stop, 1, 3).selectExpr(*columns, f"5 {price}")

    path = tmp_path / "index"
    report = stepdex.spark.build(log(0, 100).union(log(0, 10)), path, shards=2, event_id="key")
    assert (report["events"], report["duplicates"]) == (100, 10)
    with pytest.raises(stepdex.InputError, match="`rename` amount=price"):
        stepdex.spark.append(log(100, 200, "amount"), path, strict=True)
    with pytest.raises(stepdex.InputError, match="50 rows are dropped .* at another time"):
        stepdex.spark.append(log(100, 150, key="id - 100"), path, strict=True)
    report = stepdex.spark.append(log(50, 150), path, strict=True)
    assert (report["generation"], report["events"], report["duplicates"]) == (2, 150, 50)

    stepdex.delete(path, users=0, remember=True)
    stepdex.spark.compact(spark, path, only_deleted=True)
    report = stepdex.spark.append(log(0, 150), path)
    assert (report["rows_erased"], report["duplicates"], report["events_added"]) == (22, 128, 0)


@pytest.mark.versions
def test_every_type_of_column_is_read_in_any_session_zone(spark, tmp_path):
    columns = [
        ("timestamp'2026-03-01 10:00:00.000001Z'", "at", "2026-03-01T10:00:00.000001Z"),
        ("timestamp_ntz'2026-03-01 10:00:00'", "wall", "2026-03-01T10:00:00"),
        ("date'2026-03-01'", "day", "2026-03-01"),
        ("12.5BD", "price", 12.5),
        ("true", "paid", "true"),
        ("named_struct('os', 'ios')", "client", "ios"),
        ("map('plan', 'pro')", "more", "pro"),
        ("array(1, 2)", "items", "[1,2]"),
    ]
    roles = "'ann' user", "timestamp_seconds(1767225600) ts", "'A' event", "null nothing"
    spark.conf.set("spark.sql.session.timeZone", "Asia/Shanghai")
    try:
        table = spark.range(1).selectExpr(*roles, *(f"{sql} `{name}`" for sql, name, _ in columns))
        stepdex.spark.build(table, tmp_path / "index", shards=1, time="ts")
    finally:
        spark.conf.set("spark.sql.session.timeZone", "UTC")
    (event,) = stepdex.open(tmp_path / "index").export().to_arrow().to_pylist()
    assert event["ts"].timestamp() == 1767225600
    found = {name.partition(".")[0]: value for name, value in event.items()}
    assert [found[name] for _, name, _ in columns] == [value for _, _, value in columns]


@pytest.mark.versions
def test_a_large_inbox_comes_in_order_and_in_small_batches(spark):
    def describe(batches):
        for batch in batches:
            numbers = [int(it.as_py()[:3]) for it in batch["message"] if it.is_valid]
            yield pa.RecordBatch.from_pylist([{"size": batch.nbytes, "numbers": numbers}])

    message = "binary(rpad(string(199 - id), 1000000, ' ')) message"
    mail = spark.range(100).selectExpr("0 shard", message)
    batches = inboxes(mail, 1).mapInArrow(describe, "size long, numbers array<long>").collect()
    assert [number for it in batches for number in it.numbers] == list(range(100, 200))
    assert max(it.size for it in batches) < 45e6


def rows(spark, bad):
    """Six rows in three partitions. The first `bad` have no user."""
    user = f"if(id < {bad}, null, id) user"
    return spark.range(0, 6, 1, 3).selectExpr(user, "timestamp_seconds(1.7e9 + id) ts", "'A' event")


def test_bad_rows_are_counted_over_the_whole_input(spark, url, s3_server):
    with pytest.raises(stepdex.InputError, match="partition 0 row 1: the row has no user"):
        stepdex.spark.build(rows(spark, bad=1), url, shards=1)
    with pytest.raises(stepdex.InputError, match="3 rows are bad, and `max_bad_rows` is 2"):
        stepdex.spark.build(rows(spark, bad=3), url, shards=1, max_bad_rows=2)
    assert s3_server.sizes(url) == {}
    with pytest.warns(stepdex.StepdexWarning, match="skipped"):
        report = stepdex.spark.build(rows(spark, bad=3), url, shards=1, bad_rows="skip")
    assert (report["rows_rejected"], report["events"]) == (3, 3)


def test_an_empty_table_builds_and_a_repeated_one_is_skipped(spark, url):
    table = rows(spark, bad=0)
    with pytest.warns(stepdex.StepdexWarning, match="no rows"):
        stepdex.spark.build(table.limit(0), url, shards=2)
    assert stepdex.spark.append(table, url)["events"] == 6
    with pytest.warns(stepdex.StepdexWarning, match="same input"):
        assert stepdex.spark.append(table, url)["events"] == 6


def test_mistakes_are_named_before_any_task_runs(spark, built, url):
    table, jobs = rows(spark, bad=0), spark.sparkContext.statusTracker().getJobIdsForGroup
    before = jobs()
    for keywords, error, message in [
        ({"user": "usr"}, stepdex.InputError, 'did you mean "user"'),
        ({"rejects": "bad.csv"}, stepdex.QueryError, "`rejects` is no keyword"),
        ({"id_map": table}, stepdex.QueryError, "needs `device`"),
        ({"shards": 0}, stepdex.QueryError, "shards must be"),
        ({"path": built}, stepdex.QueryError, "already holds an index"),
        ({"dataframe": "events"}, TypeError, "Spark DataFrame"),
    ]:
        with pytest.raises(error, match=message):
            stepdex.spark.build(**{"dataframe": table, "path": url, "shards": 2} | keywords)
    assert jobs() == before


def test_a_preset_joins_visitors_across_partitions(spark, tmp_path):
    rows = [
        ("1", "$pageview", "d", "2026-03-01 10:00:00", '{"$device_id": "d"}'),
        ("2", "$identify", "ann", "2026-03-01 10:01:00", '{"$anon_distinct_id": "d"}'),
        ("3", "buy", "ann", "2026-03-01 10:02:00", '{"plan": "pro"}'),
    ]
    columns = ["uuid", "event", "distinct_id", "timestamp", "properties"]
    log, path = spark.createDataFrame(rows + rows[:1], columns).repartition(3), tmp_path / "index"
    assert stepdex.spark.build(log, path, shards=2, preset="posthog")["duplicates"] == 1
    answer = stepdex.open(path).funnel(["$pageview", "properties.plan = pro"])
    assert [step["count"] for step in answer["steps"]] == [1, 1]


def test_checks_see_the_whole_input_however_it_is_split(spark, tmp_path):
    def log(day, **columns):
        time = f"timestamp({1767225600 + day * 86400} + id)"
        columns = {"user": "string(id % 200)", "time": time, "event": "'pay'", **columns}
        return spark.range(0, 1000, 1, 2).selectExpr(*(f"{v} {k}" for k, v in columns.items()))

    # One partition has no key, and in another a user has most of the rows.
    keyed = "if(id < 500, map('x', '1'), map('k', string(id)))"
    first = log(0, user="if(id % 25 = 0, 'big', string(id % 200))", props=keyed)
    path, shares = tmp_path / "index", "case when user = 'big' then 0 else int(props.x) end"
    first = first.selectExpr("*", f"{shares} share").repartition(8, "share").drop("share")
    stepdex.spark.build(first, path, shards=1, batch="day", event_id="props.k", strict=True)

    for columns, fault in [
        ({}, "of another time"),
        ({"user": "concat(id % 200, '.0')"}, "is not the index's"),
        ({"user": "if(id < 500, 'bot', string(id))"}, "owns 50% of the rows"),
        ({"event": "if(id < 500, 'pay', 'Pay')"}, "nearly the same"),
        ({"event": "if(id = 777, 'E1', concat('e', id % 120))"}, "nearly the same"),
        ({"props": "map('x', '1')"}, "no row has an event id"),
    ]:
        later = log(1, **{"props": keyed.replace("(id)", "(-id)"), **columns})
        with pytest.raises(stepdex.InputError, match=fault):
            stepdex.spark.append(later, path, batch=None if columns else "day", strict=True)
