//! Advice for an argument that one command takes, and another does not.

use std::ffi::OsString;

use clap::error::{ContextKind, ContextValue, ErrorKind};
use clap::{CommandFactory, Error};

use crate::Cli;

/// A command, a flag that it lacks or `""` for any stray word, and what to do.
const ADVICE: [(&str, &str, &str); 12] = [
    ("count", "--period", "to group by a period, pass --by, as in --by week"),
    ("funnel", "--period", "to group by a period, pass --by, as in --by week"),
    ("funnel", "--session-id", "for steps that share a session's id, pass --hold COLUMN"),
    ("funnel", "--first-ever", "for new users, pass --audience 'not did(time() < DATE, ever)'"),
    ("match", "", "put the whole pattern in quotes, as in 'search item'"),
    ("paths", "", "name the event with --start or --end"),
    ("paths", "--by", "to show a column in place of event names, pass --node"),
    ("paths", "--window", "to stop a path at a pause, pass --within-session"),
    ("retention", "", "name the events with --start and --return"),
    ("retention", "--compare", "its cohorts are the comparison; widen the range instead"),
    ("sessions", "--period", "to group by a period, pass --by, as in --by week"),
    ("trend", "--sum", "write it as a measure, as in 'sum(price)'"),
];

/// The parser would take another command's flag for a misspelling, or for a value.
pub fn advised(mut error: Error, arguments: &[OsString]) -> Error {
    // `--help` comes here too.
    if error.kind() != ErrorKind::UnknownArgument {
        return error;
    }
    let given = error.get(ContextKind::InvalidArg).map(ToString::to_string).unwrap_or_default();
    let flag = if given.starts_with('-') { given.split('=').next().unwrap_or("") } else { "" };
    let cli = Cli::command();
    let command = arguments.iter().skip(1).find_map(|word| cli.find_subcommand(word));
    let Some(command) = command else { return error };
    let name = command.get_name();
    let has_flag = |other: &&clap::Command| {
        other.get_arguments().any(|it| it.get_long().is_some_and(|it| flag == format!("--{it}")))
    };
    let others = Vec::from_iter(cli.get_subcommands().filter(has_flag).map(|it| it.get_name()));
    // A flag may only be misplaced, and a word after one may be part of its value.
    let mut between = arguments.iter().skip_while(|it| *it != name).take_while(|it| **it != *given);
    let follows_flag = between.any(|it| it.as_encoded_bytes().starts_with(b"-"));
    if has_flag(&command) || flag.is_empty() && follows_flag {
        return error;
    }
    let advice = match ADVICE.iter().find(|it| (it.0, it.1) == (name, flag)) {
        Some((.., advice)) => (*advice).to_owned(),
        // A near flag of its own is the better guess.
        None if others.is_empty() || error.get(ContextKind::SuggestedArg).is_some() => {
            return error;
        }
        None => format!("{flag} belongs to {}", others.join(", ")),
    };
    error.remove(ContextKind::SuggestedArg);
    error.insert(ContextKind::Suggested, ContextValue::StyledStrs(vec![advice.into()]));
    error
}
