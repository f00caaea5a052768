//! Excel workbooks. A sheet is written out as CSV, so that titles and headers are found the same way.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, BufReader, Write};
use std::sync::Arc;

use calamine::{DataRef, ExcelDateTime, Reader, SheetType, SheetVisible, Xlsx, XlsxError};
use foldhash::HashMap;
use jiff::SignedDuration;
use jiff::civil::{Time, date};
use stepdex::{Error, Result};

use super::delimited::{self, Dialect};
use super::lines::Lines;
use crate::input::{Content, Meter};
use crate::message::{argument, listed, printable, quoted};
use crate::rows::{Context, Feed, Selection, Settings};
use crate::{Delimiter, Quotes};

type Workbook = Xlsx<BufReader<File>>;

/// A cell holds a double, which above this cannot tell whole numbers apart.
const EXACT_END: f64 = (1u64 << 53) as f64;

const MILLIS_PER_DAY: f64 = 86_400_000.0;

pub(super) fn read<'a>(
    file: BufReader<File>,
    meter: &Meter<'_>,
    context: &Arc<Context<'a>>,
    feed: &Feed<'a>,
) -> Result<()> {
    let mut workbook = Xlsx::new(file).map_err(|error| failure(error, context))?;
    let Some(sheet) = choose_sheet(&mut workbook, context)? else {
        context.warn_empty();
        return Ok(());
    };
    let csv =
        to_csv(&mut workbook, &sheet, meter, context).map_err(|error| failure(error, context))?;
    check_merged(&mut workbook, &sheet, context).map_err(|error| failure(error, context))?;
    let content = Content::of_converted(csv).map_err(|error| context.io_error(error))?;
    let mut lines = Lines::new(content, context)?;
    lines.unit = "row";
    let dialect = Dialect {
        delimiter: Some(Delimiter::Byte(b',')),
        quotes: Some(Quotes::Double),
        ..Dialect::of_flags(&feed.settings.options)
    };
    delimited::read(lines, &dialect, feed)
}

/// The sheet that `--sheet` names, or else the first that can be seen and is not empty.
fn choose_sheet(workbook: &mut Workbook, context: &Context<'_>) -> Result<Option<String>> {
    let mut sheets = workbook.sheets_metadata().to_vec();
    sheets.retain(|sheet| sheet.typ == SheetType::WorkSheet);
    if let Some(wanted) = &context.settings.options.sheet {
        let names: Vec<&str> = sheets.iter().map(|sheet| sheet.name.as_str()).collect();
        let found = names.iter().find(|name| name.to_lowercase() == wanted.to_lowercase());
        let (wanted, names) = (quoted(wanted), listed(&names));
        let missing = || {
            context.error(format!("there is no sheet {wanted}; pass --sheet with one of {names}"))
        };
        return found.map(|&name| Some(name.to_owned())).ok_or_else(missing);
    }
    let mut filled = Vec::new();
    for sheet in sheets.iter().filter(|sheet| sheet.visible == SheetVisible::Visible) {
        if has_values(workbook, &sheet.name).map_err(|error| failure(error, context))? {
            filled.push(sheet.name.as_str());
        }
    }
    if let [first, second, ..] = filled[..] {
        context.warn(&format!(
            "only the sheet {} was read, and not {}; choose one with --sheet, as in --sheet {}",
            quoted(first),
            listed(&filled[1..]),
            argument(second)
        ));
    }
    Ok(filled.first().map(|&name| name.to_owned()))
}

fn has_values(workbook: &mut Workbook, sheet: &str) -> Result<bool, XlsxError> {
    let mut cells = workbook.worksheet_cells_reader(sheet)?;
    while let Some(cell) = cells.next_cell()? {
        if *cell.get_value() != DataRef::Empty {
            return Ok(true);
        }
    }
    Ok(false)
}

/// A cell that spans rows may be a name that each of them has, or one total for them all. One that
/// spans columns is a title.
fn check_merged(
    workbook: &mut Workbook,
    sheet: &str,
    context: &Context<'_>,
) -> Result<(), XlsxError> {
    let merged = workbook.merge_cells_by_sheet_name(sheet)?;
    let tall = merged.iter().filter(|it| it.start.1 == it.end.1).map(|it| (it.start.0, it.end.0));
    if let Some((first, last)) = tall.filter(|(first, last)| first < last).min() {
        context.warn(&format!(
            "a cell is merged over rows {} to {}, and only the first has its value; unmerge the \
             cells, and fill in each row",
            first + 1,
            last + 1
        ));
    }
    Ok(())
}

