//! The guards of a nightly load must hold after corrections, compactions and changes of flags.

use crate::nightly::{assert_refused, day, with_days};
use crate::sandbox::Sandbox;

#[test]
fn a_renamed_column_is_noticed_in_the_correction_of_an_old_batch() {
    let sandbox = with_days(14, 4);
    sandbox.write("old.csv", &day(2, 4, "amount"));
    assert_refused(&sandbox, "append idx old.csv --batch day2", "--rename amount=price");
    // It may have had no such column in its time.
    sandbox.write(
        "old.csv",
        "user,time,event,os\nu0,2026-01-02 09:00,pay,ios\nu1,2026-01-02 09:00,home,ios\n",
    );
    sandbox.ok("append idx old.csv --batch day2 --strict");
}

#[test]
fn a_flag_about_bad_rows_switches_no_guard_off() {
    let sandbox = with_days(2, 4);
    sandbox.write("new.csv", &day(3, 4, "price"));
    assert_refused(&sandbox, "append idx new.csv --batch day2 --max-bad-rows 5", "of another time");
}

#[test]
fn a_column_that_had_values_on_one_day_is_not_missed() {
    let sandbox = Sandbox::new();
    for n in 1..=5 {
        let log = day(n, 100, "coupon");
        sandbox.write("day.csv", &if n == 4 { log } else { log.replace(",5\n", ",\n") });
        sandbox.ok(if n == 1 { "build day.csv -o idx" } else { "append idx day.csv --strict" });
    }
    assert_eq!(sandbox.json("count idx")["events"], 500);
}

#[test]
fn a_batch_is_told_from_the_next_hour_but_not_from_its_own_day() {
    let log = |start: u32, step: u32| {
        let rows = (0..100).map(|n| format!("u{n},{}\n", 1_767_225_600 + start + n * step));
        format!("user,time\nlate,{}\n{}", 1_767_225_600 + start - 300, String::from_iter(rows))
    };
    for hour in 1..4 {
        let sandbox = Sandbox::with_log(&log(hour * 3600, 36));
        sandbox.ok("build log.csv -o idx --batch now");
        sandbox.write("next.csv", &log((hour + 1) * 3600, 36));
        assert_refused(&sandbox, "append idx next.csv --batch now", "of another time");
    }
    let sandbox = Sandbox::with_log(&log(86_400, 0));
    sandbox.ok("build log.csv -o idx --batch now");
    sandbox.write("timed.csv", &log(86_400 + 600, 850));
    sandbox.ok("append idx timed.csv --batch now --strict");
}

/// Fifty events of as many users, whose ids are made by `id`.
fn with_ids(day: u32, id: impl Fn(u32) -> String) -> String {
    let rows = (0..50).map(|n| format!("{},u{n},2026-01-{day:02} 09:00\n", id(n)));
    format!("id,user,time\n{}", String::from_iter(rows))
}

#[test]
fn event_ids_in_another_form_are_noticed_in_any_shard_and_behind_events_without_ids() {
    let sandbox = Sandbox::with_log(&with_ids(1, |n| format!("deadbeef{n}")));
    sandbox.ok("build log.csv -o idx --event-id id --shards 8");
    sandbox.write("blank.csv", "id,user,time\n,u7,2026-01-02 09:00\n");
    sandbox.ok("append idx blank.csv --strict");
    for again in 5..10 {
        let id = |n| if n == again { format!("DEADBEEF{n}") } else { format!("FEEDF00D{n}") };
        sandbox.write("new.csv", &with_ids(3, id));
        assert_refused(&sandbox, "append idx new.csv", "the event ids are written like");
    }
}

#[test]
fn two_batches_of_one_segment_are_corrected_in_turn() {
    let sandbox = Sandbox::new();
    for (n, command) in [
        (1, "build day.csv -o idx --event-id id"),
        (2, "append idx day.csv"),
        (3, "append idx day.csv"),
    ] {
        sandbox.write("day.csv", &with_ids(n, |it| format!("k{n}-{it}")));
        sandbox.ok(&format!("{command} --batch day{n}"));
    }
    sandbox.ok("compact idx");
    for n in 1..=2 {
        sandbox
            .write("day.csv", &with_ids(n, |it| format!("k{n}-{it}")).replace("09:00", "09:00:00"));
        sandbox.ok(&format!("append idx day.csv --batch day{n} --strict"));
    }
    assert_eq!(sandbox.json("count idx")["events"], 150);
}

