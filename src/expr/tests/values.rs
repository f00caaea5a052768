//! What each function gives, and how values are refused.

use crate::RowValue;
use crate::limits::*;

/// The value where the column `v` has this text, and every other is missing.
fn evaluated(value: &str, text: &str) -> crate::Result<Option<String>> {
    let value: RowValue = value.parse()?;
    value.evaluate(&Vec::from_iter(value.columns().iter().map(|it| (it == "v").then_some(text))))
}

/// Each line is a value, the text of `v` and the result, which is left out if it is missing.
fn check(cases: &str) {
    for line in cases.lines().map(str::trim).filter(|line| !line.is_empty()) {
        let [value, text, wanted] = <[&str; 3]>::try_from(Vec::from_iter(line.split('¦'))).unwrap();
        let found = evaluated(value, text).unwrap_or_else(|error| panic!("{line}: {error}"));
        assert_eq!(found.unwrap_or_default(), wanted, "{line}");
    }
}

#[test]
fn text_functions_do_as_in_sql() {
    check(
        r"
        lower(v)¦ÉTÉ¦été
        UPPER (trim(v))¦ a b ¦A B
        concat(v, '-', 7)¦a¦a-7
        concat(v, w)¦a¦
        concat(v, lower(coalesce(w, '')))¦a¦a
        coalesce(w, null, v, 'x')¦a¦a
        split_part(v, '/', 2)¦/shop/tea¦shop
        split_part(v, '::', -1)¦a:::b¦:b
        coalesce(split_part(v, '/', 1), split_part(v, '/', 9), 'none')¦/shop¦none
        regexp_extract(v, '/([0-9]+)')¦/item/42/7¦/42
        regexp_extract(v, '/([0-9]+)', 1)¦/item/42/7¦42
        regexp_extract(v, '(x)?i', 1)¦item¦
        regexp_replace(v, '[0-9]+', ':id')¦/item/42/7¦/item/:id/:id
        regexp_replace(v, '(?<n>\d)(\d)', '\2${1}x$n $$ \\1 $')¦a42¦a24x4 $ \1 $
        url_param(v, 'q')¦/?aq=1&q=green+t%C3%A9&q=2#q=3¦green té
        url_param(v, 'q')¦a=1&q=2¦2
        url_param(v, 'q')¦/a&q=2#?q=3¦
        url_host(url_param(v, 'to'))¦/go?to=https%3A%2F%2FExample.org%2Fx¦example.org
        ",
    );
}

#[test]
fn case_takes_the_first_branch_that_is_true() {
    check(
        "
        case when v > 9 then 'big' when v > 1 then 'small' end¦10¦big
        case when not w = 1 then 'a' when v !~ '^x' then v else 'c' end¦y¦y
        case when v > 9 then 'big' end¦n/a¦
        case v when 'a' then 1 when 7 then -2 else 3 end * 2¦007¦-4
        case when (v + 1) * 2 >= v * 3 and (v = 2 or v = 3) then 'y' end¦2¦y
        case when v between 1 and column(w) then 'in' else 'out' end¦2¦out
        case when v not between 3 and column(w) then 'out' end¦2¦out
        case when v in (x, lower('A')) then 'y' end¦a¦y
        case when v < concat('n/a') or v = concat('n/a') then 'y' end¦1¦
        case when v != concat('n/a') then 'y' end¦1¦y
        ",
    );
}

#[test]
fn arithmetic_is_exact_and_a_quotient_is_the_nearest_double() {
    check(
        "
        v + 0.2¦0.1¦0.3
        1 + v * 3 - 4 / 8 - 1¦1.10¦2.8
        (1 + v) * -1e2¦0.5¦-150
        v * v¦2103807459595387725¦4426005827049198955058568093080675625
        v - 1e-20¦1e20¦99999999999999999999.99999999999999999999
        v * 0¦-3¦0
        v / 0.1¦0.3¦3
        v / 3¦1¦0.3333333333333333
        v / -3¦0¦0
        v / 1¦9007199254740993¦9007199254740992
        v / -1¦9007199254740993.000000000000000000000000000001¦-9007199254740994
        v / 0¦1¦
        v / 1e-999¦1¦
        v + 1¦$5¦
        bucket(v, 50)¦149.99¦100
        bucket(v, 50)¦-0.01¦-50
        bucket(v, 0.1)¦0.3¦0.3
        bucket(v, 50)¦-50¦-50
        ",
    );
}

#[test]
fn a_mistake_in_a_value_is_named() {
    let long = "a".repeat(MAX_VALUE_BYTES / 2 + 1);
    let many = Vec::from_iter((0..=MAX_REGEXES).map(|it| format!("regexp_extract(v, '{it}')")));
    for (value, text, part) in [
        ("substr(v, 1)", "", "The functions are abs, bucket, coalesce,"),
        ("split_part(v, /, 2)", "", "at character 15: expected a separator in single quotes"),
        ("split_part(v, '/', 0)", "", "expected the part's number"),
        ("bucket(v, 0)", "", "a positive number"),
        ("v* 2", "", "an operator needs a space on each side"),
        ("case when v then 1", "", "expected `when`, `else` or `end`"),
        ("case when did(a) then 1 end", "", "`when` is about one event"),
        ("last_touch(v, 30)", "", "needs a unit"),
        ("lower(user())", "", "may read only the row's columns"),
        ("regexp_extract(v, '(')", "", "unclosed group"),
        ("regexp_extract(v, 'a', 1)", "", "has no group 1"),
        ("regexp_replace(v, '(a)', '$1x')", "", "has no group 1x"),
        ("regexp_replace(v, 'a', 'b', 'g')", "", "every match is replaced"),
        (r"regexp_extract(v, '\w{500}')", "", "compiles to more than the limit"),
        (&format!("regexp_extract(v, '{}')", &long[..=MAX_REGEX_BYTES]), "", "may have 32768"),
        (&format!("concat({})", many.join(",")), "", "256 regular expressions"),
        ("concat(v, v)", &long, "longer than the limit"),
        ("regexp_replace(v, '.+', '$0$0')", &long[..], "longer than the limit"),
        ("v * v * v * v * v", "1e999", "4096 digits"),
        (&"lower(".repeat(100_000), "", "nested more than 64"),
        (&"case when ".repeat(100_000), "", "nested more than 64"),
        (&"case when a = (".repeat(50_000), "", "nested more than 64"),
    ] {
        let message = evaluated(value, text).unwrap_err().to_string();
        assert!(message.contains(part), "{value:.60}: {message}");
    }
}

#[test]
fn a_long_sum_is_not_nested() {
    assert_eq!(evaluated(&vec!["v"; 20_000].join(" + "), "0.5").unwrap().unwrap(), "10000");
}
