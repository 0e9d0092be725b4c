use std::fs;
use std::path::{Path, PathBuf};

use objsmith_isagen::description::File;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=description");
    let out = PathBuf::from(std::env::var("OUT_DIR")?);
    let tables = objsmith_isagen::gpu::generate(&File::read_folder(Path::new("description"), "isa")?)?;
    fs::write(out.join("tables.rs"), tables)?;

    // Other build scripts get a copy. Cargo keeps this answer when the checkout moves, or when another shares its
    // target folder, and only a path in OUT_DIR stays right.
    let copy = out.join("description");
    if copy.exists() {
        fs::remove_dir_all(&copy)?;
    }
    fs::create_dir(&copy)?;
    for entry in fs::read_dir("description")? {
        let entry = entry?;
        fs::copy(entry.path(), copy.join(entry.file_name()))?;
    }
    println!("cargo::metadata=description={}", copy.display());
    Ok(())
}
