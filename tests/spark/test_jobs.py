"""The ready jobs."""

import json
import os
import shlex
import shutil
import subprocess
import sys
from urllib.request import urlopen

import pytest
from answers import exported
from stepdex.spark.__main__ import main

DAYS = ["2018-11-03", "2018-11-04", "2018-11-05"]
MODULE = [sys.executable, "-m", "stepdex.spark"]
OPTIONS = ["--master", "local[1]", "--conf", "spark.ui.enabled=false"]
OPTIONS += ["--driver-java-options", "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"]


@pytest.mark.filterwarnings("ignore:skipped")
def test_the_day_job_builds_appends_and_replaces(built, url, case, root, tmp_path):
    flags = ["--shards", "2", "--sequence", "sequence", "--tz", case["tz"]]
    # An embedded metastore serves one process at a time.
    shutil.copytree(
        root / "metastore", tmp_path / "metastore_db", ignore=shutil.ignore_patterns("*.lck")
    )
    script = subprocess.check_output([*MODULE, "script"], text=True).strip()
    submit = ["spark-submit", *OPTIONS, script, "day", "events", DAYS[0], url, *flags]
    assert json.loads(subprocess.check_output(submit, cwd=tmp_path))["generation"] == 1

    # These join the session that is running.
    for day in DAYS:
        main(["day", "events", day, url, *flags])
    assert exported(url) == exported(built)
    with pytest.raises(SystemExit, match="events has no rows with dt = 2018-12-25"):
        main(["day", "events", "2018-12-25", url])


def test_one_command_serves_until_it_is_told_to_stop(built, case, tmp_path):
    environment = os.environ | {"PYSPARK_SUBMIT_ARGS": shlex.join([*OPTIONS, "pyspark-shell"])}
    command = [*MODULE, "serve", built, "--listen", "127.0.0.1:0", "--timeout", "2m"]
    with subprocess.Popen(
        command, cwd=tmp_path, env=environment, stdout=subprocess.PIPE, text=True
    ) as job:
        try:
            url = job.stdout.readline().strip()
            answer = json.load(urlopen(f"{url}v1/query", b'{"kind": "count"}'))
        finally:
            job.terminate()
    assert (answer["events"], job.returncode) == (len(case["events"]), 0)
