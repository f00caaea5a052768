//! `POST /v1/query`.

use std::sync::Arc;

use axum::body::{Body, Bytes, HttpBody, to_bytes};
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::Response;
use serde::Deserialize;
use stepdex::{Error, Query};

use super::{Parameters, Service};
use crate::failure::{Failure, Result};
use crate::limits::MAX_BODY_BYTES;
use crate::list::List;
use crate::reply::Format;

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

        let mut list = List::new(reply, limit);
        let mut refusal = None;
        let outcome = service.snapshots.backend.query(index, &query, control, &mut |rows| {
            refusal = refusal.take().or_else(|| list.push(rows).err());
            if refusal.is_some() || list.is_cut() { Err(Error::Cancelled) } else { Ok(()) }
        });
        match refusal {
            Some(refusal) => Err(refusal),
            None if list.is_cut() => list.finish_alone(&index.warnings_of(&query, control)?),
            None => list.finish(outcome?),
        }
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
