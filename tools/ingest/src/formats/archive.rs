//! Zip archives, which are read like directories. A workbook is one too.

use std::fs::File;
use std::io::{BufReader, Seek};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use stepdex::{Error, Result};
use zip::ZipArchive;
use zip::result::ZipError;

use super::{foreign, read_content, xlsx};
use crate::Input;
use crate::input::{Content, Meter, partitions};
use crate::message::printable;
use crate::rows::{Context, Feed};

/// Folders in which a table says which of its files are current.
const TABLE_LOGS: [&str; 3] = ["_delta_log", ".hoodie", "_spark_metadata"];

/// The second is an archive with no members.
pub(super) fn is_zip(magic: &[u8]) -> bool {
    magic.starts_with(b"PK\x03\x04") || magic.starts_with(b"PK\x05\x06")
}

pub(super) fn read<'a>(
    content: Content<'_>,
    meter: &Meter<'_>,
    context: &Arc<Context<'a>>,
    feed: &mut Feed<'a>,
) -> Result<()> {
    let mut archive = Archive::open(content, context)?;
    if archive.is_workbook(context)? {
        return archive.read_workbook(meter, context, feed);
    }
    let is_hidden = |name: &str| parts(name).any(Input::is_hidden);
    let is_table_log = |name: &str| {
        name.ends_with(".metadata.json") || parts(name).any(|part| TABLE_LOGS.contains(&part))
    };
    if archive.members.iter().any(|(name, _)| is_table_log(name)) {
        return Err(context.error(
            "the archive holds a table that may keep old files beside its data; unpack it first",
        ));
    }
    archive.members.retain(|(name, _)| !is_hidden(name));
    if archive.members.is_empty() {
        return Err(context.error("the archive holds no files to read"));
    }
    for (name, index) in &archive.members {
        let inner = partitions(Path::new(name));
        let is_outer = |(outer, _): &&(String, _)| inner.iter().all(|(name, _)| name != outer);
        let context = Arc::new(Context {
            partitions: context.partitions.iter().filter(is_outer).chain(&inner).cloned().collect(),
            file: format!("{}/{}", context.file, printable(name)).into(),
            input: feed.inputs_started,
            may_be_empty: true,
            ..**context
        });
        feed.inputs_started += 1;
        let member = archive.zip.by_index(*index).map_err(|error| damaged(error, &context))?;
        feed.bytes_read.fetch_add(member.compressed_size(), Ordering::Relaxed);
        let content = Content::of_member(Box::new(member), meter);
        let content = content.map_err(|error| context.io_error(error))?;
        if !is_zip(content.magic()) {
            read_content(content, &context, feed)?;
            continue;
        }
        let inner = Archive::open(content, &context)?;
        if !inner.is_workbook(&context)? {
            return Err(
                context.error("an archive inside another is not read; unpack the outer one")
            );
        }
        inner.read_workbook(meter, &context, feed)?;
    }
    Ok(())
}

struct Archive {
    zip: ZipArchive<BufReader<File>>,
    /// The names of the files in order, each with its place in the archive.
    members: Vec<(String, usize)>,
}

impl Archive {
    fn open(content: Content<'_>, context: &Context<'_>) -> Result<Archive> {
        let file = content.into_file().map_err(|error| context.io_error(error))?;
        let zip = ZipArchive::new(BufReader::new(file)).map_err(|error| damaged(error, context))?;
        // The library would show only the last of them.
        if zip.has_duplicate_names() {
            return Err(context.error("two files in the archive have one name; unpack it first"));
        }
        // It reads only the last of several that were joined.
        if zip.offset() > 0 {
            return Err(
                context.error("it is several archives that were joined; name each by itself")
            );
        }
        let mut members = Vec::new();
        for (index, name) in zip.file_names().enumerate() {
            let name = name.map_err(|error| damaged(error, context))?.replace('\\', "/");
            members.extend((!name.ends_with('/')).then_some((name, index)));
        }
        members.sort_by(|(a, _), (b, _)| parts(a).cmp(parts(b)));
        Ok(Archive { zip, members })
    }

    /// Fails for the workbooks that are not read.
    fn is_workbook(&self, context: &Context<'_>) -> Result<bool> {
        let has = |wanted: &str| self.members.iter().any(|(name, _)| name == wanted);
        let is_other = has("xl/workbook.bin") || has("mimetype") && has("content.xml");
        context
            .refuse(is_other.then_some(("an xlsb or OpenDocument workbook", foreign::AS_XLSX)))?;
        Ok(has("[Content_Types].xml"))
    }

    fn read_workbook<'a>(
        mut self,
        meter: &Meter<'_>,
        context: &Arc<Context<'a>>,
        feed: &Feed<'a>,
    ) -> Result<()> {
        // The library holds some parts whole, and their stated sizes are only claims.
        for (_, index) in &self.members {
            let part = self.zip.by_index(*index).map_err(|error| damaged(error, context))?;
            std::io::copy(&mut meter.unpacked(part), &mut std::io::sink())
                .map_err(|error| context.io_error(error))?;
        }
        let mut file = self.zip.into_inner();
        file.rewind().map_err(|error| context.io_error(error))?;
        xlsx::read(file, meter, context, feed)
    }
}

fn parts(name: &str) -> impl Iterator<Item = &str> {
    name.split('/').filter(|part| !matches!(*part, "." | ".."))
}

fn damaged(error: ZipError, context: &Context<'_>) -> Error {
    let cause = printable(&error.to_string());
    context.error(format!("this is not a whole, readable zip archive or workbook: {cause}"))
}
