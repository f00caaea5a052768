//! Text input, cut into chunks of whole records for the decoders.

use std::io::{self, Cursor, Read};
use std::sync::Arc;

use encoding_rs::{Encoding, UTF_8};
use encoding_rs_io::DecodeReaderBytesBuilder;
use memchr::{memchr, memchr_iter, memchr2};
use stepdex::{Error, Result};
use twox_hash::XxHash3_128;

use super::foreign;
use super::records::{Framing, Records, quotes_advice};
use super::truncation::{SAMPLED_LINES, looks_cut_off};
use crate::Delimiter;
use crate::input::{Content, Stream};
use crate::limits::{MAX_HEADER_BYTES, MAX_LINE_BYTES};
use crate::rows::{Context, Feed, Origin, Rows, RowsBuilder};

pub(super) const CHUNK_BYTES: usize = 1 << 20;

pub(super) struct Lines<'a, 's> {
    pub context: Arc<Context<'a>>,
    stream: Stream<'s>,
    buffer: Vec<u8>,
    at_end: bool,
    bytes_read: u64,
    /// The number of the buffer's first line.
    line: u64,
    /// Seeds each chunk's hash with what its rows also depend on: the partitions and the header.
    seed: u64,
    /// `\r` in a file that ends its lines with that alone, and otherwise `\n`.
    newline: u8,
    /// The encoding that the text was converted from, if it was.
    converted_from: Option<&'static Encoding>,
    pub notes: Vec<String>,
    /// What messages call a record.
    pub unit: &'static str,
    /// What parts the fields, in a format whose lines may still parse when they are cut off.
    pub delimiter: Option<Delimiter>,
}

impl<'a, 's> Lines<'a, 's> {
    pub fn new(content: Content<'s>, context: &Arc<Context<'a>>) -> Result<Lines<'a, 's>> {
        let encoding = context.settings.encoding;
        let marked = Encoding::for_bom(content.magic()).map(|(encoding, _)| encoding);
        let converted_from =
            marked.filter(|&marked| marked != UTF_8 || encoding.is_some()).or(encoding);
        let stream = DecodeReaderBytesBuilder::new()
            .encoding(encoding)
            .utf8_passthru(encoding.is_none())
            .bom_override(true)
            .strip_bom(true)
            .build(content.into_stream());
        let mut lines = Lines {
            context: context.clone(),
            stream: Box::new(stream),
            buffer: Vec::new(),
            at_end: false,
            bytes_read: 0,
            line: 1,
            seed: context.seed(),
            newline: b'\n',
            converted_from,
            notes: Vec::new(),
            unit: "line",
            delimiter: None,
        };
        lines.fill(MAX_HEADER_BYTES)?;
        let breaks = memchr2(b'\r', b'\n', &lines.buffer).map_or(&[][..], |at| &lines.buffer[at..]);
        if breaks.iter().find(|&&byte| byte != b'\r').is_some_and(|&byte| byte != b'\n') {
            lines.newline = b'\r';
        }
        if lines.first().contains(&0) {
            context.refuse(foreign::tar(&lines.buffer))?;
            let remedy = match lines.buffer.starts_with(&[0; 4]) {
                true => "if it is a log that was cut while in use, remove them with tr -d '\\0'",
                false => "if it is UTF-16, pass --encoding utf-16le or utf-16be",
            };
            return Err(context.error(format!(
                "the first line has NUL bytes, so this is not text in a known format; {remedy}"
            )));
        }
        Ok(lines)
    }

