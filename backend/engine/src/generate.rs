//! Greedy replies. A step takes the next tokens of many requests through every layer: one for a
//! request that is replying, and a piece of the prompt for a new one. A request starts when there is
//! room for it, so that a batch stays full while others end.

use crate::decoder::in_pool;
use crate::{Model, Steering};
use anyhow::Result;
use routescope_kernels::{Past, Positions, rows_of};

#[derive(Clone, Debug)]
pub struct Request {
    pub prompt: Vec<u32>,
    pub steering: Steering,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Reply {
    /// Without the stop token.
    pub tokens: Vec<u32>,
    /// Whether the model ended the reply itself.
    pub is_stopped: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
#[error("the model's output for request {request} is not finite")]
pub struct NotFinite {
    /// An index into the requests.
    pub request: usize,
}

/// A request that has started and not ended.
struct Running<'a> {
    index: usize,
    steering: &'a Steering,
    /// The tokens that the model has not read yet.
    unread: Vec<u32>,
    /// The length at which the prompt and the reply are cut off.
    longest: usize,
    /// By layer.
    pasts: Vec<Past>,
    /// What those will grow to.
    past_bytes: usize,
}

impl Model {
    /// A reply ends at a stop token, after `max_tokens`, or where the model's context does. `watch`
    /// gets all replies so far after every step, and stops the work by an error. A logit that is not
    /// finite gives the error [`NotFinite`].
    pub fn generate(
        &self,
        requests: &[Request],
        max_tokens: usize,
        watch: &mut dyn FnMut(&[Reply]) -> Result<()>,
    ) -> Result<Vec<Reply>> {
        for request in requests {
            self.check(&request.prompt)?;
            self.check_steering(&request.steering)?;
        }
        let stop_tokens = &self.dialogue(&mut |_| Ok(()))?.stop_tokens;
        let longest =
            |request: &Request| request.prompt.len().saturating_add(max_tokens).min(self.info.max_tokens);
        let layers = self.info.geometry.layers;
        let longest_prompt = requests.iter().map(|request| request.prompt.len()).max().unwrap_or(0);
        let step_rows = self.pass_rows(layers * self.layer_work(longest_prompt));
        let all_past_bytes: usize =
            requests.iter().flat_map(|request| self.past_bytes(longest(request))).sum();
        let prompt_tokens: usize = requests.iter().map(|request| request.prompt.len()).sum();
        let _memory =
            self.hold_with_pasts(step_rows.min(prompt_tokens), all_past_bytes.min(self.plan.held_bytes));

        let start = |(index, request)| Running::new(self, index, request, longest(request));
        let mut waiting = (requests.iter().enumerate())
            .filter(|(_, request)| request.prompt.len() < longest(request))
            .map(start)
            .peekable();
        let (mut running, mut replies) = (Vec::<Running>::new(), vec![Reply::default(); requests.len()]);
        loop {
            // Only the last to start can be left with a part of its prompt.
            while running.iter().map(|one| one.unread.len()).sum::<usize>() < step_rows {
                let reserved: usize = running.iter().map(|one| one.past_bytes).sum();
                let fits =
                    |next: &Running| reserved == 0 || reserved + next.past_bytes <= self.plan.held_bytes;
                let Some(next) = waiting.next_if(fits) else { break };
                running.push(next);
            }
            if running.is_empty() {
                return Ok(replies);
            }
            let chosen = in_pool(|| self.next_tokens(&mut running, step_rows))?;
            for (one, token) in running.iter_mut().zip(chosen) {
                let token = token.ok_or(NotFinite { request: one.index })?;
                let reply = &mut replies[one.index];
                reply.is_stopped = stop_tokens.contains(&token);
                if !reply.is_stopped {
                    reply.tokens.push(token);
                    let has_room = requests[one.index].prompt.len() + reply.tokens.len() < one.longest;
                    one.unread.extend(has_room.then_some(token));
                }
            }
            running.retain(|one| !one.unread.is_empty());
            watch(&replies)?;
        }
    }

    /// Reads up to `rows` tokens, and gives the next one for each request that has read all of its own.
    fn next_tokens(&self, running: &mut [Running], rows: usize) -> Result<Vec<Option<u32>>> {
        let (mut tokens, mut lengths) = (Vec::new(), Vec::new());
        for one in running.iter_mut() {
            let length = one.unread.len().min(rows - tokens.len());
            tokens.extend(one.unread.drain(..length));
            lengths.push(length);
        }
        let (positions, mut residual) = (Positions::new(lengths), self.embed(&tokens)?);
        for layer in 0..self.info.geometry.layers {
            let mut pasts: Vec<_> = running.iter_mut().map(|one| &mut one.pasts[layer]).collect();
            residual = self.continue_layer(layer, &residual, &tokens, &positions, &mut pasts)?;
            let steerings = running.iter().map(|one| one.steering);
            residual = self.steer(layer, &residual, positions.sequences.iter().cloned().zip(steerings))?;
        }
        let ready = running.iter().zip(&positions.sequences).take_while(|(one, _)| one.unread.is_empty());
        let last_rows: Vec<usize> = ready.map(|(_, rows)| rows.end - 1).collect();
        if last_rows.is_empty() {
            return Ok(Vec::new());
        }
        let x = self.final_norm(&rows_of(&residual, last_rows)?)?;
        Ok(self.settings.backend.likeliest(&x, &*self.weights.head.get()?)?)
    }
}

impl<'a> Running<'a> {
    fn new(model: &Model, index: usize, request: &'a Request, longest: usize) -> Self {
        Self {
            index,
            steering: &request.steering,
            unread: request.prompt.clone(),
            longest,
            pasts: vec![Past::default(); model.info.geometry.layers],
            past_bytes: model.past_bytes(longest).sum(),
        }
    }
}
