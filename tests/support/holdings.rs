//! All of a lab's results, in a form that two labs can be compared by.

use super::TempLab;
use routescope_lab::Lab;
use routescope_shared::corpus::LISTED;
use routescope_shared::piece::PIECE_TOKENS;
use routescope_shared::wire;
use std::collections::BTreeSet;
use std::hash::{DefaultHasher, Hash, Hasher};

impl TempLab {
    /// A line for each passage, capture, report and specimen of the lab in `folder`, which must be whole.
    #[track_caller]
    pub fn holdings(&self, folder: &str) -> BTreeSet<String> {
        let (lab, mut lines) = (Lab::open(&self.path(folder)).unwrap(), BTreeSet::new());
        let checked = lab.check(&mut |_| Ok(())).unwrap();
        assert_eq!([checked.damaged, checked.faults].concat(), [""; 0]);
        let mut add = |name: String, bytes: &[Vec<u8>]| {
            let mut hasher = DefaultHasher::new();
            bytes.hash(&mut hasher);
            lines.insert(format!("{name} {:x}", hasher.finish()));
        };
        let model = lab.latest_model(None).unwrap();
        for corpus in lab.corpora(model.as_ref()).unwrap() {
            let page =
                |skip| lab.listing(corpus.id, model.as_ref(), &Default::default(), skip).unwrap().passages;
            for (place, own) in (0..corpus.passages as usize).step_by(LISTED).flat_map(page).enumerate() {
                let view = lab.passage_view(own.id.into(), model.as_ref()).unwrap();
                add(format!("passage {} {place}", corpus.name), &[wire::encode(&(view.text, view.labels))]);
                let Some(capture) = view.capture else { continue };
                let pieces = (0..capture.tokens.len().div_ceil(PIECE_TOKENS))
                    .map(|index| lab.piece(&capture.key, index).unwrap());
                add(
                    format!("capture {} {place}", corpus.name),
                    &[wire::encode(&capture), wire::encode(&Vec::from_iter(pieces))],
                );
            }
        }
        for summary in lab.reports().unwrap() {
            let report = lab.report(summary.id).unwrap().report;
            let tables =
                report.downloads.iter().map(|own| lab.report_table(summary.id, &own.0).unwrap().csv());
            add(format!("report {}", summary.id), &Vec::from_iter(tables.chain([wire::encode(&report)])));
        }
        for (id, name) in lab.catalogs().unwrap() {
            let rows = lab.with_index(id, |_, index| {
                let row = |place: usize| {
                    [
                        wire::encode(&index.rows()[place]),
                        bytemuck::cast_slice(&index.profile(place).values).into(),
                    ]
                };
                Ok(Vec::from_iter((0..index.rows().len()).map(row)))
            });
            (0..).zip(rows.unwrap()).for_each(|(place, row)| add(format!("specimen {name} {place}"), &row));
        }
        lines
    }

    /// Passages of some thousand tokens, so that a few make many waves.
    pub fn write_long_corpus(&self, file: &str, works: usize) {
        self.write_lines(
            file,
            &super::passages("long", works, |side, words| super::laid_out(side, words.repeat(8))),
        );
    }
}
