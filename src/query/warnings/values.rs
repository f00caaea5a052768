//! Text on the right of a comparison that is misspelt, names a column, or stands for a number.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;

use super::formatted::is_formatted_number;
use super::survey::{LiveColumn, Survey};
use super::{Check, MAX_QUOTED_BYTES, near, times};
use crate::expr::{Expr, Literal, Operand, Test};
use crate::format::StoredColumn;
use crate::query::aggregate::Merge;
use crate::query::scan::Span;
use crate::text::quoted;
use crate::value::Number;
use crate::{Moment, Result, Zone};

/// What Python, pandas and R call a missing value.
const WORDS_FOR_NULL: [&str; 5] = ["None", "NaN", "nan", "NaT", "NA"];

/// The URLs that are tried before a whole dictionary is read.
const SPREAD_KEYS: usize = 64;

#[derive(Hash)]
pub(super) struct ValueCheck<'a> {
    /// Bound, and a function of one column or tag.
    pub operand: Operand,
    /// What the query called it.
    pub name: String,
    pub text: String,
    /// See [`other_form`].
    pub other_form: Option<String>,
    /// Whether the comparison is `<`, `between` or the like, and not `=` or `in`.
    pub is_ordered: bool,
    /// Whether it is `<=` or `>`, or the text is the upper end of `between`.
    pub is_last: bool,
    pub names_column: bool,
    pub names_audience: bool,
    /// Whether to search for a near value if this one never occurs.
    pub suggests: bool,
    /// Values that no dictionary need have, and that may be suggested too.
    pub defined: Vec<&'a str>,
    /// The time that the query reads. A value that occurs at any other time is still no slip.
    pub span: Span,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Evidence {
    occurs: bool,
    #[serde(default)]
    other_form_occurs: bool,
    /// Each shard's nearest value.
    near: BTreeSet<String>,
    /// The rows with a value, and those of them whose value is a number.
    filled: u64,
    numbers: u64,
    /// Whether some number has more or fewer digits than the text, and so sorts otherwise as text.
    uneven: bool,
    /// A time of each segment that is written in another form than the text, if that is one too.
    unlike_times: BTreeSet<String>,
    /// Whether the text is a list, such as `a|b`, of which some item occurs.
    #[serde(default)]
    item_occurs: bool,
}

impl Merge for Evidence {
    fn merge(&mut self, other: Evidence) {
        self.occurs |= other.occurs;
        self.other_form_occurs |= other.other_form_occurs;
        self.near.extend(other.near);
        self.filled += other.filled;
        self.numbers += other.numbers;
        self.item_occurs |= other.item_occurs;
        self.uneven |= other.uneven;
        self.unlike_times.extend(other.unlike_times);
    }
}

