//! One role: the names that its column may have, and what to say when it has none.

use stepdex::{Result, RowValue, Zone};

use super::advice;
use super::formula::{Formula, Join};
use crate::message::{listed, no_header, quoted};
use crate::rows::{NamedColumn, Rows, Selection, fold};

/// Usual names, in tiers. A lower tier counts only if the input has no name of a higher one.
pub(super) type Tiers = &'static [&'static [&'static str]];

pub(super) struct Role {
    pub noun: &'static str,
    usual: Tiers,
    /// The text of the flag, which also names the column that a formula adds.
    pub given: Option<String>,
    /// What that text means, until a column turns out to have it for a name.
    formula: Option<Formula>,
    /// The name in the first input that had the column.
    pub found: Option<String>,
    pub is_required: bool,
    /// Whether the input may lack the column, with a warning, though a flag names it.
    pub is_optional: bool,
    /// A preset names every column that its tool may export, so it is no news if one is absent.
    pub is_from_preset: bool,
}

impl Role {
    pub fn new(
        noun: &'static str,
        usual: Tiers,
        given: Option<&str>,
        join: Join,
        (selection, zone): (&Selection, &Zone),
    ) -> Role {
        let given = given.map(str::trim);
        Role {
            noun,
            usual: if given.is_some() { &[] } else { usual },
            given: given.map(|name| selection.renamed(name)),
            formula: given.and_then(|text| Formula::parse(text, join, (selection, zone))),
            found: None,
            is_required: false,
            is_optional: false,
            is_from_preset: false,
        }
    }

    pub fn possible_names(&self) -> impl Iterator<Item = &str> {
        self.usual.iter().copied().flatten().copied().chain(self.given.as_deref())
    }

    pub fn columns(&self) -> impl Iterator<Item = &str> {
        let plain = self.given.as_deref().filter(|_| !self.is_computed());
        self.formula.iter().flat_map(Formula::names).chain(plain)
    }

    pub fn is_computed(&self) -> bool {
        self.formula.is_some()
    }

    pub fn name(&self) -> Option<String> {
        if self.is_computed() { Some(self.noun.to_owned()) } else { self.found.clone() }
    }

    /// The first `own` columns of `rows` are the input's, and any others are those of other roles. A
    /// preset's formula gives way to the column in which it was `exported`.
    pub fn compute(
        &mut self,
        rows: &mut Rows,
        (own, exported): (usize, Option<usize>),
        nulls: &[String],
    ) -> Result<()> {
        let (Some(formula), Some(name)) = (&mut self.formula, &self.given) else { return Ok(()) };
        if rows.position(name).is_some_and(|at| at < own) {
            self.formula = None;
            return Ok(());
        }
        if let Some(at) = exported.filter(|_| self.is_from_preset) {
            let column = &mut rows.columns[at];
            column.is_property = false;
            let copy = NamedColumn::derived(name.clone(), column.text.clone());
            let typed = column.typed.clone();
            rows.columns.push(NamedColumn { typed, ..copy });
            return Ok(());
        }
        formula.add_to(rows, name, nulls)
    }

    /// The column, if there is one. The error says which columns it could be.
    pub fn locate(&mut self, rows: &Rows, claimed: &[usize]) -> Result<Option<usize>, String> {
        let position = match self.found.as_ref().or(self.given.as_ref()) {
            Some(name) => rows.position(name),
            None => self.by_usual_name(rows, claimed)?,
        };
        if let Some(position) = position {
            self.found.get_or_insert_with(|| rows.columns[position].name.clone());
        }
        Ok(position)
    }

    fn by_usual_name(&self, rows: &Rows, claimed: &[usize]) -> Result<Option<usize>, String> {
        if self.usual.is_empty() {
            return Ok(None);
        }
        let folded: Vec<String> = rows.columns.iter().map(|column| fold(&column.name)).collect();
        for tier in self.usual {
            let tier: Vec<String> = tier.iter().map(|name| fold(name)).collect();
            let is_candidate = |at: &usize| tier.contains(&folded[*at]) && !claimed.contains(at);
            match (0..folded.len()).filter(is_candidate).collect::<Vec<_>>()[..] {
                [] => {}
                [only] => return Ok(Some(only)),
                ref several => {
                    let names: Vec<&str> =
                        several.iter().map(|&at| rows.columns[at].name.as_str()).collect();
                    let (noun, names) = (self.noun, listed(&names));
                    return Err(format!(
                        "the {noun} column could be any of {names}; choose one with --{noun}"
                    ));
                }
            }
        }
        Ok(None)
    }

    /// Fails, or adds to `warnings`, if `rows` lack a column that they should have.
    pub fn check(
        &self,
        rows: &Rows,
        is_located: bool,
        warnings: &mut Vec<String>,
    ) -> Result<(), String> {
        if self.is_from_preset && !self.is_required {
            return Ok(());
        }
        if let Some(formula) =
            self.formula.as_ref().filter(|it| it.needs_all() && rows.has_all_columns)
            && let Some(part) = formula.names().find(|name| rows.position(name).is_none())
        {
            return Err(self.not_found(Some(part), rows));
        }
        if is_located {
            return Ok(());
        }
        let (name, is_new) = (self.found.as_ref().or(self.given.as_ref()), self.found.is_none());
        // Rows that could not be parsed have no columns, and their own fault says more.
        let has_good_rows = rows.faults.len() < rows.len();
        let is_needed = self.is_required || (is_new && self.given.is_some() && !self.is_optional);
        if (is_needed && rows.has_all_columns) || (self.is_required && is_new && has_good_rows) {
            let first = self.formula.as_ref().and_then(|formula| formula.names().next());
            return Err(self.not_found(first.or(name.map(String::as_str)), rows));
        }
        if let Some(name) = name.filter(|_| rows.has_all_columns) {
            let warning = format!("{} has no {} column {}", rows.file, self.noun, quoted(name));
            if !warnings.contains(&warning) {
                warnings.push(warning);
            }
        }
        Ok(())
    }

    /// An error's text for each column that the flag names, and that no row had.
    pub fn missing(&self) -> impl Iterator<Item = String> {
        let missing = match &self.formula {
            _ if self.is_optional || self.is_from_preset => Vec::new(),
            Some(it) if it.needs_all() || self.found.is_none() => Vec::from_iter(it.unseen()),
            _ => Vec::from_iter(self.given.as_deref().filter(|_| self.found.is_none())),
        };
        missing.into_iter().map(|name| {
            let (name, noun, syntax) = (quoted(name), self.noun, self.syntax_error());
            format!("no row has the column {name} that --{noun} names{syntax}")
        })
    }

    /// A column that no row had, if the formula that reads it left some rows without a value.
    pub fn unseen_column(&self) -> Option<&str> {
        self.formula.as_ref().filter(|it| it.has_gaps && !self.is_from_preset)?.unseen().next()
    }

    /// Why the flag is no computed value, if it seems meant as one.
    fn syntax_error(&self) -> String {
        let text = self.given.as_deref().filter(|it| it.contains('(') || it.starts_with("case "));
        let error = text.and_then(|text| text.parse::<RowValue>().err());
        error.map(|error| format!("; nor is it a computed value: {error}")).unwrap_or_default()
    }

    fn not_found(&self, name: Option<&str>, rows: &Rows) -> String {
        if advice::is_by_column(rows) {
            return "the JSON has an object for each column, and not for each event; in pandas, write \
                    it with orient='records'".to_owned();
        }
        let is_own = |it: &&str| Some(*it) != self.given.as_deref();
        let names: Vec<&str> = rows.columns().map(|(name, _)| name).filter(is_own).collect();
        let (noun, all) = (self.noun, listed(&names));
        let mut message = match name {
            None => {
                format!(
                    "no column has a usual name for the {noun}; pass --{noun} with one of {all}"
                )
            }
            Some(name) => {
                // Comparing is quadratic, and a name's start is enough to recognize it by.
                let start = |name: &str| String::from_iter(fold(name).chars().take(64));
                let likeness =
                    |other| strsim::normalized_damerau_levenshtein(&start(name), &start(other));
                let alike = names.iter().map(|&it| (likeness(it), it)).filter(|it| it.0 >= 0.5);
                let hint = alike.max_by(|a, b| a.0.total_cmp(&b.0)).map(|it| it.1);
                let hint = hint
                    .map(|nearest| format!(" (did you mean {}?)", quoted(nearest)))
                    .unwrap_or_default();
                let (name, syntax) = (quoted(name), self.syntax_error());
                format!(
                    "there is no {noun} column {name}{hint}; pass --{noun} with one of {all}{syntax}"
                )
            }
        };
        if let Some(at) =
            names.iter().position(|name| rows.has_header() && crate::time::is_time(name))
        {
            message = format!("{message}; {}", no_header(&names, at));
        } else if names
            .iter()
            .any(|name| name.starts_with(|c: char| c.is_ascii_digit()) || name.starts_with("_col"))
        {
            message.push_str("; if the file has no header, name its columns with --columns");
        }
        if let Some(array) = advice::longest_array(rows) {
            let name = quoted(&array.name);
            message.push_str(&format!("; if the events are inside {name}, pass it to --explode"));
        }
        message
    }
}
