//! Notices event ids that different events share, of which all but one would be dropped.

use std::cell::LazyCell;

use foldhash::HashMap;
use stepdex::Timestamp;

use crate::message::{argument, quoted};
use crate::placeholders::is_placeholder;
use crate::roles::Positions;
use crate::rows::{NamedColumn, Rows};

/// The doubtful ids that are remembered at a time, and the longest of them.
const MAX_IDS: usize = 1 << 12;
const MAX_ID_BYTES: usize = 256;

#[derive(Default)]
pub(super) struct SharedIds {
    /// Each doubtful id, with the time and the user of its first row.
    firsts: HashMap<String, (Timestamp, Option<String>)>,
    pub warning: Option<String>,
}

impl SharedIds {
    pub fn add(&mut self, rows: &Rows, Positions { user, event_id, .. }: Positions) {
        let Some(ids) = event_id.filter(|_| self.warning.is_none()) else { return };
        let users = LazyCell::new(|| user.map(|at| rows.columns[at].by_row(rows.len())));
        let ids = &rows.columns[ids];
        for (row, id) in ids.text.iter() {
            let Some(doubt) = Doubt::about(id, ids).filter(|_| id.len() <= MAX_ID_BYTES) else {
                continue;
            };
            if self.firsts.len() == MAX_IDS {
                self.firsts.clear();
            }
            let user = users.as_ref().and_then(|users| users[row as usize]);
            let user = user.map(|it| String::from_iter(it.chars().take(MAX_ID_BYTES)));
            let own = (rows.times[row as usize], user);
            let first = self.firsts.entry(id.to_owned()).or_insert_with(|| own.clone());
            let is_shared = match doubt {
                // The next such row may come in another batch.
                Doubt::Placeholder => true,
                Doubt::Rounded => *first != own,
                // A part may rightly be empty, and a retry may get a new time.
                Doubt::Incomplete => first.0 != own.0 && first.1 != own.1,
            };
            if is_shared {
                return self.warning = Some(doubt.warning(id));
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
    fn about(id: &str, column: &NamedColumn) -> Option<Doubt> {
        if is_placeholder(id) {
            Some(Doubt::Placeholder)
        } else if column.has_rounded(id) {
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
                "to give a row no id if it lacks a part, join the parts with concat(…)".to_owned()
            }
        };
        format!(
            "rows of different events may have the id {}, and be dropped as duplicates; {remedy}",
            quoted(id)
        )
    }
}
