//! One request's view of the lab.

use super::State;
use actix_web::http::StatusCode;
use actix_web::http::header::{ACCEPT, ContentType, VARY, WWW_AUTHENTICATE};
use actix_web::web::{self, Bytes, Data, Query};
use actix_web::{HttpMessage, HttpRequest, HttpResponse};
use anyhow::{Context, Result, ensure};
use routescope_lab::kept::Basis;
use routescope_lab::{Lab, StoredModel};
use routescope_shared::api::Role;
use routescope_shared::wire;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::json;
use std::collections::BTreeSet;
use std::{any::Any, path::Path, sync::Arc};

const JSON_TYPE: &str = "application/json";

/// The page speaks the first, and asks for it by name.
#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    Wire,
    Json,
}

impl Format {
    pub fn wanted_by(request: &HttpRequest) -> Self {
        let is_wire = request.headers().get(ACCEPT).is_some_and(|accepted| accepted == wire::CONTENT_TYPE);
        if is_wire { Self::Wire } else { Self::Json }
    }

    pub fn sent_by(request: &HttpRequest) -> Option<Self> {
        [Self::Wire, Self::Json].into_iter().find(|format| request.content_type() == format.content_type())
    }

    fn content_type(self) -> &'static str {
        if self == Self::Wire { wire::CONTENT_TYPE } else { JSON_TYPE }
    }

    pub fn encode(self, message: &impl Serialize) -> Result<Vec<u8>> {
        Ok(if self == Self::Wire { wire::encode(message) } else { serde_json::to_vec(message)? })
    }

    pub fn decode<T: DeserializeOwned>(self, bytes: &[u8]) -> Result<T> {
        match self {
            Self::Wire => Ok(wire::decode(bytes)?),
            Self::Json => serde_json::from_slice(bytes).context("the request is not understood"),
        }
    }

    /// `reason` is one sentence.
    pub fn failure(self, status: StatusCode, reason: &str) -> HttpResponse {
        let mut response = HttpResponse::build(status);
        if status == StatusCode::UNAUTHORIZED {
            response.insert_header((WWW_AUTHENTICATE, "Bearer"));
        }
        match self {
            Self::Wire => response.content_type(ContentType::plaintext()).body(reason.to_owned()),
            Self::Json => response.json(json!({ "error": reason })),
        }
    }
}

pub struct Session<'a> {
    pub state: &'a State,
    pub lab: &'a Lab,
    pub role: Role,
    /// Of the model that the pages show.
    pub model_name: String,
    /// `None` until that has first been opened or imported.
    pub model: Option<StoredModel>,
}

impl Session<'_> {
    pub fn model(&self) -> Result<&StoredModel> {
        self.model.as_ref().context("this lab has not run the model yet")
    }

    /// Of the shown model.
    pub fn kept<T: Any + Send + Sync>(
        &self,
        basis: Basis,
        name: &str,
        make: impl FnOnce() -> Result<(T, usize)>,
    ) -> Result<Arc<T>> {
        let model = (&self.model_name, self.model.as_ref().map(|model| &model.info.revision));
        self.lab.kept(basis, &format!("{model:?} {name}"), make)
    }

    /// Why no page can make the model run. Looking at an import must never set off a download.
    pub fn cannot_run(&self) -> Option<String> {
        let name = &self.model_name;
        if let Some(limit) = self.role.limit() {
            return Some(limit.into());
        }
        if self.model.as_ref().is_some_and(|model| model.info.is_imported()) {
            return Some(format!(
                "This lab has only imported routing of {name}. To open its weights, capture some text with it \
                 from the command line."
            ));
        }
        (*name != self.state.model_name)
            .then(|| format!("This server runs another model. To run {name}, serve it with --model."))
    }

    /// Those that the pages can show, from those that the lab has results of.
    pub fn models(&self, stored: Vec<String>) -> Vec<String> {
        let served =
            [&self.state.model_name, &self.state.browsed].into_iter().filter(|_| self.role != Role::Public);
        BTreeSet::from_iter(stored.into_iter().chain(served.cloned())).into_iter().collect()
    }

    /// For what opens the lab by itself, past a public server's restriction.
    pub fn lab_folder(&self) -> Result<&Path> {
        ensure!(self.role != Role::Public, "that is for the lab's members");
        Ok(&self.state.lab_folder)
    }
}

/// Runs `work` off the server's threads, and replies in the format that was asked for.
pub async fn answer<T: Serialize>(
    request: HttpRequest,
    work: impl FnOnce(&Session) -> Result<T> + Send + 'static,
) -> HttpResponse {
    let format = Format::wanted_by(&request);
    respond(request, format.content_type(), move |session| Ok(format.encode(&work(session)?)?.into())).await
}

/// Likewise for what takes a pass over a corpus or a catalog, and depends on nothing but `basis` and the address.
pub async fn kept_answer<T: Serialize>(
    request: HttpRequest,
    basis: Basis,
    work: impl FnOnce(&Session) -> Result<T> + Send + 'static,
) -> HttpResponse {
    let format = Format::wanted_by(&request);
    let key = format!("{} {}", format.content_type(), request.uri());
    respond(request, format.content_type(), move |session| {
        let encoded = || {
            let bytes = Bytes::from(format.encode(&work(session)?)?);
            Ok((bytes.clone(), bytes.len()))
        };
        session.kept(basis, &key, encoded).map(Arc::unwrap_or_clone)
    })
    .await
}

/// Likewise for a file that the browser saves, and never shows as a page of this site.
pub async fn download(
    request: HttpRequest,
    work: impl FnOnce(&Session) -> Result<Vec<u8>> + Send + 'static,
) -> HttpResponse {
    respond(request, "application/octet-stream", move |session| work(session).map(Bytes::from)).await
}

async fn respond(
    request: HttpRequest,
    content_type: &str,
    work: impl FnOnce(&Session) -> Result<Bytes> + Send + 'static,
) -> HttpResponse {
    #[derive(Deserialize)]
    struct Common {
        model: String,
    }
    let state = request.app_data::<Data<State>>().expect("the app has its state").clone();
    let role = *request.extensions().get::<Role>().expect("the guard admits every request to the API");
    let named = Query::<Common>::from_query(request.query_string()).ok().map(|common| common.0.model);
    let folder = state.lab_folder.display().to_string();
    let encoded = web::block(move || {
        state.with_lab(|lab| {
            let model_name = named
                .as_ref()
                .map_or_else(|| lab.shown_model(&state.browsed), |name| lab.stored_name(name))?;
            let session =
                Session { state: &state, model: lab.latest_model(Some(&model_name))?, lab, role, model_name };
            let is_known = named.is_none()
                || session.model.is_some()
                || session.models(lab.model_names()?).contains(&session.model_name);
            ensure!(is_known, "this lab has no model {}", session.model_name);
            work(&session)
        })
    });
    let (status, reason) = match encoded.await {
        Ok(Ok(bytes)) => {
            return HttpResponse::Ok().content_type(content_type).insert_header((VARY, "Accept")).body(bytes);
        }
        Ok(Err(error)) if role == Role::Public => {
            (StatusCode::BAD_REQUEST, crate::explain(&error).replace(&folder, "lab"))
        }
        Ok(Err(error)) => (StatusCode::BAD_REQUEST, crate::explain(&error)),
        Err(_) => (
            StatusCode::INTERNAL_SERVER_ERROR,
            "A bug stopped this request, or damage that `routescope check` would name.".into(),
        ),
    };
    Format::wanted_by(&request).failure(status, &reason)
}
