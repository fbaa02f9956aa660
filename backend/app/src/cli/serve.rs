//! `routescope serve`.

use super::options::Options;
use crate::server::{self, State};
use crate::worker::Worker;
use anyhow::{Result, anyhow};
use clap::Args;
use routescope_engine::is_hub_id;
use routescope_lab::Lab;
use serde_json::json;
use std::io::ErrorKind;
use std::net::{Ipv4Addr, TcpListener};
use std::sync::Mutex;

const DEFAULT_PORT: u16 = 8080;

#[derive(Args)]
pub struct Serve {
    /// 0 picks a free port
    #[arg(long, default_value_t = DEFAULT_PORT)]
    port: u16,
}

impl Default for Serve {
    fn default() -> Self {
        Self { port: DEFAULT_PORT }
    }
}

impl Serve {
    pub fn run(self, options: &Options) -> Result<()> {
        let listener =
            TcpListener::bind((Ipv4Addr::LOCALHOST, self.port)).map_err(|error| match error.kind() {
                ErrorKind::AddrInUse => {
                    anyhow!("port {} is in use; choose another with `serve --port`", self.port)
                }
                _ => anyhow!("cannot listen on port {}: {error}", self.port),
            })?;
        // A folder that was asked for is checked now, unless imports are all that there is to show of it. A
        // download goes on behind the page.
        let is_imported = |lab: Lab| lab.has_only_imported(&options.browsed_model(&lab)?);
        let is_imported = Lab::exists(&options.lab) && is_imported(Lab::open(&options.lab)?)?;
        let is_folder = options.model.as_deref().is_some_and(|name| !is_hub_id(name));
        let model = (is_folder && !is_imported).then(|| options.open_model()).transpose()?;
        let (settings, lab) = (options.settings()?, Lab::open(&options.lab)?);
        if let Some(model) = &model {
            lab.use_model(&model.info)?;
        }
        // An import is shown first, and leaves the worker with the model that the lab ran before.
        let browsed = options.browsed_model(&lab)?;
        let ran_before = lab.latest_run_model()?.filter(|_| is_imported && options.model.is_none());
        let model_name = ran_before.map_or(browsed.clone(), |model| model.info.name);
        let wake_worker = Worker::spawn(lab, model_name.clone(), settings, model)?;
        // A large catalog takes a second to read, which its first visitor need not wait for.
        let reader = Lab::open(&options.lab)?;
        std::thread::spawn(move || {
            reader.catalogs().ok()?.pop().and_then(|(id, _)| reader.specimen_map(id).ok())
        });

        let url = format!("http://{}/", listener.local_addr()?);
        options.print(&format!("Routescope is at {url} (Ctrl+C stops it)"), &json!({ "url": url }))?;
        let browsed = Mutex::new(browsed);
        server::run(listener, State { lab_folder: options.lab.clone(), model_name, browsed, wake_worker })
    }
}
