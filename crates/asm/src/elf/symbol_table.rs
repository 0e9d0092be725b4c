//! Choosing the symbols of the object, and working out each one's fields.

use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroU32;
use std::ops::Range;

use objsmith_base::Value;
use objsmith_base::text::quoted;
use objsmith_obj::elf::consts::*;
use objsmith_obj::elf::object::{self, Home};

use super::State;
use super::attributes::Version;
use crate::{Assembler, Definition, Flag, Node, Relocatable, SymbolId};

pub(super) struct Builder {
    /// The symbols that relocations name.
    needed: Vec<bool>,
    /// The versioned name that takes a symbol's place.
    renamed: BTreeMap<SymbolId, SymbolId>,
    /// The aliases of `.weakref`, which never enter the table.
    weak_references: BTreeSet<SymbolId>,
}

pub(super) struct Table {
    pub symbols: Vec<object::Symbol>,
    /// For each of the assembler's symbols, one more than its index in `symbols`.
    indices: Vec<Option<NonZeroU32>>,
}

impl Table {
    pub fn index(&self, symbol: SymbolId) -> Option<u32> {
        self.indices[symbol.index()].map(|number| number.get() - 1)
    }
}

/// The symbol that `id` is set to, if it is set to nothing more than that.
fn plain_alias(asm: &Assembler, id: SymbolId) -> Option<SymbolId> {
    let Definition::Variable(expression) = asm.symbol(id).definition() else { return None };
    if let Node::Symbol(target) = asm.node(expression) { Some(target) } else { None }
}

/// The symbol's value in terms of labels and undefined symbols alone.
pub(super) fn resolve(asm: &Assembler, id: SymbolId) -> Result<Relocatable, String> {
    match asm.symbol(id).definition() {
        Definition::Constant(addend) => Ok(Relocatable { addend, ..Relocatable::default() }),
        Definition::Variable(expression) => asm
            .relocatable(Value::Deferred(expression))
            .map(|value| asm.unaliased(value))
            .map_err(|why| asm.explain(why)),
        _ => Ok(Relocatable { add: Some(id), ..Relocatable::default() }),
    }
}

fn is_undefined(asm: &Assembler, id: SymbolId) -> bool {
    resolve(asm, id)
        .is_ok_and(|value| value.add.is_some_and(|base| asm.symbol(base).definition() == Definition::Undefined))
}

fn binding(asm: &Assembler, id: SymbolId) -> u8 {
    asm.symbol(id).binding().unwrap_or_else(|| if is_undefined(asm, id) { STB_GLOBAL } else { STB_LOCAL })
}

impl Builder {
    /// Adds the symbols that `.symver` and `.weakref` imply.
    pub fn new(asm: &mut Assembler) -> Self {
        let mut builder = Builder { needed: Vec::new(), renamed: BTreeMap::new(), weak_references: BTreeSet::new() };
        for version in std::mem::take(&mut asm.elf.attributes.versions) {
            if let Err(message) = builder.add_version(asm, &version) {
                asm.error_at(version.span, message);
            }
        }
        for alias in std::mem::take(&mut asm.elf.attributes.weak_references) {
            let Some(target) = plain_alias(asm, alias) else { continue };
            builder.weak_references.insert(alias);
            if asm.symbol(alias).rank != 0 && asm.symbol(target).rank == 0 {
                asm.declare(target);
                asm.symbol_mut(target).bind(STB_WEAK);
            }
        }
        for symbol in &mut asm.elf.attributes.significant_addresses {
            *symbol = builder.renamed.get(symbol).copied().unwrap_or(*symbol);
        }
        builder.needed = vec![false; asm.symbol_ids().count()];
        for index in 0..asm.elf.attributes.significant_addresses.len() {
            let mut symbol = asm.elf.attributes.significant_addresses[index];
            if let Some((section, _)) = asm.symbol_location(symbol).filter(|_| asm.symbol(symbol).is(Flag::Temporary)) {
                symbol = asm.elf.sections.get(section).map_or(symbol, |named| named.symbol);
            }
            asm.elf.attributes.significant_addresses[index] = symbol;
            builder.needed[symbol.index()] = true;
        }
        builder
    }

    fn add_version(&mut self, asm: &mut Assembler, version: &Version) -> Result<(), String> {
        let Version { symbol, alias: written, .. } = version;
        let undefined = is_undefined(asm, *symbol);
        let (base, suffix) = written.split_at(written.iter().position(|&byte| byte == b'@').unwrap_or(0));
        // `@@@` is the default version of a defined symbol, and a plain reference to an undefined one.
        let dropped = if suffix.starts_with(b"@@@") { 1 + undefined as usize } else { 0 };
        let alias = asm.intern(&[base, &suffix[dropped..]].concat());
        asm.declare(alias);
        let (definition, binding) = (Definition::Variable(asm.reference(*symbol)), binding(asm, *symbol));
        let visibility = asm.symbol(*symbol).visibility;
        let new = asm.symbol_mut(alias);
        new.define(definition);
        new.bind(binding);
        (new.visibility, new.span) = (visibility, Some(version.span));
        if !undefined && version.keeps_original {
            Ok(())
        } else if undefined && dropped == 0 && suffix.starts_with(b"@@") {
            Err(format!("the default version {} needs its symbol to be defined", quoted(written)))
        } else if *self.renamed.entry(*symbol).or_insert(alias) != alias {
            Err(format!("{} has more than one version", asm.quoted_name(*symbol)))
        } else {
            Ok(())
        }
    }

    /// Keeps the symbol, or the versioned name that takes its place, in the table.
    pub fn use_in_relocation(&mut self, asm: &mut Assembler, symbol: SymbolId) -> SymbolId {
        let symbol = self.renamed.get(&symbol).copied().unwrap_or(symbol);
        asm.declare(symbol);
        self.needed[symbol.index()] = true;
        symbol
    }

