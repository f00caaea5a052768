//! The grammar of the first releases, which had no computed values. Never change what it accepts.

use std::ops::Bound::{Excluded, Included, Unbounded};

use winnow::Parser;
use winnow::combinator::{alt, delimited, opt, peek, preceded, repeat, separated, terminated};
use winnow::token::{none_of, take_while};

use crate::expr::function::Function;
use crate::expr::like::{Pattern, Patterns};
use crate::expr::token::{Failure, Parsed, expect, parse_all, refuse};
use crate::expr::{DidSpan, Expr, Key, Literal, Operand, Test};
use crate::limits::{MAX_EXPRESSION_DEPTH, MAX_LIKE_PIECE};
use crate::value::Number;
use crate::{Period, Result};

const FOREIGN_QUOTES: [char; 5] = ['‘', '’', '“', '”', '`'];

pub(super) fn expression(text: &str) -> Result<Expr> {
    let otherwise = "expected `and`, `or` or a comparison; put quotes around text with spaces";
    parse_all(text, otherwise, |input: &mut &str| or(input, 0))
}

fn or(input: &mut &str, depth: usize) -> Parsed<Expr> {
    let parts = separated(1.., |input: &mut &str| and(input, depth), keyword("or"));
    parts.map(|parts| join(parts, Expr::Or)).parse_next(input)
}

fn and(input: &mut &str, depth: usize) -> Parsed<Expr> {
    let part = expect("an event's name or a condition", |input: &mut &str| not(input, depth));
    separated(1.., part, keyword("and")).map(|parts| join(parts, Expr::And)).parse_next(input)
}

fn join(mut parts: Vec<Expr>, joined: fn(Vec<Expr>) -> Expr) -> Expr {
    if parts.len() == 1 { parts.remove(0) } else { joined(parts) }
}

fn not(input: &mut &str, depth: usize) -> Parsed<Expr> {
    if depth > MAX_EXPRESSION_DEPTH {
        return refuse(input, format!("nested more than {MAX_EXPRESSION_DEPTH} deep"));
    }
    let negated = expect("a condition after `not`", |input: &mut &str| not(input, depth + 1));
    alt((
        preceded(keyword("not"), negated).map(Expr::negated),
        delimited(symbol("("), |input: &mut &str| or(input, depth + 1), close),
        preceded((keyword("did"), symbol("(")), |input: &mut &str| did(input, depth + 1)),
        quoted('\'').map(|name| Expr::event(&name)),
        condition,
    ))
    .parse_next(input)
}

fn close(input: &mut &str) -> Parsed<()> {
    expect("`)`", symbol(")")).parse_next(input)
}

fn did(input: &mut &str, depth: usize) -> Parsed<Expr> {
    let expr = Box::new(or(input, depth)?);
    let days =
        word.verify_map(|word: &str| word.strip_suffix('d')?.parse().ok().filter(|&n| n > 0));
    let span = alt((keyword("ever").value(DidSpan::Ever), days.map(DidSpan::Days)));
    let span = opt(preceded(symbol(","), expect("`ever` or days, like 30d", span)));
    let span = terminated(span, close).parse_next(input)?.unwrap_or(DidSpan::Range);

    let start = *input;
    let (negated, comparison) =
        opt(comparison).parse_next(input)?.unwrap_or((false, Test::at_least_once()));
    let is_number = |literal: &Literal| matches!(literal, Literal::Number(_));
    let is_numeric = matches!(comparison, Test::In(_) | Test::Range { .. })
        && comparison.literals().all(is_number);
    if !is_numeric {
        return refuse(start, "did(…) is a count; compare it with a number");
    }
    Ok(negate_if(negated, Expr::Did { expr, span, comparison }))
}

fn negate_if(negated: bool, expr: Expr) -> Expr {
    if negated { expr.negated() } else { expr }
}

/// A comparison, or a name that stands alone.
fn condition(input: &mut &str) -> Parsed<Expr> {
    let start = *input;
    let (operand, written) = operand.with_taken().parse_next(input)?;
    if let Some((negated, test)) = opt(comparison).parse_next(input)? {
        return Ok(negate_if(negated, Expr::Test(operand, test)));
    }
    let is = |name: &str| written.trim().eq_ignore_ascii_case(name);
    match operand {
        _ if is("true") => Ok(Expr::True),
        _ if is("false") => Ok(Expr::True.negated()),
        _ if is("and") || is("or") => refuse(start, "expected an event's name or a condition"),
        Operand::Event => Ok(Expr::event("event")),
        Operand::Column(name) => Ok(Expr::event(&name)),
        Operand::Tag(_) => Ok(Expr::bare_tag(operand)),
        _ => refuse(input, "expected a comparison"),
    }
}

fn operand(input: &mut &str) -> Parsed<Operand> {
    let argument = |function| {
        let column = expect("a column", alt((quoted('"'), word.map(str::to_owned))));
        delimited((keyword(function), symbol("(")), column, close)
    };
    alt((
        argument("url_host").map(|column| call(Function::UrlHost, column)),
        argument("url_path").map(|column| call(Function::UrlPath, column)),
        preceded(symbol("tag."), quoted('"')).map(Operand::Tag),
        quoted('"').map(Operand::Column),
        bare_operand,
    ))
    .parse_next(input)
}

fn bare_operand(input: &mut &str) -> Parsed<Operand> {
    let start = *input;
    let name = word(input)?;
    if input.starts_with('(') {
        return refuse(start, "no such function; put quotes around a name with brackets");
    }
    Ok(named(name))
}

