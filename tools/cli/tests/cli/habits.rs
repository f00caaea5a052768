//! What someone who knows SQL or a shell would type first, and would mean something else here.

use serde_json::json;

use crate::sandbox::Sandbox;

const LOG: &str = "\
user,time,event,plan,price
a,2026-01-05 09:00,view,free,10
a,2026-01-06 09:00,cart,free,10
a,2026-01-07 09:01,buy,pro,14
b,2026-01-05 09:00,view,free,5
c,2026-01-09 09:00,view,,5
";

fn with_tags() -> Sandbox {
    let sandbox = Sandbox::with_log(LOG);
    sandbox.ok("build log.csv -o idx");
    sandbox.write("tags.csv", "user,churned,vip,sex,children\na,1,Y,f,0\nb,0,N,m,1\nc,,,,2\n");
    sandbox.ok("tags load idx tags.csv --theme crm --date 2026-01-01");
    sandbox.ok("tags derive idx --theme own --date 2026-01-09 --tag 'seen=max(time())'");
    sandbox.ok("audience idx 'did(buy)' --save-tag buyer");
    sandbox
}

/// Each slip must get a warning with some words, and what was meant must give a `figure` without one.
fn assert_slips(
    sandbox: &Sandbox,
    (command, figure): (&str, &str),
    slips: &[(&str, &str, &str, u64)],
) {
    for &(slip, words, meant, wanted) in slips {
        let warned = sandbox.strictly(command, slip);
        assert!(warned.as_ref().is_err_and(|it| it.contains(words)), "{slip}: {warned:?}");
        assert_eq!(sandbox.strictly(command, meant).unwrap()[figure], wanted, "{meant}");
    }
}

#[test]
fn a_condition_that_can_never_hold_gets_a_warning() {
    let sandbox = Sandbox::with_log(LOG);
    let slips = [
        ("plan = ''", "write plan is null", "plan = '' or plan is null", 1),
        ("plan in ('', pro)", "write plan is null", "plan != ''", 4),
        ("plan = 'pro,free'", "is written ('pro', 'free')", "plan in (pro, free)", 4),
        ("plan in ('gold|pro')", "needs `in`", "plan != '1,000'", 4),
        ("plan = 'fr%'", "needs `like`", "plan != '50%'", 4),
        ("plan ~ '\u{8}pro'", "backspace", r"plan ~ '\bpro'", 1),
        ("time() < 2026010600", "write 2026-01-06T00:00", "time() < 2000000000", 5),
        ("event like 'vi*'", "write %", "event like 'vi%' or plan like '%*'", 3),
        ("hour_of_day() between 22 and 10", "the first is greater", "price between 9 and 10", 2),
        (
            "day between 2026-01-06 and 2026-01-05",
            "the first is greater",
            "price between 5 and 5",
            2,
        ),
        ("plan = free and plan = pro", "no event's `plan` is both", "price = 5 and price = 5.0", 2),
        ("lower('plan') = pro", "text and not the column", "lower(plan) = pro", 1),
        ("first_touch('plan') = free", "not the column", "concat('plan', plan) = planpro", 1),
        (
            "day >= '2026-01-09' - 86400",
            "time('2026-01-09')",
            "day >= time('2026-01-09') - 86400",
            1,
        ),
        (
            "day - first_touch(day) <= 7",
            "in seconds",
            "days_between(first_touch(day), day) <= 1",
            4,
        ),
        ("day - first_touch(day) = 1", "in seconds", "day - first_touch(day) >= 1", 2),
    ];
    assert_slips(&sandbox, ("count log.csv --where", "events"), &slips);
    sandbox.write("own.toml", "[columns]\nfilled = \"coalesce(plan, '')\"\n");
    for sound in [
        "filled = ''",
        "case when plan = '' then 1 when plan is null then 1 end = 1",
        "plan like '****____' or plan like 'a\\*' or plan is null",
        "day - first_touch(day) between 1 and 86400",
        "day = 2026-01-06 and day = '2026-01-06T00:00:00Z'",
    ] {
        let answer = sandbox.strictly("count log.csv --definitions own.toml --where", sound);
        assert_eq!(answer.unwrap()["events"], 1, "{sound}");
    }
    let quoted = sandbox.strictly("count log.csv --measure", "distinct('plan')");
    assert!(quoted.unwrap_err().contains("text and not the column"));
}

