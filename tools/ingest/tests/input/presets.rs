//! Each tool's export gives the users, devices, times and names that the tool itself means.

use serde_json::{Value, json};

use crate::{Log, assert_error, assert_fails, input, read, read_all};

/// Each event's user, device and name, with `-` for a missing one.
fn owners(log: &Log) -> Vec<String> {
    let roles = |event: &String| {
        let field = |role| event.split(' ').find_map(|it| it.strip_prefix(role)).unwrap_or("-");
        ["User=", "Device=", "Event="].map(field).join(" ")
    };
    log.events.iter().map(roles).collect()
}

fn lines(rows: impl IntoIterator<Item = Value>) -> String {
    rows.into_iter().map(|row| format!("{row}\n")).collect()
}

#[test]
fn mixpanels_visitors_are_devices_under_both_ways_of_merging_ids() {
    let cases = [
        ("a", json!({"distinct_id": "$device:d", "$device_id": "d"}), "- d a"),
        ("a", json!({"distinct_id": "$device:d"}), "- d a"),
        ("a", json!({"distinct_id": "ann", "$device_id": "d", "$user_id": "ann"}), "ann d a"),
        (
            "a",
            json!({"distinct_id": "ann", "$distinct_id_before_identity": "$device:d"}),
            "ann d a",
        ),
        ("a", json!({"distinct_id": "ann", "user_id": "7", "device_id": "8"}), "ann - a"),
        ("a", json!({"distinct_id": "d", "$device_id": "d"}), "- d a"),
        ("a", json!({"distinct_id": "d", "$device_id": "d", "$user_id": "ann"}), "ann d a"),
        (
            "a",
            json!({"distinct_id": "ann", "$device_id": "d", "$distinct_id_before_identity": "d"}),
            "ann d a",
        ),
        // The person's chosen id is that of their other device.
        (
            "a",
            json!({"distinct_id": "0a1b2c3d-4e5f-6", "$device_id": "d", "$distinct_id_before_identity": "d"}),
            "- d a",
        ),
        (
            "a",
            json!({"distinct_id": "$device:d", "$distinct_id_before_identity": "ann"}),
            "ann - a",
        ),
        (
            "$identify",
            json!({"distinct_id": "d", "$identified_id": "ann", "$anon_id": "d"}),
            "ann d $identify",
        ),
        ("$create_alias", json!({"distinct_id": "d", "alias": "ann"}), "ann d $create_alias"),
    ];
    for (event, mut properties, expected) in cases {
        properties["time"] = 1772359200.into();
        let row = json!({"event": event, "properties": properties});
        assert_eq!(owners(&read("a.jsonl", row.to_string(), json!({}))), [expected], "{row}");
    }
}

#[test]
fn mixpanels_tables_are_read_too() {
    for text in [
        "Event Name,Time,Distinct ID,Device ID\na,1772359200.5,$device:d,d\na,1772359201,ann,d\n",
        "event,time,distinct_id,$device_id\na,1772359200,d,d\na,1772359201,ann,d\n",
        "event_name,time,distinct_id,device_id,user_id,insert_id,properties\n\
         a,2026-03-01 10:00:00 UTC,$device:d,d,,1,{}\na,2026-03-01 10:00:01 UTC,ann,d,ann,2,{}\n",
        "mp_event_name,time,distinct_id,mp_device_id,mp_user_id,mp_insert_id\n\
         a,1772359200,$device:d,d,,1\na,1772359201,$device:d,d,ann,2\n",
    ] {
        let log = read("a.csv", text, json!({"preset": "mixpanel"}));
        assert_eq!(owners(&log), ["- d a", "ann d a"], "{text}");
        assert_eq!(log.report.warnings, [""; 0]);
    }
}

