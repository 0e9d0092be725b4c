//! Directives that record something in a section of its own.

use objsmith_base::{Cursor, Error, Number, Result};
use objsmith_obj::elf::Note;
use objsmith_obj::elf::consts::*;

use super::relocate::Explicit;
use super::{SectionSpec, in_section};
use crate::directives::Handler;
use crate::{Alignment, Assembler, Flag, SymbolId, directive_table};

directive_table!(pub(super) Handler {
    b".ident" => ident,
    b".version" => version,
    b".cg_profile" => call_graph_edge,
});

/// `.ident "text"` adds a string to `.comment`.
fn ident(asm: &mut Assembler, cursor: &mut Cursor) -> Result<()> {
    let text = cursor.raw_string()?;
    cursor.expect_end_of_statement()?;
    let spec = SectionSpec { entry_size: 1, ..SectionSpec::new(b".comment", SHT_PROGBITS, SHF_MERGE | SHF_STRINGS) };
    in_section(asm, &spec, |asm| {
        if !std::mem::replace(&mut asm.elf.has_ident, true) {
            asm.emit_bytes(&[0]);
        }
        asm.emit_bytes(&[text, &[0]].concat());
        Ok(())
    })
}

/// `.version "text"` adds a note whose owner is the text.
fn version(asm: &mut Assembler, cursor: &mut Cursor) -> Result<()> {
    const NT_VERSION: u32 = 1;
    let (owner, mut note) = (cursor.raw_string()?, Vec::new());
    Note { owner, kind: NT_VERSION, data: &[] }.write(&mut note);
    in_section(asm, &SectionSpec::known(b".note"), |asm| {
        asm.emit_bytes(&note[..12 + owner.len() + 1]);
        asm.align(Alignment::to(4))
    })
}

/// `.cg_profile caller, callee, count`
fn call_graph_edge(asm: &mut Assembler, cursor: &mut Cursor) -> Result<()> {
    let caller = asm.parse_symbol(cursor)?;
    cursor.expect(b',')?;
    let callee = asm.parse_symbol(cursor)?;
    cursor.expect(b',')?;
    let pos = cursor.next_pos();
    let Ok(Number::Integer(count)) = cursor.number() else { return Err(Error::new(pos, "expected a count")) };
    let span = asm.statement_span();
    asm.elf.call_graph.push((caller, callee, count, span));
    Ok(())
}

/// Writes each edge's count, with two empty relocations on it that name the caller and the callee.
pub(super) fn call_graph_profile(asm: &mut Assembler) {
    let edges = std::mem::take(&mut asm.elf.call_graph);
    let Some(&(.., first_span)) = edges.first() else { return };
    let spec = SectionSpec::new(b".llvm.call-graph-profile", SHT_LLVM_CALL_GRAPH_PROFILE, SHF_EXCLUDE);
    let written = in_section(asm, &SectionSpec { entry_size: 8, ..spec }, |asm| {
        for (caller, callee, count, span) in edges {
            let here = asm.unlisted_symbol(b"");
            asm.place_label(here, asm.here());
            for symbol in [caller, callee] {
                let symbol = section_of_temporary(asm, symbol).unwrap_or(symbol);
                asm.declare(symbol);
                let (offset, value) = (asm.reference(here), Some(asm.reference(symbol)));
                asm.elf.relocations.push(Explicit { offset, kind: 0, size: 0, value, span });
            }
            asm.emit_integer(count, 8);
        }
        Ok(())
    });
    if let Err(error) = written {
        asm.report_at(Some(first_span), error);
    }
}

fn section_of_temporary(asm: &Assembler, symbol: SymbolId) -> Option<SymbolId> {
    let (place, _) = asm.symbol_place(symbol).filter(|_| asm.symbol(symbol).is(Flag::Temporary))?;
    Some(asm.elf.sections.get(asm.whole_section(place.section))?.symbol)
}
