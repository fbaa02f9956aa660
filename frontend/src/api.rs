//! Requests to the server. Paths are relative, so that the app works under any prefix.

use crate::lab::Lab;
use crate::site::{self, Answer};
use crate::ui::{Skeleton, failure_notice, remounted};
use crate::url::{Parameters, query};
use gloo_net::http::{Request, RequestBuilder, Response};
use leptos::prelude::*;
use leptos::task::spawn_local;
use routescope_shared::api::{Action, Outcome};
use routescope_shared::view::View;
use routescope_shared::wire::{self, WireError};
use serde::de::DeserializeOwned;
use std::{fmt, pin::Pin, sync::Arc};

#[derive(Clone, Debug, PartialEq)]
pub enum Failure {
    Unreachable,
    Stale,
    SignedOut,
    /// The server's own sentence.
    Refused(String),
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unreachable => f.write_str("The server is not answering. Is Routescope still running?"),
            Self::Stale => WireError::Stale.fmt(f),
            Self::SignedOut => f.write_str(
                "That token is not valid here. The server may have been restarted with a new one.",
            ),
            Self::Refused(reason) => f.write_str(reason),
        }
    }
}

pub fn with_query(path: &str, parameters: &Parameters) -> String {
    format!("{path}{}", query(parameters).trim_end_matches('?'))
}

/// With the stamp, which keeps cached pieces of another version apart. An empty `model` is the server's own choice.
pub fn address(model: &str, path: &str) -> String {
    let joint = if path.contains('?') { '&' } else { '?' };
    format!("api/{path}{joint}{}", &View::of(&[("v", wire::STAMP), ("model", model)]).to_string()[1..])
}

fn request(method: fn(&str) -> RequestBuilder, model: &str, path: &str) -> RequestBuilder {
    method(&address(model, path)).header("Accept", wire::CONTENT_TYPE)
}

/// Not generic, so that the app holds one copy of it.
async fn answer(model: &str, path: &str) -> Result<Answer, Failure> {
    match site::is_site() {
        true => site::answer(model, path).await,
        false => body(request(Request::get, model, path).send().await).await.map(Answer::Encoded),
    }
}

pub async fn get<T: DeserializeOwned + 'static>(model: &str, path: &str) -> Result<T, Failure> {
    let answer: Pin<Box<dyn Future<Output = _>>> = Box::pin(answer(model, path));
    match answer.await? {
        Answer::Encoded(bytes) => decode(&bytes),
        Answer::Computed(value) => Ok(*value.downcast().expect("each path has one type")),
    }
}

pub async fn post(model: &str, action: &Action) -> Result<Outcome, Failure> {
    let bytes = js_sys::Uint8Array::from(wire::encode(action).as_slice());
    let request =
        request(Request::post, model, "actions").header("Content-Type", wire::CONTENT_TYPE).body(bytes);
    decode(&body(request.map_err(|_| Failure::Unreachable)?.send().await).await?)
}

/// The server answers with a cookie, which later requests and downloads carry.
pub async fn sign_in(token: &str) -> Result<(), Failure> {
    let bearer = format!("Bearer {}", js_sys::encode_uri_component(token));
    let request = request(Request::post, "", "sign-in").header("Content-Type", wire::CONTENT_TYPE);
    body(request.header("Authorization", &bearer).send().await).await.map(drop)
}

async fn body(response: Result<Response, gloo_net::Error>) -> Result<Vec<u8>, Failure> {
    let response = response.map_err(|_| Failure::Unreachable)?;
    let bytes = response.binary().await.map_err(|_| Failure::Unreachable)?;
    match response.status() {
        200..300 => Ok(bytes),
        401 => Err(Failure::SignedOut),
        // A reverse proxy's own pages.
        502 | 504 => Err(Failure::Unreachable),
        413 => Err(Failure::Refused("That is more than the proxy before this server takes at once.".into())),
        _ => Err(Failure::Refused(String::from_utf8_lossy(&bytes).into())),
    }
}

pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, Failure> {
    wire::decode(bytes).map_err(|error| match error {
        WireError::Stale => Failure::Stale,
        damaged => Failure::Refused(damaged.to_string()),
    })
}

#[derive(PartialEq)]
pub enum Remote<T> {
    Loading,
    Ready(Arc<T>),
    Failed(Failure),
}

impl<T> Remote<T> {
    pub fn ready(&self) -> Option<Arc<T>> {
        if let Self::Ready(value) = self { Some(value.clone()) } else { None }
    }
}

/// What is at a path, fetched again whenever the path or the lab changes, or the server is back. The
/// old value stays until a different one arrives, so that nothing flickers.
pub fn remote<T>(path: impl Fn() -> Option<String> + Send + Sync + 'static) -> ReadSignal<Remote<T>>
where
    T: DeserializeOwned + PartialEq + Send + Sync + 'static,
{
    let (value, set_value) = signal(Remote::Loading);
    let (lab, latest, path) = (Lab::get(), StoredValue::new(0u32), Memo::new(move |_| path()));
    Effect::new(move || {
        _ = (lab.revision.get(), lab.trouble.get());
        latest.update_value(|latest| *latest += 1);
        let (turn, path) = (latest.get_value(), path.get());
        spawn_local(async move {
            let fetched = match path {
                Some(path) => {
                    lab.fetch(&path).await.map_or_else(Remote::Failed, |value| Remote::Ready(Arc::new(value)))
                }
                None => Remote::Loading,
            };
            if latest.try_get_value() == Some(turn) && value.with_untracked(|value| *value != fetched) {
                set_value.set(fetched);
            }
        });
    });
    value
}

/// A page's content once its data is there, and until then a skeleton or the failure.
pub fn when_ready<T: Send + Sync + 'static>(
    value: ReadSignal<Remote<T>>,
    content: impl Fn(Arc<T>) -> AnyView + Send + Sync + 'static,
) -> impl IntoView {
    remounted(move || match &*value.read() {
        Remote::Loading => Skeleton().into_any(),
        Remote::Ready(value) => untrack(|| content(value.clone())),
        Remote::Failed(failure) => failure_notice("This cannot be shown", failure.to_string()),
    })
}
