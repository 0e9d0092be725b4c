//! The ELF side of the assembler: named sections, symbol attributes, relocations and the finished object.
//!
//! An ELF target calls [`start`], [`directive`], [`end`] and [`object`] from the matching methods of its
//! [`Target`](crate::Target).

mod attributes;
mod dwarf;
mod known_sections;
mod notes;
mod relocate;
mod section_directive;
mod sections;
mod symbol_table;

use objsmith_base::{Cursor, Result};
use objsmith_obj::elf::consts::{ELFOSABI_GNU, ELFOSABI_NONE, SHF_GNU_RETAIN, SHT_PROGBITS};
use objsmith_obj::elf::object::{self, Identity, Object};

pub use self::attributes::declare_common;
pub use self::dwarf::Machine;
pub use self::known_sections::fixed as fixed_attributes;
pub use self::relocate::is_fixed;
pub use self::sections::{SectionSpec, in_section, section_name, switch_to};
use crate::{Alignment, Assembler, PlacedFixup, Relocatable, Section, SymbolId};

/// What ELF leaves to the processor.
pub trait ElfTarget {
    fn identity(&self) -> Identity;

    /// The number and the field's size in bytes of a relocation that `.reloc` names.
    fn relocation_named(&self, name: &[u8]) -> Option<(u32, u8)>;

    /// Whether a section's relocations are in the order of their offsets, even those that `.reloc` adds.
    fn sorts_relocations(&self) -> bool;

    /// The names that `.reloc` takes, for a suggestion.
    fn relocation_names(&self) -> Vec<&'static str>;

    /// The relocation for a fixup that the linker must fill. `pc_relative` also covers `symbol - .`.
    /// An error's position is not used, here or in `apply`.
    fn relocation(
        &self,
        asm: &mut Assembler,
        fixup: &PlacedFixup,
        value: &Relocatable,
        pc_relative: bool,
    ) -> Result<u32>;

    /// Stores a value in a fixup's field: its final one if `resolved`, else what a relocation leaves there.
    fn apply(
        &self,
        asm: &mut Assembler,
        fixup: &PlacedFixup,
        value: i64,
        resolved: bool,
        field: &mut [u8],
    ) -> Result<()>;

    /// Parses a register's name in a `.cfi_` directive, and gives its DWARF number.
    fn dwarf_register(&self, asm: &mut Assembler, cursor: &mut Cursor) -> Result<u32>;
}

#[derive(Default)]
pub(crate) struct State {
    sections: sections::Sections,
    attributes: attributes::Deferred,
    relocations: Vec<relocate::Explicit>,
    dwarf: dwarf::Dwarf,
    has_ident: bool,
    /// The caller, the callee and the count of each `.cg_profile`.
    call_graph: Vec<(SymbolId, SymbolId, u64, crate::Span)>,
    /// Whether the object uses one of GNU's extensions, which its header then says.
    uses_gnu_abi: bool,
}

/// Starts in `.text`, which is aligned for instructions.
pub fn start(asm: &mut Assembler, machine: Machine) {
    let alignment = Alignment::to(machine.instruction_unit.into());
    if let Err(error) = switch_to(asm, &SectionSpec::known(b".text")).and_then(|_| asm.align(alignment)) {
        asm.report(error);
    }
    asm.elf.sections.previous = None;
    dwarf::start(asm, machine);
}

/// Carries out an ELF directive, or returns `false`.
pub fn directive(asm: &mut Assembler, target: &dyn ElfTarget, name: &[u8], cursor: &mut Cursor) -> Result<bool> {
    if asm.emit_number_lines(name, cursor) {
        return Ok(true);
    }
    let tables = [dwarf::line_directive, attributes::named, section_directive::named, notes::named];
    match tables.into_iter().find_map(|named| named(name)) {
        Some(handler) => handler(asm, cursor).map(|()| true),
        None if name == b".reloc" => relocate::directive(asm, target, cursor).map(|()| true),
        None => dwarf::frame_directive(asm, target, name, cursor),
    }
}

