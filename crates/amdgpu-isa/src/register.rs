//! Register names, and the source codes that they have on each generation.

use objsmith_base::text::push_unsigned;

use crate::inst::{FIRST_VECTOR, Operand, mark};
use crate::tables::class::{self, *};
use crate::{Feature, Isa};

pub(crate) const VCC: u32 = 106;
pub(crate) const EXEC_LO: u32 = 126;
pub(crate) const APERTURES: std::ops::Range<u32> = 235..239;
/// One past the last trap temporary.
const TTMP_END: u32 = 124;

/// Declares each named register once, for both directions. The first name of a code is the one that is printed.
macro_rules! named_registers {
    ($isa:ident: $($($name:literal)|+ = $class:ident $code:literal x $registers:literal if $present:expr,)*) => {
        /// `Some(None)` for the name of a register that the processor lacks.
        #[inline(always)]
        #[allow(unreachable_patterns)]
        pub(crate) fn by_name($isa: &Isa, name: &[u8]) -> Option<Option<Operand>> {
            match name {
                $($($name)|+ if $present => Some(Some(Operand::register($class, $code, $registers))),)*
                $($($name)|+ => Some(None),)*
                _ => None,
            }
        }

        #[inline(always)]
        fn by_code($isa: &Isa, code: u32, wide: bool) -> Option<(&'static [u8], u16, u8)> {
            match code {
                $($code if ($registers == 0 || ($registers == 2) == wide) && $present => {
                    Some(([$(&$name[..]),+][0], $class, $registers))
                })*
                _ => None,
            }
        }
    };
}

const GFX7_ONLY: Feature = Feature::GFX7.without(Feature::GFX8);
const GFX8_AND_9: Feature = Feature::GFX8.without(Feature::GFX10);

named_registers! { isa:
    b"vcc" = SGPR 106 x 2 if true,
    b"vcc_lo" = SGPR 106 x 1 if true,
    b"vcc_hi" = SGPR 107 x 1 if true,
    b"exec" = EXEC 126 x 2 if true,
    b"exec_lo" = EXEC 126 x 1 if true,
    b"exec_hi" = EXEC_HI 127 x 1 if true,
    b"m0" = M0 124 x 1 if !isa.has(Feature::GFX11),
    b"m0" = M0 125 x 1 if isa.has(Feature::GFX11),
    b"null" = NULL 124 x 0 if isa.has(Feature::GFX11),
    b"null" = NULL 125 x 0 if isa.has(Feature::GFX10.without(Feature::GFX11)),
    b"flat_scratch" = SGPR 104 x 2 if isa.has(GFX7_ONLY),
    b"flat_scratch_lo" = SGPR 104 x 1 if isa.has(GFX7_ONLY),
    b"flat_scratch_hi" = SGPR 105 x 1 if isa.has(GFX7_ONLY),
    b"flat_scratch" = SGPR 102 x 2 if isa.has(GFX8_AND_9),
    b"flat_scratch_lo" = SGPR 102 x 1 if isa.has(GFX8_AND_9),
    b"flat_scratch_hi" = SGPR 103 x 1 if isa.has(GFX8_AND_9),
    b"xnack_mask" = SGPR 104 x 2 if isa.has_xnack_mask,
    b"xnack_mask_lo" = SGPR 104 x 1 if isa.has_xnack_mask,
    b"xnack_mask_hi" = SGPR 105 x 1 if isa.has_xnack_mask,
    b"tba" = SGPR 108 x 2 if !isa.has(Feature::GFX9),
    b"tba_lo" = SGPR 108 x 1 if !isa.has(Feature::GFX9),
    b"tba_hi" = SGPR 109 x 1 if !isa.has(Feature::GFX9),
    b"tma" = SGPR 110 x 2 if !isa.has(Feature::GFX9),
    b"tma_lo" = SGPR 110 x 1 if !isa.has(Feature::GFX9),
    b"tma_hi" = SGPR 111 x 1 if !isa.has(Feature::GFX9),
    b"src_flat_scratch_base_lo" = VALUE 230 x 0 if isa.has(Feature::GFX125),
    b"src_flat_scratch_base_hi" = VALUE 231 x 0 if isa.has(Feature::GFX125),
    b"src_shared_base" | b"shared_base" = VALUE 235 x 0 if isa.has(Feature::GFX9),
    b"src_shared_limit" | b"shared_limit" = VALUE 236 x 0 if isa.has(Feature::GFX9),
    b"src_private_base" | b"private_base" = VALUE 237 x 0 if isa.has(Feature::PRIVATE_APERTURE),
    b"src_private_limit" | b"private_limit" = VALUE 238 x 0 if isa.has(Feature::PRIVATE_APERTURE),
    b"src_pops_exiting_wave_id" | b"pops_exiting_wave_id" = VALUE 239 x 0 if isa.has(Feature::EXITING_WAVE_ID),
    b"src_vccz" | b"vccz" = VALUE 251 x 0 if !isa.has(Feature::GFX11),
    b"src_execz" | b"execz" = VALUE 252 x 0 if !isa.has(Feature::GFX11),
    b"src_scc" | b"scc" = VALUE 253 x 0 if true,
    b"src_lds_direct" | b"lds_direct" = LDS_DIRECT 254 x 1 if true,
}

