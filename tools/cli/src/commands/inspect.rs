use std::io::Write;

use clap::Args;
use serde_json::json;
use stepdex::{Control, Export, Expression, Index, Zone};

use crate::failure::Result;
use crate::flags::Source;
use crate::output::{Format, Messages, Output, OutputFlags};
use crate::render::number::{count, counted};
use crate::render::{self, Bar, Grid, Text, inspection};

const EXAMPLES: &str = "\
Examples:
  stepdex inspect events.csv
  stepdex inspect shop.idx --keys city --top 10
  stepdex inspect shop.idx --key 'keyword = tea'";

/// The width at which a table cuts a value that has a line of its own.
const VALUE_WIDTH: usize = 120;

/// Show the totals, columns, days and definitions of an index, a segment file or a log
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Flags {
    #[command(flatten)]
    source: Source,

    /// List this column's values, the most frequent first
    #[arg(long, value_name = "COLUMN", group = "view")]
    keys: Option<String>,

    /// List only the first N values; 0 lists all
    #[arg(long, value_name = "N", requires = "keys", default_value_t = 0)]
    top: usize,

    /// List the users and times of the events that match, as in "page = home"
    #[arg(long, value_name = "EXPR", group = "view")]
    key: Option<Expression>,

    /// List the byte ranges of every file
    #[arg(long, group = "view")]
    layout: bool,

    #[command(flatten)]
    output: OutputFlags,
}

pub fn run(flags: Flags, messages: Messages) -> Result {
    let index = flags.source.open(messages)?;
    let zone = || flags.source.zone().map_or_else(|| index.zone(), Ok);
    let in_zone = || flags.source.in_zone(&index);
    let mut out = Output::new(flags.output);
    match (&flags.keys, &flags.key) {
        (Some(column), _) => keys(&mut out, &in_zone(), column, flags.top)?,
        (_, Some(key)) => key_users(&mut out, &in_zone(), key, &zone()?, messages)?,
        _ if flags.layout => layout(&mut out, &index)?,
        _ => overview(&mut out, &index, &zone()?, messages)?,
    }
    Ok(out.flush()?)
}

fn overview(out: &mut Output, index: &Index, zone: &Zone, messages: Messages) -> Result {
    let found = messages.while_busy("Counting", || index.inspect_in(zone))?;
    if out.flags.format == Format::Json {
        return Ok(writeln!(out, "{}", found.to_json(zone))?);
    }

    if out.flags.format == Format::Csv {
        return Ok(inspection::columns(out, &found.columns, found.events)?);
    }

    render::title(
        out,
        &format!("{} of {}", counted(found.events, "event"), counted(found.users, "user")),
    )?;
    if let Some((first, last)) = found.first.zip(found.last) {
        writeln!(out, "From {} to {} ({zone})", zone.format(first), zone.format(last))?;
    }
    writeln!(
        out,
        "{}, {:.1} for each event; {} in {}; generation {}\n",
        counted(found.bytes, "byte"),
        found.bytes as f64 / found.events.max(1) as f64,
        counted(found.segments.len() as u64, "segment"),
        counted(found.shards as u64, "shard"),
        found.generation,
    )?;
    inspection::columns(out, &found.columns, found.events)?;
    if !found.days.is_empty() {
        writeln!(out)?;
        inspection::days(out, &found.days)?;
    }

    if !found.batches.is_empty() {
        let mut batches = Grid::new(["batch", "events", "name"]);
        for batch in &found.batches {
            let name = Text::value(batch.name.as_deref());
            batches.push([count(batch.number.into()), count(batch.events), name]);
        }
        writeln!(out)?;
        batches.write(out)?;
    }
    if !found.snapshots.is_empty() {
        writeln!(out)?;
        super::tags::grid(&found.snapshots).write(out)?;
    }
    inspection::defined(out, &found)?;
    if found.deleted_events > 0 || found.retired_files > 0 {
        let events = counted(found.deleted_events, "deleted event");
        let files = counted(found.retired_files as u64, "old file");
        render::footnote(out, &format!("`stepdex compact` would drop {events} and {files}."))?;
    }
    Ok(())
}

fn keys(out: &mut Output, index: &Index, column: &str, top: usize) -> Result {
    let keys = index.keys(column, top)?;
    if out.flags.format == Format::Json {
        return Ok(out.json_line(&json!({"keys": keys}))?);
    }
    let mut grid = Grid::new(["value", "events", "users"]);
    for key in &keys {
        let value = Text::clipped(&[&key.value], VALUE_WIDTH);
        grid.push([value, count(key.events), count(key.users)]);
    }
    grid.add_bars(out, keys.iter().map(|key| Bar::share(key.events, keys[0].events)));
    Ok(grid.write(out)?)
}

fn key_users(
    out: &mut Output,
    index: &Index,
    key: &Expression,
    zone: &Zone,
    messages: Messages,
) -> Result {
    let users = index.key_users(key)?;
    let mut export = Export::default();
    (export.scope.filter, export.scope.tz) = (Some(key.clone()), Some(zone.clone()));
    messages.warn(&index.export_warnings(&export, &Control::new())?)?;
    let users = users.iter().map(|it| (&it.user, it.times.iter().map(|&time| zone.format(time))));
    if out.flags.format == Format::Json {
        let users =
            users.map(|(user, times)| json!({"user": user, "times": Vec::from_iter(times)}));
        return Ok(out.json_line(&json!({"users": Vec::from_iter(users)}))?);
    }
    let mut grid = Grid::new(["user", "time"]);
    for (user, times) in users {
        times.for_each(|time| grid.push([Text::left(user), Text::left(time)]));
    }
    Ok(grid.write(out)?)
}

fn layout(out: &mut Output, index: &Index) -> Result {
    let files = index.layout()?;
    if out.flags.format == Format::Json {
        return Ok(out.json_line(&json!({"files": files}))?);
    }
    let mut grid = Grid::new(["file", "offset", "length", "region", "section", "column"]);
    for file in &files {
        for part in &file.parts {
            let names = [part.region, part.section, part.column.as_deref().unwrap_or("")];
            let place = [Text::left(&file.file), count(part.offset), count(part.len)];
            grid.push(place.into_iter().chain(names.map(Text::left)));
        }
    }
    Ok(grid.write(out)?)
}