#[test]
fn a_tag_that_is_taken_for_a_flag_or_a_time_gets_a_warning() {
    let sandbox = with_tags();
    let slips = [
        ("tag.churned", "write tag.churned = 1", "tag.children", 3),
        ("not tag.vip", "write tag.vip = Y", "tag.sex", 2),
        ("tag.vip = true", "did you mean \"Y\"", "tag.vip = Y", 1),
        ("tag.churned = false", "holds numbers", "tag.churned = 0", 1),
        ("tag.buyer = false", "write not tag.buyer", "not tag.buyer", 2),
        ("tag.buyer != true", "write not tag.buyer", "tag.buyer != true or tag.buyer is null", 2),
        ("tag.seen < 2026-01-07", "write time(tag.seen)", "time(tag.seen) < 2026-01-07", 1),
        ("max(day) - min(day) >= 7", "in seconds", "max(day) - min(day) >= 86400", 1),
    ];
    assert_slips(&sandbox, ("audience idx", "users"), &slips);
}

#[test]
fn an_order_of_typed_durations_gets_a_warning() {
    let log = "user,time,watched,state\na,2026-01-05,PT5S,PT\nb,2026-01-05,PT600S,PTO\n";
    let slips = [
        ("watched > 1m", "as seconds", "watched = PT5S", 1),
        ("watched > PT60S", "as seconds", "state > PT", 1),
    ];
    assert_slips(&Sandbox::with_log(log), ("count log.csv --where", "events"), &slips);
}

#[test]
fn sort_finds_its_measure_however_it_is_spaced() {
    let command = "count log.csv --by plan --top 1 --measure 'max(price, buy)' --sort";
    let answer = Sandbox::with_log(LOG).strictly(command, "max(price,buy)").unwrap();
    assert_eq!(answer["groups"][0]["key"], json!(["pro"]));
}

#[test]
fn a_strict_export_of_tags_fails_before_its_first_row() {
    with_tags().fails("tags export idx --as-of 2026-01-02 --strict", 1, "no snapshot as early");
}

#[test]
fn a_filter_that_leaves_out_a_name_which_the_query_needs_gets_a_warning() {
    let sandbox = Sandbox::with_log(LOG);
    for (query, place) in [
        ("funnel log.csv view buy --exclude cart --where 'view or buy'", "`exclude` (cart)"),
        ("funnel log.csv view buy --where 'not buy and price > 1'", "step 2 (buy)"),
        ("retention log.csv --start view --return buy --where view", "`return` (buy)"),
    ] {
        sandbox.fails(&format!("{query} --strict"), 1, &format!("the name that {place} needs"));
    }
    sandbox.ok("match log.csv 'view cart? buy' --where 'not cart' --strict");
    sandbox.ok("funnel log.csv view 'cart or buy' --where 'not cart' --strict");
    sandbox.ok("funnel log.csv view buy --where 'view or price > 10' --strict");
}

#[test]
fn each_name_in_a_key_of_a_match_has_its_own_label() {
    let sandbox = Sandbox::with_log(LOG);
    for key in ["b.price - a.price", "b.price - price", "(b.price - a.price)", "14 - a.price"] {
        let answer = sandbox.json(&format!("match log.csv 'a:view .* b:buy' --by '{key}'"));
        assert_eq!(answer["groups"][0]["key"], json!(["4"]), "{key}");
    }
}

#[test]
fn an_error_suggests_what_was_meant() {
    let sandbox = with_tags();
    for (line, words) in [
        ("count idx --by 'price > 5'", "write case when price > 5 then"),
        ("count idx --by 'did(buy)'", "for a value, write count("),
        ("count idx --tz IST", "write one like UTC"),
        ("funnel idx view buy --by tag.buyer --control null", "coalesce(tag.buyer, 'none')"),
    ] {
        let message = sandbox.run(line).stderr;
        assert!(message.contains(words), "{line}: {message}");
    }
}

#[test]
fn a_word_for_a_missing_value_gets_a_warning() {
    assert_slips(
        &with_tags(),
        ("count idx --where", "events"),
        &[("plan == None", "write plan is null", "plan is null", 1)],
    );
}

#[test]
fn round_takes_a_half_away_from_zero_and_abs_drops_the_sign() {
    let sandbox = Sandbox::with_log("user,time,v\na,1,-2.5\na,2,2.345\na,3,150\na,4,tea\n");
    for (key, wanted) in [
        ("round(v)", json!(["-3", "2", "150", null])),
        ("round(v, 2)", json!(["-2.5", "2.35", "150", null])),
        ("round(v, -2)", json!(["0", "200", null])),
        ("round(abs(v - time()) / 4, 1)", json!(["0.1", "0.9", "36.8", null])),
    ] {
        let result = sandbox.json(&format!("count log.csv --time-format s --by '{key}'"));
        let keys = result["groups"].as_array().unwrap().iter().map(|group| &group["key"][0]);
        assert_eq!(json!(Vec::from_iter(keys)), wanted, "{key}");
    }
}

