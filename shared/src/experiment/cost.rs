//! What a task would take, before it starts.

use crate::format::{counted, duration, grouped};
use serde::{Deserialize, Serialize};
use std::fmt;

/// The answer to `Action::Price`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Cost {
    pub passages: u64,
    pub works: u64,
    /// Left out, because they selected the group.
    pub held_out_works: u64,
    /// An estimate of the work that is not stored yet, in tokens through the whole model.
    pub tokens: u64,
    /// At the speed of the model's last capture in this lab.
    pub seconds: Option<f64>,
}

impl fmt::Display for Cost {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} from {}", counted(self.passages, "passage"), counted(self.works, "work"))?;
        if self.held_out_works > 0 {
            write!(f, ", with {} held out for selecting the group", counted(self.held_out_works, "work"))?;
        }
        if self.tokens == 0 {
            return f.write_str(". The model's part is stored already.");
        }
        // Up to two significant digits.
        let unit = 10u64.pow(self.tokens.ilog10().saturating_sub(1));
        write!(f, ". About {} tokens to run", grouped(self.tokens.div_ceil(unit) * unit))?;
        match self.seconds {
            Some(seconds) => write!(f, ", in about {}.", duration(seconds)),
            None => f.write_str("; this lab has not timed the model yet."),
        }
    }
}
