//! The calculator's numbers. They start from the toy or from a real token, and edits go in the address.

use crate::passage::Captured;
use crate::url::Parameters;
use routescope_shared::ids::ExpertId;
use routescope_shared::routing::{RoutingRule, Scoring, Selection};

/// Every key of the address that holds an edit: the rule's, and then those of [`COLUMN_KEYS`].
pub const KEYS: [&str; 12] = [
    "scoring",
    "top",
    "normalised",
    "scale",
    "bias",
    "shared",
    "logits",
    "text",
    "image",
    "x",
    "y",
    "shared-output",
];

/// Each holds a list of numbers.
const COLUMN_KEYS: &[&str] = KEYS.split_at(6).1;

/// Each with its name in the address, and its label, in the order of [`Scoring`].
pub const SCORINGS: [(Scoring, &str, &str); 3] = [
    (Scoring::Softmax, "softmax", "softmax"),
    (Scoring::Sigmoid, "sigmoid", "sigmoid"),
    (Scoring::SqrtSoftplus, "sqrtsoftplus", "√softplus"),
];

#[derive(Clone, Debug, PartialEq)]
pub struct Toy {
    pub rule: RoutingRule,
    /// `none`, or the column of biases in use: `text` or `image`.
    pub bias: String,
    pub has_shared: bool,
    pub names: Vec<String>,
    logits: Vec<f32>,
    biases: [Vec<f32>; 2],
    outputs: [Vec<f32>; 2],
    shared_output: Vec<f32>,
}

pub struct Outcome {
    pub scores: Vec<f32>,
    /// For each expert; `None` if it is not chosen.
    pub weights: Vec<Option<f32>>,
    pub margin: f32,
    pub sum: [f32; 2],
}

impl Default for Toy {
    fn default() -> Self {
        Self {
            rule: RoutingRule { scoring: Scoring::Sigmoid, ..RoutingRule::granite(2) },
            bias: "none".into(),
            has_shared: false,
            names: ["A", "B", "C", "D"].map(String::from).into(),
            logits: vec![1.5, 0.4, 0.0, -1.0],
            biases: [vec![0.0, 0.0, 0.2, 0.0], vec![-0.1, 0.0, 0.0, 0.5]],
            outputs: [vec![3.0, -1.0, 2.0, -2.0], vec![1.0, 3.0, -2.0, -1.0]],
            shared_output: vec![1.0, 0.5],
        }
    }
}

impl Toy {
    /// The chosen experts and the best other one. Output lengths are real; directions are made up.
    pub fn of_token(captured: &Captured, token: usize, row: usize) -> Option<Self> {
        let (rule, layer, margin) =
            (captured.geometry.rule?, captured.geometry.routed_layers[row], captured.margin(token, row)?);
        let mut firings: Vec<_> = captured.firings(token, row).collect();
        firings.sort_by(|a, b| b.gate.total_cmp(&a.gate));
        let count = firings.len() + 1;
        let coordinate = |turn: fn(f32) -> f32| {
            let along = firings
                .iter()
                .enumerate()
                .map(|(index, firing)| firing.norm * turn(0.1 + 2.1 * index as f32 / count as f32));
            along.chain([0.0]).collect()
        };
        Some(Self {
            rule,
            names: firings
                .iter()
                .map(|firing| ExpertId { layer, expert: firing.expert }.to_string())
                .chain(["next best".into()])
                .collect(),
            logits: rule
                .logits_behind(&Vec::from_iter(firings.iter().map(|firing| firing.gate)), margin.max(1e-4)),
            biases: [vec![0.0; count], vec![0.0; count]],
            outputs: [coordinate(f32::cos), coordinate(f32::sin)],
            ..Self::default()
        })
    }

    /// Malformed edits are ignored.
    pub fn edited(mut self, parameters: &Parameters) -> Self {
        let get = |key: &str| parameters.get(key).map_or("", String::as_str);
        let number = |text: &str| text.parse().ok().filter(|value: &f32| value.abs() <= 1e6);
        self.rule = RoutingRule {
            top_k: get("top").parse().unwrap_or(self.rule.top_k).clamp(1, self.names.len()),
            scoring: SCORINGS
                .iter()
                .find(|scoring| scoring.1 == get("scoring"))
                .map_or(self.rule.scoring, |scoring| scoring.0),
            normalised: get("normalised").parse().unwrap_or(self.rule.normalised),
            route_scale: number(get("scale")).unwrap_or(self.rule.route_scale),
        };
        self.has_shared = get("shared").parse().unwrap_or(self.has_shared);
        if ["text", "image"].contains(&get("bias")) {
            self.bias = get("bias").into();
        }
        let ([text, image], [x, y]) = (&mut self.biases, &mut self.outputs);
        for (column, key) in
            [&mut self.logits, text, image, x, y, &mut self.shared_output].into_iter().zip(COLUMN_KEYS)
        {
            column
                .iter_mut()
                .zip(get(key).split(','))
                .for_each(|(value, typed)| *value = number(typed).unwrap_or(*value));
        }
        self
    }

    /// By its key in the address. Any other key has no numbers.
    pub fn column(&self, key: &str) -> &[f32] {
        let columns = [
            &self.logits,
            &self.biases[0],
            &self.biases[1],
            &self.outputs[0],
            &self.outputs[1],
            &self.shared_output,
        ];
        COLUMN_KEYS.iter().position(|own| *own == key).map_or(&[], |index| columns[index])
    }

    pub fn output(&self, expert: usize) -> [f32; 2] {
        [self.outputs[0][expert], self.outputs[1][expert]]
    }

    pub fn shared_output(&self) -> Option<[f32; 2]> {
        self.has_shared.then(|| [self.shared_output[0], self.shared_output[1]])
    }

    /// By the engine's own rule.
    pub fn route(&self) -> Outcome {
        let (mut experts, mut gates) = (vec![0; self.rule.top_k], vec![0.0; self.rule.top_k]);
        let bias = Some(self.column(&self.bias)).filter(|bias| !bias.is_empty());
        let margin = self.rule.route(&self.logits, Selection { bias, masked: &[] }, &mut experts, &mut gates);
        let (mut weights, mut sum) = (vec![None; self.names.len()], self.shared_output().unwrap_or_default());
        for (expert, gate) in experts.into_iter().map(usize::from).zip(gates) {
            weights[expert] = Some(gate);
            sum = [0, 1].map(|axis| sum[axis] + gate * self.output(expert)[axis]);
        }
        Outcome { scores: self.rule.scores(&self.logits), weights, margin, sum }
    }
}
