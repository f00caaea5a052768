//! Finding one snapshot among the partitions of a warehouse's table.

use std::collections::{BTreeMap, BTreeSet};

use jiff::civil::Date;
use stepdex::{Error, Moment, Result};

use crate::Input;
use crate::message::{listed, quoted};

/// In a folder's name, these say that its date is of the user and not of the snapshot.
const USERS_DATES: [&str; 7] = ["signup", "sign_up", "regist", "join", "first", "birth", "cohort"];

/// The inputs of `theme` and `date`. The date and theme folders do not become tags; other folders
/// do.
pub(super) fn choose(
    mut inputs: Vec<Input>,
    theme: &str,
    date: Moment,
    (notes, warnings): (&mut Vec<String>, &mut Vec<String>),
) -> Result<Vec<Input>> {
    let mut partitions: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
    for (name, value) in inputs.iter().flat_map(|input| &input.partitions) {
        partitions.entry(name.clone()).or_default().insert(value.clone());
    }
    for (name, values) in partitions {
        let is_dated = values.iter().all(|value| value.parse::<Date>().is_ok());
        let is_wanted = |value: &&String| match is_dated {
            true => value.parse::<Moment>().is_ok_and(|it| it == date),
            false => *value == theme,
        };
        let wanted = match values.iter().find(is_wanted) {
            Some(wanted) => wanted,
            None if !is_dated => continue,
            None if values.len() == 1 => values.first().unwrap_or(&name),
            None => {
                let dates = listed(&values.iter().map(String::as_str).collect::<Vec<_>>());
                return Err(Error::Input(format!(
                    "the partition {} has the dates {dates}, but not {date}; name the folder to load",
                    quoted(&name)
                )));
            }
        };
        inputs.retain_mut(|input| {
            let own = input.partitions.extract_if(.., |(other, _)| *other == name).next();
            own.is_none_or(|(_, value)| value == *wanted)
        });
        let is_of_users = USERS_DATES.iter().any(|word| name.to_lowercase().contains(word));
        if is_dated && is_of_users && values.len() > 1 {
            warnings.push(format!(
                "the folders of {} were taken for snapshots, so only {wanted} was read; to load all \
                 the users, export the table without that partition",
                quoted(&name)
            ));
        } else if values.len() > 1 || !is_wanted(&wanted) {
            notes.push(format!("read only the partition {name}={wanted}"));
        }
    }
    if inputs.is_empty() {
        let theme = quoted(theme);
        return Err(Error::Input(format!(
            "no partition has both the theme {theme} and the date {date}"
        )));
    }
    Ok(inputs)
}
