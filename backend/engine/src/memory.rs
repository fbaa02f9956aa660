//! How a model and its work share a memory limit.

use crate::architecture::Architecture;
use crate::feed_forward::FeedForward;
use crate::residency::Role;
use crate::weights::{Layer, Weights};
use anyhow::{Result, ensure};
use bytesize::ByteSize;
use routescope_kernels::Backend;
use serde::Serialize;
use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System};

/// The fewest tokens that must fit in a wave, and the most that are worth it.
const LEAST_WAVE_TOKENS: usize = 1024;
const MOST_WAVE_TOKENS: usize = 32_768;

/// What a model takes on one backend. All of it follows from the config.
#[derive(Clone, Copy, Debug)]
pub struct Sizes {
    /// Without the embedding, whose rows are read as tokens need them.
    pub weight_bytes: usize,
    /// Of the largest layer, or the head.
    pub stage_bytes: usize,
    /// For each token of a wave, at a layer's peak.
    pub token_bytes: usize,
    /// The program, the tokenizer and the kernels' scratch.
    pub fixed_bytes: usize,
    /// The weights that one token is multiplied with in a layer, on average.
    pub layer_parameters: usize,
}

/// Whether a model runs here, and how.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Fit {
    Resident,
    Streamed,
    LacksMemory,
    LacksDisk,
}

#[derive(Clone, Copy, Debug)]
pub struct Plan {
    pub limit_bytes: usize,
    /// Whether weights are read again for every wave.
    pub is_streamed: bool,
    pub wave_tokens: usize,
    /// What a job may keep beside half a wave, such as the arms of an ablation or the caches of replies.
    pub held_bytes: usize,
    /// A longer passage does not fit beside one layer.
    pub longest_tokens: usize,
}

impl Sizes {
    pub fn of(model: &Architecture, weights: &Weights, backend: &Backend) -> Self {
        let (geometry, parts) = (&model.geometry, weights.residency.parts());
        let (mut stages, mut parameters) = (vec![0; geometry.layers + 1], 0);
        for part in parts.iter().filter(|part| part.role != Role::Extra) {
            stages[part.stage] += part.bytes;
            parameters += match part.role {
                Role::Expert => part.parameters * geometry.top_k() / geometry.experts,
                _ if part.stage < geometry.layers => part.parameters,
                _ => 0,
            };
        }
        let projected = weights.layers.iter().map(|layer| layer.mixer.projected_width()).max().unwrap_or(0);
        // The residual before, within and after a layer, the branches' inputs and outputs, and the mixer's.
        let mut values = 3 * (model.streams + 1) * model.width + 2 * projected;
        let mut fixed_bytes = 200 << 20;
        if let Backend::Generic(_) = backend {
            // candle's operations are not fused, and a quantised bank is widened whole.
            let neurons = |layer: &Layer| match &layer.feed_forward {
                FeedForward::Dense(dense) => dense.neurons,
                FeedForward::Routed(_) => 0,
            };
            values += 3 * geometry.top_k() * model.width
                + 3 * projected
                + 5 * weights.layers.iter().map(neurons).max().unwrap_or(0);
            fixed_bytes = (2 << 30) + 6 * parts.iter().map(|part| part.parameters).max().unwrap_or(0);
        }
        // A slot's expert, gate and norm are held by layer, by token, and again as they are stored.
        let live_bytes = values * size_of::<f32>() + 30 * geometry.rows() * geometry.top_k();
        // The allocator keeps freed pages for a while.
        let token_bytes = live_bytes + live_bytes / 4;
        Self {
            weight_bytes: stages.iter().sum(),
            stage_bytes: stages.iter().copied().max().unwrap_or(0),
            token_bytes,
            fixed_bytes: fixed_bytes + 2 * LEAST_WAVE_TOKENS * token_bytes,
            layer_parameters: parameters / geometry.layers,
        }
    }

