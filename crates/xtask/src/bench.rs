//! `cargo xtask bench`: whole process against whole process, in turn.

use std::fs;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Instant;

use anyhow::{Context, Result, ensure};

use crate::tools::{self, Call, call};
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

fn milliseconds(calls: &[Call], folder: &Path) -> Result<f64> {
    let start = Instant::now();
    for call in calls {
        ensure!(tools::command(call, folder).stdout(Stdio::null()).status()?.success(), "{} failed", call.join(" "));
    }
    Ok(start.elapsed().as_secs_f64() * 1e3)
}

fn peak_megabytes(calls: &[Call], folder: &Path) -> Result<f64> {
    calls.iter().try_fold(0.0, |peak: f64, measured| {
        let report = tools::run(&[call("time", "-f %M"), measured.clone()].concat(), folder)?;
        let kibibytes: f64 = report.lines().last().context("GNU time said nothing")?.parse()?;
        Ok(peak.max(kibibytes * 1024.0 / 1e6))
    })
}

fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values: Vec<f64> = values.collect();
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// The median times of each list of calls, which run in turn so that a busy moment slows them all.
fn medians<const N: usize>(lists: [&[Call]; N], runs: u32, folder: &Path) -> Result<[f64; N]> {
    let round = |_| lists.iter().map(|calls| milliseconds(calls, folder)).collect();
    let rounds: Vec<Vec<f64>> = (0..runs).map(round).collect::<Result<_>>()?;
    Ok(std::array::from_fn(|index| median(rounds.iter().map(|times| times[index]))))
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

fn measure(workload: &Workload, runs: u32, folder: &Path) -> Result<()> {
    let ours = std::slice::from_ref(&workload.ours);
    let memory = (peak_megabytes(&workload.theirs, folder)?, peak_megabytes(ours, folder)?);
    let output = fs::read(folder.join("ours.out"))?;
    ensure!(
        !workload.same_bytes || output == fs::read(folder.join("theirs.out"))?,
        "{}: the objects differ",
        workload.name
    );
    let floor =
        [[call(std::env::current_exe()?, &format!("floor {}", output.len())), vec![workload.input.clone()]].concat()];
    let [theirs, ours, floor] = medians([&workload.theirs, ours, &floor], runs, folder)?;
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
fn many_files(objsmith: &Path, runs: u32, folder: &Path) -> Result<()> {
    let source = workloads::compiled(2, "gfx942", "-O2", folder)?;
    let names: Vec<String> = (0..1000).map(|number| format!("kernel{number}.s")).collect();
    names.iter().try_for_each(|name| fs::write(folder.join(name), &source))?;
    let on = |jobs| [[call(objsmith, &format!("as --out-dir objects -j {jobs}")), names.clone()].concat()];
    let [one, two] = medians([&on(1), &on(2)], runs, folder)?;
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
    let named = |path: &PathBuf| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let workload = if name.ends_with(".hsaco") { Workload::checking } else { Workload::assembling };
        workload(&name, &path.canonicalize()?.to_string_lossy(), folder, &objsmith)
    };
    let workloads = match &args.files[..] {
        [] => workloads::standard(args.scale, folder, &objsmith)?,
        files => files.iter().map(named).collect::<Result<_>>()?,
    };
    println!(
        "| Workload | In, MB | Out, MB | Peer, ms | objsmith, ms | Floor, ms | Ratio | Peer, peak MB | objsmith, peak MB |"
    );
    println!("|---|---|---|---|---|---|---|---|---|");
    workloads.iter().try_for_each(|workload| measure(workload, args.runs, folder))?;
    if args.files.is_empty() && args.scale == 1 {
        many_files(&objsmith, args.runs, folder)?;
    }
    Ok(())
}
