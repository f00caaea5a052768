//! Every server's log gives the same columns.

use serde_json::json;

use crate::{assert_fails, read};

const EVENT: &str = "2026-03-01T10:00:00Z User=192.0.2.1 Event=/a";

#[test]
fn w3c_fields_may_change_midway_through_a_long_file() {
    let first = "#Software: IIS\r\n#Fields: date time c-ip cs-uri-stem\r\n".to_owned()
        + &"2026-03-01 10:00:00 192.0.2.1 /a\r\n".repeat(3);
    let padding = format!("#Remark: {}\r\n", "x".repeat(1 << 20));
    let second = "\u{feff}#Date: 2026-03-02 00:00:00\r\n#Fields: cs-uri-stem cs-uri-query time c-ip \
                  cs(User-Agent) sc-status\r\n";
    let entry = "/b x=1 11:00:00 192.0.2.2 A/1+(b) 404\r\n";
    let text = format!("{first}{second}{entry}{padding}{padding}{entry}");
    let log = read("u_ex260301.log", text, json!({"tz": "Asia/Tokyo"}));
    let changed =
        "2026-03-02T11:00:00Z User=192.0.2.2 Event=/b status=404 url=/b?x=1 user_agent=A/1 (b)";
    assert_eq!(log.events[2..], [&format!("{EVENT} url=/a"), changed, changed]);
    assert_fails(
        "a.log",
        first + "2026-03-01 10:00:00 /a\r\n",
        json!({}),
        &["line 6", "#Fields names 4"],
    );
}

#[test]
fn w3c_fields_are_parted_by_tabs_or_quoted() {
    let fields =
        "#Version: 1.0\n#Fields: date time c-ip cs-uri-stem cs(User-Agent) x-edge-location\n";
    for entry in [
        "2026-03-01\t10:00:00\t192.0.2.1\t/a\tA%2520\"b\"\tFRA2\n",
        "2026-03-01 10:00:00 \"192.0.2.1\" /a \"A \"\"b\"\"\" FRA2\n",
    ] {
        let log = read("a.txt", format!("{fields}{entry}"), json!({}));
        assert_eq!(log.events, [format!("{EVENT} url=/a user_agent=A \"b\" x_edge_location=FRA2")]);
    }
}

#[test]
fn a_load_balancers_client_loses_its_port() {
    let middle = r#"10.0.0.1:80 0.001 0.1 0.000 200 - 34 366 "GET https://e.org:443/a?x=1 HTTP/2.0" "A \"b\"" - -"#;
    let text = format!(
        "h2 2026-03-01T10:00:00.000000Z app/lb/1 192.0.2.1:4001 {middle} arn \"Root=1\" \"e.org\" \"-\" 0 - \"forward\" \"-\" \"-\" \"a b\" \"200\" \"-\" \"-\" TID_1 \"-\" \"new\"\n\
         2026-03-01T10:00:00.000000Z lb 2001:db8::1:4002 {middle}\n\
         2026-03-01T10:00:00.000000Z lb 192.0.2.1:4003 - -1 -1 -1 - - 0 0 \"- - - \" \"-\" - -\n"
    );
    let events = read("a.log", text, json!({})).events;
    assert!(events[0].starts_with(&format!("{EVENT} actions_executed=forward bytes=366 ")));
    for field in ["status=200", "user_agent=A \"b\"", "vhost=e.org", "target_list=a b", "new"] {
        assert!(events[0].contains(field), "{field} in {}", events[0]);
    }
    assert!(events[1].contains(" User=2001:db8::1 Event=/a bytes=366 "));
    assert!(events[2].contains(" User=192.0.2.1 bytes=0 "));
}

