//! A column's keys, with their counts of events and users.

use std::cmp::Ordering;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;

use foldhash::HashMap;

use super::report::{ColumnReport, KeyReport};
use crate::format::{ColumnName, Entries, StoredColumn};
use crate::index::live::UserCursor;
use crate::value::{self, Number};
use crate::{Control, Index, Result, sort};

/// A segment's next key. The least is the greatest here, so that it is on top of a heap.
struct Head<'a> {
    column: StoredColumn<'a>,
    rows: u32,
    entries: Entries<'a>,
    /// How many dead rows have each key.
    dead: HashMap<u32, u64>,
    key: u32,
    text: String,
}

impl Head<'_> {
    /// Returns whether there is another key.
    fn advance(&mut self) -> Result<bool> {
        let Some((key, text)) = self.entries.next_text()? else { return Ok(false) };
        text.clone_into(&mut self.text);
        self.key = key;
        Ok(true)
    }

    fn is_number(&self) -> bool {
        self.key < self.column.numbers
    }

    fn events(&self) -> Result<u64> {
        let stored = self.column.count(self.key..self.key + 1)?.min(self.rows.into());
        Ok(stored.saturating_sub(self.dead.get(&self.key).copied().unwrap_or(0)))
    }
}

impl Ord for Head<'_> {
    fn cmp(&self, other: &Self) -> Ordering {
        match self.is_number() || other.is_number() {
            true => value::compare(other.text.as_bytes(), self.text.as_bytes()),
            false => other.text.cmp(&self.text),
        }
    }
}

impl PartialOrd for Head<'_> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Head<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.text == other.text
    }
}

impl Eq for Head<'_> {}

impl Index {
    /// A column's values, those with the most events first; the first `top`, or all if it is 0.
    ///
    /// It reads the whole column. Like a query, it sees the index's definitions.
    pub fn keys(&self, column: &str, top: usize) -> Result<Vec<KeyReport>> {
        if self.is_redefined(column)? {
            return self.count_values((column, ""), top, &Control::new());
        }
        let name = self.column_named(column)?;
        Ok(self.summarize(name, if top == 0 { usize::MAX } else { top })?.top)
    }

    /// A column's report, but for its name, its bytes and its carriers.
    pub(super) fn summarize(&self, name: ColumnName<'_>, top: usize) -> Result<ColumnReport> {
        let mut report = ColumnReport::default();
        let (mut fewest, mut greatest) = (0, String::new());
        self.each_value(name, |text, is_number, events| {
            (report.events, report.keys) = (report.events + events, report.keys + 1);
            if is_number {
                report.least.get_or_insert_with(|| text.to_owned());
                text.clone_into(&mut greatest);
            }
            // Of those with as many events, the first in key order are kept.
            if events > fewest {
                report.top.push(KeyReport { value: text.to_owned(), events, users: 0 });
            }
            if report.top.len() > top.saturating_mul(2) {
                sort::keep_least(&mut report.top, top, |it| (!it.events).into(), most_events_first);
                fewest = report.top[top - 1].events;
            }
        })?;
        report.greatest = report.least.as_ref().map(|_| greatest);
        sort::keep_least(&mut report.top, top, |it| (!it.events).into(), most_events_first);
        let places = HashMap::from_iter(report.top.iter().map(|key| key.value.as_str()).zip(0..));
        if places.len() < report.top.len() {
            return Err(self.damaged("a column has a key twice".to_owned()));
        }
        let users = self.count_key_users(name, &places)?;
        report.top.iter_mut().zip(users).for_each(|(key, users)| key.users = users);
        Ok(report)
    }

    /// Merges the dictionaries. It shows `visit` each value that a live event has, in key order, with
    /// whether it is a number and its count of events.
    fn each_value(
        &self,
        name: ColumnName<'_>,
        mut visit: impl FnMut(&str, bool, u64),
    ) -> Result<()> {
        let segments = self.manifest().segments().map(|entry| self.files().live(entry));
        let (segments, mut heads) = (segments.collect::<Result<Vec<_>>>()?, BinaryHeap::new());
        for live in &segments {
            let Some(column) = live.segment.column(name)? else { continue };
            let mut dead = HashMap::default();
            live.segment
                .for_each_key(&column, &live.dead, |_, key| *dead.entry(key).or_default() += 1)?;
            let (entries, rows) = (column.keys.entries(0..column.keys.len()), live.segment.rows);
            let mut head =
                Box::new(Head { column, rows, entries, dead, key: 0, text: String::new() });
            heads.extend(head.advance()?.then_some(head));
        }
        let mut finish = |text: &str, is_number, events| {
            if events > 0 {
                visit(text, is_number, events);
            }
        };
        let (mut text, mut is_number, mut events) = (String::new(), false, 0);
        while let Some(mut head) = heads.peek_mut() {
            if head.text != text {
                finish(&text, is_number, events);
                std::mem::swap(&mut text, &mut head.text);
                (is_number, events) = (head.is_number(), 0);
            }
            events += head.events()?;
            if !head.advance()? {
                PeekMut::pop(head);
            }
        }
        finish(&text, is_number, events);
        Ok(())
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
                let mut place_of = vec![None; column.keys.len() as usize];
                for (key, place) in column.find_each(places)? {
                    place_of[key as usize] = Some(place);
                }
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
