//! The choice between a GPU and the CPU.

use anyhow::{Context, Result, ensure};
use routescope_kernels::{Backend, Isa};

/// Names the CPU kernels to use instead of the fastest ones.
const KERNELS_VARIABLE: &str = "ROUTESCOPE_KERNELS";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum DeviceChoice {
    /// A GPU if this build has CUDA and one is present.
    Auto,
    Cpu,
    Cuda,
}

impl DeviceChoice {
    pub fn backend(self) -> Result<Backend> {
        match self {
            Self::Auto => cuda().or_else(|_| cpu()),
            Self::Cpu => cpu(),
            Self::Cuda => cuda(),
        }
    }
}

fn cuda() -> Result<Backend> {
    ensure!(cfg!(feature = "cuda"), "this build has no CUDA support; build it with `--features cuda`");
    Backend::cuda().context("no CUDA device could be opened")
}

fn cpu() -> Result<Backend> {
    let mut sets = Isa::available();
    let Ok(wanted) = std::env::var(KERNELS_VARIABLE) else { return Ok(Backend::Cpu(sets[0])) };
    sets.push(Isa::emulated_avx512());
    let found = sets.iter().find(|isa| isa.name() == wanted).copied().map(Backend::Cpu);
    found.with_context(|| format!("{KERNELS_VARIABLE} is {wanted:?}, and this processor runs {sets:?}"))
}
