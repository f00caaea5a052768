//! The formats. Each cuts its input into chunks, which other threads decode into rows.

mod archive;
mod arrow;
mod delimited;
mod foreign;
mod joined;
mod json;
mod lines;
mod orc;
mod parquet;
mod records;
mod truncation;
mod web;
mod xlsx;

use std::sync::Arc;
use std::sync::atomic::Ordering;

use stepdex::Result;

pub(crate) use json::{expand_cells, for_each_member, scalar};

use crate::input::{Content, Meter, Source, stem_and_extension};
use crate::rows::{Context, Feed, FileWarnings};
use crate::{Input, InputFormat};
use delimited::{Dialect, snowplow};
use lines::Lines;

/// Feeds all of `input` to the decoders.
pub(crate) fn read<'a>(
    input: Input,
    warnings: &'a FileWarnings,
    feed: &mut Feed<'a>,
) -> Result<()> {
    let (may_be_empty, has_file_name) = (input.is_one_of_many(), input.has_file_name());
    let Input { name, partitions, size, source, .. } = input;
    let (settings, input) = (feed.settings, feed.inputs_started);
    let file = name.into();
    let context = Arc::new(Context { settings, file, input, partitions, warnings, may_be_empty });
    feed.inputs_started += 1;
    if settings.options.event_from_file && !has_file_name {
        return Err(context.error("--event-from-file needs files with names; pass --event-name"));
    }

    let bytes_before = feed.bytes_read.load(Ordering::Relaxed);
    let meter = Meter::new(feed.bytes_read, size);
    let content = match source {
        Source::Arrow(batches) => return arrow::read_stream(batches, &context, feed),
        Source::File(path) => Content::of_file(&path, &meter),
        Source::Stream(open) => open().and_then(|bytes| Content::of_stream(bytes, &meter)),
    };
    let content = content.map_err(|error| context.io_error(error))?;
    if archive::is_zip(content.magic()) {
        archive::read(content, &meter, &context, feed)?;
    } else {
        read_content(content, &context, feed)?;
    }
    feed.bytes_read.fetch_max(bytes_before + size.unwrap_or(0), Ordering::Relaxed);
    Ok(())
}

fn read_content<'a>(
    content: Content<'_>,
    context: &Arc<Context<'a>>,
    feed: &Feed<'a>,
) -> Result<()> {
    if content.magic().is_empty() {
        context.warn_empty();
        return Ok(());
    }
    context.refuse(foreign::binary(content.magic(), &context.file))?;
    let options = &context.settings.options;
    let format = options.input_format.or(by_magic(content.magic())).or(by_extension(&context.file));
    let file = |content: Content| content.into_file().map_err(|error| context.io_error(error));
    match format {
        Some(InputFormat::Parquet) => return parquet::read(file(content)?, context, feed),
        Some(InputFormat::Orc) => return orc::read(file(content)?, context, feed),
        Some(InputFormat::Xlsx) => return Err(context.error("this is not an xlsx workbook")),
        _ => {}
    }
    let lines = Lines::new(content, context)?;
    if lines.is_blank() {
        context.warn_empty();
    }
    if let Some(log_format) = &options.log_format {
        return web::custom::read(lines, log_format, feed);
    }
    context.refuse(foreign::text(lines.head_bytes()))?;
    let format = options.input_format.or_else(|| by_writer(&lines)).or(format);
    match format.unwrap_or_else(|| by_first_line(lines.first())) {
        InputFormat::Jsonl | InputFormat::Json => json::read(lines, feed),
        InputFormat::AccessLog => web::common::read(lines, feed),
        InputFormat::W3c => web::w3c::read(lines, feed),
        InputFormat::Alb => web::alb::read(lines, feed),
        InputFormat::Caddy => web::caddy::read(lines, feed),
        InputFormat::Snowplow => snowplow::read(lines, feed),
        InputFormat::HiveText => delimited::read_hive(lines, feed),
        _ => delimited::read(lines, &Dialect::of_flags(options), feed),
    }
}

/// Text may begin with these letters too, but not with a control character after them.
fn by_magic(magic: &[u8]) -> Option<InputFormat> {
    let is_binary =
        |rest: &[u8]| rest.iter().any(|&b| !b.is_ascii_graphic() && !b" \t\r\n".contains(&b));
    match magic {
        [b'P', b'A', b'R', b'1', rest @ ..] if is_binary(rest) => Some(InputFormat::Parquet),
        [b'O', b'R', b'C', rest @ ..] if is_binary(rest) => Some(InputFormat::Orc),
        _ => None,
    }
}

fn by_extension(file: &str) -> Option<InputFormat> {
    match stem_and_extension(file).1.to_ascii_lowercase().as_str() {
        "csv" | "tsv" => Some(InputFormat::Csv),
        "jsonl" | "ndjson" | "json" => Some(InputFormat::Jsonl),
        "parquet" => Some(InputFormat::Parquet),
        "orc" => Some(InputFormat::Orc),
        _ => None,
    }
}

/// The formats of particular programs, which a file's extension would pass off as general ones.
fn by_writer(lines: &Lines<'_, '_>) -> Option<InputFormat> {
    if !lines.context.settings.options.columns.is_empty() {
        None
    } else if web::w3c::has_directives(lines) {
        Some(InputFormat::W3c)
    } else if str::from_utf8(lines.first()).is_ok_and(web::alb::is_entry) {
        Some(InputFormat::Alb)
    } else if web::caddy::is_meant(lines) {
        Some(InputFormat::Caddy)
    } else {
        snowplow::is_enriched(lines).then_some(InputFormat::Snowplow)
    }
}

fn by_first_line(line: &[u8]) -> InputFormat {
    let inside_array = line.strip_prefix(b"[").map(<[u8]>::trim_ascii_start);
    if line.starts_with(b"{") || matches!(inside_array, Some([] | [b'{', ..] | [b']'])) {
        InputFormat::Jsonl
    } else if line.contains(&1) {
        InputFormat::HiveText
    } else if str::from_utf8(line).is_ok_and(web::common::is_entry) {
        InputFormat::AccessLog
    } else {
        InputFormat::Csv
    }
}
