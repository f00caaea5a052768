//! Which columns are read, and under what names.

use std::sync::atomic::{AtomicBool, Ordering};

use stepdex::{Error, Result};

use crate::InputOptions;
use crate::message::quoted;

/// `--rename`, `--keep`, `--drop`, `--decimal-comma`, `--json` and `--explode`.
#[derive(Debug)]
pub(crate) struct Selection {
    rename: Vec<(Pattern, String)>,
    keep: Vec<Pattern>,
    drop: Vec<Pattern>,
    decimal_comma: Vec<Pattern>,
    json: Vec<Pattern>,
    explode: Option<Pattern>,
    /// Folded names that have a role, and so are read even if they are not kept as properties.
    roles: Vec<String>,
    /// Folded names that may turn out to have a role.
    usual: Vec<String>,
    /// Folded names that the time column may have.
    times: Vec<String>,
}

impl Selection {
    pub fn new(options: &InputOptions) -> Result<Selection> {
        let patterns =
            |flag, names: &[String]| names.iter().map(|n| Pattern::new(flag, n)).collect();
        let mut selection = Selection {
            rename: options.rename.iter().map(|pair| parse_rename(pair)).collect::<Result<_>>()?,
            keep: patterns("--keep", &options.keep),
            drop: patterns("--drop", &options.drop),
            decimal_comma: patterns("--decimal-comma", &options.decimal_comma),
            json: patterns("--json", &options.json),
            explode: options.explode.as_deref().map(|name| Pattern::new("--explode", name)),
            roles: Vec::new(),
            usual: Vec::new(),
            times: Vec::new(),
        };
        let InputOptions { user, time, event, device, sequence, event_id, .. } = options;
        let names = [user, time, event, device, sequence, event_id].into_iter().flatten();
        names.for_each(|name| selection.require(name));
        Ok(selection)
    }

    /// Reads this column despite `--keep` and `--drop`, since a role needs it.
    pub fn require(&mut self, name: &str) {
        self.roles.extend([fold(name), fold(&self.renamed(name))]);
    }

    /// Adds to `--json` a column that the input may well lack.
    pub fn expect_json(&mut self, name: &str) {
        self.json.push(Pattern::new("--json", name));
        self.json.last().into_iter().for_each(Pattern::mark_used);
    }

    /// The columns that hold JSON: each one's name in the input, and after any renaming.
    pub fn json_columns(&self) -> impl Iterator<Item = (&str, String)> {
        self.json.iter().map(|pattern| (pattern.name.as_str(), self.renamed(&pattern.name)))
    }

