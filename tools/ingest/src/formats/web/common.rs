//! The common and combined log formats of Apache and nginx:
//! `address ident user [time] "request" status bytes "referrer" "user agent"`.

use std::net::SocketAddr;

use memchr::memchr_iter;
use stepdex::Result;

use super::client::{self, Client, first_address};
use super::request::{path, split_quoted, split_request, unescape};
use crate::Delimiter;
use crate::formats::lines::Lines;
use crate::formats::records::Record;
use crate::rows::Feed;

/// Columns that every log has, even with no values.
const COLUMNS: [&str; 10] = [
    "remote_addr",
    "time",
    "path",
    "method",
    "url",
    "protocol",
    "status",
    "bytes",
    "referrer",
    "user_agent",
];

/// Columns that exist only if some line has a value.
const RARE_COLUMNS: [&str; 7] =
    ["remote_user", "ident", "vhost", "request", "extra", "proxy", "forwarded_for"];

/// Lines that are looked at to learn a file's layout.
const SAMPLED_LINES: usize = 1000;

pub(in crate::formats) fn read<'a>(mut lines: Lines<'a, '_>, feed: &Feed<'a>) -> Result<()> {
    let framing = lines.one_per_line();
    let sample = || lines.head(framing).take(SAMPLED_LINES).filter_map(|record| record.text.ok());
    let clients = sample().filter_map(|line| Some(split_at_time(line)?.0));
    let starts_with_site = client::start_with_sites(clients);
    lines.delimiter = Some(Delimiter::Whitespace);
    lines.decode(framing, feed, move |records, rows| {
        let mut columns = COLUMNS.map(|name| rows.declare(name)).to_vec();
        columns.extend(RARE_COLUMNS.map(|name| rows.column(name)));
        for Record { line, span, text, .. } in records {
            rows.start_row(line, span);
            match text.map(|text| parse(text, starts_with_site)) {
                Ok(Some(values)) => {
                    for (column, value) in columns.iter().zip(values) {
                        if let Some(column) = column.filter(|_| value != "-") {
                            rows.put(column, &unescape(value));
                        }
                    }
                }
                Ok(None) => {
                    rows.reject("the line is not in the common or combined log format".into())
                }
                Err(reason) => rows.reject(reason),
            }
        }
    })
}

pub(in crate::formats) fn is_entry(line: &str) -> bool {
    parse(line, false).is_some()
}

/// The values of [`COLUMNS`] and then of [`RARE_COLUMNS`], still escaped.
type Entry<'a> = [&'a str; COLUMNS.len() + RARE_COLUMNS.len()];

fn parse(line: &str, starts_with_site: bool) -> Option<Entry<'_>> {
    let (client, rest) = split_at_time(line)?;
    let mut client = Client::parse(client, starts_with_site)?;
    let end = memchr_iter(b']', rest.as_bytes()).find(|&at| rest[at..].starts_with("] "))?;
    let (time, rest) = (&rest[..end], &rest[end + 2..]);
    if has_request(rest) {
        return None;
    }
    let (request, rest) = split_quoted(rest)?;
    let (status, rest) = rest.split_once(' ')?;
    let (bytes, rest) = rest.split_once(' ').unwrap_or((rest, ""));
    if ![status, bytes].iter().all(|field| *field == "-" || stepdex::is_digits(field)) {
        return None;
    }
    let (referrer, rest) = if rest.starts_with('"') { split_quoted(rest)? } else { ("", rest) };
    let (agent, extra) = if rest.starts_with('"') { split_quoted(rest)? } else { ("", rest) };
    // nginx's usual format ends with `"$http_x_forwarded_for"`.
    let list = split_quoted(extra).map(|(list, _)| list);
    // One address with a port is that of the server behind, `"$upstream_addr"`.
    let origin = list.filter(|list| list.parse::<SocketAddr>().is_err()).and_then(first_address);
    origin.into_iter().for_each(|origin| client.forward(origin));
    let extra = if extra == "\"-\"" { "" } else { extra };

    // Scanners send all sorts of bytes. Such a request is an event with no name.
    let ((method, url, protocol), request) =
        split_request(request).map_or((("", "", ""), request), |parts| (parts, ""));
    Some([
        client.address,
        time,
        path(url),
        method,
        url,
        protocol,
        status,
        bytes,
        referrer,
        agent,
        client.user,
        client.ident,
        client.site,
        request,
        extra,
        client.proxy,
        origin.unwrap_or_default(),
    ])
}

/// Whether `text` has the end of a time and the start of a request, as when a line has lost its break.
fn has_request(text: &str) -> bool {
    let is_offset =
        |at: usize| matches!(text.as_bytes()[..at], [.., b' ', b'+' | b'-', _, _, _, _]);
    memchr_iter(b']', text.as_bytes()).any(|at| text[at..].starts_with("] \"") && is_offset(at))
}

/// What comes before and after the time's bracket. An IPv6 address in a list may have one too.
fn split_at_time(line: &str) -> Option<(&str, &str)> {
    let line = line.trim();
    memchr_iter(b'[', line.as_bytes()).find_map(|at| {
        let client = line[..at].strip_suffix(' ').filter(|it| !it.ends_with(','))?;
        Some((client, &line[at + 1..]))
    })
}
