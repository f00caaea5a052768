//! `like` and `ilike`, in time linear in the value.
//!
//! A pattern is pieces of fixed length with `%` between them. The earliest match of each piece
//! leaves the most room for the rest, so nothing is ever tried twice.

mod set;

use std::borrow::Cow;
use std::hash::{Hash, Hasher};

use memchr::memmem;

pub(crate) use set::Patterns;

use crate::limits::MAX_LIKE_PIECE;
use crate::sort;

/// `%` is any text, `_` is any one character, and `\` makes the next character plain.
#[derive(Clone, Debug, PartialEq, Hash)]
pub(crate) struct Pattern {
    ignore_case: bool,
    /// Whether it looks like a shell's pattern, such as `view*`.
    is_glob: bool,
    /// Whether it has a space or a slash, which no time is written with.
    fits_no_time: bool,
    /// The literal text before the first wildcard, and the longest literal text anywhere.
    prefix: String,
    longest_literal: String,
    first: Piece,
    /// The piece after each `%`.
    rest: Vec<Piece>,
}

#[derive(Clone, Debug, PartialEq, Hash)]
enum Piece {
    /// An empty `String` has a dangling pointer, on which `memcmp` is very slow with AVX-512.
    Empty,
    Plain(Needle),
    /// Bit `i` of a character's mask says that it may stand at place `i`.
    Masked {
        places: Vec<Option<char>>,
        masks: Vec<(char, u128)>,
        any: u128,
        /// Its longest text, and the most bytes that come before that in a match.
        anchor: (Needle, usize),
    },
}

/// A text, with all that it takes to search for it.
#[derive(Clone, Debug)]
struct Needle(String, Box<memmem::Finder<'static>>);

impl Needle {
    fn new(text: String) -> Needle {
        let finder = memmem::Finder::new(&text).into_owned();
        Needle(text, finder.into())
    }

    fn find_in(&self, value: &str) -> Option<usize> {
        self.1.find(value.as_bytes())
    }
}

impl PartialEq for Needle {
    fn eq(&self, other: &Needle) -> bool {
        self.0 == other.0
    }
}

impl Hash for Needle {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.0.hash(hasher);
    }
}

impl Pattern {
    /// `None` if a piece with `_` is longer than [`MAX_LIKE_PIECE`].
    pub(super) fn new(text: &str, ignore_case: bool) -> Option<Pattern> {
        let (mut pieces, mut places) = (Vec::new(), Vec::new());
        let mut chars = text.chars().map(|c| if ignore_case { fold(c) } else { c });
        let mut literals = vec![String::new()];
        while let Some(c) = chars.next() {
            let before = places.len();
            match c {
                '%' if places.is_empty() && !pieces.is_empty() => {}
                '%' => pieces.push(Piece::new(&std::mem::take(&mut places))?),
                '_' => places.push(None),
                '\\' => places.push(chars.next().or(Some('\\'))),
                _ => places.push(Some(c)),
            }
            match (places.get(before), literals.last_mut()) {
                (Some(&Some(plain)), Some(literal)) => literal.push(plain),
                _ => literals.push(String::new()),
            }
        }
        pieces.push(Piece::new(&places)?);
        let (prefix, longest_literal) =
            (literals[0].clone(), literals.into_iter().max_by_key(String::len)?);
        let has_star =
            text.contains('*') && !text.contains("**") && text.contains(char::is_alphanumeric);
        let is_glob = has_star && !text.contains(['%', '\\']);
        Some(Pattern {
            ignore_case,
            is_glob,
            fits_no_time: text.contains([' ', '/']),
            prefix,
            longest_literal,
            first: pieces.remove(0),
            rest: pieces,
        })
    }

    /// Whether it is plain text and then `%`.
    fn is_prefix(&self) -> bool {
        matches!((&self.first, &self.rest[..]), (Piece::Empty | Piece::Plain(_), [Piece::Empty]))
    }

