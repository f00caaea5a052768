//! `--last`, `--compare` and partial periods.

use crate::sandbox::Sandbox;

#[test]
fn other_ways_to_say_a_range_are_shown_the_right_flag() {
    let sandbox = Sandbox::with_index();
    sandbox.fails("count idx --to 2026-01-06", 2, "pass --before with the day after");
    sandbox.fails("funnel idx home pay --from yesterday", 2, "--last 7d");
    sandbox.fails("count idx --compare previous", 2, "`last` or `from`");
}

#[test]
fn an_export_takes_the_last_days() {
    let lines = Sandbox::with_index().ok("export idx --last 2d");
    assert_eq!(Vec::from_iter(lines.lines().skip(1).map(|line| &line[..3])), ["bob", "cy,"]);
}

#[test]
fn a_comparison_has_columns_in_csv_and_changes_in_a_table() {
    let sandbox = Sandbox::with_index();
    let line = "count idx --last 1d --before 2026-01-07 --compare previous --by os --sum price";
    assert_eq!(
        sandbox.ok(&format!("{line} --format csv")),
        "os,events,users,sum(price),previous_events,previous_users,previous_sum(price)\n\
         android,1,1,0.2,2,1,0.2\n"
    );
    let table = sandbox.ok(line);
    let rows = Vec::from_iter(table.lines().map(|it| Vec::from_iter(it.split_whitespace())));
    assert!(rows.contains(&vec!["events", "1", "5", "-80.0%"]), "{table}");
}

#[test]
fn a_partial_period_is_marked_but_csv_keeps_its_rows() {
    let sandbox = Sandbox::with_index();
    assert!(sandbox.ok("count idx --by week").contains("2026-01-05*"));
    assert!(!sandbox.ok("count idx --by day").contains('*'));
    assert_eq!(
        sandbox.ok("count idx --by week --format csv"),
        "week,events,users\n2026-01-05,7,3\n"
    );
}

#[test]
fn a_comparison_says_when_only_the_previous_range_has_had_its_window() {
    let sandbox = Sandbox::with_log(
        "user,ts,event\nz,2026-01-01,home\na,2026-01-03,home\na,2026-01-04,pay\nb,2026-01-05,home\n\
         z,2026-01-06,pay\n",
    );
    let funnel = |flags: &str| {
        sandbox
            .ok(&format!("funnel log.csv home pay --last 2d --compare previous --strict {flags}"))
    };
    let note = "100.0% of its entrants still have time, against 0.0% in the previous range";
    assert!(funnel("--range entry --window 2d").contains(note));
    for flags in ["--range entry --window 1h", "--range entry --window 2d --before 2026-01-05"] {
        assert!(!funnel(flags).contains("still have time"), "{flags}");
    }
    let endless = funnel("--range entry --before 2026-01-05");
    assert!(!endless.contains("had longer"), "everyone before has converted: {endless}");
    let endless = sandbox.ok("funnel log.csv home home --last 2d --compare previous --range entry");
    assert!(endless.contains("entrants have had longer to convert"), "{endless}");
}