#[test]
fn caddys_other_lines_are_no_requests() {
    let entry = |logger: &str, user: &str| {
        let headers = json!({"User-Agent": ["A"]});
        let request = json!({"remote_ip": "10.0.0.1", "client_ip": "192.0.2.1", "uri": "/a?x", "headers": headers});
        format!(
            "{}\n",
            json!({"ts": 1772359200.0, "logger": logger, "request": request, "user_id": user})
        )
    };
    let started = "{\"ts\":1772359100,\"msg\":\"serving\"}\n";
    let text = [started, &entry("http.log.access.log0", ""), &entry("http.log.error", "")].concat();
    let log = read("a.json", text, json!({}));
    assert_eq!(log.events, [format!("{EVENT} url=/a?x user_agent=A")]);

    // These can be read as the JSON Lines that they are.
    let log = read("a.json", entry("http.log.access", "ann"), json!({}));
    assert!(log.events[0].contains("User=ann logger="));
    log.assert_warns("--input-format caddy --user remote_user");
    let flags = json!({"input_format": "caddy", "user": "remote_user"});
    let log = read("a.json", entry("http.log.access", "ann"), flags);
    assert!(log.events[0].contains("User=ann Event=/a "));
    let log = read("a.json", entry("http.log.access", ""), json!({"user": "request.remote_ip"}));
    assert!(log.events[0].contains("User=10.0.0.1 logger="));
}

#[test]
fn a_format_string_is_taken_as_the_server_has_it() {
    let time = "01/Mar/2026:11:00:00 +0100";
    let cases = [
        ("common", format!(r#"192.0.2.1 - a b [{time}] "GET /a" 200 -"#), "remote_user=a b"),
        (
            r#"LogFormat "%v:%p %h %t \"%r\" %>s \"%{User-agent}i\" %{ms}T" timed"#,
            format!(r#"e.org:443 192.0.2.1 [{time}] "GET /a HTTP/1.1" 200 "A \"b\" c" 7"#),
            "user_agent=A \"b\" c",
        ),
        (
            r"%{X-Forwarded-For}i\t%a\t[%{%d/%b/%Y %T}t.%{msec_frac}t %{%z}t]\t%U%q\t%{sid}C",
            "192.0.2.1, 10.0.0.2\t10.0.0.1\t[01/Mar/2026 11:00:00.000 +0100]\t/a?x=1\t5".into(),
            "cookie_sid=5 forwarded_for=192.0.2.1 proxy=10.0.0.1 url=/a?x=1",
        ),
        ("%{%F %T}t %h %U", "2026-03-01 10:00:00 192.0.2.1 /a".into(), "url=/a"),
        (
            "log_format main '$remote_addr [$time_local] \"$request\" '\n  '$uri $upstream_addr ${request_time}s';",
            format!(
                r#"192.0.2.1 [{time}] "GET /a HTTP/1.1" /my page.php 10.0.0.1:80, 10.0.0.2:80 0.5s"#
            ),
            "request_time=0.5 upstream_addr=10.0.0.1:80, 10.0.0.2:80 uri=/my page.php",
        ),
        (
            "$msec|$remote_addr|$scheme://$host$request_uri|$status",
            "1772359200.000|192.0.2.1|https://e.org/a?x|200".into(),
            "url=/a?x vhost=e.org",
        ),
    ];
    for (format, line, fields) in cases {
        let [event] = &read("a.log", &line, json!({"log_format": format})).events[..] else {
            panic!()
        };
        assert!(event.starts_with(EVENT) && event.contains(fields), "{event}");
    }
}

#[test]
fn a_wrong_format_string_is_refused() {
    let line = r#"192.0.2.1 - - [01/Mar/2026:10:00:00 +0000] "GET /a HTTP/1.1" 200 5 "-" "A""#;
    for (format, fault) in [
        ("common", "line 1: the line does not match --log-format"),
        ("%h %Z %t", "\"%Z\""),
        ("%h %r", "has no time"),
        (&"%t ".repeat(2000), "over the limit"),
    ] {
        assert_fails("a.log", line, json!({"log_format": format}), &[fault]);
    }
}
