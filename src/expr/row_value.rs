//! A value that is computed from one row of an input, before there is an index.

use std::borrow::Cow;
use std::str::FromStr;

use foldhash::HashMap;

use super::regex::Regexes;
use super::{Aliases, Binder, Names, Operand, StoredNames};
use crate::time::Calendar;
use crate::{Error, Result, Zone};

/// A parsed value, such as `concat(method, ' ', url_path(url))`, that reads only columns.
#[derive(Clone, Debug)]
pub struct RowValue {
    columns: Vec<String>,
    written: Operand,
    /// Bound. Its inputs are places in `columns`.
    formula: Operand,
}

impl RowValue {
    /// The columns that it reads, each once.
    pub fn columns(&self) -> &[String] {
        &self.columns
    }

    /// The same value, with times on the clock of a `zone` and not of UTC.
    pub fn in_zone(self, zone: &Zone) -> Result<RowValue> {
        RowValue::new(self.written, self.columns, &Calendar::new(zone.clone()))
    }

    fn new(written: Operand, columns: Vec<String>, calendar: &Calendar) -> Result<RowValue> {
        let (stored, aliases) = (&StoredNames::new(&columns, [&None; 3]), &Aliases::default());
        let bound = Binder::new(Names { stored, aliases, calendar }, &mut Regexes::default())
            .value(&written)?;
        let places: HashMap<&str, usize> = columns.iter().map(String::as_str).zip(0..).collect();
        let formula = bound
            .rewrite(&mut |node| Ok(name_of(node).map(|name| Operand::Input(places[name]))))?;
        Ok(RowValue { columns, written, formula })
    }

    /// The value, given the text of each of its [columns](RowValue::columns). `None` is missing.
    pub fn evaluate(&self, texts: &[Option<&str>]) -> Result<Option<String>> {
        let text = |leaf: &Operand| if let Operand::Input(at) = leaf { texts[*at] } else { None };
        Ok(self.formula.evaluate(&text)?.filter(|text| !text.is_empty()).map(Cow::into_owned))
    }
}

impl FromStr for RowValue {
    type Err = Error;

    fn from_str(text: &str) -> Result<RowValue> {
        let (written, mut columns) = (Operand::parse(text)?, Vec::<String>::new());
        for leaf in written.leaves() {
            let Some(name) = name_of(leaf) else {
                return Err(Error::Query(format!(
                    "{text:?} may read only the row's columns, and not the user, the time, touches \
                     or tags"
                )));
            };
            if columns.iter().all(|known| known != name) {
                columns.push(name.to_owned());
            }
        }
        RowValue::new(written, columns, &Calendar::default())
    }
}

fn name_of(operand: &Operand) -> Option<&str> {
    match operand {
        Operand::Event => Some("event"),
        Operand::Column(name) => Some(name),
        _ => None,
    }
}
