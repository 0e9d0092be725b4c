//! The rules of ROCm's loader, which is stricter than ELF's.
//!
//! It passes over local symbols. It takes a symbol with a type to lie in the code object, and looks one without a type up
//! among those that the host has defined, whether or not the code object defines it, and whether or not it is weak.

use std::collections::HashSet;

use objsmith_base::finding::{Finding, Rule, Site};
use objsmith_base::text::quoted;
use objsmith_obj::ReadError;
use objsmith_obj::elf::consts::*;
use objsmith_obj::elf::reloc::{Formula, R_AMDGPU_ABS64};
use objsmith_obj::elf::{File, LoadedSections, RelocKind, Symbol, is_preemptible};
use objsmith_obj::names::RepeatedNames;

objsmith_base::rules! {
    HIDDEN_KERNEL = "hidden-kernel": "mark the kernel .globl and .protected, and keep its descriptor global in any version script";
    UNTYPED_POINTER = "untyped-pointer": "give the symbol a .type, or mark it .protected or .hidden";
    WEAK_IMPORT = "weak-import": "define the symbol, or make it .globl and have the host define it";
    TYPED_IMPORT = "typed-import": "define the symbol, or leave out its .type so that the host can";
    LOADER_RELOCATION = "loader-relocation": "let the linker resolve the reference, by marking the symbol .protected or .hidden";
}

/// Whether ROCm's loader is the one that loads `file`.
pub(crate) fn is_loaded_by_rocm(file: &File) -> bool {
    file.header.machine == EM_AMDGPU && file.header.os_abi == ELFOSABI_AMDGPU_HSA
}

/// Why the loader would not fill a dynamic relocation as ELF means it, unless the host defines `symbol`.
pub(crate) fn fault(kind: &RelocKind, symbol: &Symbol) -> Option<(&'static Rule, String)> {
    let name = quoted(symbol.name);
    Some(match (symbol.kind, symbol.is_defined()) {
        _ if kind.formula == Formula::BaseRelative => return None,
        _ if kind.formula != Formula::Absolute => {
            (LOADER_RELOCATION, format!("ROCm's loader does not apply {}, which refers to {name}", kind.name))
        }
        _ if symbol.name.is_empty() => return None,
        (STT_NOTYPE, true) => {
            (UNTYPED_POINTER, format!("{name} has no type, so ROCm's loader looks for it among the host's symbols"))
        }
        (STT_NOTYPE, false) if symbol.binding == STB_WEAK => {
            (WEAK_IMPORT, format!("{name} is weak and undefined, which ROCm's loader takes for an error and not for 0"))
        }
        (STT_NOTYPE, false) | (STT_OBJECT | STT_FUNC | STT_AMDGPU_HSA_KERNEL, true) => return None,
        (_, false) => {
            (TYPED_IMPORT, format!("{name} is undefined but has a type, so ROCm's loader does not ask the host for it"))
        }
        (_, true) => (LOADER_RELOCATION, format!("{name} has a type that ROCm's loader refuses in a relocation")),
    })
}

/// What ROCm's loader would refuse or miss in a code object, or in what an object links to by default.
pub fn findings(file: &File) -> Result<Vec<Finding>, ReadError> {
    let mut found = Vec::new();
    if !is_loaded_by_rocm(file) {
        return Ok(found);
    }
    let (is_linked, names) = (file.header.kind != ET_REL, RepeatedNames::for_file(file.data.len()));
    let site = |section: usize, address: u64, symbol: &[u8], start: u64| Site {
        section,
        offset: address.wrapping_sub(file.sections[section].address),
        symbol: names.repeat(symbol).to_vec(),
        symbol_offset: address.wrapping_sub(start),
    };
    for symbol in file.symbols(SHT_SYMTAB)? {
        let is_hidden = symbol.binding == STB_LOCAL || matches!(symbol.visibility(), STV_HIDDEN | STV_INTERNAL);
        if let (Some(kernel), Some(section), true) = (symbol.name.strip_suffix(b".kd"), symbol.section, is_hidden) {
            let message =
                format!("the descriptor of {} is not exported, so no runtime finds the kernel", quoted(kernel));
            let site = Some(site(section as usize, symbol.value, symbol.name, symbol.value));
            found.push(Finding { rule: HIDDEN_KERNEL, message, site });
        }
    }

    let table_kind = if is_linked { SHT_DYNSYM } else { SHT_SYMTAB };
    let (symbols, table, mut reported) = (file.symbols(table_kind)?, file.find_section(table_kind), HashSet::new());
    let pointer = RelocKind::from_number(R_AMDGPU_ABS64).expect("ABS64 is in the table");
    let loaded = LoadedSections::of(file);
    let is_loaded = |index: usize| file.sections.get(index).is_some_and(|section| section.flags & SHF_ALLOC != 0);
    for section in &file.sections {
        if !matches!(section.kind, SHT_REL | SHT_RELA) || Some(section.link as usize) != table {
            continue;
        }
        for relocation in file.relocations(section)? {
            let symbol = symbols.get(relocation.symbol as usize);
            let Some((kind, symbol)) = RelocKind::from_number(relocation.kind).zip(symbol) else { continue };
            // Another object of the link may define what this one leaves undefined.
            let becomes_pointer = (kind == pointer || kind.formula == Formula::GotPcRelative)
                && is_preemptible(symbol)
                && symbol.section.is_some()
                && is_loaded(section.info as usize);
            let fault =
                if is_linked { fault(kind, symbol) } else { becomes_pointer.then(|| fault(pointer, symbol)).flatten() };
            let Some((rule, message)) = fault.filter(|_| reported.insert(relocation.symbol)) else { continue };
            let holder = if is_linked {
                loaded.place_at(relocation.offset).map(|place| place.0)
            } else {
                Some(section.info as usize)
            };
            let site = holder
                .map(|index| site(index, relocation.offset, file.sections[index].name, file.sections[index].address));
            found.push(Finding { rule, message, site });
        }
    }
    names.check().map(|()| found)
}
