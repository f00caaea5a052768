//! `trend`, and measures on the command line.

use serde_json::json;

use crate::sandbox::Sandbox;

#[test]
fn a_trend_has_a_row_for_each_period_and_a_column_for_each_measure() {
    let sandbox = Sandbox::with_index();
    assert_eq!(
        sandbox.ok("trend idx 'users()' 'aov=mean(price, pay)' 'dormant_users()' --format csv"),
        "period,partial,users(),aov,dormant_users()\n\
         2026-01-05,false,2,0.1,0\n2026-01-06,false,1,0.2,1\n2026-01-07,false,1,,1\n"
    );
    let rolling = sandbox.json("trend idx --rolling 2 --last 2d");
    assert_eq!(rolling["series"], json!([{"key": [], "measure": "users()", "values": [2, 2]}]));
    assert_eq!(
        sandbox.ok(
            "trend idx --measure 'n=count()' --by os --last 1d --compare previous --format csv"
        ),
        "os,period,partial,n,previous_period,previous_n\n,2026-01-07,false,1,2026-01-06,0\n"
    );
}

#[test]
fn a_measure_sorts_a_count_and_groups_an_audience() {
    let sandbox = Sandbox::with_index();
    let count = "count idx --by os --measure 'least=0 - min(price)' --sort least --format csv";
    assert_eq!(sandbox.ok(count), "os,events,users,least\nios,3,1,-0.1\nandroid,3,1,-0.2\n,1,1,\n");
    let stickiness = sandbox.ok("audience idx true --by 'active_days()' --format csv");
    assert_eq!(stickiness, "active_days(),users\n1,2\n2,1\n");
    assert_eq!(sandbox.json("audience idx 'count(home) > count(pay)'")["users"], 1);
    assert_eq!(sandbox.json("count idx --audience 'sum(price, pay) > 0.15'")["events"], 3);
}

#[test]
fn a_measure_out_of_place_is_told_where_it_belongs() {
    let sandbox = Sandbox::with_index();
    sandbox.fails("trend idx price", 2, "expected a measure");
    sandbox.fails("trend idx 'avg(price)'", 2, "mean");
    sandbox.fails("trend idx 'sum(prise)'", 2, "`measures`, item 1: there is no column");
    sandbox.fails("trend idx --by week", 2, "`period`");
    sandbox.fails("trend idx --period hour --from 1970-01-01", 2, "more than 100000 hours");
    sandbox.fails("count idx --measure 'new_users()'", 2, "needs a trend");
    sandbox.fails("count idx --where 'count(pay) > 1'", 2, "`audience`");
    sandbox.fails("count idx --by 'count(pay)'", 2, "audience");
    sandbox.fails("count idx --by os --sort aov", 2, "`sort`");
    sandbox.fails("audience idx 'sum(price) > $5'", 2, "with a number");
    assert!(sandbox.run("trend idx 'count(pai)'").stderr.contains("\"pay\""));
}

#[test]
fn a_group_that_the_previous_range_lacks_had_no_share_of_its_total() {
    let log = "user,time,os\nann,2026-01-05,ios\nann,2026-01-06,ios\nbob,2026-01-06,web\n";
    let sandbox = Sandbox::with_log(log);
    let share = "--by os --measure 'share=count() / total(count())'";
    let answer = sandbox.json(&format!("count log.csv {share} --last 1d --compare previous"));
    let shares = |range: &serde_json::Value| {
        [0, 1].map(|at| range["groups"][at]["measures"]["share"].as_f64())
    };
    assert_eq!(shares(&answer), [Some(0.5), Some(0.5)]);
    assert_eq!(shares(&answer["previous"]), [Some(1.0), Some(0.0)]);
    sandbox.fails("audience log.csv 'total(count()) > 1'", 2, "is over the groups of a count");
    sandbox.fails("count log.csv --measure 'total(os)'", 2, "takes a measure");
}

#[test]
fn a_trends_total_is_that_of_each_period() {
    let sandbox = Sandbox::with_log(
        "user,time,os\nann,2026-01-05,ios\nann,2026-01-06,ios\nbob,2026-01-06,ios\n\
         ann,2026-01-07,ios\nann,2026-01-07,web\nbob,2026-01-08,web\ncy,2026-01-08,web\n",
    );
    let measures = "'share=users() / total(users())' 'all=total(users())'";
    let trend = format!("trend log.csv {measures} --by os --top 1 --last 2d --compare previous");
    assert_eq!(
        sandbox.ok(&format!("{trend} --format csv")),
        "os,period,partial,share,all,previous_period,previous_share,previous_all\n\
         web,2026-01-07,false,1,1,2026-01-05,0,1\nweb,2026-01-08,false,1,2,2026-01-06,0,2\n"
    );
}
