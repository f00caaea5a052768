//! A column's keys, with their counts of events and users.

use std::cmp::Ordering;

use foldhash::HashMap;

use super::report::KeyReport;
use crate::format::{ColumnName, StoredColumn};
use crate::index::live::UserCursor;
use crate::value::{self, Number};
use crate::{Control, Index, Result, sort};

impl Index {
    /// A column's values, those with the most events first; the first `top`, or all if it is 0.
    ///
    /// It reads the whole column, and holds each distinct value in memory. Like a query, it sees
    /// the index's definitions.
    pub fn keys(&self, column: &str, top: usize) -> Result<Vec<KeyReport>> {
        if self.is_redefined(column)? {
            return self.count_values((column, ""), top, &Control::new());
        }
        let name = self.column_named(column)?;
        self.top_keys(name, self.count_keys(name)?, if top == 0 { usize::MAX } else { top })
    }

    /// The live events of each value that has any.
    pub(super) fn count_keys(&self, name: ColumnName<'_>) -> Result<HashMap<String, u64>> {
        let mut totals: HashMap<String, u64> = HashMap::default();
        for entry in self.manifest().segments() {
            let live = self.files().live(entry)?;
            let Some(column) = live.segment.column(name)? else { continue };
            let mut dead = vec![0; column.keys.len() as usize];
            live.segment.for_each_key(&column, &live.dead, |_, key| dead[key as usize] += 1)?;
            let mut keys = column.keys.entries(0..column.keys.len());
            while let Some((key, text)) = keys.next_text()? {
                let stored = column.count(key..key + 1)?.min(entry.rows.into());
                if let events @ 1.. = stored.saturating_sub(dead[key as usize]) {
                    *totals.entry(text.to_owned()).or_default() += events;
                }
            }
        }
        Ok(totals)
    }

    pub(super) fn top_keys(
        &self,
        name: ColumnName<'_>,
        counts: HashMap<String, u64>,
        top: usize,
    ) -> Result<Vec<KeyReport>> {
        if top == 0 {
            return Ok(Vec::new());
        }
        let report = |(value, events)| KeyReport { value, events, users: 0 };
        let mut keys: Vec<_> = counts.into_iter().map(report).collect();
        sort::keep_least(&mut keys, top, most_events_first);
        let places = keys.iter().map(|key| key.value.as_str()).zip(0..).collect();
        let users = self.count_key_users(name, &places)?;
        keys.iter_mut().zip(users).for_each(|(key, users)| key.users = users);
        Ok(keys)
    }

    /// The distinct users of some values, each at its place.
    fn count_key_users(
        &self,
        name: ColumnName<'_>,
        places: &HashMap<&str, u32>,
    ) -> Result<Vec<u64>> {
        let mut counts = vec![0; places.len()];
        for shard in &self.manifest().shards {
            let mut pairs = Vec::new();
            let mut last_user = vec![None; places.len()];
            for entry in &shard.segments {
                let live = self.files().live(entry)?;
                let Some(column) = live.segment.column(name)? else { continue };
                let place_of = map_keys(&column, |text| places.get(text).copied())?;
                let users = live.segment.users_in(0..live.segment.rows)?;
                let mut owners = UserCursor(&users);
                live.segment.for_each_key(&column, &live.rows(), |row, key| {
                    if let Some(place) = place_of[key as usize] {
                        let user = owners.of(row);
                        if last_user[place as usize].replace(user) != Some(user) {
                            pairs.push((user, place));
                        }
                    }
                })?;
                // Mostly sorted already, which this sort exploits.
                pairs.sort();
                pairs.dedup();
            }
            pairs.iter().for_each(|&(_, place)| counts[place as usize] += 1);
        }
        Ok(counts)
    }
}

/// The least and the greatest of the `values` that are numbers.
pub(super) fn least_and_greatest<'v>(
    values: impl Iterator<Item = &'v str> + Clone,
) -> (Option<String>, Option<String>) {
    let numbers = values.filter_map(|text| Some((Number::parse(text.as_bytes())?, text)));
    let text = |number: Option<(Number<'_>, &str)>| number.map(|(_, text)| text.to_owned());
    (text(numbers.clone().min()), text(numbers.max()))
}

pub(super) fn most_events_first(a: &KeyReport, b: &KeyReport) -> Ordering {
    b.events.cmp(&a.events).then_with(|| value::compare(a.value.as_bytes(), b.value.as_bytes()))
}

fn map_keys<T>(column: &StoredColumn<'_>, map: impl Fn(&str) -> T) -> Result<Vec<T>> {
    let (mut mapped, mut keys) = (Vec::new(), column.keys.entries(0..column.keys.len()));
    while let Some((_, text)) = keys.next_text()? {
        mapped.push(map(text));
    }
    Ok(mapped)
}
