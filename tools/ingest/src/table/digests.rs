//! A hash of each input's content, by which one is recognized when it comes again.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;

use crate::rows::Rows;

/// By the input's position.
#[derive(Clone, Debug, Default)]
pub(crate) struct Digests(BTreeMap<usize, Content>);

#[derive(Clone, Debug)]
struct Content {
    file: Arc<str>,
    digest: u128,
    has_rows: bool,
}

impl Digests {
    pub fn add(&mut self, rows: &Rows) {
        let new = || Content { file: rows.file.clone(), digest: 0, has_rows: false };
        let content = self.0.entry(rows.input).or_insert_with(new);
        content.digest = content.digest.wrapping_add(rows.digest);
        content.has_rows |= !rows.is_empty();
    }

    /// A hash of all the content, whatever the names, order and compression of the files.
    pub fn fingerprint(&self) -> u128 {
        self.0.values().fold(0, |sum, content| sum.wrapping_add(content.digest))
    }

    /// The name and the hash of each input that has rows.
    pub fn each(&self) -> impl Iterator<Item = (&Arc<str>, u128)> {
        self.0.values().filter(|it| it.has_rows).map(|it| (&it.file, it.digest))
    }

    /// A warning if an input repeats another, as `a.csv.gz` does if `a.csv` is still beside it.
    pub fn repeats(&self) -> Option<String> {
        let mut seen = HashMap::default();
        let mut pairs = self.each().filter_map(|(file, it)| Some((seen.insert(it, file)?, file)));
        let fact = match pairs.next()? {
            (first, second) if first == second => format!("{first} is among the inputs twice"),
            (first, second) => format!("{second} has the same content as {first}"),
        };
        Some(match pairs.count() {
            0 => format!("{fact}, so its events count twice; leave one out"),
            more => {
                format!("{fact}, so its events count twice; leave out the {} repeats", more + 1)
            }
        })
    }
}
