//! Where each neuron is highest and lowest by itself, in the lab's passages. One pass serves all neurons.

use super::steerer::Steerer;
use crate::store::{Lab, hash, to_json};
use crate::waves::cuts;
use anyhow::Result;
use bytemuck::{Pod, Zeroable};
use rayon::prelude::*;
use routescope_engine::{Report, Tokenized};
use routescope_shared::api::PassageId;
use routescope_shared::job::{Phase, Progress};
use routescope_shared::profile::Context;
use routescope_shared::specimens::{CatalogId, NeuronContexts, Push, Site, Specimen};

/// Of each sign, from as many passages.
const PEAKS: usize = 5;
/// An even sample of the lab's passages is read, and of each its start.
const MOST_PASSAGES: usize = 160;
const PASSAGE_TOKENS: usize = 256;
const BYTES_AROUND: [usize; 2] = [110, 70];

/// A neuron's record is `[sign, PEAKS]` of these, the strongest first. An unused one has passage 0.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
struct Peak {
    passage: u32,
    /// The token's bytes.
    span: [u32; 2],
    activation: f32,
}

type Record = [[Peak; PEAKS]; 2];

impl Steerer<'_> {
    /// Unless they were found on these very passages.
    pub(super) fn find_peaks(&self, report: Report) -> Result<()> {
        let (lab, id, info) = (self.lab, self.catalog.id, &self.model.info);
        let sample = lab.peak_sample()?;
        let read = hash(to_json(&sample));
        if lab.db.prepare("SELECT 1 FROM peaks WHERE catalog = ? AND passages = ?")?.exists((id, &read))? {
            return Ok(());
        }
        let mut passages: Vec<(PassageId, Tokenized)> = Vec::new();
        for &passage in &sample {
            let text = lab.passage(passage)?.0.text;
            // A model with a short context refuses some, which are left out.
            let Ok(mut own) = self.model.tokenize(&text[..text.floor_char_boundary(6 * PASSAGE_TOKENS)])
            else {
                continue;
            };
            own.ids.truncate(PASSAGE_TOKENS);
            passages.push((passage, own));
        }

        let mut records = vec![vec![Record::default(); info.neurons]; info.geometry.layers];
        let lengths = passages.iter().map(|own| own.1.ids.len());
        let total: usize = lengths.clone().sum();
        for cut in cuts(lengths, self.model.wave_tokens() / 2) {
            let wave = &passages[cut.passages];
            let tokens: Vec<&[u32]> = wave.iter().map(|own| &own.1.ids[..]).collect();
            self.model.activations(&tokens, &mut |layer, activations| {
                record_peaks(&mut records[usize::from(layer)], wave, activations);
                let done = cut.tokens.start + cut.tokens.len() * usize::from(layer) / info.geometry.layers;
                report(Progress { phase: Phase::Listening, done: done as u64, total: total as u64 })
            })?;
        }
        let transaction = lab.begin()?;
        for (layer, records) in records.iter().enumerate() {
            let sql = "INSERT OR REPLACE INTO peaks (catalog, layer, passages, records) VALUES (?, ?, ?, ?)";
            lab.db.execute(sql, (id, layer, &read, bytemuck::cast_slice::<_, u8>(records)))?;
        }
        Ok(transaction.commit()?)
    }
}

/// `activations` is `[tokens, neurons]`. Each passage's first token, an attention sink, is left out.
fn record_peaks(records: &mut [Record], passages: &[(PassageId, Tokenized)], activations: &[f32]) {
    const NEURONS_AT_ONCE: usize = 128;
    let neurons = records.len();
    records.par_chunks_mut(NEURONS_AT_ONCE).enumerate().for_each(|(chunk, records)| {
        let mut rows = activations.chunks(neurons).map(|row| &row[chunk * NEURONS_AT_ONCE..]);
        for (passage, Tokenized { ids, offsets }) in passages {
            let mut extremes = vec![[(0.0f32, 0); 2]; records.len()];
            for (token, row) in rows.by_ref().take(ids.len()).enumerate().skip(1) {
                for ([highest, lowest], &value) in extremes.iter_mut().zip(row) {
                    if value > highest.0 {
                        *highest = (value, token);
                    } else if value < lowest.0 {
                        *lowest = (value, token);
                    }
                }
            }
            for (peaks, (activation, token)) in
                records.iter_mut().flatten().zip(extremes.into_iter().flatten())
            {
                let place = peaks.partition_point(|own| own.activation.abs() >= activation.abs());
                if place < PEAKS {
                    peaks[place..].rotate_right(1);
                    let span = [offsets[token].start, offsets[token].end].map(|byte| byte as u32);
                    peaks[place] = Peak { passage: *passage as u32, span, activation };
                }
            }
        }
    });
}

impl Lab {
    /// Evenly spread over the distinct texts that are not imported.
    fn peak_sample(&self) -> Result<Vec<PassageId>> {
        let sql = "SELECT min(id) FROM passages WHERE identity IS NULL GROUP BY text_hash ORDER BY 1";
        let all: Vec<PassageId> = self.select(sql, [], |row| row.get(0))?;
        let count = all.len().min(MOST_PASSAGES);
        Ok((0..count).map(|at| all[at * all.len() / count]).collect())
    }

    /// Peaks hold no text, so those in a deleted passage go with it.
    pub(crate) fn neuron_contexts(
        &self,
        catalog: CatalogId,
        specimen: Specimen,
    ) -> Result<Option<Vec<NeuronContexts>>> {
        let of_neuron = |(layer, index): (u16, u32)| {
            let sql = "SELECT substr(records, ?, ?) FROM peaks WHERE catalog = ? AND layer = ?";
            let place = (index as usize * size_of::<Record>() + 1, size_of::<Record>(), catalog, layer);
            let bytes: Option<Vec<u8>> = self.select(sql, place, |row| row.get(0))?.pop();
            let record: Option<Record> = bytes.and_then(|own| bytemuck::try_pod_read_unaligned(&own).ok());
            let contexts =
                |peaks: [Peak; PEAKS]| peaks.into_iter().filter_map(|peak| self.context_of(peak)).collect();
            Ok(record.map(|own| (format!("L{layer}N{index}"), own.map(contexts))))
        };
        let neuron =
            |push: Push| if let Site::Neuron(index) = push.site { Some((push.layer, index)) } else { None };
        specimen.pushes().filter_map(neuron).map(of_neuron).collect()
    }

    fn context_of(&self, Peak { passage, span, activation }: Peak) -> Option<Context> {
        let (own, _) = self.passage(passage.into()).ok()?;
        let (text, [start, end]) = (&own.text, span.map(|byte| byte as usize));
        let cuts = [start.saturating_sub(BYTES_AROUND[0]), start].map(|byte| text.floor_char_boundary(byte));
        let ends = [end, end + BYTES_AROUND[1]].map(|byte| text.ceil_char_boundary(byte));
        let pieces =
            [(cuts[0]..cuts[1], None), (cuts[1]..ends[0], Some(activation.abs())), (ends[0]..ends[1], None)];
        let pieces = pieces.map(|(bytes, strength)| (text[bytes].into(), strength)).into();
        Some(Context {
            passage: passage.into(),
            title: own.title(),
            token: 0,
            pieces,
            focus: 1,
            strength: activation,
        })
    }
}
