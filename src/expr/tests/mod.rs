mod compatibility;
mod released;
mod values;

use proptest::prelude::*;

use super::like::{Pattern, Patterns};
use super::url::{url_host, url_path};
use super::*;
use crate::Period;
use crate::limits::{MAX_EXPRESSION_BYTES, MAX_EXPRESSION_DEPTH};

fn tree(text: &str) -> Expr {
    parse::expression(text).unwrap_or_else(|error| panic!("{error}"))
}

fn refusal(text: &str) -> String {
    parse::expression(text).expect_err(text).to_string()
}

#[test]
fn spellings_of_one_condition_give_one_tree() {
    for (short, long) in [
        ("a or b and not c", "a OR (b And (NOT c))"),
        ("not x = 1 and b", "(not (x = 1)) and b"),
        ("checkout", "event = 'checkout'"),
        ("404", "event = '404'"),
        ("like or did", "'like' or 'did'"),
        ("\"Add to cart\"", "'Add to cart'"),
        ("url=/shop/中餐", "\"url\" == '/shop/中餐'"),
        ("x != 1", "not x in (1)"),
        ("x <> \"it's\"", "x not in ('it''s')"),
        ("x is null", "not x is not null"),
        ("x not between 1 and 2 and b", "(not (x between 1 and 2)) and b"),
        ("state = or or b", "(state = 'or') or b"),
        ("tag.vip", "tag.\"vip\""),
        ("did(pay)", "DID ( pay ) >= 1"),
        ("false", "not true"),
    ] {
        assert_eq!(tree(short), tree(long), "{short}");
    }
    assert_eq!(tree("tag.vip").normalized(), tree("tag.vip is not null"));
}

#[test]
fn did_keeps_its_span() {
    let spans =
        ["did(a)", "did(a, ever)", "did(a and x > 1, 30d) = 2"].map(|text| match tree(text) {
            Expr::Did { span, .. } => span,
            other => panic!("{other:?}"),
        });
    assert_eq!(spans, [DidSpan::Range, DidSpan::Ever, DidSpan::Days(30)]);
}

#[test]
fn numbers_compare_exactly_and_are_unknown_against_text() {
    for (text, value, verdict) in [
        ("x = 7", "007", Some(true)),
        ("x = '7'", "007", Some(false)),
        ("x = 7", "seven", None),
        ("x = 2103807459595387724", "2103807459595387725", Some(false)),
        ("x in (z, 10, 9, a)", "a", Some(true)),
        ("x in (z, 10, 9, a)", "9.0", Some(true)),
        ("x in (z, 10, 9, a)", "8", Some(false)),
        ("x in (z, 10, 9, a)", "b", None),
        ("x > 9", "10", Some(true)),
        ("x > '9'", "10", Some(false)),
        ("x < -1.5", "-1.5", Some(false)),
        ("x between 1 and 2", "2.0", Some(true)),
        ("x between 1 and m", "z", Some(false)),
        ("x between 1 and m", "a", None),
        ("x ilike '%É_É%'", "un été", Some(true)),
        (r"x like '100\%'", "1000", Some(false)),
        (r"x like '100\%'", "100%", Some(true)),
    ] {
        let Expr::Test(_, test) = tree(text) else { panic!("{text}") };
        assert_eq!(test.judge(value), verdict, "{text} on {value}");
    }
}

#[test]
fn a_mistake_is_named_with_its_position() {
    for (text, start) in [
        ("", "at character 1: expected an event's name"),
        ("a and", "at character 6: expected an event's name"),
        ("a and or b", "at character 7: expected an event's name"),
        ("Add to cart", "at character 5: expected `and`"),
        ("price >", "at character 8: expected a value"),
        ("(a or b", "at character 8: expected `)`"),
        ("x in (1 2)", "at character 9: expected `,` or `)`"),
        ("x = 'tea", "at character 5: this quote is never closed"),
        ("x = ‘tea’", "at character 5: use plain quotes"),
        ("x = null", "at character 5: nothing compares with null"),
        ("lowr(x) = a", "at character 1: no such function; did you mean lower?"),
        ("did(a, 5m)", "at character 8: expected `ever` or days"),
        ("did(a) > many", "at character 8: did(…) is a count"),
    ] {
        assert!(refusal(text).starts_with(start), "{text}: {}", refusal(text));
    }
    assert!(refusal("中餐 = = 1").ends_with("\n  中餐 = = 1\n         ^"));
}

