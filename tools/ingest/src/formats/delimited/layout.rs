//! Finds the delimiter and the header, below any title.

use memchr::{memchr, memchr_iter};
use stepdex::{Error, Result};

use super::fields::{MAX_FIELDS, Splitter};
use super::frame::is_frame;
use crate::formats::lines::Lines;
use crate::formats::records::{Framing, Quoting};
use crate::limits::MAX_HEADER_BYTES;
use crate::message::{counted, no_header};
use crate::rows::Selection;
use crate::{Delimiter, InputOptions, Quotes};

/// In order of preference.
const USUAL_DELIMITERS: [Delimiter; 5] = [
    Delimiter::Byte(b','),
    Delimiter::Byte(b'\t'),
    Delimiter::Byte(b';'),
    Delimiter::Byte(b'|'),
    Delimiter::Whitespace,
];

/// Records that are looked at: many more than a title has.
const SAMPLED_RECORDS: usize = 100;

/// What is known of a text beforehand, from the flags or from its format.
pub(in crate::formats) struct Dialect {
    pub delimiter: Option<Delimiter>,
    pub quotes: Option<Quotes>,
    /// The names of the columns, if there is no header.
    pub columns: Vec<String>,
    /// What those names came from, for messages.
    pub named_by: &'static str,
}

impl Dialect {
    pub fn of_flags(options: &InputOptions) -> Dialect {
        let InputOptions { delimiter, quotes, ref columns, .. } = *options;
        Dialect { delimiter, quotes, columns: columns.clone(), named_by: "--columns" }
    }
}

pub(super) struct Layout {
    pub delimiter: Delimiter,
    pub framing: Framing,
    /// Empty where the header has no name.
    pub names: Vec<String>,
    /// What the names came from, for messages.
    pub named_by: &'static str,
    pub is_padded: bool,
    /// Whether the header has quotes that it does not need, so that the writer quotes all text.
    pub has_quoted_names: bool,
}

/// The first records, as one delimiter splits them.
struct Sample {
    delimiter: Delimiter,
    framing: Framing,
    records: Vec<Split>,
}

struct Split {
    line: u64,
    end: usize,
    quotes: usize,
    fields: Result<Vec<String>, String>,
}

impl Layout {
    /// Leaves `lines` after the header. `None` means that there are only blank lines.
    pub fn find(lines: &mut Lines<'_, '_>, dialect: &Dialect) -> Result<Option<Layout>> {
        let settings = lines.context.settings;
        let delimiters = dialect.delimiter.as_slice();
        let delimiters = if delimiters.is_empty() { &USUAL_DELIMITERS } else { delimiters };
        let quotes = dialect.quotes.unwrap_or(Quotes::Double);
        // `max_by_key` takes the last of equals.
        let samples =
            delimiters.iter().rev().map(|&delimiter| Sample::take(lines, delimiter, quotes));

        if !dialect.columns.is_empty() {
            let names: Vec<String> =
                dialect.columns.iter().map(|name| name.trim().into()).collect();
            let best = samples.max_by_key(|sample| sample.count_of_width(names.len()));
            return Ok(best.map(|Sample { delimiter, framing, .. }| Layout {
                delimiter,
                framing,
                names,
                named_by: dialect.named_by,
                is_padded: false,
                has_quoted_names: false,
            }));
        }

        let headers =
            samples.filter_map(|sample| Some((sample.header(&settings.selection)?, sample)));
        let best = headers.max_by_key(|((_, expected), sample)| {
            // Spaces split almost any text, so they need the evidence of names to beat a real
            // delimiter.
            let width = sample.usual_width();
            let is_delimited = width > 1 && sample.delimiter != Delimiter::Whitespace;
            (
                (*expected).min(2),
                is_delimited,
                sample.count_of_width(width) * usize::from(width > 1),
                width,
            )
        });
        let Some(((index, expected), mut sample)) = best else { return Ok(None) };
        let Split { line, end, quotes, fields } = sample.records.swap_remove(index);
        let file = &lines.context.file;
        if end >= MAX_HEADER_BYTES - 1 {
            let limit = MAX_HEADER_BYTES >> 20;
            return Err(Error::Input(format!(
                "{file} line {line}: the header does not end within the limit of {limit} MiB"
            )));
        }
        let fields =
            fields.map_err(|reason| Error::Input(format!("{file} line {line}: {reason}")))?;
        if fields.len() == MAX_FIELDS {
            let limit = MAX_FIELDS - 1;
            return Err(Error::Input(format!(
                "{file} line {line}: the header is over the limit of {limit} columns"
            )));
        }
        if let Some(at) = fields.iter().position(|it| expected == 0 && crate::time::is_time(it)) {
            let fields: Vec<&str> = fields.iter().map(String::as_str).collect();
            return Err(Error::Input(format!("{file} line {line}: {}", no_header(&fields, at))));
        }
        if index > 0 {
            let title = counted(index as u64, "line");
            lines
                .notes
                .push(format!("{file}: passed over {title} above the header on line {line}"));
        }
        lines.skip(end);

        // A table in a box has a delimiter at each end of its lines.
        let inner = match &fields[..] {
            [first, inner @ .., last] if first.is_empty() && last.is_empty() => inner,
            all => all,
        };
        let is_padded = inner.len() > 1
            && (inner[1..].iter().all(|name| name.starts_with(' '))
                || inner[..inner.len() - 1].iter().all(|name| name.ends_with(' ')));
        let names = fields.iter().map(|name| clean_name(name).to_owned()).collect();
        let has_quoted_names = quotes >= 2 * fields.len();
        let Sample { delimiter, framing, .. } = sample;
        Ok(Some(Layout {
            delimiter,
            framing,
            names,
            named_by: "the header",
            is_padded,
            has_quoted_names,
        }))
    }

