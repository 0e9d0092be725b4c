//! `cargo xtask bench`: whole process against whole process, in turn.

use std::fs;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use crate::measure::Meter;
use crate::tools::{self, call};
use crate::workloads::{self, Workload};

#[derive(clap::Args)]
pub struct Args {
    /// Measure these sources, each with llvm-mc's flags after `// flags: ` on its first line, and not the standard
    /// ones. Of a .hsaco file, measure `check` against llvm-objdump's listing
    files: Vec<PathBuf>,
    /// Make the standard inputs this many times as large
    #[arg(long, default_value_t = 1)]
    scale: usize,
    /// How many runs each median is taken from
    #[arg(long, default_value_t = 9, value_parser = clap::value_parser!(u32).range(1..))]
    runs: u32,
}

/// What any program pays: it starts, reads the input, and writes an output of this size.
pub fn floor(size: usize, input: &Path) -> Result<()> {
    let (mut input, mut buffer) = (fs::File::open(input)?, [0; 1 << 16]);
    while input.read(&mut buffer)? > 0 {}
    let mut output = fs::File::options().write(true).create(true).truncate(false).open("floor.out")?;
    for start in (0..size).step_by(buffer.len()) {
        output.write_all(&buffer[..buffer.len().min(size - start)])?;
    }
    Ok(())
}

fn measure(workload: &Workload, meter: &Meter) -> Result<()> {
    let (ours, folder) = (std::slice::from_ref(&workload.ours), meter.folder);
    // A command that only reports writes no file.
    fs::write(folder.join("ours.out"), "")?;
    let memory = (meter.peak_megabytes(&workload.theirs)?, meter.peak_megabytes(ours)?);
    let output = fs::read(folder.join("ours.out"))?;
    ensure!(
        !workload.same_bytes || output == fs::read(folder.join("theirs.out"))?,
        "{}: the objects differ",
        workload.name
    );
    let floor =
        [[call(std::env::current_exe()?, &format!("floor {}", output.len())), vec![workload.input.clone()]].concat()];
    let [theirs, ours, floor] = meter.medians([&workload.theirs, ours, &floor])?;
    let sizes = (fs::metadata(folder.join(&workload.input))?.len() as f64 / 1e6, output.len() as f64 / 1e6);
    println!(
        "| {} | {:.2} | {:.2} | {theirs:.1} | {ours:.2} | {floor:.2} | {:.1}x | {:.1} | {:.1} |",
        workload.name,
        sizes.0,
        sizes.1,
        theirs / ours,
        memory.0,
        memory.1
    );
    Ok(())
}

/// A thousand kernels in one call, on one core and on two.
fn many_files(objsmith: &Path, meter: &Meter) -> Result<()> {
    let folder = meter.folder;
    let source = workloads::compiled(2, "gfx942", "-O2", folder)?;
    let names: Vec<String> = (0..1000).map(|number| format!("kernel{number}.s")).collect();
    names.iter().try_for_each(|name| fs::write(folder.join(name), &source))?;
    let on = |jobs| [[call(objsmith, &format!("as --out-dir objects -j {jobs}")), names.clone()].concat()];
    let [one, two] = meter.medians([&on(1), &on(2)])?;
    println!(
        "\n1,000 files of {} lines: {one:.0} ms with -j 1, {two:.0} ms with -j 2: {:.2}x",
        source.lines().count(),
        one / two
    );
    Ok(())
}

pub fn run(args: Args) -> Result<()> {
    let (objsmith, scratch) = (tools::objsmith("release")?, tempfile::tempdir()?);
    let folder = scratch.path();
    let meter = Meter { folder, runs: args.runs, status: 0 };
    let named = |path: &PathBuf| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let input = path.canonicalize()?.to_string_lossy().into_owned();
        match name.ends_with(".hsaco") {
            true => Ok(Workload::checking(&name, &input, &objsmith)),
            false => Workload::assembling(&name, &input, folder, &objsmith),
        }
    };
    let workloads = match &args.files[..] {
        [] => workloads::standard(args.scale, folder, &objsmith)?,
        files => files.iter().map(named).collect::<Result<_>>()?,
    };
    println!(
        "| Workload | In, MB | Out, MB | Peer, ms | objsmith, ms | Floor, ms | Ratio | Peer, peak MB | objsmith, peak MB |"
    );
    println!("|---|---|---|---|---|---|---|---|---|");
    workloads.iter().try_for_each(|workload| measure(workload, &meter))?;
    if args.files.is_empty() && args.scale == 1 {
        many_files(&objsmith, &meter)?;
    }
    Ok(())
}
