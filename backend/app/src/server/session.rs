//! One request's view of the lab.

use super::State;
use actix_web::HttpResponse;
use actix_web::web::{self, Data};
use anyhow::{Context, Result, anyhow};
use routescope_lab::{Lab, StoredModel};
use routescope_shared::wire;
use serde::Serialize;

pub struct Session<'a> {
    pub state: &'a State,
    pub lab: Lab,
    /// `None` until the served model has first been opened.
    pub model: Option<StoredModel>,
}

impl Session<'_> {
    pub fn model(&self) -> Result<&StoredModel> {
        self.model.as_ref().context("this lab has not run the model yet")
    }
}

/// Runs `work` off the server's threads. An error goes back as one sentence of plain text.
pub async fn answer<T: Serialize>(
    state: Data<State>,
    work: impl FnOnce(&Session) -> Result<T> + Send + 'static,
) -> HttpResponse {
    respond(state, wire::CONTENT_TYPE, |session| Ok(wire::encode(&work(session)?))).await
}

/// Likewise for a file that the browser saves, and never shows as a page of this site.
pub async fn download(
    state: Data<State>,
    work: impl FnOnce(&Session) -> Result<Vec<u8>> + Send + 'static,
) -> HttpResponse {
    respond(state, "application/octet-stream", work).await
}

async fn respond(
    state: Data<State>,
    content_type: &str,
    work: impl FnOnce(&Session) -> Result<Vec<u8>> + Send + 'static,
) -> HttpResponse {
    let encoded = web::block(move || {
        let lab = Lab::open(&state.lab_folder)?;
        let model = lab.latest_model(Some(&state.model_name))?;
        work(&Session { state: &state, lab, model })
    });
    let failure = match encoded.await {
        Ok(Ok(bytes)) => return HttpResponse::Ok().content_type(content_type).body(bytes),
        Ok(Err(error)) => (HttpResponse::BadRequest(), error),
        Err(_) => (HttpResponse::InternalServerError(), anyhow!("a bug in Routescope stopped this request")),
    };
    let (mut response, error) = failure;
    response.content_type("text/plain; charset=utf-8").body(crate::explain(&error))
}
