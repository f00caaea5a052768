//! What each route answers.

use std::sync::Arc;

use serde_json::json;
use stepdex::{Directory, Duration, Index, Query, WriteOptions, Writer, compact};

use crate::support::*;

const DROPPED: &str = r#"{"kind": "funnel", "steps": ["home", "pay"], "list": "dropped:1"}"#;

#[test]
fn a_document_gets_the_answer_of_the_library() {
    let store = shop();
    let (server, index) = (serve(local(&store), |_| {}), Index::open_storage(store).unwrap());
    for document in [
        r#"{"kind": "funnel", "steps": ["home", "pay"], "by": "city"}"#,
        r#"{"kind": "retention"}"#,
        r#"{"kind": "paths", "start": "home"}"#,
        r#"{"kind": "sessions"}"#,
    ] {
        let mut wanted = json!(index.query(&Query::from_json(document).unwrap()).unwrap());
        let answer = query(&server, "", &format!("\u{feff}{document}\r\n")).json();
        wanted["stats"] = answer["stats"].clone();
        assert_eq!(answer, wanted);
    }
}

#[test]
fn a_list_can_be_cut_and_says_whether_it_was() {
    let server = serve(local(&shop()), |_| {});
    let whole = query(&server, "", DROPPED).json();
    let rows = whole["rows"].as_array().unwrap();
    assert_eq!((rows.len(), &whole["steps"][0]["count"]), (3, &json!(4)));
    for limit in 0..5 {
        let wanted = json!({"rows": rows[..limit.min(3)], "more": limit < 3});
        assert_eq!(query(&server, &format!("?limit={limit}"), DROPPED).json(), wanted);
        let csv = query(&server, &format!("?limit={limit}&format=csv"), DROPPED).body;
        assert_eq!(csv.lines().count(), 1 + limit.min(3));
    }
    query(&server, "?limit=2", COUNT).assert_error(400, "query", "use `top`");
}

#[test]
fn no_form_of_a_reply_hides_a_warning() {
    let server = serve(local(&shop()), |_| {});
    let misspelt = r#"{"kind": "audience", "expr": "not did(pya)", "list": true}"#;
    for shape in ["", "?limit=1", "?limit=99"] {
        let warnings = &query(&server, shape, misspelt).json()["warnings"];
        assert!(warnings[0].as_str().unwrap().starts_with("no event is named"), "{shape}");
    }
    for shape in ["?format=csv", "?format=csv&limit=1"] {
        assert!(query(&server, shape, misspelt).head.contains("stepdex-warnings: 1"), "{shape}");
        assert!(!query(&server, shape, DROPPED).head.contains("stepdex-warnings"), "{shape}");
    }
    let timeline = get(&server, "/v1/user?id=ann&where=pya", &[]);
    assert!(timeline.head.contains("stepdex-warnings: 1"));
    assert!(timeline.json()["warnings"][0].as_str().unwrap().starts_with("no event is named"));
}

