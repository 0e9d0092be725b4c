//! The differences from LLVM that docs/compatibility.md lists, and that a comparison therefore lets pass.
//!
//! Every line is put to both assemblers. An entry excuses only a difference of its own direction and cause.

use objsmith_amdgpu_isa::{Entry, Family, Feature, Isa, Llvm};

use super::llvm_mc::Answer;

/// A line, or some bytes, on which the two differ.
pub struct Case<'a> {
    pub isa: &'a Isa,
    pub entry: &'a Entry,
    pub question: &'a str,
    pub theirs: &'a Answer,
    pub ours: &'a Answer,
}

#[derive(Clone, Copy, PartialEq)]
enum Direction {
    OnlyLlvmTakes,
    OnlyWeTake,
    OtherText,
    OtherBytes,
}

use Direction::*;

type Difference = (&'static str, &'static [Direction], fn(&Case) -> bool);

const DIFFERENCES: &[Difference] = &[
    ("a bare scc or a comma ends the line", &[OnlyLlvmTakes, OnlyWeTake], |case| {
        case.question.ends_with(" scc") || case.question.ends_with(',')
    }),
    ("a float or lit() in a field that holds an integer", &[OnlyLlvmTakes], |case| {
        let expects_integer =
            case.we_said(&["expected an integer", "expected a number", "expected a label", "expected m0"]);
        expects_integer && case.asks(&["0.", ".0", ".5", "1e", "lit"])
    }),
    ("lit() beside a different literal", &[OnlyLlvmTakes], |case| {
        case.we_said(&["only one literal"]) && case.asks(&["lit"])
    }),
    ("lit64() where there are no 64-bit literals", &[OnlyLlvmTakes], |case| case.we_said(&["no 64-bit literals"])),
    ("neg() around lit() is printed as a sign", &[OtherText], |case| case.prints(&["neg(lit"])),
    ("a modifier that has no bit is dropped", &[OnlyLlvmTakes], |case| {
        case.drops("sext(")
            || case.asks(&["noclamp", "noglc"]) && !case.isa.has(Feature::GFX8)
            || case.is(&["v_dot4_f32"]) && (case.drops("neg_lo") || case.drops("neg_hi"))
            || (case.is(&["v_div_scale"]) || case.entry.family == Family::Vinterp) && case.we_said(&["abs()"])
    }),
    ("a constant is too wide or too small for its operand", &[OnlyLlvmTakes], |case| {
        let is_marked = case.asks(&["|", "abs(", "neg(", "-v", "-s", "neg_", "op_sel:"]);
        let is_extreme = case.asks(&["0x100000000", "0x3ff00000000", "0x40240000000", "1e40", "1e-"]);
        case.we_said(&["a constant that fits"]) && (is_marked || is_extreme)
    }),
    ("a constant that is not inline, with SDWA or DPP", &[OnlyLlvmTakes], |case| {
        case.we_said(&["inline constant"]) && case.asks(&[" 0xff", "0.159", " 0x3", "lit"])
    }),
    ("an operand that the forms beside it refuse", &[OnlyLlvmTakes], |case| {
        case.entry.family == Family::Flat && case.asks(&["null"])
            || case.is(&["s_get_barrier_state", "v_s_"]) && case.we_said(&["expected one scalar register"])
            || case.entry.family == Family::Vopd && case.asks(&["lds_direct"])
            || case.entry.family == Family::Vopc
                && case.we_said(&["expected one vector register"])
                && case.asks(&[".l", ".h"])
            || case.entry.family == Family::Mimg
                && (case.asks(&["a16"]) || case.is(&["image_sample"]) && case.entry.mnemonic.ends_with("g16"))
                && case.we_said(&["the address"])
    }),
    ("a register of the wrong size with DPP", &[OnlyLlvmTakes], |case| {
        case.asks(&["row_mask"])
            && case.we_said(&["expected one vector register", "expected 2 vector registers"])
            && case.isa.llvm() > Llvm::V22
    }),
    (
        "a read-only source as a barrier or an SDWA comparison's result",
        &[OnlyLlvmTakes, OnlyWeTake, OtherBytes],
        |case| {
            case.entry.mnemonic.contains("barrier") && case.asks(&["src_", "null"])
                || case.entry.family == Family::Vopc && case.asks(&["_sdwa src_"])
        },
    ),
    ("lit() on a pair of doubles writes zero", &[OtherBytes], |case| {
        case.is(&["v_pk_"]) && case.asks(&["f64"]) && case.asks(&["lit("])
    }),
    ("a sign on the constant of an integer half", &[OnlyLlvmTakes], |case| {
        case.entry.family == Family::Vopd && case.we_said(&["cannot be negated", "cannot take abs()"])
    }),
    ("bitop3:256 is cut", &[OnlyLlvmTakes], |case| case.asks(&["bitop3:256"])),
    ("an inline constant in v_cvt_f32_f16_e64 before gfx8", &[OnlyWeTake, OtherBytes], |case| {
        case.is(&["v_cvt_f32_f16"]) && !case.isa.has(Feature::GFX8) && case.prints(&["_e64"])
    }),
    (
        "sources of v_pk_fmac_f16 and v_cmp_class_f16 with SDWA",
        &[OnlyLlvmTakes, OnlyWeTake, OtherText, OtherBytes],
        |case| {
            (case.is(&["v_pk_fmac_f16"]) || case.entry.mnemonic.ends_with("class_f16"))
                && (case.asks(&["sel:"]) || case.prints(&["_sdwa"]))
        },
    ),
    ("banks and constants of v_dual_dot2acc on gfx125x", &[OnlyLlvmTakes, OnlyWeTake, OtherBytes], |case| {
        case.isa.has(Feature::GFX125) && (case.asks(&["v_dual_dot2acc"]) || case.prints(&["v_dual_dot2acc"]))
    }),
    ("a float atomic that returns into AGPRs", &[OnlyWeTake, OtherBytes], |case| {
        let name = case.entry.mnemonic;
        case.entry.family == Family::Flat
            && name.contains("atomic")
            && name.contains("_f")
            && case.prints(&[" a"])
            && case.prints(&["sc0"])
    }),
    ("v_cvt_pk_f32_fp8 with DPP on gfx1251", &[OnlyWeTake, OtherBytes], |case| {
        case.is(&["v_cvt_pk_f32_"]) && case.isa.has(Feature::GFX1251) && case.prints(&["row_share"])
    }),
    ("a full list of addresses for 2D_MSAA_ARRAY", &[OnlyWeTake, OtherBytes], |case| case.prints(&["2D_MSAA_ARRAY"])),
    ("a constant that the encoding holds is refused", &[OnlyWeTake], |case| {
        case.is(&["v_ldexp_f16", "v_dot2_bf16_bf16", "v_dot2_f16_f16", "v_cvt_f32_bf16"]) && case.asks(&["0x3"])
            || case.is(&["v_dot2_f32_bf16", "v_wmma_bf16"]) && case.asks(&["0.15915494"])
            || case.is(&["v_wmma_f16", "v_wmma_bf16"]) && case.asks(&["0x3", "0xff"])
            || case.entry.family == Family::Vopd && case.asks(&["|", "("])
            || case.is(&["v_pk_"])
                && case.asks(&["bf16"])
                && case.asks(&["65536.0", "1e-10"])
                && case.isa.llvm() > Llvm::V22
            || case.is_decoded() && case.prints(&["src_flat_scratch_base_hi"])
    }),
    ("the text of bits that are implied or dropped", &[OtherText], |case| {
        case.is(&["v_cndmask_b32"]) && case.prints(&["|"])
            || case.is(&["v_fmac_f16"]) && case.is_decoded() && case.prints(&[",1,1]"])
            || case.is(&["v_ldexp_f16"]) && case.asks(&["sext("])
            || (case.entry.family == Family::Wmma
                || ["fp8", "bf8"].iter().any(|part| case.entry.mnemonic.contains(part)))
                && case.asks(&["op_sel:", "neg_"])
    }),
    ("its decoder changes an operand", &[OtherBytes], |case| {
        case.is_decoded() && case.prints(&["_dpp", "dpp8", "k_f16"])
    }),
    ("sext() picks SDWA, and is not dropped", &[OtherBytes], |case| case.asks(&["sext("]) && case.prints(&["_sdwa"])),
];

