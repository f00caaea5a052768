//! An ORC file as the `orc-rust` crate reads it, with each stripe's time zone taken out.

use std::fs::File;
use std::io::{self, BufReader, Read};

use bytes::Bytes;
use orc_rust::compression::{Compression, Decompressor};
use orc_rust::proto::StripeFooter;
use orc_rust::reader::ChunkReader;
use orc_rust::stripe::StripeMetadata;
use prost::Message;

/// Under the limit that the three bytes of a chunk's header set.
const CHUNK_BYTES: usize = 1 << 16;

pub(super) struct Source {
    pub file: File,
    /// The offset and length of a stripe's footer, and what is given in its place.
    footer: Option<((u64, u64), Bytes)>,
}

impl Source {
    pub fn new(file: File) -> Source {
        Source { file, footer: None }
    }

    /// The name of the zone in which `stripe` was written. The library will not see it.
    pub fn take_zone(
        &mut self,
        stripe: &StripeMetadata,
        compression: Option<Compression>,
    ) -> io::Result<Option<String>> {
        let (offset, len) = (stripe.footer_offset(), stripe.footer_length());
        self.footer = None;
        let mut plain = Vec::new();
        Decompressor::new(self.get_bytes(offset, len)?, compression, Vec::new())
            .read_to_end(&mut plain)?;
        let mut footer = StripeFooter::decode(plain.as_slice())?;
        let zone = footer.writer_timezone.take();
        let plain = footer.encode_to_vec();
        let bytes = if compression.is_some() { as_stored_chunks(&plain) } else { plain };
        self.footer = Some(((offset, len), bytes.into()));
        Ok(zone.filter(|zone| !zone.is_empty()))
    }
}

/// A compressed stream may leave any chunk as it is, and says so in its header's lowest bit.
fn as_stored_chunks(plain: &[u8]) -> Vec<u8> {
    let mut stream = Vec::new();
    for chunk in plain.chunks(CHUNK_BYTES) {
        stream.extend_from_slice(&(chunk.len() << 1 | 1).to_le_bytes()[..3]);
        stream.extend_from_slice(chunk);
    }
    stream
}

impl ChunkReader for Source {
    type T = BufReader<File>;

    fn len(&self) -> u64 {
        self.file.len()
    }

    fn get_read(&self, offset: u64) -> io::Result<Self::T> {
        self.file.get_read(offset)
    }

    fn get_bytes(&self, offset: u64, len: u64) -> io::Result<Bytes> {
        match &self.footer {
            Some((place, footer)) if *place == (offset, len) => Ok(footer.clone()),
            // The library would allocate whatever a damaged length claims.
            _ if offset.saturating_add(len) > self.len() => {
                Err(io::ErrorKind::UnexpectedEof.into())
            }
            _ => self.file.get_bytes(offset, len),
        }
    }
}
