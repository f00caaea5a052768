//! The options, checked and ready for the formats to use.

use encoding_rs::{Encoding, UTF_8};
use stepdex::{Error, Result};

use super::Selection;
use crate::InputOptions;
use crate::message::quoted;

#[derive(Debug)]
pub(crate) struct Settings {
    pub options: InputOptions,
    pub selection: Selection,
    /// `None` for UTF-8.
    pub encoding: Option<&'static Encoding>,
}

impl Settings {
    pub fn new(options: InputOptions) -> Result<Settings> {
        let encoding = options.encoding.as_deref().map(find_encoding).transpose()?;
        let encoding = encoding.filter(|&encoding| encoding != UTF_8);
        Ok(Settings { selection: Selection::new(&options)?, encoding, options })
    }
}

/// Whether `text` stands for a missing value, given the texts of `--null`.
#[inline]
pub(crate) fn is_missing(text: &str, nulls: &[String]) -> bool {
    text.is_empty() || nulls.iter().any(|null| null == text)
}

fn find_encoding(label: &str) -> Result<&'static Encoding> {
    Encoding::for_label_no_replacement(label.as_bytes()).ok_or_else(|| {
        Error::Query(format!(
            "--encoding {} is not known; use a name such as utf-8, utf-16le, windows-1252, gbk, \
             big5, shift_jis or euc-kr",
            quoted(label)
        ))
    })
}
