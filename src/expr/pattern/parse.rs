//! The grammar of patterns.
//!
//! ```text
//! either   = sequence ("|" sequence)*
//! sequence = repeated+
//! repeated = [label ":"] single [("*" | "+" | "?" | "{" m ["," [n]] "}") ["?"]]
//! single   = name | 'name' | "[" condition "]" | "." | "^" | "$" | "(" either ")"
//! ```

use winnow::Parser;
use winnow::ascii::digit1;
use winnow::combinator::{alt, opt, preceded, terminated};

use super::recall::{label, with_counts};
use super::{Atom, Part, Pattern, Repeat};
use crate::expr::parse::{close, or};
use crate::expr::token::{FOREIGN_QUOTES, Parsed, expect, is_ahead, moved, quoted, refuse, symbol};
use crate::expr::{Expr, Expression, Operand};
use crate::limits::{MAX_EXPRESSION_DEPTH, MAX_LABELS, MAX_PATTERN_SIZE};

const AN_EVENT: &str = "expected an event: a name, a 'quoted name', a [condition] or `.`";
const IN_BRACKETS: &str = "a condition goes in square brackets, as in [pay and price > 100]; \
    events that follow each other need only a space";

const ATTACHED: &str = "a [condition] after a name is another event; for one event that meets it, \
    write [name and condition], and for two, put a space between them";
const LONE_STAR: &str = "`*` repeats what stands before it, even after a space; for any events in \
    between, write .*?";
const DOTS: &str = "`...` is exactly three events; for any events in between, write .*?";

/// A part, and at least as many states as it compiles to.
type Measured = (Part, usize);

#[derive(Default)]
struct Reader<'t> {
    atoms: Vec<Atom>,
    /// The text from each atom on.
    places: Vec<&'t str>,
    labels: Vec<String>,
    slip: Option<&'static str>,
    /// The bytes that are left after the latest atom, if that is a name.
    name_end: Option<usize>,
}

/// All of `input` as a pattern.
pub(super) fn pattern(input: &mut &str, depth: usize) -> Parsed<Pattern> {
    let (start, mut reader) = (*input, Reader::default());
    let (root, _) = reader.either(input, depth)?;
    if !input.trim().is_empty() {
        return refuse(input, "this bracket was never opened");
    }
    if root.can_be_empty() {
        return refuse(start, "the pattern can match no events; make one of its events required");
    }
    let Reader { atoms, places, labels, slip, .. } = reader;
    for (atom, place) in atoms.iter().zip(places) {
        for operand in atom.comparisons.iter().flat_map(Expr::operands) {
            operand.check_labels(&labels).or_else(|fault| refuse(place, fault.to_string()))?;
        }
    }
    Ok(Pattern { source: start.trim().to_owned(), root, atoms, labels, slip })
}

/// A pattern in quotes, as `matches(…)` takes it.
pub(in crate::expr) fn quoted_pattern(input: &mut &str, depth: usize) -> Parsed<Pattern> {
    let quote = if is_ahead(input, symbol("\"")) { '"' } else { '\'' };
    let text = expect("a pattern in single quotes", quoted(quote)).parse_next(input)?;
    pattern(&mut text.as_str(), depth).map_err(|failure| {
        moved(failure, |left| {
            let doubled = text[text.len() - left..].matches(quote).count();
            left + doubled + 1 + input.len()
        })
    })
}

impl<'t> Reader<'t> {
    fn either(&mut self, input: &mut &'t str, depth: usize) -> Parsed<Measured> {
        if depth > MAX_EXPRESSION_DEPTH {
            return refuse(input, format!("nested more than {MAX_EXPRESSION_DEPTH} deep"));
        }
        let (first, (part, mut size)) = (self.atoms.len(), self.sequence(input, depth)?);
        let mut parts = vec![part];
        while opt(symbol("|")).parse_next(input)?.is_some() {
            let (start, (part, more)) = (*input, self.sequence(input, depth)?);
            size = limited(start, size + more + 1)?;
            parts.push(part);
        }
        let is_plain = |atom: &Atom| atom.label.is_none() && atom.comparisons.is_empty();
        if parts.len() == 1 {
            Ok((parts.remove(0), size))
        } else if parts.iter().all(|part| matches!(part, Part::Event(_)))
            && self.atoms[first..].iter().all(is_plain)
        {
            Ok((self.merge(first), 1))
        } else {
            Ok((Part::Either(parts), size))
        }
    }