#[test]
fn csv_has_one_header_and_no_formula() {
    let server = serve(local(&shop()), |_| {});
    let cities = query(&server, "?format=csv", r#"{"kind": "count", "by": "city"}"#);
    assert_eq!(cities.body, "city,events,users\n北京,2,1\n'=1+1,1,1\nBern,1,1\n北海,1,1\n");
    let list = query(&server, "?format=csv", DROPPED).body;
    assert_eq!((list.lines().next(), list.lines().count()), (Some("user,depth"), 4));
    let timeline = get(&server, "/v1/user?id=..%2Fc%26d&format=csv&tz=%2B08:00", &[]).body;
    assert_eq!(timeline, "session,time,event,city\n1,1970-01-01T08:03:00+08:00,home,'=1+1\n");
}

#[test]
fn a_timeline_can_be_filtered_down_to_nothing() {
    let server = serve(local(&shop()), |_| {});
    let events = |filter: &str| {
        let profile = get(&server, &format!("/v1/user?id=ann&where={filter}"), &[]).json();
        Vec::from_iter(profile["events"].as_array().unwrap().iter().map(|it| it["event"].clone()))
    };
    assert_eq!(events("true"), ["home", "pay"]);
    assert_eq!(events("pay"), ["pay"]);
    assert!(events("refund").is_empty());
}

#[test]
fn definitions_are_listed_and_hold_on_every_route() {
    let store = shop();
    let text = "where = 'city != Bern'\ncolumns.place = 'lower(city)'\nevents.start = 'home'\n\
                audiences.payers = 'did(pay)'\nreports.starts = { kind = 'count', where = 'start' }";
    stepdex::define(store.clone(), &text.parse().unwrap(), WriteOptions::default()).unwrap();
    let server = serve(local(&store), |_| {});
    let listed = get(&server, "/v1/definitions", &[]).json();
    assert_eq!(listed["columns"], json!([{"name": "place", "expr": "lower(city)"}]));
    let answer = query(&server, "", &listed["reports"][0]["query"].to_string()).json();
    assert_eq!((&answer["events"], &answer["standing_where"]), (&json!(3), &listed["where"]));

    let about = get(&server, "/v1/columns", &[]).json();
    assert_eq!([&about["columns"][2], &about["audiences"][0]], ["place", "payers"]);
    assert_eq!(
        get(&server, "/v1/values?column=event", &[]).json()["values"],
        json!(["start", "pay"])
    );
    assert_eq!(get(&server, "/v1/user?id=bob", &[]).status, 404);
    assert_eq!(get(&server, "/v1/user?id=bob&raw=true", &[]).json()["events"][0]["event"], "home");
}

#[test]
fn the_index_describes_itself() {
    let server = serve(local(&shop()), |_| {});
    let about = get(&server, "/v1/columns", &[]).json();
    assert_eq!((&about["columns"], &about["events"]), (&json!(["event", "city"]), &json!(5)));
    assert_eq!(about["last"], "1970-01-01T00:04:00Z");
    let values = get(&server, "/v1/values?column=city&prefix=%E5%8C%97", &[]).json();
    assert_eq!(values, json!({"values": ["北京", "北海"]}));
    assert_eq!(get(&server, "/v1/user?id=ann", &[]).json()["events"][1]["event"], "pay");
    assert_eq!(get(&server, "/v1/health", &[]).json(), json!({"status": "ok"}));
    let metrics = get(&server, "/metrics", &[]).body;
    assert!(metrics.contains(r#"stepdex_requests_total{route="/v1/user",status="200"} 1"#));
}

#[test]
fn the_schema_of_queries_is_served_alone_and_within_openapi() {
    let server = serve(local(&shop()), |_| {});
    assert_eq!(&get(&server, "/v1/schema.json", &[]).json(), Query::schema());
    let openapi = get(&server, "/v1/openapi.json", &[]);
    let document = openapi.json();
    let funnel = &document["components"]["schemas"]["FunnelQuery"];
    assert_eq!(funnel["properties"]["ties"]["default"], "any");
    for rest in openapi.body.split(r##""$ref": "#"##).skip(1) {
        let pointer = rest.split('"').next().unwrap();
        assert!(document.pointer(pointer).is_some(), "{pointer}");
    }
}

#[test]
fn every_mistake_is_json_with_its_status() {
    let server = serve(local(&shop()), |_| {});
    let filtered = |expr: &str| json!({"kind": "count", "where": expr}).to_string();
    query(&server, "", "{").assert_error(400, "query", "not JSON");
    query(&server, "", &filtered("city =")).assert_error(400, "query", "expected a value");
    query(&server, "", &filtered("ctiy = a")).assert_error(400, "query", "city");
    query(&server, "", &filtered(&"(".repeat(9999))).assert_error(400, "query", "64 deep");
    query(&server, "", r#"{"kind": "count", "index": "a"}"#).assert_error(400, "query", "index");
    query(&server, "?format=xml", COUNT).assert_error(400, "query", "csv");
    get(&server, "/v1/values", &[]).assert_error(400, "query", "column");
    get(&server, "/v1/values?column=city&limit=1001", &[]).assert_error(400, "query", "1000");
    get(&server, "/v1/user?id=zed", &[]).assert_error(404, "not_found", "zed");
    for (field, text) in [("tz", "Mars"), ("gap", "soon"), ("where", "os+%3D")] {
        let reply = get(&server, &format!("/v1/user?id=ann&{field}={text}"), &[]);
        assert_eq!((reply.status, &reply.json()["error"]["field"]), (400, &json!(field)));
    }
    get(&server, "/v1/query", &[]).assert_error(405, "method_not_allowed", "GET");
    get(&server, "/../Cargo.toml", &[]).assert_error(404, "not_found", "Cargo.toml");
}

#[test]
fn an_error_has_the_field_that_it_is_about() {
    let server = serve(local(&shop()), |_| {});
    let field = |document| query(&server, "", document).json()["error"].get("field").cloned();
    assert_eq!(field(r#"{"kind": "count", "where": "city ="}"#), Some(json!("where")));
    assert_eq!(field(r#"{"kind": "count", "top": 1}"#), Some(json!("top")));
    assert_eq!(field("{"), None);
}

#[test]
fn commits_and_rebuilds_are_picked_up() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("shop.idx");
    let store: Store = Arc::new(Directory::new(&path));
    write(Writer::create(store.clone(), WriteOptions::default()), &["ann home Bern"]);
    let server = serve(local(&store), |options| options.refresh = Duration::from_secs(0));
    assert_eq!(query(&server, "", COUNT).json()["events"], 1);

    std::fs::remove_dir_all(&path).unwrap();
    get(&server, "/v1/health", &[]).assert_error(503, "unhealthy", "cannot be opened");
    write(Writer::create(store.clone(), WriteOptions::default()), &["a x y", "b x y"]);
    assert_eq!(query(&server, "", COUNT).json()["events"], 2);

    write(Writer::append(store, WriteOptions::default()), &["bob home Bern"]);
    let response = query(&server, "", COUNT);
    assert_eq!(response.json()["events"], 3);
    assert!(response.head.contains("stepdex-generation: 2"), "{response:?}");
}

#[test]
fn a_query_outlives_the_removal_of_its_files() {
    let store = shop();
    let server = serve(local(&store), |options| options.refresh = Duration::from_secs(3600));
    let before = store.list("").unwrap();
    write(Writer::append(store.clone(), WriteOptions::default()), &["ann pay Bern"]);
    for _ in 0..2 {
        compact(store.clone(), WriteOptions::default()).unwrap();
    }
    assert!(store.list("").unwrap().iter().all(|file| !before.contains(file)));
    assert_eq!(query(&server, "", COUNT).json()["events"], 6);
}
