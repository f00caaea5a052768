use std::io::Write;
use std::path::PathBuf;

use clap::Args;
use serde_json::json;
use stepdex::Snapshot;

use crate::failure::Result;
use crate::output::{Format, Output, OutputFlags};
use crate::render::number::{bytes, count};
use crate::render::{Grid, Text};

const EXAMPLES: &str = "\
Example:
  stepdex tags list shop.idx";

/// List the snapshots, with their tags
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Flags {
    /// The index
    index: PathBuf,

    #[command(flatten)]
    output: OutputFlags,
}

pub fn run(flags: Flags) -> Result {
    let (snapshots, mut out) =
        (stepdex_store::open(&flags.index)?.snapshots()?, Output::new(flags.output));
    match flags.output.format {
        Format::Json => out.json_line(&json!({"snapshots": snapshots}))?,
        Format::Table | Format::Csv => grid(&snapshots).write(&mut out)?,
    }
    Ok(out.flush()?)
}

pub fn grid(snapshots: &[Snapshot]) -> Grid {
    let mut grid = Grid::new(["theme", "date", "users", "bytes", "tags"]);
    for it in snapshots {
        let (theme, date, tags) = (Text::left(&it.theme), Text::left(&it.date), it.tags.join(", "));
        grid.push([theme, date, count(it.users), bytes(it.bytes), Text::left(tags)]);
    }
    grid
}
