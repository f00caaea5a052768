//! Takes a file apart and puts it together again with sound checksums, as `format-spec.md` has it.

use std::collections::BTreeMap;

use stepdex::Index;

pub const FOOTER_LEN: usize = 56;
pub const BLOCK_LEN: usize = 4096;
pub const NO_COLUMN: u32 = u32::MAX;
/// The place of the section that holds JSON.
pub const INFO: (u32, u32) = (NO_COLUMN, 0x402);
const ENTRY_LEN: usize = 24;

pub struct Container {
    /// By column and kind.
    pub sections: BTreeMap<(u32, u32), Vec<u8>>,
    footer: [u8; FOOTER_LEN],
}

impl Container {
    pub fn decode(file: &[u8]) -> Option<Container> {
        let footer = *file.last_chunk()?;
        let directory = file.get(number(&footer[..8])..number(&footer[8..16]))?;
        let section = |entry: &[u8; ENTRY_LEN]| {
            let place = (number(&entry[..4]) as u32, number(&entry[4..8]) as u32);
            let bytes = file.get(number(&entry[8..16])..)?.get(..number(&entry[16..]))?;
            Some((place, bytes.to_vec()))
        };
        let sections = directory.as_chunks().0.iter().map(section).collect::<Option<_>>()?;
        Some(Container { sections, footer })
    }

    pub fn encode(&self) -> Vec<u8> {
        let (mut file, mut directory) = (Index::MAGIC.to_vec(), Vec::<u8>::new());
        for (&(column, kind), bytes) in &self.sections {
            directory.extend([column, kind].map(u32::to_le_bytes).as_flattened());
            directory.extend([file.len(), bytes.len()].map(wide).as_flattened());
            file.extend(bytes);
        }
        let checksums = file.len() + directory.len();
        let footer = checksums + checksums.div_ceil(BLOCK_LEN) * 4;
        let offsets = [file.len(), checksums, footer + FOOTER_LEN].map(wide);
        file.extend(directory);
        file.resize(footer, 0);
        file.extend(offsets.as_flattened());
        file.extend(&self.footer[24..]);
        repair(&mut file);
        file
    }
}

/// Makes each checksum right, as far as the footer says where they are.
pub fn repair(file: &mut [u8]) {
    let Some((body, footer)) = file.split_last_chunk_mut::<FOOTER_LEN>() else { return };
    if let Some((blocks, checksums)) = body.split_at_mut_checked(number(&footer[8..16])) {
        let blocks = blocks.chunks(1 << number(&footer[38..40]).min(47));
        for ((block, bytes), checksum) in (0u32..).zip(blocks).zip(checksums.as_chunks_mut().0) {
            let mut hasher = crc32fast::Hasher::new();
            hasher.update(&block.to_le_bytes());
            hasher.update(bytes);
            *checksum = hasher.finalize().to_le_bytes();
        }
        footer[24..28].copy_from_slice(&crc32fast::hash(checksums).to_le_bytes());
    }
    let checksum = crc32fast::hash(&footer[..44]);
    footer[44..48].copy_from_slice(&checksum.to_le_bytes());
}

/// The CRC by which a manifest knows a file.
pub fn checksum(file: &[u8]) -> usize {
    file.last_chunk::<FOOTER_LEN>().map_or(0, |footer| number(&footer[44..48]))
}

/// A little-endian number of up to eight bytes.
pub fn number(bytes: &[u8]) -> usize {
    bytes.iter().rfold(0, |number, &byte| number << 8 | usize::from(byte))
}

fn wide(number: usize) -> [u8; 8] {
    (number as u64).to_le_bytes()
}
