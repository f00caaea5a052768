//! Reads event logs in their usual formats into stepdex, and writes them back out.
//!
//! A [`Reader`] turns any [`Input`] into the [`stepdex::EventBatch`]es that a writer takes. A
//! [`TagReader`] does the same for tags, and an [`IdMap`] for links. An [`Exporter`] writes events.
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
//!
//! It makes the same promise of compatibility as `stepdex`. The feature `clap` exists for the
//! `stepdex` command, and is no part of the API.

mod arrow;
mod events;
mod export;
mod formats;
mod input;
pub mod limits;
mod links;
mod message;
mod numbers;
mod options;
mod panics;
mod placeholders;
mod presets;
mod roles;
mod rows;
mod survey;
mod table;
mod tags;
mod time;
mod value_checks;

pub use events::{Reader, Report};
#[doc(hidden)]
pub use export::{ArrowEvents, CsvRecords, tags_as_csv, tags_as_jsonl};
pub use export::{ExportColumn, ExportFormat, ExportStyle, Exporter};
pub use input::Input;
#[doc(hidden)]
pub use input::Tree;
pub use links::IdMap;
pub use options::{BadRows, Delimiter, InputFormat, InputOptions, Preset, Quotes};
#[doc(hidden)]
pub use panics::hide_caught_panics;
#[doc(hidden)]
pub use presets::PresetFlags;
#[doc(hidden)]
pub use stepdex::may_be_formula;
#[doc(hidden)]
pub use survey::Survey;
pub use table::Progress;
pub use tags::{TagLayout, TagReader, TagReport};