    /// Reads columns of these names despite `--keep`, and takes them as the mark of a header.
    pub fn expect<'a>(&mut self, names: impl IntoIterator<Item = &'a str>) {
        self.usual.extend(names.into_iter().map(fold));
    }

    /// Leaves typed columns of these names as they are, to save printing and parsing times.
    pub fn expect_times<'a>(&mut self, names: impl IntoIterator<Item = &'a str>) {
        self.times.extend(names.into_iter().map(fold));
    }

    /// The name for the input's column `name`, or `None` if it is not read.
    pub fn select(&self, name: &str) -> Option<Selected> {
        let renamed = self.renamed(name);
        if let Some((pattern, _)) = self.rename.iter().find(|(old, _)| old.rest(name).is_some()) {
            pattern.mark_used();
        }
        let matches = |patterns: &[Pattern]| {
            let matching = patterns.iter().filter(|p| p.covers(name) || p.covers(&renamed));
            matching.inspect(|pattern| pattern.mark_used()).count() > 0
        };
        let (kept, dropped) = (self.keep.is_empty() || matches(&self.keep), matches(&self.drop));
        let is_property = kept && !dropped;
        let has_role = || {
            let folded = fold(&renamed);
            self.roles.contains(&folded) || (!dropped && self.usual.contains(&folded))
        };
        let decimal_comma = matches(&self.decimal_comma);
        let is_json = matches(&self.json) && self.json.iter().any(|it| it.rest(name) == Some(""));
        let may_hold_some = || {
            let inside = fold(&format!("{renamed}."));
            !dropped || self.roles.iter().any(|role| role.starts_with(&inside))
        };
        (is_property || has_role() || is_json && may_hold_some()).then_some(Selected {
            name: renamed,
            is_property,
            decimal_comma,
        })
    }

    pub fn has_decimal_commas(&self, name: &str) -> bool {
        let covers = |it: &Pattern| it.covers(name) || it.covers(&self.renamed(name));
        self.decimal_comma.iter().any(covers)
    }

    pub fn renamed(&self, name: &str) -> String {
        let rename = |(old, new): &(Pattern, String)| Some(format!("{new}{}", old.rest(name)?));
        self.rename.iter().find_map(rename).unwrap_or_else(|| name.to_owned())
    }

    /// Whether the flags keep a property of this name out of the index.
    pub fn leaves_out(&self, name: &str) -> bool {
        let covers = |patterns: &[Pattern]| patterns.iter().any(|pattern| pattern.covers(name));
        let is_new_name = self.rename.iter().any(|(_, new)| name.starts_with(new.as_str()));
        let is_kept = self.keep.is_empty() || covers(&self.keep) || is_new_name;
        !is_kept || covers(&self.drop) || self.renamed(name) != name
    }

    /// Whether `--rename` or `--drop` has this very name.
    pub fn mentions(&self, name: &str) -> bool {
        let mut patterns = self.rename.iter().map(|(old, _)| old).chain(&self.drop);
        patterns.any(|pattern| pattern.rest(name) == Some(""))
    }

    pub fn is_expected(&self, name: &str) -> bool {
        let folded = fold(&self.renamed(name));
        self.roles.contains(&folded) || self.usual.contains(&folded)
    }

    pub fn may_be_time(&self, name: &str) -> bool {
        self.times.contains(&fold(name))
    }

    /// Whether the array called `name` is to become rows.
    pub fn explodes(&self, name: &str) -> bool {
        let pattern = self.explode.as_ref().filter(|pattern| pattern.rest(name) == Some(""));
        pattern.inspect(|pattern| pattern.mark_used()).is_some()
    }

    /// A warning for each name that matched nothing.
    pub fn unused_names(&self) -> impl Iterator<Item = String> {
        let renames = self.rename.iter().map(|(pattern, _)| pattern);
        let patterns = renames.chain(&self.keep).chain(&self.drop).chain(&self.decimal_comma);
        let patterns = patterns.chain(&self.json);
        // An empty name is how an append takes back the build's list.
        let is_unused = |it: &&Pattern| !it.name.is_empty() && !it.used.load(Ordering::Relaxed);
        patterns.chain(&self.explode).filter(is_unused).map(|Pattern { flag, name, .. }| {
            format!("{flag} {} matches nothing in the input", quoted(name))
        })
    }
}

/// How one column is read.
pub(crate) struct Selected {
    pub name: String,
    /// False for a column that is only read for its role.
    pub is_property: bool,
    pub decimal_comma: bool,
}

/// `name` without what people vary when they type one: `User ID`, `userId` and `user_id` are alike.
pub(crate) fn fold(name: &str) -> String {
    folded(name).collect()
}

/// Whether `name` [folds](fold) as one of the `others` does.
pub(crate) fn is_among(name: &str, others: &[impl AsRef<str>]) -> bool {
    others.iter().any(|other| folded(other.as_ref()).eq(folded(name)))
}

fn folded(name: &str) -> impl Iterator<Item = char> {
    let is_filler = |c: char| c.is_whitespace() || matches!(c, '_' | '-' | '#' | '@' | '$');
    name.chars().filter(move |&c| !is_filler(c)).flat_map(char::to_lowercase)
}

/// A column's name as a flag gives it.
#[derive(Debug)]
struct Pattern {
    flag: &'static str,
    name: String,
    used: AtomicBool,
}

impl Pattern {
    fn new(flag: &'static str, name: &str) -> Pattern {
        Pattern { flag, name: name.trim().to_owned(), used: AtomicBool::new(false) }
    }

    /// If `column` is this one or nested in it, what follows this name.
    fn rest<'a>(&self, column: &'a str) -> Option<&'a str> {
        strip_prefix(column, &self.name).filter(|rest| rest.is_empty() || rest.starts_with('.'))
    }

    fn covers(&self, column: &str) -> bool {
        match self.name.strip_suffix('*') {
            Some(prefix) => strip_prefix(column, prefix).is_some(),
            None => self.rest(column).is_some(),
        }
    }

    fn mark_used(&self) {
        self.used.store(true, Ordering::Relaxed);
    }
}

fn strip_prefix<'a>(text: &'a str, prefix: &str) -> Option<&'a str> {
    let (head, rest) = text.split_at_checked(prefix.len())?;
    head.eq_ignore_ascii_case(prefix).then_some(rest)
}

fn parse_rename(pair: &str) -> Result<(Pattern, String)> {
    match pair.split_once('=').map(|(old, new)| (old.trim(), new.trim())) {
        Some((old, new)) if !old.is_empty() && !new.is_empty() => {
            Ok((Pattern::new("--rename", old), new.to_owned()))
        }
        _ => Err(Error::Query(format!("--rename takes OLD=NEW, not {}", quoted(pair)))),
    }
}
