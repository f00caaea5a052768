//! The grammar of values.
//!
//! ```text
//! value   = product (("+" | "-") product)*
//! product = atom (("*" | "/") atom)*
//! atom    = "(" value ")" | case | call | 'text' | number | "null" | name
//! case    = "case" ("when" or "then" value)+ ["else" value] "end"
//!         | "case" value ("when" value "then" value)+ ["else" value] "end"
//! ```
//!
//! An operator is also a letter of words such as `/cart`, and `case` may name a column. So the
//! choice between a value and a plain name is made by looking ahead, and nothing is parsed twice.

use winnow::Parser;
use winnow::combinator::{alt, delimited, opt, peek};

use super::arithmetic::Operator;
use super::call::{call, starts_call};
use super::function::Function;
use super::parse::{close, name, or};
use super::token::{Parsed, expect, is_ahead, keyword, parse_all, quoted, refuse, symbol, word};
use super::{Expr, Operand};
use crate::Result;
use crate::limits::MAX_EXPRESSION_DEPTH;
use crate::value::Number;

/// The words that may follow the left side of a comparison.
const COMPARISONS: [&str; 6] = ["is", "not", "in", "between", "like", "ilike"];

const OPERATORS: [char; 4] = ['+', '-', '*', '/'];

impl Operand {
    /// Reads all of `text` as a value.
    pub fn parse(text: &str) -> Result<Operand> {
        let otherwise = "expected one value; an operator needs a space on each side";
        parse_all(text, otherwise, |input: &mut &str| value(input, 0))
    }
}

/// A value in which a word is a column, and a number or 'text' stands for itself.
pub(super) fn value(input: &mut &str, depth: usize) -> Parsed<Operand> {
    let product = |input: &mut &str| {
        let operators = [("*", Operator::Multiply), ("/", Operator::Divide)];
        chain(input, operators, |input| atom(input, depth))
    };
    chain(input, [("+", Operator::Add), ("-", Operator::Subtract)], product)
}

/// A key, or the left of a comparison. A word that stands alone is a name, even if it is a number.
pub(super) fn subject(input: &mut &str, depth: usize) -> Parsed<Operand> {
    if is_computed(input) { value(input, depth) } else { name(input) }
}

/// Whether `input` starts with a value that is more than one word or quoted text.
pub(super) fn is_computed(mut input: &str) -> bool {
    if is_ahead(input, symbol("(")) || starts_call(input) || starts_case(input) {
        return true;
    }
    alt((quoted('\'').void(), name.void())).parse_next(&mut input).is_ok()
        && input.trim_start().starts_with(OPERATORS)
}

/// Whether `input` starts with a bracket that holds a value, and not a condition.
pub(super) fn starts_bracketed_value(input: &str) -> bool {
    let Some(inside) = input.trim_start().strip_prefix('(') else { return false };
    let (mut depth, mut quote) = (1usize, None);
    let end = inside.find(|c| {
        match (c, quote) {
            ('\'' | '"', None) => quote = Some(c),
            (_, Some(open)) if c == open => quote = None,
            ('(', None) => depth += 1,
            (')', None) => depth -= 1,
            _ => {}
        }
        depth == 0
    });
    let Some(after) = end.map(|end| inside[end + 1..].trim_start()) else { return false };
    after.starts_with(OPERATORS)
        || after.starts_with(['=', '<', '>', '!', '~'])
        || COMPARISONS.into_iter().any(|word| is_ahead(after, keyword(word)))
}