#[test]
fn a_user_column_that_goes_blank_gets_a_warning() {
    let sandbox = Sandbox::with_log(&with_ids(1, |n| format!("d{n}")));
    sandbox.ok("build log.csv -o idx --device id");
    let rows = (0..50).map(|n| format!("e{n},,2026-01-02 09:00\n"));
    sandbox.write("new.csv", &format!("id,user,time\n{}", String::from_iter(rows)));
    assert_refused(&sandbox, "append idx new.csv", "no event of the input has a user");
}

#[test]
fn a_sign_in_on_an_erased_device_does_not_stop_the_list_of_erasures() {
    let sandbox =
        Sandbox::with_log("id,user,time\ntab,,2026-01-01\nph,,2026-01-01\npc,ann,2026-01-01\n");
    sandbox.ok("build log.csv -o idx --device id");
    sandbox.ok("delete idx --device tab --remember");
    sandbox.write("new.csv", "id,user,time\ntab,bo,2026-01-02\n");
    sandbox.ok("append idx new.csv");
    let erased = sandbox.json("delete idx --device tab --device ph --remember --strict");
    assert_eq!(erased["events_deleted"], 1);
    assert_eq!(sandbox.json("count idx")["events"], 2);
    sandbox.fails("delete idx --device pc", 2, "belong to its users");
}

#[test]
fn a_batch_is_not_taken_to_fill_a_day_that_it_only_touches() {
    let log = |day: u32| {
        let time =
            |n: u32| 1_767_225_600 + (day - u32::from(n.is_multiple_of(7))) * 86_400 + n * 86;
        format!("user,time\n{}", String::from_iter((0..1000).map(|n| format!("u,{}\n", time(n)))))
    };
    let sandbox = Sandbox::with_log(&log(1));
    sandbox.ok("build log.csv -o idx");
    sandbox.write("day.csv", &log(2));
    sandbox.ok("append idx day.csv --batch nightly");
    sandbox.write("day.csv", &log(3));
    assert_refused(&sandbox, "append idx day.csv --batch nightly", "of another time");
}

