//! The HTTP server: the embedded page and its API.

mod actions;
mod api;
mod assets;
mod guard;
mod session;

use actix_web::{App, HttpServer, middleware, web};
use anyhow::Result;
use routescope_shared::api::MAX_UPLOAD_BYTES;
use std::{net::TcpListener, path::PathBuf, sync::Mutex, sync::mpsc::Sender};

pub struct State {
    pub lab_folder: PathBuf,
    /// The model that the worker runs, and the one that the pages show.
    pub model_name: String,
    pub browsed: Mutex<String>,
    pub wake_worker: Sender<()>,
}

pub fn run(listener: TcpListener, state: State) -> Result<()> {
    let state = web::Data::new(state);
    let server = HttpServer::new(move || {
        App::new()
            .app_data(state.clone())
            .app_data(web::PayloadConfig::new(MAX_UPLOAD_BYTES))
            .wrap(middleware::from_fn(guard::refuse_other_sites))
            .wrap(guard::headers())
            .service(web::scope("/api").configure(api::routes).service(actions::act))
            .service(web::resource("/{file:[^/]*}").get(assets::serve))
    });
    // These threads only move bytes; reads of the lab go to the blocking pool.
    let server = server.workers(2).shutdown_timeout(1).listen(listener)?;
    Ok(actix_web::rt::System::new().block_on(async { server.run().await })?)
}