#[test]
fn size_and_nesting_are_limited() {
    let nested = |depth| format!("{}a{}", "(".repeat(depth), ")".repeat(depth));
    assert_eq!(tree(&nested(MAX_EXPRESSION_DEPTH)), tree("a"));
    for deep in [nested(100_000), "not ".repeat(100_000), "did(".repeat(100_000)] {
        assert!(refusal(&deep).contains("nested more than"));
    }
    assert!(refusal(&"a".repeat(MAX_EXPRESSION_BYTES + 1)).contains("over the limit"));
    assert!(refusal(&format!("x like '{}'", "_".repeat(129))).contains("128 characters"));
}

#[test]
fn keys_tell_periods_from_columns() {
    let column = |name: &str| Key::Value(Operand::Column(name.to_owned()));
    for (text, key, exit) in [
        ("day", Key::Period(Period::Day), false),
        ("\"day\"", column("day"), false),
        ("Page Title", column("Page Title"), false),
        ("exit", column("exit"), false),
        ("exit(event)", Key::Value(Operand::Event), true),
        ("exit( url_path(url) )", Key::Value(Operand::parse("url_path(url)").unwrap()), true),
        ("tag.city", Key::Value(Operand::Tag("city".to_owned())), false),
    ] {
        let spec: KeySpec = text.parse().unwrap();
        assert_eq!((spec.key(), spec.is_exit()), (&key, exit), "{text}");
    }
    assert!("city, os".parse::<KeySpec>().is_err());
}

#[test]
fn urls_split_with_or_without_a_scheme() {
    for (url, host, path) in [
        ("https://me:pw@Example.ORG:8080/a/b?q=//x#top", Some("example.org"), Some("/a/b")),
        ("http://[::1]:80", Some("[::1]"), Some("/")),
        ("//cdn.example.org/x.js", Some("cdn.example.org"), Some("/x.js")),
        ("example.org?from=http://other.org", Some("example.org"), Some("/")),
        ("/go/http://other.org", None, Some("/go/http://other.org")),
        ("file:///tmp/x", None, Some("/tmp/x")),
        ("?q=1", None, None),
        ("cart.php?id=3", None, Some("cart.php")),
        ("localhost:3000/cart", Some("localhost"), Some("/cart")),
    ] {
        assert_eq!((url_host(url).as_deref(), url_path(url).as_deref()), (host, path), "{url}");
    }
}

fn backtracking_like(pattern: &[char], value: &[char]) -> bool {
    match pattern {
        [] => value.is_empty(),
        ['%', rest @ ..] => (0..=value.len()).any(|skip| backtracking_like(rest, &value[skip..])),
        [wanted, rest @ ..] => value.split_first().is_some_and(|(found, value)| {
            (*wanted == '_' || wanted == found) && backtracking_like(rest, value)
        }),
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 4000,
        rng_seed: prop::test_runner::RngSeed::Fixed(1),
        ..ProptestConfig::default()
    })]

    #[test]
    fn like_agrees_with_backtracking(pattern in "[a茶%_]{0,7}", value in "[a茶]{0,8}") {
        let chars = |text: &str| text.chars().collect::<Vec<_>>();
        prop_assert_eq!(
            Patterns::new(vec![Pattern::new(&pattern, false).unwrap()]).matches(&value),
            backtracking_like(&chars(&pattern), &chars(&value))
        );
    }

    #[test]
    fn any_text_parses_or_is_pointed_at(text in "(not |and |in|did|tag\\.|[a茶1 ()'\",=<!]){0,10}") {
        if let Err(error) = text.parse::<Expression>() {
            let message = error.to_string();
            prop_assert!(message.ends_with('^') && !message.contains(": \n"), "{message}");
        }
        let event = Expression::event(&text);
        prop_assert_eq!(&tree(event.as_str()), event.tree());
    }
}
