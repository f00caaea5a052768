//! Lists of ids, tables of tags and tables of links get the care that logs get.

use crate::sandbox::Sandbox;

fn with_index() -> Sandbox {
    let sandbox = Sandbox::with_log("user,time,event\n101,2026-01-05,pay\n102,2026-01-05,pay\n");
    sandbox.ok("build log.csv -o idx --batch mon");
    sandbox
}

#[test]
fn an_erasure_that_would_leave_a_listed_user_gets_a_warning() {
    let sandbox = with_index();
    let delete = "delete idx --users-from list.txt --missing-ok --strict";
    for list in [
        "102\n101,ticket 7\n",
        "Erasure requests\nuser_id,requested\n101,2026-01-01\n",
        "[\n  101,\n  102\n]",
        r#"["101", "102"]"#,
        r#"{"user_id":101}"#,
        "101 102",
        "101|gold",
        r#"{"name":"a|b","id":101}"#,
        " 101 | 2026-01-03",
        "101 # ticket 7",
        "(101,)",
        "'101'",
        "1.23457E+18",
    ] {
        sandbox.write("list.txt", list);
        sandbox.fails(delete, 1, " stays; ");
    }
    sandbox.write("list.txt", "guest 102\nauth0|102\n7e5\n101\n");
    assert_eq!(sandbox.json(delete)["events_deleted"], 1);
}

#[test]
fn an_hour_that_is_read_as_seconds_does_not_delete_everything() {
    let sandbox = with_index();
    sandbox.fails("delete idx --before 2026010100", 2, "write 2026-01-01T00:00");
    sandbox.fails("delete idx --from 2026010100 --strict", 1, "write 2026-01-01T00:00");
    assert_eq!(sandbox.json("count idx")["events"], 2);
}

#[test]
fn a_batch_that_takes_the_name_of_another_days_gets_a_warning() {
    let sandbox = with_index();
    sandbox.write("wed.csv", "user,time,event\n101,2026-01-07,pay\n102,2026-01-07,pay\n");
    sandbox.fails("append idx wed.csv --batch mon --strict", 1, "of another time");
    // A name may pass from day to day, once the old day has been loaded for good.
    sandbox.ok("append idx log.csv --batch final --allow-duplicates");
    sandbox.ok("append idx wed.csv --batch mon --strict");
}

#[test]
fn it_does_so_despite_late_events_and_a_compaction_but_not_for_a_day_that_has_grown() {
    let sandbox = with_index();
    let log = |day: u32, hours: u32| {
        let rows = (0..hours).map(|hour| format!("101,2026-02-{day}T{hour:02}:30,pay\n"));
        format!("user,time,event\n102,2026-02-10T12:00,pay\n{}", String::from_iter(rows))
    };
    for (day, hours) in [(11, 12), (11, 24)] {
        sandbox.write("day.csv", &log(day, hours));
        sandbox.ok("append idx day.csv --batch today --strict");
    }
    sandbox.ok("compact idx");
    sandbox.write("day.csv", &log(12, 24));
    sandbox.fails("append idx day.csv --batch today --strict", 1, "of another time");
}

#[test]
fn slips_in_a_table_of_tags_get_a_warning_until_a_flag_mends_them() {
    let sandbox = with_index();
    let load = "tags load idx tags.csv --theme crm --date 2026-01-01 --strict";
    for (table, flags, words, fix) in [
        ("user,vip\n101,true\n102,\\N\n", "", "missing value", "--null \\N"),
        (
            "user,tag,value\n101,vip,true\n102,vip,false\n",
            "--name-column tag",
            "gets the value true",
            "--value-column value",
        ),
    ] {
        sandbox.write("tags.csv", table);
        sandbox.fails(&format!("{load} {flags}"), 1, words);
        sandbox.ok(&format!("{load} {flags} {fix}"));
        assert_eq!(sandbox.json("audience idx tag.vip=true")["users"], 1, "{table}");
    }
    sandbox.ok(&format!("{load} --name-column tag --drop value"));
    sandbox.write("tags.csv", "user,tag,value,until\n101,segments,\"101,205\",NULL\n");
    sandbox.ok(&format!("{} --name-column tag --value-column value", load.replace("crm", "lists")));
    sandbox.write("tags.csv", "user,vip\n1.23457E+18,true\n");
    sandbox.fails(load, 1, "looks rounded");
}