    /// With `ignore_case`, the value must have been [`folded`].
    fn fit(&self, value: &str) -> Option<()> {
        let value = self.first.strip_prefix(value)?;
        let Some((last, middle)) = self.rest.split_last() else {
            return value.is_empty().then_some(());
        };
        let value = last.strip_suffix(value)?;
        middle.iter().try_fold(value, |value, piece| piece.after(value)).map(drop)
    }
}

fn folded(value: &str) -> Cow<'_, str> {
    if value.bytes().all(|byte| byte.is_ascii() && !byte.is_ascii_uppercase()) {
        return value.into();
    }
    value.chars().map(fold).collect()
}

/// One character for one, so that `_` counts the same with and without case.
fn fold(c: char) -> char {
    if c == 'ς' { 'σ' } else { c.to_lowercase().next().unwrap_or(c) }
}

fn fills(place: Option<char>, found: Option<char>) -> bool {
    found.is_some() && (place.is_none() || place == found)
}

impl Piece {
    fn new(places: &[Option<char>]) -> Option<Piece> {
        if places.is_empty() {
            return Some(Piece::Empty);
        }
        if let Some(text) = places.iter().copied().collect() {
            return Some(Piece::Plain(Needle::new(text)));
        }
        if places.len() > MAX_LIKE_PIECE {
            return None;
        }
        let mask = |wanted| {
            places.iter().rev().fold(0, |mask, &place| mask << 1 | u128::from(place == wanted))
        };
        let mut masks: Vec<_> = places.iter().flatten().map(|&c| (c, mask(Some(c)))).collect();
        sort::by(&mut masks, Ord::cmp);
        masks.dedup();
        let text_from =
            |start: usize| String::from_iter(places[start..].iter().map_while(|it| *it));
        let start = (0..places.len()).max_by_key(|&start| text_from(start).len())?;
        let anchor = (Needle::new(text_from(start)), start * char::MAX.len_utf8());
        Some(Piece::Masked { places: places.to_vec(), masks, any: mask(None), anchor })
    }

    /// What follows a match at the start of `value`.
    fn strip_prefix<'a>(&self, value: &'a str) -> Option<&'a str> {
        let mut chars = value.chars();
        match self {
            Piece::Empty => Some(value),
            Piece::Plain(Needle(text, _)) => value.strip_prefix(text.as_str()),
            Piece::Masked { places, .. } => {
                places.iter().all(|&it| fills(it, chars.next())).then_some(chars.as_str())
            }
        }
    }

    /// What comes before a match at the end of `value`.
    fn strip_suffix<'a>(&self, value: &'a str) -> Option<&'a str> {
        let mut chars = value.chars();
        match self {
            Piece::Empty => Some(value),
            Piece::Plain(Needle(text, _)) => value.strip_suffix(text.as_str()),
            Piece::Masked { places, .. } => places
                .iter()
                .rev()
                .all(|&it| fills(it, chars.next_back()))
                .then_some(chars.as_str()),
        }
    }

    /// What follows the earliest match in `value`.
    fn after<'a>(&self, value: &'a str) -> Option<&'a str> {
        match self {
            Piece::Empty => Some(value),
            Piece::Plain(text) => text.find_in(value).map(|at| &value[at + text.0.len()..]),
            Piece::Masked { places, masks, any, anchor: (text, lead) } => {
                let value =
                    &value[value.floor_char_boundary(text.find_in(value)?.saturating_sub(*lead))..];
                let mut matched = 0u128;
                value.char_indices().find_map(|(at, c)| {
                    let own = masks.binary_search_by_key(&c, |mask| mask.0).map(|i| masks[i].1);
                    matched = (matched << 1 | 1) & (own.unwrap_or(0) | any);
                    (matched >> (places.len() - 1) == 1).then(|| &value[at + c.len_utf8()..])
                })
            }
        }
    }
}
