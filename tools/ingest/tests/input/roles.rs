use serde_json::json;

use crate::{assert_fails, options, read};

const LOG: &str = "uid,ts,page,n,geo.city,geo.land\nann,1,home,7,Oslo,NO\n";

fn fields(flags: serde_json::Value) -> String {
    read("a.csv", LOG, flags).events[0].replace("1970-01-01T00:00:01Z ", "")
}

#[test]
fn usual_names_are_found_and_reported() {
    let report =
        read("a.csv", "User ID,eventTime,EVENT_NAME,date\nann,1,home,x\n", json!({})).report;
    let names = [report.user, report.time, report.event].map(Option::unwrap);
    assert_eq!(names, ["User ID", "eventTime", "EVENT_NAME"]);
}

#[test]
fn two_usual_names_are_an_error_that_names_the_flag() {
    let text = "user_id,uid,time\n1,2,3\n";
    assert_fails("a.csv", text, json!({}), &["\"user_id\", \"uid\"", "--user"]);
    assert_eq!(read("a.csv", text, json!({"device": "uid"})).report.user.unwrap(), "user_id");
}

#[test]
fn a_misspelled_role_gets_the_nearest_name() {
    assert_fails("a.csv", LOG, json!({"event": "pgae"}), &["did you mean \"page\"", "--event"]);
    assert_fails(
        "a.jsonl",
        r#"{"user":1,"time":2}"#,
        json!({"event": "pgae"}),
        &["\"pgae\"", "--event"],
    );
}

#[test]
fn event_name_names_every_row() {
    assert_eq!(
        fields(json!({"event_name": "visit", "keep": ["page"]})),
        "User=ann Event=visit page=home"
    );
}

#[test]
fn the_device_and_the_sequence_are_also_properties() {
    let flags = json!({"device": "geo.city", "sequence": "n", "drop": ["geo"]});
    assert_eq!(fields(flags), "User=ann Device=Oslo Event=home Sequence=7 n=7");
}

#[test]
fn with_devices_a_row_needs_a_user_or_a_device() {
    let text = "user,phone,time\nann,,1\nNA,p,2\nNA,,3\n";
    let log = read("a.csv", text, json!({"device": "phone", "null": ["NA"], "bad_rows": "skip"}));
    assert_eq!(
        log.events,
        ["1970-01-01T00:00:01Z User=ann", "1970-01-01T00:00:02Z Device=p phone=p"]
    );
    log.assert_warns("line 4: the row has neither a user nor a device");
}

#[test]
fn keep_drop_and_rename_cover_nested_names_and_spare_the_roles() {
    assert_eq!(fields(json!({"keep": ["geo"]})), "User=ann Event=home geo.city=Oslo geo.land=NO");
    assert_eq!(fields(json!({"drop": ["geo.c*", "N"]})), "User=ann Event=home geo.land=NO");
    let flags = json!({"rename": ["geo=at", "uid=who"], "user": "uid", "keep": ["at.city"]});
    assert_eq!(fields(flags), "User=ann Event=home at.city=Oslo");
    assert_fails("a.csv", LOG, json!({"rename": ["n=page"]}), &["two columns are named \"page\""]);
    assert_fails("a.csv", LOG, json!({"rename": ["n"]}), &["OLD=NEW"]);
}

#[test]
fn a_name_that_matches_nothing_is_pointed_out() {
    read("a.csv", LOG, json!({"drop": ["pasword"]}))
        .assert_warns("--drop \"pasword\" matches nothing");
}

#[test]
fn an_id_that_owns_many_rows_is_pointed_out() {
    let log = |id: &str, every: usize| {
        let row = |i| if i % every == 0 { format!("{id},1\n") } else { format!("u{i},1\n") };
        read("a.csv", format!("user,time\n{}", (0..9000).map(row).collect::<String>()), json!({}))
    };
    log("null", 11).assert_warns("\"null\" owns about 9%");
    log("robot", 3).assert_warns("\"robot\" owns about 33%");
    assert_eq!(log("ann", 11).report.warnings, [""; 0]);
}

#[test]
fn ids_that_a_spreadsheet_or_a_typist_changed_are_pointed_out() {
    read("a.csv", "user,time\n2.10381E+18,1\n", json!({})).assert_warns("rounded by a spreadsheet");
    read("a.csv", "user,time\nann ,1\n", json!({})).assert_warns("not the same as \"ann\"");
}

#[test]
fn an_appends_flags_override_the_builds() {
    let build = options(
        json!({"user": "a", "event": "b", "null": ["NA"], "rejects": "r.csv", "delimiter": "tab"}),
    );
    let stored = options(json!(build));
    let merged = options(json!({"user": "c", "event_name": "pay"})).or(stored);
    assert_eq!(
        merged,
        options(json!({"user": "c", "event_name": "pay", "null": ["NA"], "delimiter": "\t"}))
    );
}
