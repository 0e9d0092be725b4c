//! How the source defines each symbol, and what the layout must add to that.

use hashbrown::HashMap;
use objsmith_amdgpu::System;
use objsmith_base::text::{push_hex, push_signed};
use objsmith_obj::ReadError;
use objsmith_obj::elf::Symbol;
use objsmith_obj::elf::consts::*;
use objsmith_obj::names::StoredNames;
use objsmith_rebuild::{PlannedSymbol, SYMBOL_TABLES, Slot};

use crate::{Disassembler, Mark, Place, names};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Definition {
    Label(Place),
    /// The label that `.amdhsa_kernel` makes.
    Descriptor(Place),
    /// The symbol that stands for a section in relocations.
    Section(usize),
    Constant,
    Common,
    Undefined,
    /// Only the layout can say it. If a relocation names it, the source has an undefined symbol in its place.
    InLayout,
}

/// A symbol of either table, or of both.
pub struct Entry<'a> {
    pub symbol: Symbol<'a>,
    pub slots: [Option<Slot>; 2],
    pub definition: Definition,
    pub label: Vec<u8>,
    pub is_referenced: bool,
    /// What the source's directives give it: its binding, type and visibility.
    pub said: (u8, u8, u8),
    /// The directives that go before its definition.
    pub attributes: Vec<u8>,
    has_size: bool,
}

impl<'a> Entry<'a> {
    pub fn new(symbol: Symbol<'a>, definition: Definition) -> Self {
        let (label, attributes, said) = (Vec::new(), Vec::new(), (STB_LOCAL, STT_NOTYPE, STV_DEFAULT));
        Entry { symbol, slots: [None; 2], definition, label, is_referenced: false, said, attributes, has_size: false }
    }

    pub fn place(&self) -> Option<Place> {
        if let Definition::Label(place) | Definition::Descriptor(place) = self.definition { Some(place) } else { None }
    }

    /// Whether the assembler may resolve a reference to it, or put its section in its place.
    pub fn is_local(&self) -> bool {
        self.said.0 == STB_LOCAL
    }

    pub fn planned(&self) -> PlannedSymbol {
        let Symbol { name, binding, kind, other, shndx, value, size, .. } = self.symbol;
        let in_layout = matches!(self.definition, Definition::InLayout | Definition::Section(_));
        PlannedSymbol {
            label: self.label.clone(),
            name: (self.label != name).then(|| name.into()),
            slots: self.slots,
            info: ((binding, kind) != (self.said.0, self.said.1)).then_some(binding << 4 | kind),
            other: (other != self.said.2).then_some(other),
            place: in_layout.then_some((shndx, value)),
            size: (size != 0 && !self.has_size).then_some(size),
        }
    }

    fn directive(&mut self, name: &str, operands: &[u8]) {
        let parts = [b"\t", name.as_bytes(), b" ", &self.label, operands, b"\n"];
        self.attributes.reserve(parts.iter().map(|part| part.len()).sum());
        parts.iter().for_each(|part| self.attributes.extend_from_slice(part));
    }
}

