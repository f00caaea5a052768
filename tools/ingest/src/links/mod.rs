//! Reads a table of links between users and devices.

mod dates;

use foldhash::HashMap;
use stepdex::{Error, Link, Result, Timestamp, Zone, is_digits};

use crate::message::{listed, quoted};
use crate::placeholders::is_placeholder;
use crate::rows::{Rows, hash, is_among};
use crate::table::{RowSink, Table};
use crate::value_checks::{rounded_id, stray_space};
use crate::{Input, InputOptions};
use dates::{Dates, Edge};

const USUAL_NAMES: [&[&str]; 4] = [
    &["user", "user_id", "uid", "account_id", "customer_id", "member_id"],
    &["device", "device_id", "cookie", "cookie_id", "anonymous_id"],
    &["start", "start_date", "start_dt", "start_time", "begin_date", "valid_from", "from"],
    &["end", "end_date", "end_dt", "end_time", "valid_to", "to"],
];

/// In a column's name, these say that its dates are of the row and not of the link.
const AUDIT_WORDS: [&str; 8] =
    ["updated", "modified", "synced", "_loaded", "inserted", "ingested", "extracted", "_etl_"];

/// A link table, with the columns user and device, and perhaps start and end.
///
/// A date means its whole day, at either end. An end that is a time is the instant after the link's
/// last, and one that is empty or in the year 9999 is open. Without a column of starts, every link
/// starts in 1970.
pub struct IdMap {
    table: Table,
    /// What the log's flags call the user and the device.
    given: [Option<String>; 2],
    day_order: Option<String>,
    input_zone: Option<Zone>,
}

impl IdMap {
    /// Of the options that the `log` is read with, it takes the names of the user and device
    /// columns, the texts for null, the encoding, the order of day and month, and the zone of times.
    pub fn new(inputs: Vec<Input>, log: &InputOptions) -> Result<IdMap> {
        let (null, encoding) = (log.null.clone(), log.encoding.clone());
        let mut table = Table::new(inputs, InputOptions { null, encoding, ..Default::default() })?;
        let given = [log.user.clone(), log.device.clone()];
        let names = given.iter().flatten().map(String::as_str);
        table.settings.selection.expect(names.chain(USUAL_NAMES.concat()));
        let day_order = log.time_format.clone().filter(|it| matches!(it.as_str(), "dmy" | "mdy"));
        Ok(IdMap { table, given, day_order, input_zone: log.input_tz.clone() })
    }

    /// Gives `consume` every link, with dates read in `zone`, and returns how many there were.
    ///
    /// A bad row is always an error, since skipping it would give events to the wrong user.
    pub fn read(self, zone: &Zone, consume: impl FnMut(&[Link]) -> Result<()>) -> Result<u64> {
        Ok(self.read_with_warnings(zone, consume)?.0)
    }

    /// The same, and what may be wrong with the table's files.
    #[doc(hidden)]
    pub fn read_with_warnings(
        self,
        zone: &Zone,
        mut consume: impl FnMut(&[Link]) -> Result<()>,
    ) -> Result<(u64, Vec<String>)> {
        let dates = Dates::new(zone, self.input_zone.as_ref(), self.day_order)?;
        let mut sink = LinkSink {
            given: self.given,
            dates,
            consume: &mut consume,
            undated: HashMap::default(),
            shared_device: None,
            unread_dates: None,
            placeholder: None,
            misspelt: None,
        };
        let report = self.table.read(&mut sink, |_| {})?;
        let own = [sink.shared_device, sink.unread_dates, sink.placeholder, sink.misspelt];
        let warnings = report
            .warnings
            .iter()
            .chain(&report.unused_names)
            .chain(own.iter().flatten())
            .map(|warning| format!("--id-map: {warning}"));
        Ok((report.rows_read, warnings.collect()))
    }
}

struct LinkSink<'a> {
    given: [Option<String>; 2],
    dates: Dates,
    consume: &'a mut dyn FnMut(&[Link]) -> Result<()>,
    /// The hashes of the device and the user of each link that has no start.
    undated: HashMap<u64, u64>,
    shared_device: Option<String>,
    unread_dates: Option<String>,
    placeholder: Option<String>,
    misspelt: Option<String>,
}

