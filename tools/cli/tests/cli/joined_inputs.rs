//! Inputs that are each sound, and would give a believable wrong number together.

use crate::sandbox::Sandbox;

/// Thirty events of one name on a day of January, with some values in turn in one more column.
fn table(day: u32, event: &str, (column, values): (&str, &str)) -> String {
    let row = |(n, value)| format!("u{n},2026-01-{day:02} 09:00,{event},{value}\n");
    format!("user,time,event,{column}\n")
        + &String::from_iter((0..30).zip(values.split(' ').cycle()).map(row))
}

fn with_files(files: &[(&str, &str)]) -> Sandbox {
    let sandbox = Sandbox::new();
    files.iter().for_each(|(name, text)| sandbox.write(name, text));
    sandbox
}

#[test]
fn a_column_with_another_name_in_one_file_gets_a_warning() {
    let build = "build a.csv b.csv -o idx --strict";
    let with = |old, event, new| {
        with_files(&[("a.csv", &table(1, "pay", old)), ("b.csv", &table(2, event, new))])
    };
    let renamed = with(("price", "2 8"), "pay", ("amount", "7.5"));
    renamed.fails(build, 1, "b.csv has \"amount\" where a.csv has \"price\"");
    for name in ["a", "b"] {
        renamed.ok(&format!("export {name}.csv -o {name}.jsonl"));
    }
    renamed.fails("build a.jsonl b.jsonl -o idx --strict", 1, "pass --rename amount=price");
    renamed.ok(&format!("{build} --rename amount=price"));
    assert!(renamed.ok("count idx --sum price --format csv").ends_with(",375\n"));
    let systems = "ios android macos";
    with(("os", systems), "pay", ("system", systems)).fails(build, 1, "pass --rename system=os");

    with(("price", "5"), "rate", ("stars", "5")).ok(build);
    with(("error", "404 500"), "pay", ("discount", "5 50")).ok(build);
    for flags in ["true false", "0 1"] {
        with(("rooted", flags), "pay", ("tracked", flags)).ok(build);
    }
    let [app, web] = ["build", "width"].map(|column| table(1, "view", (column, "900 1200")));
    with_files(&[("a.csv", &app), ("b.csv", &web)]).ok(build);
    with(("browser", "safari"), "pay", ("phone", "pixel")).ok(build);
}

#[test]
fn a_file_that_is_loaded_already_gets_a_warning_among_others() {
    let days =
        Vec::from_iter((1..=14).map(|day| (format!("{day}.csv"), table(day, "pay", ("n", "1")))));
    let sandbox = with_files(&Vec::from_iter(days.iter().map(|(name, text)| (&**name, &**text))));
    let refuses = |files: &str, words: &str| {
        sandbox.fails(&format!("append idx {files} --strict"), 1, words);
    };
    sandbox.ok("build 1.csv 2.csv -o idx --batch first");
    sandbox.ok("append idx 3.csv --strict");
    for file in ["1.csv", "2.csv"] {
        refuses(file, &format!("{file} has the same content as a file of the batch \"first\""));
    }
    refuses("4.csv 3.csv", "3.csv has the same content");
    sandbox.ok("append idx 2.csv 1.csv 4.csv --batch first --strict");
    (5..=13).for_each(|day| _ = sandbox.ok(&format!("append idx {day}.csv --strict")));
    refuses("1.csv 2.csv 4.csv 14.csv", "of the batch \"first\"");
    sandbox.ok("append idx 3.csv 14.csv --strict --allow-duplicates");
    assert_eq!(sandbox.json("count idx")["events"], 15 * 30);

    sandbox.ok("build 1.csv 2.csv -o deduplicated --event-id user,time");
    assert_eq!(sandbox.json("append deduplicated 2.csv 3.csv --strict")["duplicates"], 30);
}