#[test]
fn json_without_sign_ins_needs_no_user_key() {
    let sandbox = Sandbox::new();
    sandbox.write("a.jsonl", r#"{"who": "ann", "dev": "d1", "time": "2026-01-01"}"#);
    sandbox.write("b.jsonl", r#"{"dev": "d2", "time": "2026-01-02"}"#);
    sandbox.ok("build a.jsonl -o idx --user who --device dev");
    sandbox.fails("append idx b.jsonl --user whom", 1, "no row has the column");
    assert_eq!(sandbox.json("append idx b.jsonl --strict")["events_added"], 1);
}

#[test]
fn a_spelling_counts_while_it_has_events_or_is_remembered() {
    let sandbox = Sandbox::with_log("user,time\n101,2026-01-01\n5,2026-01-01\n");
    sandbox.ok("build log.csv -o idx");
    sandbox.write("day.csv", "user,time\n101.0,2026-01-02\n102.0,2026-01-02\n");
    sandbox.ok("append idx day.csv --batch day");
    sandbox.write("day.csv", "user,time\n101,2026-01-02\n102,2026-01-02\n");
    sandbox.ok("append idx day.csv --batch day --strict");
    sandbox.ok("delete idx --user 5 --remember");
    sandbox.write("back.csv", "user,time\n5.0,2026-01-03\n");
    assert_refused(&sandbox, "append idx back.csv", "erased in another spelling");
}

#[test]
fn a_spelling_without_events_hides_none_that_has_some() {
    let sandbox = Sandbox::with_log("user,time\n102,2026-01-01\n");
    sandbox.ok("build log.csv -o idx");
    sandbox.write("day.csv", "user,time\n101,2026-01-02\n");
    sandbox.ok("append idx day.csv --batch day");
    sandbox.write("day.csv", "user,time\n101.0,2026-01-02\n102.0,2026-01-02\n");
    assert_refused(&sandbox, "append idx day.csv --batch day", "is not the index's \"102\"");
}

#[test]
fn a_spelling_counts_for_its_own_tags_and_links_alone() {
    let sandbox = Sandbox::with_log("user,dev,time\n5,0042,2026-01-01\n,42,2026-01-01\n");
    sandbox.ok("build log.csv -o idx --device dev");
    sandbox.ok("delete idx --device 42 --remember");
    sandbox.write("tags.csv", "user,vip\n5,1\n7,1\n");
    sandbox.ok("tags load idx tags.csv --theme crm --date 2026-01-01");
    let day = |user| format!("user,dev,time\n5,0042,2026-01-02\n{user},c,2026-01-02\n");
    sandbox.write("day.csv", &day("102.0"));
    sandbox.ok("append idx day.csv --batch day");
    sandbox.write("day.csv", &day("102"));
    sandbox.ok("append idx day.csv --batch day --strict");
    sandbox.write("day.csv", &day("7.0"));
    assert_refused(&sandbox, "append idx day.csv --batch day", "is not the index's \"7\"");
}

#[test]
fn a_renamed_key_of_users_is_noticed_though_the_build_named_it() {
    let sandbox = Sandbox::new();
    for (key, day) in [("who", 1), ("account", 2)] {
        let line = |n| {
            format!("{{\"{key}\": \"ann\", \"dev\": \"d{n}\", \"time\": \"2026-01-0{day}\"}}\n")
        };
        let anonymous = format!("{{\"dev\": \"x\", \"time\": \"2026-01-0{day}\"}}\n");
        let log = String::from_iter((0..10).map(line)) + &anonymous.repeat(20);
        sandbox.write(&format!("{key}.jsonl"), &log);
    }
    sandbox.ok("build who.jsonl -o idx --user who --device dev");
    assert_refused(&sandbox, "append idx account.jsonl", "pass --user account");
}

#[test]
fn a_batch_of_one_date_may_move_if_another_has_that_date() {
    let log = |days: &[u32]| {
        let rows =
            days.iter().flat_map(|day| (0..50).map(move |n| format!("u{n},2026-01-0{day}\n")));
        String::from_iter(["user,time\n".to_owned()].into_iter().chain(rows))
    };
    let sandbox = Sandbox::with_log(&log(&[6]));
    sandbox.ok("build log.csv -o idx --batch second");
    sandbox.write("right.csv", &log(&[2]));
    assert_refused(&sandbox, "append idx right.csv --batch second", "of another time");
    sandbox.write("rest.csv", &log(&[5, 6, 7]));
    sandbox.ok("append idx rest.csv --batch rest");
    sandbox.ok("append idx right.csv --batch second --strict");
}

#[test]
fn an_erasure_list_is_told_of_those_who_stay_but_not_of_strangers() {
    let sandbox = Sandbox::with_log(
        "user,device,time\n42,7,2026-01-05\n,42,2026-01-05\nann,phone,2026-01-05\n5,a,2026-01-05\n\
         5.0,b,2026-01-06\n",
    );
    sandbox.ok("build log.csv -o idx --device device");
    let erase = |ids| format!("delete idx {ids} --remember --missing-ok");
    for _ in 0..2 {
        sandbox.ok(&format!("{} --strict", erase("--user 42")));
        sandbox.ok("compact idx");
    }
    assert_refused(&sandbox, &erase("--user phone"), "a device of the user \"ann\"");
    assert_refused(&sandbox, &erase("--device ann"), "is a user and not a device");
    assert_refused(&sandbox, &erase("--user 5"), "also has \"5.0\"");
    sandbox.ok(&format!("{} --strict", erase("--user 5 5.0")));
    assert_eq!(sandbox.json("count idx")["users"], 2);
}