/// Terms with operators between them. However many they are, they nest no deeper.
fn chain(
    input: &mut &str,
    [first, second]: [(&'static str, Operator); 2],
    term: impl Fn(&mut &str) -> Parsed<Operand>,
) -> Parsed<Operand> {
    let (mut terms, mut operators) = (vec![term(input)?], Vec::new());
    let mut operator = opt(alt((symbol(first.0).value(first.1), symbol(second.0).value(second.1))));
    while let Some(next) = operator.parse_next(input)? {
        operators.push(next);
        terms.push(term(input)?);
    }
    Ok(match operators.is_empty() {
        true => terms.remove(0),
        false => Operand::Call(Function::Arithmetic(operators), terms),
    })
}

fn atom(input: &mut &str, depth: usize) -> Parsed<Operand> {
    if depth > MAX_EXPRESSION_DEPTH {
        return refuse(input, format!("nested more than {MAX_EXPRESSION_DEPTH} deep"));
    }
    if starts_case(input) {
        return case(input, depth + 1);
    }
    if starts_call(input) {
        return call(input, depth + 1);
    }
    let number = word.verify(|word: &str| Number::parse(word.as_bytes()).is_some());
    let atom = alt((
        delimited(symbol("("), |input: &mut &str| value(input, depth + 1), close),
        quoted('\'').map(|text| Operand::Constant(Some(text))),
        number.map(Operand::text),
        keyword("null").value(Operand::Constant(None)),
        name,
    ));
    expect("a column, a number or 'text'", atom).parse_next(input)
}

fn starts_case(mut input: &str) -> bool {
    let mut reserved = COMPARISONS.into_iter().chain(["and", "or", "then", "else", "end"]);
    if keyword("case").parse_next(&mut input).is_err()
        || reserved.any(|word| is_ahead(input, keyword(word)))
    {
        return false;
    }
    is_ahead(input, keyword("when"))
        || is_ahead(input, symbol("("))
        || starts_call(input)
        || is_ahead(input, (name, keyword("when")))
}

fn case(input: &mut &str, depth: usize) -> Parsed<Operand> {
    keyword("case").parse_next(input)?;
    if is_ahead(input, keyword("when")) {
        let (branches, otherwise) = branches(input, depth, condition)?;
        return Ok(Operand::case(branches, otherwise));
    }
    let when = |input: &mut &str, depth| {
        let (is_quoted, when) = (is_ahead(input, quoted('\'')), value(input, depth)?);
        let is_number = when.constant().is_some_and(|it| Number::parse(it.as_bytes()).is_some());
        Ok((when, is_quoted && is_number))
    };
    let (subject, (branches, otherwise)) = (value(input, depth)?, branches(input, depth, when)?);
    let are_texts = branches.iter().map(|((_, is_text), _)| *is_text).collect();
    let rest = branches.into_iter().flat_map(|((when, _), then)| [when, then]).chain([otherwise]);
    Ok(Operand::Call(Function::Switch(are_texts), [subject].into_iter().chain(rest).collect()))
}

/// Each `when` with its value, and then the value of `else`.
fn branches<W>(
    input: &mut &str,
    depth: usize,
    when: fn(&mut &str, usize) -> Parsed<W>,
) -> Parsed<(Vec<(W, Operand)>, Operand)> {
    let mut branches = Vec::new();
    expect("`when`", peek(keyword("when"))).parse_next(input)?;
    while opt(keyword("when")).parse_next(input)?.is_some() {
        let when = when(input, depth)?;
        expect("`then`", keyword("then")).parse_next(input)?;
        branches.push((when, value(input, depth)?));
    }
    let otherwise = opt(keyword("else")).parse_next(input)?.map(|()| value(input, depth));
    let otherwise = otherwise.transpose()?.unwrap_or(Operand::Constant(None));
    expect("`when`, `else` or `end`", keyword("end")).parse_next(input)?;
    Ok((branches, otherwise))
}

fn condition(input: &mut &str, depth: usize) -> Parsed<Expr> {
    let start = *input;
    let condition = or(input, depth)?;
    if !condition.leaves().into_iter().all(|leaf| matches!(leaf, Expr::Test(..))) {
        return refuse(
            start,
            "`when` is about one event; a term about users belongs in an audience",
        );
    }
    Ok(condition)
}
