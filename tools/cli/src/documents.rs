//! Splitting a stream into query documents, without ever waiting for bytes past a document's end.
//!
//! A document ends where its JSON does. After broken JSON, reading resumes at the next line that
//! starts with `{`, so one mistake costs one document whether it is on one line or on many.

use std::io::{self, BufRead, Read};

use serde::Deserialize;
use serde::de::IgnoredAny;
use stepdex::{Error, Query};

/// Bytes in a document: several expressions of the greatest length fit.
const MAX_DOCUMENT_BYTES: usize = 16 << 20;

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

pub struct Documents<R> {
    input: R,
    /// The bytes of the current document so far.
    text: Vec<u8>,
    is_line_start: bool,
    is_lost: bool,
}

impl<R: BufRead> Documents<R> {
    pub fn new(input: R) -> Documents<R> {
        Documents { input, text: Vec::new(), is_line_start: true, is_lost: false }
    }

    pub fn next(&mut self) -> io::Result<Option<stepdex::Result<Query>>> {
        if !self.skip_to_document()? {
            return Ok(None);
        }
        self.text.clear();
        let outcome =
            IgnoredAny::deserialize(&mut serde_json::Deserializer::from_reader(&mut *self));
        self.is_lost = outcome.is_err();
        Ok(Some(match outcome {
            Err(error) if error.is_io() => return Err(error.into()),
            Err(_) if self.text.len() == MAX_DOCUMENT_BYTES => {
                Err(Error::Query(format!("a document is limited to {MAX_DOCUMENT_BYTES} bytes")))
            }
            _ => str::from_utf8(&self.text)
                .map_err(|_| Error::Query("the document is not UTF-8; save it as that".to_owned()))
                .and_then(Query::from_json),
        }))
    }

    fn skip_to_document(&mut self) -> io::Result<bool> {
        while let Some(byte) = self.peek()? {
            let is_blank = byte.is_ascii_whitespace() || BYTE_ORDER_MARK.contains(&byte);
            if self.is_next_document(byte) || !(is_blank || self.is_lost) {
                return Ok(true);
            }
            self.consume(byte);
        }
        Ok(false)
    }

    fn is_next_document(&self, byte: u8) -> bool {
        self.is_line_start && byte == b'{'
    }

    fn peek(&mut self) -> io::Result<Option<u8>> {
        Ok(self.input.fill_buf()?.first().copied())
    }

    fn consume(&mut self, byte: u8) {
        self.input.consume(1);
        self.is_line_start = byte == b'\n';
    }

    /// Whether an object could be the next value of the current document.
    fn awaits_value(&self) -> bool {
        matches!(self.text.trim_ascii_end().last(), None | Some(b'[' | b',' | b':'))
    }
}

/// Gives the parser one byte at a time, and ends an unclosed document where the next one begins.
impl<R: BufRead> Read for Documents<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let Some((byte, slot)) = self.peek()?.zip(buffer.first_mut()) else { return Ok(0) };
        let is_unclosed = self.is_next_document(byte) && !self.awaits_value();
        if is_unclosed || self.text.len() == MAX_DOCUMENT_BYTES {
            return Ok(0);
        }
        *slot = byte;
        self.text.push(byte);
        self.consume(byte);
        Ok(1)
    }
}

#[test]
fn one_mistake_costs_one_document() {
    let good = r#"{"kind": "count"}"#;
    let pretty = "{\"kind\": \"funnel\", \"steps\": [\n{\"expr\": \"a\"},\n{\"expr\": \"b\"}\n]}";
    for bad in
        ["nonsense", "{\"kind\": \"count\"", "{\"kind\": \"cou", "{\n  kind: 1,\n  \"a\": {}\n}"]
    {
        let text = format!("\u{feff}{good} {good}\r\n\n{bad}\n{pretty}\n{good}");
        let mut documents = Documents::new(text.as_bytes());
        let outcomes = std::iter::from_fn(|| documents.next().unwrap()).map(|it| it.is_ok());
        assert_eq!(outcomes.collect::<Vec<_>>(), [true, true, false, true, true], "{bad}");
    }
}
