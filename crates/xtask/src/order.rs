//! `cargo xtask order`: lists the functions that a short run calls, which the command's `build.rs` puts side by side.

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::tools::{self, Call, call, root};
use crate::workloads::{self, Workload};

const LIST: &str = "crates/objsmith/hot_functions.txt";
const HEADER: &str = "# Written by `cargo xtask order`. A name that is stale or missing costs only a little time.\n";
/// Unlike the workloads' kernels, a library has many functions, which call what it does not define. `#` is a number.
const LIBRARY: &str = "void warn(constant char *, float); double inner#(double x) { return x < 1e9 ? x * 1024 : 0; }
void outer#(double x) { if (inner#(x) != 0) warn(\"odd\", (float)x * 0.1f); }\n";

/// The member of `libc.a` that defines each function. Its functions have no sections of their own.
fn libc_members() -> Result<HashMap<String, String>> {
    let output = |command: &mut Command| anyhow::Ok(String::from_utf8(command.output()?.stdout)?);
    let archive = output(Command::new("cc").arg("-print-file-name=libc.a"))?;
    let symbols = output(Command::new("nm").args(["-A", "--defined-only", archive.trim()]))?;
    let entry = |line: &str| {
        let (member, symbol) = (line.split(':').nth(1)?, line.rsplit(' ').next()?);
        // Which version of `memmove` and its kin runs depends on the processor.
        let stem = member.split_once("-avx").or(member.split_once("-sse")).map(|(stem, _)| format!("{stem}-*.o"));
        Some((symbol.to_string(), stem.unwrap_or(member.into())))
    };
    Ok(symbols.lines().filter_map(entry).collect())
}

/// The runs to learn from, with their inputs written into `folder`.
fn runs(objsmith: &Path, folder: &Path) -> Result<[(&'static str, Call); 6]> {
    let standard = workloads::standard(1, folder, objsmith)?;
    let named = |name| {
        let workload = standard.iter().find(|workload| workload.name == name).context("no such workload")?;
        anyhow::Ok((name, workload.ours.clone()))
    };
    let library: String = (0..50).map(|number| LIBRARY.replace('#', &number.to_string())).collect();
    fs::write(folder.join("library.s"), workloads::compile(&library, "gfx942", "-O2", folder)?)?;
    fs::write(folder.join("debug.s"), workloads::compiled(20, "gfx90a", "-O2 -g", folder)?)?;
    tools::run(&call(objsmith, "build debug.s -o debug.hsaco"), folder)?;
    Ok([
        named("compiled")?,
        ("library", Workload::assembling("library", "library.s", folder, objsmith)?.ours),
        named("small")?,
        named("macros")?,
        named("disassembly")?,
        ("disassembly with debug information", call(objsmith, "dis debug.hsaco")),
    ])
}

pub fn run() -> Result<()> {
    let (objsmith, scratch, members) = (tools::objsmith("release")?, tempfile::tempdir()?, libc_members()?);
    let (mut list, mut listed) = (HEADER.to_string(), BTreeSet::new());
    // Each run's group has the functions that no earlier one called.
    for (name, run) in runs(&objsmith, scratch.path())? {
        let profile = tools::profile(&run, "--demangle=no --separate-recs=1", scratch.path())?;
        let symbols = profile.lines().filter_map(|line| line.strip_prefix("fn=")?.split(".llvm.").next());
        let is_rust = |symbol: &&str| symbol.starts_with("_ZN") || symbol.starts_with("_R");
        let listed_as = |symbol: &str| members.get(symbol).cloned().or(Some(symbol).filter(is_rust).map(String::from));
        let names: BTreeSet<_> = symbols.filter_map(listed_as).collect();
        ensure!(!names.is_empty(), "the profile names no function: is the binary stripped?");
        list += &format!("\n# {name}\n");
        list.extend(names.into_iter().filter(|name| listed.insert(name.clone())).map(|name| name + "\n"));
    }
    Ok(fs::write(root().join(LIST), list)?)
}
