//! Suggests a column for the user, the device or the event, when no flag names one.

use foldhash::HashSet;

use stepdex::is_digits;

use crate::message::{argument, quoted};
use crate::rows::{NamedColumn, Rows, fold};

/// Written as [`fold`] gives them.
const DEVICE_NAMES: [&str; 15] = [
    "anonymousid",
    "anonid",
    "deviceid",
    "device",
    "cookieid",
    "cookie",
    "userpseudoid",
    "distinctid",
    "visitorid",
    "clientid",
    "domainuserid",
    "installid",
    "browserid",
    // With a visit's id, each anonymous visit counts as a user, which beats losing its rows.
    "sessionid",
    "visitid",
];

/// Names that are too vague to be taken for the event's without asking.
const EVENT_NAMES: [&str; 14] = [
    "name",
    "event.name",
    "event.type",
    "concept:name",
    "eventkey",
    "evt",
    "actionname",
    "actiontype",
    "activityname",
    "activitytype",
    "pagename",
    "screenname",
    "screen",
    "step",
];

/// The column that probably tells anonymous rows apart, and has a value in `row`.
pub(super) fn device_column(rows: &Rows, row: u32) -> Option<&NamedColumn> {
    let last_part = |column: &NamedColumn| fold(column.name.rsplit('.').next().unwrap_or_default());
    let named = |name| rows.columns.iter().filter(move |column| last_part(column) == name);
    let mut candidates = DEVICE_NAMES.into_iter().flat_map(named);
    candidates.find(|column| column.text.iter().any(|(filled, _)| filled == row))
}

/// The property that has one of the most usual names for the event, if there is one.
pub(crate) fn event_column(rows: &Rows) -> Option<&str> {
    let columns = super::EVENT_NAMES[0].iter().filter_map(|name| rows.position(name));
    columns.map(|at| &rows.columns[at]).find(|it| it.is_property).map(|it| it.name.as_str())
}

/// The column that holds the longest array of objects, as that of a document's events would.
pub(super) fn longest_array(rows: &Rows) -> Option<&NamedColumn> {
    let longest = |column: &NamedColumn| {
        let texts = column.text.iter().take(10).map(|(_, text)| text);
        texts.filter(|text| text.starts_with("[{")).map(str::len).max()
    };
    rows.columns.iter().rev().filter(|it| longest(it).is_some()).max_by_key(|it| longest(it))
}

/// Whether the input is one object that has a member for each column, as pandas writes by default.
pub(super) fn is_by_column(rows: &Rows) -> bool {
    let is_cell = |name: &str| name.rsplit_once('.').is_some_and(|(_, row)| is_digits(row));
    rows.len() == 1 && rows.columns.len() > 1 && rows.columns().all(|(name, _)| is_cell(name))
}

/// A warning for rows that have no event column, if some property may be one.
pub(crate) fn unnamed_events(rows: &Rows, roles: &[Option<usize>]) -> Option<String> {
    let position = |name| rows.position(name).filter(|&at| !roles.contains(&Some(at)));
    let name = &rows.columns[EVENT_NAMES.into_iter().find_map(position)?].name;
    Some(format!(
        "no column has a usual name for the event, so the events have no names; if they are in \
         {}, pass --event {}",
        quoted(name),
        argument(name)
    ))
}

/// A warning if most entries of an access log were forwarded for someone other than their address,
/// as by a CDN.
pub(crate) fn proxies(rows: &Rows, user: usize) -> Option<String> {
    let addresses = Some(&rows.columns[user]).filter(|column| column.name == "remote_addr")?;
    let origins = rows.columns.iter().find(|column| column.name == "forwarded_for")?;
    let (mut direct, mut forwarded) = (HashSet::default(), HashSet::default());
    for (address, origin) in
        addresses.by_row(rows.len()).into_iter().zip(origins.by_row(rows.len()))
    {
        if origin.is_none() || origin == address {
            direct.insert(address)
        } else {
            forwarded.insert(origin)
        };
    }
    (forwarded.len() > direct.len()).then(|| {
        format!(
            "{}: the users seem to be proxies, since most entries were forwarded for another \
             address; pass --user forwarded_for to use that one, or else --user remote_addr",
            rows.file
        )
    })
}