/// A numbered series of registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Series {
    Vector,
    Accumulator,
    Scalar,
    Trap,
}

impl Series {
    /// The series' class, its first source code, and its length.
    #[inline(always)]
    pub fn extent(self, isa: &Isa) -> (u16, u32, u32) {
        match self {
            Series::Vector => (VGPR, FIRST_VECTOR, 256),
            Series::Accumulator => (AGPR, FIRST_VECTOR, 256),
            Series::Scalar => (SGPR, 0, isa.sgprs.into()),
            Series::Trap if isa.has(Feature::GFX9) => (SGPR, TTMP_END - 16, 16),
            Series::Trap => (SGPR, TTMP_END - 12, 12),
        }
    }

    /// Whether other series have runs of this size, and this one has none.
    #[inline(always)]
    pub fn lacks_run_size(self, registers: u32) -> bool {
        self == Series::Trap && is_run_size(registers) && !registers.is_power_of_two()
    }

    pub fn prefix(self) -> &'static str {
        match self {
            Series::Vector => "v",
            Series::Accumulator => "a",
            Series::Scalar => "s",
            Series::Trap => "ttmp",
        }
    }

    /// The series that holds a register, and its number there.
    #[inline(always)]
    pub fn of(isa: &Isa, class: u16, code: u32) -> Option<(Series, u32)> {
        match class {
            VGPR | HALF => Some((Series::Vector, code - FIRST_VECTOR)),
            AGPR => Some((Series::Accumulator, code - FIRST_VECTOR)),
            _ if code < isa.sgprs.into() => Some((Series::Scalar, code)),
            _ if code < TTMP_END => Some((Series::Trap, code.checked_sub(Series::Trap.extent(isa).1)?)),
            _ => None,
        }
    }
}

#[inline(always)]
pub(crate) fn is_run_size(registers: u32) -> bool {
    matches!(registers, 1..=12 | 16 | 32)
}

/// The multiple at which a run of scalar registers must start.
#[inline(always)]
pub(crate) fn scalar_alignment(registers: u32) -> u32 {
    match registers {
        0 | 1 => 1,
        2 => 2,
        _ => 4,
    }
}

/// The scalar operand that a source code stands for. Like the hardware, it ignores the low bits of a misaligned run.
#[inline(always)]
pub(crate) fn decode_scalar(isa: &Isa, code: u32, registers: u8) -> Option<Operand> {
    if let Some((series, number)) = Series::of(isa, SGPR, code) {
        let (_, first, length) = series.extent(isa);
        let number = number & !(scalar_alignment(registers.into()) - 1);
        return (number + u32::from(registers) <= length).then(|| Operand::register(SGPR, first + number, registers));
    }
    let (_, class, size) = by_code(isa, code, registers > 1)?;
    (size == 0 || size == registers).then(|| Operand::register(class, code, size))
}

#[inline(always)]
pub(crate) fn print_run(prefix: &str, number: u32, registers: u8, out: &mut Vec<u8>) {
    match *prefix.as_bytes() {
        [letter] => out.push(letter),
        _ => out.extend_from_slice(prefix.as_bytes()),
    }
    if registers == 1 {
        return push_unsigned(out, number.into());
    }
    out.push(b'[');
    push_unsigned(out, number.into());
    out.push(b':');
    push_unsigned(out, u64::from(number) + u64::from(registers) - 1);
    out.push(b']');
}

#[inline(always)]
pub(crate) fn print(isa: &Isa, register: &Operand, out: &mut Vec<u8>) {
    if let Some((series, number)) = Series::of(isa, register.class, register.code()) {
        print_run(series.prefix(), number, register.registers, out);
        if register.is(class::HALF) {
            out.extend_from_slice(if register.marks & mark::HIGH != 0 { b".h" } else { b".l" });
        }
    } else if let Some((name, ..)) = by_code(isa, register.code(), register.registers > 1) {
        out.extend_from_slice(name);
    }
}
