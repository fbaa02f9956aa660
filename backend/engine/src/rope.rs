//! Rotary position angles, computed in f32 as transformers does.

use crate::config::Config;
use anyhow::{Result, ensure};
use candle_core::{Device, Tensor};
use serde_json::json;
use std::f32::consts::TAU;
use std::sync::{Arc, Mutex};

/// A clone shares its tables.
#[derive(Clone)]
pub struct Rope {
    /// Radians per position, for each pair of channels.
    frequencies: Vec<f32>,
    tables: Arc<Mutex<Option<(Tensor, Tensor)>>>,
}

impl Rope {
    /// `turned` channels of each head are rotated.
    pub fn new(turned: usize, base: f32) -> Result<Self> {
        ensure!(
            turned > 0 && turned.is_multiple_of(2),
            "config.json rotates {turned} channels of a head, which make no pairs"
        );
        let frequencies =
            (0..turned).step_by(2).map(|channel| base.powf(channel as f32 / turned as f32).recip());
        Ok(Self { frequencies: frequencies.collect(), tables: Arc::default() })
    }

    pub fn turned(&self) -> usize {
        2 * self.frequencies.len()
    }

    /// Unless `may_be_partial`, the family rotates whole heads whatever its config says.
    pub fn from_config(config: &Config, head_width: usize, may_be_partial: bool) -> Result<Self> {
        let rope = Self::section(config)?.unwrap_or_default().or(config);
        if !may_be_partial {
            rope.allow_only("partial_rotary_factor", &[json!(1.0), json!(1)])?;
        }
        let share: f64 = rope.positive("partial_rotary_factor", Some(1.0))?;
        let mut this = Self::new(
            (head_width as f64 * share.min(1.0)) as usize,
            rope.positive("rope_theta", Some(10_000.0))?,
        )?;
        if Self::is_stretched(&rope, "llama3")? {
            this.stretch_as_llama3(&rope)?;
        }
        Ok(this)
    }

    /// Releases have `rope_theta` and `rope_scaling`; transformers 5 saves `rope_parameters`.
    pub fn section(config: &Config) -> Result<Option<Config>> {
        config.section(config.first_key(&["rope_scaling", "rope_parameters"]))
    }

    /// Refuses any other way of stretching.
    pub fn is_stretched(rope: &Config, way: &str) -> Result<bool> {
        let key = rope.first_key(&["rope_type", "type"]);
        rope.allow_only(key, &[json!("default"), json!(way)])?;
        Ok(rope.optional::<String>(key)?.is_some_and(|own| own == way))
    }

    /// Slows the pairs that turn only a few times within the original context, and blends in between.
    fn stretch_as_llama3(&mut self, rope: &Config) -> Result<()> {
        let number = |key| rope.positive::<f32>(key, None);
        let (factor, context) = (number("factor")?, number("original_max_position_embeddings")?);
        let (few_turns, many_turns) = (number("low_freq_factor")?, number("high_freq_factor")?);
        self.slow(factor, |_, frequency| (context * frequency / TAU - few_turns) / (many_turns - few_turns));
        Ok(())
    }

    /// The same by YaRN, which blends along the pairs' indices. Its change of magnitude is left out.
    pub fn stretch_as_yarn(&mut self, rope: &Config, base: f32) -> Result<()> {
        rope.allow_only("attention_factor", &[json!(1.0), json!(1)])?;
        rope.allow_only("truncate", &[json!(true)])?;
        let number = |key, default| rope.positive::<f32>(key, default);
        let (context, pairs) =
            (number("original_max_position_embeddings", None)?, self.frequencies.len() as f32);
        let pair_with = |turns: f32| pairs * (context / (turns * TAU)).ln() / base.ln();
        let last_kept = pair_with(number("beta_fast", Some(32.0))?).floor().max(0.0);
        let first_slowed = pair_with(number("beta_slow", Some(1.0))?).ceil().min(2.0 * pairs - 1.0);
        self.slow(number("factor", None)?, |pair, _| {
            1.0 - (pair - last_kept) / (first_slowed - last_kept).max(0.001)
        });
        Ok(())
    }

    /// `kept` gives the share of a pair's frequency that stays, from its index and that frequency.
    fn slow(&mut self, factor: f32, kept: impl Fn(f32, f32) -> f32) {
        for (pair, frequency) in self.frequencies.iter_mut().enumerate() {
            let kept = kept(pair as f32, *frequency).clamp(0.0, 1.0);
            *frequency = (1.0 - kept) * *frequency / factor + kept * *frequency;
        }
    }

    /// The cosines and sines, each `[at least positions, pairs]`.
    pub fn tables(&self, positions: usize, device: &Device) -> Result<(Tensor, Tensor)> {
        let mut tables = self.tables.lock().expect("no holder panics");
        if let Some(tables) = tables.as_ref().filter(|(cos, _)| cos.dims()[0] >= positions) {
            return Ok(tables.clone());
        }
        let shape = (positions.next_power_of_two(), self.frequencies.len());
        let angles =
            (0..shape.0).flat_map(|position| self.frequencies.iter().map(move |f| position as f32 * f));
        let (sin, cos): (Vec<f32>, Vec<f32>) = angles.map(f32::sin_cos).unzip();
        Ok(tables
            .insert((Tensor::from_vec(cos, shape, device)?, Tensor::from_vec(sin, shape, device)?))
            .clone())
    }
}
