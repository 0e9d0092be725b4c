//! From text to an instruction. Operands are read once, whichever encoding they turn out to need.

mod modifiers;
mod operands;
mod quick;
mod registers;

use objsmith_base::{Cursor, Error, Expressions, Result};

use crate::inst::{Encoding, Operation};
use crate::tables::{Candidate, Mnemonic, Variant};
use crate::{Inst, Isa, exact, explain, rules};

/// Each dual encoding's two halves, in the order in which to try them.
const DUAL_VARIANTS: [(Variant, Variant); 2] = [(Variant::DualX, Variant::DualY), (Variant::Dual3X, Variant::Dual3Y)];

/// What a written mnemonic may stand for.
#[derive(Clone, Copy)]
pub(crate) struct Candidates {
    pub forms: &'static [Candidate],
    /// A bit for each variant that its suffix allows.
    pub variants: u16,
}

pub(crate) struct Parser<'p, 'a, E> {
    pub isa: &'p Isa,
    pub cursor: &'p mut Cursor<'a>,
    pub expressions: &'p mut E,
}

impl Isa {
    /// Assembles the instruction whose `mnemonic` ends at `cursor`, and leaves the cursor at the end of the statement.
    #[inline]
    pub fn parse(
        &self,
        mnemonic: &[u8],
        cursor: &mut Cursor,
        expressions: &mut impl Expressions,
        inst: &mut Inst,
    ) -> Result<()> {
        let mut parser = Parser { isa: self, cursor, expressions };
        let candidates = parser.operation(mnemonic, &mut inst.first)?;
        inst.encoding = Encoding::default();
        inst.is_dual = parser.cursor.peek() == b':';
        if inst.is_dual {
            parser.second_half(candidates, inst)?;
        } else if !self.select(candidates.forms, candidates.variants & !DUAL, &mut inst.first, &mut inst.encoding) {
            return Err(explain::misfit(self, candidates, &inst.first, parser.cursor));
        }
        rules::check(self, inst)?;
        if self.unused_source != 0 {
            exact::fill_unused_sources(self, inst);
        }
        inst.store();
        if parser.cursor.peek() == exact::FLIP.as_bytes()[0] { parser.flipped_bits(inst) } else { Ok(()) }
    }

    /// Whether `name` is a mnemonic of any processor.
    pub fn is_mnemonic(name: &[u8]) -> bool {
        Mnemonic::find(split_suffix(&name.to_ascii_lowercase()).0).is_some()
    }

    #[inline(always)]
    fn candidates(&self, written: &[u8]) -> Option<Candidates> {
        let (name, variants) = split_suffix(written);
        let forms = Mnemonic::find(name)?.forms(self.node);
        (!forms.is_empty()).then_some(Candidates { forms, variants })
    }
}

const DUAL: u16 = Variant::DualX.bit() | Variant::DualY.bit() | Variant::Dual3X.bit() | Variant::Dual3Y.bit();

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

impl<E: Expressions> Parser<'_, '_, E> {
    /// Reads the operands of `mnemonic`, up to the end of the statement, `::` or `flip:`.
    #[inline(always)]
    fn operation(&mut self, mnemonic: &[u8], operation: &mut Operation) -> Result<Candidates> {
        let pos = self.cursor.pos.saturating_sub(mnemonic.len());
        let candidates = match self.isa.candidates(mnemonic) {
            Some(candidates) => candidates,
            None => {
                let lower = mnemonic.to_ascii_lowercase();
                self.isa.candidates(&lower).ok_or_else(|| explain::unknown_mnemonic(self.isa, &lower, pos))?
            }
        };
        operation.clear();
        operation.pos = pos as u32;
        self.operands(candidates.forms[0].signature(), operation)?;
        Ok(candidates)
    }

    #[inline(never)]
    fn second_half(&mut self, first: Candidates, inst: &mut Inst) -> Result<()> {
        self.cursor.pos += 2;
        let mnemonic = self.cursor.identifier().ok_or_else(|| self.cursor.expected("a second operation after '::'"))?;
        let second = self.operation(mnemonic, &mut inst.second)?;
        if self.cursor.peek() == b':' {
            return Err(self.cursor.error("a dual instruction has only two halves"));
        }
        self.isa.select_dual(first, second, inst, self.cursor)
    }
}

impl Isa {
    /// Picks the short dual encoding, unless only the long one can hold the operands.
    fn select_dual(&self, x: Candidates, y: Candidates, inst: &mut Inst, cursor: &Cursor) -> Result<()> {
        let mut fault: Option<Error> = None;
        let mut order = DUAL_VARIANTS;
        if rules::dual::is_bfloat_dot(x.forms[0].signature()) {
            order.reverse();
        }
        for (x_variant, y_variant) in order {
            inst.encoding = Encoding::default();
            if self.select(x.forms, x.variants & x_variant.bit(), &mut inst.first, &mut inst.encoding)
                && self.select(y.forms, y.variants & y_variant.bit(), &mut inst.second, &mut inst.encoding)
            {
                match rules::dual::check_results(inst) {
                    Ok(()) => return rules::dual::check_sources(self, inst),
                    Err(error) => fault = Some(error),
                }
            }
        }
        Err(fault.unwrap_or_else(|| explain::dual_misfit(self, x, y, inst, cursor)))
    }
}
