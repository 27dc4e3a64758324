//! The bodies of requests and replies.

use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, HttpBody};
use axum::extract::{FromRequest, Request};
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use http_body_util::{BodyExt, LengthLimitError, Limited};
use hyper::StatusCode;
use hyper::header::{CONTENT_TYPE, HeaderValue};
use secbed_credentials_protocol::{Reason, Refusal, padded};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::time::timeout;

/// Above a showing of 50 attributes of 1 KiB, or of 8 predicates.
const MAX_BODY: usize = 128 * 1024;
/// The wait for a handshake, for a request's head, and for its body.
pub const READ_TIMEOUT: Duration = Duration::from_secs(10);

/// A JSON body. Unlike axum's own, it is read under a deadline and written with padding.
pub struct Json<T>(pub T);

/// A [`Refusal`] as a reply. It carries the refusal as an extension too, for the server to log.
pub struct Refused(pub Refusal);

/// A handler's outcome as a reply.
pub(crate) fn reply<T>(outcome: Result<T, Refusal>) -> Result<Json<T>, Refused> {
    outcome.map(Json).map_err(Refused)
}

impl<T: DeserializeOwned, State: Sync> FromRequest<State> for Json<T> {
    type Rejection = Refused;

    async fn from_request(request: Request, _: &State) -> Result<Self, Refused> {
        let body = read(request.into_body()).await.map_err(Refused)?;
        reply(serde_json::from_slice(&body).map_err(|error| Reason::Malformed.because(error)))
    }
}

impl<T: Serialize> IntoResponse for Json<T> {
    fn into_response(self) -> Response {
        let Ok(text) = padded(&self.0) else {
            return StatusCode::INTERNAL_SERVER_ERROR.into_response();
        };
        let mut response = Response::new(text.into());
        (response.headers_mut()).insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        response
    }
}

impl IntoResponse for Refused {
    fn into_response(self) -> Response {
        let status = StatusCode::from_u16(self.0.reason.status()).unwrap_or(StatusCode::FORBIDDEN);
        let mut response = (status, Json(&self.0)).into_response();
        response.extensions_mut().insert(Arc::new(self.0));
        response
    }
}

async fn read(body: Body) -> Result<Bytes, Refusal> {
    let too_large =
        || Reason::TooLarge.because(format_args!("a body has at most {MAX_BODY} bytes"));
    if body.size_hint().lower() > MAX_BODY as u64 {
        return Err(too_large());
    }
    match timeout(READ_TIMEOUT, Limited::new(body, MAX_BODY).collect()).await {
        Ok(Ok(body)) => Ok(body.to_bytes()),
        Ok(Err(error)) if error.is::<LengthLimitError>() => Err(too_large()),
        Ok(Err(error)) => Err(Reason::Malformed.because(error)),
        Err(_) => Err(Reason::Timeout.because("the body did not arrive in time")),
    }
}
