//! Notices changes upstream: a column that recent batches had and a new batch lacks, a column
//! that takes another's role, and a new one that a definition hides.

use crate::draft::options::Source;
use crate::draft::rows::{Name, Rows, decode_id};
use crate::format::IdKind;
use crate::format::manifest::{BatchEntry, ColumnCounts, Manifest, Schema};
use crate::kernels::map;
use crate::sort;
use crate::text::nearest;

/// The newest batches keep their counts in the manifest.
const BATCHES_COUNTED: usize = 10;
const BATCHES_COMPARED: usize = 5;

/// A column with no value is no accident where this many were to be expected.
const MIN_EXPECTED: f64 = 20.0;

/// The same if a new column has about that many values.
const MIN_EXPECTED_IF_RENAMED: f64 = 5.0;

/// The wrong file lacks every column, and a few are enough to say so.
const MAX_WARNINGS: usize = 5;

/// A property's name, or `None` for the column of event names.
type ColumnKey<'a> = Option<&'a str>;

impl ColumnCounts {
    pub(super) fn count(&mut self, rows: &Rows) {
        for (name, column) in &rows.columns {
            let values = column.rows.len() as u64;
            match name {
                Name::Event => *self.event.get_or_insert(0) += values,
                Name::Property(name) => *self.properties.entry(name.clone()).or_default() += values,
                _ => {}
            }
        }
        *self.users.get_or_insert(0) += with_users(rows);
    }

    pub(super) fn merge(&mut self, other: &ColumnCounts) {
        self.event = self.event.into_iter().chain(other.event).reduce(|a, b| a + b);
        self.users = self.users.into_iter().chain(other.users).reduce(|a, b| a + b);
        for (name, values) in &other.properties {
            *self.properties.entry(name.clone()).or_default() += values;
        }
    }
}

/// How many of the rows are not anonymous.
fn with_users(rows: &Rows) -> u64 {
    if !rows.columns.contains_key(&Name::Device) {
        return rows.len().into();
    }
    let owners = &rows.columns[&Name::User];
    let is_user =
        map(0..owners.text_count() as u32, |it| decode_id(owners.text(it)).0 == IdKind::User);
    owners.codes.iter().filter(|&&code| is_user[code as usize]).count() as u64
}

impl BatchEntry {
    fn column_keys(&self) -> impl Iterator<Item = ColumnKey<'_>> {
        let properties = self.columns.iter().flat_map(|columns| columns.properties.keys());
        [None].into_iter().chain(properties.map(|name| Some(name.as_str())))
    }

    /// The share of its events that had a value, or `None` if the input had no such column.
    fn share(&self, key: ColumnKey<'_>) -> Option<f64> {
        let columns = self.columns.as_ref()?;
        let values = key.map_or(columns.event, |name| columns.properties.get(name).copied())?;
        Some(values as f64 / self.events.max(1) as f64)
    }
}

/// Drops the counts of all but the newest batches, so that the manifest stays small.
pub(super) fn forget_old_counts(batches: &mut [BatchEntry]) {
    let counted = batches.iter_mut().rev().filter(|batch| batch.columns.is_some());
    counted.skip(BATCHES_COUNTED).for_each(|batch| batch.columns = None);
}

