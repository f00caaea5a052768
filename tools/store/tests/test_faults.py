"""Races and a failing store give a retry or a clear error, and never a damaged index."""

import os
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pyarrow as pa
import pytest
import stepdex
from s3_proxy import Exchange

BEFORE, AFTER = 2000, 4094
MANIFEST, SEGMENT = "PUT .*/manifest-", r"PUT .*\.seg"


def answer(status):
    return lambda exchange: exchange.reply(status)


def applied(fault):
    """The store does as it was asked, and the client does not learn of it."""
    return lambda exchange: (exchange.apply(), fault(exchange))


def hang_up(_exchange):
    pass


def cut_short(exchange):
    status, headers, body = exchange.apply()
    exchange.reply(status, headers, body[: len(body) // 2])


FAULTS = {"503": answer(503), "hang-up": hang_up, "reset": Exchange.reset, "stall": Exchange.stall}
FAULTS["idle"] = lambda exchange: exchange.refuse(400, "RequestTimeout")
FAULTS |= {f"applied-{name}": applied(fault) for name, fault in FAULTS.items()}


@pytest.fixture(autouse=True)
def impatience(monkeypatch):
    monkeypatch.setenv("STEPDEX_S3_TIMEOUT", "2s")
    monkeypatch.setenv("STEPDEX_S3_RETRIES", "2")


def events(url):
    index = stepdex.open(url)
    assert index.verify()["events"] == index.count()["events"]
    return index.count()["events"]


@pytest.mark.parametrize("fault", FAULTS)
def test_a_passing_fault_in_any_request_is_retried(fault, proxy, s3, built, weeks):
    for pattern in [SEGMENT, MANIFEST, r"GET .*\.seg", "GET .*list-type", "DELETE .*/manifest-"]:
        proxy.spoil(pattern, FAULTS[fault])
    assert stepdex.append(weeks[1], built)["generation"] == 2
    assert not proxy.faults
    assert events(built) == AFTER
    assert len(s3.sizes(built)) == stepdex.open(built).verify()["files"] + 1


def test_an_error_shows_no_credentials(proxy, built):
    echo = "<AWSAccessKeyId>dummy-key</AWSAccessKeyId><Token-0>dummy-token</Token-0>"
    proxy.spoil("GET", lambda exchange: exchange.refuse(400, "ExpiredToken", echo))
    with pytest.raises(OSError, match="ExpiredToken: No.$") as raised:
        stepdex.open(built)
    assert "dummy" not in str(raised.value)


@pytest.mark.skipif(not os.path.isdir("/proc/self"), reason="it counts through /proc")
def test_rotating_credentials_leaves_no_threads_or_connections(built, monkeypatch):
    def held_after(rotations):
        for token in rotations:
            monkeypatch.setenv("AWS_SESSION_TOKEN", f"dummy-{token}")
            # The server knows no tokens, but a client and a connection are made all the same.
            with suppress(OSError):
                stepdex.open(built)
        return len(os.listdir("/proc/self/task")) + len(os.listdir("/proc/self/fd"))

    assert held_after(range(10)) + 20 > held_after(range(10, 60))


def test_a_409_is_not_taken_for_a_lost_race(proxy, built, weeks):
    proxy.spoil(MANIFEST, answer(409))
    stepdex.append(weeks[1], built)
    assert not proxy.faults
    assert events(built) == AFTER


def test_a_body_that_is_cut_short_is_resumed(proxy, built):
    proxy.spoil(r"GET .*\.seg", cut_short, times=2)
    assert stepdex.open(built).count()["events"] == BEFORE
    assert not proxy.faults


@pytest.mark.parametrize("fault", ["503", "stall"])
def test_a_store_that_stays_down_fails_a_query_and_spoils_no_later_one(fault, proxy, built):
    index = stepdex.open(built)
    proxy.spoil(r"GET .*\.seg", FAULTS[fault], times=100)
    with pytest.raises(OSError, match=rf"{built}/1-.*\.seg: .*(503|timed out)"):
        index.count()
    proxy.heal()
    assert index.count()["events"] == BEFORE


def test_a_write_that_fails_before_its_commit_takes_its_files_back(proxy, s3, built, weeks):
    files = s3.sizes(built)
    proxy.spoil(SEGMENT, Exchange.forward)
    proxy.spoil(SEGMENT, answer(500), times=100)
    with pytest.raises(OSError, match="500"):
        stepdex.append(weeks[1], built)
    assert s3.sizes(built) == files
    assert events(built) == BEFORE


@pytest.mark.parametrize("lands", ["at once", "late", "never"])
def test_a_commit_of_unknown_outcome_deletes_nothing(lands, proxy, built, weeks):
    held = []

    def go_dark(exchange):
        held.append(exchange)
        if lands == "at once":
            exchange.apply()
        proxy.spoil("PUT|GET|HEAD", answer(503), times=1000)

    proxy.spoil(MANIFEST, go_dark)
    with pytest.raises(OSError, match="may or may not have landed"):
        stepdex.append(weeks[1], built, batch="second")
    proxy.heal()
    assert not proxy.seen(r"DELETE .*/(manifest|\d+)-")

    if lands == "late":
        held[0].apply()
    assert events(built) == (BEFORE if lands == "never" else AFTER)
    stepdex.append(weeks[1], built, batch="second", allow_duplicates=True)
    assert events(built) == AFTER


def test_a_delete_that_arrives_late_takes_nothing_from_the_next_writer(proxy, built, weeks):
    held = []
    proxy.spoil(SEGMENT, Exchange.forward)
    proxy.spoil(SEGMENT, answer(403))
    proxy.spoil(r"DELETE .*\.seg", held.append)
    with pytest.raises(PermissionError):
        stepdex.append(weeks[1], built)
    stepdex.append(weeks[1], built)
    assert held[0].apply()[0] == 204
    assert events(built) == AFTER


def test_of_writers_that_commit_at_once_exactly_one_lands(proxy, s3, built, weeks, monkeypatch):
    monkeypatch.delenv("STEPDEX_S3_TIMEOUT")
    together = threading.Barrier(4, timeout=25)
    proxy.spoil(MANIFEST, lambda exchange: (together.wait(), exchange.forward()), times=4)
    with ThreadPoolExecutor(4) as pool:
        writers = [pool.submit(stepdex.append, weeks[1], built) for _ in range(4)]
    failures = [type(writer.exception()) for writer in writers if writer.exception()]
    assert failures == [stepdex.ConflictError] * 3
    assert events(built) == AFTER
    assert len(s3.sizes(built)) == stepdex.open(built).verify()["files"] + 1


def test_an_index_is_not_built_under_the_key_of_a_log(s3, url, weeks):
    s3.put(f"{url}/log.csv", b"user,time\nann,1\n")
    with pytest.raises(OSError, match="this is an object"):
        stepdex.build(weeks[0], f"{url}/log.csv")
    assert len(s3.sizes(url)) == 1


def test_a_store_that_ignores_the_condition_is_not_written_to(proxy, s3, url, weeks):
    def overwrite(exchange):
        s3.put("s3:/" + exchange.path, exchange.body)
        exchange.reply(200, [("ETag", '"1"'), ("Content-Length", "0")])

    proxy.spoil("PUT", overwrite, times=100)
    with pytest.raises(OSError, match="ignores If-None-Match"):
        stepdex.build(weeks[0], url)
    assert s3.sizes(url) == {}


def test_input_that_is_replaced_while_it_is_read_is_refused(proxy, s3, url, weeks):
    s3.put(log := f"{url}/log.csv", weeks[0].read_bytes())
    proxy.spoil("GET .*csv", lambda it: (s3.put(log, weeks[1].read_bytes()), it.forward()))
    with pytest.raises(OSError, match="replaced while it was being read"):
        stepdex.load(log)


def test_a_snapshot_that_a_compaction_has_removed_is_a_conflict(built):
    old = stepdex.open(built)
    stepdex.compact(built, shards=1)
    with pytest.raises(stepdex.ConflictError, match="try again"):
        old.count()


def deny_what_is_missing(exchange):
    """As S3 does to a caller who may list only a prefix."""
    status, headers, body = exchange.apply()
    exchange.reply(403) if status == 404 else exchange.reply(status, headers, body)


def test_a_key_that_is_denied_is_missing_only_if_it_is_not_listed(proxy, built):
    old = stepdex.open(built)
    proxy.spoil(r"GET .*\.seg", answer(403), times=100)
    with pytest.raises(PermissionError):
        old.count()
    proxy.heal()
    stepdex.compact(built, shards=1)
    proxy.spoil("GET|HEAD", deny_what_is_missing, times=100)
    with pytest.raises(stepdex.ConflictError, match="try again"):
        old.count()


@pytest.mark.filterwarnings("ignore::stepdex.StepdexWarning")
def test_a_race_is_lost_though_the_winners_manifest_is_gone_and_denied(
    proxy, built, weeks, monkeypatch
):
    monkeypatch.delenv("STEPDEX_S3_TIMEOUT")

    def overtake(exchange):
        for user in ["ann", "bob"]:
            stepdex.append(
                pa.table({"user_id": [user], "ts": ["2026-02-01"], "event": ["A"]}), built
            )
        proxy.spoil("GET|HEAD", deny_what_is_missing, times=100)
        exchange.reply(412)

    proxy.spoil(MANIFEST, overtake)
    with pytest.raises(stepdex.ConflictError, match="another writer committed first"):
        stepdex.append(weeks[1], built)
    assert events(built) == BEFORE + 2
