//! What an experiment says of its own design, and which of its groups it shows.

use serde_json::Value;

use crate::sandbox::{Sandbox, finish};

const DAY: u32 = 86_400;

/// `events` gives each of 400 users' events, as a time and the text `event,variant,os`.
fn with_users(events: impl Fn(u32) -> Vec<(u32, String)>) -> Sandbox {
    let of_user = |user| {
        let line = move |(time, rest)| format!("u{user},{},{rest}\n", 1_767_571_200 + time);
        events(user).into_iter().map(line)
    };
    let lines = String::from_iter((0..400).flat_map(of_user));
    Sandbox::with_log(&format!("user,time,event,variant,os\n{lines}"))
}

fn arm(number: u32) -> &'static str {
    ["A", "B"][number as usize % 2]
}

/// Half of each arm pays.
fn visit(user: u32, variant: &str, os: &str) -> Vec<(u32, String)> {
    let paid = (user % 4 < 2).then(|| (9, "pay,,".to_owned()));
    Vec::from_iter([(0, format!("see,{variant},{os}"))].into_iter().chain(paid))
}

fn warnings(sandbox: &Sandbox, more: &str) -> String {
    let answer = sandbox.json(&format!("funnel log.csv see pay --by variant --control A {more}"));
    answer["warnings"].to_string()
}

#[test]
fn the_advice_for_users_in_two_arms_leaves_out_an_earlier_experiment() {
    let sandbox = with_users(|user| {
        let earlier = (0, format!("see,{},", arm(user / 2)));
        let switched = (user == 0).then(|| (40 * DAY + 1, "see,B,".to_owned()));
        let paid = (user % 2 == 1).then(|| (40 * DAY + 9, "pay,,".to_owned()));
        let seen = (40 * DAY, format!("see,{},", arm(user)));
        Vec::from_iter([earlier, seen].into_iter().chain(switched).chain(paid))
    });
    let warned = warnings(&sandbox, "--from 2026-02-01");
    let key = warned.split_once("group by ").unwrap().1.split('"').next().unwrap();
    let mut again =
        sandbox.command("funnel log.csv see pay --from 2026-02-01 --control A --strict");
    let outcome = finish(again.args(["--format=json", "--by", key]).spawn().unwrap());
    let answer: Value = serde_json::from_str(&outcome.stdout).expect(&outcome.stderr);
    assert_eq!(
        [0, 1].map(|at| answer["groups"][at]["test"]["rate"].as_f64()),
        [Some(0.0), Some(1.0)]
    );
}

#[test]
fn the_split_is_checked_for_each_value_of_a_second_key() {
    let skewed = with_users(|user| {
        let is_ios = user % 10 == 0 || user % 10 > 5 && user % 2 == 0 || user % 20 == 1;
        visit(user, arm(user), if is_ios { "ios" } else { "web" })
    });
    assert_eq!(warnings(&skewed, ""), "[]");
    assert!(warnings(&skewed, "--by os").contains(r#"groups for \"ios\" (\"A\" 120, \"B\" 20)"#));

    let returning = with_users(|user| {
        let again = (user % 2 == 1).then(|| (DAY, "see,B,".to_owned()));
        Vec::from_iter(visit(user, arm(user), "").into_iter().chain(again))
    });
    let warned = warnings(&returning, "--by day");
    assert!(warned.contains("group by variant alone") && !warned.contains("split"), "{warned}");
}

#[test]
fn top_keeps_the_arms_of_a_test_together() {
    let sandbox =
        with_users(|user| visit(user, arm(user), ["a", "a", "b", "c"][user as usize / 100]));
    let answer = sandbox.json("funnel log.csv see pay --by variant --by os --control A --top 2");
    let keys = answer["groups"].as_array().unwrap().iter().map(|it| it["key"].to_string());
    assert_eq!(Vec::from_iter(keys), [r#"["A","a"]"#, r#"["B","a"]"#]);
}

#[test]
fn a_test_of_nobody_or_of_users_chosen_later_gets_a_warning() {
    let sandbox = with_users(|user| visit(user, arm(user), "ios"));
    assert!(warnings(&sandbox, "--where 'variant = A or pay'").contains("nothing to test"));
    assert!(warnings(&sandbox, "--segment true --at 2").contains("after they were assigned"));
    assert_eq!(warnings(&sandbox, "--segment 'os = ios'"), "[]");
}
