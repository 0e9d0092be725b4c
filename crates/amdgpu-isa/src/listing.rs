//! The expanded description: every form that a processor has.

use crate::Isa;
use crate::tables::{Family, Form, MNEMONICS, OPCODE_MASKS, Variant};

/// One encoding of one instruction.
#[derive(Clone, Debug)]
pub struct Entry {
    pub mnemonic: &'static str,
    /// Other names that the assembler takes for it.
    pub aliases: Vec<&'static str>,
    pub family: Family,
    pub variant: Variant,
    /// The same for forms that differ only in their opcode.
    pub shape: u16,
    /// The positions of the opcode's bits.
    pub opcode_bits: Vec<u8>,
    /// Its bytes with every operand field zero.
    pub template: Vec<u8>,
    /// The bits of `template` that identify it.
    pub mask: Vec<u8>,
}

/// Every form that `isa` has, sorted by mnemonic.
pub fn instructions(isa: &Isa) -> Vec<Entry> {
    let mut aliases: std::collections::HashMap<u16, Vec<&'static str>> = std::collections::HashMap::new();
    let mut own = Vec::new();
    for mnemonic in &MNEMONICS {
        for id in mnemonic.forms(isa.node).iter().filter(|it| !it.signature().has(isa.lacks)).map(|it| it.id()) {
            match Form::get(id).mnemonic().name() == mnemonic.name() {
                true => own.push(id),
                false => aliases.entry(id).or_default().push(mnemonic.name()),
            }
        }
    }
    let entry = |id: u16| {
        let (form, signature) = (Form::get(id), Form::get(id).signature());
        let bytes = |bits: u128| bits.to_le_bytes()[..signature.size.into()].to_vec();
        Entry {
            mnemonic: form.mnemonic().name(),
            aliases: aliases.remove(&id).unwrap_or_default(),
            family: signature.family,
            variant: signature.variant,
            shape: form.signature_index(),
            opcode_bits: (0..128)
                .filter(|bit| OPCODE_MASKS[usize::from(form.signature_index())] >> bit & 1 != 0)
                .collect(),
            template: bytes(form.bits()),
            mask: bytes(signature.mask | signature.strict),
        }
    };
    own.into_iter().map(entry).collect()
}
