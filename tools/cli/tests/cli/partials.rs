use serde_json::Value;

use crate::sandbox::Sandbox;

const LIST: &str = r#"{"kind": "sessions", "by": ["os"], "list": true, "where": "home or pai"}"#;

fn sharded() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.ok("build log.csv -o idx --shards 3");
    sandbox.write("query.json", LIST);
    for shard in 0..3 {
        let partial = sandbox.ok(&format!("query idx query.json --shard {shard} --partial"));
        sandbox.write(&shard.to_string(), &partial);
    }
    sandbox
}

#[test]
fn merged_partials_are_the_whole_answer() {
    let sandbox = sharded();
    let [merged, whole] = ["merge idx 2 0 1", "query idx query.json"].map(|line| {
        let mut answer: Value = serde_json::from_str(&sandbox.ok(line)).unwrap();
        answer["stats"].take();
        answer["rows"].as_array_mut().unwrap().sort_by_key(|row| row["user"].to_string());
        answer
    });
    assert_eq!(merged, whole);
    assert_eq!(merged["rows"].as_array().unwrap().len(), 3);
    assert_eq!(merged["warnings"][0], r#"no event is named "pai"; did you mean "pay"?"#);
}

#[test]
fn partials_that_do_not_make_one_answer_are_refused() {
    let sandbox = sharded();
    sandbox.fails("merge idx 0 2", 1, "shard 1 has no partial");
    sandbox.fails("merge idx", 1, "shard 0 has no partial");
    sandbox.fails("merge idx 0 1 1 2", 1, "shard 1 has two partials");
    sandbox.fails("merge idx 0 1 query.json", 1, "query.json line 1: this is not a partial");

    let other = sandbox.feed("query idx --shard 2 --partial", r#"{"kind": "sessions"}"#).stdout;
    sandbox.write("other", &other);
    sandbox.fails("merge idx 0 1 other", 1, "answers another query");
    sandbox.write("other", &other.replace(r#""shard":2"#, r#""shard":1"#));
    sandbox.fails("merge idx other", 1, "damaged");

    sandbox.write("more.csv", "user_id,ts,event\ndi,2026-02-01,home\n");
    sandbox.ok("build more.csv -o elsewhere --shards 3");
    sandbox.fails("merge elsewhere 0 1 2", 1, "another index");
    sandbox.ok("append idx more.csv");
    sandbox.fails("merge idx 0 1 2", 1, "from generation 1, and the index is at 2");

    let beyond = sandbox.run("query idx query.json --shard 3 --partial");
    assert!(beyond.stdout.contains("there is no shard 3"), "{}", beyond.stdout);
}