fn to_csv(
    workbook: &mut Workbook,
    sheet: &str,
    meter: &Meter<'_>,
    context: &Context<'_>,
) -> Result<File, XlsxError> {
    let counts_from_1904 = workbook.has_1904_epoch();
    let mut file = tempfile::tempfile()?;
    // The mark overrules `--encoding`.
    file.write_all("\u{feff}".as_bytes())?;
    let mut csv = csv::WriterBuilder::new().flexible(true).from_writer(file);
    // A sheet leaves out empty cells, so each row is made as wide as any before it.
    let (mut row, mut fields) = (0, vec![Cow::Borrowed("")]);
    let mut write = |fields: &mut Vec<Cow<'_, str>>| -> io::Result<()> {
        meter.expand(fields.iter().map(|field| field.len() as u64 + 1).sum())?;
        csv.write_record(fields.iter().map(|field| field.as_bytes()))?;
        fields.fill("".into());
        Ok(())
    };
    let mut cells = workbook.worksheet_cells_reader(sheet)?;
    let (mut is_exact, mut rounding) = (true, Rounding::default());
    let mut is_calculated = true;
    let mut commas = DecimalCommas::new(context.settings);
    while let Some(cell) = cells.next_cell_with_formula_metadata()? {
        let (text, (cell_row, column)) = (text(&cell.value, counts_from_1904), cell.pos);
        if cell.formula.is_some()
            && cell.value == DataRef::Empty
            && std::mem::take(&mut is_calculated)
        {
            context.warn(&format!(
                "a formula in row {} has never been calculated, so its cell is read as empty; open \
                 the workbook in a spreadsheet and save it",
                cell_row + 1
            ));
        }
        if text.is_empty() {
            continue;
        }
        if cell_row < row || column as usize >= stepdex::limits::MAX_COLUMNS {
            return Err(XlsxError::Unexpected("a cell is out of order, or too far to the right"));
        }
        if let DataRef::Float(number) = cell.value
            && is_exact
            && rounding.shows_in(column, number)
        {
            is_exact = false;
            context.warn(&format!(
                "the number {text} in row {} is too long for a cell, so it was rounded by a \
                 spreadsheet, which merges different ids; save the column as text",
                cell_row + 1
            ));
        }
        (row..cell_row).try_for_each(|_| write(&mut fields))?;
        row = cell_row;
        fields.resize(fields.len().max(column as usize + 1), "".into());
        fields[column as usize] = commas.spelt(column as usize, &cell.value, text);
    }
    write(&mut fields)?;
    Ok(csv.into_inner().map_err(|error| error.into_error())?)
}

/// Excel keeps 15 digits, though a cell has room for some numbers of 16. It makes their last a 0.
#[derive(Default)]
struct Rounding {
    /// For each column, such numbers that end in 0, or `None` once one does not.
    suspects: HashMap<u32, Option<u32>>,
}

impl Rounding {
    /// So many would all end in 0 by chance in one column of a million.
    const TELLING: u32 = 6;

    /// Whether a column's numbers, with this one, have lost digits.
    fn shows_in(&mut self, column: u32, number: f64) -> bool {
        let size = number.abs();
        if !(1e15..EXACT_END).contains(&size) {
            return size >= EXACT_END;
        }
        // Neither round amounts nor the epoch microseconds of these years are ids.
        let is_other = size % 1000.0 == 0.0 || (1.4e15..2.2e15).contains(&size);
        let is_round = size % 10.0 == 0.0;
        let suspects = self.suspects.entry(column).or_insert(Some(0));
        *suspects = suspects.filter(|_| is_round).map(|it| it + u32::from(!is_other));
        *suspects == Some(Rounding::TELLING)
    }
}

/// A column with decimal commas takes a point to part thousands, which that of a number cell never
/// does. The header is found only later, so any text above a number may be its column's name.
struct DecimalCommas<'a> {
    selection: &'a Selection,
    /// Whether each column is known to have them.
    columns: Vec<bool>,
}

impl<'a> DecimalCommas<'a> {
    fn new(Settings { options, selection, .. }: &'a Settings) -> DecimalCommas<'a> {
        let named = options.columns.iter().map(|name| selection.has_decimal_commas(name));
        DecimalCommas { selection, columns: named.collect() }
    }

    /// A cell's `text`, as its column writes numbers.
    fn spelt<'w>(
        &mut self,
        column: usize,
        value: &DataRef<'_>,
        text: Cow<'w, str>,
    ) -> Cow<'w, str> {
        self.columns.resize(self.columns.len().max(column + 1), false);
        match (&mut self.columns[column], value) {
            (true, DataRef::Float(_)) => return text.replace('.', ",").into(),
            (true, _) | (_, DataRef::Float(_)) => {}
            (has_them, _) => *has_them = self.selection.has_decimal_commas(text.trim()),
        }
        text
    }
}

fn text<'w>(value: &DataRef<'w>, counts_from_1904: bool) -> Cow<'w, str> {
    match value {
        DataRef::SharedString(text) => (*text).into(),
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => {
            text.clone().into()
        }
        DataRef::Int(number) => number.to_string().into(),
        DataRef::Float(number) => number.to_string().into(),
        DataRef::Bool(value) => value.to_string().into(),
        DataRef::DateTime(time) => {
            let text = time_text(time, counts_from_1904);
            text.unwrap_or_else(|| time.as_f64().to_string()).into()
        }
        DataRef::Error(error) => error.to_string().into(),
        DataRef::Empty => "".into(),
    }
}

/// A cell has a number of days, to the millisecond. Less than one day is a time of day.
fn time_text(time: &ExcelDateTime, counts_from_1904: bool) -> Option<String> {
    let since = SignedDuration::from_millis((time.as_f64() * MILLIS_PER_DAY).round() as i64);
    if (since.as_hours() < 24 || time.is_duration()) && !since.is_negative() {
        // A duration's hours go on past 23, as a sheet shows them.
        let clock = Time::midnight().wrapping_add(since).to_string();
        return Some(format!("{:02}{}", since.as_hours(), &clock["00".len()..]));
    }
    let start = if counts_from_1904 { date(1904, 1, 1) } else { date(1899, 12, 30) };
    let wall = start.at(0, 0, 0, 0).checked_add(since).ok().filter(|_| !time.is_duration())?;
    Some(if wall.time() == Time::midnight() { wall.date().to_string() } else { wall.to_string() })
}

fn failure(error: XlsxError, context: &Context<'_>) -> Error {
    match error {
        XlsxError::Io(error) => context.io_error(error),
        error => context.error(format!(
            "this is not a whole, readable xlsx workbook: {}",
            printable(&error.to_string())
        )),
    }
}
