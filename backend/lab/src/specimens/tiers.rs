//! The tests after the quick scan. Only missing replies are generated, and all are greedy, so a stopped
//! round goes on to the same result.

use super::records::Speaker;
use super::steerer::{Steerer, blame, steps_done};
use crate::waves::cuts;
use anyhow::Result;
use routescope_engine::{Report, Request, Sequence, Wave};
use routescope_shared::edits::Edits;
use routescope_shared::job::{Phase, Progress};
use routescope_shared::specimens::trial::{Reply, repetition};
use routescope_shared::specimens::{IDENTITY_PROMPT, Specimen, Tier};

/// Replies generated and stored at once.
const BATCH: usize = 120;

impl Steerer<'_> {
    /// One round, in which the best `most` of those waiting enter each tier. Returns the new replies' number.
    pub(super) fn test(&self, most: usize, report: Report) -> Result<usize> {
        let mut generated = 0;
        for tier in Tier::ALL {
            // Nearly all of the short test's entrants stop there, so it takes more.
            let most = if tier == Tier::Short { most.saturating_mul(4) } else { most };
            let mut entrants =
                self.lab.with_index(self.catalog.id, |_, index| Ok(index.waiting_for(tier)))?;
            entrants.truncate(most);
            generated += self.take_test(&entrants, tier, report)?;
        }
        Ok(generated)
    }

    /// Returns the new replies' number.
    pub(super) fn pick(&self, specimens: &[Specimen], report: Report) -> Result<usize> {
        self.ensure_scanned(specimens, report)?;
        self.lab.add_picks(self.catalog.id, specimens)?;
        self.take_test(specimens, Tier::Full, report)
    }

    fn take_test(&self, specimens: &[Specimen], tier: Tier, report: Report) -> Result<usize> {
        let mut prompts =
            Vec::from_iter(self.catalog.settings.prompts_of(tier).iter().map(|own| own.text.as_str()));
        if !prompts.contains(&IDENTITY_PROMPT) {
            prompts.push(IDENTITY_PROMPT);
        }
        self.fill_replies(specimens, &prompts, report)
    }

    /// Generates and stores what these specimens lack, after what the control lacks.
    pub(super) fn fill_replies(
        &self,
        specimens: &[Specimen],
        prompts: &[&str],
        report: Report,
    ) -> Result<usize> {
        let mut missing: Vec<(Speaker, &str)> = Vec::new();
        let control = (!specimens.is_empty()).then_some(None);
        for speaker in control.into_iter().chain(specimens.iter().copied().map(Some)) {
            let stored = self.lab.replies(&self.catalog, speaker)?;
            let lacking = prompts.iter().filter(|&&prompt| !stored.contains_key(prompt));
            missing.extend(lacking.map(|&prompt| (speaker, prompt)));
        }
        let most = self.catalog.settings.reply_tokens;
        for (batch, asked) in missing.chunks(BATCH).enumerate() {
            let requests = asked
                .iter()
                .map(|&(speaker, prompt)| self.request(speaker, prompt, report))
                .collect::<Result<Vec<_>>>()?;
            let mut progress =
                Progress { phase: Phase::Generating, done: 0, total: (missing.len() * most) as u64 };
            let replies = self.model.generate(&requests, most, &mut |replies| {
                progress.done = (batch * BATCH * most) as u64 + steps_done(replies, most);
                report(progress)
            });
            let replies = replies.map_err(|error| blame(error, |index| asked[index].0))?;
            let losses = self.unsteered_losses(&requests, &replies, &mut || report(progress))?;
            let judged = replies.iter().zip(losses).map(|(own, loss)| Reply {
                text: self.model.decode(&own.tokens),
                is_stopped: own.is_stopped,
                repetition: repetition(&own.tokens),
                loss,
            });
            let rows = asked.iter().zip(judged).map(|(&(speaker, prompt), own)| (speaker, prompt, own));
            self.lab.add_replies(&self.catalog, &Vec::from_iter(rows))?;
        }
        Ok(missing.len())
    }

    /// Each reply's mean, in nats a token; 0 for an empty one.
    fn unsteered_losses(
        &self,
        requests: &[Request],
        replies: &[routescope_engine::Reply],
        pause: &mut dyn FnMut() -> Result<()>,
    ) -> Result<Vec<f32>> {
        let whole = |(request, reply): (&Request, &routescope_engine::Reply)| Sequence {
            tokens: [&request.prompt[..], &reply.tokens].concat(),
            edits: Edits::default(),
        };
        let (mut rest, mut records): (Vec<Sequence>, _) =
            (requests.iter().zip(replies).map(whole).collect(), Vec::new());
        for cut in cuts(rest.iter().map(|own| own.tokens.len()), self.model.wave_tokens()) {
            let mut wave = Wave::new(self.model, rest.drain(..cut.passages.len()).collect())?;
            while wave.step()? {
                pause()?;
            }
            records.extend(wave.finish()?);
        }
        let losses =
            records.iter().zip(requests).map(|(record, request)| &record.nll[request.prompt.len() - 1..]);
        Ok(losses.map(|own| own.iter().sum::<f32>() / own.len().max(1) as f32).collect())
    }
}
