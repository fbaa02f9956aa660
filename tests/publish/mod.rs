//! What leaves the lab, through the command line and the public server.

mod answers;
mod claims;
mod folder;
mod leaks;
