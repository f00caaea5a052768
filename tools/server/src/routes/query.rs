//! `POST /v1/query`.

use std::sync::Arc;

use axum::body::{Body, Bytes, HttpBody, to_bytes};
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::Response;
use serde::{Deserialize, Serialize};
use stepdex::{Answer, Error, Query, Table};

use super::{Parameters, Service};
use crate::failure::{Failure, Result};
use crate::limits::MAX_BODY_BYTES;
use crate::reply::{Format, Reply};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Shape {
    #[serde(default)]
    format: Format,
    limit: Option<usize>,
}

pub async fn answer(
    State(service): State<Arc<Service>>,
    shape: Parameters<Shape>,
    body: Body,
) -> Result<Response> {
    let Shape { format, limit } = shape?.0;
    let document = read(body).await?;
    let reply = service.reply(format, move |service, index, control, reply| {
        let mut query = parse(&document)?;
        let tz = &mut query.scope_mut().tz;
        *tz = tz.take().or_else(|| service.options.zone.clone());
        if limit.is_some() && !query.is_list() {
            return Err(Failure::bad_request("`limit` cuts a list; for groups, use `top`"));
        }

        let mut list = List { reply, limit: limit.unwrap_or(usize::MAX), kept: 0, left_off: 0 };
        let mut refusal = None;
        let answer = service.snapshots.backend.query(index, &query, control, &mut |rows| {
            refusal = list.push(rows).err();
            if refusal.is_some() { Err(Error::Cancelled) } else { Ok(()) }
        });
        list.finish(answer.map_err(|error| refusal.unwrap_or_else(|| error.into()))?)
    });
    reply.await
}

async fn read(body: Body) -> Result<Bytes> {
    let too_large = || {
        let why = format!("the body must arrive whole, within the limit of {MAX_BODY_BYTES} bytes");
        Failure::new(StatusCode::PAYLOAD_TOO_LARGE, "body_too_large", why)
    };
    if body.size_hint().lower() > MAX_BODY_BYTES as u64 {
        return Err(too_large());
    }
    to_bytes(body, MAX_BODY_BYTES).await.map_err(|_| too_large())
}

fn parse(document: &[u8]) -> Result<Query> {
    let text = str::from_utf8(document)
        .map_err(|_| Failure::bad_request("the document is not UTF-8; save it as that"))?;
    Ok(Query::from_json(text.trim_start_matches('\u{feff}'))?)
}

/// Writes a list's rows as they are found, so that one that is too large is refused early.
struct List<'a> {
    reply: &'a mut Reply,
    limit: usize,
    kept: usize,
    left_off: usize,
}

impl List<'_> {
    const OPENING: &'static str = r#"{"rows":["#;

    fn push(&mut self, mut table: Table) -> Result<()> {
        let found = table.rows.len();
        table.rows.truncate(self.limit - self.kept);
        match self.reply.format {
            Format::Csv => self.reply.csv(&table)?,
            Format::Json => {
                for (number, record) in (self.kept..).zip(table.records()) {
                    self.reply.raw(if number == 0 { List::OPENING } else { "," })?;
                    self.reply.json(&record)?;
                }
            }
        }
        self.kept += table.rows.len();
        self.left_off += found - table.rows.len();
        Ok(())
    }

    fn finish(mut self, mut answer: Answer) -> Result<()> {
        #[derive(Serialize)]
        struct Rest {
            rows_left_off: usize,
            #[serde(flatten)]
            answer: Answer,
        }
        match (answer.rows.take(), self.reply.format) {
            (None, Format::Json) => self.reply.json(&answer),
            (None, Format::Csv) => self.reply.csv(&answer.table()),
            (Some(rows), Format::Csv) => self.push(rows),
            (Some(rows), Format::Json) => {
                self.push(rows)?;
                let rest = serde_json::to_string(&Rest { rows_left_off: self.left_off, answer })
                    .expect("an answer is text, numbers and lists");
                let opening = if self.kept == 0 { List::OPENING } else { "" };
                [opening, "],", &rest[1..]].into_iter().try_for_each(|text| self.reply.raw(text))
            }
        }
    }
}
