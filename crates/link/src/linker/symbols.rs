//! Chooses and orders the symbols of the output's two tables.

use objsmith_obj::elf::consts::*;

use super::{Linker, Place, SectionId, Symbol, SymbolId};
use crate::Discard;
use objsmith_obj::elf::dynamic::{GnuHash, sysv_hash_table};

impl Linker<'_> {
    pub(super) fn build_symbol_tables(&mut self) {
        let kept = |&id: &SymbolId| {
            let symbol = &self.symbols[id];
            symbol.mentioned
                && !self.is_dead(symbol)
                && (symbol.is_defined() || symbol.used || !self.options.gc_sections)
        };
        let globals: Vec<SymbolId> = self.globals.iter().copied().filter(kept).collect();
        self.build_dynamic_table(&globals);
        if let Some((symtab, strtab)) = self.made.symtab.zip(self.made.strtab) {
            self.build_static_table(&globals, symtab, strtab);
        }
        self.sections[self.made.dynamic].header.size = 16 * self.dynamic_entries().len() as u64;
    }

    /// A library's symbols far outgrow the processor's cache, so each is looked at only once.
    fn build_static_table(&mut self, globals: &[SymbolId], symtab: SectionId, strtab: SectionId) {
        let locals = self.objects.iter().flat_map(|object| &object.locals);
        let locals = locals.filter(|&&id| self.keeps_local(&self.symbols[id]));
        let of_sections = self.emitted.section_symbols.iter().flatten();
        let mut strings = Vec::with_capacity(self.input_name_bytes + 1);
        strings.push(0);
        // Local symbols come first, gathered by file, so that each follows its file's STT_FILE symbol.
        let (mut by_object, mut order, mut visible) = (vec![Vec::new(); self.objects.len()], Vec::new(), Vec::new());
        for &id in locals.chain(of_sections).chain(globals) {
            let symbol = &self.symbols[id];
            let list = if symbol.is_local() { &mut by_object[symbol.object] } else { &mut visible };
            if symbol.is_local() && list.is_empty() {
                order.push(symbol.object);
                list.reserve(self.objects[symbol.object].locals.len());
            }
            list.push((id, add_name(&mut strings, symbol.name)));
        }
        self.static_symbols.reserve(by_object.iter().map(Vec::len).sum::<usize>() + visible.len());
        order.into_iter().for_each(|object| self.static_symbols.append(&mut by_object[object]));
        self.static_symbols.append(&mut visible);
        self.sections[symtab].header.size = 24 * (self.static_symbols.len() as u64 + 1);
        self.set_contents(strtab, strings);
    }

    fn build_dynamic_table(&mut self, globals: &[SymbolId]) {
        let (exported, mut strings) = (globals.iter().filter(|&&id| self.symbols[id].exported), vec![0]);
        let mut symbols: Vec<_> = exported.map(|&id| (id, add_name(&mut strings, self.symbols[id].name))).collect();
        if let Some(soname) = &self.options.soname {
            strings.extend(soname.bytes().chain([0]));
        }
        let defined = symbols.iter().filter(|&&(id, _)| self.symbols[id].is_defined()).count();
        let gnu = GnuHash::for_symbols(defined);
        if self.made.gnu_hash.is_some() {
            symbols.sort_by_cached_key(|&(id, _)| {
                self.symbols[id].is_defined().then(|| gnu.bucket(self.symbols[id].name))
            });
        }
        let mut names = vec![&b""[..]];
        for &(id, offset) in &symbols {
            self.symbols[id].dynamic_index = names.len() as u32;
            // The order is now random, and the inputs' own copies of the names lie far apart.
            names.push(&strings[offset as usize..][..self.symbols[id].name.len()]);
        }
        if let Some(section) = self.made.gnu_hash {
            self.set_contents(section, gnu.table(&names, names.len() - defined));
        }
        if let Some(section) = self.made.hash {
            self.set_contents(section, sysv_hash_table(&names, names.len() as u32));
        }
        self.sections[self.made.dynsym].header.size = 24 * names.len() as u64;
        self.dynamic_symbols = symbols;
        self.set_contents(self.made.dynstr, strings);
    }

    fn keeps_local(&self, symbol: &Symbol) -> bool {
        let label = symbol.name.starts_with(b".L");
        let discarded = match self.options.discard {
            Discard::Nothing => false,
            Discard::MergeLabels => {
                label && matches!(symbol.place, Place::Section(id) if self.sections[id].header.flags & SHF_MERGE != 0)
            }
            Discard::Labels => label,
            Discard::All => true,
        };
        let is_needed = self.options.emit_relocations && symbol.used;
        (!discarded || is_needed) && symbol.kind != STT_SECTION && symbol.is_defined() && !self.is_dead(symbol)
    }
}

/// Appends a name to a string table, and gives its offset.
fn add_name(strings: &mut Vec<u8>, name: &[u8]) -> u32 {
    if name.is_empty() {
        return 0;
    }
    let offset = strings.len() as u32;
    strings.extend_from_slice(name);
    strings.push(0);
    offset
}