#[test]
fn posthogs_visitors_are_known_by_their_distinct_id() {
    let fresh = "0190f1aa-7b-1";
    let cases = [
        ("a", "d", json!({"$device_id": "d"}), "- d a"),
        ("a", "ann", json!({"$device_id": "d"}), "ann d a"),
        ("a", "ann", json!({}), "ann - a"),
        // After a sign-out, the device keeps its id and the visitor gets a new one.
        ("a", "x", json!({"$device_id": "d", "$is_identified": false}), "- x a"),
        ("a", fresh, json!({"$device_id": "d", "$lib": "web"}), "- 0190f1aa-7b-1 a"),
        ("a", fresh, json!({"$lib": "web", "$user_id": fresh}), "0190f1aa-7b-1 - a"),
        ("$identify", "bo", json!({"$device_id": "d", "$anon_distinct_id": "x"}), "bo x $identify"),
        ("$create_alias", "d", json!({"$device_id": "d", "alias": "bo"}), "bo d $create_alias"),
        ("$create_alias", "bo", json!({"alias": "x"}), "bo x $create_alias"),
    ];
    let flags = json!({"preset": "posthog"});
    for (event, id, properties, expected) in cases {
        let row =
            json!({"event": event, "distinct_id": id, "timestamp": 1, "properties": properties});
        assert_eq!(owners(&read("a.jsonl", row.to_string(), flags.clone())), [expected], "{row}");
        let cell = properties.to_string().replace('"', "\"\"");
        let csv = format!("event,distinct_id,timestamp,properties\n{event},{id},1,\"{cell}\"\n");
        assert_eq!(owners(&read("a.csv", csv, flags.clone())), [expected], "{row}");
        let page = format!("{:#}", json!({"next": null, "results": [row]}));
        assert_eq!(owners(&read("a.json", page, json!({"explode": "results"}))), [expected]);
    }
    let csv =
        "*.uuid,*.event,*.properties.$is_identified,*.timestamp,*.distinct_id\n1,a,False,1,x\n";
    assert_eq!(owners(&read("a.csv", csv, json!({}))), ["- x a"]);
}

fn amplitude(user: Option<&str>) -> Value {
    json!({"amplitude_id": 1, "user_id": user, "device_id": "d", "event_type": "a", "uuid": "u",
           "event_time": "2026-03-01 10:00:00.500000", "event_id": 4})
}

#[test]
fn times_without_an_offset_are_in_utc_whatever_the_indexs_zone() {
    let flags = json!({"preset": "amplitude", "tz": "Asia/Shanghai"});
    let log = read("a.json", amplitude(None).to_string(), flags);
    assert!(log.events[0].starts_with("2026-03-01T10:00:00.5Z Device=d Event=a Sequence=4 "));
}

#[test]
fn a_preset_is_taken_unasked_only_by_input_that_would_be_refused() {
    let files = |users: &[Option<&str>]| {
        users.iter().map(|&user| input("a.json", amplitude(user).to_string())).collect()
    };
    let log = read_all(files(&[Some("ann"), Some("bo"), None]), json!({})).unwrap();
    assert_eq!(owners(&log), ["ann d a", "bo d a", "- d a"]);
    assert!(log.report.notes[0].ends_with("read with --preset amplitude"));
    assert_eq!(log.report.source().settings["preset"], "amplitude");

    for (users, flags) in [
        ([Some("ann")].to_vec(), json!({})),
        ([Some("ann"), None].to_vec(), json!({"bad_rows": "skip"})),
    ] {
        let log = read_all(files(&users), flags).unwrap();
        assert_eq!(owners(&log), ["ann - a"]);
        assert!(log.report.notes[0].ends_with("pass --preset amplitude"));
        assert_eq!(log.report.source().settings.get("preset"), None);
    }
    let refused = read_all(files(&[Some("ann"), None]), json!({"drop": ["device_id"]}));
    assert_error(refused, &["to keep anonymous events, pass --preset amplitude"]);
    let log = read_all(files(&[None]), json!({"preset": "amplitude", "keep": ["amplitude_id"]}));
    assert_eq!(owners(&log.unwrap()), ["- d a"]);
}

#[test]
fn a_preset_that_is_taken_unasked_reads_json_in_cells() {
    let csv =
        "user_id,device_id,event_time,event_type,event_properties\n,d,1,a,\"{\"\"n\"\":1}\"\n";
    let log = read("a.csv", csv, json!({}));
    assert_eq!(log.events, read("a.csv", csv, json!({"preset": "amplitude"})).events);
    assert!(log.events[0].contains(" event_properties.n=1"));
}

#[test]
fn segments_calls_are_named_by_event_then_page_then_type() {
    let calls = [
        json!({"type": "page", "name": "Home", "anonymousId": "d", "timestamp": 1}),
        json!({"type": "page", "anonymousId": "d", "originalTimestamp": 2}),
        json!({"type": "alias", "previousId": "e", "userId": "ann", "timestamp": 3}),
        json!({"type": "track", "event": "Paid", "userId": "ann", "timestamp": 4}),
    ];
    let expected = ["- d Home", "- d page", "ann e alias", "ann - Paid"];
    assert_eq!(owners(&read("a.json", lines(calls.clone()), json!({}))), expected);
    let batch = json!({"batch": calls}).to_string();
    assert_eq!(owners(&read("a.json", batch, json!({"explode": "batch"}))), expected);
    let tracks =
        "id,received_at,timestamp,user_id,anonymous_id,event,event_text\n1,2,1,,d,paid,Paid\n";
    assert_eq!(owners(&read("tracks.csv", tracks, json!({}))), ["- d Paid"]);
    let flags = json!({"preset": "rudderstack", "event": "type"});
    assert_eq!(owners(&read("a.json", lines(calls), flags))[3], "ann - track");
}

