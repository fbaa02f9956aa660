//! Stamps the wire format with a hash of this crate's source, so that a page and a server built
//! from different types notice it.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::{fs, io};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=src");
    let mut hasher = DefaultHasher::new();
    for entry in walkdir::WalkDir::new("src").sort_by_file_name() {
        let entry = entry?;
        if entry.file_type().is_file() {
            fs::read(entry.path())?.hash(&mut hasher);
        }
    }
    println!("cargo::rustc-env=WIRE_STAMP={:08x}", hasher.finish() as u32);
    Ok(())
}
