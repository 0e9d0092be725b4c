//! Asks llvm-mc-22 about many single instructions at once.

use std::io::Write;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use super::Target;

/// An instruction's text and bytes, or why there is none.
pub type Answer = std::result::Result<(String, Vec<u8>), String>;

pub const CRASHED: &str = "llvm-mc crashed";
/// A misplaced name has been taken for a symbol.
pub const NEEDS_SYMBOL: &str = "the instruction has a fixup";

/// Follows each question, so that the answers can be told apart. It is the same on every processor.
const MARKER: (&str, &str) = ("s_nop 0x7e57", "[0x57,0x7e,0x80,0xbf]");

pub fn assemble(target: &Target, lines: &[String]) -> Result<Vec<Answer>> {
    ask(target, lines, false)
}

pub fn decode(target: &Target, codes: &[Vec<u8>]) -> Result<Vec<Answer>> {
    let list = |code: &Vec<u8>| code.iter().map(|byte| format!("{byte:#x}")).collect::<Vec<_>>().join(",");
    ask(target, &codes.iter().map(|code| format!("[{}]", list(code))).collect::<Vec<_>>(), true)
}

fn ask(target: &Target, questions: &[String], decoding: bool) -> Result<Vec<Answer>> {
    let mut answers = Vec::new();
    // A crash loses the whole batch, which is then halved until the guilty line stands alone.
    let mut batches: Vec<&[String]> = questions.chunks(if decoding { 2_000 } else { 10_000 }).rev().collect();
    while let Some(batch) = batches.pop() {
        match ask_once(target, batch, decoding)? {
            Some(found) => answers.extend(found),
            None if batch.len() == 1 => answers.push(Err(CRASHED.into())),
            None => batches.extend(batch.chunks(batch.len().div_ceil(2)).rev()),
        }
    }
    Ok(answers)
}

fn ask_once(target: &Target, questions: &[String], decoding: bool) -> Result<Option<Vec<Answer>>> {
    let marker = if decoding { MARKER.1 } else { MARKER.0 };
    let mut input = tempfile::NamedTempFile::new()?;
    input.write_all(questions.iter().flat_map(|line| [line, "\n", marker, "\n"]).collect::<String>().as_bytes())?;
    let (cpu, features) = target.name.split_once(',').unwrap_or((&target.name, ""));
    let output = Command::new("timeout")
        .args(["120", "llvm-mc-22", "-triple=amdgcn-amd-amdhsa", "-show-encoding"])
        .args([format!("-mcpu={cpu}"), format!("-mattr={features}")])
        .args(decoding.then_some("-disassemble"))
        .env("LLVM_DISABLE_SYMBOLIZATION", "1")
        .stdin(input.reopen()?)
        .output()
        .context("cannot run timeout")?;
    ensure!(output.status.code() != Some(127), "llvm-mc-22 is missing: apt-get install llvm-22");

    // It would go on as for no processor at all, and differ in everything.
    let is_unknown = String::from_utf8_lossy(&output.stderr).contains("is not a recognized processor");
    ensure!(!is_unknown, "llvm-mc-22 does not know {cpu}");
    let mut answers = Vec::new();
    let mut pending = None;
    for line in String::from_utf8_lossy(&output.stdout).lines() {
        let Some((text, encoding)) = line.split_once("; encoding: [") else { continue };
        let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
        if text == MARKER.0 {
            answers.push(pending.take().unwrap_or_else(|| Err("no instruction".into())));
        } else if pending.is_none() {
            let byte = |byte: &str| byte.strip_prefix("0x").and_then(|hex| u8::from_str_radix(hex, 16).ok());
            let bytes: Option<Vec<u8>> = encoding.split(']').next().unwrap_or("").split(',').map(byte).collect();
            // A byte that a fixup will fill is shown as a letter.
            pending = Some(bytes.map(|bytes| (text, bytes)).ok_or_else(|| NEEDS_SYMBOL.to_owned()));
        }
    }
    if !matches!(output.status.code(), Some(0 | 1)) || answers.len() != questions.len() {
        return Ok(None);
    }
    for line in String::from_utf8_lossy(&output.stderr).lines() {
        if let Some((place, message)) = line.strip_prefix("<stdin>:").and_then(|rest| rest.split_once(": error: ")) {
            let number: usize = place.split(':').next().unwrap_or("").parse()?;
            answers[(number - 1) / 2] = Err(message.into());
        }
    }
    Ok(Some(answers))
}
