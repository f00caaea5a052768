//! Caddy's access logs: JSON Lines, among the lines of the server's other loggers.

use std::borrow::Cow;

use serde_json::value::RawValue;
use stepdex::Result;

use super::entry::Entries;
use crate::formats::json::{for_each_member, scalar};
use crate::formats::lines::Lines;
use crate::formats::records::Record;
use crate::rows::Feed;

/// Each column, with its path in an entry. Of several paths, the first that has a value counts.
const FIELDS: [(&str, &[&str]); 14] = [
    ("", &["logger"]),
    ("remote_user", &["user_id"]),
    ("remote_addr", &["request.client_ip", "request.remote_ip", "request.remote_addr"]),
    ("time", &["ts"]),
    ("method", &["request.method"]),
    ("url", &["request.uri"]),
    ("protocol", &["request.proto"]),
    ("status", &["status"]),
    ("bytes", &["size"]),
    ("referrer", &["request.headers.Referer"]),
    ("user_agent", &["request.headers.User-Agent"]),
    ("forwarded_for", &["request.headers.X-Forwarded-For"]),
    ("vhost", &["request.host"]),
    ("duration", &["duration"]),
];

/// Lines that are looked at for an entry, since the server first logs that it starts.
const SAMPLED_LINES: usize = 1000;

/// A value for each of [`FIELDS`], with the rank of the path that it came from.
struct Entry<'j>([(usize, Cow<'j, str>); FIELDS.len()]);

/// Whether this is Caddy's log, and cannot be meant as the plain JSON Lines that it also is.
pub(in crate::formats) fn is_meant(lines: &Lines<'_, '_>) -> bool {
    let has_mark = || memchr::memmem::find(lines.head_bytes(), b"\"http.log.access").is_some();
    if !lines.first().starts_with(b"{") || !has_mark() {
        return false;
    }
    let records = lines.head(lines.one_per_line()).take(SAMPLED_LINES);
    let texts: Vec<&str> = records.filter_map(|record| record.text.ok()).collect();
    let entries: Vec<Entry> = texts.iter().filter_map(|text| Entry::parse(text).ok()).collect();
    let options = &lines.context.settings.options;
    let is_key = |name: &String| {
        let key = format!("\"{}\":", name.rsplit('.').next().unwrap_or(name));
        let is_ours = FIELDS.iter().any(|(column, _)| column == name);
        !is_ours && texts.iter().any(|text| text.contains(&key))
    };
    let has_user = |entry: &Entry| !entry.0[1].1.is_empty();
    let is_plain = match (&options.user, &options.device) {
        (None, None) if options.skips_bad_rows() => entries.iter().any(has_user),
        (None, None) => entries.iter().all(has_user),
        (user, device) => user.iter().chain(device).any(is_key),
    };
    let is_caddy = entries.iter().any(Entry::is_request);
    let names_events =
        options.event.is_some() || options.event_name.is_some() || options.event_from_file;
    if is_caddy && is_plain && options.user.is_none() && !names_events {
        lines.context.warn(
            "this log of Caddy's is read as plain JSON, since it has user ids; to name events by \
             their path, pass --input-format caddy --user remote_user",
        );
    }
    is_caddy && !is_plain
}

pub(in crate::formats) fn read<'a>(lines: Lines<'a, '_>, feed: &Feed<'a>) -> Result<()> {
    let framing = lines.one_per_line();
    lines.decode(framing, feed, |records, rows| {
        let mut entries = Entries::new(&FIELDS.map(|(column, _)| column)[1..], "", rows);
        for Record { line, span, text, .. } in records {
            let entry = text.and_then(Entry::parse);
            if entry.as_ref().is_ok_and(|entry| !entry.is_request()) {
                continue;
            }
            rows.start_row(line, span);
            match entry {
                Ok(Entry(values)) => entries.put(&values.map(|(_, value)| value)[1..], rows),
                Err(reason) => rows.reject(reason),
            }
        }
    })
}

impl<'j> Entry<'j> {
    fn parse(line: &'j str) -> Result<Entry<'j>, String> {
        let mut entry = Entry([const { (usize::MAX, Cow::Borrowed("")) }; FIELDS.len()]);
        entry.take("", line.trim_start_matches('\u{feff}'))?;
        Ok(entry)
    }

    /// A filter may have removed the logger's name.
    fn is_request(&self) -> bool {
        let [(_, logger), _, (_, client), ..] = &self.0;
        logger.starts_with("http.log.access") || logger.is_empty() && !client.is_empty()
    }

    /// Takes what is wanted of `object`, whose members' paths start with `prefix`.
    fn take(&mut self, prefix: &str, object: &'j str) -> Result<(), String> {
        for_each_member(object, |key, value| {
            match (prefix, key) {
                ("", "request") => return self.take("request.", value),
                ("request.", "headers") if value != "null" => {
                    return self.take("request.headers.", value);
                }
                _ => {}
            }
            for ((_, paths), slot) in FIELDS.iter().zip(&mut self.0) {
                let rank = paths.iter().position(|path| path.strip_prefix(prefix) == Some(key));
                if let Some(rank) = rank.filter(|&rank| rank < slot.0) {
                    let text = first_text(value)?;
                    if !text.is_empty() {
                        *slot = (rank, text);
                    }
                }
            }
            Ok(())
        })
    }
}

/// A header is an array, since it may be sent twice.
fn first_text(value: &str) -> Result<Cow<'_, str>, String> {
    if !value.starts_with('[') {
        return scalar(value);
    }
    let items: Vec<&RawValue> = serde_json::from_str(value).map_err(|error| error.to_string())?;
    items.first().map_or(Ok("".into()), |item| scalar(item.get()))
}