    /// Whether a record has several lines, each with the delimiters of a row. One stray quote then
    /// seems to have been closed by another.
    pub fn joins_rows(&self, record: &str) -> bool {
        let (Delimiter::Byte(delimiter), newline) = (self.delimiter, self.framing.newline) else {
            return false;
        };
        let is_row = |line: &[u8]| memchr_iter(delimiter, line).count() + 1 == self.names.len();
        let mut lines = record.as_bytes().split(|&byte| byte == newline);
        // With fewer columns, ordinary text has those delimiters too often.
        self.names.len() > 2 && memchr(newline, record.as_bytes()).is_some() && lines.all(is_row)
    }
}

impl Sample {
    fn take(lines: &Lines<'_, '_>, delimiter: Delimiter, quotes: Quotes) -> Sample {
        let mut framing = lines.one_per_line();
        if let Delimiter::Byte(byte) = delimiter
            && quotes != Quotes::None
        {
            framing.quotes_after = Some(byte);
            framing.has_escapes = quotes == Quotes::Backslash;
        }
        let mut splitter = Splitter::new(delimiter, framing, false);
        let records =
            lines.head(framing).filter(|it| !it.text.as_ref().is_ok_and(|it| is_frame(it)));
        let records = records.map(|record| {
            let quotes = record.text.as_ref().map_or(0, |text| text.matches('"').count());
            let fields = record.text.and_then(|text| match record.quoting {
                Quoting::Unclosed | Quoting::Stray => {
                    super::check_quoting(text, record.quoting).map(|_| Vec::new())
                }
                quoting => Ok(splitter.split(text, quoting).iter().map(String::from).collect()),
            });
            Split { line: record.line, end: record.span.end as usize, quotes, fields }
        });
        let records = records.filter(|record| record.fields.is_err() || record.filled() > 0);
        Sample { delimiter, framing, records: records.take(SAMPLED_RECORDS).collect() }
    }

    fn count_of_width(&self, width: usize) -> usize {
        self.records.iter().filter(|record| record.fields().len() == width).count()
    }

    fn usual_width(&self) -> usize {
        let widths =
            self.records.iter().map(|record| record.fields().len()).filter(|&width| width > 0);
        widths.max_by_key(|&width| (self.count_of_width(width), width)).unwrap_or(0)
    }

    /// Which record is the header, and how many expected names it has.
    ///
    /// The header is the record with the most expected names, or else the first that is mostly
    /// filled. The search stops at the first record that is full or unreadable, since that may be
    /// data.
    fn header(&self, selection: &Selection) -> Option<(usize, usize)> {
        let width = self.usual_width();
        let is_full = |record: &Split| record.fields.is_err() || record.filled() >= width;
        let candidates =
            self.records.iter().position(is_full).map_or(self.records.len(), |at| at + 1);
        let scored = self.records[..candidates].iter().enumerate().rev().map(|(index, record)| {
            let names = record.fields().iter().map(|name| clean_name(name));
            let expected = names.filter(|name| selection.is_expected(name)).count();
            let is_table_wide = record.fields.is_err() || 2 * record.filled() > width;
            (index, expected, is_table_wide)
        });
        let best = scored
            .max_by_key(|&(_, expected, is_table_wide)| (expected > 1, is_table_wide, expected));
        best.map(|(index, expected, _)| (index, expected))
    }
}

impl Split {
    fn fields(&self) -> &[String] {
        self.fields.as_deref().unwrap_or_default()
    }

    fn filled(&self) -> usize {
        self.fields().iter().filter(|field| !field.trim().is_empty()).count()
    }
}

fn clean_name(name: &str) -> &str {
    let trimmed =
        name.trim_matches(|c: char| c.is_whitespace() || matches!(c, '\u{feff}' | '\u{200b}'));
    let unquoted = trimmed.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
    unquoted.filter(|_| name.starts_with(' ')).unwrap_or(trimmed)
}
