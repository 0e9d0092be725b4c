//! The fields that expressions fill, and the relocation that each needs.

use objsmith_asm::{Assembler, Fixup, FixupKind, PlacedFixup, Relocatable};
use objsmith_base::{Error, Result, refusal};
use objsmith_obj::elf::RelocKind;
use objsmith_obj::elf::reloc::*;

/// The 16-bit distance of a branch, in words from the next instruction.
pub const BRANCH: FixupKind = FixupKind { code: 1, size: 2, pc_relative: true };

pub fn name(kind: FixupKind) -> &'static str {
    match kind {
        BRANCH => "fixup_si_sopp_br",
        FixupKind { size: 4, pc_relative: true, .. } => "FK_PCRel_4",
        FixupKind { size: 4, .. } => "FK_Data_4",
        FixupKind { pc_relative: true, .. } => "FK_PCRel_8",
        _ => "FK_Data_8",
    }
}

fn error(message: impl Into<String>) -> Error {
    Error::new(0, message)
}

/// A modifier's number is that of its relocation.
pub fn modifier(name: &[u8]) -> Option<u8> {
    RelocKind::from_modifier(name).map(|kind| kind.number as u8)
}

pub fn modifier_name(number: u8) -> &'static str {
    RelocKind::from_number(number.into()).and_then(|kind| kind.modifier).unwrap_or("")
}

pub fn relocation(asm: &mut Assembler, fixup: &PlacedFixup, value: &Relocatable, pc_relative: bool) -> Result<u32> {
    let name = value.add.map(|symbol| asm.symbol_name(symbol)).unwrap_or_default();
    if matches!(&*name, b"SCRATCH_RSRC_DWORD0" | b"SCRATCH_RSRC_DWORD1") {
        return Ok(R_AMDGPU_ABS32_LO);
    } else if let Some(kind) = value.modifier.and_then(|number| RelocKind::from_number(number.into())) {
        if kind.size > fixup.kind.size {
            let message = format!("{} fills {} bytes, but this field has {}", kind.name, kind.size, fixup.kind.size);
            asm.refuse_at(refusal::WIDE_RELOCATION, fixup.span, error(message));
        }
        return Ok(kind.number);
    }
    if value.add.is_none() && fixup.kind.pc_relative {
        let refused = error("this constant is set after its use, so it would link as a distance from here");
        asm.refuse_at(refusal::LATE_CONSTANT, fixup.span, refused.with_help("set it before this line"));
    }
    match (fixup.kind.size, pc_relative, value.add) {
        (4, true, _) => Ok(R_AMDGPU_REL32),
        (4, false, _) => Ok(R_AMDGPU_ABS32),
        (8, true, _) => Ok(R_AMDGPU_REL64),
        (8, false, _) => Ok(R_AMDGPU_ABS64),
        (_, _, Some(symbol)) if asm.symbol_place(symbol).is_none() => {
            Err(error(format!("the label {} is never defined", asm.quoted_name(symbol))))
        }
        _ => {
            if fixup.kind != BRANCH {
                let refused = error("no relocation fills data of this size, and that of a branch would be used");
                asm.refuse_at(refusal::WIDE_RELOCATION, fixup.span, refused);
            }
            Ok(R_AMDGPU_REL16)
        }
    }
}

pub fn apply(asm: &mut Assembler, fixup: &PlacedFixup, mut value: i64, resolved: bool, field: &mut [u8]) -> Result<()> {
    if fixup.kind == BRANCH {
        if resolved && value % 4 != 0 {
            asm.refuse_at(
                refusal::UNALIGNED_BRANCH,
                fixup.span,
                error("the target of the branch is not on a word boundary"),
            );
        }
        value = value.wrapping_sub(4) / 4;
        if i16::try_from(value).is_err() {
            return Err(error(format!("the branch spans {value} words, but can reach only -32768 to 32767")));
        }
    }
    field.iter_mut().zip(value.to_le_bytes()).for_each(|(byte, bits)| *byte |= bits);
    Ok(())
}

/// Whether an instruction with a fixup is a branch of the SOPP encoding, which a call is not.
pub fn is_plain_branch(bytes: &[u8], fixup: &Fixup) -> bool {
    fixup.kind == BRANCH && matches!(bytes, [_, _, 0x80..=0xff, 0xbf])
}

pub const S_NOP_0: [u8; 4] = 0xbf80_0000u32.to_le_bytes();

/// Zeros up to a word boundary, then `s_nop 0`.
pub fn pad_code(padding: &mut [u8]) {
    padding.rchunks_exact_mut(4).for_each(|word| word.copy_from_slice(&S_NOP_0));
}
