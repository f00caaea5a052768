//! Patterns that reach the command as they were typed, as they do on Windows.

use std::fs;

use crate::sandbox::Sandbox;

/// Each file has twice the events of the one before, so a count tells which were read.
fn with_logs() -> Sandbox {
    let sandbox = Sandbox::new();
    let names = ["a.csv", "b.csv", "old/c.csv", ".draft.csv", ".trash/d.csv", "old/[c].csv"];
    for (at, name) in names.iter().chain(&["_temporary/0/e.csv"]).enumerate() {
        let path = sandbox.path("logs").join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        let rows = format!("u{at},2026-01-05T09:00:00Z,home\n").repeat(1 << at);
        fs::write(path, format!("user_id,ts,event\n{rows}")).unwrap();
    }
    sandbox
}

#[test]
fn a_pattern_reads_each_file_that_it_matches_once() {
    let sandbox = with_logs();
    for (pattern, events) in [
        ("logs/*.csv", 1 + 2),
        ("./logs/?.csv", 1 + 2),
        ("logs/[b-z].csv", 2),
        ("l*s/*", 1 + 2 + 4 + 32),
        ("logs/**", 1 + 2 + 4 + 32),
        ("logs/**/?.csv", 1 + 2 + 4),
        ("logs/.trash/*.csv", 16),
        ("logs/.d*", 8),
        ("logs/_temporary/*/*.csv", 64),
        ("logs/old/[c].csv", 32),
    ] {
        assert_eq!(sandbox.json(&format!("count {pattern}"))["events"], events, "{pattern}");
    }
}

#[test]
fn every_command_that_takes_several_files_takes_a_pattern() {
    let sandbox = with_logs();
    sandbox.ok("build logs/*.csv -o idx --shards 2");
    sandbox.ok("append idx logs/old/*.csv");
    sandbox.write("tags-1.csv", "user,tier\nu0,gold\n");
    sandbox.write("tags-2.csv", "user,tier\nu1,gold\n");
    let loaded = sandbox.json("tags load idx tags-*.csv --theme crm --date 2026-01-08");
    assert_eq!(loaded["users_tagged"], 2);

    sandbox.write("count.json", r#"{"kind": "count"}"#);
    for shard in 0..2 {
        let partial = sandbox.ok(&format!("query idx count.json --shard {shard} --partial"));
        sandbox.write(&format!("part-{shard}.json"), &partial);
    }
    assert!(sandbox.ok("merge idx part-*.json").starts_with(r#"{"events":39,"#));
}

#[test]
fn a_pattern_that_is_wrong_or_matches_nothing_is_an_error() {
    let sandbox = with_logs();
    sandbox.fails("build logs/*.csv logs/*.tsv -o idx", 1, "logs/*.tsv: no file matches");
    sandbox.fails("build logs/[a.csv -o idx", 2, "logs/[a.csv: invalid range pattern");
    assert!(!sandbox.path("idx").exists());
}