    /// The records at the start of the text: enough for a header. The last may be cut short.
    pub fn head(&self, framing: Framing) -> Records<'_> {
        Records::new(&self.buffer, framing, self.line, self.converted_from)
    }

    pub fn head_bytes(&self) -> &[u8] {
        &self.buffer
    }

    pub fn is_blank(&self) -> bool {
        self.at_end && self.first().is_empty()
    }

    /// The framing of a format that has a record on every line.
    pub fn one_per_line(&self) -> Framing {
        Framing { newline: self.newline, quotes_after: None, has_escapes: false }
    }

    /// The first line that is not blank, trimmed.
    pub fn first(&self) -> &[u8] {
        let text = self.buffer.trim_ascii_start();
        text[..memchr(self.newline, text).unwrap_or(text.len())].trim_ascii_end()
    }

    /// Passes over the first `len` bytes of the head.
    pub fn skip(&mut self, len: usize) {
        self.line += memchr_iter(self.newline, &self.buffer[..len]).count() as u64;
        self.seed = XxHash3_128::oneshot_with_seed(self.seed, &self.buffer[..len]) as u64;
        self.buffer.drain(..len);
    }

    /// Takes the rest of the text, for a format that is not cut at line ends.
    pub fn take_text(&mut self) -> impl Read + use<'s> {
        let rest = std::mem::replace(&mut self.stream, Box::new(io::empty()));
        Cursor::new(std::mem::take(&mut self.buffer)).chain(rest)
    }

    /// Has `decode` make rows of every chunk. There is always at least one.
    pub fn decode(
        self,
        framing: Framing,
        feed: &Feed<'a>,
        decode: impl Fn(Records<'_>, &mut RowsBuilder<'_>) + Send + Sync + 'a,
    ) -> Result<()> {
        self.decode_with(framing, feed, |_| (), move |(), records, rows| decode(records, rows))
    }

    /// The same, where `scan` sees each chunk in turn, and gives `decode` the state at its start.
    pub fn decode_with<S: Send + 'a>(
        mut self,
        framing: Framing,
        feed: &Feed<'a>,
        mut scan: impl FnMut(&[u8]) -> S,
        decode: impl Fn(S, Records<'_>, &mut RowsBuilder<'_>) + Send + Sync + 'a,
    ) -> Result<()> {
        let decode = Arc::new(decode);
        loop {
            let bytes = self.next_chunk(framing)?;
            let is_last = self.at_end && self.buffer.is_empty();
            if is_last {
                self.check_last_line(&bytes, framing);
            }
            let (state, decode) = (scan(&bytes), decode.clone());
            self.submit(bytes, framing, feed, move |records, rows| decode(state, records, rows))?;
            if is_last {
                return Ok(());
            }
        }
    }

    /// Has `decode` make rows of the next records, which are whole in `bytes`.
    pub fn submit(
        &mut self,
        bytes: Vec<u8>,
        framing: Framing,
        feed: &Feed<'a>,
        decode: impl FnOnce(Records<'_>, &mut RowsBuilder<'_>) + Send + 'a,
    ) -> Result<()> {
        let Lines { line, seed, converted_from, unit, .. } = *self;
        self.line += memchr_iter(framing.newline, &bytes).count() as u64;
        let (context, notes) = (self.context.clone(), std::mem::take(&mut self.notes));
        feed.submit(move || {
            let mut builder = RowsBuilder::new(&context);
            decode(Records::new(&bytes, framing, line, converted_from), &mut builder);
            let digest = XxHash3_128::oneshot_with_seed(seed ^ line, &bytes);
            let rows = builder.finish(|spans| Origin::Text { bytes, spans })?;
            Ok(Rows { digest, notes, unit, ..rows })
        })
    }

    fn check_last_line(&self, last_chunk: &[u8], framing: Framing) {
        let separator = match self.delimiter {
            Some(Delimiter::Byte(byte)) => byte,
            Some(Delimiter::Whitespace) => b' ',
            None => return,
        };
        let unended = last_chunk.rsplit(|byte| b"\r\n".contains(byte)).next().unwrap_or_default();
        // DOS tools end a file with ^Z.
        if unended.trim_ascii().last().is_none_or(|&byte| byte == 0x1a) {
            return;
        }
        let records = Records::new(last_chunk, framing, self.line, self.converted_from);
        let lines: Vec<&str> = records.map(|record| record.text.unwrap_or_default()).collect();
        let sample = &lines[lines.len().saturating_sub(SAMPLED_LINES)..];
        if looks_cut_off(sample, separator, self.bytes_read) {
            self.context.warn(
                "the last line has no line end, and looks cut off; if the file is whole, end the line",
            );
        }
    }

    fn next_chunk(&mut self, framing: Framing) -> Result<Vec<u8>> {
        let mut wanted = CHUNK_BYTES;
        loop {
            self.fill(wanted)?;
            let end =
                if self.at_end { self.buffer.len() } else { framing.whole_records(&self.buffer) };
            if end > 0 || self.at_end {
                let rest = self.buffer.split_off(end);
                return Ok(std::mem::replace(&mut self.buffer, rest));
            }
            if wanted > MAX_LINE_BYTES {
                return Err(self.too_long());
            }
            wanted = (2 * wanted).min(MAX_LINE_BYTES + 1);
        }
    }

    /// Chunks are cut from full buffers, so they do not depend on how the bytes arrive.
    fn fill(&mut self, len: usize) -> Result<()> {
        if !self.at_end {
            let missing = len.saturating_sub(self.buffer.len());
            self.buffer.reserve_exact(missing);
            let read = self.stream.by_ref().take(missing as u64).read_to_end(&mut self.buffer);
            let read = read.map_err(|error| self.context.io_error(error))?;
            self.bytes_read += read as u64;
            self.at_end = read < missing;
        }
        Ok(())
    }

    fn too_long(&self) -> Error {
        let (file, line, limit) = (&self.context.file, self.line, MAX_LINE_BYTES >> 20);
        Error::Input(if self.buffer.contains(&self.newline) {
            format!(
                "{file} line {line}: a quote is still open after the limit of {limit} MiB for a \
                 row; close it, or {}",
                quotes_advice(&self.buffer)
            )
        } else {
            format!(
                "{file} line {line}: the line is over the limit of {limit} MiB; put each row on a line of its own"
            )
        })
    }
}
