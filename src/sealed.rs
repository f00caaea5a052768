//! Values that travel between processes of one release, as JSON and then a checksum.

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::format::manifest::to_json;
use crate::{Error, Result};

const RELEASE: &str = env!("CARGO_PKG_VERSION");

pub(crate) fn seal(value: &impl Serialize) -> Vec<u8> {
    let mut bytes = to_json(value);
    bytes.extend(checksum(&bytes));
    bytes
}

/// `noun` names the value in an error.
pub(crate) fn unseal<T: DeserializeOwned>(bytes: &[u8], noun: &str) -> Result<T> {
    let intact = bytes.split_last_chunk().filter(|(json, sum)| checksum(json) == **sum);
    intact.and_then(|(json, _)| serde_json::from_slice(json).ok()).ok_or_else(|| {
        Error::Input(format!(
            "{noun} is damaged, or is not from stepdex {RELEASE}; run one release on every machine"
        ))
    })
}

fn checksum(json: &[u8]) -> [u8; 4] {
    let mut crc = crc32fast::Hasher::new();
    crc.update(RELEASE.as_bytes());
    crc.update(json);
    crc.finalize().to_le_bytes()
}
