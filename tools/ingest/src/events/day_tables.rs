//! Notices a day that Google Analytics exported twice: as it went on, and once it was over.
//!
//! The two tables differ, and their events have no ids, so only the files' names tell.

use std::collections::BTreeSet;

use stepdex::is_digits;

const PREFIX: &str = "events_";
const INTRADAY: &str = "intraday_";

#[derive(Default)]
pub(super) struct DayTables {
    /// Each folder and day that has been read, and whether from its intraday table. Another folder
    /// may be another site's.
    seen: BTreeSet<([String; 2], bool)>,
    has_warned: bool,
}

impl DayTables {
    /// A warning for the first `file` whose day has also come in the other table.
    pub fn add(&mut self, file: &str) -> Option<String> {
        let (table, is_intraday) = file.rmatch_indices(PREFIX).find_map(|(at, _)| {
            let (folder, rest) = (&file[..at], &file[at + PREFIX.len()..]);
            let day = rest.strip_prefix(INTRADAY).unwrap_or(rest).get(.."20260105".len())?;
            is_digits(day).then(|| ([folder, day].map(str::to_owned), rest.starts_with(INTRADAY)))
        })?;
        let is_twice = self.seen.contains(&(table.clone(), !is_intraday));
        let day = table[1].clone();
        self.seen.insert((table, is_intraday));
        (is_twice && !std::mem::replace(&mut self.has_warned, true)).then(|| {
            format!(
                "events_{day} and events_{INTRADAY}{day} hold the same events, which then count \
                 twice; leave out the second"
            )
        })
    }
}
