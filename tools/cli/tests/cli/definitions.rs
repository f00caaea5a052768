//! `define`, `report`, and the flags that choose definitions.

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, step_counts};

const FILE: &str = r#"# Bob is a robot.
where = "os is null or os != android"
columns.system = "upper(os)"
events.look = "home or item"

[reports.buy]
kind = "funnel"
steps = ["look", "pay"]
before = 2026-01-06

[reports.systems]
kind = "count"
by = "system"
"#;

fn defined() -> Sandbox {
    let sandbox = Sandbox::with_index();
    sandbox.write("my.toml", FILE);
    assert_eq!(sandbox.json("define idx my.toml")["generation"], 2);
    sandbox
}

#[test]
fn definitions_are_stored_printed_and_removed() {
    let sandbox = defined();
    assert_eq!(sandbox.ok("define idx"), FILE);
    assert_eq!(
        sandbox.json("define idx")["events"],
        json!([{"name": "look", "expr": "home or item"}])
    );
    assert!(sandbox.ok("count idx").contains("standing filter os is null or os != android"));
    assert!(sandbox.run("count idx --format csv").stderr.contains("standing filter"));

    sandbox.write("slip.toml", "events.look = 'hoem'");
    sandbox.fails("define idx slip.toml --strict", 1, "slip.toml line 1");
    let rehearsal = sandbox.run("define idx slip.toml --dry-run");
    assert_eq!(rehearsal.code, Some(0));
    assert!(rehearsal.stderr.contains("lose the standing filter os is null or os != android"));
    sandbox.fails("define idx absent.toml", 1, "absent.toml");
    assert_eq!(sandbox.ok("define idx"), FILE);

    assert_eq!(sandbox.feed("define idx -", "where = 'pay'").code, Some(0));
    assert_eq!(sandbox.json("count idx")["events"], 2);
    sandbox.ok("define idx --clear");
    assert_eq!(
        (sandbox.ok("define idx"), &sandbox.json("count idx")["events"]),
        ("".into(), &json!(7))
    );
}

