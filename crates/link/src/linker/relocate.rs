//! Finds what each relocation needs before the layout, and computes its value after.

use objsmith_obj::elf::RelocKind;
use objsmith_obj::elf::consts::*;
use objsmith_obj::elf::reloc::{Formula, R_AMDGPU_ABS64};

use super::read::is_debug;
use super::{Field, InputSection, Linker, Place, Pointer, Relocation, SectionId, Symbol};
use crate::{OutputKind, error};

/// Whether a symbol's value is the same wherever the code object is loaded.
fn is_constant(symbol: &Symbol) -> bool {
    !symbol.preemptible && !matches!(symbol.place, Place::Section(_) | Place::Landmark(_))
}

impl Linker<'_> {
    pub(super) fn scan_relocations(&mut self) {
        let mut reported = hashbrown::HashSet::new();
        for id in 0..self.sections.len() {
            let Some(output) = self.sections[id].output.filter(|_| self.sections[id].is_allocated()) else { continue };
            let writable = self.outputs[output].header.flags & SHF_WRITE != 0;
            let mut relocations = std::mem::take(&mut self.sections[id].relocations);
            relocations.retain(|relocation| {
                !reported.contains(&relocation.symbol)
                    && self.scan(id, relocation, writable).unwrap_or_else(|problem| {
                        reported.insert(relocation.symbol);
                        self.report_with(|linker| error!("{}: {problem}", linker.location(id, relocation.offset)));
                        false
                    })
            });
            self.sections[id].relocations = relocations;
        }
        if !self.got.is_empty() {
            let section = self.add_got();
            self.got.sort_unstable_by_key(|&id| (self.symbols[id].binding == STB_LOCAL, id));
            for (slot, &symbol) in self.got.iter().enumerate() {
                let offset = 8 * slot as u64;
                self.symbols[symbol].got_slot = Some(slot as u32);
                if is_constant(&self.symbols[symbol]) {
                    let kind = RelocKind::from_number(R_AMDGPU_ABS64).expect("ABS64 is in the table");
                    self.sections[section].relocations.push(Relocation { offset, kind, symbol, addend: 0 });
                } else {
                    self.pointers.push(Pointer { section, offset, symbol, addend: 0 });
                }
            }
        }
        self.add_table_sections();
    }

    /// Whether the linker fills in the field; if not, the loader does.
    fn scan(&mut self, section: SectionId, relocation: &Relocation, writable: bool) -> Result<bool, String> {
        let &Relocation { offset, kind, symbol: id, addend } = relocation;
        let symbol = &self.symbols[id];
        let name = || self.describe(id);
        let may_import = self.options.allow_undefined.unwrap_or(self.options.kind == OutputKind::Shared);
        if kind.formula == Formula::None {
            return Ok(false);
        }
        if !symbol.is_defined() && symbol.binding != STB_WEAK && !(may_import && symbol.preemptible) {
            let adjective = ["", "internal ", "hidden ", "protected "][usize::from(symbol.visibility())];
            return Err(format!(
                "undefined {adjective}symbol {}; link the object that defines it, or use --defsym",
                name()
            ));
        }
        if self.is_dead(symbol) {
            return Err(format!("{} is not in the output: its section was excluded, or repeats a group", name()));
        }
        match kind.formula {
            Formula::GotPcRelative => {
                // The slots are numbered once all are known.
                self.got.extend(self.symbols[id].got_slot.replace(0).is_none().then_some(id));
            }
            Formula::Absolute if is_constant(symbol) => {}
            Formula::Absolute if kind.number != R_AMDGPU_ABS64 => {
                let remedy = match symbol.place {
                    Place::Section(_) | Place::Landmark(_) => "reach it with `@rel32@lo` and `@rel32@hi`, or a `.quad`",
                    _ => "if it is a constant, mark it `.hidden` and give its value with `.set` or --defsym",
                };
                return Err(format!(
                    "{} cannot hold {}, whose value only the loader knows; {remedy}",
                    kind.name,
                    name()
                ));
            }
            Formula::Absolute if !writable && !self.options.text_relocations => {
                return Err(format!("the loader cannot write a pointer to {} here; move it to `.data.rel.ro`", name()));
            }
            Formula::Absolute => {
                self.pointers.push(Pointer { section, offset, symbol: id, addend });
                return Ok(false);
            }
            _ if symbol.preemptible && symbol.is_defined() => {
                let remedy = "mark it `.hidden` or `.protected`, or link with -Bsymbolic";
                return Err(format!(
                    "{} cannot reach {}, which another code object may replace; {remedy}",
                    kind.name,
                    name()
                ));
            }
            _ if symbol.preemptible => {
                let remedy = "define it as `.hidden` or `.protected`, or import it with `@gotpcrel32@lo` and `@hi`";
                return Err(format!("{} cannot reach the undefined symbol {}; {remedy}", kind.name, name()));
            }
            _ if symbol.place == Place::Absolute => {
                let remedy = "use `@abs32@lo` and `@abs32@hi`, or set the constant before its use";
                return Err(format!("{} is relative, but {} is a constant; {remedy}", kind.name, name()));
            }
            _ => {}
        }
        Ok(true)
    }

    /// Whether a symbol lies in a section or piece that is not in the output.
    pub(super) fn is_dead(&self, symbol: &Symbol) -> bool {
        let Place::Section(id) = symbol.place else { return false };
        let section = &self.sections[id];
        let in_piece = symbol.kind != STT_SECTION && !section.pieces.is_empty();
        !section.live || in_piece && !section.pieces[section.piece_at(symbol.value)].live
    }

    /// Turns the relocations of every section in the output into the values of their fields.
    pub(super) fn relocate(&mut self) {
        for id in 0..self.sections.len() {
            if self.sections[id].output.is_some() {
                let relocations = std::mem::take(&mut self.sections[id].relocations);
                self.sections[id].fields = relocations.into_iter().map(|each| self.field(id, each)).collect();
            }
        }
    }

    fn field(&mut self, id: SectionId, Relocation { offset, kind, symbol, addend }: Relocation) -> Field {
        let (section, place) = (&self.sections[id], self.address_in(id, offset));
        let gone = !self.symbols[symbol].is_defined() || self.is_dead(&self.symbols[symbol]);
        let value = match (kind.formula, self.made.got.zip(self.symbols[symbol].got_slot)) {
            _ if gone && is_debug(&section.header) => Ok(tombstone(section)),
            (Formula::GotPcRelative, Some((got, slot))) => {
                let slot = self.address_in(got, 8 * u64::from(slot));
                kind.field_value(slot.wrapping_add_signed(addend), place)
            }
            (Formula::GotPcRelative, None) => Err("a section that is not loaded cannot use the GOT".into()),
            _ => kind.field_value(self.address_of(symbol, addend), place),
        };
        let value = value.unwrap_or_else(|problem| {
            self.report_with(|linker| {
                let (location, name) = (linker.location(id, offset), linker.describe(symbol));
                error!("{location}: {} against {name}: {problem}", kind.name)
            });
            0
        });
        Field { offset, kind, value }
    }
}

/// What debug information says in place of an address that is gone. Where 0 would end a list, it says 1.
fn tombstone(section: &InputSection) -> u64 {
    match section.header.name {
        b".debug_loc" | b".debug_ranges" => 1,
        b".debug_names" => u64::MAX,
        _ => 0,
    }
}
