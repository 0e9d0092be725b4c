//! From a written mnemonic to the forms that it may stand for.

use crate::Isa;
use crate::tables::{Candidate, Mnemonic, Signature, Variant};

pub(super) const DUAL: u16 =
    Variant::DualX.bit() | Variant::DualY.bit() | Variant::Dual3X.bit() | Variant::Dual3Y.bit();

/// What a written mnemonic may stand for.
#[derive(Clone, Copy)]
pub(crate) struct Candidates {
    pub forms: &'static [Candidate],
    /// That of the first form, which says where an operand has syntax of its own.
    pub guide: &'static Signature,
    /// A bit for each variant that its suffix allows.
    pub variants: u16,
}

/// The bare mnemonic, and the variants that its suffix allows.
#[inline(always)]
pub(crate) fn split_suffix(written: &[u8]) -> (&[u8], u16) {
    let Some((name, last)) = written.split_last_chunk::<4>() else { return (written, u16::MAX) };
    let is = |suffix: &[u8; 4]| u32::from_le_bytes(*last) == u32::from_le_bytes(*suffix);
    match name {
        _ if is(b"_e32") => (name, Variant::Plain.bit() | DUAL),
        _ if is(b"_e64") => (name, Variant::E64.bit()),
        _ if is(b"_dpp") => {
            name.strip_suffix(b"_e64").map_or((name, Variant::Dpp.bit()), |name| (name, Variant::E64Dpp.bit()))
        }
        [name @ .., b'_'] if is(b"sdwa") => (name, Variant::Sdwa.bit()),
        _ => (written, u16::MAX),
    }
}

impl Isa {
    /// Whether `name` is a mnemonic of any processor.
    pub fn is_mnemonic(name: &[u8]) -> bool {
        Mnemonic::find(split_suffix(&name.to_ascii_lowercase()).0).is_some()
    }

    #[inline(never)]
    pub(super) fn candidates(&self, written: &[u8]) -> Option<Candidates> {
        let (name, variants) = split_suffix(written);
        let forms = Mnemonic::find(name)?.forms(self.node);
        Some(Candidates { forms, guide: forms.first()?.signature(), variants })
    }
}