impl Check for ValueCheck<'_> {
    type Evidence = Evidence;

    fn gather(&self, survey: &Survey<'_>) -> Result<Evidence> {
        let question = ("value", self, survey.plan.calendar.zone());
        survey.remember_of(&self.operand, question, || {
            let other_form_occurs = self.other_form.as_ref().map_or(Ok(false), |text| {
                survey.any_column(&self.operand, self.span, |it| it.has_live(text))
            })?;
            Ok(Evidence { other_form_occurs, ..self.search(survey)? })
        })
    }

    fn warning(&self, evidence: &Evidence) -> Option<String> {
        let &Evidence { occurs, filled, numbers, uneven, .. } = evidence;
        let (text, column) = (self.text.as_str(), &self.name);
        if let Some(other) =
            self.other_form.as_ref().filter(|_| evidence.other_form_occurs && !self.is_ordered)
        {
            let both = [text, other].map(quoted).join(", ");
            return Some(format!(
                "`{column}` has {other:?}, which looks like {text:?} but is another form of Unicode; \
                 to take both, write {column} in ({both})"
            ));
        }
        if occurs {
            return None;
        }
        let is_number = Number::parse(text.as_bytes()).is_some();
        let mut known = evidence.near.clone();
        known.extend(self.defined.iter().map(|&name| name.to_owned()));
        let near = near::nearest(&self.operand, text, &known);
        if self.operand == Operand::Event && !self.is_ordered {
            let fix = match near {
                _ if self.names_column => "; it is a column, so compare it with a value".to_owned(),
                _ if self.names_audience => {
                    "; it is a defined audience, so it goes in `audience`".to_owned()
                }
                _ if text == "*" => "; to take every event, leave the condition out".to_owned(),
                Some(near) => format!("; did you mean {near:?}?"),
                None => String::new(),
            };
            return Some(format!("no event is named {text:?}{fix}"));
        }
        let holds_numbers = match self.is_ordered || is_formatted_number(text) {
            true => numbers > filled / 2,
            false => numbers == filled && filled > 0,
        };
        Some(if let Some(time) = evidence.unlike_times.first() {
            let fix = match (time.parse::<Moment>(), self.is_ordered && !self.is_last) {
                _ if is_duration(time) => "load the column as seconds".to_owned(),
                _ if let Some(fix) = times::fix_for_word(text) => fix,
                (Err(_), _) => "write both in one form that starts with the year".to_owned(),
                (Ok(_), false) if times::is_day(text) => {
                    format!("for whole days, write day({column})")
                }
                (Ok(_), _) => format!("to compare them as times, write time({column})"),
            };
            format!(
                "`{column}` is compared with {text:?} as text, but holds times such as {time:?}; {fix}"
            )
        } else if evidence.item_occurs {
            let items = Vec::from_iter(self.items().map(quoted)).join(", ");
            format!(
                "`{column}` is never {text:?}; a list needs `in` or `not in`, and is written ({items})"
            )
        } else if !self.is_ordered && is_pattern(text) {
            format!(
                "`{column}` is never {text:?}; a pattern needs `like` or `not like`, and % for any text"
            )
        } else if let Some(near) = near {
            format!("`{column}` is never {text:?}; did you mean {near:?}?")
        } else if !self.is_ordered && WORDS_FOR_NULL.contains(&text) {
            format!("`{column}` is never {text:?}; for a missing value, write {column} is null")
        } else if self.names_column {
            let fix = match self.operand {
                Operand::Tag(_) => "the right of a comparison must be a value".to_owned(),
                _ if text.starts_with("tag.") => {
                    format!("only a key can compare a column with a tag, which it writes ({text})")
                }
                _ => {
                    let other = Operand::Column(text.to_owned());
                    format!("to compare with the column, write column({other})")
                }
            };
            format!(
                "`{column}` is compared with the text {text:?}, not with the column of that name; {fix}"
            )
        } else if holds_numbers && times::is_date(text) && !is_number {
            format!(
                "`{column}` holds numbers, but is compared with the date {text:?}; if they are \
                 epoch times, write time({column})"
            )
        } else if holds_numbers && !is_number {
            format!(
                "`{column}` holds numbers, but is compared with the text {text:?}; \
                 write a plain number, with no unit or separator"
            )
        } else if holds_numbers && self.is_ordered && uneven {
            format!(
                "`{column}` holds numbers, but is compared with the text {text:?}, and as text 9 \
                 comes after 10; leave out the quotes"
            )
        } else if self.is_ordered && is_formatted_number(text) {
            format!(
                "`{column}` is compared with {text:?} as text, in which 9 comes after 10; \
                 write plain numbers, in the input and in the query"
            )
        } else {
            return None;
        })
    }
}

/// The letters of `text` with their accents composed or apart, as macOS writes names, if a stored `operand`
/// may have that and the `condition` does not name it.
pub(super) fn other_form(operand: &Operand, text: &str, condition: &Expr) -> Option<String> {
    if operand.is_derived() || text.is_ascii() || text.len() > MAX_QUOTED_BYTES {
        return None;
    }
    let tests = condition.leaves().into_iter().filter_map(|leaf| match leaf {
        Expr::Test(_, test) => Some(test),
        _ => None,
    });
    let listed = Vec::from_iter(tests.flat_map(Test::literals).map(Literal::text));
    let forms = [String::from_iter(text.nfc()), String::from_iter(text.nfd())];
    forms.into_iter().find(|form| form != text && !listed.contains(&form.as_str()))
}

/// Whether `text` is like `io%` or `*shop*`, and not like `50%`.
fn is_pattern(text: &str) -> bool {
    let stem = text.trim_matches(['%', '*']);
    stem.len() < text.len()
        && text.len() <= MAX_QUOTED_BYTES
        && !stem.ends_with(|c: char| c.is_ascii_digit() || c == ' ')
        && !stem.is_empty()
}

/// Whether `text` is like `PT5S`, as a typed duration is stored.
fn is_duration(text: &str) -> bool {
    text == "P0D"
        || text.trim_start_matches('-').starts_with("PT")
            && text.parse::<jiff::SignedDuration>().is_ok()
}

