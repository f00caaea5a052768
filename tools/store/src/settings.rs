//! What the environment says about the store and the cache.

use std::collections::BTreeMap;
use std::env;
use std::fmt::Display;
use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use bytesize::ByteSize;
use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey};
use object_store::{ClientConfigKey, RetryConfig};
use stepdex::{Error, Result};

use crate::cache::Cache;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);
const DEFAULT_CACHE_SIZE: ByteSize = ByteSize::gib(10);

/// All that a client is made from. It holds secrets, so it is not `Debug`.
#[derive(PartialEq, Eq)]
pub(crate) struct StoreSettings {
    pub bucket: String,
    pub timeout: Duration,
    retries: Option<usize>,
    /// The `AWS_` variables, with their names in lower case.
    aws: BTreeMap<String, String>,
}

impl StoreSettings {
    pub fn from_env(bucket: &str) -> Result<StoreSettings> {
        let aws = env::vars_os()
            .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
            .filter(|(name, value)| name.starts_with("AWS_") && !value.is_empty())
            .map(|(name, value)| (name.to_ascii_lowercase(), value));
        let timeout = parsed::<stepdex::Duration>("STEPDEX_S3_TIMEOUT")?;
        let settings = StoreSettings {
            bucket: bucket.to_owned(),
            timeout: timeout.map_or(DEFAULT_TIMEOUT, Duration::from),
            retries: parsed("STEPDEX_S3_RETRIES")?,
            aws: aws.collect(),
        };
        let is_web = |url: reqwest::Url| ["http", "https"].contains(&url.scheme());
        match settings.endpoint() {
            Some(endpoint) if !endpoint.parse().is_ok_and(is_web) => Err(Error::Query(format!(
                "the S3 endpoint {endpoint:?} is not a URL that starts with http:// or https://"
            ))),
            _ => Ok(settings),
        }
    }

    /// None for Amazon's own.
    pub fn endpoint(&self) -> Option<&str> {
        let names = ["aws_endpoint_url_s3", "aws_endpoint_url", "aws_endpoint"];
        names.into_iter().find_map(|name| self.aws.get(name)).map(String::as_str)
    }

    pub fn retry(&self) -> RetryConfig {
        let usual = RetryConfig::default();
        RetryConfig { max_retries: self.retries.unwrap_or(usual.max_retries), ..usual }
    }

    /// A builder of clients whose requests may each take `timeout`.
    pub fn builder(&self, timeout: Duration) -> AmazonS3Builder {
        let known = self.aws.iter().filter_map(|(name, value)| Some((name.parse().ok()?, value)));
        let timeout = format!("{}ms", timeout.as_millis());
        known
            .fold(AmazonS3Builder::new(), |builder, (key, value)| builder.with_config(key, value))
            .with_bucket_name(&self.bucket)
            .with_retry(self.retry())
            .with_config(AmazonS3ConfigKey::Client(ClientConfigKey::Timeout), timeout)
            .with_allow_http(self.endpoint().is_some_and(|url| url.starts_with("http://")))
            // Files go one at a time, and not every store has the bulk call.
            .with_disable_bulk_delete(true)
    }
}

pub(crate) fn cache() -> Result<Cache> {
    let path = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let caches = || path("XDG_CACHE_HOME").or_else(|| Some(env::home_dir()?.join(".cache")));
    let directory = path("STEPDEX_CACHE_DIR").or_else(|| Some(caches()?.join("stepdex")));
    let directory = directory.ok_or_else(|| {
        Error::Query("there is no home directory for the cache; set STEPDEX_CACHE_DIR".to_owned())
    })?;
    let absolute =
        std::path::absolute(&directory).map_err(|e| Error::io(directory.display(), e))?;
    Ok(Cache::new(absolute, parsed("STEPDEX_CACHE_SIZE")?.unwrap_or(DEFAULT_CACHE_SIZE).as_u64()))
}

fn parsed<T: FromStr<Err: Display>>(name: &str) -> Result<Option<T>> {
    let value = env::var_os(name).filter(|value| !value.is_empty());
    let parsed = value.map(|value| value.to_string_lossy().trim().parse()).transpose();
    parsed.map_err(|why| Error::Query(format!("{name}: {why}")))
}
