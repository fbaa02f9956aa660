use crate::*;
use fastrand::Rng;
use routescope_engine::{MAX_REFERENCE_TOKENS, Scanned};

fn scan(model: &Model, reference: &Reference, steerings: &[Steering]) -> Vec<Scanned> {
    model.scan(reference, steerings, &mut |_| Ok(())).unwrap().into_iter().map(Option::unwrap).collect()
}

fn steerings(model: &Model, reference: &Reference, oracle: &OracleScan) -> Vec<Steering> {
    oracle.rows.keys().map(|name| steering(model, reference.median_norms(), name)).collect()
}

fn random_steering(rng: &mut Rng, model: &Model, layer: u16, size: f32) -> Steering {
    Steering(vec![(layer, (0..model.info.width).map(|_| (rng.f32() - 0.5) * size).collect())])
}

#[test]
fn exact_rows_match_transformers() {
    for (model, all) in exact_models() {
        for oracle in &all.scans {
            let reference = oracle.reference(&model);
            let positions = oracle.texts.iter().map(|(tokens, first)| tokens.len() - 1 - first);
            assert_eq!(reference.positions(), positions.sum::<usize>());
            for (&got, &wanted) in reference.median_norms().iter().zip(&oracle.median_norms) {
                assert_close(got, wanted, 1e-5);
            }
            for (got, wanted) in scan(&model, &reference, &steerings(&model, &reference, oracle))
                .iter()
                .zip(oracle.rows.values())
            {
                assert_close(got.kl, wanted.kl, 1e-4);
                assert_close(got.agreement, wanted.agreement, 0.0);
                assert_close(got.delta_nll, wanted.delta_nll, 1e-3);
                assert_close(got.entropy, wanted.entropy, 1e-4);
                let wanted_lens = wanted.boosted.iter().chain(&wanted.suppressed);
                for (got, wanted) in got.boosted.iter().chain(&got.suppressed).zip(wanted_lens) {
                    assert!(got.0 == wanted.0 || wanted.1 == 0.0);
                    assert_close(got.1, wanted.1, 1e-4);
                }
            }
        }
    }
}

#[test]
fn fast_rows_stay_close_even_at_a_small_dose() {
    for model in backends().map(|backend| llama(backend, Precision::Fast)) {
        for oracle in &ORACLE.scans {
            let reference = oracle.reference(&model);
            for (got, wanted) in scan(&model, &reference, &steerings(&model, &reference, oracle))
                .iter()
                .zip(oracle.rows.values())
            {
                assert_close(got.kl, wanted.kl, if wanted.kl < 0.01 { 0.25 } else { 0.02 });
                assert_close(got.entropy, wanted.entropy, 0.02);
            }
        }
    }
}

#[test]
fn no_dose_changes_nothing() {
    for backend in backends() {
        // This one is lost in rounding, but takes the whole way through the layers.
        let vanishing = matches!(backend, Backend::Cpu(_)).then(|| Steering(vec![(0, vec![1e-30; 40])]));
        let steerings: Vec<_> =
            [Steering::default(), Steering(vec![(0, vec![0.0; 40])])].into_iter().chain(vanishing).collect();
        for model in [Precision::Fast, Precision::Exact].map(|precision| llama(backend.clone(), precision)) {
            for row in
                ORACLE.scans.iter().flat_map(|oracle| scan(&model, &oracle.reference(&model), &steerings))
            {
                assert_eq!((row.kl, row.agreement, row.delta_nll), (0.0, 1.0, 0.0));
                assert!(row.shift.iter().all(|&value| value == 0.0) && row.boosted[0].1 == 0.0);
            }
        }
    }
}

#[test]
fn a_row_depends_neither_on_its_batch_nor_on_the_threads() {
    for model in cpus().map(|backend| llama(backend, Precision::Fast)) {
        let mut rng = Rng::with_seed(1);
        let steerings: Vec<_> =
            (0..53).map(|index| random_steering(&mut rng, &model, index % 2, 1.0)).collect();
        for oracle in &ORACLE.scans {
            let together = on_threads(3, || scan(&model, &oracle.reference(&model), &steerings));
            on_threads(1, || {
                let reference = oracle.reference(&model);
                for index in [0, 1, 26, 51, 52] {
                    assert_eq!(scan(&model, &reference, &steerings[index..=index])[0], together[index]);
                }
            });
        }
    }
}

