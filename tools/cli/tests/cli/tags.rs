use std::collections::BTreeSet;
use std::fs;

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, step_counts};

/// Dee has no events, and Cy no tags.
const MEMBERS: &str = "user_id,tier,age\nann,gold,031\nbob,silver,\ndee,gold,58\n";
const EXPORTED: &str = r#"{"user":"ann","tags":{"age":"031","tier":"gold"}}
{"user":"bob","tags":{"tier":"silver"}}
{"user":"dee","tags":{"age":"58","tier":"gold"}}
"#;
const LOAD: &str = "tags load idx --theme people --date 2026-01-05";

fn with_tags() -> Sandbox {
    let sandbox = Sandbox::with_index();
    sandbox.write("members.csv", MEMBERS);
    sandbox.ok(&format!("{LOAD} members.csv"));
    sandbox
}

fn users(sandbox: &Sandbox, arguments: &str) -> Value {
    sandbox.json(&format!("audience idx {arguments}"))["users"].take()
}

#[test]
fn wide_long_and_map_tables_give_the_same_tags() {
    let sandbox = with_tags();
    assert_eq!(sandbox.ok("tags export idx --format jsonl"), EXPORTED);
    let long = "uid,tag,weight\ndee,age,58\nann,tier,gold\nbob,tier,silver\nann,age,031\n\
                dee,tier,gold\nann,tier,gold\nbob,age,\n";
    let hive = "ann\x01tier\x03gold\x02age\x03031\nbob\x01tier\x03silver\ndee\x01age\x0358\x02tier\x03gold\n";
    let tables = [
        ("long.csv", long, "--name-column tag --value-column weight"),
        ("map.jsonl", EXPORTED, ""),
        ("map.jsonl", EXPORTED, "--map-column tags"),
        ("map.csv", &sandbox.ok("tags export idx"), ""),
        ("000000_0", hive, "--columns uid,labels"),
    ];
    for (name, text, flags) in tables {
        sandbox.ok("tags drop idx --theme people");
        sandbox.write(name, text);
        sandbox.ok(&format!("{LOAD} {name} {flags}"));
        assert_eq!(sandbox.ok("tags export idx --format jsonl"), EXPORTED, "{name} {flags}");
    }
}

#[test]
fn a_load_reads_only_the_partition_of_its_theme_and_date() {
    let sandbox = Sandbox::with_index();
    let partitions =
        [("people", "20260104", "a"), ("people", "20260105", "b"), ("risk", "20260105", "c")];
    for (theme, date, tier) in partitions {
        let folder = format!("table/type={theme}/dt={date}/region=north");
        fs::create_dir_all(sandbox.path(&folder)).unwrap();
        sandbox.write(&format!("{folder}/part.csv"), &format!("uid,tier\nann,{tier}\n"));
    }
    sandbox.ok(&format!("{LOAD} table"));
    assert_eq!(sandbox.json("user idx ann")["tags"], json!({"region": "north", "tier": "b"}));
    sandbox.fails("tags load idx table --theme people --date 2026-01-06", 1, "but not 2026-01-06");
}

#[test]
fn an_empty_file_replaces_neither_a_snapshot_nor_a_batch() {
    let sandbox = with_tags();
    sandbox.write("vip.csv", "uid,vip\nann,1\n");
    sandbox.write("late.csv", "user,time,event\nann,2026-03-01,pay\n");
    sandbox.write("empty.csv", "");
    sandbox.ok("tags load idx vip.csv --theme t --date 2026-01-05");
    sandbox.ok("append idx late.csv --batch late --user user --time time --event event");
    let files = sandbox.files("idx");
    sandbox.fails("tags load idx empty.csv --theme t --date 2026-01-05", 1, "no tags to replace");
    sandbox.fails("append idx empty.csv --batch late", 1, "no events to replace the batch");
    assert_eq!(sandbox.files("idx"), files);
}

