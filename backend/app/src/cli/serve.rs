//! `routescope serve`.

use super::options::Options;
use crate::server::{self, Access, Mode, State, Tokens};
use crate::worker::{Worker, give_way};
use actix_web::http::Uri;
use anyhow::{Result, anyhow, ensure};
use clap::{Args, Parser};
use routescope_engine::is_hub_id;
use routescope_lab::Lab;
use routescope_shared::api::Role;
use serde_json::json;
use std::io::ErrorKind;
use std::net::{IpAddr, SocketAddr, TcpListener};

#[derive(Args)]
pub struct Serve {
    /// 0 picks a free port
    #[arg(long, default_value_t = 8080)]
    port: u16,
    /// The address to listen on, such as 0.0.0.0 for all. Beyond loopback, everyone signs in
    #[arg(long, value_name = "IP", default_value = "127.0.0.1")]
    host: IpAddr,
    /// Where a reverse proxy shows this server, such as https://lab.example.org/routescope/. Everyone signs in,
    /// unless it shows only what is public
    #[arg(long, value_name = "URL", value_parser = public_url)]
    public_url: Option<String>,
    /// The editors' sign-in token [default: a new one, if one is needed]
    #[arg(long, env = "ROUTESCOPE_TOKEN", hide_env_values = true)]
    token: Option<String>,
    /// Likewise for viewers, who see everything and change nothing
    #[arg(long, value_name = "TOKEN", env = "ROUTESCOPE_VIEWER_TOKEN", hide_env_values = true)]
    viewer_token: Option<String>,
    /// Load no model, start no job, change nothing, and show only what `publish` would. It can run beside the
    /// lab's own server
    #[arg(long)]
    read_only: bool,
    /// With --read-only: show the whole lab, for its members
    #[arg(long, requires = "read_only")]
    private: bool,
}

/// As a bare `serve`, with its environment variables.
impl Default for Serve {
    fn default() -> Self {
        #[derive(Parser)]
        struct Bare {
            #[command(flatten)]
            serve: Serve,
        }
        Bare::parse_from(["routescope"]).serve
    }
}

impl Serve {
    pub fn run(self, options: &Options) -> Result<()> {
        let highest = match (self.read_only, self.private) {
            (false, _) => Role::Editor,
            (true, true) => Role::Viewer,
            (true, false) => Role::Public,
        };
        let is_shared = !self.host.is_loopback() || self.public_url.is_some() && highest != Role::Public;
        let needs_tokens = is_shared || self.token.is_some() || self.viewer_token.is_some();
        let tokens = needs_tokens.then(|| Tokens::new(self.token, self.viewer_token)).transpose()?;
        let listener = TcpListener::bind((self.host, self.port)).map_err(|error| match error.kind() {
            ErrorKind::AddrInUse => {
                anyhow!("port {} is in use; choose another with `serve --port`", self.port)
            }
            _ => anyhow!("cannot listen on {}: {error}", SocketAddr::new(self.host, self.port)),
        })?;
        let state =
            if self.read_only { read_only_state(options, self.private)? } else { working_state(options)? };
        // A large catalog takes a second to read, which its first visitor need not wait for.
        let reader = Lab::open_read_only(&state.lab_folder)?;
        std::thread::spawn(move || {
            reader.catalogs().ok()?.pop().and_then(|(id, _)| reader.specimen_map(id).ok())
        });

        let address = listener.local_addr()?;
        let url = self.public_url.clone().unwrap_or_else(|| url_of(address));
        let (mut text, mut result) = (
            format!("Routescope is at {url} (Ctrl+C stops it)"),
            json!({ "url": url, "port": address.port() }),
        );
        let links = tokens.iter().flat_map(|tokens| [("editor", &tokens.editor), ("viewer", &tokens.viewer)]);
        for (role, token) in links.skip(self.read_only.into()) {
            // A fragment is not sent, so no log has it.
            let link = format!("{url}#token={token}");
            text += &format!("\nThe link for {role}s: {link}");
            result[format!("{role}_link")] = link.into();
        }
        if !self.host.is_loopback() && !url.starts_with("https:") {
            text += "\nThe connection is not encrypted. Outside a trusted network, use a reverse proxy with HTTPS.";
        }
        if highest == Role::Public {
            text += "\nIt shows only what is public. With --private it shows the whole lab.";
        }
        let cookie = format!("routescope-{}", address.port());
        let access = Access { tokens, highest, public_url: self.public_url, cookie };
        server::run(listener, state, access, || options.print(&text, &result))
    }
}

fn read_only_state(options: &Options, is_private: bool) -> Result<State> {
    let lab = Lab::open_read_only(&options.lab)?;
    let browsed = options.browsed_model(&lab)?;
    let (browsed, mode) = match is_private {
        true => (browsed, Mode::ReadOnly),
        false => (lab.public_name(&browsed)?, Mode::Public),
    };
    State::new(&options.lab, [browsed.clone(), browsed], mode)
}

fn working_state(options: &Options) -> Result<State> {
    rayon::ThreadPoolBuilder::new().start_handler(|_| give_way()).build_global()?;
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
    let mode = Mode::Working(Worker::spawn(lab, model_name.clone(), settings, model)?);
    State::new(&options.lab, [model_name, browsed], mode)
}

fn url_of(address: SocketAddr) -> String {
    match address.ip().is_unspecified() {
        true => {
            format!("http://{}:{}/", routescope_lab::machine_name(), address.port())
        }
        false => format!("http://{address}/"),
    }
}

/// With a last slash, which the page's relative addresses need.
fn public_url(text: &str) -> Result<String> {
    let uri: Uri = text.parse()?;
    let is_web = matches!(uri.scheme_str(), Some("http" | "https")) && uri.query().is_none();
    ensure!(is_web, "it must start with http:// or https://, and have no query");
    let site = format!(
        "{}://{}",
        uri.scheme_str().unwrap_or_default(),
        uri.authority().map_or("", |own| own.as_str())
    );
    Ok(format!("{}{}/", site.to_lowercase(), uri.path().trim_end_matches('/')))
}
