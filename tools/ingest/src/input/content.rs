//! An input's bytes, decompressed, with the first of them at hand.

use std::fs::File;
use std::io::{self, Cursor, Read, Seek};
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};

use flate2::read::MultiGzDecoder;

/// Enough bytes for any magic number.
const MAGIC_BYTES: u64 = 8;

pub(crate) type Stream<'a> = Box<dyn Read + Send + 'a>;

pub(crate) struct Content<'a> {
    magic: Vec<u8>,
    rest: Stream<'a>,
    /// The same bytes, if they lie in a file as they are.
    file: Option<File>,
}

impl<'a> Content<'a> {
    pub fn of_file(path: &Path, bytes_read: &'a AtomicU64) -> io::Result<Content<'a>> {
        let file = File::open(path)?;
        let seekable = file.metadata()?.is_file().then(|| file.try_clone()).transpose()?;
        Content::peek(Box::new(Counted { inner: file, bytes_read }), seekable)?.decompress()
    }

    pub fn of_stream(inner: Stream<'a>, bytes_read: &'a AtomicU64) -> io::Result<Content<'a>> {
        Content::peek(Box::new(Counted { inner, bytes_read }), None)?.decompress()
    }

    pub fn magic(&self) -> &[u8] {
        &self.magic
    }

    pub fn into_stream(self) -> Stream<'a> {
        Box::new(Cursor::new(self.magic).chain(self.rest))
    }

    /// The content as a file to seek in, which is a temporary copy if need be.
    pub fn into_file(mut self) -> io::Result<File> {
        let mut file = match self.file.take() {
            Some(file) => file,
            None => {
                let mut copy = tempfile::tempfile()?;
                io::copy(&mut self.into_stream(), &mut copy)?;
                copy
            }
        };
        file.rewind()?;
        Ok(file)
    }

    fn peek(mut rest: Stream<'a>, file: Option<File>) -> io::Result<Content<'a>> {
        let mut magic = Vec::new();
        rest.by_ref().take(MAGIC_BYTES).read_to_end(&mut magic)?;
        Ok(Content { magic, rest, file })
    }

    fn decompress(self) -> io::Result<Content<'a>> {
        let decoder: Stream<'a> = match self.magic[..] {
            [0x1f, 0x8b, ..] => Box::new(MultiGzDecoder::new(self.into_stream())),
            // A zstd frame, or the skippable frame that parallel compressors put first.
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => {
                Box::new(zstd::Decoder::new(self.into_stream())?)
            }
            _ => return Ok(self),
        };
        Content::peek(Box::new(Decompressed(decoder)), None)
    }
}

struct Counted<'a, R> {
    inner: R,
    bytes_read: &'a AtomicU64,
}

impl<R: Read> Read for Counted<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.inner.read(buffer)?;
        self.bytes_read.fetch_add(count as u64, Ordering::Relaxed);
        Ok(count)
    }
}

/// Says what a decoder's terse errors mean.
struct Decompressed<'a>(Stream<'a>);

impl Read for Decompressed<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).map_err(|error| {
            if error.raw_os_error().is_some() {
                return error;
            }
            let message = format!("the compressed data is cut short or damaged ({error})");
            io::Error::new(io::ErrorKind::InvalidData, message)
        })
    }
}
