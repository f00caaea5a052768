//! The common and combined log formats of Apache and nginx:
//! `address ident user [time] "request" status bytes "referrer" "user agent"`.

use std::borrow::Cow;

use stepdex::Result;

use super::lines::Lines;
use super::records::Record;
use crate::table::Feed;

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
const RARE_COLUMNS: [&str; 5] = ["remote_user", "ident", "vhost", "request", "extra"];

pub(super) fn read<'a>(lines: Lines<'a>, feed: &Feed<'a>) -> Result<()> {
    let framing = lines.one_per_line();
    lines.decode(framing, feed, |records, rows| {
        let mut columns = COLUMNS.map(|name| rows.declare(name)).to_vec();
        columns.extend(RARE_COLUMNS.map(|name| rows.column(name)));
        for Record { line, span, text, .. } in records {
            rows.start_row(line, span);
            match text.map(parse) {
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

pub(super) fn is_entry(line: &str) -> bool {
    parse(line).is_some()
}

/// The values of [`COLUMNS`] and then of [`RARE_COLUMNS`], still escaped.
fn parse(line: &str) -> Option<[&str; 15]> {
    let (client, rest) = line.trim().split_once(" [")?;
    let (first, others) = client.split_once(' ')?;
    // Apache's `vhost_combined` puts `host:port` before the address.
    let has_vhost = others.split(' ').next()?.parse::<std::net::IpAddr>().is_ok();
    let (vhost, (address, others)) =
        if has_vhost { (first, others.split_once(' ')?) } else { ("", (first, others)) };
    let (ident, user) = others.split_once(' ')?;
    let (time, rest) = rest.split_once("] ")?;
    let (request, rest) = split_quoted(rest)?;
    let (status, rest) = rest.split_once(' ')?;
    let (bytes, rest) = rest.split_once(' ').unwrap_or((rest, ""));
    if ![status, bytes].iter().all(|field| *field == "-" || crate::numbers::is_digits(field)) {
        return None;
    }
    let (referrer, rest) = if rest.starts_with('"') { split_quoted(rest)? } else { ("", rest) };
    let (agent, extra) = if rest.starts_with('"') { split_quoted(rest)? } else { ("", rest) };
    let extra = if extra == "\"-\"" { "" } else { extra };

    // Scanners send all sorts of bytes. Such a request is an event with no name.
    let ((method, url, protocol), request) =
        split_request(request).map_or((("", "", ""), request), |parts| (parts, ""));
    Some([
        address,
        time,
        path(url),
        method,
        url,
        protocol,
        status,
        bytes,
        referrer,
        agent,
        user,
        ident,
        vhost,
        request,
        extra,
    ])
}

fn split_request(request: &str) -> Option<(&str, &str, &str)> {
    let (method, rest) = request.split_once(' ')?;
    let versioned = rest.rsplit_once(' ').filter(|(_, protocol)| protocol.starts_with("HTTP/"));
    let (url, protocol) = versioned.unwrap_or((rest, ""));
    method
        .bytes()
        .all(|byte| byte.is_ascii_uppercase() || byte == b'-')
        .then_some((method, url, protocol))
}

fn path(url: &str) -> &str {
    let url = url.split(['?', '#']).next().unwrap_or(url);
    match url.split_once("://").filter(|_| !url.starts_with('/')) {
        Some((_, rest)) => rest.find('/').map_or("/", |at| &rest[at..]),
        None => url,
    }
}

/// The quoted text at the start, and what follows it.
fn split_quoted(text: &str) -> Option<(&str, &str)> {
    let text = text.strip_prefix('"')?;
    let mut at = 0;
    loop {
        at += memchr::memchr2(b'"', b'\\', text.as_bytes().get(at..)?)?;
        if text.as_bytes()[at] == b'"' {
            return Some((&text[..at], text[at + 1..].trim_start()));
        }
        at += 2;
    }
}

/// Undoes `\"`, `\\` and `\xHH`, unless the result would not be UTF-8.
fn unescape(text: &str) -> Cow<'_, str> {
    if !text.contains('\\') {
        return text.into();
    }
    let hex = |digit: u8| char::from(digit).to_digit(16);
    let (mut bytes, mut rest) = (Vec::with_capacity(text.len()), text.as_bytes());
    loop {
        let (byte, len) = match *rest {
            [] => return String::from_utf8(bytes).map_or(text.into(), Cow::Owned),
            [b'\\', byte @ (b'"' | b'\\'), ..] => (byte, 2),
            [b'\\', b'x', high, low, ..] => match hex(high).zip(hex(low)) {
                Some((high, low)) => ((high << 4 | low) as u8, 4),
                None => (b'\\', 1),
            },
            [byte, ..] => (byte, 1),
        };
        bytes.push(byte);
        rest = &rest[len..];
    }
}
