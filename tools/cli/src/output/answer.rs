//! Runs a query, and prints its answer in the format that was asked for.

use std::borrow::Cow;
use std::io::Write;

use serde_json::Value;
use stepdex::{Control, Index, KeySpec, Order, Query};

use super::{Format, Messages, Output, RowStream};
use crate::failure::Result;
use crate::render;

pub struct Printing<'a> {
    /// The query's name, if it is a report.
    pub report: Option<&'a str>,
    /// How many series in time a table may show.
    pub max_series: Option<usize>,
    /// The arguments that name the index, for the commands that a table suggests.
    pub source: Vec<String>,
    pub messages: Messages,
}

impl Printing<'_> {
    pub fn answer(
        self,
        out: &mut Output,
        index: &Index,
        query: &Query,
        control: &Control,
    ) -> Result {
        let Printing { report, max_series, source, messages } = self;
        let query = &*if out.flags.format == Format::Table {
            for_table(query)?
        } else {
            Cow::Borrowed(query)
        };
        let mut rows = RowStream::default();
        let mut answer = rows.answer(out, index, query, control)?;
        messages.refuse_if_strict(&answer.warnings)?;
        match out.flags.format {
            Format::Json => match report.map(Value::from) {
                Some(name) => {
                    rows.end_json(out, &format!(r#"{{"report":{name},{}"#, &answer.to_json()[1..]))?
                }
                None => rows.end_answer(out, &answer)?,
            },
            Format::Csv => {
                if let Some(filter) = &answer.standing_where {
                    messages.note(&format!("the standing filter applied: {filter}"));
                }
                if !query.is_list() {
                    if matches!(query, Query::Funnel(it) if it.order == Order::Unordered) {
                        messages
                            .note("row k counts users with any k steps, whatever its label says");
                    }
                    rows.write(out, &answer.table())?;
                }
            }
            Format::Table => {
                if rows.is_started() {
                    writeln!(out)?;
                }
                let left_off = max_series.map(|most| render::keep_series(&mut answer, most));
                render::answer(out, query, &answer, &source)?;
                if let Some(count @ 1..) = left_off {
                    let note = format!("{count} smaller series left off; --top 0 shows all.");
                    render::footnote(out, &note)?;
                }
                // The answer stands even if no time or memory is left for this.
                if let Ok(count @ 1..) = index.shared_ids(query, control) {
                    let note = format!(
                        "Shared by a user and a device, and taken as one value: {}. \
                         --audience 'not anonymous' leaves out devices.",
                        render::number::counted(count, "id")
                    );
                    render::footnote(out, &note)?;
                }
            }
        }
        out.flush()?;
        messages.warn(&answer.warnings)
    }
}

/// A table of matches is for reading, so it also shows the events of each.
fn for_table(query: &Query) -> Result<Cow<'_, Query>> {
    let (names, mut shown): (KeySpec, _) = ("event_names".parse()?, Cow::Borrowed(query));
    if query.is_list()
        && !query.with().contains(&names)
        && let Query::Match(search) = shown.to_mut()
    {
        search.with.push(names);
    }
    Ok(shown)
}