#[test]
fn links_whose_ids_cannot_match_get_a_warning() {
    let sandbox = Sandbox::with_log("user,device,time\n,ab12cd34-ef,2026-01-05\n");
    let build = "build log.csv -o idx --device device --id-map map.csv --strict";
    for (link, words) in [
        ("1.23457E+18,ab12cd34-ef", "looks rounded"),
        ("ann,AB12CD34-EF", "is new"),
        ("ann  ,ab12cd34-ef", "has a space at one end"),
        (r#"ann,"[""a"", ""b""]""#, "is read as one device id"),
    ] {
        sandbox.write("map.csv", &format!("user,device\n{link}\n"));
        sandbox.fails(build, 1, words);
    }
}

#[test]
fn a_warehouses_audit_columns_and_open_ends_are_understood() {
    let sandbox = with_index();
    let append = "append idx --id-map map.csv --strict";
    for end in ["NULL", "\\N", "infinity", "253402300799000"] {
        sandbox.write("map.csv", &format!("user,device,start,end\n101,tab,2026-01-01,{end}\n"));
        sandbox.ok(append);
        assert!(sandbox.json("ids idx")["links"][0]["end"].is_null(), "{end}");
    }
    let table = |name| format!("user,device,start,{name}\n101,tab,2026-01-01,2026-01-05 03:00\n");
    for audit in ["updated_at", "_fivetran_synced", "created_at"] {
        sandbox.write("map.csv", &table(audit));
        sandbox.ok(append);
    }
    for end in ["expires_at", "reset_link_date"] {
        sandbox.write("map.csv", &table(end));
        sandbox.fails(append, 1, "were not read");
    }
}

#[test]
fn event_ids_that_come_again_in_another_spelling_get_a_warning() {
    let log = |id: &str| format!("user,time,id\nann,2026-01-05,{id}\n");
    let id = "123e4567-e89b-12d3-a456-426614174000";
    let sandbox = Sandbox::with_log(&log(id));
    sandbox.ok("build log.csv -o idx --event-id id");
    for other in [id.to_uppercase(), id.replace('-', "")] {
        sandbox.write("log.csv", &log(&other));
        sandbox.fails("append idx log.csv --strict", 1, "in another way");
    }
    // Phones and browsers may each have a case of their own.
    sandbox.write("log.csv", &log(&id.replace("000", "001").to_uppercase()));
    sandbox.ok("append idx log.csv --strict");
}

#[test]
fn an_erasure_speaks_only_of_those_who_stay() {
    let log =
        "user,device,time\n5,,2026-01-05\n5.0,,2026-01-05\n101,,2026-01-05\n,tab,2026-01-05\n";
    let sandbox = Sandbox::with_log(log);
    sandbox.ok("build log.csv -o idx --device device");
    sandbox.ok("delete idx --user 5");
    sandbox.ok("delete idx --user 5.0 --strict");
    sandbox.ok("delete idx --user 101 101.0 --missing-ok --strict");
    sandbox.write("log.csv", "user,device,time\nbo,tab,2026-01-06\n");
    sandbox.ok("append idx log.csv");
    sandbox.fails("delete idx --user tab --missing-ok --strict", 1, "a device of the user \"bo\"");
    // Her sign-in outlasts her events.
    sandbox.ok("delete idx --before 2026-01-07");
    sandbox.fails("delete idx --device bo --missing-ok --strict", 1, "so it stays");
}

#[test]
fn folders_of_the_users_own_dates_get_a_warning() {
    let sandbox = with_index();
    for (user, day) in [(101, 4), (102, 5)] {
        let folder = format!("tags/signup_date=2026-01-0{day}");
        std::fs::create_dir_all(sandbox.path(&folder)).unwrap();
        sandbox.write(&format!("{folder}/0.csv"), &format!("user,tier\n{user},gold\n"));
    }
    let load = "tags load idx tags --theme crm --date 2026-01-05 --strict";
    sandbox.fails(load, 1, "were taken for snapshots");
}

#[test]
fn a_table_of_devices_that_is_read_as_users_is_told_the_flag() {
    let rows = |row: &dyn Fn(u32) -> String| String::from_iter((0..30).map(row));
    let user = |number| if number < 10 { "ann" } else { "" };
    let log = rows(&|it| format!("{},d{it},2026-01-05\n", user(it)));
    let sandbox = Sandbox::with_log(&format!("user,cookie,ts\n{log}"));
    sandbox.ok("build log.csv -o idx --device cookie");
    sandbox.write("arms.csv", &format!("uid,arm\n{}", rows(&|it| format!("d{it},a\n"))));
    let load = "tags load idx arms.csv --theme test --date 2026-01-05 --strict";
    sandbox.fails(load, 1, "30 of them as devices; if the table is of devices, pass --device uid");
    assert_eq!(sandbox.json(&format!("{load} --device uid"))["users_tagged"], 21);
}