impl Case<'_> {
    /// The entry that excuses it, if one does.
    pub fn excuse(&self) -> Option<&'static str> {
        let direction = match (self.theirs, self.ours) {
            (Ok((_, theirs)), Ok((_, ours))) if theirs == ours => OtherText,
            (Ok(_), Ok(_)) => OtherBytes,
            (Ok(_), Err(_)) => OnlyLlvmTakes,
            (Err(_), _) => OnlyWeTake,
        };
        DIFFERENCES
            .iter()
            .find(|(_, directions, applies)| directions.contains(&direction) && applies(self))
            .map(|entry| entry.0)
    }

    fn is(&self, starts: &[&str]) -> bool {
        starts.iter().any(|start| self.entry.mnemonic.starts_with(start))
    }

    fn is_decoded(&self) -> bool {
        self.question.starts_with("decode ")
    }

    fn asks(&self, parts: &[&str]) -> bool {
        parts.iter().any(|part| self.question.contains(part))
    }

    /// Whether our text has one of the parts.
    fn prints(&self, parts: &[&str]) -> bool {
        self.ours.as_ref().is_ok_and(|(text, _)| parts.iter().any(|part| text.contains(part)))
    }

    /// Whether our error has one of the parts.
    fn we_said(&self, parts: &[&str]) -> bool {
        self.ours.as_ref().is_err_and(|message| parts.iter().any(|part| message.contains(part)))
    }

    /// Whether LLVM's text lacks a part of the question.
    fn drops(&self, part: &str) -> bool {
        self.asks(&[part]) && self.theirs.as_ref().is_ok_and(|(text, _)| !text.contains(part))
    }
}