    /// Makes one atom of those from `first` on, since `(a | b)*` is much quicker as `[a or b]*`.
    fn merge(&mut self, first: usize) -> Part {
        let own = self.atoms.drain(first..).map(|atom| (atom.own.source, atom.own.tree));
        let (sources, trees): (Vec<_>, _) = own.unzip();
        let own = Expression { source: sources.join(" | "), tree: Expr::Or(trees) };
        self.places.truncate(first + 1);
        self.atoms.push(Atom { label: None, own, comparisons: Vec::new() });
        Part::Event(first)
    }

    fn sequence(&mut self, input: &mut &'t str, depth: usize) -> Parsed<Measured> {
        let (mut parts, mut size) = (Vec::new(), 0);
        let is_over = |rest: &str| rest.is_empty() || rest.starts_with(['|', ')']);
        while parts.is_empty() || !is_over(input.trim_start()) {
            let (start, (part, more)) = (*input, self.repeated(input, depth)?);
            size = limited(start, size + more)?;
            parts.push(part);
        }
        Ok((if parts.len() == 1 { parts.remove(0) } else { Part::Sequence(parts) }, size))
    }

    fn repeated(&mut self, input: &mut &'t str, depth: usize) -> Parsed<Measured> {
        let (start, (part, size)) = (*input, self.labelled(input, depth)?);
        if input.starts_with(" * ") && self.name_end == Some(input.len()) {
            self.slip = Some(LONE_STAR);
        }
        let Some(repeat) = opt(repeat).parse_next(input)? else { return Ok((part, size)) };
        if part.can_be_empty() {
            return refuse(start, "this part can match no events, so it cannot be repeated");
        }
        if input.trim_start().starts_with(['*', '+', '?', '{']) {
            return refuse(input, "to repeat a repeat, put it in round brackets first");
        }
        let (copies, choices) = match repeat.max {
            Some(max) => (max, max - repeat.min),
            None => (repeat.min.max(1), 1),
        };
        let size = limited(start, size.saturating_mul(copies).saturating_add(choices))?;
        Ok((Part::Repeat(part.into(), repeat), size))
    }

    fn labelled(&mut self, input: &mut &'t str, depth: usize) -> Parsed<Measured> {
        let (start, first) = (*input, self.atoms.len());
        let name = opt(terminated(label, ":")).parse_next(input)?;
        let single = self.single(input, depth)?;
        let Some(name) = name else { return Ok(single) };
        let atoms = &mut self.atoms[first..];
        if atoms.is_empty() || atoms.iter().any(|atom| atom.label.is_some()) {
            return refuse(start, "a label goes on events, and an event can have only one");
        }
        let number = self.labels.iter().position(|it| it == name).unwrap_or(self.labels.len());
        if number == MAX_LABELS {
            return refuse(start, format!("a pattern may have at most {MAX_LABELS} labels"));
        }
        self.labels.extend((number == self.labels.len()).then(|| name.to_owned()));
        atoms.iter_mut().for_each(|atom| atom.label = Some(number));
        Ok(single)
    }

    fn single(&mut self, input: &mut &'t str, depth: usize) -> Parsed<Measured> {
        *input = input.trim_start();
        let (start, mut after) = (*input, input.chars());
        let sign = after.next();
        let conditions = match sign {
            Some('(') => {
                *input = after.as_str();
                let group = self.either(input, depth + 1)?;
                return close(input).map(|()| group);
            }
            Some('^' | '$') if name_len(start) == 0 => {
                *input = after.as_str();
                return Ok((if sign == Some('^') { Part::Start } else { Part::End }, 1));
            }
            Some('.') => {
                self.slip = self.slip.or(start.starts_with("...").then_some(DOTS));
                *input = after.as_str();
                Vec::new()
            }
            Some('[') => conjuncts(condition(input, depth + 1)?),
            Some(quote @ ('\'' | '"')) => vec![Expr::event(&quoted(quote).parse_next(input)?)],
            _ => vec![Expr::event(name(input)?)],
        };
        let is_name = |leaf: &&Expr| matches!(leaf, Expr::Test(Operand::Event, _));
        let touches_name = self.name_end == Some(start.len()) && sign == Some('[');
        if touches_name && !conditions.iter().any(|it| it.leaves().iter().any(is_name)) {
            self.slip = Some(ATTACHED);
        }
        self.name_end = (!matches!(sign, Some('.' | '['))).then_some(input.len());
        let (comparisons, mut own): (Vec<_>, Vec<_>) =
            conditions.into_iter().partition(|it| it.operands().into_iter().any(Operand::recalls));
        let tree = if own.len() > 1 { Expr::And(own) } else { own.pop().unwrap_or(Expr::True) };
        let own = Expression { source: start[..start.len() - input.len()].to_owned(), tree };
        self.atoms.push(Atom { label: None, own, comparisons });
        self.places.push(start);
        Ok((Part::Event(self.atoms.len() - 1), 1))
    }
}