/// What a name without quotes refers to.
fn named(name: &str) -> Operand {
    match name.strip_prefix("tag.") {
        Some(tag) if !tag.is_empty() => Operand::Tag(tag.to_owned()),
        _ if name == "event" => Operand::Event,
        _ => Operand::Column(name.to_owned()),
    }
}

/// A test, and whether it is negated.
fn comparison(input: &mut &str) -> Parsed<(bool, Test)> {
    let negation = || opt(keyword("not")).map(|not| not.is_some());
    let null = delimited(keyword("is"), negation(), expect("`null`", keyword("null")));
    let values = separated(1.., value, symbol(",")).map(Test::one_of);
    let list = delimited(expect("`(`", symbol("(")), values, expect("`,` or `)`", symbol(")")));
    let bounds = (value, expect("`and`", keyword("and")), value)
        .map(|(low, (), high)| Test::Range { low: Included(low), high: Included(high) });
    let worded = alt((
        preceded(keyword("in"), list),
        preceded(keyword("between"), bounds),
        preceded(keyword("like"), |input: &mut &str| pattern(input, false)),
        preceded(keyword("ilike"), |input: &mut &str| pattern(input, true)),
    ));
    alt((operator, null.map(|not| (!not, Test::Present)), (negation(), worded))).parse_next(input)
}

fn operator(input: &mut &str) -> Parsed<(bool, Test)> {
    let then = |operator| preceded(symbol(operator), value);
    let below = |high| (false, Test::Range { low: Unbounded, high });
    let above = |low| (false, Test::Range { low, high: Unbounded });
    alt((
        alt((then("=="), then("="))).map(|value| (false, Test::In(vec![value]))),
        alt((then("!="), then("<>"))).map(|value| (true, Test::In(vec![value]))),
        alt((then("<=").map(Included), then("<").map(Excluded))).map(below),
        alt((then(">=").map(Included), then(">").map(Excluded))).map(above),
    ))
    .parse_next(input)
}

fn pattern(input: &mut &str, ignore_case: bool) -> Parsed<Test> {
    let start = *input;
    match Pattern::new(value(input)?.text(), ignore_case) {
        Some(pattern) => Ok(Test::Like(Patterns::new(vec![pattern]))),
        None => refuse(
            start,
            format!(
                "a stretch with `_` may have {MAX_LIKE_PIECE} characters between two `%`; write \
                 `\\_` for a plain underscore"
            ),
        ),
    }
}

fn value(input: &mut &str) -> Parsed<Literal> {
    if opt(peek(keyword("null"))).parse_next(input)?.is_some() {
        return refuse(input, "nothing compares with null; write `is null` or `is not null`");
    }
    let bare = word.map(|word: &str| match Number::parse(word.as_bytes()) {
        Some(_) => Literal::Number(word.to_owned()),
        None => Literal::Text(word.to_owned()),
    });
    let text = alt((quoted('\''), quoted('"'))).map(Literal::Text);
    expect("a value", alt((text, bare))).parse_next(input)
}

fn key(input: &mut &str) -> Parsed<Key> {
    let periods = [Period::Hour, Period::Day, Period::Week, Period::Month];
    let period = word.verify_map(move |word: &str| {
        periods.into_iter().find(|period| period.to_string().eq_ignore_ascii_case(word))
    });
    let key = alt((period.map(Key::Period), operand.map(Key::Value)));
    expect("a column or a period", key).parse_next(input)
}

/// A key, and whether it is read from a session's last event.
pub(super) fn key_spec(text: &str) -> Result<(Key, bool)> {
    let source = text.trim();
    if source.contains(' ') && !source.contains(['(', '"', '\'', ',', '=']) {
        return Ok((Key::Value(named(source)), false));
    }
    let exit = delimited((keyword("exit"), symbol("(")), key, close);
    let either = alt((exit.map(|key| (key, true)), key.map(|key| (key, false))));
    parse_all(source, "expected one key; give each key on its own", either)
}

fn call(function: Function, column: String) -> Operand {
    Operand::Call(function, vec![Operand::Column(column)])
}

fn space(input: &mut &str) -> Parsed<()> {
    take_while(0.., char::is_whitespace).void().parse_next(input)
}

fn symbol<'a>(text: &'static str) -> impl Parser<&'a str, (), Failure> {
    preceded(space, text).void()
}

fn keyword<'a>(name: &'static str) -> impl Parser<&'a str, (), Failure> {
    word.verify(move |word: &str| word.eq_ignore_ascii_case(name)).void()
}

/// Anything up to a space, quote or operator, so that `/cart` and `en-GB` need no quotes.
fn word<'a>(input: &mut &'a str) -> Parsed<&'a str> {
    let ends =
        |c: char| c.is_whitespace() || "()'\",=<>!".contains(c) || FOREIGN_QUOTES.contains(&c);
    preceded(space, take_while(1.., move |c| !ends(c))).parse_next(input)
}

/// Text between two of `quote`, which is doubled to stand for itself.
fn quoted<'a>(quote: char) -> impl Parser<&'a str, String, Failure> {
    move |input: &mut &'a str| {
        space(input)?;
        let start = *input;
        let character = alt((none_of(quote), (quote, quote).value(quote)));
        match delimited(quote, repeat(0.., character), quote).parse_next(input) {
            Err(_) if start.starts_with(quote) => refuse(start, "this quote is never closed"),
            outcome => outcome,
        }
    }
}
