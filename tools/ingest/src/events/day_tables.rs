//! Notices a day that Google Analytics exported twice: as it went on, and once it was over.
//!
//! The two tables differ, and their events have no ids, so only the files' names tell.

use std::collections::BTreeSet;

use stepdex::is_digits;

const INTRADAY: &str = "intraday_";

#[derive(Default)]
pub(super) struct DayTables {
    /// Each day that has been read, and whether from its intraday table.
    seen: BTreeSet<(String, bool)>,
    has_warned: bool,
}

impl DayTables {
    /// A warning for the first `file` whose day has also come in the other table.
    pub fn add(&mut self, file: &str) -> Option<String> {
        let (day, is_intraday) = file.rsplit("events_").find_map(|rest| {
            let day = rest.strip_prefix(INTRADAY).unwrap_or(rest).get(.."20260105".len())?;
            is_digits(day).then(|| (day.to_owned(), rest.starts_with(INTRADAY)))
        })?;
        self.seen.insert((day.clone(), is_intraday));
        let is_twice = self.seen.contains(&(day.clone(), !is_intraday));
        (is_twice && !std::mem::replace(&mut self.has_warned, true)).then(|| {
            format!(
                "events_{day} and events_{INTRADAY}{day} hold the same events, which then count \
                 twice; leave out the second"
            )
        })
    }
}
