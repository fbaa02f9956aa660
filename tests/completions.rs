//! `routescope completions`.

use crate::support::{TempLab, assert_contains};

#[test]
fn each_shell_gets_its_completions() {
    for shell in ["bash", "fish", "zsh"] {
        assert_contains(&TempLab::new().run(&["completions", shell]).0, "public-url");
    }
}