#[test]
fn a_list_takes_measures_of_its_users() {
    let with = "--with 'sum(price, buy)' --with 'mean(price, buy)' --with 'day(max(time()))'";
    let list = with_tags().ok(&format!("funnel idx view --list reached:1 {with} --format csv"));
    let rows = Vec::from_iter(list.lines().skip(1));
    assert_eq!(rows, ["a,1,14,14,2026-01-07", "b,1,0,,2026-01-05", "c,1,0,,2026-01-09"]);
}

#[test]
fn a_field_that_a_document_has_twice_is_refused() {
    let twice = r#"{"kind": "count", "where": "buy", "where": "cart"}"#;
    let error = stepdex::Query::from_json(twice).unwrap_err().to_string();
    assert!(error.contains("`where` is given twice"), "{error}");
    assert!(stepdex::Query::from_json(&twice.replace("cart", "buy")).is_ok());
}

#[test]
fn days_that_are_added_to_a_date_as_in_sql_get_a_warning() {
    let sandbox = with_tags();
    let (moved, subtracted) = ("moves a date by seconds", "in seconds, but is compared");
    assert_slips(
        &sandbox,
        ("audience idx", "users"),
        &[
            ("max(day) > min(day) + 2", moved, "days_between(min(day), max(day)) > 2", 0),
            (
                "time('2026-01-10') - max(day) > 4",
                subtracted,
                "days_between(max(day), 2026-01-10) > 4",
                1,
            ),
            ("days_between(max(day), '2026-1-10') > 4", "not a time", "max(time()) + 60 > 0", 3),
        ],
    );
    let days = Sandbox::with_log("user,time\na,2026-01-01\na,2026-01-03\n");
    days.fails("audience log.csv 'max(time()) - min(time()) > 30' --strict", 1, subtracted);
    days.write("log.csv", "user,time\na,2026-01-01\na,2026-01-01T09:00\na,2026-01-03\n");
    days.ok("audience log.csv 'max(time()) - min(time()) > 30' --strict");
}

#[test]
fn days_are_told_from_seconds_in_any_sum_of_dates() {
    let sandbox = Sandbox::with_log(
        "user,time,signup,1st-seen,2026-01-01\n\
         a,2026-01-31T09:10,2026-01-02,2026-01-02T08:00,2026-01-20\n\
         a,2026-02-01T00:10,2026-01-02,2026-01-02T08:00,2026-01-20\n\
         b,2026-02-03T09:50,2026-02-02,2026-02-03T09:49:50,2026-02-01\n",
    );
    let moved = "moves a date by seconds";
    let slips = [
        ("time() < time(signup) + 30", moved, "time() < time(1st-seen) + 30", 1),
        ("day - time(signup) <= 7", "is in seconds", "time() < hour + 660", 2),
        ("day - first_touch(day) + 1 <= 7", moved, "time() < day + 1800", 1),
        ("day <= 30 + first_touch(day)", moved, "month(month - 1) = 2026-01-01", 2),
        ("day <= first_touch(day) + 30 - 1", moved, "time() <= day + 86400 - 1", 3),
        ("day(day - 7) = 2026-01-24", moved, "day(column(\"2026-01-01\")) = 2026-01-20", 2),
    ];
    assert_slips(&sandbox, ("count log.csv --where", "events"), &slips);
}

#[test]
fn a_pattern_that_is_spaced_or_filtered_amiss_gets_a_warning() {
    let sandbox = Sandbox::with_log(LOG);
    let slips = [
        ("view[price > 5]", "is another event", "view [price > 5]", 1),
        ("view * buy", "repeats what stands before", "view[not buy]*buy", 1),
        ("view ... buy", "exactly three", "view a:. * [not cart] * buy", 1),
    ];
    assert_slips(&sandbox, ("match log.csv", "matches"), &slips);
    let hidden = [("view or cart", "the pattern's `not` (buy)", "not cart", 2)];
    assert_slips(&sandbox, ("match log.csv 'view [not buy]* $' --where", "matches"), &hidden);
    let sparse = Sandbox::with_log("user,time,event,os\na,1,cart,ios\na,2,pay,\nb,1,cart,ios\n");
    let lacking = [("os = ios", "(pay) has \"os\"", "os = ios or os is null", 1)];
    assert_slips(&sparse, ("match log.csv 'cart [not pay]* $' --where", "matches"), &lacking);
}

