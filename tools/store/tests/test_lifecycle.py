"""An index in S3 behaves as one in a directory does."""

import gzip
import json
import multiprocessing
import random
import socket
import subprocess
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit
from urllib.request import urlopen

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import stepdex
from s3_server import BUCKET

USER = "7480969500609231667"


def answers(index):
    results = [
        index.funnel(["home", "search", "item", "pay"], window="1h", by="os"),
        index.sessions(by="city"),
        index.retention(period="day"),
        index.paths("home"),
        index.count(by="event", sum="price"),
        index.audience(list=True),
        index.export(),
    ]
    return [pa.table(result).to_pylist() for result in results]


def test_every_write_leaves_the_answers_that_it_does_in_a_directory(s3, url, weeks, tmp_path, cli):
    writes = [
        lambda at: cli("build", weeks[0], "-o", at, "--shards", 3),
        lambda at: cli("append", at, weeks[1], "--batch", "second"),
        lambda at: cli("delete", at, "--user", USER),
        lambda at: cli("compact", at),
        lambda at: stepdex.delete(at, batch="second"),
        lambda at: stepdex.append(weeks[1], at),
        lambda at: stepdex.build(weeks, at, overwrite=True),
        lambda at: stepdex.compact(at, shards=2),
    ]
    local = tmp_path / "local.idx"
    for write in writes:
        assert write(url) == write(local)
        assert answers(stepdex.open(url)) == answers(stepdex.open(local))
        assert (
            cli("count", url, "--by", "os")["groups"] == cli("count", local, "--by", "os")["groups"]
        )
        assert cli("verify", url) == cli("verify", local)
        assert len(s3.sizes(url)) == len(list(local.iterdir()))


def test_tags_links_and_every_reading_command_take_urls(s3, url, tmp_path, cli):
    files = {
        "log.csv": "user,device,time,event\n,d1,2026-01-01 09:00,A\nbo,d2,2026-01-02 09:00,B\n",
        "more.csv": "user,device,time,event\n,d3,2026-01-03 09:00,A\n",
        "tags.csv": "user,tier\nann,gold\n",
    }
    for number, user in [(1, "ann"), (3, "cy"), (4, "di"), (5, "ed")]:
        files[f"{user}.csv"] = f"user,device,start,end\n{user},d{number},2026-01-01,\n"
    for name, text in files.items():
        s3.put(f"{url}/{name}", text.encode())
        (tmp_path / name).write_text(text)

    def outputs(at):
        index, day = f"{at}/index", {"date": "2026-01-02"}
        snapshot = ["--date", day["date"], "--theme"]
        yield cli(
            "build", f"{at}/log.csv", "-o", index, "--device", "device", "--id-map", f"{at}/ann.csv"
        )
        yield stepdex.append(f"{at}/more.csv", index, id_map=f"{at}/cy.csv")
        yield cli("append", index, "--id-map", f"{at}/di.csv")
        yield stepdex.append(None, index, id_map=f"{at}/ed.csv")
        yield cli("tags", "load", index, f"{at}/tags.csv", *snapshot, "crm")
        yield stepdex.load_tags(f"{at}/tags.csv", index, theme="crm", **day)
        yield cli("tags", "derive", index, *snapshot, "use", "--tag", "n=count(A)")
        yield stepdex.derive_tags(index, {"m": "count(B)"}, theme="more", **day)
        yield cli("audience", index, "tag.n = 1", "--list", "--save-tag", "kept")["users"]
        seen = {"kind": "audience", "expr": "tag.m is not null", "list": True}
        yield stepdex.save_tag(index, "seen", seen)
        yield cli.text("tags", "drop", index, "--theme", "use")
        yield stepdex.drop_tags(index, theme="more")
        yield cli("tags", "list", index)
        yield cli("user", index, "ann")
        yield cli("inspect", index)["columns"]
        yield stepdex.open(index).ids()
        yield stepdex.open(index).export_tags().to_arrow()
        for command in [["export"], ["tags", "export"], ["ids"]]:
            yield cli.text(*command, index)
        partial = cli.text("query", index, "--shard", 0, "--partial", input='{"kind": "count"}')
        yield json.loads(cli.text("merge", index, input=partial))["users"]

    assert list(outputs(url)) == list(outputs(tmp_path))
    assert [link["user"] for link in cli("ids", f"{url}/index")["links"]] == [
        "ann",
        "bo",
        "cy",
        "di",
        "ed",
    ]


