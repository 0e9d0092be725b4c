//! Finds instructions that a newer LLVM has, by trying every opcode of every encoding that the description knows.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use anyhow::{Result, ensure};
use objsmith_amdgpu_isa::{Entry, Inst, instructions};

use super::{Target, llvm_mc};

/// The template of `entry` with each value in its opcode field.
fn with_each_opcode(entry: &Entry) -> impl Iterator<Item = Vec<u8>> {
    (0..1u32 << entry.opcode_bits.len()).map(|opcode| {
        let mut bytes = entry.template.clone();
        for (index, &bit) in entry.opcode_bits.iter().enumerate() {
            let byte = &mut bytes[usize::from(bit / 8)];
            *byte = *byte & !(1 << (bit % 8)) | u8::from(opcode >> index & 1 != 0) << (bit % 8);
        }
        bytes
    })
}

fn missing(target: &Target) -> Result<BTreeMap<String, Vec<u8>>> {
    let entries = instructions(&target.isa);
    let known: HashSet<&str> = entries.iter().map(|entry| entry.mnemonic).collect();
    let mut inst = Inst::default();
    let mut shapes = HashSet::new();
    let mut unknown = BTreeSet::new();
    for mut bytes in entries.iter().filter(|entry| shapes.insert(entry.shape)).flat_map(with_each_opcode) {
        // Room for a literal.
        bytes.extend([0; 8]);
        if !target.isa.decode(&bytes, &mut inst) {
            unknown.insert(bytes);
        }
    }
    let codes: Vec<Vec<u8>> = unknown.into_iter().collect();
    let answers = llvm_mc::decode(target, &codes)?.into_iter().flatten();
    let named = answers.map(|(text, bytes)| (text.split(' ').next().unwrap_or_default().to_owned(), bytes));
    let bare = |name: &str| {
        ["_dpp", "_sdwa", "_e64", "_e32"]
            .iter()
            .fold(name.to_owned(), |name, end| name.trim_end_matches(end).to_owned())
    };
    Ok(named.filter(|(name, _)| !known.contains(bare(name).as_str())).collect())
}

pub fn run(targets: &[Target]) -> Result<()> {
    let mut total = 0;
    for target in targets.iter().filter(|target| target.is_decoded_by_llvm()) {
        for (name, bytes) in missing(target)? {
            println!("{}: {name} {bytes:02x?}", target.name);
            total += 1;
        }
    }
    println!("instructions that only LLVM has: {total}");
    ensure!(total == 0, "the description lacks instructions");
    Ok(())
}
