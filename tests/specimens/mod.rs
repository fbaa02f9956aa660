//! The specimen catalog through the command line and the server, on the tiny Llama: 2 layers of 70 neurons.

mod scans;
mod tiers;
