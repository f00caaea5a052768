//! Where results and messages go.

mod answer;
mod file;
mod messages;
mod rows;
mod screen;

use std::borrow::Cow;
use std::io::{self, BufWriter, IsTerminal, Write};

use clap::{Args, ValueEnum};
use serde::Serialize;
use stepdex_ingest::CsvRecords;

pub use answer::Printing;
pub use file::{is_terminal, write_file};
pub use messages::{Messages, error};
pub use rows::RowStream;
pub use screen::{Screened, printable};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
pub enum Format {
    #[default]
    Table,
    Json,
    Csv,
}

#[derive(Args, Clone, Copy, Default)]
#[command(next_help_heading = "Output")]
pub struct OutputFlags {
    /// How to print the result
    #[arg(long, value_enum, default_value_t)]
    pub format: Format,

    /// In CSV, put ' before text that a spreadsheet would run as a formula
    #[arg(long)]
    pub guard_formulas: bool,
}

impl OutputFlags {
    fn csv<'t, R>(self, records: impl IntoIterator<Item = R>) -> io::Result<Vec<u8>>
    where
        R: IntoIterator<Item: Into<Cow<'t, str>>>,
    {
        let mut text = CsvRecords::new(self.guard_formulas);
        for record in records {
            text.push(&mut record.into_iter().map(Into::into))?;
        }
        text.finish()
    }
}

/// Buffered standard output. Flush it, or an error in the last write goes unseen.
pub struct Output {
    pub flags: OutputFlags,
    /// The terminal's width, if the output is one.
    pub terminal: Option<usize>,
    writer: BufWriter<Box<dyn Write + Send>>,
}

impl Output {
    pub fn new(flags: OutputFlags) -> Output {
        let stdout = io::stdout();
        let terminal = stdout.is_terminal().then(|| console::Term::stdout().size().1.into());
        // A table escapes its own cells, since it must measure them and has colours to keep.
        let writer: Box<dyn Write + Send> = if terminal.is_some() && flags.format != Format::Table {
            Box::new(Screened::new(stdout))
        } else {
            Box::new(stdout)
        };
        Output { flags, terminal, writer: BufWriter::with_capacity(1 << 16, writer) }
    }

    pub fn json() -> Output {
        Output::new(OutputFlags { format: Format::Json, ..OutputFlags::default() })
    }

    /// Writes `value` as one line of JSON.
    pub fn json_line(&mut self, value: &impl Serialize) -> io::Result<()> {
        serde_json::to_writer(&mut self.writer, value)?;
        writeln!(self.writer)
    }

    /// Writes records of CSV.
    pub fn csv<'t, R>(&mut self, records: impl IntoIterator<Item = R>) -> io::Result<()>
    where
        R: IntoIterator<Item: Into<Cow<'t, str>>>,
    {
        // Going through memory keeps a closed pipe from being wrapped in the csv crate's error.
        self.writer.write_all(&self.flags.csv(records)?)
    }
}

impl Write for Output {
    #[inline]
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.writer.write(bytes)
    }

    #[inline]
    fn write_all(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.writer.write_all(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.writer.flush()
    }
}