impl LinkSink<'_> {
    /// Each row's text in the column for one of [`USUAL_NAMES`], or `""`. `None` if there is no such
    /// column of dates.
    fn texts(&mut self, rows: &Rows, role: usize) -> Result<Option<Vec<String>>> {
        let (given, usual) = (self.given.get(role).and_then(Option::as_deref), USUAL_NAMES[role]);
        let found: Vec<_> = match given.and_then(|name| rows.column(name)) {
            Some(column) => vec![column],
            None => rows.columns().filter(|(name, _)| is_among(name, usual)).collect(),
        };
        let (file, noun) = (rows.file(), usual[0]);
        let mut texts = vec![String::new(); rows.len()];
        match found[..] {
            [(name, column)] => {
                column.iter().for_each(|(row, text)| texts[row as usize] = text.into());
                if role < self.given.len() && self.misspelt.is_none() {
                    let typed = rows.position(name).map(|at| &rows.columns[at]);
                    let id = texts.iter().find(|id| typed.is_some_and(|it| it.has_rounded(id)));
                    let noun = &format!("{noun} id");
                    self.misspelt = (id.map(|id| rounded_id(noun, &quoted(id))))
                        .or_else(|| stray_space(noun, &texts))
                        .or_else(|| list_of_ids(noun, &texts));
                }
            }
            [] if role >= self.given.len() => return Ok(None),
            // JSON may leave a field out, and rows that could not be parsed have none.
            [] if !rows.has_all_columns => {}
            [] => {
                let names = listed(&rows.columns().map(|(name, _)| name).collect::<Vec<_>>());
                return Err(Error::Input(format!(
                    "{file}: a link table needs columns for the user and the device, and none of \
                     {names} is a usual name for the {noun}; rename one"
                )));
            }
            _ => {
                let names = listed(&found.iter().map(|(name, _)| *name).collect::<Vec<_>>());
                return Err(Error::Input(format!(
                    "{file}: a link's {noun} could be any of {names}; rename all but one"
                )));
            }
        }
        Ok(Some(texts))
    }

    /// A word for none would make one user of all the devices that have no user.
    fn check_users(&mut self, links: &[Link], rows: &Rows) {
        let mut doubtful = links.iter().filter(|link| is_placeholder(&link.user));
        let Some(first) = doubtful.next().filter(|_| self.placeholder.is_none()) else { return };
        if doubtful.any(|link| link.device != first.device) {
            self.placeholder = Some(format!(
                "{}: the user {} joins several devices; if it stands for nobody, delete its rows",
                rows.file,
                quoted(&first.user)
            ));
        }
    }

    /// Without dates, nothing says which of a device's users an event belongs to.
    fn check_undated(&mut self, links: &[Link], rows: &Rows) {
        for Link { device, user, .. } in links {
            let first = *self.undated.entry(hash(device)).or_insert(hash(user));
            if first != hash(user) && self.shared_device.is_none() {
                self.shared_device = Some(format!(
                    "{}: the device {} has several users and no dates, so its anonymous events all \
                     go to the user whose id sorts last; add a column named start",
                    rows.file,
                    quoted(device)
                ));
            }
        }
    }
}

impl RowSink for LinkSink<'_> {
    /// It fails at the first bad row itself, since the table would advise skipping it.
    fn check(&mut self, rows: &mut Rows) -> Result<()> {
        let [users, devices, starts, ends] = [0, 1, 2, 3].map(|role| self.texts(rows, role));
        let columns = [users?, devices?, starts?, ends?];
        let [_, _, has_starts, has_ends] = columns.each_ref().map(Option::is_some);
        if !(has_starts && has_ends) && self.unread_dates.is_none() {
            self.unread_dates = unread_dates(rows, has_starts);
        }
        let [users, devices, starts, ends] =
            columns.map(|texts| texts.unwrap_or_else(|| vec![String::new(); rows.len()]));
        let start_times = match has_starts {
            true => self.dates.read(rows, &starts, Edge::Start)?,
            false => vec![Some(Timestamp::from_nanos(0)); rows.len()],
        };
        let end_times = self.dates.read(rows, &ends, Edge::End)?;

        let mut links = Vec::with_capacity(rows.len());
        for (row, (user, device)) in users.into_iter().zip(devices).enumerate() {
            let fault = match (start_times[row], end_times[row]) {
                _ if user.is_empty() => "the link has no user".to_owned(),
                _ if device.is_empty() => "the link has no device".to_owned(),
                (None, _) => "the link has no start".to_owned(),
                (Some(start), Some(end)) if end <= start => {
                    let (start, end) = (quoted(&starts[row]), quoted(&ends[row]));
                    format!("the link ends at {end}, before it starts at {start}")
                }
                (Some(start), end) => {
                    links.push(Link { device, start, user, end });
                    continue;
                }
            };
            rows.reject(row as u32, fault);
        }
        self.check_users(&links, rows);
        if !has_starts {
            self.check_undated(&links, rows);
        }
        match rows.faults.iter().min_by_key(|(row, _)| row) {
            Some((row, fault)) => Err(Error::Input(format!("{}: {fault}", rows.place(*row)))),
            None => (self.consume)(&links),
        }
    }

    fn accept(&mut self, _: Rows) -> Result<()> {
        Ok(())
    }
}

fn list_of_ids(noun: &str, ids: &[String]) -> Option<String> {
    let is_list = |id: &&String| {
        id.starts_with('[') && serde_json::from_str::<Vec<serde_json::Value>>(id).is_ok()
    };
    let list = quoted(ids.iter().find(is_list)?);
    Some(format!("the list {list} is read as one {noun}; give each link a row of its own"))
}

/// A warning if a column has dates under a name that is not a usual one.
fn unread_dates(rows: &Rows, has_starts: bool) -> Option<String> {
    let is_audit = |name: &str| {
        let name = format!("_{}", name.to_lowercase());
        AUDIT_WORDS.iter().any(|it| name.contains(it)) || has_starts && name.starts_with("_created")
    };
    let is_usual = |name: &str| USUAL_NAMES.iter().any(|usual| is_among(name, usual));
    // An id may be a number that could be a time.
    let is_date = |text: &str| crate::time::is_time(text) && (!is_digits(text) || text.len() == 8);
    let (name, _) = rows.columns().find(|(name, column)| {
        !is_usual(name)
            && !is_audit(name)
            && column.iter().next().is_some_and(|(_, text)| is_date(text))
    })?;
    Some(format!(
        "{}: the dates in {} were not read; if they are when links start or end, rename the \
         column to start or end",
        rows.file,
        quoted(name)
    ))
}