impl ValueCheck<'_> {
    fn search(&self, survey: &Survey<'_>) -> Result<Evidence> {
        let mut evidence = Evidence::default();
        let must_occur = !self.is_ordered || self.names_column;
        // The segments that the query has open come first, and nearly always settle it.
        let occurs_in = |span| survey.any_column(&self.operand, span, |it| self.occurs_in(it));
        let is_default = self.operand.apply(None)?.is_some_and(|it| it == self.text);
        if must_occur
            && (is_default
                || occurs_in(self.span)?
                || self.span != Span::ALL && occurs_in(Span::ALL)?)
        {
            return Ok(Evidence { occurs: true, ..evidence });
        }
        if self.suggests && !self.is_ordered {
            for shard in survey.each_shard() {
                evidence.near.extend(near::search(&shard, &self.operand, &self.text)?);
            }
            for item in self.items().filter(|_| !self.operand.is_derived()) {
                let has_it = |column: &LiveColumn<'_>| column.has_live(item);
                evidence.item_occurs |= survey.any_column(&self.operand, self.span, has_it)?;
            }
        }
        if matches!(self.operand, Operand::Column(_) | Operand::Tag(_)) {
            let span = if must_occur { Span::ALL } else { self.span };
            survey.each_column(&self.operand, span, |column| {
                let stored = &column.stored;
                evidence.filled += u64::from(stored.filled);
                evidence.numbers += stored.count(0..stored.numbers)?;
                evidence.uneven |= self.is_ordered && !self.is_as_wide_as(stored)?;
                evidence
                    .unlike_times
                    .extend(self.unlike_time(column, survey.plan.calendar.zone())?);
                Ok(())
            })?;
        }
        Ok(evidence)
    }

    /// The items of the text, if it may be meant as a list. In a number, a comma is no separator.
    fn items(&self) -> impl Iterator<Item = &str> {
        let is_list = self.text.contains([',', '|'])
            && self.text.len() <= MAX_QUOTED_BYTES
            && !is_formatted_number(&self.text);
        self.text.split([',', '|']).map(str::trim).filter(move |it| is_list && !it.is_empty())
    }

    fn occurs_in(&self, column: &LiveColumn<'_>) -> Result<bool> {
        if !self.operand.is_derived() {
            return Ok(column.stored.find(&self.text)?.is_some());
        }
        let has_part = |url: &str| {
            self.operand.apply(Some(url)).map(|it| it.is_some_and(|it| it == self.text))
        };
        // The URLs of one host or path sort together, so a few spread over the keys often find it.
        let keys = column.stored.keys;
        for key in (0..keys.len()).step_by(keys.len() as usize / SPREAD_KEYS + 1) {
            if has_part(&keys.text(key)?)? {
                return Ok(true);
            }
        }
        let mut urls = keys.entries(0..keys.len());
        while let Some((_, url)) = urls.next_text()? {
            if has_part(url)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The column's least live text, if it and the query's are times that do not compare so as text.
    fn unlike_time(&self, column: &LiveColumn<'_>, zone: &Zone) -> Result<Option<String>> {
        let is_word = times::fix_for_word(&self.text).is_some();
        let is_time = is_word || times::is_date(&self.text) || times::is_month(&self.text);
        if !is_time && !self.is_ordered {
            return Ok(None);
        }
        let StoredColumn { keys, numbers, .. } = &column.stored;
        let mut texts = keys.entries(*numbers..keys.len());
        while let Some((key, text)) = texts.next_text()? {
            if column.is_live(key)? {
                let is_unlike = self.is_ordered && is_duration(text)
                    || is_time
                        && times::is_date(text)
                        && (is_word
                            || !times::sort_alike((text, &self.text), zone)
                            || self.is_last && self.text.len() < text.len()
                            || !self.is_ordered && text.len() != self.text.len());
                return Ok((is_unlike && text.len() <= MAX_QUOTED_BYTES).then(|| text.to_owned()));
            }
        }
        Ok(None)
    }

    /// Numbers of one width, such as the dates `20260111`, sort the same as text.
    fn is_as_wide_as(&self, column: &StoredColumn<'_>) -> Result<bool> {
        let Some(last) = column.numbers.checked_sub(1) else { return Ok(true) };
        let fits = |it: &str| it.len() == self.text.len() && it.bytes().all(|b| b.is_ascii_digit());
        Ok(fits(&self.text) && fits(&column.keys.text(0)?) && fits(&column.keys.text(last)?))
    }
}
