//! Words, quoted text and punctuation, and errors that point at them.

use winnow::combinator::{alt, delimited, preceded, repeat};
use winnow::error::{ErrMode, ParserError};
use winnow::token::{none_of, take_while};
use winnow::{ModalResult, Parser};

use crate::limits::MAX_EXPRESSION_BYTES;
use crate::{Error, Result};

/// Quotes that word processors and other SQL dialects put in place of `'` and `"`.
pub(super) const FOREIGN_QUOTES: [char; 5] = ['‘', '’', '“', '”', '`'];

/// Characters shown on each side of a mistake.
const CONTEXT: usize = 40;

pub(super) type Parsed<T> = ModalResult<T, Mistake>;
pub(super) type Failure = ErrMode<Mistake>;

/// What is wrong, and how many bytes before the end of the text.
#[derive(Debug)]
pub(super) struct Mistake {
    remaining: usize,
    message: String,
}

impl ParserError<&str> for Mistake {
    type Inner = Mistake;

    fn from_input(input: &&str) -> Mistake {
        Mistake { remaining: input.len(), message: String::new() }
    }

    fn into_inner(self) -> Result<Mistake, Mistake> {
        Ok(self)
    }
}

/// Ends the parse with a message about the token that `input` starts with.
pub(super) fn refuse<T>(input: &str, message: impl Into<String>) -> Parsed<T> {
    let input = input.trim_start();
    let message = if input.starts_with(FOREIGN_QUOTES) {
        "use plain quotes: ' around text and \" around a column's name".to_owned()
    } else {
        message.into()
    };
    Err(ErrMode::Cut(Mistake { remaining: input.len(), message }))
}

/// A failure in a piece of the text, as one in all of it. `remaining` gets and gives the bytes that
/// are left at the mistake.
pub(super) fn moved(failure: Failure, remaining: impl FnOnce(usize) -> usize) -> Failure {
    failure.map(|it| Mistake { remaining: remaining(it.remaining), ..it }).cut()
}

/// `parser`, or else the error "expected `what`", with no other alternative tried.
pub(super) fn expect<'a, T>(
    what: &'static str,
    mut parser: impl Parser<&'a str, T, ErrMode<Mistake>>,
) -> impl Parser<&'a str, T, ErrMode<Mistake>> {
    move |input: &mut &'a str| {
        let start = *input;
        match parser.parse_next(input) {
            Err(ErrMode::Backtrack(_)) => refuse(start, format!("expected {what}")),
            outcome => outcome,
        }
    }
}

/// Whether `input` starts with what `parser` takes.
pub(super) fn is_ahead<'a, T>(
    mut input: &'a str,
    mut parser: impl Parser<&'a str, T, Failure>,
) -> bool {
    parser.parse_next(&mut input).is_ok()
}

/// Runs `parser` over all of `text`. `otherwise` is the message for text that is left over.
pub(super) fn parse_all<'a, T>(
    text: &'a str,
    otherwise: &str,
    mut parser: impl Parser<&'a str, T, ErrMode<Mistake>>,
) -> Result<T> {
    if text.len() > MAX_EXPRESSION_BYTES {
        return Err(Error::Query(format!(
            "an expression of {} bytes is over the limit of {MAX_EXPRESSION_BYTES}",
            text.len()
        )));
    }
    let mut input = text;
    let whole = parser.parse_next(&mut input).and_then(|parsed| {
        if input.trim().is_empty() { Ok(parsed) } else { refuse(input, otherwise) }
    });
    whole.map_err(|error| match error.into_inner() {
        Ok(mistake) => point_at(text, &mistake),
        Err(_) => unreachable!("whole text is never incomplete"),
    })
}

fn point_at(text: &str, mistake: &Mistake) -> Error {
    let (before, after) = text.split_at(text.len() - mistake.remaining);
    let position = before.chars().count();
    let plain = |c: char| if c.is_control() { ' ' } else { c };
    let before: String = before.chars().skip(position.saturating_sub(CONTEXT)).map(plain).collect();
    let after: String = after.chars().take(CONTEXT).map(plain).collect();
    let indent = " ".repeat(unicode_width::UnicodeWidthStr::width(before.as_str()));
    let (message, position) = (&mistake.message, position + 1);
    Error::Query(format!("at character {position}: {message}\n  {before}{after}\n  {indent}^"))
}

fn space(input: &mut &str) -> Parsed<()> {
    take_while(0.., char::is_whitespace).void().parse_next(input)
}

pub(super) fn symbol<'a>(text: &'static str) -> impl Parser<&'a str, (), ErrMode<Mistake>> {
    preceded(space, text).void()
}

pub(super) fn keyword<'a>(name: &'static str) -> impl Parser<&'a str, (), ErrMode<Mistake>> {
    word.verify(move |word: &str| word.eq_ignore_ascii_case(name)).void()
}

/// Anything up to a space, quote or operator, so that `/cart` and `en-GB` need no quotes.
pub(super) fn word<'a>(input: &mut &'a str) -> Parsed<&'a str> {
    let ends =
        |c: char| c.is_whitespace() || "()'\",=<>!".contains(c) || FOREIGN_QUOTES.contains(&c);
    preceded(space, take_while(1.., move |c| !ends(c))).parse_next(input)
}

/// A word, or any text in double quotes.
pub(super) fn name(input: &mut &str) -> Parsed<String> {
    alt((quoted('"'), word.map(str::to_owned))).parse_next(input)
}

/// Text between two of `quote`, which is doubled to stand for itself.
pub(super) fn quoted<'a>(quote: char) -> impl Parser<&'a str, String, ErrMode<Mistake>> {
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
