//! Who the user is, in the logs of servers that stand behind proxies or serve several sites.

use serde_json::json;

use crate::{Log, assert_fails, read};

fn line(before: &str, after: &str) -> String {
    format!("{before} [01/Mar/2026:10:00:01 +0000] \"GET /a HTTP/1.1\" 200 5 \"-\" \"B\" {after}\n")
}

/// Each event's user, and the properties that tell who else was involved.
fn parties(log: &Log) -> Vec<String> {
    let is_party = |it: &&str| ["User=", "proxy=", "vhost="].iter().any(|key| it.starts_with(key));
    let of = |event: &String| event.split(' ').filter(is_party).collect::<Vec<_>>().join(" ");
    log.events.iter().map(of).collect()
}

#[test]
fn the_user_is_the_client_and_never_its_proxy_or_the_site() {
    for (before, after, expected) in [
        ("9.9.9.9 10.0.0.9 - -", "", "User=9.9.9.9 proxy=10.0.0.9"),
        ("10.0.0.9 9.9.9.9 - -", "", "User=9.9.9.9 proxy=10.0.0.9"),
        ("10.1.1.1 10.0.0.9 - -", "", "User=10.1.1.1 proxy=10.0.0.9"),
        ("10.0.0.9 (9.9.9.9, 8.8.8.8) - -", "", "User=9.9.9.9 proxy=10.0.0.9"),
        ("9.9.9.9, 10.0.0.1 - -", "", "User=9.9.9.9"),
        ("9.9.9.9,10.0.0.1 - ann", "", "User=9.9.9.9"),
        ("unknown, [2001:db8::1]:4711 - -", "", "User=2001:db8::1"),
        ("\"9.9.9.9, 10.0.0.1\" 10.0.0.9 - -", "", "User=9.9.9.9 proxy=10.0.0.9"),
        ("9.9.9.9:50123 - -", "", "User=9.9.9.9"),
        ("- 10.0.0.9 - -", "", "User=10.0.0.9"),
        ("example.org 9.9.9.9, 10.0.0.1 - -", "", "User=9.9.9.9 vhost=example.org"),
        ("example.org - 10.0.0.9 - -", "", "User=10.0.0.9 vhost=example.org"),
        ("example.org dsl7.example.net - -", "", "User=dsl7.example.net vhost=example.org"),
        ("8.8.8.8:80 9.9.9.9 - -", "", "User=9.9.9.9 vhost=8.8.8.8:80"),
        ("9.9.9.9 example.org - -", "", "User=9.9.9.9 vhost=example.org"),
        ("dsl7.example.net - Ann Lee", "", "User=dsl7.example.net"),
        ("10.0.0.9 - -", "\"9.9.9.9, 10.0.0.1\"", "User=9.9.9.9 proxy=10.0.0.9"),
        ("web-1  | 9.9.9.9 - -", "", "User=9.9.9.9"),
        ("web-1 | example.org 9.9.9.9 - -", "", "User=9.9.9.9 vhost=example.org"),
        ("Mar  1 10:00:01 10.0.0.5 nginx[7]: 9.9.9.9 - -", "", "User=9.9.9.9"),
        ("2026-03-01T10:00:01.1Z stdout F 9.9.9.9 - -", "", "User=9.9.9.9"),
        ("access.log.1:9.9.9.9 - -", "", "User=9.9.9.9"),
        ("logs/a.gz:12:9.9.9.9 - -", "", "User=9.9.9.9"),
        ("a.log:fe80::1 - -", "", "User=fe80::1"),
        ("unknown,+9.9.9.9 - -", "", "User=9.9.9.9"),
        ("9.9.9.9 - a | b - -", "", "User=9.9.9.9"),
        ("unix: - -", "", "User=unix:"),
        ("2001:db8:: - -", "", "User=2001:db8::"),
        ("10.0.0.9 - -", "\"-\"", "User=10.0.0.9"),
        ("10.0.0.9 - -", "\"10.0.0.3:8080\"", "User=10.0.0.9"),
    ] {
        let log = read("access.log", line(before, after), json!({}));
        assert_eq!(parties(&log), [expected], "{before} {after}");
        assert_eq!(log.report.warnings, [""; 0], "{before} {after}");
    }
    assert_fails("access.log", line("example.org - - -", ""), json!({}), &["no user"]);
}

#[test]
fn a_line_with_an_unknown_prefix_or_a_second_request_is_a_bad_row() {
    let good = line("9.9.9.9 - -", "");
    let cut_in_the_agent = good.trim_end().trim_end_matches('"');
    for bad in [
        line("INFO web request from 9.9.9.9 - -", ""),
        format!("{}{good}", good.trim_end()),
        format!("{cut_in_the_agent}{good}"),
    ] {
        assert_fails("access.log", format!("{good}{bad}"), json!({}), &["line 2", "not in the"]);
    }
}

#[test]
fn a_site_that_is_asked_for_by_its_address_is_still_the_site() {
    let lines = line("8.8.8.8 9.9.9.9 - -", "") + &line("example.org 9.9.9.9 - -", "");
    assert_eq!(
        parties(&read("access.log", lines, json!({}))),
        ["User=9.9.9.9 vhost=8.8.8.8", "User=9.9.9.9 vhost=example.org"]
    );
}

#[test]
fn one_clients_odd_header_changes_no_other_line() {
    let lines = ["junk", "9.9.9.1", "9.9.9.2"].map(|it| line(&format!("{it} 10.0.0.9 - -"), ""));
    let log = read("access.log", lines.concat(), json!({}));
    assert_eq!(parties(&log)[1..], ["User=9.9.9.1 proxy=10.0.0.9", "User=9.9.9.2 proxy=10.0.0.9"]);
}

#[test]
fn a_public_proxy_is_pointed_out() {
    let lines = line("8.8.8.8 - -", "\"9.9.9.1\"") + &line("8.8.8.8 - -", "\"9.9.9.2\"");
    read("access.log", &lines, json!({})).assert_warns("pass --user forwarded_for");
    let log = read("access.log", lines, json!({"user": "forwarded_for"}));
    assert_eq!(parties(&log), ["User=9.9.9.1", "User=9.9.9.2"]);
    assert_eq!(log.report.warnings, [""; 0]);
}
