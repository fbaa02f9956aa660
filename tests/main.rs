//! End-to-end tests of the `routescope` binary, on the tiny checkpoints in `fixtures`. They need no
//! network. `tools/make_fixtures.py` writes the checkpoints and what transformers computes with them.

mod support;

mod browser;
mod capture;
mod completions;
mod corpus;
mod errors;
mod experiments;
mod families;
mod faults;
mod groups;
mod hub;
mod imported;
mod jobs;
mod lens;
mod models;
mod parity;
mod publish;
mod server;
mod shards;
mod sharing;
mod specimens;
mod starter;
