//! Notices event ids whose spelling suggests that different events share them. One collision is
//! enough here, so unlike [`super::reused_ids`] it sees every such id and no sample.

use foldhash::HashMap;
use stepdex::Timestamp;

use crate::message::{argument, quoted};
use crate::placeholders::is_placeholder;
use crate::roles::Positions;
use crate::rows::{NamedColumn, Rows, hash};

/// The incomplete ids that are remembered at a time.
const MAX_IDS: usize = 1 << 12;

#[derive(Default)]
pub(super) struct SharedIds {
    /// Each incomplete id, with the time and the user of its first row. Texts are hashed.
    firsts: HashMap<u64, (Timestamp, Option<u64>)>,
    pub warning: Option<String>,
}

impl SharedIds {
    pub fn add(&mut self, rows: &Rows, Positions { user, event_id, .. }: Positions) {
        let Some(ids) = event_id.filter(|_| self.warning.is_none()) else { return };
        let users = rows.lookup(user, None);
        let ids = &rows.columns[ids];
        for (row, id) in ids.text.iter() {
            let Some(doubt) = Doubt::about(id, ids) else { continue };
            let is_shared = match doubt {
                // The next such row may come in another batch, and so may the id with all its digits.
                Doubt::Placeholder | Doubt::Rounded => true,
                // A part may rightly be empty, and a retry may get a new time.
                Doubt::Incomplete => {
                    if self.firsts.len() == MAX_IDS {
                        self.firsts.clear();
                    }
                    let own = (rows.times[row as usize], users(row).map(hash));
                    let first = self.firsts.entry(hash(id)).or_insert(own);
                    first.0 != own.0 && first.1 != own.1
                }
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
