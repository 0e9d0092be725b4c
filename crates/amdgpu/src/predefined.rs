//! The symbols that the assembler sets itself: the processor's version, and counts of the registers used so far.

use objsmith_amdgpu_isa::VERSION_SYMBOLS;
use objsmith_asm::{Assembler, Definition, Flag, SymbolId};
use objsmith_base::{Result, Value};

use crate::{Gpu, System};

/// One past the highest register of each kind.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct RegisterUse {
    pub vgprs: u16,
    pub sgprs: u16,
    pub agprs: u16,
}

#[derive(Clone, Copy)]
pub enum Counters {
    /// `.amdgcn.next_free_vgpr` and `.amdgcn.next_free_sgpr`, which the source may set back.
    Hsa { vgprs: SymbolId, sgprs: SymbolId },
    /// The `.kernel.` counts, which `.amdgpu_hsa_kernel` sets back.
    Kernel { vgprs: SymbolId, sgprs: SymbolId, agprs: Option<SymbolId>, unified: bool, used: RegisterUse },
}

pub fn define(asm: &mut Assembler, gpu: &Gpu) -> Counters {
    let hsa = gpu.system == System::Hsa && gpu.major() >= 6;
    let names = match hsa {
        true => [".amdgcn.gfx_generation_number", ".amdgcn.gfx_generation_minor", ".amdgcn.gfx_generation_stepping"],
        false => [".option.machine_version_major", ".option.machine_version_minor", ".option.machine_version_stepping"],
    };
    let microcode = VERSION_SYMBOLS.map(|(name, value)| (name, value.into()));
    for (name, value) in names.into_iter().zip(gpu.version().map(i64::from)).chain(microcode) {
        asm.predefine(name.as_bytes(), value);
    }
    let mut counter = |name: &str| {
        let symbol = asm.predefine(name.as_bytes(), 0);
        asm.symbol_mut(symbol).set(Flag::SetByTarget, true);
        symbol
    };
    if hsa {
        return Counters::Hsa { vgprs: counter(".amdgcn.next_free_vgpr"), sgprs: counter(".amdgcn.next_free_sgpr") };
    }
    Counters::Kernel {
        vgprs: counter(".kernel.vgpr_count"),
        sgprs: counter(".kernel.sgpr_count"),
        agprs: gpu.has_accumulators().then(|| counter(".kernel.agpr_count")),
        unified: gpu.has_unified_vgprs(),
        used: RegisterUse::default(),
    }
}

impl Counters {
    /// Whether `note` cannot fail.
    #[inline(always)]
    pub fn are_constants(&self, asm: &Assembler) -> bool {
        let is_constant = |symbol| matches!(asm.symbol(symbol).definition(), Definition::Constant(_));
        !matches!(*self, Counters::Hsa { vgprs, sgprs } if !is_constant(vgprs) || !is_constant(sgprs))
    }

    /// Counts the registers that an instruction names.
    #[inline(always)]
    pub fn note(&mut self, asm: &mut Assembler, registers: RegisterUse) -> Result<()> {
        match *self {
            Counters::Hsa { vgprs, sgprs } => {
                raise(asm, vgprs, registers.vgprs)?;
                raise(asm, sgprs, registers.sgprs)
            }
            Counters::Kernel { used, .. } => {
                let (vgprs, sgprs) = (used.vgprs.max(registers.vgprs), used.sgprs.max(registers.sgprs));
                let now = RegisterUse { vgprs, sgprs, agprs: used.agprs.max(registers.agprs) };
                if now != used {
                    self.set(asm, now);
                }
                Ok(())
            }
        }
    }

    /// Sets the `.kernel.` counts.
    #[cold]
    pub fn set(&mut self, asm: &mut Assembler, now: RegisterUse) {
        let Counters::Kernel { vgprs, sgprs, agprs, unified, used } = self else { return };
        *used = now;
        let total = if *unified && now.agprs > 0 {
            now.vgprs.next_multiple_of(4) + now.agprs
        } else {
            now.vgprs.max(now.agprs)
        };
        for (symbol, count) in [(Some(*vgprs), total), (Some(*sgprs), now.sgprs), (*agprs, now.agprs)] {
            symbol.into_iter().for_each(|symbol| asm.symbol_mut(symbol).define(Definition::Constant(count.into())));
        }
    }
}

#[inline(always)]
fn raise(asm: &mut Assembler, symbol: SymbolId, count: u16) -> Result<()> {
    match asm.symbol(symbol).definition() {
        Definition::Constant(next_free) if next_free < count.into() => {
            asm.symbol_mut(symbol).define(Definition::Constant(count.into()))
        }
        Definition::Constant(_) => {}
        _ if count > 0 => return raise_expression(asm, symbol, count),
        _ => {}
    }
    Ok(())
}

#[cold]
fn raise_expression(asm: &mut Assembler, symbol: SymbolId, count: u16) -> Result<()> {
    let value = Value::Deferred(asm.reference(symbol));
    let next_free = asm.constant(value).map_err(|why| {
        asm.statement_error(format!("the count of used registers cannot be raised: {}", asm.explain(why)))
    })?;
    asm.symbol_mut(symbol).define(Definition::Constant(next_free.max(count.into())));
    Ok(())
}