#[test]
fn bad_tables_name_their_line_and_change_nothing() {
    let sandbox = with_tags();
    let files = sandbox.files("idx");
    let cases = [
        (
            "uid,vip\neve,1\nann,0\neve,2\n",
            "",
            r#"bad.csv line 4: the user "eve" has "2" for the tag "vip", but "1" at bad.csv line 2"#,
        ),
        ("uid,vip\nann,1\n,2\n", "", "bad.csv line 3: the row has no user"),
        ("uid,did,vip\nann,,1\n,,2\n", "--user uid --device did", "line 3: the row has neither"),
        (
            "uid,tier\nann,x\n",
            "",
            r#"bad.csv line 2: the tag "tier" belongs to the theme "people""#,
        ),
        (
            "uid,k,v\nann,,1\n",
            "--name-column k --value-column v",
            "line 2: the row has a value but",
        ),
        ("uid,k,v\nann,a,1\n", "--name-column key", r#"there is no column "key""#),
        ("uid,m\nann,a:1\n", "--map-column m", r#"line 2: "a:1" is not a map"#),
        ("uid,m\nann,\"{\"\"a\"\":1,\"\"a\"\":2}\"\n", "", r#"line 2: the user "ann" has "2""#),
    ];
    for (table, flags, words) in cases {
        sandbox.write("bad.csv", table);
        for memory in ["1GiB", "1B"] {
            let line =
                format!("tags load idx bad.csv --theme t --date 2026-01-05 --memory {memory}");
            sandbox.fails(&format!("{line} {flags}"), 1, words);
            assert_eq!(sandbox.files("idx"), files, "{table}");
        }
    }
}

#[test]
fn queries_take_audiences_and_tags() {
    let sandbox = with_tags();
    assert_eq!(users(&sandbox, "true"), 4);
    assert_eq!(users(&sandbox, "'tag.tier = gold and not did(pay)'"), 1);
    assert_eq!(users(&sandbox, "'not tag.age < 40'"), 1);
    let funnel = sandbox.json("funnel idx home pay --window 1h --audience tag.tier --by tag.tier");
    assert_eq!(step_counts(&funnel), [2, 1]);
    assert_eq!(funnel["groups"][1]["key"], json!(["silver"]));
    let listed = sandbox.ok("funnel idx home item --list reached:1 --with tag.age --format csv");
    assert_eq!(listed, "user,depth,tag.age\nann,2,031\nbob,2,\ncy,1,\n");
    assert_eq!(sandbox.ok("export idx --audience 'tag.tier = silver'").lines().count(), 4);
    sandbox.fails("count idx --by tag.teir", 2, r#"no tag "teir"; did you mean "tier"?"#);
    sandbox.fails("audience idx did(pya) --strict", 1, r#"no event is named "pya""#);
}

#[test]
fn a_query_reads_the_snapshot_of_its_day() {
    let sandbox = with_tags();
    sandbox.write("later.csv", "uid,tier\nbob,gold\n");
    sandbox.ok("tags load idx later.csv --theme people --date 2026-01-07");
    let gold = |flags: &str| users(&sandbox, &format!("'tag.tier = gold' {flags}"));
    let days =
        ["", "--from 2026-01-06", "--from 2026-01-06 --as-of 20260107", "--as-of 2025-01-01"];
    assert_eq!(days.map(gold), [1, 2, 1, 2]);
    sandbox.fails("audience idx tag.tier --as-of 2025-01-01 --strict", 1, "of 2026-01-05 is used");
    sandbox.fails("audience idx tag.age --strict", 1, r#"nobody has the tag "age""#);
    assert_eq!(sandbox.json("tags list idx")["snapshots"][1]["users"], 1);
}

#[test]
fn tags_are_derived_and_saved() {
    let sandbox = Sandbox::with_index();
    let derive = "tags derive idx --theme use --date 2026-01-06 --last 2d";
    sandbox.fails(&format!("{derive} --tag n=count(pya) --strict"), 1, "pya");
    assert_eq!(sandbox.json("tags list idx")["snapshots"], json!([]));
    sandbox.ok(&format!(
        "{derive} --tag spend=sum(price) --tag days=active_days() --tag online=session_seconds()"
    ));
    let bob = json!({"days": "2", "online": "120", "spend": "0.4"});
    let profiles = sandbox.ok("user idx cy bob --format json");
    let tags = profiles.lines().map(|line| line.parse::<Value>().unwrap()["tags"].take());
    assert_eq!(Vec::from_iter(tags), [json!({}), bob]);

    sandbox.ok("funnel idx home pay --window 1h --list dropped:1 --save-tag lost");
    assert_eq!(sandbox.ok("audience idx tag.lost --list --format csv"), "user\nbob\ncy\n");
    sandbox.ok("audience idx 'tag.lost and did(pay)' --save-tag lost");
    assert_eq!(sandbox.ok("audience idx tag.lost --list --format csv"), "user\nbob\n");
    sandbox.fails("funnel idx home --save-tag x", 2, "needs --list");
}

#[test]
fn erasure_leaves_no_byte_of_a_user_who_had_only_tags() {
    let sandbox = with_tags();
    sandbox.write("mail.csv", "uid,email\nzoltan,secret@example.org\nann,a@example.org\n");
    sandbox.ok("tags load idx mail.csv --theme contact --date 2026-01-05");
    let is_stored = |text: &str| {
        let read = |name: &String| fs::read(sandbox.path("idx").join(name)).unwrap();
        sandbox.files("idx").iter().any(|name| String::from_utf8_lossy(&read(name)).contains(text))
    };
    assert_eq!(["zoltan", "secret"].map(is_stored), [true; 2]);
    assert_eq!(sandbox.json("delete idx --user zoltan")["users_untagged"], 1);
    sandbox.fails("user idx zoltan", 1, "no user");
    sandbox.ok("compact idx");
    assert_eq!(["zoltan", "secret"].map(is_stored), [false; 2]);
    sandbox.ok("verify idx");
    assert_eq!(users(&sandbox, "true"), 4);
}

#[test]
fn a_devices_tags_go_to_its_user_of_that_day() {
    let sandbox = Sandbox::new();
    let log = "uid,cookie,ts\nann,tablet,2026-01-01\nann,phone,2026-01-02\nbob,tablet,2026-01-04\n";
    sandbox.write("visits.csv", log);
    sandbox.ok("build visits.csv -o idx --device cookie --shards 3");
    sandbox.write("seen.csv", "cookie,os,risk\nphone,ios,\ntablet,android,1\nann,linux,\n");
    let exported = |date: &str, memory: &str| {
        let snapshot = format!("--theme t --date {date} --memory {memory}");
        sandbox.ok(&format!("tags load idx seen.csv --device cookie {snapshot}"));
        let text = sandbox.ok(&format!("tags export idx --format jsonl --as-of {date}"));
        text.lines().map(str::to_owned).collect::<BTreeSet<_>>()
    };
    let unlinked = r#"{"user":"ann","anonymous":true,"tags":{"os":"linux"}}"#;
    let early = [r#"{"user":"ann","tags":{"os":"ios","risk":"1"}}"#, unlinked];
    let late = [
        r#"{"user":"ann","tags":{"os":"ios"}}"#,
        r#"{"user":"bob","tags":{"os":"android","risk":"1"}}"#,
        unlinked,
    ];
    for memory in ["1GiB", "1B"] {
        assert_eq!(exported("2026-01-03", memory), early.map(str::to_owned).into());
        assert_eq!(exported("2026-01-04", memory), late.map(str::to_owned).into());
    }
    sandbox.ok("compact idx --shards 2");
    sandbox.ok("verify idx");
    assert_eq!(users(&sandbox, "tag.os"), 3);

    sandbox.write("seen.csv", "cookie,os\ntablet,a\nphone,b\ntablet,c\n");
    let line = "tags load idx seen.csv --device cookie --theme t --date 2026-01-03";
    sandbox.fails(line, 1, r#"line 4: the device "tablet" has "c""#);

    sandbox.write("seen.csv", "User ID,cookie,os\nbob,tablet,a\n");
    sandbox.ok("tags drop idx --theme t");
    sandbox.fails(&format!("{line} --strict"), 1, "if that is the user, pass --user");
    sandbox.ok(&format!("{line} --user 'User ID' --strict"));
    assert_eq!(
        sandbox.ok("tags export idx --format jsonl --as-of 2026-01-03").trim(),
        r#"{"user":"bob","tags":{"os":"a"}}"#
    );
}

#[test]
fn tags_that_a_later_sign_in_leaves_behind_get_a_warning() {
    for shards in [1, 3] {
        let sandbox = Sandbox::new();
        let visits = String::from_iter((0..1000).map(|n| format!(",d{n},2026-01-01\n")));
        sandbox.write("visits.csv", &format!("uid,cookie,ts\nann,phone,2026-01-01\n{visits}"));
        sandbox.ok(&format!("build visits.csv -o idx --device cookie --shards {shards}"));
        let arms = String::from_iter((0..1000).map(|n| format!("d{n},{},\n", n % 2)));
        sandbox.write("arms.csv", &format!("cookie,arm,plan\nphone,0,pro\n{arms}"));
        let load = "tags load idx arms.csv --device cookie --theme test --date 2026-01-01";
        let count = "count idx --by tag.arm --strict";
        sandbox.ok(load);
        sandbox.ok(count);

        let sign_ins = (0..1000).step_by(19).map(|n| format!("u{n},d{n},2026-01-02\n"));
        sandbox.write("later.csv", &format!("uid,cookie,ts\n{}", String::from_iter(sign_ins)));
        sandbox.ok("append idx later.csv");
        sandbox.fails(count, 1, "have signed in since the 2026-01-01 snapshot");
        sandbox.ok("count idx --by tag.plan --strict");
        sandbox.ok(load);
        sandbox.ok(count);
    }
}
