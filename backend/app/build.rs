//! Builds the frontend for WASM and leaves the whole site in `OUT_DIR`, to be embedded.

use anyhow::{Context, Result, ensure};
use flate2::{Compression, write::GzEncoder};
use std::path::{Path, PathBuf};
use std::{env, fs, io, process::Command};

const TARGET: &str = "wasm32-unknown-unknown";

fn main() -> Result<()> {
    let root = Path::new(&env::var("CARGO_MANIFEST_DIR")?).join("../..");
    let out = PathBuf::from(env::var("OUT_DIR")?);
    for input in ["frontend", "shared", "static", "Cargo.toml", "Cargo.lock"] {
        println!("cargo::rerun-if-changed={}", root.join(input).display());
    }

    // The outer cargo holds its own target folder locked. OUT_DIR is PROFILE/build/PACKAGE/HASH/out.
    let target_folder = out.ancestors().nth(4).context("OUT_DIR is too shallow")?.join("frontend");
    let status = Command::new(env::var("CARGO")?)
        .current_dir(&root)
        .args(["build", "--locked", "--package=routescope-frontend", "--profile=wasm", "--target", TARGET])
        .args(["--config", &format!("target.{TARGET}.rustflags={:?}", without_local_paths(&root)?)])
        .arg("--target-dir")
        .arg(&target_folder)
        // These are for the host, or for clippy.
        .env_remove("CARGO_ENCODED_RUSTFLAGS")
        .env_remove("RUSTFLAGS")
        .env_remove("RUSTC_WORKSPACE_WRAPPER")
        .status()?;
    ensure!(
        status.success(),
        "the frontend did not build; it needs the {TARGET} target, which ./run installs"
    );

    // Classic scripts, since a page that is opened from a disk can load no module.
    wasm_bindgen_cli_support::Bindgen::new()
        .input_path(target_folder.join(TARGET).join("wasm/routescope-frontend.wasm"))
        .out_name("app")
        .no_modules(true)?
        .remove_name_section(true)
        .generate(&out)?;

    // index.html is written for Trunk, whose links become ordinary tags here.
    let (mut page, mut styles) = (String::new(), String::new());
    for line in fs::read_to_string(root.join("static/index.html"))?.lines().map(str::trim) {
        if let Some(rest) = line.strip_prefix(r#"<link data-trunk rel="css" href=""#) {
            styles += &fs::read_to_string(root.join("static").join(rest.trim_end_matches("\">")))?;
        } else if line.starts_with(r#"<link data-trunk rel="rust""#) {
            page += r#"<link rel="stylesheet" href="app.css"><script defer src="app.js"></script>"#;
        } else {
            page += &format!("{line}\n");
        }
    }
    fs::write(out.join("index.html"), page)?;
    fs::write(out.join("app.css"), styles)?;
    // The page's security policy allows no inline script. A site has a loader of its own, which comes first.
    let start = "\nwindow.siteFile ? startSite() : wasm_bindgen({ module_or_path: \"app_bg.wasm\" });\n";
    fs::write(out.join("app.js"), fs::read_to_string(out.join("app.js"))? + start)?;

    // Compressed once and hard, the WASM is a quarter smaller than a server would make it on the fly.
    for file in ["index.html", "app.css", "app.js", "app_bg.wasm"] {
        let mut packed =
            GzEncoder::new(fs::File::create(out.join(format!("{file}.gz")))?, Compression::best());
        io::copy(&mut fs::File::open(out.join(file))?, &mut packed)?;
        packed.finish()?;
    }
    Ok(())
}

/// Flags that keep this machine's folders out of panic messages, since the frontend goes into published sites.
fn without_local_paths(root: &Path) -> Result<Vec<String>> {
    let home = env::home_dir().context("there is no home folder")?;
    // rustup sets the variable, and cargo alone does not.
    let cargo_home = env::var_os("CARGO_HOME").map_or(home.join(".cargo"), PathBuf::from);
    let registries =
        cargo_home.join("registry/src").read_dir().into_iter().flatten().flatten().map(|own| own.path());
    let mut folders = Vec::from_iter([home, cargo_home, root.canonicalize()?].into_iter().chain(registries));
    // The last that matches is used.
    folders.sort();
    Ok(folders.iter().map(|folder| format!("--remap-path-prefix={}=.", folder.display())).collect())
}
