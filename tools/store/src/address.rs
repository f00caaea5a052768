//! Where an object or a prefix is.

use std::fmt;
use std::io;
use std::sync::Arc;

use object_store::path::Path as Key;
use stepdex::{Error, Result};

use crate::client::Client;
use crate::settings::StoreSettings;

/// A key in a bucket, with the settings that were in force when it was named.
#[derive(Clone)]
pub(crate) struct Address {
    pub settings: Arc<StoreSettings>,
    pub key: Key,
}

impl Address {
    /// None for a local path.
    pub fn parse(location: &std::path::Path) -> Result<Option<Address>> {
        let Some((scheme, rest)) = split_scheme(location) else { return Ok(None) };
        let wrong = |why: String| Error::Query(format!("{}: {why}", location.display()));
        let (bucket, key) = bucket_and_key(scheme, rest).map_err(wrong)?;
        Ok(Some(Address { settings: Arc::new(StoreSettings::from_env(bucket)?), key }))
    }

    pub fn with_key(&self, key: Key) -> Address {
        Address { settings: self.settings.clone(), key }
    }

    pub fn client(&self) -> io::Result<Arc<Client>> {
        Client::shared(&self.settings)
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "s3://{}/{}", self.settings.bucket, self.key)
    }
}

/// A URL's scheme, and what follows `:/`. A single letter is a Windows drive.
pub(crate) fn split_scheme(location: &std::path::Path) -> Option<(&str, &str)> {
    let (scheme, rest) = location.to_str()?.split_once(":/")?;
    let is_scheme = scheme.len() > 1 && scheme.bytes().all(|byte| byte.is_ascii_alphanumeric());
    is_scheme.then_some((scheme, rest))
}

/// Keys are taken as they are spelled, without percent-decoding, as the AWS tools take them.
fn bucket_and_key<'a>(scheme: &str, rest: &'a str) -> Result<(&'a str, Key), String> {
    if !["s3", "s3a"].iter().any(|known| scheme.eq_ignore_ascii_case(known)) {
        return Err(
            "only s3:// URLs and plain paths are supported; mount any other store, or use \
                    its S3 interface"
                .to_owned(),
        );
    }
    let rest = rest.strip_prefix('/').ok_or("a URL starts with s3:// (pathlib drops a slash)")?;
    let (bucket, key) = rest.split_once('/').unwrap_or((rest, ""));
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b".-_".contains(&byte);
    if !bucket.starts_with(|c: char| c.is_ascii_alphanumeric()) || !bucket.bytes().all(is_plain) {
        return Err("s3:// must be followed by the name of a bucket".to_owned());
    }
    Ok((bucket, Key::parse(key).map_err(|error| error.to_string())?))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(location: &str) -> Option<Result<String, String>> {
        let (scheme, rest) = split_scheme(location.as_ref())?;
        Some(bucket_and_key(scheme, rest).map(|(bucket, key)| format!("{bucket} {key}")))
    }

    #[test]
    fn a_url_is_never_taken_for_a_directory() {
        for path in ["shop.idx", "C:/shop.idx", "./s3://a/b", "/logs/10:/a", "-"] {
            assert_eq!(read(path), None, "{path}");
        }
        for (url, parts) in [("s3://a", "a "), ("S3://a/b/", "a b"), ("s3a://a/t=1%3A", "a t=1%3A")]
        {
            assert_eq!(read(url), Some(Ok(parts.to_owned())));
        }
        for url in "hdfs://a/b s3:/a/b s3:// s3:///b s3://k:s@a/b s3://../b s3://a/../b".split(' ')
        {
            assert!(matches!(read(url), Some(Err(_))), "{url}");
        }
    }
}
