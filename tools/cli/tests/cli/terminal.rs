//! What is printed when standard output is a terminal.

use std::fs::File;
use std::io::Read;
use std::process::Command;

use console::measure_text_width;
use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};

use crate::sandbox::{Sandbox, finish};

fn on_terminal(mut command: Command) -> String {
    let screen = openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC).unwrap();
    grantpt(&screen).and_then(|()| unlockpt(&screen)).unwrap();
    let name = ptsname(&screen, Vec::new()).unwrap().into_string().unwrap();
    let child = command.stdout(File::options().write(true).open(name).unwrap()).spawn().unwrap();
    drop(command);

    let mut shown = Vec::new();
    // Linux reports the end of a terminal's output as an error.
    let _ = File::from(screen).read_to_end(&mut shown);
    let outcome = finish(child);
    assert_eq!(outcome.code, Some(0), "{}", outcome.stderr);
    String::from_utf8(shown).unwrap().replace("\r\n", "\n")
}

fn without_colour(sandbox: &Sandbox, line: &str) -> String {
    let mut command = sandbox.command(line);
    command.env("NO_COLOR", "1");
    on_terminal(command)
}

#[test]
fn bars_and_shades_need_a_terminal_but_not_colour() {
    let sandbox = Sandbox::with_index();
    for line in ["funnel idx home item pay", "retention idx", "paths idx --start home"] {
        assert!(on_terminal(sandbox.command(line)).contains("\u{1b}["), "{line}");
        let plain = without_colour(&sandbox, line);
        assert!(plain.contains('█') && !plain.contains('\u{1b}'), "{plain}");
        assert!(!sandbox.ok(line).contains(['█', '\u{1b}']), "{line}");
    }
}

#[test]
fn only_a_table_on_a_terminal_stops_at_twenty_groups() {
    let sandbox = Sandbox::new();
    let rows: String = (0..25).map(|n| format!("ann,2026-01-01,page{n}\n")).collect();
    sandbox.write("log.csv", &format!("user,time,event\n{rows}"));
    let line = "count log.csv --by event";
    let shown = without_colour(&sandbox, line);
    assert!(shown.matches("page").count() == 20 && shown.contains("5 smaller groups left off"));
    for all in [sandbox.ok(line), without_colour(&sandbox, &format!("{line} --format csv"))] {
        assert_eq!(all.matches("page").count(), 25);
    }
}

#[test]
fn wide_characters_line_up() {
    let sandbox = Sandbox::new();
    sandbox.write("log.csv", "user,time,event\na,2026-01-01,加入购物车\nb,2026-01-01,pay\n");
    let table = sandbox.ok("count log.csv --by event");
    let widths: Vec<_> = table.lines().skip(3).map(measure_text_width).collect();
    assert_eq!(widths, [25; 4], "{table}");
}

#[test]
fn control_characters_in_a_log_never_reach_the_terminal() {
    let sandbox = Sandbox::new();
    let odd = "x\u{1b}[2J\u{9b}\u{7}\u{7f}";
    sandbox.write("log.csv", &format!("user,time,event,c{odd}\n{odd},2026-01-01,{odd},{odd}\n"));
    sandbox.ok("build log.csv -o idx");
    for line in [
        "count idx --by event",
        "sessions idx --list",
        "retention idx --by event",
        "paths idx --start true",
        "inspect idx",
        "inspect idx --layout",
    ] {
        for format in ["table", "csv", "json"] {
            let shown = without_colour(&sandbox, &format!("{line} --format {format}"));
            assert!(shown.contains("[2J"), "{line} as {format}: {shown}");
            assert!(!shown.replace('\n', "").contains(char::is_control), "{line} as {format}");
        }
    }
    assert!(sandbox.ok("count idx --by event --format csv").contains(odd));
}

#[test]
fn a_series_in_time_is_never_cut_short() {
    let sandbox = Sandbox::new();
    let rows: String = (1..=25).map(|day| format!("ann,2026-01-{day:02},home\n")).collect();
    sandbox.write("log.csv", &format!("user,time,event\n{rows}"));
    let days = without_colour(&sandbox, "count log.csv --by day");
    assert_eq!(days.matches("2026-01-").count(), 25, "{days}");

    let triangle = without_colour(&sandbox, "retention log.csv --periods 25");
    assert_eq!(triangle.matches("100%").count(), 25, "{triangle}");
    assert!(triangle.lines().all(|line| measure_text_width(line) <= 80), "{triangle}");
}

#[test]
fn a_period_with_a_second_key_shows_whole_series() {
    let sandbox = Sandbox::new();
    let day =
        |day| (0..22).map(move |n| format!("ann,2026-01-{day:02},page{n:02}\n").repeat(30 - n));
    let rows: String = (1..=3).flat_map(day).collect();
    sandbox.write("log.csv", &format!("user,time,event\n{rows}"));
    let shown = without_colour(&sandbox, "count log.csv --by day --by event");
    assert_eq!(["page00", "page19", "page20"].map(|it| shown.matches(it).count()), [3, 3, 0]);
    assert!(shown.contains("2 smaller series left off"), "{shown}");
    let cut = without_colour(&sandbox, "count log.csv --by day --by event --top 4");
    assert_eq!(cut.matches("page").count(), 4);
}

#[test]
fn a_trend_is_a_chart_that_fits_the_terminal() {
    let sandbox = Sandbox::with_index();
    let shown = without_colour(&sandbox, "trend idx");
    assert!(
        shown.contains("\n2 │█████\n") && shown.contains("\n0 │█████ █████ █████\n"),
        "{shown}"
    );
    let long = without_colour(&sandbox, "trend idx --by os --period hour --last 30d");
    assert!(long.lines().all(|line| measure_text_width(line) <= 80), "{long}");
    assert!(!sandbox.ok("trend idx").contains('█'));
}

#[test]
fn a_value_that_looks_like_a_label_is_quoted_in_tables_alone() {
    let sandbox = Sandbox::with_log(
        "user,ts,event,medium\na,2026-01-05,x,(none)\nb,2026-01-05,x,(all)\nc,2026-01-05,x,\n",
    );
    for query in [
        "count log.csv --by medium",
        "trend log.csv --by medium",
        "paths log.csv --start x --node medium",
    ] {
        let table = sandbox.ok(query);
        let counts = ["'(none)'", "'(all)'"].map(|label| table.matches(label).count());
        assert_eq!(counts, [1, 1], "{table}");
        let csv = sandbox.ok(&format!("{query} --format csv"));
        assert!(csv.contains("(none)") && !csv.contains('\''), "{csv}");
    }
}
