//! What the names in a query can mean in one index.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use foldhash::{HashMap, HashSet};

use super::Operand;
use crate::time::Calendar;
use crate::{Error, text};

/// The names of the stored columns, of which there may be thousands.
pub(crate) struct StoredNames {
    pub properties: HashSet<String>,
    /// What the input called these columns.
    pub event: Option<String>,
    pub user: Option<String>,
    pub time: Option<String>,
    /// The properties, by their names in lower case.
    by_lower_case: OnceLock<HashMap<String, Vec<String>>>,
}

impl StoredNames {
    /// `roles` are what the input called the event, the user and the time.
    pub fn new<'a>(
        properties: impl IntoIterator<Item = &'a String>,
        roles: [&Option<String>; 3],
    ) -> StoredNames {
        let [event, user, time] = roles.map(Clone::clone);
        let properties = properties.into_iter().cloned().collect();
        StoredNames { properties, event, user, time, by_lower_case: OnceLock::new() }
    }

    pub fn contains(&self, name: &str) -> bool {
        self.properties.contains(name) || self.roles().any(|role| role == name)
    }

    fn roles(&self) -> impl Iterator<Item = &String> {
        [&self.event, &self.user, &self.time].into_iter().flatten()
    }

    fn in_any_case(&self, lower: &str) -> &[String] {
        let by_lower_case = self.by_lower_case.get_or_init(|| {
            let mut all = HashMap::<_, Vec<_>>::default();
            for name in &self.properties {
                all.entry(name.to_lowercase()).or_default().push(name.clone());
            }
            all
        });
        by_lower_case.get(lower).map_or(&[], Vec::as_slice)
    }
}

/// Values that stand for names. They may use each other.
#[derive(Default)]
pub(crate) struct Aliases {
    /// One of these hides a stored column of its name, which a later append may have brought.
    pub columns: BTreeMap<String, Operand>,
    /// Stands for the event's name. Inside it, the event has its stored name.
    pub event: Option<Operand>,
    /// Whether it does so only inside those columns.
    pub is_event_in_columns_only: bool,
}

/// All that a name can mean.
#[derive(Clone, Copy)]
pub(crate) struct Names<'a> {
    pub stored: &'a StoredNames,
    pub aliases: &'a Aliases,
    pub calendar: &'a Calendar,
}

impl<'a> Names<'a> {
    fn besides_properties(self) -> impl Iterator<Item = &'a str> {
        let named = self.aliases.columns.keys().chain(self.stored.roles());
        named.map(String::as_str).chain(["event"])
    }

    fn all(self) -> impl Iterator<Item = &'a str> {
        self.stored.properties.iter().map(String::as_str).chain(self.besides_properties())
    }

    /// The names that are `lower` in lower case.
    pub(super) fn in_any_case(self, lower: &str) -> impl Iterator<Item = &'a str> {
        let others = self.besides_properties().filter(move |it| it.to_lowercase() == lower);
        self.stored.in_any_case(lower).iter().map(String::as_str).chain(others)
    }

    pub fn unknown(self, name: &str) -> Error {
        let is_known = |part: &str| self.all().any(|known| known == part.trim());
        let hint = match text::nearest(name, self.all()) {
            _ if name.split_once(['*', '/', '+', '-']).is_some_and(|(left, right)| {
                is_known(left) && (is_known(right) || right.trim().parse::<f64>().is_ok())
            }) =>
            {
                "; an operator needs a space on each side".to_owned()
            }
            _ if name.split_once(['<', '>']).is_some_and(|(left, _)| is_known(left)) => {
                format!(
                    "; to make a value of a condition, write case when {name} then 'yes' else 'no' end"
                )
            }
            _ if name.starts_with("tag.") => {
                "; a tag cannot be in a sum or a measure, and in a key it needs no column(…)"
                    .to_owned()
            }
            Some(nearest) => format!("; did you mean {nearest:?}?"),
            None => String::new(),
        };
        Error::Query(format!("there is no column {name:?}{hint}"))
    }
}
