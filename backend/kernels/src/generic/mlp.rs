//! Gated MLPs. The experts of a bank are one batched product, over rows padded to one count.

use super::{Weight, indices, joined};
use crate::{Assignment, GatedMlp};
use candle_core::{D, DType, Result, Tensor};
use std::ops::Range;

/// Starting a product of its own for one expert is taken to cost as much as this many rows.
const LAUNCH_ROWS: usize = 256;

/// Some consecutive experts of a bank, each with the same number of rows.
struct Product<'a> {
    bank: &'a GatedMlp,
    experts: Range<usize>,
    /// Among the padded rows of all products.
    rows: Range<usize>,
}

pub fn mlp_activations(x: &Tensor, mlp: &GatedMlp) -> Result<Tensor> {
    activate(&mlp.gate_up.generic().multiply(x)?, mlp.limit)
}

fn activate(projected: &Tensor, limit: f32) -> Result<Tensor> {
    let [gate, up] = &projected.chunk(2, D::Minus1)?[..] else { panic!("a gate for each neuron") };
    match limit.is_finite() {
        true => gate.minimum(limit)?.silu()? * up.clamp(-limit, limit)?,
        false => gate.silu()? * up,
    }
}

/// The slots' order goes to the device once, and the norms come back once.
pub fn experts(x: &Tensor, assignment: &Assignment) -> Result<(Tensor, Vec<f32>)> {
    let ((tokens, width), top_k, device) = (x.dims2()?, assignment.top_k, x.device());
    let (mut products, mut token_of_row, mut row_of_slot) = (Vec::new(), Vec::new(), vec![0; tokens * top_k]);
    for (bank, slots) in assignment.by_bank(0..tokens) {
        let mut add = |first: usize, slots: &[&[usize]], rows: usize| {
            let start = token_of_row.len();
            for own in slots {
                let end = token_of_row.len() + rows;
                for &slot in *own {
                    row_of_slot[slot] = token_of_row.len();
                    token_of_row.push(slot / top_k);
                }
                token_of_row.resize(end, 0);
            }
            products.push(Product {
                bank,
                experts: first..first + slots.len(),
                rows: start..token_of_row.len(),
            });
        };
        let slots = &slots[..bank.down.generic().outputs / width];
        let shared = shared_rows(&Vec::from_iter(slots.iter().map(Vec::len)));
        if shared > 0 {
            add(0, &Vec::from_iter(slots.iter().map(|own| &own[..shared.min(own.len())])), shared);
        }
        for (expert, own) in slots.iter().enumerate().filter(|(_, own)| own.len() > shared) {
            add(expert, &[&own[shared..]], own.len() - shared);
        }
    }

    let x = x.to_dtype(products[0].bank.gate_up.generic().dtype)?;
    let token_of_row = indices(token_of_row, device)?;
    let run = |product: &Product| {
        let tokens = token_of_row.narrow(0, product.rows.start, product.rows.len())?;
        product.run(&x.index_select(&tokens, 0)?)
    };
    let outputs = joined(products.iter().map(run), 0)?;
    let outputs = crate::rows_of(&outputs, row_of_slot)?.to_dtype(DType::F32)?;
    let norms = outputs.sqr()?.sum(1)?.sqrt()?.to_vec1()?;
    let weights = Tensor::from_slice(assignment.weights, (tokens, 1, top_k), device)?;
    Ok((weights.matmul(&outputs.reshape((tokens, top_k, width))?)?.squeeze(1)?, norms))
}

/// The cheapest number of rows to give every expert in one product. Busier ones finish by themselves.
fn shared_rows(counts: &[usize]) -> usize {
    let cost = |shared: usize| {
        let beyond = counts.iter().filter(|&&count| count > shared);
        counts.len() * shared + beyond.map(|count| count - shared + LAUNCH_ROWS).sum::<usize>()
    };
    counts.iter().copied().chain([0]).min_by_key(|&shared| cost(shared)).unwrap_or(0)
}

impl Product<'_> {
    /// `[rows, width]` to the same, in the operands' type.
    fn run(&self, x: &Tensor) -> Result<Tensor> {
        let (gate_up, down) = (self.bank.gate_up.generic(), self.bank.down.generic());
        let (count, width) = (self.experts.len(), gate_up.inputs);
        let stacked = |weight: &Weight, outputs: usize| {
            let rows = self.experts.start * outputs..self.experts.end * outputs;
            weight.widened(rows)?.reshape((count, outputs, weight.inputs))?.t()
        };
        let projected = x.reshape((count, (), width))?.matmul(&stacked(gate_up, 2 * down.inputs)?)?;
        let hidden = activate(&projected.to_dtype(DType::F32)?, self.bank.limit)?.to_dtype(down.dtype)?;
        hidden.matmul(&stacked(down, width)?)?.reshape(((), width))
    }
}

#[cfg(test)]
mod tests {
    use super::shared_rows;

    #[test]
    fn even_loads_share_one_product_and_a_crowd_at_one_expert_is_not_padded_for() {
        assert_eq!(shared_rows(&[500, 480, 530, 510]), 530);
        assert_eq!(shared_rows(&[9000, 40, 50, 0]), 50);
        assert_eq!(shared_rows(&[9000, 0, 0, 0]), 0);
    }
}
