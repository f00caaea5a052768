//! The ids that were erased for good, as hashes.
//!
//! ```text
//! erased ids   16 bytes of salt | rising hashes, of 16 bytes each
//! hash         the start of SHA-256(salt | a byte for the id's kind | its text)
//! ```

use sha2::{Digest, Sha256};

use super::{File, FileBuilder, FileKind, IdKind, SectionKind};
use crate::Result;

pub(crate) type Hash = [u8; 16];

#[derive(Clone)]
pub(crate) struct ErasedIds {
    /// Random, so that the lists of two indexes cannot be matched, or looked up in a table.
    salt: [u8; 16],
    hashes: Vec<Hash>,
}

/// The first 16 bytes of the SHA-256 of `parts`, joined.
pub(crate) fn hash(parts: &[&[u8]]) -> Hash {
    let digest = parts.iter().fold(Sha256::new(), Sha256::chain_update).finalize();
    std::array::from_fn(|at| digest[at])
}

impl ErasedIds {
    pub fn new(salt: [u8; 16]) -> ErasedIds {
        ErasedIds { salt, hashes: Vec::new() }
    }

    pub fn contains(&self, kind: IdKind, text: &str) -> bool {
        self.hashes.binary_search(&self.hash_of(kind, text)).is_ok()
    }

    /// Adds `ids`, and returns how many of them are new.
    pub fn extend(&mut self, ids: &[(IdKind, &str)]) -> u64 {
        let new: Vec<Hash> = ids.iter().map(|&(kind, text)| self.hash_of(kind, text)).collect();
        let before = self.hashes.len();
        self.hashes.extend(new);
        self.hashes.sort_unstable();
        self.hashes.dedup();
        (self.hashes.len() - before) as u64
    }

    fn hash_of(&self, kind: IdKind, text: &str) -> Hash {
        hash(&[&self.salt, &[kind as u8], text.as_bytes()])
    }

    pub fn encode(&self) -> FileBuilder {
        let mut file = FileBuilder::new(FileKind::Erased);
        file.add(SectionKind::ErasedIds, [&self.salt, self.hashes.as_flattened()].concat());
        file
    }

    pub fn decode(file: &File) -> Result<ErasedIds> {
        file.verify_blocks()?;
        let section = file.section(SectionKind::ErasedIds)?;
        match section.read()?.as_chunks() {
            ([salt, hashes @ ..], []) if hashes.is_sorted_by(|a, b| a < b) => {
                Ok(ErasedIds { salt: *salt, hashes: hashes.to_vec() })
            }
            _ => Err(section.malformed("the list of erased ids")),
        }
    }
}