/// A warning for each usual column that `new` lacks. The properties after the first `known` are new.
pub(super) fn missing(
    new: &BatchEntry,
    (manifest, known): (&Manifest, usize),
    source: &Source,
) -> Vec<String> {
    let recent = Recent::of(new, &manifest.batches, source);
    let mut keys: Vec<_> = recent.batches.iter().flat_map(|batch| batch.column_keys()).collect();
    sort::by(&mut keys, Ord::cmp);
    keys.dedup();
    let is_new = |&name: &&str| {
        let is_unknown = || manifest.schema.properties[known..].iter().any(|it| it == name);
        new.share(Some(name)) > Some(0.0)
            && recent.usual_share(|it| it.share(Some(name))).is_none()
            && (!recent.are_later || is_unknown())
    };
    let new_names: Vec<&str> = new.column_keys().flatten().filter(is_new).collect();

    let is_as_full = |name: &str, share: f64| {
        new.share(Some(name)).is_some_and(|own| own <= share * 2.0 && share <= own * 2.0)
    };
    let is_gone = |&(key, share): &(ColumnKey, f64)| {
        let expected = share * new.events as f64;
        match new.share(key) {
            _ if source.left_out.iter().any(|name| key == Some(name)) => false,
            // The column may have come after this batch's time, unless another has taken its place.
            _ if recent.are_later && !new_names.iter().any(|it| is_as_full(it, share)) => false,
            Some(share) => share == 0.0 && expected >= MIN_EXPECTED,
            None if source.has_header || expected >= MIN_EXPECTED => true,
            // Rare keys come and go in JSON.
            None => {
                let has_successor = new_names.iter().any(|name| is_as_full(name, share));
                has_successor && (share >= 0.5 || expected >= MIN_EXPECTED_IF_RENAMED)
            }
        }
    };
    let usual =
        keys.into_iter().filter_map(|key| Some((key, recent.usual_share(|it| it.share(key))?)));
    let gone: Vec<_> = usual.filter(is_gone).collect();

    let warning = |&(key, share): &(ColumnKey, f64)| {
        let by_name = nearest(key.unwrap_or("event"), new_names.iter().copied());
        let by_share = || {
            let name = only(new_names.iter().copied().filter(|name| is_as_full(name, share)))?;
            only(gone.iter().filter(|other| is_as_full(name, other.1))).map(|_| name)
        };
        let by_elimination = || only(gone.iter()).and(only(new_names.iter().copied()));
        describe(key, by_name.or_else(by_share).or_else(by_elimination))
    };
    let mut warnings: Vec<String> = gone.iter().take(MAX_WARNINGS).map(warning).collect();
    if gone.len() > MAX_WARNINGS {
        warnings.push(format!("the input lacks {} usual columns in all", gone.len()));
    }
    warnings
}

/// A warning if every event is anonymous, though many were not to be.
pub(super) fn blank_users(
    new: &BatchEntry,
    batches: &[BatchEntry],
    source: &Source,
) -> Option<String> {
    let share =
        |it: &BatchEntry| Some(it.columns.as_ref()?.users? as f64 / it.events.max(1) as f64);
    let recent = Some(Recent::of(new, batches, source)).filter(|it| !it.are_later)?;
    let expected = recent.usual_share(share)? * new.events as f64;
    (share(new)? == 0.0 && expected >= MIN_EXPECTED).then(|| {
        "no event of the input has a user, though recent batches had them; if the ids are in another \
         column now, pass that to --user"
            .to_owned()
    })
}

/// A warning for each of the user, the time and the event that another column's usual name has
/// claimed. The properties after the first `known` are new.
pub(super) fn displaced(
    (schema, known): (&Schema, usize),
    events: u64,
    source: &Source,
) -> Vec<String> {
    let roles = [
        ("user", &schema.user_column, &source.user_column),
        ("time", &schema.time_column, &source.time_column),
        ("event", &schema.event_column, &source.event_column),
    ];
    let warning = |(role, old, new): (&str, &Option<String>, &Option<String>)| {
        let old = old.as_ref()?;
        let Some(new) = new else {
            return lost_users(schema, known, source).filter(|_| {
                role == "user" && (source.has_header || events as f64 >= MIN_EXPECTED)
            });
        };
        let is_old = |name: &&String| is_spelling_of(name, old) && *name != new;
        let (remedy, column) = match schema.properties.iter().skip(known).find(is_old) {
            Some(old) => ("to keep it so", old),
            None if is_spelling_of(new, old) => return None,
            None => ("if that is meant", new),
        };
        let name = if is_plain(column) { column.as_str() } else { "with that name" };
        Some(format!(
            "the {role} is read from {new:?}, though the index has had it from {old:?}; {remedy}, \
             pass --{role} {name}"
        ))
    };
    let unflagged = roles.into_iter().zip(source.by_usual_name).filter(|it| it.1);
    unflagged.filter_map(|(role, _)| warning(role)).collect()
}

/// With devices, input needs no user column. But JSON lacks one whenever nobody signed in, so there
/// only a new property in many events is a cause for doubt.
fn lost_users(schema: &Schema, known: usize, source: &Source) -> Option<String> {
    let (old, new) = (schema.user_column.as_ref()?, &schema.properties[known..]);
    let remedy = match new {
        [] if !source.has_header => return None,
        [only] if is_plain(only) => format!("if it is now {only:?}, pass --user {only}"),
        _ => "if it has a new name, pass that to --user".to_owned(),
    };
    Some(format!("the input has no user column {old:?}, so its events are anonymous; {remedy}"))
}

