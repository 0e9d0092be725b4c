//! Rules of matrix instructions.

use objsmith_base::Result;

use super::{alu, fault};
use crate::inst::{Encoding, Operation};
use crate::modifier::Mod;
use crate::tables::{Family, class, slot};
use crate::{Feature, Isa};

/// The size of a factor whose format a modifier names: 8, 6 or 4 bits an element.
pub(super) fn factor_registers(operation: &Operation, index: usize) -> Option<u8> {
    let (formats, scale) = match operation.signature().family {
        Family::Mfma => ([Mod::Cbsz, Mod::Blgp], 1),
        _ => ([Mod::MatrixAFmt, Mod::MatrixBFmt], 2),
    };
    let bits = match operation.value(*formats.get(index - 1)?) {
        2 | 3 => 6,
        4 => 4,
        _ => 8,
    };
    Some(bits * scale)
}

pub(super) fn check(isa: &Isa, operation: &Operation, encoding: &Encoding) -> Result<()> {
    let signature = operation.signature();
    if let [result, _, _, addend, ..] = &*operation.operands
        && signature.family == Family::Mfma
        && !signature.slots()[0].has(slot::READ)
        && signature.slots()[1].registers != 0
        && result.registers > 4
        && result.overlaps(addend)
        && result.value != addend.value
    {
        return fault(addend.pos, "the addend must be the result's registers, or share none with them");
    }
    if signature.family == Family::Mfma
        && !isa.has(Feature::GFX90A)
        && let Some(constant) = operation.operands.iter().find(|operand| operand.is(class::NUMBER))
    {
        return fault(constant.pos, "before gfx90a, the addend cannot be a constant");
    }
    alu::check_constant_bus(isa, [operation].into_iter(), encoding)
}
