//! Reads event logs in their usual formats into stepdex, and writes them back out.
//!
//! Reading has two layers. A [`Table`] turns any [`Input`] into [`Rows`] of named text that know
//! their file and line. A [`Reader`] gives those columns their roles and reads the times, which
//! makes the [`stepdex::EventBatch`]es that a writer takes.
//!
//! ```
//! use stepdex_ingest::{Input, InputOptions, Reader};
//!
//! let log = "user,time,event\nann,2026-01-11 09:00,home\nann,2026-01-11 09:02,pay\n";
//! let input = Input::stream("shop.csv", move || Ok(log.as_bytes()));
//! let mut events = 0;
//! let report = Reader::new(vec![input], InputOptions::default())?.read(
//!     |batch| {
//!         events += batch.times().len();
//!         Ok(())
//!     },
//!     |_progress| {},
//! )?;
//! assert_eq!((events, report.rows_rejected), (2, 0));
//! # Ok::<(), stepdex::Error>(())
//! ```
//!
//! Input is decoded on other threads than the caller's, a few batches ahead, so memory does not
//! grow with the input. Batches come in input order and do not depend on the number of threads.

mod events;
mod export;
mod formats;
mod input;
pub mod limits;
mod links;
mod message;
mod numbers;
mod options;
mod table;
mod tags;
mod time;

pub use events::{Reader, Report};
pub use export::{
    ArrowEvents, ExportColumn, ExportFormat, ExportStyle, Exporter, ValueKind, may_be_formula,
};
pub use input::Input;
pub use links::IdMap;
pub use options::{BadRows, Delimiter, InputFormat, InputOptions, Quotes};
pub use table::{Place, Progress, RowSink, Rows, Table, TableReport};
pub use tags::{TagLayout, TagReader, TagReport};
