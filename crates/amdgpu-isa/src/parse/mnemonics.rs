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

const RECENT: usize = 256;

#[derive(Clone, Copy)]
struct Known {
    /// Four words that may overlap.
    spelling: [u64; 4],
    length: u8,
    node: u32,
    candidates: Candidates,
}

/// The mnemonics that a source has used lately. It uses few, and the way through the tables is seven reads long.
///
/// The default keeps none, which suits a single instruction.
#[derive(Default)]
pub struct RecentMnemonics(Option<Box<[Option<Known>; RECENT]>>);

impl RecentMnemonics {
    pub fn with_room() -> Self {
        RecentMnemonics(vec![None; RECENT].try_into().ok())
    }

    #[inline(always)]
    pub(super) fn candidates(&mut self, isa: &Isa, written: &[u8]) -> Option<Candidates> {
        let (Some(recent), 8..=32) = (&mut self.0, written.len()) else { return isa.candidates(written) };
        let word = |at: usize| written[at.min(written.len() - 8)..].first_chunk().map_or(0, |w| u64::from_le_bytes(*w));
        let (spelling, length, node) = ([word(0), word(8), word(16), word(24)], written.len() as u8, isa.node);
        let mixed = spelling[0] ^ spelling[1].rotate_left(23) ^ spelling[3].rotate_left(41);
        let entry = &mut recent[(mixed.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - RECENT.ilog2())) as usize];
        let is_same = |known: &Known| {
            (known.length, known.node) == (length, node) && known.spelling.iter().zip(spelling).all(|(&a, b)| a == b)
        };
        if !entry.as_ref().is_some_and(is_same) {
            *entry = Some(Known { spelling, length, node, candidates: isa.candidates(written)? });
        }
        entry.as_ref().map(|known| known.candidates)
    }
}
