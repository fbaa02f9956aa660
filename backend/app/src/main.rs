//! The `routescope` binary: the command line, the server and its worker.

mod cli;
mod server;
mod terminal;
mod web_app;
mod worker;

use clap::Parser;
use routescope_engine::Allocator;
use routescope_shared::format::{sentence, shortened};
use std::io::{self, ErrorKind};
use std::process::ExitCode;

/// Of an error's message.
const MOST_CHARACTERS: usize = 1_000;
const MOST_WORD_CHARACTERS: usize = 250;

#[global_allocator]
static ALLOCATOR: Allocator = Allocator;

fn main() -> ExitCode {
    let is_closed_pipe = |error: &io::Error| error.kind() == ErrorKind::BrokenPipe;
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
    if routescope_lab::is_disk_full(error) {
        return "The disk is full; what was finished is kept, so make room and run this again.".into();
    }
    // It may quote input of any length.
    let text = format!("{error:#}");
    let words =
        text.lines().next().unwrap_or_default().split(' ').map(|word| shortened(word, MOST_WORD_CHARACTERS));
    sentence(&shortened(&Vec::from_iter(words.take(MOST_CHARACTERS)).join(" "), MOST_CHARACTERS))
}
