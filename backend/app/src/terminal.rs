//! Progress on standard error: a bar in a terminal, and now and then a line elsewhere.

use anyhow::Result;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use routescope_shared::job::{Phase, Progress};
use std::time::{Duration, Instant};

const LINE_INTERVAL: Duration = Duration::from_secs(10);

/// The bar is cleared when this is dropped.
#[derive(Default)]
pub struct Meter {
    shown: Option<(Phase, ProgressBar)>,
    last_line: Option<(Phase, Instant)>,
}

impl Meter {
    pub fn show(&mut self, Progress { phase, done, total }: Progress) -> Result<()> {
        if total == 0 {
            return Ok(());
        }
        self.shown.take_if(|(shown, bar)| *shown != phase || bar.length() != Some(total));
        let (_, bar) = self.shown.get_or_insert_with(|| (phase, bar(phase, total)));
        bar.set_position(done);
        let is_due =
            self.last_line.is_none_or(|(last, time)| last != phase || time.elapsed() > LINE_INTERVAL);
        if bar.is_hidden() && is_due {
            eprintln!("{}: {}%", phase.label(), done * 100 / total);
            self.last_line = Some((phase, Instant::now()));
        }
        Ok(())
    }
}

fn bar(phase: Phase, total: u64) -> ProgressBar {
    let amounts = match phase.unit() {
        "byte" => "{decimal_bytes} of {decimal_total_bytes}",
        unit => &format!("{{human_pos}} of {{human_len}} {unit}s"),
    };
    let template = format!("{} {{wide_bar:.cyan/dim}} {amounts}, {{eta}} left", phase.label());
    let style = ProgressStyle::with_template(&template).expect("the template is valid").progress_chars("━╸─");
    ProgressBar::new(total).with_style(style).with_finish(ProgressFinish::AndClear)
}

/// A terminal would obey control characters.
pub fn printable(text: &str) -> String {
    text.replace(|c: char| c.is_control() && c != '\n' && c != '\t', "\u{fffd}")
}
