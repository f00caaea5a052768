//! Reads the time column. The unit of numbers and the order of day and month cannot be told from
//! one value, so they are settled once for each input.

mod fault;
mod number;
mod plain;
mod split_columns;
mod text;
mod typed;
mod zone;

use std::sync::Arc;

use stepdex::{Column, Error, Result, Timestamp};

use crate::InputOptions;
use crate::message::quoted;
use crate::rows::Rows;
use fault::Fault;
use number::{Number, NumberForm};
use text::DayOrder;
pub(crate) use typed::is_typed;
use zone::Zone;

const SECOND: i64 = 1_000_000_000;
const DAY: i64 = 86_400 * SECOND;

/// Numbers that are looked at to settle their unit.
const SAMPLED_NUMBERS: usize = 1000;

pub(crate) struct TimeReader {
    zone: Zone,
    is_zone_given: bool,
    has_local_epoch: bool,
    given: Given,
    numbers: Option<NumberForm>,
    order: Option<DayOrder>,
    /// The order of the input before, for one whose dates do not tell.
    earlier_order: Option<DayOrder>,
    /// The first input that has taken it.
    borrower: Option<Arc<str>>,
    /// How times were read, in words, each way once.
    pub forms: Vec<String>,
    pub warnings: Vec<String>,
}

/// What `--time-format` says.
enum Given {
    Nothing,
    Numbers(NumberForm),
    Order(DayOrder),
    Pattern(String),
}

impl TimeReader {
    pub fn new(options: &InputOptions) -> Result<TimeReader> {
        let given = match options.time_format.as_deref() {
            None | Some("auto") => Given::Nothing,
            Some("dmy") => Given::Order(DayOrder::DayFirst),
            Some("mdy") => Given::Order(DayOrder::MonthFirst),
            Some(pattern) if pattern.contains('%') => Given::Pattern(pattern.into()),
            Some(name) => Given::Numbers(NumberForm::named(name).ok_or_else(|| {
                Error::Query(format!(
                    "--time-format {} is not known; use s, ms, us, ns, excel, dmy, mdy, auto, or \
                     a pattern such as '%d/%m/%Y %H:%M:%S'",
                    quoted(name)
                ))
            })?),
        };
        if options.local_epoch && options.wall_clock().is_none() {
            return Err(Error::Query("--local-epoch needs --tz, to name the clock's zone".into()));
        }
        if options.local_epoch && matches!(given, Given::Pattern(_)) {
            return Err(Error::Query(
                "--local-epoch is for numbers, so its --time-format is s, ms, us or ns".into(),
            ));
        }
        Ok(TimeReader {
            zone: Zone::given(options.wall_clock())?,
            is_zone_given: options.wall_clock().is_some(),
            has_local_epoch: options.local_epoch,
            given,
            numbers: None,
            order: None,
            earlier_order: None,
            borrower: None,
            forms: Vec::new(),
            warnings: Vec::new(),
        })
    }

    pub fn start_input(&mut self) {
        self.earlier_order = self.order.or(self.earlier_order);
        (self.numbers, self.order) = match self.given {
            Given::Numbers(form) => (Some(form), None),
            Given::Order(order) => (None, Some(order)),
            Given::Nothing | Given::Pattern(_) => (None, None),
        };
    }

    /// Fills `rows.times` from `column`, and rejects the rows that have no readable time.
    pub fn read(&mut self, rows: &mut Rows, column: usize) -> Result<()> {
        let name = quoted(&rows.columns[column].name);
        let mut out = Times { times: Vec::with_capacity(rows.len()), faults: Vec::new(), name };
        let source = &rows.columns[column];
        let is_coarse = source.float_digits.is_some_and(|digits| digits < f64::MANTISSA_DIGITS)
            && source.text.value(0).is_some_and(|time| source.has_rounded(time));
        if is_coarse && self.warnings.is_empty() {
            self.warnings.push(format!(
                "{}: the times in {} are 32-bit floats, which round them to minutes; export them \
                 with 64 bits",
                rows.file, out.name
            ));
        }
        match &source.typed {
            Some(array) => self.read_typed(array, &mut out, rows)?,
            None => self.read_text(&source.text, &mut out, rows)?,
        }
        out.skip_to(rows.len() as u32);
        rows.faults.append(&mut out.faults);
        rows.times = out.times;
        Ok(())
    }

