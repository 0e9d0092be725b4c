//! `cargo xtask order`: lists the functions that a short run calls, which the command's `build.rs` puts side by side.

use std::collections::BTreeSet;
use std::fs;

use anyhow::{Context, Result, ensure};

use crate::tools::{self, root};
use crate::workloads;

const LIST: &str = "crates/objsmith/hot_functions.txt";
const HEADER: &str = "# Written by `cargo xtask order`. A name that is stale or missing costs only a little time.\n";
/// Each workload's group has the functions that no earlier one called.
const GROUPS: [&str; 4] = ["small", "compiled", "macros", "disassembly"];

/// A Rust function's symbol, with `*` for the hashes that differ from build to build.
fn pattern(symbol: &str) -> Option<String> {
    if symbol.starts_with("_ZN") {
        return symbol.rsplit_once("17h").map(|(path, _)| format!("{path}17h*"));
    }
    // In the newer mangling, a crate's hash stands between `Cs` and `_`.
    let mut parts = symbol.strip_prefix("_R")?.split("Cs");
    let first = parts.next()?.to_string();
    let join = |so_far, part: &str| match part.split_once('_') {
        Some((_, rest)) => format!("{so_far}Cs*_{rest}"),
        None => format!("{so_far}Cs{part}"),
    };
    Some(format!("_R{}*", parts.fold(first, join)))
}

pub fn run() -> Result<()> {
    let (objsmith, scratch) = (tools::objsmith("release")?, tempfile::tempdir()?);
    let workloads = workloads::standard(1, scratch.path(), &objsmith)?;
    let (mut list, mut listed) = (HEADER.to_string(), BTreeSet::new());
    for name in GROUPS {
        let workload = workloads.iter().find(|workload| workload.name == name).context("no such workload")?;
        let profile = tools::profile(&workload.ours, "--demangle=no --separate-recs=1", scratch.path())?;
        let symbols = profile.lines().filter_map(|line| line.strip_prefix("fn=")?.split(".llvm.").next());
        let patterns: BTreeSet<_> = symbols.filter_map(pattern).collect();
        ensure!(!patterns.is_empty(), "the profile names no function: is the binary stripped?");
        list += &format!("\n# {name}\n");
        list.extend(
            patterns.into_iter().filter(|pattern| listed.insert(pattern.clone())).map(|pattern| pattern + "\n"),
        );
    }
    Ok(fs::write(root().join(LIST), list)?)
}
