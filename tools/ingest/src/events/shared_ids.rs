//! Notices event ids that different events share, of which all but one would be dropped.

use foldhash::HashMap;
use stepdex::{Column, Timestamp};

use super::value_checks::is_placeholder;
use crate::message::{argument, quoted};
use crate::numbers::is_rounded_id;

/// The doubtful ids that are remembered at a time, and the longest of them.
const MAX_IDS: usize = 1 << 12;
const MAX_ID_BYTES: usize = 256;

#[derive(Default)]
pub(super) struct SharedIds {
    /// Each doubtful id with its time. An event that is delivered again has the same.
    times: HashMap<String, Timestamp>,
    pub warning: Option<String>,
}

impl SharedIds {
    pub fn add(&mut self, ids: &Column, times: &[Timestamp]) {
        for (row, id) in ids.iter() {
            if self.warning.is_some() {
                return;
            }
            let Some(doubt) = Doubt::about(id).filter(|_| id.len() <= MAX_ID_BYTES) else {
                continue;
            };
            if self.times.len() == MAX_IDS {
                self.times.clear();
            }
            let time = times[row as usize];
            if *self.times.entry(id.to_owned()).or_insert(time) != time {
                self.warning = Some(doubt.warning(id));
            }
        }
    }
}

enum Doubt {
    Placeholder,
    Rounded,
    /// It is joined from several columns, and one of them had no value.
    Incomplete,
}

impl Doubt {
    fn about(id: &str) -> Option<Doubt> {
        if is_placeholder(id) {
            Some(Doubt::Placeholder)
        } else if is_rounded_id(id) {
            Some(Doubt::Rounded)
        } else {
            (id.contains('|') && id.split('|').any(str::is_empty)).then_some(Doubt::Incomplete)
        }
    }

    fn warning(self, id: &str) -> String {
        let remedy = match self {
            Doubt::Placeholder => format!("if it stands for none, pass --null {}", argument(id)),
            Doubt::Rounded => "it looks rounded, so export the column as text".to_owned(),
            Doubt::Incomplete => {
                "to give a row no id if it lacks a part, pass --event-id \"concat(a, '|', b)\""
                    .to_owned()
            }
        };
        format!(
            "rows with different times have the event id {}, and may be dropped as duplicates; {remedy}",
            quoted(id)
        )
    }
}
