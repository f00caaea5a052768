//! What the index holds: its columns, their values, its definitions and its users.

use std::str::FromStr;
use std::sync::Arc;

use axum::extract::State;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use serde::{Deserialize, Serialize};
use serde_json::json;
use stepdex::{
    Count, Definitions, Duration, Error, Expression, IdKind, Profile, Timestamp, UserId, Zone,
};

use super::{Parameters, Service};
use crate::failure::{Failure, Result};
use crate::limits::{MAX_COMPLETIONS, MAX_PROFILE_EVENTS};
use crate::reply::{Format, JSON};

const DEFAULT_COMPLETIONS: usize = 20;

pub async fn columns(State(service): State<Arc<Service>>) -> Result<Response> {
    let reply = service.reply(Format::Json, |service, index, _, reply| {
        let (outline, zone) = (index.outline(), service.zone(index)?);
        let shown = |time: Option<Timestamp>| time.map(|time| zone.format(time));
        let (definitions, properties) = (index.definitions()?, index.column_names()?);
        reply.json(&json!({
            "index": service.options.location,
            "generation": index.generation(),
            "events": outline.events,
            "first": shown(outline.first),
            "last": shown(outline.last),
            "tz": zone,
            "columns": Vec::from_iter(["event"].into_iter().chain(properties)),
            "tags": outline.tags,
            "audiences": Vec::from_iter(definitions.audiences().map(|(name, _)| name)),
        }))
    });
    reply.await
}

pub async fn definitions(State(service): State<Arc<Service>>) -> Result<Response> {
    service.reply(Format::Json, |_, index, _, reply| reply.json(index.definitions()?)).await
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Wanted {
    column: String,
    #[serde(default)]
    prefix: String,
    limit: Option<usize>,
}

pub async fn values(
    State(service): State<Arc<Service>>,
    wanted: Parameters<Wanted>,
) -> Result<Response> {
    let Wanted { column, prefix, limit } = wanted?.0;
    let limit = limit.unwrap_or(DEFAULT_COMPLETIONS);
    if limit > MAX_COMPLETIONS {
        return Err(Failure::bad_request(format!("`limit` is at most {MAX_COMPLETIONS}")));
    }
    let reply = service.reply(Format::Json, move |_, index, control, reply| {
        reply.json(&json!({"values": index.complete(&column, &prefix, limit, control)?}))
    });
    reply.await
}

/// The id is no part of the path, where clients would rewrite one such as `..`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Who {
    id: String,
    #[serde(default)]
    anonymous: bool,
    #[serde(default)]
    raw: bool,
    #[serde(rename = "where")]
    filter: Option<String>,
    gap: Option<String>,
    tz: Option<String>,
    #[serde(default)]
    format: Format,
}

#[derive(Serialize)]
struct Warned<'a> {
    #[serde(flatten)]
    profile: &'a Profile,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    warnings: Vec<String>,
}

pub async fn user(State(service): State<Arc<Service>>, who: Parameters<Who>) -> Result<Response> {
    let Who { id, anonymous, raw, filter, gap, tz, format } = who?.0;
    let filter: Option<Expression> = parsed("where", filter)?;
    let (gap, tz): (Option<Duration>, Option<Zone>) = (parsed("gap", gap)?, parsed("tz", tz)?);
    let reply = service.reply(format, move |service, index, control, reply| {
        let index = if raw { &index.with_definitions(&Definitions::default())? } else { index };
        let index = index.in_zone(&tz.clone().map_or_else(|| service.zone(index), Ok)?);
        let unknown = || Failure::not_found(format!("there is no user {id:?}"));
        let of_kind = |kind| {
            let id = UserId { kind, text: id.clone() };
            index.profile_where(&id, filter.as_ref(), gap, MAX_PROFILE_EVENTS + 1, control)
        };
        let user = if anonymous { None } else { of_kind(IdKind::User)? };
        let profile = match user {
            Some(user) => user,
            None => of_kind(IdKind::Device)?.ok_or_else(unknown)?,
        };
        if profile.events.len() > MAX_PROFILE_EVENTS {
            return Err(Failure::too_large(format!(
                "this user is over the limit of {MAX_PROFILE_EVENTS} events; use `stepdex user`"
            )));
        }
        let warnings = filter.clone().map(|filter| {
            let mut count = Count::default();
            count.scope.filter = Some(filter);
            index.warnings_of(&count.into(), control)
        });
        let warnings = warnings.transpose()?.unwrap_or_default();
        reply.warnings = warnings.len();
        match format {
            Format::Json => reply.json(&Warned { profile: &profile, warnings }),
            Format::Csv => reply.csv(&profile.table()),
        }
    });
    reply.await
}

/// A parameter's value. serde would name neither the field nor the fault in a way that a form can show.
fn parsed<T: FromStr<Err = Error>>(field: &str, text: Option<String>) -> Result<Option<T>> {
    Ok(text.map(|it| it.parse()).transpose().map_err(|fault| Error::in_field(field, fault))?)
}

/// Needs neither a token nor a worker, so it says only whether the index can be opened.
pub async fn health(State(service): State<Arc<Service>>) -> Result<impl IntoResponse> {
    let look = tokio::task::spawn_blocking(move || service.snapshots.check());
    let Ok(Ok(())) = look.await else {
        let why = "the index cannot be opened; `stepdex inspect` says why";
        return Err(Failure::new(StatusCode::SERVICE_UNAVAILABLE, "unhealthy", why));
    };
    Ok(([(CONTENT_TYPE, JSON)], r#"{"status":"ok"}"#))
}
