//! How much work a model takes on at once, and the memory that it sets aside for that.

use crate::Model;
use crate::residency::Hold;
use routescope_kernels::Backend;

impl Model {
    /// How many tokens to put in one wave.
    pub fn wave_tokens(&self) -> usize {
        self.plan.wave_tokens
    }

    /// How many tokens' residuals may be kept beside half a wave.
    pub fn held_tokens(&self) -> usize {
        self.plan.held_bytes / self.architecture.residual_bytes()
    }

    /// Makes room for so many tokens to go through a layer, and for the residuals of some more.
    pub(crate) fn hold(&self, running_tokens: usize, kept_tokens: usize) -> Hold {
        let bytes =
            running_tokens * self.sizes.token_bytes + kept_tokens * self.architecture.residual_bytes();
        self.weights.residency.hold(bytes)
    }

    /// Makes room for so many tokens to go through a layer, beside the pasts of their sequences.
    pub(crate) fn hold_with_pasts(&self, running_tokens: usize, past_bytes: usize) -> Hold {
        self.weights.residency.hold(running_tokens * self.sizes.token_bytes + past_bytes)
    }

    /// Of one sequence, for each layer.
    pub(crate) fn past_bytes(&self, tokens: usize) -> impl Iterator<Item = usize> {
        self.weights.layers.iter().map(move |layer| layer.mixer.past_values(tokens) * size_of::<f32>())
    }

    /// As [`Self::step_rows`], for tokens that go through all the layers together. A streamed model is
    /// read for each such pass, so it takes many.
    pub(crate) fn pass_rows(&self, work: usize) -> usize {
        if self.is_streamed() { self.wave_tokens() / 2 } else { self.step_rows(work) }
    }

    /// How many tokens, of so much work each, to take before the caller hears of it again.
    pub(crate) fn step_rows(&self, work: usize) -> usize {
        // About 50 ms on two cores. Fewer rows than the least would wait for memory.
        const STEP_WORK: usize = 16 << 30;
        match self.settings.backend {
            Backend::Cpu(_) => (STEP_WORK / work).clamp(48, self.wave_tokens()),
            Backend::Generic(_) => self.wave_tokens(),
        }
    }

    /// About the multiplications for one token in a layer, after `context` others. Attention's are in f32,
    /// and count double.
    pub(crate) fn layer_work(&self, context: usize) -> usize {
        self.sizes.layer_parameters + 4 * context * self.info.width
    }

    /// The multiplications for one token in the head.
    pub(crate) fn head_work(&self) -> usize {
        self.info.width * self.info.vocabulary
    }
}
