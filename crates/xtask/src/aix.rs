//! The AIX part of `cargo xtask compare`: objects against clang's, and instructions against llvm-mc's.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};

use crate::tools::{self, call, root};

const OPTIONS: [&str; 7] = [
    "-O0",
    "-O2",
    "-O2 -mcmodel=large",
    "-O2 -ffunction-sections",
    "-O2 -fno-data-sections -fcommon -mtocdata",
    "-O2 -fprofile-generate",
    "-O3 -mcpu=pwr10 -maltivec -mabi=vec-extabi",
];

/// The name and the outcome of each comparison.
pub fn compare(objsmith: &Path, folder: &Path) -> Result<Vec<(String, Result<()>)>> {
    let mut outcomes = vec![("PowerPC instructions".into(), instructions(objsmith, folder))];
    outcomes.push(("clang -B for AIX".into(), through_clang(objsmith, folder)));
    for source in ["linkage.c", "threads.c", "throws.cpp"] {
        fs::copy(root().join("tests/aix").join(source), folder.join(source))?;
        for (options, arch) in OPTIONS.iter().flat_map(|options| ["powerpc", "powerpc64"].map(|arch| (options, arch))) {
            outcomes.push((
                format!("{source} {options} for {arch}"),
                object(objsmith, folder, &format!("{arch}-ibm-aix"), &format!("{options} {source}")),
            ));
        }
    }
    Ok(outcomes)
}

/// clang has no assembler for AIX source, and runs the `as` that it finds.
fn through_clang(objsmith: &Path, folder: &Path) -> Result<()> {
    fs::copy(root().join("examples/aix_count.s"), folder.join("count.s"))?;
    tools::run(&call(objsmith, "links aix as"), folder)?;
    tools::run(&call("clang-22", "--target=powerpc64-ibm-aix -B aix -c count.s"), folder)?;
    tools::run(&call(objsmith, "aix-as -a64 -many count.s -o ours.o"), folder)?;
    tools::run(&call(objsmith, "diff count.o ours.o"), folder).map(drop)
}

/// clang's text must give clang's object, and so must the source that `dis` makes of that object.
fn object(objsmith: &Path, folder: &Path, triple: &str, words: &str) -> Result<()> {
    tools::run(&call("clang-22", &format!("--target={triple} -w {words} -S -o aix.s")), folder)?;
    tools::run(&call("clang-22", &format!("--target={triple} -w {words} -c -o theirs.o")), folder)?;
    tools::run(&call(objsmith, "check theirs.o"), folder)?;
    tools::run(&call(objsmith, "dis theirs.o -o again.s"), folder)?;
    ensure!(!fs::read_to_string(folder.join("again.s"))?.contains(".xcoff_original"), "`dis` needs a recipe");
    for source in ["aix.s", "again.s"] {
        tools::run(&call(objsmith, &format!("as --triple={triple} {source} -o ours.o")), folder)?;
        let difference = tools::command(&call(objsmith, "diff theirs.o ours.o"), folder).output()?;
        ensure!(difference.status.success(), "from {source}, {}", String::from_utf8_lossy(&difference.stdout));
    }
    Ok(())
}

/// Every opcode is tried with a few operands. What llvm-mc decodes and assembles, objsmith must list in the same way.
fn instructions(objsmith: &Path, folder: &Path) -> Result<()> {
    let mut rng = fastrand::Rng::with_seed(0);
    let mut words = String::new();
    for opcodes in (2..64u32).flat_map(|primary| (0..2048).map(move |low| primary << 26 | low)) {
        let operands = [0, rng.u32(..) & 0x03de_f000, rng.u32(..) & 0x03ff_f800];
        let prefixed = (opcodes % 16 == 0)
            .then(|| [0x0400_0000, 0x0500_0000, 0x0600_0000, 0x0790_0000].map(|prefix: u64| prefix << 32));
        let starts = operands.iter().map(|&operands| u64::from(opcodes | operands));
        for bits in starts.chain(prefixed.into_iter().flatten().map(|prefix| prefix | u64::from(opcodes))) {
            let bytes = bits.to_be_bytes()[if bits >> 32 == 0 { 4 } else { 0 }..]
                .iter()
                .map(|byte| format!("{byte:#x}"))
                .collect::<Vec<_>>();
            words += &format!("[{}]\n", bytes.join(","));
        }
    }
    // Each tool refuses some lines, and lists the rest.
    let listing = |program: &[String], flags: &str, input: &str| -> Result<Vec<String>> {
        fs::write(folder.join("lines"), input)?;
        let flags = format!("-triple=powerpc64-ibm-aix -mcpu=pwr10 {flags} lines");
        let call = [program, &flags.split(' ').map(String::from).collect::<Vec<_>>()].concat();
        let output = String::from_utf8(tools::command(&call, folder).output()?.stdout)?;
        let is_plain =
            |line: &&str| !line.contains(['$', '<']) && !line.trim_start().starts_with('.') && !line.trim().is_empty();
        Ok(output.lines().filter(is_plain).map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect())
    };
    let (llvm, ours) = (call("timeout", "120 llvm-mc-22"), call(objsmith, "llvm-mc"));
    let texts: BTreeSet<String> = listing(&llvm, "-disassemble", &words)?.into_iter().collect();
    let source: String = texts.into_iter().map(|text| text + "\n").collect();
    let encodings = |program| -> Result<Vec<String>> {
        Ok(listing(program, "-show-encoding", &source)?
            .iter()
            .filter_map(|line| Some(line.split_once("encoding: ")?.1.to_owned() + "\n"))
            .collect())
    };
    let codes = encodings(&llvm)?;
    ensure!(codes.len() > 100_000, "llvm-mc assembled only {} instructions", codes.len());
    let decoded = |program| listing(program, "-disassemble", &codes.concat());
    for (theirs, ours) in [(codes.clone(), encodings(&ours)?), (decoded(&llvm)?, decoded(&ours)?)] {
        let at = (0..theirs.len().max(ours.len())).find(|&at| theirs.get(at) != ours.get(at));
        ensure!(
            at.is_none(),
            "llvm-mc gives {:?}, and objsmith {:?}",
            at.and_then(|at| theirs.get(at)),
            at.and_then(|at| ours.get(at))
        );
    }
    Ok(())
}
