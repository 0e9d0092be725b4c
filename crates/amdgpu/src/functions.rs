//! The functions that compilers use in expressions, to work out a kernel's resources from those of its callees.

use objsmith_asm::Assembler;

use crate::{Gpu, occupancy};

pub fn define(asm: &mut Assembler, gpu: &Gpu) {
    const ANY: usize = usize::MAX;
    asm.define_function("max", 1..=ANY, |values| values.iter().copied().max());
    asm.define_function("or", 1..=ANY, |values| Some(values.iter().fold(0, |all, value| all | value)));
    asm.define_function("alignto", 2..=2, |values| {
        (values[0] as u64).checked_next_multiple_of(values[1] as u64).map(|aligned| aligned as i64)
    });
    let target = gpu.clone();
    asm.define_function("extrasgprs", 3..=3, move |uses| {
        Some(target.extra_sgprs(uses[0] != 0, uses[1] != 0, uses[2] != 0).into())
    });
    let unified = gpu.has_unified_vgprs();
    asm.define_function("totalnumvgprs", 2..=2, move |counts| {
        let (accumulators, vgprs) = (counts[0] as u64, counts[1] as u64);
        let total = if unified && accumulators > 0 {
            vgprs.checked_next_multiple_of(4)?.wrapping_add(accumulators)
        } else {
            vgprs.max(accumulators)
        };
        Some(total as i64)
    });
    asm.define_function("occupancy", 7..=7, |values| {
        occupancy::waves(<[i64; 7]>::try_from(values).ok()?.map(|value| value as u64))
    });
}
