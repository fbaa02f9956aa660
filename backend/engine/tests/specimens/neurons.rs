use crate::*;

#[test]
fn activations_match_transformers() {
    for (model, oracle) in exact_models() {
        let (passages, mut layers) = ([&oracle.prompts[1][..], &oracle.prompts[0]], Vec::new());
        let mut visit = |layer: u16, values: &[f32]| {
            assert_eq!(values.len(), passages.concat().len() * model.info.neurons);
            let last = &values[values.len() - model.info.neurons..];
            let wanted = &oracle.last_activations[usize::from(layer)];
            assert!(last.iter().zip(wanted).all(|(got, wanted)| (got - wanted).abs() < 1e-4));
            layers.push(layer);
            Ok(())
        };
        model.activations(&passages, &mut visit).unwrap();
        assert!(layers.into_iter().eq(0..oracle.last_activations.len() as u16));
    }
}

#[test]
fn a_direction_is_a_unit_vector_at_every_precision() {
    let exact = open(&fixture("llama"));
    assert_eq!((exact.info.neurons, exact.info.vocabulary), (70, 301));
    let direction = exact.neuron_direction(1, 69).unwrap();
    assert_close(direction.iter().map(|value| value * value).sum(), 1.0, 1e-6);
    for backend in backends() {
        assert_eq!(llama(backend, Precision::Fast).neuron_direction(1, 69).unwrap(), direction);
    }
}

#[test]
fn a_neuron_that_is_missing_or_has_no_direction_is_refused() {
    let folder = llama_with_tensor("model.layers.1.mlp.down_proj.weight", |down| down.zeros_like().unwrap());
    let model = open(folder.path());
    assert_fails(model.neuron_direction(2, 0), "no layer 2: it has 0 to 1");
    assert_fails(model.neuron_direction(0, 70), "no neuron 70: a layer has 0 to 69");
    assert_fails(model.neuron_direction(1, 4), "L1N4 are all zero");

    let routed = open(&fixture("granite"));
    assert_eq!(routed.info.neurons, 0);
    assert_fails(routed.neuron_direction(0, 0), "need a dense model");
    assert_fails(routed.activations(&[&[1]], &mut |_, _| Ok(())), "need a dense model");
}