fn limited(place: &str, size: usize) -> Parsed<usize> {
    if size <= MAX_PATTERN_SIZE {
        return Ok(size);
    }
    let fault = format!(
        "with its counted repeats written out, the pattern has more than the limit of \
         {MAX_PATTERN_SIZE} events and choices; try `+` or `*`, with a window"
    );
    refuse(place, fault)
}

fn repeat(input: &mut &str) -> Parsed<Repeat> {
    let signs = (symbol("*").value((0, None)), symbol("+").value((1, None)));
    let (min, max) =
        alt((signs.0, signs.1, symbol("?").value((0, Some(1))), counts)).parse_next(input)?;
    Ok(Repeat { min, max, is_greedy: opt(symbol("?")).parse_next(input)?.is_none() })
}

fn counts(input: &mut &str) -> Parsed<(usize, Option<usize>)> {
    let start = *input;
    symbol("{").parse_next(input)?;
    let number =
        || opt(preceded(symbol(""), digit1).map(|it: &str| it.parse().unwrap_or(usize::MAX)));
    let counts = (number(), opt(preceded(symbol(","), number())));
    let (min, max) = terminated(counts, expect("`}`", symbol("}"))).parse_next(input)?;
    match (min, max.unwrap_or(min)) {
        (None, None) => refuse(start, "expected a count, as in {3}, {3,} or {3,5}"),
        (_, Some(0)) => refuse(start, "a repeat must allow at least one event"),
        (Some(min), Some(max)) if max < min => refuse(start, "the lesser count comes first"),
        (min, max) => Ok((min.unwrap_or(0), max)),
    }
}

fn name<'t>(input: &mut &'t str) -> Parsed<&'t str> {
    let (name, rest) = input.split_at(name_len(input));
    let is_keyword = ["and", "or", "not"].iter().any(|it| name.eq_ignore_ascii_case(it));
    if is_keyword || input.starts_with(['=', '<', '>', '!', '~', ',']) {
        return refuse(input, IN_BRACKETS);
    }
    if name.is_empty() {
        return refuse(input, AN_EVENT);
    }
    *input = rest;
    Ok(name)
}

/// The bytes of the name that `text` starts with. `page.view` and `$pageview` are names, but the
/// dot of `home.*` and the dollar of `pay$` are signs.
fn name_len(text: &str) -> usize {
    let is_letter = |c: char| {
        !c.is_whitespace() && !"()[]{}|*+?^$.'\",=<>!~".contains(c) && !FOREIGN_QUOTES.contains(&c)
    };
    let ends = |&(at, c): &(usize, char)| {
        let joins = if at == 0 { c == '$' } else { c == '.' };
        !(is_letter(c) || joins && text[at + 1..].starts_with(is_letter))
    };
    text.char_indices().find(ends).map_or(text.len(), |(at, _)| at)
}

/// A condition in square brackets. They are letters to its own grammar, so its end is found first.
fn condition(input: &mut &str, depth: usize) -> Parsed<Expr> {
    let (start, mut open, mut quote) = (*input, 0usize, None);
    let end = start.find(|c| {
        match (c, quote) {
            ('\'' | '"', None) => quote = Some(c),
            (_, Some(opening)) if c == opening => quote = None,
            ('[', None) => open += 1,
            (']', None) => open -= 1,
            _ => {}
        }
        open == 0
    });
    let Some(end) = end else {
        return refuse(start, "this bracket, or a quote inside it, is never closed");
    };
    let mut inside = &start[1..end];
    let tree = or(&mut inside, depth).and_then(|tree| match inside.trim() {
        "" => Ok(tree),
        _ => refuse(inside, "expected `and`, `or` or `]`; put quotes around text with spaces"),
    });
    let tree = tree.map_err(|failure| moved(failure, |left| left + start.len() - end))?;
    let tree = tree.rewrite(&mut with_counts).or_else(|fault| refuse(start, fault.to_string()))?;
    let is_of_user = |node: &Operand| matches!(node, Operand::Tag(_) | Operand::Measure(_));
    if tree.leaves().into_iter().any(|leaf| !matches!(leaf, Expr::Test(..)))
        || tree.operands().into_iter().flat_map(Operand::nodes).any(is_of_user)
    {
        let fault = "a pattern is about events; tags, measures and did(…) belong in `audience`";
        return refuse(start, fault);
    }
    *input = &start[end + 1..];
    Ok(tree)
}

fn conjuncts(condition: Expr) -> Vec<Expr> {
    match condition {
        Expr::And(parts) => parts.into_iter().flat_map(conjuncts).collect(),
        other => vec![other],
    }
}
