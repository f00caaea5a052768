//! What a decoder is given: the checked options, and the input at hand.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::sync::{Arc, Mutex, PoisonError};

use encoding_rs::{Encoding, UTF_8};
use stepdex::{Error, Result};
use twox_hash::XxHash3_128;

use super::Selection;
use crate::InputOptions;
use crate::input::stem_and_extension;
use crate::message::{counted, quoted};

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

fn find_encoding(label: &str) -> Result<&'static Encoding> {
    Encoding::for_label_no_replacement(label.as_bytes()).ok_or_else(|| {
        Error::Query(format!(
            "--encoding {} is not known; use a name such as utf-8, utf-16le, windows-1252, gbk, \
             big5, shift_jis or euc-kr",
            quoted(label)
        ))
    })
}

/// What decoding needs to know of the input at hand.
pub(crate) struct Context<'a> {
    pub settings: &'a Settings,
    pub file: Arc<str>,
    pub input: usize,
    pub partitions: Vec<(String, String)>,
    pub warnings: &'a FileWarnings,
    /// Set for a file that was found in a directory, since Spark and Hive jobs often leave empty
    /// ones.
    pub may_be_empty: bool,
}

impl Context<'_> {
    pub fn error(&self, fact: impl std::fmt::Display) -> Error {
        Error::Input(format!("{}: {fact}", self.file))
    }

    pub fn warn(&self, warning: &str) {
        self.warnings.add(self.input, self.file.clone(), warning);
    }

    pub fn warn_empty(&self) {
        if !self.may_be_empty {
            self.warn("the file is empty");
        }
    }

    pub fn refuse(&self, foreign: Option<(&str, &str)>) -> Result<()> {
        foreign.map_or(Ok(()), |(what, remedy)| {
            Err(self.error(format!("this is {what}, which is not read; {remedy}")))
        })
    }

    pub fn io_error(&self, error: io::Error) -> Error {
        match error.kind() {
            io::ErrorKind::InvalidData => self.error(error),
            io::ErrorKind::FileTooLarge if error.raw_os_error().is_none() => self.error(error),
            _ => Error::io(&self.file, error),
        }
    }

    /// The seed for hashes of content. It depends on the partitions, since the same rows in another
    /// partition are different events. So are those of another file, if it names them.
    pub fn seed(&self) -> u64 {
        let parts = self.partitions.iter().flat_map(|(name, value)| [name, value]);
        let event = self.settings.options.event_from_file.then(|| stem_and_extension(&self.file).0);
        let parts = parts.map(String::as_str).chain(event);
        parts.fold(0, |seed, part| XxHash3_128::oneshot_with_seed(seed, part.as_bytes()) as u64)
    }
}

/// Warnings about whole files. A table may have thousands of files that are alike, so each warning
/// is kept once, with the first file that it is about and the number of others.
#[derive(Default)]
pub(crate) struct FileWarnings(Mutex<BTreeMap<String, Files>>);

/// The name of each, after the position of its input.
type Files = BTreeSet<(usize, Arc<str>)>;

impl FileWarnings {
    /// Decoders may call this in any order, and for one file more than once.
    pub fn add(&self, input: usize, file: Arc<str>, warning: &str) {
        let mut warnings = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        warnings.entry(warning.to_owned()).or_default().insert((input, file));
    }

    pub fn into_sentences(self) -> Vec<String> {
        let warnings = self.0.into_inner().unwrap_or_else(PoisonError::into_inner);
        let sentence = |(warning, files): (String, Files)| {
            let (_, file) = files.first()?;
            Some(match files.len() as u64 - 1 {
                0 => format!("{file}: {warning}"),
                others => format!("{file} and {}: {warning}", counted(others, "other")),
            })
        };
        warnings.into_iter().filter_map(sentence).collect()
    }
}