    /// The least limit at which the model runs.
    pub fn streamed_bytes(&self) -> usize {
        self.fixed_bytes + self.stage_bytes + LEAST_WAVE_TOKENS * self.token_bytes
    }

    /// The least at which every weight stays in memory.
    pub fn resident_bytes(&self) -> usize {
        self.fixed_bytes + self.weight_bytes + 2 * LEAST_WAVE_TOKENS * self.token_bytes
    }

    /// As far as memory decides it.
    pub fn fit(&self, limit_bytes: usize) -> Fit {
        match limit_bytes {
            limit if limit < self.streamed_bytes() => Fit::LacksMemory,
            limit if limit < self.resident_bytes() => Fit::Streamed,
            _ => Fit::Resident,
        }
    }

    pub fn check_limit(&self, limit_bytes: usize) -> Result<()> {
        let (needed, limit) = (byte_size(self.streamed_bytes()), byte_size(limit_bytes));
        ensure!(
            self.fit(limit_bytes) != Fit::LacksMemory,
            "the model needs {needed} of memory even a layer at a time, and the limit is {limit}"
        );
        Ok(())
    }

    pub fn plan(&self, limit_bytes: usize, model: &Architecture, backend: &Backend) -> Result<Plan> {
        self.check_limit(limit_bytes)?;
        let (spare, is_streamed) = (limit_bytes - self.fixed_bytes, self.fit(limit_bytes) == Fit::Streamed);
        let beside_stage = spare - self.stage_bytes;
        let (wave_bytes, held_bytes) = if is_streamed {
            // Large waves spread the reading over many tokens. Some room is left to read ahead into.
            let room = beside_stage - self.stage_bytes.min(beside_stage / 3);
            (room, room / 2)
        } else {
            let (wave_bytes, held_bytes) = match backend {
                // A CPU gains nothing from more once each expert has some rows, and a short layer lets
                // other work go ahead sooner.
                Backend::Cpu(_) => {
                    let busy_tokens = 96 * model.geometry.experts / model.geometry.top_k().max(1);
                    ((225 << 20).max(busy_tokens * self.token_bytes), 1 << 30)
                }
                Backend::Generic(_) => (8 << 30, 16 << 30),
            };
            let half = (spare - self.weight_bytes) / 2;
            (half.min(wave_bytes), half.min(held_bytes))
        };
        let wave_tokens = (wave_bytes / self.token_bytes).clamp(LEAST_WAVE_TOKENS, MOST_WAVE_TOKENS);
        Ok(Plan {
            limit_bytes,
            is_streamed,
            wave_tokens,
            held_bytes,
            longest_tokens: beside_stage / self.token_bytes,
        })
    }

    /// Without a stated limit: nine tenths of what is free on the device. A model that needs more of the
    /// host's memory than that to run at all may have it, if the machine does.
    pub fn default_limit(&self, backend: &Backend) -> Result<usize> {
        if let Some(free) = backend.free_device_bytes()? {
            return Ok(free / 10 * 9);
        }
        let (free, total) = host_bytes()?;
        Ok((free / 10 * 9).max(self.streamed_bytes().min(total)))
    }
}

/// Such as `2.7 GB`.
pub fn byte_size(bytes: usize) -> String {
    ByteSize(bytes as u64).display().si().to_string()
}

/// What is free and what there is, within a container's or a batch job's limit too. Cached files count as free.
fn host_bytes() -> Result<(usize, usize)> {
    let (mut system, own) = (System::new()?, sysinfo::Pid::from_u32(std::process::id()));
    system.refresh_memory();
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[own]), false, ProcessRefreshKind::nothing());
    let (free, total) = (system.available_memory(), system.total_memory());
    let (free, total) = match system.process(own).and_then(|process| process.cgroup_limits()) {
        Some(group) => {
            (free.min(group.total_memory.saturating_sub(group.rss)), total.min(group.total_memory))
        }
        None => (free, total),
    };
    Ok((free as usize, total as usize))
}