impl<'a> Disassembler<'_, 'a> {
    pub(crate) fn read_symbols(&mut self) -> Result<(), ReadError> {
        let (mut known, mut has_symbol) = (HashMap::new(), vec![false; self.parts.len()]);
        self.entries.push(Entry::new(Symbol::default(), Definition::InLayout));
        for (which, kind) in SYMBOL_TABLES.into_iter().enumerate() {
            // A table that is passed over stays in the source as bytes.
            let symbols = match self.file.symbols(kind) {
                Err(error) if error.problem == StoredNames::TOO_LONG => continue,
                symbols => symbols?,
            };
            if symbols.is_empty() || symbols.iter().any(|symbol| symbol.shndx == SHN_XINDEX) {
                continue;
            }
            if self.entries.len() == 1 {
                self.entries.reserve(symbols.len());
                self.names.reserve(symbols.len());
                known.reserve(symbols.len());
            }
            self.entry_of[which].push(0);
            for (index, symbol) in (0..).zip(&symbols).skip(1) {
                let Symbol { name, binding, kind, other, shndx, value, size, name_offset, .. } = *symbol;
                let key = (name, binding, kind, other, shndx, value, size);
                let id = if which == 1 { known.remove(&key) } else { known.insert(key, self.entries.len()).and(None) };
                let id = id.unwrap_or_else(|| {
                    self.entries.push(Entry::new(*symbol, self.definition(symbol, &mut has_symbol)));
                    self.entries.len() - 1
                });
                self.entries[id].slots[which] = Some(Slot { index, name_offset });
                self.entry_of[which].push(id);
            }
            self.tables[which] = Some(symbols);
        }
        // Of two symbols with one name, the one that other files can see keeps it.
        let mut order: Vec<usize> = (1..self.entries.len()).collect();
        order.sort_by_key(|&id| self.entries[id].symbol.binding == STB_LOCAL);
        for id in order {
            let entry = &mut self.entries[id];
            if !matches!(entry.definition, Definition::Section(_)) {
                entry.label = names::for_symbol(entry.symbol.name, id, &mut self.names);
            }
            entry.place().into_iter().for_each(|place| self.named.entry(place).or_default().push(id));
        }
        Ok(())
    }

    fn definition(&self, symbol: &Symbol, has_symbol: &mut [bool]) -> Definition {
        let place = symbol.section.and_then(|section| {
            let part = self.parts[section as usize].as_ref()?;
            self.place(section as usize, symbol.value.wrapping_sub(part.base))
        });
        let is_common = !self.linked
            && (symbol.binding, symbol.kind) == (STB_GLOBAL, STT_OBJECT)
            && symbol.value.is_power_of_two()
            && symbol.value < 1 << 31
            && symbol.size <= if symbol.shndx == SHN_COMMON { 1 << 31 } else { 1 << 15 };
        match (symbol.kind, place, symbol.shndx) {
            (STT_SECTION, Some((section, 0)), _) if !std::mem::replace(&mut has_symbol[section], true) => {
                Definition::Section(section)
            }
            (STT_SECTION | STT_FILE, ..) => Definition::InLayout,
            (_, Some(place), _) => Definition::Label(place),
            (_, _, SHN_UNDEF) if symbol.value == 0 => Definition::Undefined,
            (_, _, SHN_ABS) if self.file.header.wide => Definition::Constant,
            (_, _, SHN_COMMON | SHN_AMDGPU_LDS) if is_common => Definition::Common,
            _ => Definition::InLayout,
        }
    }

    /// Writes each symbol's directives, and marks the labels.
    pub(crate) fn declare_symbols(&mut self) {
        let has_kernel_type = self.gpu.system != System::Hsa || self.gpu.code_object_version == 2;
        for id in 1..self.entries.len() {
            let entry = &mut self.entries[id];
            // A relocation cannot name a constant, which the assembler would fold.
            if entry.definition == Definition::Constant && entry.is_referenced {
                entry.definition = Definition::InLayout;
            }
            let (symbol, definition) = (entry.symbol, entry.definition);
            match definition {
                Definition::Descriptor(_) => entry.has_size = true,
                Definition::InLayout if entry.is_referenced => {
                    entry.directive(".globl", b"");
                    entry.said.0 = STB_GLOBAL;
                }
                Definition::InLayout | Definition::Section(_) => {}
                _ => declare(entry, has_kernel_type),
            }
            if let Definition::Label(place) = definition {
                self.mark(place, Mark::Symbol(id));
                let end = place.1.checked_add(symbol.size).and_then(|end| self.place(place.0, end));
                if let Some(end) = end.filter(|_| symbol.size > 0) {
                    let size = [b", ", &self.label(end, Mark::End)[..], b" - ", &self.entries[id].label].concat();
                    self.entries[id].directive(".size", &size);
                    self.entries[id].has_size = true;
                }
            }
        }
        self.predict_descriptors();
    }
}

fn declare(entry: &mut Entry, has_kernel_type: bool) {
    let Symbol { binding, kind, value, size, .. } = entry.symbol;
    let is_undefined = entry.definition == Definition::Undefined;
    entry.said.0 = if binding == STB_WEAK { STB_WEAK } else { u8::from(binding != STB_LOCAL || is_undefined) };
    if !entry.is_local() {
        entry.directive(if binding == STB_WEAK { ".weak" } else { ".globl" }, b"");
    }
    entry.said.2 = entry.symbol.visibility();
    if entry.said.2 != STV_DEFAULT {
        entry.directive(["", ".internal", ".hidden", ".protected"][usize::from(entry.said.2)], b"");
    }
    entry.said.1 = kind;
    match kind {
        STT_FUNC => entry.directive(".type", b",@function"),
        STT_OBJECT => entry.directive(".type", b",@object"),
        STT_AMDGPU_HSA_KERNEL if has_kernel_type => entry.directive(".amdgpu_hsa_kernel", b""),
        _ => entry.said.1 = STT_NOTYPE,
    }
    match entry.definition {
        Definition::Constant => {
            let mut operands = Vec::with_capacity(24);
            operands.extend(b", ");
            if value < 1 << 16 || value as i64 >> 16 == -1 {
                push_signed(&mut operands, value as i64)
            } else {
                push_hex(&mut operands, value, 1)
            }
            entry.directive(".set", &operands);
        }
        Definition::Common if entry.symbol.shndx == SHN_COMMON => {
            entry.directive(".comm", format!(", {size}, {}", value.trailing_zeros()).as_bytes());
        }
        Definition::Common => entry.directive(".amdgpu_lds", format!(", {size}, {value}").as_bytes()),
        _ => {}
    }
    entry.has_size = entry.definition == Definition::Common;
}
