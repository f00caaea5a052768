//! Reports that are a few named figures, such as what a build did.

use std::io::{self, Write};

use serde::Serialize;
use serde_json::Value;

use super::{Grid, Text, number};
use crate::output::{Format, Output, OutputFlags};

/// Prints all of `report` as JSON, or in the other formats the space-separated `fields` of it.
pub fn facts(flags: OutputFlags, report: &impl Serialize, fields: &str) -> io::Result<()> {
    let mut out = Output::new(flags);
    let object = serde_json::to_value(report)?;
    let facts = || fields.split_whitespace().map(|name| (name, &object[name]));
    let plain = |value: &Value| match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    };
    match flags.format {
        Format::Json => out.json_line(report)?,
        Format::Csv => {
            out.csv([facts().map(|(name, _)| name)])?;
            out.csv([facts().map(|(_, value)| plain(value))])?;
        }
        Format::Table => {
            let mut grid = Grid::default();
            for (name, value) in facts().filter(|(_, value)| !value.is_null()) {
                let figure = match value.as_u64() {
                    Some(bytes) if name.starts_with("bytes") => number::bytes(bytes),
                    Some(count) => number::count(count),
                    None => Text::right(plain(value)),
                };
                grid.push([Text::left(name.replace('_', " ")), figure]);
            }
            grid.write(&mut out)?;
        }
    }
    out.flush()
}