pub fn directive_names() -> impl Iterator<Item = &'static str> {
    let tables = [
        attributes::NAMES,
        section_directive::NAMES,
        notes::NAMES,
        dwarf::LINE_DIRECTIVES,
        dwarf::FRAME_DIRECTIVES,
        &[b".reloc"],
    ];
    tables.into_iter().flatten().filter_map(|name| str::from_utf8(name).ok())
}

/// Adds what waits for the end of the source. The target's own notes go in before it.
pub fn end(asm: &mut Assembler) {
    if asm.options.no_executable_stack
        && let Err(error) = sections::find_or_make(asm, &SectionSpec::new(b".note.GNU-stack", SHT_PROGBITS, 0))
    {
        asm.report_at(None, error);
    }
    dwarf::end(asm);
    notes::call_graph_profile(asm);
}

/// Resolves every fixup or turns it into a relocation, and collects the object. It runs after layout,
/// and uses up the symbols, the expressions and the sections.
pub fn object(asm: &mut Assembler, target: &dyn ElfTarget) -> Object {
    let mut identity = target.identity();
    let mut table = symbol_table::Builder::new(asm);
    asm.symbols.close_names();
    asm.elf.sections.close_names();
    let mut relocations = relocate::all_sections(asm, target, &mut table);
    if target.sorts_relocations() {
        relocations.iter_mut().for_each(|records| records.sort_by_key(|record| record.offset));
    }
    let state = std::mem::take(&mut asm.elf);
    let symbols = table.finish(asm, &state);
    let follows =
        |named: &sections::Named| Some(state.sections.index_of(asm.symbol_location(named.follows?)?.0)? as u32);
    let follows: Vec<_> = state.sections.all.iter().map(follows).collect();
    let mut names = std::mem::take(&mut asm.symbols).into_names();
    asm.expressions = Default::default();
    let largest = asm.largest_section(false);
    // Collected from the assembler's own list, the object's sections can take its memory.
    let contents = std::mem::take(&mut asm.sections).into_iter().filter(|content| content.parent.is_none());
    let section = |(((content, named), relocations), follows): (((Section, &sections::Named), Vec<_>), _)| {
        let (name, start) = (state.sections.names.text(named.name), names.len() as u32);
        names.extend_from_slice(name);
        if asm.options.record_statements {
            asm.section_names.push((named.id, name.to_vec()));
        }
        let relocation = |record: relocate::Record| object::Relocation {
            offset: record.offset,
            kind: record.kind,
            symbol: record.symbol.and_then(|symbol| symbols.index(symbol)),
            addend: record.addend,
        };
        object::Section {
            name: start..names.len() as u32,
            kind: named.kind,
            flags: named.flags,
            align: content.alignment,
            entry_size: named.entry_size,
            follows,
            group: named.group,
            data: content.data,
            size: content.size,
            relocations: relocations.into_iter().map(relocation).collect(),
        }
    };
    let mut sections: Vec<_> = contents.zip(&state.sections.all).zip(relocations).zip(follows).map(section).collect();
    sections.shrink_to_fit();
    if identity.os_abi == ELFOSABI_NONE
        && (state.uses_gnu_abi || sections.iter().any(|section| section.flags & SHF_GNU_RETAIN != 0))
    {
        identity.os_abi = ELFOSABI_GNU;
    }
    let group = |group: &sections::Group| object::Group {
        signature: symbols.index(group.signature).unwrap_or(0),
        flags: group.flags,
    };
    let groups = state.sections.groups.iter().map(group).collect();
    let significant = &state.attributes.significant_addresses;
    let significant_addresses = (state.attributes.has_address_table)
        .then(|| significant.iter().filter_map(|&symbol| symbols.index(symbol)).collect());
    let mut object = Object { identity, sections, symbols: symbols.symbols, names, groups, significant_addresses };
    // Each section is padded to its alignment in the file, so many small ones can add up to much.
    if object.size_bound() > asm.options.limits.output.saturating_mul(2) || !object.names_fit() {
        asm.report_file_too_large(largest);
    }
    if asm.has_errors() {
        (object.sections, object.symbols, object.groups, object.significant_addresses) = Default::default();
    }
    object
}
