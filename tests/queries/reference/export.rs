//! Exported events.

use std::collections::BTreeMap;

use super::Reference;
use super::sessions::session_numbers;
use crate::model::{COLUMNS, Export, Line};

impl Reference<'_> {
    /// Each user's lines, in logged order.
    pub fn export(&self, export: &Export) -> BTreeMap<String, Vec<Line>> {
        let view = self.view(&export.scope);
        let is_chosen = |id| export.users.as_ref().is_none_or(|users| users.contains(&id));
        let mut lines = BTreeMap::<String, Vec<Line>>::new();
        for user in self.users.iter().filter(|user| is_chosen(user.id)) {
            let sessions = session_numbers(&user.events, export.gap);
            for (event, &session) in user.events.iter().zip(&sessions) {
                if !view.is_visible(event) {
                    continue;
                }
                let mut cells = vec![("event", event.name.clone())];
                cells.extend(COLUMNS.map(|it| (it, event.property(it).map(str::to_owned))));
                if export.gap.is_some() {
                    let first = user.events[sessions.partition_point(|&it| it < session)];
                    cells.push(("session", Some((session + 1).to_string())));
                    cells.push(("session_start", Some(view.calendar.format(first.time))));
                    cells.push(("entry_event", first.name.clone()));
                }
                let cells = cells.into_iter().filter_map(|(it, text)| Some((it.to_owned(), text?)));
                lines.entry(user.id.to_owned()).or_default().push((event.time, cells.collect()));
            }
        }
        lines
    }
}
