//! The `routescope` binary: the command line, the server and its worker.

mod cli;
mod server;
mod terminal;
mod web_app;
mod worker;

use clap::Parser;
use routescope_engine::Allocator;
use std::process::ExitCode;

#[global_allocator]
static ALLOCATOR: Allocator = Allocator;

fn main() -> ExitCode {
    let is_closed_pipe = |error: &std::io::Error| error.kind() == std::io::ErrorKind::BrokenPipe;
    match cli::Cli::parse().run() {
        Err(error) if !error.downcast_ref().is_some_and(is_closed_pipe) => {
            eprintln!("error: {}", explain(&error));
            ExitCode::FAILURE
        }
        _ => ExitCode::SUCCESS,
    }
}

/// An error and its causes as one sentence. Lines after the first are a library's backtrace.
fn explain(error: &anyhow::Error) -> String {
    routescope_shared::format::sentence(format!("{error:#}").lines().next().unwrap_or_default())
}