@pytest.mark.parametrize("name", ["index", "log.csv"])
def test_the_command_serves_an_index_or_a_log_in_a_bucket(name, s3, url, weeks, cli):
    s3.put(f"{url}/log.csv", weeks[0].read_bytes())
    stepdex.build(weeks[0], f"{url}/index")
    command = [cli.program, "serve", f"{url}/{name}", "--listen", "127.0.0.1:0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            address = server.stdout.readline().strip()
            assert json.load(urlopen(f"{address}v1/query", b'{"kind": "count"}'))["events"] == 2000
        finally:
            server.terminate()


def test_an_index_can_be_copied_from_a_directory(s3, url, weeks, tmp_path):
    stepdex.build(weeks, local := tmp_path / "local.idx")
    for file in local.iterdir():
        s3.put(f"{url}/{file.name}", file.read_bytes())
    assert answers(stepdex.open(url.replace("s3:", "s3a:") + "/")) == answers(stepdex.open(local))


def test_a_partitioned_prefix_is_read_as_its_directory_is(s3, url, tmp_path):
    # Every event ties, so their order is that of the files.
    header, row = "user,time,event\n", "ann,2026-01-01 09:00,{}\n".format
    table = pa.table({"user": ["ann"], "time": ["2026-01-01 09:00"], "event": ["typed"]})
    pq.write_table(table, tmp_path / "typed")
    files = {
        "dt=1/site=a%2Fb c+é/0.csv": (header + row("plain")).encode(),
        "dt=1-late/0.csv.gz": gzip.compress((header + row("packed")).encode()),
        "dt=2/0.parquet": (tmp_path / "typed").read_bytes(),
        "dt=2/.0.parquet.crc": b"junk",
        "_temporary/0/0.csv": (header + row("unfinished")).encode(),
        "_SUCCESS": b"",
    }
    s3.put(f"{url}/log/dt=2/", b"")
    s3.put(f"{url}/log-old/0.csv", (header + row("other")).encode())
    for name, data in files.items():
        s3.put(f"{url}/log/{name}", data)
        (tmp_path / "log" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "log" / name).write_bytes(data)

    remote, local = (pa.table(stepdex.load(f"{at}/log").export()) for at in (url, tmp_path))
    assert remote == local
    assert remote["event"].to_pylist() == ["plain", "packed", "typed"]
    assert remote["site"].to_pylist() == ["a/b c+é", None, None]


def test_a_tables_log_is_heeded_from_its_root_and_from_inside(s3, url):
    for name in ("dt=1/old.csv", "dt=1/new.csv", "dt=2/0.csv"):
        s3.put(f"{url}/t/{name}", b"user,time\nann,2026-01-01 09:00\n")
    actions = [("remove", "dt=1/old.csv"), ("add", "dt=1/new.csv"), ("add", "dt=2/0.csv")]
    commit = "\n".join(json.dumps({action: {"path": path}}) for action, path in actions)
    s3.put(f"{url}/t/_delta_log/{0:020}.json", commit.encode())
    for place in (url, f"{url}/t", f"{url}/t/dt=1"):
        with pytest.raises(stepdex.InputError, match=f"{url}/t is a Delta table"):
            stepdex.load(place)
    assert pa.table(stepdex.load(f"{url}/t/dt=2").export()).num_rows == 1


def test_a_key_with_two_slashes_is_read_like_any_other(proxy, s3, url, weeks):
    # SeaweedFS keeps objects in folders, and so has no such keys. The proxy shows it one.
    def listing(exchange):
        body = exchange.apply()[2].replace(b"/twice/2.csv<", b"//2.csv<")
        exchange.reply(200, [], body.replace(b"/dot/3.csv<", b"/./3.csv<"))

    def second(exchange):
        body = weeks[1].read_bytes()
        whole = f"bytes 0-{len(body) - 1}/{len(body)}"
        headers = [("Content-Range", whole), ("Content-Length", len(body)), ("ETag", '"1"')]
        exchange.reply(206, [*headers, ("Last-Modified", exchange.date_time_string())], body)

    for name, week in [("1.csv", 0), ("twice/2.csv", 1), ("dot/3.csv", 1)]:
        s3.put(f"{url}/{name}", weeks[week].read_bytes())
    proxy.spoil("GET .*list-type", listing, times=10)
    proxy.spoil(r"GET .*\w//2.csv", second, times=10)
    assert stepdex.load(url).count()["events"] == 4094


def test_an_empty_object_says_so(s3, url):
    s3.put(f"{url}/log.csv", b"")
    with pytest.warns(stepdex.StepdexWarning, match="log.csv: the file is empty"):
        stepdex.load(f"{url}/log.csv")


def test_the_command_queries_a_log_in_a_bucket(s3, url, weeks, cli):
    s3.put(f"{url}/log.csv", weeks[0].read_bytes())
    assert cli("count", f"{url}/log.csv")["events"] == 2000


def test_files_larger_than_one_request_go_both_ways(s3, url):
    noise = random.Random(1)
    notes = [noise.randbytes(50_000).hex() for _ in range(100)]
    rows = "".join(f"ann,2026-01-01 09:00,A,{note}\n" for note in notes)
    s3.put(f"{url}/log.csv", f"user,time,event,note\n{rows}".encode())
    stepdex.build(f"{url}/log.csv", f"{url}/index")
    assert max(s3.sizes(f"{url}/index").values()) > 8 << 20
    assert pa.table(stepdex.open(f"{url}/index").export())["note"].to_pylist() == notes


def test_a_listing_is_followed_past_its_first_page(proxy, s3, url, weeks):
    def two_keys(exchange):
        # The query is signed, so the page is cut by asking again.
        fields = dict(parse_qsl(urlsplit(exchange.path).query))
        options = {"Bucket": BUCKET, "Prefix": fields["prefix"], "Delimiter": "/", "MaxKeys": 2}
        if token := fields.get("continuation-token"):
            options["ContinuationToken"] = token
        link = s3.client.generate_presigned_url("list_objects_v2", options)
        exchange.reply(200, [], urlopen(link).read())

    proxy.spoil("GET .*list-type", two_keys, times=1000)
    stepdex.build(weeks[0], url, shards=5)
    stepdex.build(weeks[0], url, overwrite=True)
    assert proxy.seen("GET .*continuation-token")
    assert len(s3.sizes(url)) == 2


def test_a_forked_child_fetches_for_an_index_that_it_inherits(built):
    index, context = stepdex.open(built), multiprocessing.get_context("fork")
    counts = context.Queue()
    child = context.Process(target=lambda: counts.put(index.count()["events"]), daemon=True)
    child.start()
    assert counts.get(timeout=60) == 2000
    child.join()


def test_a_build_keeps_out_of_a_prefix_that_holds_other_things(s3, url, weeks):
    s3.put(f"{url}/reports/may.txt", b"mine")
    with pytest.raises(stepdex.QueryError, match='is not an index, and holds "reports"'):
        stepdex.build(weeks[0], url)


def test_mistakes_are_named(url, weeks, monkeypatch):
    with pytest.raises(stepdex.DamagedError, match=f"{url}: there is no stepdex index here"):
        stepdex.open(url)
    with pytest.raises(stepdex.InputError, match="wildcards are not expanded"):
        stepdex.load(f"{url}/*.csv")
    with pytest.raises(stepdex.QueryError, match="pathlib drops a slash"):
        stepdex.build(weeks[0], Path(url))
    with pytest.raises(stepdex.QueryError, match="only s3:// URLs and plain paths"):
        stepdex.build(weeks[0], "hdfs://127.0.0.1/shop.idx")
    with pytest.raises(OSError, match="NoSuchBucket"):
        stepdex.open("s3://absent/shop.idx")

    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        for name, value, message in [
            ("AWS_SECRET_ACCESS_KEY", "wrong", "SignatureDoesNotMatch"),
            ("AWS_ENDPOINT_URL", f"http://127.0.0.1:{deaf.getsockname()[1]}", "refused"),
            ("AWS_ENDPOINT_URL", "127.0.0.1:8333", "starts with http://"),
            ("STEPDEX_CACHE_SIZE", "lots", "STEPDEX_CACHE_SIZE"),
            ("STEPDEX_S3_TIMEOUT", "soon", "STEPDEX_S3_TIMEOUT"),
        ]:
            with monkeypatch.context() as patch:
                patch.setenv(name, value)
                patch.setenv("STEPDEX_S3_RETRIES", "1")
                with pytest.raises((OSError, stepdex.QueryError), match=message):
                    stepdex.open(url)