#[test]
fn exploding_a_call_warns_that_its_id_no_longer_tells_duplicates() {
    let call = json!({"type": "track", "userId": "ann", "timestamp": 1, "messageId": "m", "items": [{"sku": 1}]});
    let mut flags = json!({"preset": "segment", "explode": "items"});
    read("a.json", call.to_string(), flags.clone()).assert_warns("checked for a duplicate");
    flags["event_id"] = "messageId,items.sku".into();
    assert_eq!(read("a.json", call.to_string(), flags).report.warnings, [""; 0]);
}

#[test]
fn columns_that_a_preset_added_before_are_kept_apart_from_those_it_adds_again() {
    let text = "event_type,event_time,user_id,uuid,computed_event_id\na,1,ann,u,old\n";
    let log = read("a.csv", text, json!({"preset": "amplitude"}));
    assert!(log.events[0].contains("computed_event_id=u raw_computed_event_id=old"), "{log:?}");
    let text = "type,timestamp,userId,event,raw_event\ntrack,1,ann,a,b\n";
    assert_fails("a.csv", text, json!({"preset": "segment"}), &["--rename raw_event=NEW"]);
    let log = read("a.csv", text, json!({"preset": "segment", "rename": ["raw_event=first"]}));
    assert!(log.events[0].contains("first=b raw_event=a"), "{log:?}");
}

#[test]
fn a_renamed_column_does_not_join_one_of_another_file() {
    let file = |name| input("a.csv", format!("type,timestamp,userId,{name}\ntrack,1,ann,a\n"));
    for names in [["event", "raw_event"], ["raw_event", "event"]] {
        let log = read_all(names.map(file).into(), json!({"preset": "segment"}));
        assert_error(log, &["--rename raw_event=NEW"]);
    }
}

#[test]
fn snowplows_columns_are_known_without_a_header() {
    let line = |width: usize, fields: &[(usize, &str)]| {
        let mut row = vec![""; width];
        (row[1], row[3], row[15]) = ("web", "2026-03-01 10:00:09.000", "d");
        fields.iter().for_each(|&(at, text)| row[at] = text);
        row.join("\t") + "\n"
    };
    let data = r#"{"schema":"s","data":{"schema":"t","data":{"id":7}}}"#;
    let text = [
        line(131, &[(5, "page_view"), (30, "\"Tea\" shop"), (124, "2026-03-01 10:00:00.000")]),
        line(131, &[(5, "struct"), (12, "ann"), (54, "play"), (126, "event")]),
        line(131, &[(5, "unstruct"), (58, data), (126, "link_click")]),
    ];
    let log = read("part-0", text.concat(), json!({"tz": "Asia/Tokyo"}));
    assert_eq!(owners(&log), ["- d page_view", "ann d play", "- d link_click"]);
    assert!(log.events[0].starts_with("2026-03-01T10:00:00Z"));
    assert!(log.events[0].contains("page_title=\"Tea\" shop"));
    assert!(log.events[1].starts_with("2026-03-01T10:00:09Z"));
    assert!(log.events[2].contains("unstruct_event.data.data.id=7"));
    let plain = line(131, &[(5, "a")]);
    let quoted = format!("\"{}\"\n", plain.replace('\n', "").replace('\t', "\"\t\""));
    for saved in [quoted, plain.replace('\t', ";"), plain.replace('\n', "\t\r\n")] {
        assert_eq!(owners(&read("a.csv", saved, json!({}))), ["- d a"]);
    }
    assert_eq!(owners(&read("a.tsv", line(125, &[(5, "a")]), json!({}))), ["- d a"]);
}

#[test]
fn ga4s_events_of_one_request_keep_their_order() {
    let event = |user: Option<&str>, page: &str, index: &str| {
        json!({"event_timestamp": "1772359200000000", "event_name": "a", "user_id": user,
               "user_pseudo_id": "1.20", "batch_page_id": page, "batch_event_index": index,
               "event_params": [{"key": "n", "value": {"int_value": "1"}}]})
    };
    let text =
        lines([event(None, "9", "2"), event(None, "9", "10"), event(Some("ann"), "10", "1")]);
    let log = read("a.json", text, json!({}));
    assert_eq!(owners(&log), ["- 1.20 a", "- 1.20 a", "ann 1.20 a"]);
    let orders = log.events.iter().map(|event| event.split_once("Sequence=").unwrap().1);
    assert!(orders.is_sorted());
}

#[test]
fn the_wrong_preset_is_refused() {
    assert_fails("a.csv", "user,time\nann,1\n", json!({"preset": "ga4"}), &["no time column"]);
}
