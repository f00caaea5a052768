//! Queries one segment that is held in memory, as an engine would hold a blob or a cached page.
//!
//! `cargo run --example query_segment -- shop.idx/*.seg '{"kind": "sessions"}'`

use std::error::Error;
use std::ops::Range;
use std::sync::Arc;
use std::{env, fs};

use stepdex::{Index, Query};

/// Part of a larger buffer. The index shares the buffer instead of borrowing it, and so can be
/// sent to other threads. A `Vec<u8>`, a `&'static [u8]` or a `bytes::Bytes` needs no wrapper.
struct Slice {
    buffer: Arc<[u8]>,
    range: Range<usize>,
}

impl AsRef<[u8]> for Slice {
    fn as_ref(&self) -> &[u8] {
        &self.buffer[self.range.clone()]
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let [_, path, document] = &Vec::from_iter(env::args())[..] else {
        return Err("usage: query_segment SEGMENT DOCUMENT".into());
    };
    let header = b"the engine's own header";
    let buffer: Arc<[u8]> = [&header[..], &fs::read(path)?].concat().into();

    let index = Index::from_bytes(Slice { range: header.len()..buffer.len(), buffer })?;
    println!("{}", index.query(&Query::from_json(document)?)?.to_json());
    Ok(())
}
