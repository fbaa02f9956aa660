//! The HTTP server: the embedded page and its API.

mod access;
mod actions;
mod api;
mod assets;
mod guard;
mod session;
mod state;

pub use access::{Access, Tokens};
pub use state::{Mode, State};

use crate::worker::WorkerHandle;
use actix_web::rt::signal::unix::{SignalKind, signal};
use actix_web::{App, HttpResponse, HttpServer, middleware::from_fn, web};
use anyhow::Result;
use routescope_lab::Lab;
use routescope_shared::api::MAX_UPLOAD_BYTES;
use serde_json::json;
use std::{net::TcpListener, task::Poll};

/// How long requests under way may take to finish when the server is told to stop.
const DRAIN_SECONDS: u64 = 5;

/// Until Ctrl+C or SIGTERM. `announce` is called once those are heard.
pub fn run(
    listener: TcpListener,
    state: State,
    access: Access,
    announce: impl FnOnce() -> Result<()>,
) -> Result<()> {
    let (state, access) = (web::Data::new(state), web::Data::new(access));
    let served = state.clone();
    let server = HttpServer::new(move || {
        let api = web::scope("/api").wrap(from_fn(guard::admit)).configure(api::routes);
        App::new()
            .app_data(served.clone())
            .app_data(access.clone())
            .app_data(web::PayloadConfig::new(MAX_UPLOAD_BYTES))
            .wrap(from_fn(guard::refuse_other_sites))
            .wrap(guard::headers())
            .service(api.service((actions::act, access::sign_in)))
            .route("/health", web::get().to(health))
            .service(web::resource("/{file:[^/]*}").get(assets::serve))
    });
    // These threads only move bytes; reads of the lab go to their blocking pools.
    let server = server.workers(2).worker_max_blocking_threads(32).shutdown_timeout(DRAIN_SECONDS);
    actix_web::rt::System::new().block_on(async {
        // By itself, actix drops its requests on Ctrl+C.
        let mut signals = [signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?];
        let stop = std::future::poll_fn(move |context| {
            let is_heard = signals.iter_mut().any(|signal| signal.poll_recv(context).is_ready());
            if is_heard { Poll::Ready(()) } else { Poll::Pending }
        });
        announce()?;
        anyhow::Ok(server.shutdown_signal(stop).listen(listener)?.run().await?)
    })?;
    state.worker().into_iter().for_each(WorkerHandle::stop);
    Ok(())
}

/// Needs no token, and tells nothing of the lab. It opens the lab anew, since an open connection outlives its file.
async fn health(state: web::Data<State>) -> HttpResponse {
    let check = move || {
        state.worker().is_none_or(WorkerHandle::is_alive) && Lab::open_read_only(&state.lab_folder).is_ok()
    };
    match web::block(check).await {
        Ok(true) => HttpResponse::Ok().json(json!({ "status": "ok" })),
        _ => HttpResponse::ServiceUnavailable().json(json!({ "status": "failing" })),
    }
}
