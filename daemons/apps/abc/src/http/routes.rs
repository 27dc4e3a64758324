//! From a request to its handler, and from the handler's outcome to a reply.
//!
//! Handlers are plain functions of a whole body. A verification can take as little as 0.1 ms, and
//! beside that a framework's layers, extractors and boxed futures would be a large part of a showing.

use std::net::IpAddr;
use std::sync::LazyLock;

use bytes::Bytes;
use http_body_util::Full;
use hyper::header::{ALLOW, CONTENT_TYPE, HeaderValue};
use hyper::{Method, StatusCode};
use prometheus::{IntCounterVec, register_int_counter_vec};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::api::{Reason, Refusal};

/// Most replies fit, so they are written without growing.
const REPLY_CAPACITY: usize = 512;

pub static REFUSED: LazyLock<IntCounterVec> = LazyLock::new(|| {
    register_int_counter_vec!("abc_refused_total", "Requests refused", &["reason"])
        .expect("registered once")
});

pub type Response = hyper::Response<Full<Bytes>>;
type Handler = Box<dyn Fn(&Call<'_>) -> Response + Send + Sync>;

/// One request.
pub struct Call<'a> {
    pub peer: IpAddr,
    pub body: &'a [u8],
}

/// A daemon's API. Each path has one method.
#[derive(Default)]
pub struct Routes(Vec<(&'static str, Method, Handler)>);

impl Call<'_> {
    pub fn json<T: DeserializeOwned>(&self) -> Result<T, Refusal> {
        serde_json::from_slice(self.body).map_err(|error| Reason::Malformed.because(error))
    }
}

impl Routes {
    /// Serves `path` with `handler`, which is given `state` and whose value is sent as JSON.
    pub fn add<State: Clone + Send + Sync + 'static, T: Serialize>(
        mut self,
        method: Method,
        path: &'static str,
        state: &State,
        handler: impl Fn(&State, &Call<'_>) -> Result<T, Refusal> + Send + Sync + 'static,
    ) -> Self {
        let state = state.clone();
        let answer = move |call: &Call<'_>| match handler(&state, call) {
            Ok(value) => json(StatusCode::OK, &value),
            Err(refusal) => refuse(&refusal),
        };
        self.0.push((path, method, Box::new(answer)));
        self
    }

    pub fn answer(&self, method: &Method, path: &str, call: &Call<'_>) -> Response {
        let Some((_, wanted, handler)) = self.0.iter().find(|route| route.0 == path) else {
            return empty(StatusCode::NOT_FOUND);
        };
        if method == wanted || (method, wanted) == (&Method::HEAD, &Method::GET) {
            return handler(call);
        }
        let mut response = empty(StatusCode::METHOD_NOT_ALLOWED);
        if let Ok(allowed) = HeaderValue::from_str(wanted.as_str()) {
            response.headers_mut().insert(ALLOW, allowed);
        }
        response
    }
}

pub fn refuse(refusal: &Refusal) -> Response {
    REFUSED
        .with_label_values(&[refusal.reason.to_string()])
        .inc();
    json(refusal.reason.status(), refusal)
}

fn json(status: StatusCode, value: &impl Serialize) -> Response {
    let mut text = Vec::with_capacity(REPLY_CAPACITY);
    if serde_json::to_writer(&mut text, value).is_err() {
        return empty(StatusCode::INTERNAL_SERVER_ERROR);
    }
    let mut response = empty(status);
    *response.body_mut() = text.into();
    (response.headers_mut()).insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    response
}

fn empty(status: StatusCode) -> Response {
    let mut response = Response::default();
    *response.status_mut() = status;
    response
}
