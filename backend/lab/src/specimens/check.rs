//! Do profiles tell specimens apart? One that is scanned again at a nearby dose should find itself.

use super::steerer::Steerer;
use super::sweep::scanning;
use anyhow::{Result, ensure};
use routescope_engine::Report;
use routescope_shared::specimens::profile::cosine;
use routescope_shared::specimens::{Check, Specimen};

const PROBES: usize = 100;
const DOSE_FACTOR: f32 = 1.5;

impl Steerer<'_> {
    /// The result is stored with the catalog.
    pub fn check(&self, report: Report) -> Result<Check> {
        let (id, recipe) = (self.catalog.id, &self.baseline()?.recipe);
        let mut chosen = self.lab.with_index(id, |_, index| {
            Ok(Vec::from_iter(index.rows().iter().map(|row| row.specimen).filter(|own| !own.is_control())))
        })?;
        let among = chosen.len();
        ensure!(among > 1, "scan some specimens first");
        fastrand::Rng::with_seed(0).shuffle(&mut chosen);
        chosen.truncate(PROBES);
        // Each at its own dose, and then each as a probe.
        let both: Vec<Specimen> =
            chosen.iter().copied().chain(chosen.iter().map(|own| own.scaled(DOSE_FACTOR))).collect();
        let scanned = self.scan(&both, scanning(0, both.len()), report)?;
        let shifts = scanned.into_iter().map(|own| Ok(own?.shift)).collect::<Result<Vec<_>>>()?;
        let (profiles, count) = (Vec::from_iter(shifts.iter().map(|own| recipe.profile(own))), chosen.len());
        let mean = |of_probe: &dyn Fn(usize) -> f64| (0..count).map(of_probe).sum::<f64>() / count as f64;

        let found_in_catalog = self.lab.with_index(id, |_, index| {
            // The catalog may hold the probe itself, which would be too easy.
            let nearest = |probe: usize| {
                index
                    .nearest(&profiles[count + probe], &[both[count + probe]])
                    .first()
                    .map(|own| index.rows()[own.0].specimen)
            };
            Ok(mean(&|probe| f64::from(nearest(probe) == Some(chosen[probe]))))
        })?;
        let of_profiles = |probe: usize, other: usize| profiles[count + probe].similarity(&profiles[other]);
        let of_shifts = |probe: usize, other: usize| cosine(&shifts[count + probe], &shifts[other]);
        let similarities: [&dyn Fn(usize, usize) -> f32; 2] = [&of_profiles, &of_shifts];
        let rival = |similarity: &dyn Fn(usize, usize) -> f32, probe| {
            (0..count)
                .filter(|&other| other != probe)
                .map(|other| similarity(probe, other))
                .fold(-1.0, f32::max)
        };
        let check = Check {
            probes: count,
            dose_factor: DOSE_FACTOR,
            among,
            found_in_catalog,
            found: similarities.map(|own| mean(&|probe| f64::from(own(probe, probe) > rival(own, probe)))),
            similarity_to_itself: similarities.map(|own| mean(&|probe| own(probe, probe).into())),
            similarity_to_nearest_other: similarities.map(|own| mean(&|probe| rival(own, probe).into())),
        };
        self.lab.change_catalog(id, |catalog| catalog.check = Some(check.clone()))?;
        Ok(check)
    }
}