#[test]
fn tables_that_each_count_their_own_rows_have_no_event_ids() {
    let rows = |count: u32, time: &str, user: &dyn Fn(u32) -> String| {
        let rows = (1..=count).map(|id| format!("{id},{},{time}\n", user(id)));
        "id,user,time\n".to_owned() + &String::from_iter(rows)
    };
    let (own, other) = (&|id| format!("u{id}"), &|id| format!("v{id}"));
    let sandbox = with_files(&[
        ("pay.csv", &rows(20_000, "2026-01-02", own)),
        ("signup.csv", &rows(100, "2026-01-02", own)),
        ("others.csv", &rows(100, "2026-01-03", other)),
        ("retries.csv", &rows(100, "2026-01-03", own)),
        ("later.csv", &rows(100, "2026-02-03", other)),
    ]);
    let build =
        |more: &str| format!("build pay.csv {more} -o idx --overwrite --event-id id --strict");
    sandbox.fails(&build("signup.csv --event-from-file"), 1, "different events have one id");
    sandbox.fails(&build("others.csv"), 1, "different events have one id");
    assert_eq!(sandbox.json(&build("retries.csv"))["duplicates"], 100);
    assert_eq!(sandbox.json(&build("later.csv"))["duplicates"], 0);
}

#[test]
fn a_second_header_is_ignored_or_named() {
    let first = "user,time,event,price,qty\na,2026-01-01,pay,10,1\n";
    let joined =
        |header: &str| Sandbox::with_log(&format!("{first}{header}\nb,2026-01-02,pay,2,30\n"));
    let quoted = joined("\u{feff}\"user\",\"time\",\"event\",\"price\",\"qty\"");
    assert_eq!(quoted.json("count log.csv --strict")["events"], 2);
    let reordered = joined("time,user,event,qty,price");
    reordered.fails("count log.csv --bad-rows skip", 1, "line 3 is another header");
    joined("user,time,event,7d_spend,price").fails("count log.csv", 1, "line 3 is another header");
    let padded = "user,time,price,qty,,,\na,2026-01-01,10,1,,,\nuser,time,qty,price,,,\n";
    Sandbox::with_log(padded).fails("count log.csv --bad-rows skip", 1, "is another header");
    joined("user,time,event,amount,qty").fails("count log.csv", 1, "line 3: the row is a header");

    let data = Sandbox::with_log("type,ts,user,action,page\nuser,2026-01-01,7,action,page\n");
    assert_eq!(data.json("count log.csv --event action --strict")["events"], 1);

    let swapped = "count log.csv --columns user,time,event,qty,price --bad-rows skip --sum qty";
    assert!(Sandbox::with_log(first).ok(&format!("{swapped} --format csv")).ends_with(",10\n"));

    quoted.ok("build log.csv -o idx");
    quoted.write("tags.csv", "user,tier,country\na,gold,DE\nuser,country,level\nb,FR,gold\n");
    quoted.fails("tags load idx tags.csv --theme crm --date 2026-01-01", 1, "another header");
    quoted.write("tags.csv", "user,role,admin\nadmin,user,true\n");
    quoted.ok("tags load idx tags.csv --theme crm --date 2026-01-01");
}

#[test]
fn ids_that_one_file_writes_in_two_ways_get_a_warning() {
    let log = |ids: &[&str]| {
        Sandbox::with_log(
            &ids.iter().fold("user,time\n".to_owned(), |log, id| log + id + ",2026-01-01\n"),
        )
    };
    let build = "build log.csv -o idx --strict";
    log(&["101", "102", "101.0"]).fails(build, 1, "like \"101\" and others like \"101.0\"");
    let ids =
        Vec::from_iter((0..500).map(|it| format!("{it}{}", if it < 250 { "" } else { ".0" })));
    log(&Vec::from_iter(ids.iter().map(String::as_str))).fails(build, 1, "which never match");
    log(&["1", "2.0", "1.5"]).ok(build);
}

#[test]
fn a_table_of_links_with_ids_in_another_spelling_gets_a_warning() {
    let sandbox = Sandbox::with_log("user,device,time\n,55,2026-01-05\n101,56,2026-01-06\n");
    sandbox.ok("build log.csv -o idx --device device");
    for (link, words) in [("101.0,55", "the user \"101.0\""), ("101,55.0", "the device \"55.0\"")] {
        sandbox.write("links.csv", &format!("user,device\n{link}\n"));
        sandbox.fails("append idx --id-map links.csv --strict", 1, words);
    }
    assert_eq!(sandbox.json("count idx")["users"], 2);
}
