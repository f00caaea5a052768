"""Values of other libraries that would pass for something else."""

import datetime
import shutil
import uuid

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pytest
import stepdex

TIMES = ["2026-01-05 09:00", "2026-01-05 09:30"]


def users_of(source):
    return stepdex.load(source, strict=True).export().to_arrow()["user"].to_pylist()


def test_objects_in_polars_are_read_as_their_text():
    ids = pl.Series([uuid.UUID(int=1), uuid.UUID(int=1)], dtype=pl.Object)
    assert users_of(pl.DataFrame({"user": ids, "time": TIMES})) == [str(uuid.UUID(int=1))] * 2


def test_the_longest_integers_of_duckdb_keep_every_digit():
    id = str(2**127 - 7)
    assert users_of(duckdb.sql(f"select {id}::hugeint as user, '2026-01-05' as time")) == [id]


def test_an_index_that_is_also_a_column_is_read_once():
    frame = pd.DataFrame({"user": [0, 1], "time": TIMES}).rename_axis("user")
    assert users_of(frame) == [0, 1]


@pytest.mark.parametrize("column", ["time", "month"])
def test_periods_of_pandas_get_a_warning(column):
    frame = pd.DataFrame({"user": "ann", "time": pd.to_datetime(TIMES)})
    frame[column] = frame["time"].dt.to_period("h")
    with pytest.raises(stepdex.InputError, match=f'"{column}" has periods'):
        stepdex.load(frame, strict=True)


def test_a_duration_of_numpy_keeps_its_unit():
    index = stepdex.load(pd.DataFrame({"user": "ann", "time": TIMES, "event": ["a", "b"]}))
    for window, converted in [(np.timedelta64(1, "h"), 1), (np.timedelta64(3600, "ns"), 0)]:
        assert index.funnel(["a", "b"], window=window)["steps"][1]["count"] == converted


def test_a_mask_or_a_whole_frame_is_no_list_of_ids(path):
    frame = pd.DataFrame({"user": [1, 3], "time": TIMES})
    stepdex.build(frame, path)
    for users in [frame["user"] == 3, frame[["user"]], pl.from_pandas(frame)]:
        with pytest.raises(TypeError, match="not bool|one of its columns"):
            stepdex.delete(path, users=users, missing_ok=True)
    assert stepdex.open(path).count()["users"] == 2


def test_an_index_that_was_removed_and_built_again_is_another(path):
    stepdex.build(pd.DataFrame({"user": "ann", "time": TIMES}), path)
    old = stepdex.open(path)
    shutil.rmtree(path)
    stepdex.build(pd.DataFrame({"user": "bo", "time": TIMES}), path)
    assert (old.is_current(), stepdex.open(path).is_current()) == (False, True)


def test_mixed_objects_in_pandas_each_keep_their_meaning():
    times = [
        datetime.date(2026, 1, 5),
        datetime.datetime(2026, 1, 5, 10),
        pd.Timestamp("2026-01-05 11:00", tz="Asia/Tokyo"),
    ]
    log = pd.DataFrame({"user": [1, "a", 1.0], "time": times, "x": [True, "no", None]})
    table = stepdex.load(log, tz="Asia/Tokyo", strict=True).export().to_pandas()
    assert list(table.user) == ["1", "1", "a"]
    assert list(table.time.dt.tz_convert("Asia/Tokyo").dt.hour) == [0, 11, 10]
    assert list(table.x.dropna()) == ["true", "no"]
    assert list(log.user) == [1, "a", 1.0]


def test_floats_of_any_size_come_back_as_floats():
    floats = [0.1 + 0.2 - 0.3, 1e-5, 1.5, 2e15, -3e300]
    log = pd.DataFrame({"user": "a", "time": TIMES[0], "x": floats})
    assert stepdex.load(log).export().to_arrow()["x"].to_pylist() == floats


@pytest.mark.parametrize(
    ("columns", "fault"),
    [
        ({"time": TIMES, "id": [2**60, None]}, "looks rounded"),
        ({"time": np.float32([1767312001, 1767312050]), "id": [1, 2]}, "32-bit floats"),
    ],
)
def test_floats_that_have_lost_digits_get_a_warning(columns, fault):
    with pytest.raises(stepdex.InputError, match=fault):
        stepdex.load(pd.DataFrame({"user": "a", **columns}), event_id="id", strict=True)


def test_keywords_take_the_scalars_of_numpy_and_steps_no_set():
    index = stepdex.load(pd.DataFrame({"user": "a", "time": TIMES, "event": ["a", "b"]}))
    assert index.count(from_=np.datetime64("2026-01-05T09:10"))["events"] == 1
    assert index.count(before=np.datetime64("9999"))["events"] == 2
    assert len(index.audience("true", list=np.True_)["rows"]) == 1
    with pytest.raises(stepdex.QueryError, match="NaT"):
        index.funnel(["a", "b"], window=np.timedelta64("NaT", "ns"))
    with pytest.raises(TypeError, match="not a set"):
        index.funnel({"a", "b"})
