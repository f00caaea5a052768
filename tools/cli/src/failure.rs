//! Why a command failed, and the exit code that says so.

use std::io;
use std::process::ExitCode;

use stepdex::Error;

use crate::{interrupt, output};

pub type Result<T = (), E = Failure> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error(transparent)]
    Library(#[from] Error),
    /// Every other I/O error is an [`Error::Io`], which names its path.
    #[error("cannot write the output: {0}")]
    Output(#[from] io::Error),
    #[error("{0}")]
    Usage(String),
    #[error("--strict turns warnings into errors: {}", .0.join("; "))]
    Strict(Vec<String>),
    #[error("{0}")]
    Other(String),
}

impl Failure {
    /// The word for this failure in a JSON error.
    pub fn code(&self) -> &'static str {
        match self {
            Failure::Library(error) => error.code(),
            Failure::Output(_) | Failure::Other(_) => "io",
            Failure::Usage(_) => "query",
            Failure::Strict(_) => "warning",
        }
    }

    /// Says what went wrong, unless the user made it happen.
    pub fn report(self) -> ExitCode {
        let code = match &self {
            Failure::Output(error) | Failure::Library(Error::Io { error, .. })
                if error.kind() == io::ErrorKind::BrokenPipe =>
            {
                return ExitCode::SUCCESS;
            }
            Failure::Library(Error::Cancelled) => return ExitCode::from(interrupt::EXIT_CODE),
            Failure::Library(Error::Query(_)) | Failure::Usage(_) => 2,
            _ => 1,
        };
        output::error(&self.to_string());
        ExitCode::from(code)
    }
}