#[test]
fn a_call_can_use_other_definitions_or_none() {
    let sandbox = defined();
    sandbox.write("pay.toml", "where = 'pay'");
    let events = |line: &str| sandbox.json(line)["events"].clone();
    assert_eq!([events("count idx"), events("count idx --raw")], [4, 7]);
    assert_eq!(events("count idx --definitions pay.toml"), 2);
    assert_eq!(events("count log.csv --definitions my.toml --where look"), 3);
    assert_eq!(sandbox.ok("count idx --raw --print-query"), "{\"kind\":\"count\",\"raw\":true}\n");
    assert_eq!(sandbox.ok("export idx").lines().count(), 8);
    sandbox.fails("user idx bob", 1, "try --raw");
    assert_eq!(events("user idx bob --raw")[0]["event"], "home");
    assert_eq!(sandbox.json("inspect idx --keys event")["keys"][0]["value"], "look");

    for (flag, wanted) in [("--definitions pay.toml", 2), ("--raw", 7)] {
        let line = format!("query idx --shard 0 --partial {flag}");
        sandbox.write("part", &sandbox.feed(&line, r#"{"kind": "count"}"#).stdout);
        let merged: Value = sandbox.ok(&format!("merge idx part {flag}")).parse().unwrap();
        assert_eq!(merged["events"], wanted);
    }
    sandbox.ok("audience idx did(true) --definitions pay.toml --save-tag paid");
    assert_eq!(sandbox.json("audience idx tag.paid")["users"], 2);
}

#[test]
fn reports_are_listed_and_run_in_every_format() {
    let sandbox = defined();
    assert_eq!(
        sandbox.json("report idx")["reports"][1]["query"],
        json!({"kind": "count", "by": ["system"]})
    );
    assert!(sandbox.ok("report idx").contains("buy      funnel"));
    sandbox.fails("report idx buy systms", 2, r#"did you mean "systems"?"#);

    let funnel = "funnel idx look pay --before 2026-01-06";
    assert_eq!(sandbox.ok("report idx buy"), format!("Report: buy\n{}", sandbox.ok(funnel)));
    assert_eq!(
        sandbox.ok("report idx buy --format csv"),
        sandbox.ok(&format!("{funnel} --format csv"))
    );
    let lines = sandbox.ok("report idx --all --format json");
    let names = lines.lines().map(|line| line.parse::<Value>().unwrap()["report"].clone());
    assert_eq!(Vec::from_iter(names), ["buy", "systems"]);
    let table = sandbox.ok("report idx systems buy --format csv");
    assert!(table.starts_with("report,system,events,users,step,"), "{table}");
    assert!(table.contains("\nsystems,IOS,3,1,,") && table.contains("\nbuy,,,,2,pay,"), "{table}");
}

#[test]
fn range_flags_replace_those_of_a_report() {
    let sandbox = defined();
    let counts = |flags: &str| step_counts(&sandbox.json(&format!("report idx buy {flags}")));
    assert_eq!(counts(""), [1, 1]);
    assert_eq!(counts("--before 2026-01-08"), [2, 1]);
    assert_eq!(counts("--last 1d"), [1, 0]);
    assert_eq!(counts("--last 2d --before 2026-01-07"), [1, 1]);
    assert_eq!(counts("--from 2026-01-07"), [1, 0]);
    assert_eq!(sandbox.json("report idx buy --tz +08:00")["before"], "2026-01-06T00:00:00+08:00");
}

#[test]
fn inspect_shows_numbers_carriers_days_and_definitions() {
    let sandbox = defined();
    let shown = Vec::from_iter(sandbox.ok("inspect idx").split_whitespace()).join(" ");
    for words in [
        "price 0.1 0.2 item, pay",
        "2026-01-05 5 2 2026-01-06 1 1",
        "leaves 3 events out",
        "column system upper(os)",
        "look, pay",
    ] {
        assert!(shown.contains(words), "{words}\n{shown}");
    }
    assert_eq!(sandbox.json("inspect idx --tz +08:00")["days"][0]["events"], 3);

    let days =
        (1..=3).flat_map(|month| (2..=20).map(move |day| format!("a,2026-0{month}-{day:02}\n")));
    sandbox.write("long.csv", &format!("user,time\n{}", String::from_iter(days)));
    assert!(sandbox.ok("inspect long.csv").contains(&format!("1  ·{}\n2026-03", "█".repeat(19))));
}

const SPARSE: &str = "user,time,event,env,plan\n\
    a,2026-01-05 09:00,item,prod,\nb,2026-01-05 09:00,debug,test,\na,2026-01-05 09:02,pay,prod,pro\n";

#[test]
fn a_filter_that_loses_events_for_lack_of_a_value_gets_a_warning() {
    let sandbox = Sandbox::with_log(SPARSE);
    sandbox.ok("build log.csv -o idx");
    for (filter, words) in [
        ("plan != free", "every event named 'debug', 'item',"),
        ("plan != free and not debug", "every event named 'item',"),
        ("(plan != free or env = x) and event not in ('debug', 'item')", ""),
        ("env = staging", "leaves out every event"),
        ("env = prod", ""),
        ("plan != free or plan is null", ""),
    ] {
        sandbox.write("my.toml", &format!("where = {filter:?}"));
        match words {
            "" => _ = sandbox.ok("define idx my.toml --strict"),
            _ => sandbox.fails("define idx my.toml --strict", 1, words),
        }
    }
}

#[test]
fn the_last_days_warn_of_a_later_batch_that_the_filter_hides() {
    let sandbox = Sandbox::with_log(SPARSE);
    let day = |rows| {
        "user,time,event,env,plan\n".to_owned()
            + &"a,2026-01-06 09:00,pay,production,pro\n".repeat(rows)
    };
    sandbox.write("new.csv", &day(1));
    sandbox.ok("build log.csv -o idx");
    sandbox.ok("append idx new.csv --batch jan6");
    sandbox.write("my.toml", "where = 'env = prod'");
    sandbox.ok("define idx my.toml");
    sandbox.ok("count idx --last 1d --strict");
    sandbox.write("new.csv", &day(20));
    sandbox.ok("append idx new.csv --batch jan6");
    sandbox.fails("count idx --last 1d --strict", 1, "those of the batch \"jan6\"");
    sandbox.ok("count idx --last 1d --before 2026-01-06 --strict");
    sandbox.write("my.toml", "where = 'day < 2026-01-06'");
    sandbox.ok("define idx my.toml");
    assert_eq!(sandbox.json("count idx --last 1d --strict")["events"], 3);
}

#[test]
fn defined_names_are_marked_and_explained_as_what_they_stand_for() {
    let sandbox = Sandbox::with_log(SPARSE);
    sandbox.ok("build log.csv -o idx");
    sandbox
        .write("my.toml", "where = 'not debug'\ncolumns.w = 'week'\naudiences.payers = 'did(pay)'");
    sandbox.ok("define idx my.toml");
    assert!(sandbox.ok("count idx --by env --by w").contains("2026-01-05*"));
    sandbox.fails("count idx --where payers --strict", 1, "it is a defined audience");
    assert!(sandbox.run("export idx").stderr.contains("without the standing filter"));
    assert_eq!(sandbox.run("export idx --raw").stderr, "");
}
