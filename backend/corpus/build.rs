//! Finds the King James text inside the `bible-lib` package. That crate's own reader cuts every
//! verse at its first colon, so its file is embedded instead.

use bible_lib as _;
use serde_json::Value;
use std::{env, error::Error, fs, path::Path, process::Command};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=Cargo.toml");
    let output = Command::new(env::var("CARGO")?)
        .args(["metadata", "--format-version=1", "--filter-platform", &env::var("HOST")?])
        .output()?;
    if !output.status.success() {
        return Err(String::from_utf8_lossy(&output.stderr).into());
    }
    let metadata: Value = serde_json::from_slice(&output.stdout)?;
    let mut packages = metadata["packages"].as_array().into_iter().flatten();
    let package = packages.find(|package| package["name"] == "bible-lib");
    let manifest =
        package.and_then(|package| package["manifest_path"].as_str()).ok_or("bible-lib is missing")?;
    let text = Path::new(manifest).with_file_name("src/bible_translations/kjv.txt");
    fs::copy(text, Path::new(&env::var("OUT_DIR")?).join("kjv.txt"))?;
    Ok(())
}