#[test]
fn an_argument_of_another_command_gets_advice() {
    let sandbox = Sandbox::with_log(LOG);
    for (line, advice) in [
        ("sessions log.csv --period week", "as in --by week"),
        ("--strict retention log.csv view buy", "--start and --return"),
        ("match log.csv view buy", "whole pattern in quotes"),
        ("--format json count log.csv", "'count --format' exists"),
        ("count log.csv --window=1h", "--window belongs to"),
        ("count log.csv --wher buy", "similar argument exists: '--where'"),
        ("trend log.csv --rolling 7d", "with no unit"),
    ] {
        sandbox.fails(line, 2, advice);
    }
    assert!(!sandbox.run("retention log.csv --where plan = pro").stderr.contains("--return"));
}

#[test]
fn an_audience_that_looks_before_the_range_gets_a_warning() {
    let unseen = "sees only the range's events";
    let slips = [
        (
            "min(time()) >= 2026-01-06",
            "for new users",
            "did(true) and not did(time() < 2026-01-06, ever)",
            1,
        ),
        ("did(view and day < 2026-01-06)", unseen, "did(day < 2026-01-07)", 1),
        ("max(day) < 2026-01-05", "for lapsed users", "max(time()) >= 2026-01-06", 2),
    ];
    let command = ("count log.csv --from 2026-01-06 --audience", "users");
    let sandbox = Sandbox::with_log(LOG);
    assert_slips(&sandbox, command, &slips);
    sandbox.ok("count log.csv --from 2026-01-05 --audience 'min(day) >= 2026-01-05' --strict");
}

#[test]
fn a_sum_or_a_key_that_its_events_never_have_gets_a_warning() {
    let sandbox = Sandbox::with_log("user,time,event,price,source\na,1,visit,,ads\na,2,pay,10,\n");
    sandbox.fails("funnel log.csv pay visit --sum price --strict", 1, "so it is 0");
    sandbox.fails("retention log.csv --return visit --sum price --strict", 1, "so it is 0");
    sandbox.ok("funnel log.csv visit pay --sum price --strict");
    let keys = [("source", "group by last_touch(source)", "last_touch(source)", 2)];
    assert_slips(&sandbox, ("count log.csv --measure users(pay) --by", "events"), &keys);
    sandbox.ok("count log.csv --measure users(pay) --by source --by event --strict");
    sandbox.ok("count log.csv --measure users(pay) --measure users(visit) --by source --strict");
    sandbox.fails(
        "trend log.csv 'users(pay) / users(visit)' --by source --strict",
        1,
        "last_touch",
    );
}

#[test]
fn a_zone_that_moves_the_days_of_an_index_gets_a_warning() {
    let sandbox = Sandbox::with_log("user,time\na,2026-01-01\nb,2026-01-05\n");
    sandbox.ok("build log.csv -o dates");
    sandbox.fails("count dates --by month --tz America/New_York --strict", 1, "a day earlier");
    sandbox.ok("count dates --tz America/New_York --strict");
    sandbox.ok("count dates --by month --tz Asia/Tokyo --last 9d --strict");
    sandbox.write("log.csv", "user,time\na,2026-01-01 09:00\nb,2026-01-05 23:30\n");
    sandbox.ok("build log.csv -o times");
    sandbox.fails("count times --last 2d --tz Europe/Berlin --strict", 1, "`before` to 2026-01-06");
    sandbox.ok("count times --last 2d --tz America/New_York --strict");
}

#[test]
fn a_table_says_where_its_groups_are_not_alike() {
    let sandbox = Sandbox::with_log(LOG);
    for (query, words, sound) in [
        (
            "trend log.csv new_users() --by plan",
            "new in one group",
            "trend log.csv new_users() --by first_touch(plan)",
        ),
        (
            "funnel log.csv view buy --by day",
            "longer to convert",
            "funnel log.csv view buy --by weekday()",
        ),
        (
            "funnel log.csv view buy --by day --window 3d",
            "converted  still open",
            "funnel log.csv view buy --by plan --window 3d",
        ),
        (
            "retention log.csv --last 4d",
            "see --first-ever",
            "retention log.csv --last 4d --first-ever",
        ),
        (
            "paths log.csv --start view --end buy --depth 1",
            "not shown: 1 user",
            "paths log.csv --start view --end buy",
        ),
    ] {
        assert!(sandbox.ok(query).contains(words), "{query}");
        assert!(!sandbox.ok(sound).contains(words), "{sound}");
    }
}
