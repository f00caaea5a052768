//! Regular expressions, which are compiled once a query is known to be within its limits.

use std::hash::{Hash, Hasher};
use std::sync::{Arc, OnceLock};

use regex::RegexBuilder;

use super::function::check_length;
use crate::limits::{MAX_COMPILED_REGEX_BYTES, MAX_REGEXES};
use crate::{Error, Result};

/// Clones share the compiled form.
#[derive(Clone, Debug)]
pub(crate) struct Regex {
    pub(super) source: Arc<str>,
    compiled: Arc<OnceLock<Result<regex::Regex, regex::Error>>>,
}

impl Regex {
    pub(super) fn new(source: &str) -> Regex {
        Regex { source: source.into(), compiled: Arc::default() }
    }

    fn compiled(&self) -> Result<&regex::Regex> {
        let build = || RegexBuilder::new(&self.source).size_limit(MAX_COMPILED_REGEX_BYTES).build();
        self.compiled.get_or_init(build).as_ref().map_err(|error| {
            Error::Query(match error {
                regex::Error::CompiledTooBig(limit) => format!(
                    "a regular expression compiles to more than the limit of {limit} bytes; use \
                     fewer repeats, or [0-9a-z] in place of \\w, which takes every alphabet"
                ),
                error => error.to_string(),
            })
        })
    }

    /// Fails unless it compiles and has these groups, each a number or a name.
    pub(super) fn check<'g>(&self, groups: impl IntoIterator<Item = &'g str>) -> Result<()> {
        let regex = self.compiled()?;
        let exists = |group: &&str| match group.parse::<usize>() {
            Ok(number) => number < regex.captures_len(),
            Err(_) => regex.capture_names().any(|name| name == Some(group)),
        };
        groups.into_iter().find(|group| !exists(group)).map_or(Ok(()), |group| {
            Err(Error::Query(format!(
                "the regular expression '{}' has no group {group}; in a replacement, write ${{1}} \
                 before a letter or digit, and $$ for a dollar sign",
                self.source
            )))
        })
    }

    pub(super) fn matches(&self, text: &str) -> Result<bool> {
        Ok(self.compiled()?.is_match(text))
    }

    /// A group of the first match. Group 0 is all of it.
    pub(super) fn extract<'t>(&self, text: &'t str, group: usize) -> Result<Option<&'t str>> {
        let found = match group {
            0 => self.compiled()?.find(text),
            _ => self.compiled()?.captures(text).and_then(|groups| groups.get(group)),
        };
        Ok(found.map(|found| found.as_str()))
    }

    /// The crate's `replace_all`, but it stops as soon as the result is too long.
    pub(super) fn replace(&self, text: &str, with: &Replacement) -> Result<String> {
        let (mut replaced, mut copied) = (String::new(), 0);
        for groups in self.compiled()?.captures_iter(text) {
            let found = groups.get_match();
            replaced.push_str(&text[copied..found.start()]);
            copied = found.end();
            for piece in &with.0 {
                replaced.push_str(match piece {
                    Piece::Text(text) => text,
                    Piece::Group(name) => {
                        let group = name.parse().map_or(groups.name(name), |it| groups.get(it));
                        group.map_or("", |group| group.as_str())
                    }
                });
                check_length(replaced.len())?;
            }
        }
        Ok(replaced + &text[copied..])
    }
}

impl PartialEq for Regex {
    fn eq(&self, other: &Regex) -> bool {
        self.source == other.source
    }
}

impl Eq for Regex {}

impl Hash for Regex {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.source.hash(state);
    }
}

/// The distinct regular expressions that have been met, so that each is compiled once.
#[derive(Clone, Default)]
pub(crate) struct Regexes(Vec<Regex>);

impl Regexes {
    /// The one that equals `regex`, which is added if it is new.
    pub(super) fn share(&mut self, regex: &Regex) -> Result<Regex> {
        if let Some(known) = self.0.iter().find(|known| *known == regex) {
            return Ok(known.clone());
        }
        if self.0.len() == MAX_REGEXES {
            return Err(Error::Query(format!(
                "there are more than the limit of {MAX_REGEXES} regular expressions; join some \
                 with `|`"
            )));
        }
        self.0.push(regex.clone());
        Ok(regex.clone())
    }
}

/// What stands in place of a match. A group is `$1`, `${1}`, `$name` or, as in SQL, `\1`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Replacement(Vec<Piece>);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Piece {
    Text(String),
    Group(String),
}

impl Replacement {
    pub(super) fn new(mut text: &str) -> Replacement {
        let mut pieces = Vec::new();
        while let Some(start) = text.find(['$', '\\']) {
            let (mark, rest) = text[start..].split_at(1);
            let is_name = |c: char| c.is_ascii_alphanumeric() || c == '_';
            let group = match (mark, rest.chars().next()) {
                ("\\", Some('0'..='9')) => Some(rest.split_at(1)),
                ("$", Some('{')) => rest[1..].split_once('}'),
                ("$", Some(first)) if is_name(first) => {
                    Some(rest.split_at(rest.find(|c| !is_name(c)).unwrap_or(rest.len())))
                }
                _ => None,
            };
            pieces.push(Piece::Text(text[..start + usize::from(group.is_none())].to_owned()));
            pieces.extend(group.map(|(name, _)| Piece::Group(name.to_owned())));
            // A mark that is doubled stands for itself.
            text = group.map_or(rest.strip_prefix(mark).unwrap_or(rest), |(_, rest)| rest);
        }
        pieces.push(Piece::Text(text.to_owned()));
        Replacement(pieces)
    }

    pub(super) fn groups(&self) -> impl Iterator<Item = &str> {
        self.0
            .iter()
            .filter_map(|it| if let Piece::Group(name) = it { Some(&**name) } else { None })
    }
}
