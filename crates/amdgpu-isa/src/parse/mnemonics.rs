//! From a written mnemonic to the forms that it may stand for.

use objsmith_base::Cursor;
use objsmith_base::spelling::{Recent, Spelling};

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

/// The mnemonics that a source has used lately, with the node on which they have these forms. It uses few, and the way
/// through the tables is seven reads long.
///
/// The default keeps none, which suits a single instruction.
#[derive(Default)]
pub struct RecentMnemonics(Option<Recent<(u32, Candidates), 2, 256>>);

impl RecentMnemonics {
    pub fn with_room() -> Self {
        RecentMnemonics(Some(Recent::default()))
    }

    /// Like [`Isa::candidates`], and quick if `written` is what stands just before the cursor.
    #[inline(always)]
    pub(super) fn candidates(&mut self, isa: &Isa, written: &[u8], cursor: &Cursor) -> Option<Candidates> {
        let window = cursor.text.get(cursor.pos.wrapping_sub(written.len())..).and_then(<[u8]>::first_chunk::<32>);
        let window = window.filter(|window| window.as_ptr() == written.as_ptr() && written.len() < window.len());
        let (Some(recent), Some(window)) = (&mut self.0, window) else { return isa.candidates(written) };
        let spelling = Spelling::new(window, written.len());
        match recent.get(&spelling) {
            Some((node, candidates)) if node == isa.node => Some(candidates),
            _ => isa.candidates(written).inspect(|&candidates| recent.insert(spelling, (isa.node, candidates))),
        }
    }
}