/// `User ID`, `userId` and `user_id` are one name.
fn is_spelling_of(a: &str, b: &str) -> bool {
    fn letters(name: &str) -> impl Iterator<Item = char> {
        name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase)
    }
    letters(a).eq(letters(b))
}

/// A warning for each property after the first `known` that has the name of a defined column.
///
/// The definition keeps the name. Otherwise a change upstream would stop a nightly load, or change
/// what every report means.
pub(super) fn hidden(manifest: &Manifest, known: usize) -> Vec<String> {
    let new = manifest.schema.properties.iter().skip(known);
    let stored = manifest.definitions.as_ref().filter(|_| new.len() > 0);
    let definitions = stored.and_then(|entry| entry.parse().ok()).unwrap_or_default();
    let warning = |name| {
        format!(
            "the new column {name:?} is stored, but queries see the defined column of that name; \
             to see both, rename the definition"
        )
    };
    new.filter(|name| definitions.column(name).is_some()).map(warning).collect()
}

/// The batches that a new one should resemble.
struct Recent<'a> {
    batches: Vec<&'a BatchEntry>,
    new_events: u64,
    /// Whether it replaces one so old that only later batches still have their counts.
    are_later: bool,
}

impl<'a> Recent<'a> {
    fn of(new: &BatchEntry, batches: &'a [BatchEntry], source: &Source) -> Recent<'a> {
        // A batch that replaces an old one is not expected to have the columns that came later.
        let counted = batches.iter().filter(|it| it.columns.is_some());
        let (mut earlier, later): (Vec<_>, _) = counted.partition(|it| it.number <= new.number);
        earlier.reverse();
        let are_later = earlier.is_empty();
        let mut batches = if are_later { later } else { earlier };
        // Logs that are read with other flags are likely to be of another kind, above all if a flag
        // gives their events a name.
        let is_named_by_flag = source.event_column.is_none() && new.share(None).is_some();
        if is_named_by_flag || batches.iter().any(|batch| batch.settings == new.settings) {
            batches.retain(|batch| batch.settings == new.settings);
        }
        batches.truncate(BATCHES_COMPARED);
        Recent { batches, new_events: new.events, are_later }
    }

    /// If a column had values in over two thirds of the batches, its least `share` of their events.
    fn usual_share(&self, share: impl Fn(&BatchEntry) -> Option<f64>) -> Option<f64> {
        let share = |batch: &&BatchEntry| share(batch).filter(|&share| share > 0.0);
        let shares = || self.batches.iter().filter_map(share);
        // A much smaller batch, such as one of late events, may lack a column by chance.
        let lacks = |it: &&&BatchEntry| share(it).is_none() && it.events > self.new_events / 10;
        let is_usual = shares().count() > 2 * self.batches.iter().filter(lacks).count();
        shares().filter(|_| is_usual).min_by(f64::total_cmp)
    }
}

fn only<T>(mut items: impl Iterator<Item = T>) -> Option<T> {
    items.next().filter(|_| items.next().is_none())
}

fn describe(key: ColumnKey<'_>, new_name: Option<&str>) -> String {
    let column = key.map_or("event names".to_owned(), |name| format!("values of {name:?}"));
    let fact = format!("the input has no {column}, though recent batches had them");
    let flag = match (key, new_name) {
        (_, None) => return fact,
        (None, Some(new)) if is_plain(new) => format!("--event {new}"),
        (None, Some(_)) => "that name to --event".to_owned(),
        (Some(old), Some(new)) if is_plain(old) && is_plain(new) => format!("--rename {new}={old}"),
        (Some(_), Some(_)) => "both names to --rename".to_owned(),
    };
    format!("{fact}; if the column is now {:?}, pass {flag}", new_name.unwrap_or_default())
}

/// Any other name would need quoting in a shell.
fn is_plain(name: &str) -> bool {
    name.chars().all(|c| c.is_alphanumeric() || "_.".contains(c))
}