    pub fn finish(self, asm: &mut Assembler, state: &State) -> Table {
        let signatures: BTreeMap<_, _> =
            state.sections.groups.iter().enumerate().map(|(index, group)| (group.signature, index)).collect();
        let is_kept = |&id: &SymbolId| {
            let symbol = asm.symbol(id);
            let is_hidden = || {
                symbol.is(Flag::Temporary)
                    || symbol.kind == STT_SECTION
                    || self.renamed.contains_key(&id)
                    || self.weak_references.contains(&id)
            };
            let is_empty_alias = || matches!(symbol.definition(), Definition::Variable(_)) && is_undefined(asm, id);
            symbol.rank != 0
                && (self.needed[id.index()] || signatures.contains_key(&id) || !is_hidden() && !is_empty_alias())
        };
        let mut ids: Vec<SymbolId> = asm.symbol_ids().filter(is_kept).collect();
        // Most symbols are declared in the order of their numbers, and this sort is quick on such runs.
        ids.sort_by_key(|&id| asm.symbol(id).rank);
        let mut table = Table { symbols: Vec::with_capacity(ids.len()), indices: vec![None; self.needed.len()] };
        for id in ids {
            let name = if asm.symbol(id).kind == STT_SECTION { 0..0 } else { asm.name_in_object(id) };
            let (symbol, group, needed) = (asm.symbol(id), signatures.get(&id).copied(), self.needed[id.index()]);
            match entry(asm, state, id, name) {
                Ok(mut entry) => {
                    if let (Some(group), Home::Special(SHN_UNDEF), false) = (group, entry.home, needed) {
                        (entry.home, entry.binding) =
                            (Home::Group(group as u32), symbol.binding().unwrap_or(STB_LOCAL));
                    }
                    table.symbols.push(entry);
                    table.indices[id.index()] = NonZeroU32::new(table.symbols.len() as u32);
                }
                Err((span, message)) => asm.report_at(span, objsmith_base::Error::new(0, message)),
            }
        }
        table
    }
}

/// The type of an alias of type `own` whose label has the type `base`.
fn alias_kind(own: u8, base: u8) -> u8 {
    match (own, base) {
        (STT_GNU_IFUNC, STT_NOTYPE | STT_OBJECT | STT_FUNC | STT_TLS)
        | (STT_TLS, STT_NOTYPE | STT_OBJECT | STT_FUNC | STT_GNU_IFUNC)
        | (STT_FUNC, STT_NOTYPE | STT_OBJECT | STT_TLS)
        | (STT_OBJECT, STT_NOTYPE) => own,
        _ => base,
    }
}

fn entry(
    asm: &Assembler,
    state: &State,
    id: SymbolId,
    name: Range<u32>,
) -> Result<object::Symbol, (Option<crate::Span>, String)> {
    let symbol = asm.symbol(id);
    let fault = |message: String| (symbol.span, format!("{} has no value: {message}", asm.quoted_name(id)));
    let value = resolve(asm, id).map_err(fault)?;
    if let Some(subtracted) = value.subtract {
        return Err(fault(format!("its distance from {} is not known", asm.quoted_name(subtracted))));
    }
    // The kind of a label in a section of thread-local data follows from the section.
    let kind_of = |id: SymbolId| match (asm.symbol(id).definition(), asm.symbol(id).kind) {
        (Definition::Label(place), STT_NOTYPE | STT_OBJECT | STT_FUNC | STT_GNU_IFUNC)
            if state.sections.get(asm.locate(place).0).is_some_and(|named| named.flags & SHF_TLS != 0) =>
        {
            STT_TLS
        }
        (_, kind) => kind,
    };
    let (home, base_value) = match value.add.map(|base| (base, asm.symbol(base).definition())) {
        None => (Home::Special(SHN_ABS), 0),
        Some((_, Definition::Label(place))) => {
            let (section, offset) = asm.locate(place);
            (
                state.sections.index_of(section).map_or(Home::Special(SHN_ABS), |index| Home::Section(index as u32)),
                offset,
            )
        }
        Some((base, Definition::Common { .. })) if base != id => {
            return Err(fault("a common symbol can have no alias".into()));
        }
        Some((_, Definition::Common { log2_alignment, section_index, .. })) => {
            (Home::Special(section_index), 1 << log2_alignment)
        }
        Some(_) => (Home::Special(SHN_UNDEF), 0),
    };
    // The value is known by now, so the chain of aliases has an end.
    let chain = || std::iter::successors(Some(id), |&alias| plain_alias(asm, alias));
    let is_indirect = chain().map(kind_of).take_while(|&kind| kind != STT_TLS).any(|kind| kind == STT_GNU_IFUNC);
    let own_kind = if is_indirect { STT_GNU_IFUNC } else { kind_of(id) };
    let kind = value.add.map_or(own_kind, |base| alias_kind(own_kind, kind_of(base)));

    let others = value.add.into_iter().flat_map(|base| chain().chain([base]));
    let sized = [id].into_iter().chain(others).find_map(|holder| Some((holder, *asm.symbols.sizes.get(&holder)?)));
    let size = sized.map_or(Ok(0), |(holder, (size, span))| {
        asm.constant(Value::Deferred(size))
            .map_err(|why| (span, format!("{} has no size: {}", asm.quoted_name(holder), asm.explain(why))))
    })?;
    Ok(object::Symbol {
        name,
        binding: binding(asm, id),
        kind,
        other: symbol.visibility,
        home,
        value: base_value.wrapping_add(value.addend as u64),
        size: size as u64,
    })
}
