mod derive;
mod drop;
mod export;
mod list;
mod load;

use std::path::PathBuf;

use clap::{Args, Subcommand};
use stepdex::Moment;

pub use list::grid;

use crate::failure::Result;
use crate::output::Messages;

const EXAMPLES: &str = "\
Examples:
  stepdex tags load shop.idx members.csv --theme attributes --date 2026-01-31
  stepdex tags derive shop.idx --theme spending --date 2026-01-31 --tag 'spend=sum(price, pay)'
  stepdex tags list shop.idx";

/// Load, derive, list, export and drop snapshots of user tags
///
/// A snapshot has the tags of one theme on one date. Queries use them as tag.NAME.
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Flags {
    #[command(subcommand)]
    action: Action,
}

#[derive(Subcommand)]
enum Action {
    Load(Box<load::Flags>),
    Derive(derive::Flags),
    List(list::Flags),
    Export(export::Flags),
    Drop(drop::Flags),
}

/// The snapshot to write.
#[derive(Args)]
struct Target {
    /// The index
    index: PathBuf,

    /// The group of tags that these are, such as attributes or risk
    #[arg(long)]
    theme: String,

    /// The day that they describe; a snapshot of the same theme and date is replaced
    #[arg(long)]
    date: Moment,
}

pub fn run(flags: Flags, messages: Messages) -> Result {
    match flags.action {
        Action::Load(flags) => load::run(*flags, messages),
        Action::Derive(flags) => derive::run(flags, messages),
        Action::List(flags) => list::run(flags),
        Action::Export(flags) => export::run(flags, messages),
        Action::Drop(flags) => drop::run(flags, messages),
    }
}
