//! One request's view of the lab.

use super::State;
use actix_web::HttpResponse;
use actix_web::web::{self, Data};
use anyhow::{Context, Result, anyhow};
use routescope_lab::{Lab, StoredModel};
use routescope_shared::wire;
use serde::Serialize;
use std::collections::BTreeSet;
use std::sync::PoisonError;

pub struct Session<'a> {
    pub state: &'a State,
    pub lab: Lab,
    /// Of the model that the pages show.
    pub model_name: String,
    /// `None` until that has first been opened or imported.
    pub model: Option<StoredModel>,
}

impl Session<'_> {
    pub fn model(&self) -> Result<&StoredModel> {
        self.model.as_ref().context("this lab has not run the model yet")
    }

    /// Why no page can make the model run. Looking at an import must never set off a download.
    pub fn cannot_run(&self) -> Option<String> {
        let name = &self.model_name;
        if self.model.as_ref().is_some_and(|model| model.info.is_imported()) {
            return Some(format!(
                "This lab has only imported routing of {name}. To open its weights, capture some text with it \
                 from the command line."
            ));
        }
        (*name != self.state.model_name)
            .then(|| format!("This server runs another model. To run {name}, serve it with --model."))
    }

    /// Those that the pages can show.
    pub fn models(&self) -> Result<Vec<String>> {
        let known = self
            .lab
            .model_names()?
            .into_iter()
            .chain([&self.state.model_name, &self.model_name].map(String::clone));
        Ok(BTreeSet::from_iter(known).into_iter().collect())
    }

    pub fn browse(&self, name: String) {
        *self.state.browsed.lock().unwrap_or_else(PoisonError::into_inner) = name;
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
        let model_name = state.browsed.lock().unwrap_or_else(PoisonError::into_inner).clone();
        let model = lab.latest_model(Some(&model_name))?;
        work(&Session { state: &state, lab, model_name, model })
    });
    let failure = match encoded.await {
        Ok(Ok(bytes)) => return HttpResponse::Ok().content_type(content_type).body(bytes),
        Ok(Err(error)) => (HttpResponse::BadRequest(), error),
        Err(_) => (HttpResponse::InternalServerError(), anyhow!("a bug in Routescope stopped this request")),
    };
    let (mut response, error) = failure;
    response.content_type("text/plain; charset=utf-8").body(crate::explain(&error))
}
