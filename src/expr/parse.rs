//! The grammar of expressions.
//!
//! ```text
//! or         = and ("or" and)*
//! and        = not ("and" not)*
//! not        = "not" not | "(" or ")" | did | matches | value (comparison | relation) | tag | name
//! did        = "did" "(" or ["," ("ever" | days)] ")" [comparison]
//! matches    = "matches" "(" 'pattern' ["," duration] ")" [comparison]
//! comparison = operator literal | "is" ["not"] "null"
//!            | ["not"] ("in" "(" literals ")" | "between" literal "and" literal | like literal)
//! ```

use std::ops::Bound::{Excluded, Included, Unbounded};

use winnow::Parser;
use winnow::combinator::{alt, delimited, opt, peek, preceded, separated, terminated};

use super::call::window;
use super::like::{Pattern, Patterns};
use super::pattern::quoted_pattern;
use super::regex::Regexes;
use super::relation::relation;
use super::token::{Parsed, expect, keyword, parse_all, quoted, refuse, symbol, word};
use super::value::{starts_bracketed_value, subject};
use super::{DidSpan, Expr, Literal, Operand, Test};
use crate::Result;
use crate::limits::{MAX_EXPRESSION_DEPTH, MAX_LIKE_PIECE};
use crate::value::Number;

pub(super) fn expression(text: &str) -> Result<Expr> {
    let otherwise = "expected `and`, `or` or a comparison; put quotes around text with spaces";
    let tree = parse_all(text, otherwise, |input: &mut &str| or(input, 0))?;
    // Each `did` is bound apart, so only here are all of an audience's regular expressions counted.
    let mut regexes = Regexes::default();
    for node in tree.operands().into_iter().flat_map(Operand::nodes) {
        if let Operand::Call(function, _) = node {
            function.regex().map(|regex| regexes.share(regex)).transpose()?;
        }
    }
    Ok(tree)
}

pub(super) fn or(input: &mut &str, depth: usize) -> Parsed<Expr> {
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
    if starts_bracketed_value(input) {
        return condition(input, depth);
    }
    let negated = expect("a condition after `not`", |input: &mut &str| not(input, depth + 1));
    alt((
        preceded(keyword("not"), negated).map(Expr::negated),
        delimited(symbol("("), |input: &mut &str| or(input, depth + 1), close),
        preceded((keyword("did"), symbol("(")), |input: &mut &str| did(input, depth + 1)),
        preceded((keyword("matches"), symbol("(")), |input: &mut &str| matches(input, depth + 1)),
        quoted('\'').map(|name| Expr::event(&name)),
        |input: &mut &str| condition(input, depth),
    ))
    .parse_next(input)
}

pub(super) fn close(input: &mut &str) -> Parsed<()> {
    expect("`)`", symbol(")")).parse_next(input)
}

fn did(input: &mut &str, depth: usize) -> Parsed<Expr> {
    let expr = Box::new(or(input, depth)?);
    let days =
        word.verify_map(|word: &str| word.strip_suffix('d')?.parse().ok().filter(|&n| n > 0));
    let span = alt((keyword("ever").value(DidSpan::Ever), days.map(DidSpan::Days)));
    let span = opt(preceded(symbol(","), expect("`ever` or days, like 30d", span)));
    let span = terminated(span, close).parse_next(input)?.unwrap_or(DidSpan::Range);
    counted(input, "did", |comparison| Expr::Did { expr, span, comparison })
}

fn matches(input: &mut &str, depth: usize) -> Parsed<Expr> {
    let pattern = Box::new(quoted_pattern(input, depth)?);
    let window = terminated(opt(window), close).parse_next(input)?;
    counted(input, "matches", |comparison| Expr::Matches { pattern, window, comparison })
}

/// A term that counts something of each user's, with the comparison that may follow it.
fn counted(input: &mut &str, name: &str, term: impl FnOnce(Test) -> Expr) -> Parsed<Expr> {
    let start = *input;
    let (negated, comparison) =
        opt(comparison).parse_next(input)?.unwrap_or((false, Test::at_least_once()));
    let is_number = |literal: &Literal| matches!(literal, Literal::Number(_));
    let is_numeric = matches!(comparison, Test::In(_) | Test::Range { .. })
        && comparison.literals().all(is_number);
    if !is_numeric {
        return refuse(start, format!("{name}(…) is a count; compare it with a number"));
    }
    Ok(negate_if(negated, term(comparison)))
}

fn negate_if(negated: bool, expr: Expr) -> Expr {
    if negated { expr.negated() } else { expr }
}

/// A comparison, or a name that stands alone.
fn condition(input: &mut &str, depth: usize) -> Parsed<Expr> {
    let start = *input;
    let operand = subject(input, depth)?;
    let written = &start[..start.len() - input.len()];
    if let Some(right) = opt(|input: &mut &str| relation(input, depth)).parse_next(input)? {
        return Ok(right.of(operand));
    }
    if let Some((negated, test)) = opt(comparison).parse_next(input)? {
        return Ok(negate_if(negated, Expr::Test(operand, test)));
    }
    let is = |name: &str| written.trim().eq_ignore_ascii_case(name);
    match operand {
        _ if is("true") => Ok(Expr::True),
        _ if is("false") => Ok(Expr::True.negated()),
        _ if is("and") || is("or") => refuse(start, "expected an event's name or a condition"),
        _ if operand.is_derived() || written.ends_with(')') => {
            refuse(input, "expected a comparison")
        }
        Operand::Event => Ok(Expr::event("event")),
        Operand::Column(name) => Ok(Expr::event(&name)),
        tag => Ok(Expr::bare_tag(tag)),
    }
}

/// A column or a tag.
pub(super) fn name(input: &mut &str) -> Parsed<Operand> {
    alt((
        preceded(symbol("tag."), quoted('"')).map(Operand::Tag),
        quoted('"').map(Operand::Column),
        word.map(named),
    ))
    .parse_next(input)
}

/// What a name without quotes refers to.
pub(super) fn named(name: &str) -> Operand {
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
    let values = separated(1.., literal, symbol(",")).map(Test::one_of);
    let list = delimited(expect("`(`", symbol("(")), values, expect("`,` or `)`", symbol(")")));
    let bounds = (literal, expect("`and`", keyword("and")), literal)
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
    let then = |operator| preceded(symbol(operator), literal);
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
    match Pattern::new(literal(input)?.text(), ignore_case) {
        Some(pattern) => Ok(Test::Like(Patterns::new(vec![pattern]))),
        None => refuse(
            start,
            format!(
                "the text between two `%` may have at most {MAX_LIKE_PIECE} characters if it has a \
                 `_`; write `\\_` for a plain underscore"
            ),
        ),
    }
}

impl Literal {
    /// What a word without quotes is.
    pub(super) fn bare(word: &str) -> Literal {
        match Number::parse(word.as_bytes()) {
            Some(_) => Literal::Number(word.to_owned()),
            None => Literal::Text(word.to_owned()),
        }
    }
}

pub(super) fn literal(input: &mut &str) -> Parsed<Literal> {
    if opt(peek(keyword("null"))).parse_next(input)?.is_some() {
        return refuse(input, "nothing compares with null; write `is null` or `is not null`");
    }
    let bare = word.map(Literal::bare);
    let text = alt((quoted('\''), quoted('"'))).map(Literal::Text);
    expect("a value", alt((text, bare))).parse_next(input)
}