    fn read_text(&mut self, column: &Column, out: &mut Times, rows: &Rows) -> Result<()> {
        let texts = || column.iter().map(|(_, text)| text.trim());
        let (mut has_text, mut has_numbers) = (false, false);
        let (mut sought_numbers, mut sought_order) = (self.numbers.is_some(), self.order.is_some());
        for (row, text) in column.iter() {
            let text = if text.starts_with(|c: char| c.is_ascii_digit()) {
                text.trim_ascii_end()
            } else {
                text.trim()
            };
            let time = if let Given::Pattern(pattern) = &self.given {
                has_text = true;
                text::parse_with(pattern, text, &mut self.zone)
            } else if let Some(time) = plain::parse(text, &mut self.zone) {
                has_text |= time.is_ok();
                time
            } else if let Some(number) = Number::parse(text) {
                if !std::mem::replace(&mut sought_numbers, true) {
                    let numbers = || texts().filter_map(Number::parse).flatten();
                    let are_most = 2 * numbers().count() >= column.iter().len();
                    self.settle_numbers(numbers(), are_most, rows)?;
                    let rounded = number::all_rounded(texts()).filter(|_| self.warnings.is_empty());
                    self.warnings.extend(rounded.map(|doubt| format!("{}: {doubt}", rows.file)));
                }
                has_numbers |= self.numbers.is_some();
                number.and_then(|number| self.read_number(number))
            } else {
                let mut time = text::parse(text, self.order, &mut self.zone);
                if time == Err(Fault::EitherWayRound) && !std::mem::replace(&mut sought_order, true)
                {
                    self.order = text::settle_order(texts());
                    self.warnings.extend(text::are_half_converted(texts()).then(|| {
                        format!(
                            "{}: only the dates up to the 12th start with the year, so a spreadsheet may \
                             have swapped their days and months; export the file again",
                            rows.file
                        )
                    }));
                }
                if time == Err(Fault::EitherWayRound) {
                    let own = self.order.or(text::any_order(text));
                    if own.is_none() && self.borrower.is_none() {
                        self.borrower = Some(rows.file.clone());
                    }
                    let order = own.or(self.earlier_order);
                    time = text::parse(text, order, &mut self.zone);
                }
                has_text |= time.is_ok();
                time
            };
            if time == Err(Fault::EitherWayRound) {
                let fact = self.explain(&Fault::EitherWayRound, text);
                return Err(Error::Input(format!("{}: {fact}", rows.place(row))));
            }
            out.push(row, time.map_err(|fault| self.explain(&fault, text)));
        }
        if has_numbers {
            self.note_form(self.number_form());
        }
        if has_text {
            self.note_form(self.order.map_or("dates as text", DayOrder::describe));
        }
        Ok(())
    }

    /// A warning if an input took the order of another's dates, though the inputs have both orders.
    pub fn doubtful_order(&self) -> Option<String> {
        let is_used = |order: &DayOrder| self.forms.iter().any(|form| form == order.describe());
        let are_mixed = [DayOrder::DayFirst, DayOrder::MonthFirst].iter().all(is_used);
        self.borrower.as_ref().filter(|_| are_mixed).map(|file| {
            format!(
                "{file}: its days and months could be either way round, and other files have both \
                 orders; load it by itself, with --time-format dmy or mdy"
            )
        })
    }

    /// A warning if times without an offset were taken for UTC, though others show a local clock.
    pub fn doubtful_zone(&self) -> Option<String> {
        (self.zone.was_needed && self.zone.met_offset && !self.is_zone_given).then(|| {
            "some times have an offset from UTC, and others have none and were read as UTC; name \
             their zone with --input-tz"
                .to_owned()
        })
    }

    fn settle_numbers(
        &mut self,
        numbers: impl Iterator<Item = Number>,
        are_most: bool,
        rows: &Rows,
    ) -> Result<()> {
        let sample: Vec<Number> = numbers.take(SAMPLED_NUMBERS).collect();
        let file = &rows.file;
        self.numbers = NumberForm::settle(&sample, are_most)
            .map_err(|doubt| Error::Input(format!("{file}: {doubt}")))?;
        let form = self.numbers.filter(|_| self.warnings.is_empty());
        let doubt = form.and_then(|form| number::other_count(&sample, form));
        self.warnings.extend(doubt.map(|doubt| format!("{file}: {doubt}")));
        Ok(())
    }

    #[inline]
    fn read_number(&mut self, number: Number) -> Result<i64, Fault> {
        let form = self.numbers.ok_or(Fault::Unreadable)?;
        let time = form.read(number, &mut self.zone)?;
        let is_local = self.has_local_epoch && matches!(form, NumberForm::Epoch(_));
        if is_local { self.zone.instant(Some(time)) } else { Ok(time) }
    }

    fn number_form(&self) -> &'static str {
        self.numbers.map_or("numbers", NumberForm::describe)
    }

    fn note_form(&mut self, form: &str) {
        if !self.forms.iter().any(|known| known == form) {
            self.forms.push(form.into());
        }
    }
}

/// Whether `text` is plainly a time, and so no column's name.
pub(crate) fn is_time(text: &str) -> bool {
    let zone = &mut Zone::new(jiff::tz::TimeZone::UTC);
    !readings(text.trim(), zone).is_empty()
}

/// Whether `text` is like `18:00:00`, with no date.
pub(crate) fn is_time_of_day(text: &str) -> bool {
    text::is_time_of_day(text.trim())
}

/// Every time that `text` could be, judged without the rest of its column. A small number is not
/// taken for a time.
fn readings(text: &str, zone: &mut Zone) -> Vec<i64> {
    match Number::parse(text) {
        Some(number) => {
            let form = |number| NumberForm::settle(&[number], false).ok().flatten();
            Vec::from_iter(number.ok().and_then(|number| form(number)?.read(number, zone).ok()))
        }
        None => [DayOrder::DayFirst, DayOrder::MonthFirst]
            .into_iter()
            .filter_map(|order| text::parse(text, Some(order), zone).ok())
            .collect(),
    }
}

/// A time for every row, with a stand-in for each bad one.
struct Times {
    times: Vec<Timestamp>,
    faults: Vec<(u32, String)>,
    name: String,
}

impl Times {
    #[inline]
    fn push(&mut self, row: u32, time: Result<i64, String>) {
        self.skip_to(row);
        self.times.push(Timestamp::from_nanos(time.unwrap_or_else(|reason| {
            self.faults.push((row, reason));
            0
        })));
    }

    #[inline]
    fn skip_to(&mut self, row: u32) {
        for missing in self.times.len() as u32..row {
            self.faults.push((missing, format!("the row has no time in {}", self.name)));
            self.times.push(Timestamp::from_nanos(0));
        }
    }
}
