//! What happens around the handlers.

use std::sync::Arc;

use axum::extract::{MatchedPath, Request, State};
use axum::http::header::{CACHE_CONTROL, CONTENT_SECURITY_POLICY, X_CONTENT_TYPE_OPTIONS};
use axum::http::{HeaderName, HeaderValue, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use stepdex::Error;

use super::Service;
use crate::failure::{Failure, Result};

/// The page runs its own files only, and the browser refuses to turn any string into markup.
const POLICY: &str = "default-src 'self'; base-uri 'none'; form-action 'none'; \
                      frame-ancestors 'none'; require-trusted-types-for 'script'";

const HEADERS: [(HeaderName, &str); 3] = [
    (CONTENT_SECURITY_POLICY, POLICY),
    (X_CONTENT_TYPE_OPTIONS, "nosniff"),
    (CACHE_CONTROL, "no-store"),
];

/// Checks the host, limits the time and counts the request.
pub async fn every_request(
    State(service): State<Arc<Service>>,
    request: Request,
    next: Next,
) -> Response {
    // Never the path as it was sent, which would let clients add labels without end.
    let route = request.extensions().get::<MatchedPath>().cloned();
    let mut timed = service.metrics.time(route.as_ref().map_or("page", MatchedPath::as_str));

    let mut response = in_time(&service, request, next).await.into_response();
    let headers = HEADERS.map(|(name, value)| (name, HeaderValue::from_static(value)));
    response.headers_mut().extend(headers);
    timed.status = Some(response.status());
    response
}

async fn in_time(service: &Service, request: Request, next: Next) -> Result<Response> {
    service.access.check_host(request.headers())?;
    let limit = service.options.timeout;
    tokio::time::timeout(limit.into(), next.run(request)).await.map_err(|_| {
        let why = format!("the request went over the limit of {limit}; narrow the query");
        Failure::new(StatusCode::GATEWAY_TIMEOUT, Error::Deadline.code(), why)
    })
}

/// Guards what tells of the index. The page itself does not, so a link on any site may lead to it.
pub async fn private(
    State(service): State<Arc<Service>>,
    request: Request,
    next: Next,
) -> Result<Response> {
    service.access.check_origin(request.headers())?;
    service.access.check_token(request.headers())?;
    Ok(next.run(request).await)
}
