use std::path::{Path, PathBuf};
use std::{fs, io};

use clap::{ArgGroup, Args};
use stepdex::{Deletion, Error, Moment, Scope, Summary, Zone};

use crate::failure::{Result, after_write};
use crate::flags::WriteFlags;
use crate::output::{Messages, OutputFlags};
use crate::render::number::counted;
use crate::{interrupt, render};

const EXAMPLES: &str = "\
Examples:
  stepdex delete shop.idx --user 1042 1043 && stepdex compact shop.idx
  stepdex delete shop.idx --users-from erasures.txt --remember --missing-ok
  stepdex delete shop.idx --before 2025-07-01 --dry-run";

/// Delete users, devices, a batch or a range of time
///
/// Queries stop seeing the events at once. Their bytes stay on disk until `stepdex compact`.
#[derive(Args)]
#[command(after_help = EXAMPLES)]
#[command(group = ArgGroup::new("what").required(true).multiple(true))]
#[command(group = ArgGroup::new("ids").multiple(true).conflicts_with_all(["batch", "range"]))]
#[command(group = ArgGroup::new("users").multiple(true))]
#[command(group = ArgGroup::new("devices").multiple(true).conflicts_with("users"))]
#[command(group = ArgGroup::new("range").multiple(true).conflicts_with("batch"))]
pub struct Flags {
    /// The index
    index: PathBuf,

    /// Delete every event and tag of these users
    #[arg(long, value_name = "ID", num_args = 1.., allow_negative_numbers = true)]
    #[arg(groups = ["what", "ids", "users"])]
    user: Vec<String>,

    /// Delete the users in this file, which has an id on each line; - is standard input
    #[arg(long, value_name = "FILE", groups = ["what", "ids", "users"])]
    users_from: Option<PathBuf>,

    /// Delete every event and tag of these devices, which must be linked to no user
    #[arg(long, value_name = "ID", num_args = 1.., allow_negative_numbers = true)]
    #[arg(groups = ["what", "ids", "devices"])]
    device: Vec<String>,

    /// Delete the devices in this file, which has an id on each line; - is standard input
    #[arg(long, value_name = "FILE", groups = ["what", "ids", "devices"])]
    devices_from: Option<PathBuf>,

    /// Keep salted hashes of the ids, and drop their events, links and tags from later input
    #[arg(long, conflicts_with_all = ["batch", "range"])]
    remember: bool,

    /// Give no warning of ids that the index does not have
    #[arg(long, conflicts_with_all = ["batch", "range"])]
    missing_ok: bool,

    /// Delete the batch with this name or number
    #[arg(long, value_name = "NAME", group = "what")]
    batch: Option<String>,

    /// Delete the events from this time on
    #[arg(long, value_name = "TIME", groups = ["what", "range"])]
    from: Option<Moment>,

    /// Delete the events before this time
    #[arg(long, value_name = "TIME", groups = ["what", "range"])]
    before: Option<Moment>,

    /// The time zone of --from and --before [default: the index's]
    #[arg(long, value_name = "ZONE", requires = "range", allow_hyphen_values = true)]
    tz: Option<Zone>,

    /// Count what would be deleted, and change nothing
    #[arg(long)]
    dry_run: bool,

    #[command(flatten)]
    output: OutputFlags,
}

pub fn run(flags: Flags, messages: Messages) -> Result {
    let deletion = if let Some(batch) = flags.batch {
        Deletion::Batch(batch)
    } else if flags.from.or(flags.before).is_some() {
        let mut scope = Scope::default();
        (scope.from, scope.before, scope.tz) = (flags.from, flags.before, flags.tz);
        let range = scope.range(stepdex_store::open(&flags.index)?.zone()?.name())?;
        Deletion::Range { from: range.from, before: range.before }
    } else if !flags.device.is_empty() || flags.devices_from.is_some() {
        Deletion::Devices(all_ids(flags.device, flags.devices_from.as_deref(), messages)?)
    } else {
        Deletion::Users(all_ids(flags.user, flags.users_from.as_deref(), messages)?)
    };

    let bar = messages.progress("Deleting", Some(0));
    let mut options = WriteFlags::default().options(&bar);
    (options.missing_ok, options.remember) = (flags.missing_ok, flags.remember);
    let storage = stepdex_store::storage(flags.index)?;
    if messages.strict {
        // A warning must stop the deletion, not follow it.
        let mut rehearsal = options.clone();
        rehearsal.dry_run = true;
        messages
            .refuse_if_strict(&stepdex::delete(storage.clone(), &deletion, rehearsal)?.warnings)?;
    }
    options.dry_run = flags.dry_run;
    let summary = interrupt::deferred(|| stepdex::delete(storage, &deletion, options))?;
    bar.finish_and_clear();

    after_write(!flags.dry_run, || report(&summary, flags.dry_run, flags.output, messages))
}

fn report(summary: &Summary, is_dry_run: bool, output: OutputFlags, messages: Messages) -> Result {
    render::facts(output, summary, "events_deleted users_affected users_untagged")?;
    if summary.events_moved > 0 {
        let events = counted(summary.events_moved, "anonymous event");
        messages.note(&format!("without the batch's sign-ins, the owner of {events} changes"));
    }
    if summary.ids_remembered > 0 && !is_dry_run {
        let ids = counted(summary.ids_remembered, "more id");
        messages.note(&format!("the index now drops the input of {ids}"));
    }
    if is_dry_run {
        messages.note("this was a dry run, so nothing has changed");
    } else if summary.events_deleted + summary.users_untagged > 0 {
        messages.note("`stepdex compact` removes the deleted bytes from the disk");
    }
    messages.warn(&summary.warnings)
}

/// The `given` ids, and those in the file at `path`.
fn all_ids(given: Vec<String>, path: Option<&Path>, messages: Messages) -> Result<Vec<String>> {
    let Some(path) = path else { return Ok(given) };
    let text = if path == "-" { io::read_to_string(io::stdin()) } else { fs::read_to_string(path) };
    let text = text.map_err(|error| match error.kind() {
        io::ErrorKind::InvalidData => Error::Input(format!(
            "{} is not UTF-8 text; a list is a plain file with an id on each line",
            path.display()
        )),
        _ => Error::io(path.display(), error),
    })?;
    if text.contains('\0') {
        let fault = format!("{} has NUL bytes, as UTF-16 does; save it as UTF-8", path.display());
        return Err(Error::Input(fault).into());
    }
    // Lists that were joined with `cat` have byte order marks inside.
    let lines = text.split(['\r', '\n', '\u{feff}']);
    let ids = lines.map(str::trim).filter(|id| !id.is_empty());
    // With `--missing-ok`, nothing else would show that a CSV export erases nobody.
    if let Some(id) = ids.clone().find(|id| id.starts_with('"') && id.ends_with('"')) {
        let fact = format!("{}: the quotes in {id} are taken as part of the id", path.display());
        messages.warn(&[format!("{fact}; if they are not, remove them")])?;
    }
    Ok(given.into_iter().chain(ids.map(str::to_owned)).collect())
}
