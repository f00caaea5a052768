//! What the intakes say of their parts of the input.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use stepdex::{Error, Result};
use stepdex_ingest::Survey;

/// Thousands of parts may each have a warning of their own.
const MAX_REMARKS: usize = 10;

/// The fields of a reader's report that add up.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Note {
    rows_read: u64,
    rows_rejected: u64,
    links_imported: Option<u64>,
    notes: Vec<String>,
    pub warnings: Vec<String>,
    #[serde(skip_serializing)]
    survey: Survey,
}

impl Note {
    /// Adds the notes up, and makes the checks that need the whole input.
    pub fn of_all(notes: Vec<Value>, max_bad_rows: Option<u64>) -> Result<Note> {
        let mut all = Note::default();
        for note in notes {
            let note = Note::deserialize(note).map_err(|error| Error::Input(error.to_string()))?;
            all.rows_read += note.rows_read;
            all.rows_rejected += note.rows_rejected;
            all.links_imported =
                all.links_imported.into_iter().chain(note.links_imported).reduce(|a, b| a + b);
            add_remarks(&mut all.notes, note.notes);
            add_remarks(&mut all.warnings, note.warnings);
            all.survey.merge(note.survey);
        }
        let (read, bad) = (all.rows_read, all.rows_rejected);
        let fault = match max_bad_rows {
            Some(most) if bad > most => format!("{bad} rows are bad, and --max-bad-rows is {most}"),
            _ if bad > 0 && bad == read => "every row is bad".to_owned(),
            _ => {
                let is_empty = read == 0 && all.links_imported.is_none();
                all.warnings.extend(is_empty.then(|| "the input has no rows".to_owned()));
                all.warnings.extend(std::mem::take(&mut all.survey).warnings()?);
                return Ok(all);
            }
        };
        Err(Error::Input(format!("{fault}: {}", all.warnings.join("; "))))
    }
}

fn add_remarks(all: &mut Vec<String>, more: Vec<String>) {
    for remark in more {
        if all.len() < MAX_REMARKS && !all.contains(&remark) {
            all.push(remark);
        }
    }
}
