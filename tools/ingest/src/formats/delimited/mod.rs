//! CSV, TSV and their relatives.

mod escapes;
mod fields;
mod frame;
mod header;
mod hive;
mod layout;
pub(super) mod snowplow;
mod type_row;

use std::mem;
use std::sync::Arc;

use stepdex::Result;

pub(super) use hive::read as read_hive;

use super::lines::Lines;
use super::records::{Quoting, Record, Records, quotes_advice};
use crate::Delimiter;
use crate::message::quoted;
use crate::options::is_missing;
use crate::placeholders::NA;
use crate::rows::{Feed, RowsBuilder};
use fields::{Fields, Splitter};
use frame::{is_frame, is_rule};
use header::Header;
pub(super) use layout::Dialect;
use layout::Layout;
use type_row::is_type_row;

const FIXED_WIDTHS: &str = "the columns have fixed widths, so an empty cell or a space in a value \
    would move the values after it; export the table as CSV";

const BARE_NA: &str = "text is in quotes and NA is not, as R writes a missing value; pass --null NA, \
    or if NA is also a real value, write the file with na = \"\"";

pub(super) fn read<'a>(mut lines: Lines<'a, '_>, dialect: &Dialect, feed: &Feed<'a>) -> Result<()> {
    let Some(layout) = Layout::find(&mut lines, dialect)? else { return Ok(()) };
    if dialect.quotes.is_none() && escapes::are_likely(&lines, layout.framing) {
        lines.context.warn(
            "every backslash between quotes is doubled; pass --quotes backslash if \\\\ stands for \
             one, as Spark writes it, or else --quotes double",
        );
    }
    lines.delimiter = Some(layout.delimiter);
    let layout = Arc::new(layout);
    let (shared, mut is_under_header) = (layout.clone(), dialect.columns.is_empty());
    let scan = |chunk: &[u8]| {
        let next = ends_with_header(&layout, chunk).unwrap_or(is_under_header);
        mem::replace(&mut is_under_header, next)
    };
    lines.decode_with(layout.framing, feed, scan, move |is_under_header, records, rows| {
        decode(&shared, is_under_header, records, rows);
    })
}

/// `None` if the chunk is blank.
fn ends_with_header(layout: &Layout, chunk: &[u8]) -> Option<bool> {
    let mut lines = chunk.rsplit(|&byte| byte == layout.framing.newline);
    let Record { quoting, text, .. } =
        lines.find_map(|line| Records::new(line, layout.framing, 0, None).next())?;
    let mut splitter = Splitter::new(layout.delimiter, layout.framing, layout.is_padded);
    let text = text.and_then(|text| check_quoting(text, quoting));
    Some(text.is_ok_and(|it| Header::of(&splitter.split(it, quoting), &layout.names).is_some()))
}

fn decode(
    layout: &Layout,
    mut is_under_header: bool,
    records: Records<'_>,
    rows: &mut RowsBuilder<'_>,
) {
    let mut doubts_quotes = rows.settings.options.quotes.is_none();
    let mut doubts_na = layout.has_quoted_names && !is_missing(NA, &rows.settings.options.null);
    let columns: Vec<Option<usize>> = (layout.names.iter().enumerate())
        .map(|(index, name)| match name.as_str() {
            "" => rows.column(&format!("column_{}", index + 1)),
            name => rows.declare(name),
        })
        .collect();
    let least = layout.names.iter().rposition(|name| !name.is_empty()).map_or(0, |last| last + 1);
    let mut splitter = Splitter::new(layout.delimiter, layout.framing, layout.is_padded);

    for Record { line, span, quoting, text } in records {
        let may_be_types = mem::take(&mut is_under_header);
        let text = text.and_then(|text| check_quoting(text, quoting));
        if doubts_quotes
            && quoting == Quoting::Sound
            && text.as_ref().is_ok_and(|it| layout.joins_rows(it))
        {
            doubts_quotes = false;
            rows.warn(
                "a quoted value runs over lines that each look like a whole row; pass --quotes none \
                 if quotes are ordinary text, or else --quotes double",
            );
        }
        let (record, fields) = match text {
            Ok(text) if layout.delimiter == Delimiter::Whitespace && is_rule(text) => {
                // To skip this row would not mend the others.
                rows.warn(FIXED_WIDTHS);
                rows.start_row(line, span);
                rows.reject(FIXED_WIDTHS.to_owned());
                continue;
            }
            Ok(text) if is_frame(text) => continue,
            Ok(text) => (text, splitter.split(text, quoting)),
            Err(reason) => {
                rows.start_row(line, span);
                rows.reject(reason);
                continue;
            }
        };
        let header = Header::of(&fields, &layout.names);
        is_under_header = header.is_some();
        if fields.iter().all(str::is_empty)
            || header == Some(Header::Repeated)
            || may_be_types && is_type_row(&fields, layout.names.len())
        {
            continue;
        }
        rows.start_row(line, span);
        match header {
            // `--columns` may well be meant to give the columns of a header other names.
            Some(Header::Reordered) if rows.settings.options.columns.is_empty() => {
                return rows.fail(format!(
                    "line {line} is another header, with its columns in other places; load each \
                     file by itself, without joining them"
                ));
            }
            Some(_) => {
                let is_own = rows.settings.options.columns.is_empty();
                if let Some((old, new)) = header::renamed(&fields, &layout.names).filter(|_| is_own)
                {
                    let (old, new) = (quoted(old), quoted(new));
                    rows.warn(&format!(
                        "a later header has {new} in the place of {old}, and the rows under it are \
                         read as {old}; if they differ, load each file by itself"
                    ));
                }
                rows.reject("the row is a header, with other names than the columns have".into());
                continue;
            }
            None => {}
        }
        let has_extra = || fields.iter().skip(columns.len()).any(|field| !field.trim().is_empty());
        if fields.len() < least || (fields.len() > columns.len() && has_extra()) {
            let found = fields.counted();
            rows.reject(format!("the row has {found}, but {} names {least}", layout.named_by));
            continue;
        }
        if doubts_na && quoting == Quoting::Sound && has_bare_na(record, &fields, &columns) {
            doubts_na = false;
            rows.warn(BARE_NA);
        }
        for (column, field) in columns.iter().zip(fields.iter()) {
            if let Some(column) = *column {
                rows.put(column, field);
            }
        }
    }
}

/// Whether one of the `columns` that are kept is `NA`, in a record that has no `NA` in quotes.
fn has_bare_na(record: &str, fields: &Fields<'_>, columns: &[Option<usize>]) -> bool {
    columns.iter().zip(fields.iter()).any(|(column, field)| column.is_some() && field == NA)
        && !record.contains("\"NA\"")
}

fn check_quoting(text: &str, quoting: Quoting) -> Result<&str, String> {
    let fault = match quoting {
        Quoting::Absent | Quoting::Sound => return Ok(text),
        Quoting::Stray => "text follows a closing quote",
        Quoting::Unclosed => "a quote is never closed",
    };
    let extent = match text.lines().count() {
        1 => String::new(),
        lines => format!(", in a row that runs over {lines} lines"),
    };
    Err(format!("{fault}{extent}; {}", quotes_advice(text.as_bytes())))
}