#[test]
fn a_routed_model_with_scaled_logits_agrees_with_its_own_losses() {
    let (model, mut rng) = (open(&fixture("granite")), Rng::with_seed(2));
    let tokens = model.tokenize("The lamp is low, the kettle cold.").unwrap().ids;
    let steering = [random_steering(&mut rng, &model, 0, 1.0)];
    let last = |tokens: &[u32], next: u32| {
        let text = ReferenceText { tokens: [tokens, &[next]].concat(), first_scored: tokens.len() - 1 };
        scan(&model, &model.reference(&[text]).unwrap(), &steering).remove(0)
    };
    // At one position, a token's gain in the lens is its fall in loss.
    let (token, gain) = last(&tokens, 0).boosted[0];
    assert_close(last(&tokens, token).delta_nll, -gain, 1e-4);
}

#[test]
fn only_the_specimen_that_is_not_finite_lacks_a_row() {
    for model in backends().map(|backend| llama(backend, Precision::Fast)) {
        let reference = ORACLE.scans[1].reference(&model);
        let steerings = [f32::NAN, 0.5, f32::INFINITY].map(|value| Steering(vec![(0, vec![value; 40])]));
        let rows = model.scan(&reference, &steerings, &mut |_| Ok(())).unwrap();
        assert_eq!(Vec::from_iter(rows.iter().map(Option::is_some)), [false, true, false]);
    }
}

#[test]
fn a_pause_hears_the_progress_can_use_the_model_and_stops_the_scan() {
    let model = open(&fixture("llama"));
    let reference = ORACLE.scans[1].reference(&model);
    let (steerings, mut shares) = (steerings(&model, &reference, &ORACLE.scans[0]), Vec::new());
    let mut pause = |share| {
        shares.push(share);
        model.scan(&reference, &steerings[..1], &mut |_| Ok(())).map(drop)
    };
    let rows = model.scan(&reference, &steerings, &mut pause).unwrap();
    assert!(rows.into_iter().flatten().eq(scan(&model, &reference, &steerings)));
    assert!(shares.is_sorted() && shares.len() > steerings.len() && shares.last() == Some(&1.0));
    assert_fails(model.scan(&reference, &steerings, &mut |_| anyhow::bail!("cancelled")), "cancelled");
    assert!(scan(&model, &reference, &[]).is_empty());
}

#[test]
fn a_text_without_a_scored_position_only_calibrates() {
    let model = open(&fixture("llama"));
    let text = |tokens: &[u32], first_scored| ReferenceText { tokens: tokens.into(), first_scored };
    let (answered, steering) = (text(&[0, 5, 6, 7, 8], 2), [Steering(vec![(0, vec![0.3; 40])])]);
    let alone = model.reference(std::slice::from_ref(&answered)).unwrap();
    let among = model.reference(&[text(&[0, 5, 9], 2), answered, text(&[3], usize::MAX)]).unwrap();
    assert_eq!(scan(&model, &alone, &steering), scan(&model, &among, &steering));
    assert_ne!(alone.median_norms(), among.median_norms());
}

#[test]
fn bad_references_and_steerings_are_refused() {
    let model = open(&fixture("llama"));
    let text = |length, first_scored| ReferenceText { tokens: vec![1; length], first_scored };
    assert_fails(model.reference(&[]), "no token to predict");
    assert_fails(model.reference(&[text(1, 0), text(5, 4)]), "no token to predict");
    assert_fails(model.reference(&[text(5, 0), text(0, 0)]), "has no tokens");
    assert_fails(
        model.reference(&vec![text(3, 0); MAX_REFERENCE_TOKENS / 3 + 1]),
        "8,193 tokens, and the limit is 8,192",
    );

    let reference = model.reference(&[text(5, 0)]).unwrap();
    let scan = |model: &Model, layer, width| {
        model.scan(&reference, &[Steering(vec![(layer, vec![1.0; width])])], &mut |_| Ok(()))
    };
    assert_fails(scan(&model, 2, 40), "no layer 2");
    assert_fails(scan(&model, 1, 39), "39 values");
    assert_fails(scan(&llama(GENERIC, Precision::Exact), 1, 40), "another model, device or precision");
}
