"""Threads, signals and forks. A failure here may be a hang, so each runs in a child."""

import subprocess
import sys
import textwrap


def run(program, *arguments):
    command = [sys.executable, "-c", textwrap.dedent(program), *map(str, arguments)]
    return subprocess.check_output(command, text=True, timeout=120)


def test_other_threads_run_during_a_build(small, tmp_path):
    program = """
        import os, pathlib, sys, threading, stepdex
        log, pipe = map(pathlib.Path, sys.argv[1:])
        os.mkfifo(pipe)
        # Its write cannot begin before the build has opened the pipe.
        threading.Thread(target=pipe.write_bytes, args=[log.read_bytes()]).start()
        print(stepdex.load(pipe).count()["events"])
    """
    assert run(program, small, tmp_path / "pipe") == "5\n"


def test_ctrl_c_stops_an_endless_append_and_changes_nothing(small, path):
    program = """
        import itertools, os, signal, sys, pyarrow.csv, stepdex
        log, path = sys.argv[1:]
        signal.signal(signal.SIGINT, signal.default_int_handler)
        stepdex.build(log, path)
        files, table = os.listdir(path), pyarrow.csv.read_csv(log)

        def endless():
            for number in itertools.count():
                if number == 10:
                    os.kill(os.getpid(), signal.SIGINT)
                yield from table.to_batches()

        try:
            stepdex.append(pyarrow.RecordBatchReader.from_batches(table.schema, endless()), path)
        except KeyboardInterrupt:
            print(stepdex.open(path).count()["events"], os.listdir(path) == files)
    """
    assert run(program, small, path) == "5 True\n"


def test_a_signal_handler_can_stop_a_query():
    program = """
        import collections, signal, pyarrow, stepdex
        times = range(1_800_000_000, 1_800_050_000)
        index = stepdex.load(pyarrow.table({"user": ["ann"] * len(times), "time": times}))
        places = collections.Counter()

        def on_alarm(_, frame):
            # Only a call that lets handlers run is found at one instruction again and again.
            places[frame.f_code, frame.f_lasti] += 1
            if frame.f_code.co_name == "query" and places[frame.f_code, frame.f_lasti] == 2:
                signal.setitimer(signal.ITIMER_REAL, 0)
                raise KeyboardInterrupt

        signal.signal(signal.SIGALRM, on_alarm)
        signal.setitimer(signal.ITIMER_REAL, 0.005, 0.005)
        try:
            index.funnel(["true"] * 64, count="attempts")
        except KeyboardInterrupt:
            print("stopped", index.count()["events"])
    """
    assert run(program) == "stopped 50000\n"


def test_threads_and_forked_children_share_an_index(shop_path):
    program = """
        import concurrent.futures, multiprocessing, sys, stepdex
        index = stepdex.open(sys.argv[1])

        def events(_):
            return index.count(by="os", timeout=60)["events"]

        with concurrent.futures.ThreadPoolExecutor(4) as threads:
            print(set(threads.map(events, range(16))))
        with multiprocessing.get_context("fork").Pool(2) as children:
            print(set(children.map_async(events, range(4)).get(60)))
    """
    assert run(program, shop_path) == "{4094}\n{4094}\n"


def test_unread_exports_hold_up_neither_queries_nor_the_exit(shop_path):
    program = """
        import sys, stepdex
        index = stepdex.open(sys.argv[1], threads=1)
        streams = [index.export().__arrow_c_stream__() for _ in range(3)]
        print(index.count()["events"])
    """
    assert run(program, shop_path) == "4094\n"
