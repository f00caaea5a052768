use std::io::Write;

use clap::Args;
use serde_json::json;
use stepdex::{Duration, Index, Moment, Query, Scope, Table};

use crate::failure::Result;
use crate::flags::{Limits, Source};
use crate::output::{Format, Messages, Output, OutputFlags, Printing};
use crate::render::{self, Grid, Text};

const EXAMPLES: &str = "\
Examples:
  stepdex report shop.idx
  stepdex report shop.idx checkout --last 30d
  stepdex report shop.idx --all --from 2026-01-05 --before 2026-01-12 --format json";

/// List the reports that `define` stored, or run some
///
/// In JSON, each report is a line. In CSV, several reports make one table, whose first column names
/// the report.
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Flags {
    #[command(flatten)]
    source: Source,

    /// The reports to run [default: list them]
    #[arg(value_name = "NAME")]
    names: Vec<String>,

    /// Run every report
    #[arg(long, conflicts_with = "names")]
    all: bool,

    /// Start the range here, in place of each report's own range
    #[arg(long, value_name = "TIME")]
    from: Option<Moment>,

    /// End the range just before this
    #[arg(long, value_name = "TIME")]
    before: Option<Moment>,

    /// Read this many calendar days, such as 7d, in place of each report's own range
    #[arg(long, value_name = "DAYS", conflicts_with = "from")]
    last: Option<Duration>,

    #[command(flatten)]
    limits: Limits,

    /// Print each report as a JSON document for `stepdex query`, and do not run it
    #[arg(long, help_heading = "Output")]
    print_query: bool,

    #[command(flatten)]
    output: OutputFlags,
}

pub fn run(mut flags: Flags, messages: Messages) -> Result {
    let mut asked = Scope::default();
    (asked.from, asked.before, asked.last) = (flags.from, flags.before, flags.last);
    (asked.tz, asked.raw) = (flags.source.zone(), flags.source.take_raw());
    let index = flags.source.open(messages)?;
    let is_listing = flags.names.is_empty() && !flags.all;
    let names: Vec<&str> = match &flags.names[..] {
        [] => index.definitions()?.reports().collect(),
        names => names.iter().map(String::as_str).collect(),
    };
    if names.is_empty() {
        messages.note("the index has no reports; store some with `stepdex define`");
    }
    // A misspelt name must stop the command before it prints anything.
    let mut reports = Vec::new();
    for name in names {
        let mut query = index.report(name)?;
        query.scope_mut().replace_range(&asked);
        reports.push((name, query));
    }

    let mut out = Output::new(flags.output);
    if flags.print_query {
        reports.iter().try_for_each(|(_, query)| out.json_line(query))?;
    } else if is_listing {
        list(&mut out, &reports)?;
    } else if flags.output.format == Format::Csv && (flags.all || reports.len() > 1) {
        one_table(&mut out, &index, &reports, flags.limits, messages)?;
    } else {
        for (position, (name, query)) in reports.iter().enumerate() {
            if flags.output.format == Format::Table {
                out.write_all(if position > 0 { b"\n" } else { b"" })?;
                render::title(&mut out, &format!("Report: {name}"))?;
            }
            let source = flags.source.words();
            let printing = Printing { report: Some(name), max_series: None, source, messages };
            printing.answer(&mut out, &index, query, &flags.limits.start())?;
        }
    }
    Ok(out.flush()?)
}

fn list(out: &mut Output, reports: &[(&str, Query)]) -> Result {
    if out.flags.format == Format::Json {
        let each = reports.iter().map(|(name, query)| json!({"name": name, "query": query}));
        return Ok(out.json_line(&json!({"reports": Vec::from_iter(each)}))?);
    }
    let mut grid = Grid::new(["report", "kind", "query"]);
    for (name, query) in reports {
        grid.push([Text::left(name), Text::left(query.kind()), Text::left(query.to_json())]);
    }
    Ok(grid.write(out)?)
}

/// Stacks the reports' tables, matching their columns by name.
fn one_table(
    out: &mut Output,
    index: &Index,
    reports: &[(&str, Query)],
    limits: Limits,
    messages: Messages,
) -> Result {
    let (mut header, mut tables) = (Vec::<String>::new(), Vec::<(&str, Table)>::new());
    for (name, query) in reports {
        let answer = index.query_with(query, &limits.start())?;
        let named = answer.warnings.iter().map(|warning| format!("{name}: {warning}"));
        messages.warn(&Vec::from_iter(named))?;
        if let Some(filter) = &answer.standing_where {
            messages.note(&format!("{name}: the standing filter applied: {filter}"));
        }
        let table = answer.table().into_owned();
        for column in &table.columns {
            if !header.contains(&column.name) {
                header.push(column.name.clone());
            }
        }
        tables.push((name, table));
    }
    let mut first = "report".to_owned();
    while header.contains(&first) {
        first.push('_');
    }
    out.csv([[&first].into_iter().chain(&header)])?;
    for (name, Table { columns, rows, zone, .. }) in &tables {
        let place = |name| columns.iter().position(|column| column.name == name);
        let places = Vec::from_iter(header.iter().map(String::as_str).map(place));
        out.csv(rows.iter().map(|row| {
            let cell = |at: &Option<usize>| at.map(|at| row[at].to_text(zone)).unwrap_or_default();
            [(*name).into()].into_iter().chain(places.iter().map(cell))
        }))?;
    }
    Ok(())
}
