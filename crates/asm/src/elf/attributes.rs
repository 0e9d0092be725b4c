//! Directives that give a symbol its binding, visibility, type, size, storage or version.

use objsmith_base::text::quoted;
use objsmith_base::{Cursor, Error, Expressions, Result, Value};
use objsmith_obj::elf::consts::*;

use super::{SectionSpec, in_section};
use crate::directives::Handler;
use crate::{Alignment, Assembler, Definition, Flag, Node, Span, SymbolId, directive_table};

directive_table!(pub(super) Handler {
    b".globl" | b".global" => |asm, cursor| asm.each_item(cursor, |asm, cursor| bind(asm, cursor, STB_GLOBAL)),
    b".weak" | b".weak_reference" => |asm, cursor| asm.each_item(cursor, |asm, cursor| bind(asm, cursor, STB_WEAK)),
    b".local" => |asm, cursor| asm.each_item(cursor, |asm, cursor| bind(asm, cursor, STB_LOCAL)),
    b".hidden" => |asm, cursor| visibility(asm, cursor, STV_HIDDEN),
    b".protected" => |asm, cursor| visibility(asm, cursor, STV_PROTECTED),
    b".internal" => |asm, cursor| visibility(asm, cursor, STV_INTERNAL),
    b".no_dead_strip" | b".memtag" => |asm, cursor| asm.each_item(cursor, |asm, cursor| declared(asm, cursor).map(drop)),
    b".extern" => |_, cursor| {
        cursor.seek_end_of_statement();
        Ok(())
    },
    b".type" => kind,
    b".size" => size,
    b".comm" | b".common" => |asm, cursor| common(asm, cursor, false),
    b".lcomm" => |asm, cursor| common(asm, cursor, true),
    b".weakref" => weak_reference,
    b".symver" => version,
    b".addrsig" => |asm, _| {
        asm.elf.attributes.has_address_table = true;
        Ok(())
    },
    b".addrsig_sym" => |asm, cursor| {
        let symbol = asm.parse_symbol(cursor)?;
        asm.elf.attributes.significant_addresses.push(symbol);
        Ok(())
    },
    b".lto_set_conditional" => set_if_target_is_used,
    b".lto_discard" => discard,
});

/// `.symver symbol, alias`
pub(super) struct Version {
    pub symbol: SymbolId,
    pub alias: Vec<u8>,
    pub keeps_original: bool,
    pub span: Span,
}

/// What these directives leave for the end.
#[derive(Default)]
pub(super) struct Deferred {
    pub weak_references: Vec<SymbolId>,
    pub versions: Vec<Version>,
    pub has_address_table: bool,
    pub significant_addresses: Vec<SymbolId>,
}

fn declared(asm: &mut Assembler, cursor: &mut Cursor) -> Result<SymbolId> {
    let symbol = asm.parse_symbol(cursor)?;
    if !asm.is_discarded(symbol) {
        asm.declare(symbol);
    }
    Ok(symbol)
}

fn bind(asm: &mut Assembler, cursor: &mut Cursor, binding: u8) -> Result<()> {
    let pos = cursor.next_pos();
    let id = declared(asm, cursor)?;
    let symbol = asm.symbol(id);
    if binding == STB_GLOBAL && symbol.is(Flag::Temporary) {
        return Err(Error::new(pos, format!("{} is a temporary symbol, and cannot be global", asm.quoted_name(id))));
    } else if symbol.binding().is_some_and(|before| before != binding) {
        let message = format!("{} already has another binding", asm.quoted_name(id));
        if binding == STB_WEAK { asm.warn(pos, message) } else { asm.report(Error::new(pos, message)) }
    }
    asm.symbol_mut(id).bind(binding);
    Ok(())
}

fn visibility(asm: &mut Assembler, cursor: &mut Cursor, visibility: u8) -> Result<()> {
    asm.each_item(cursor, |asm, cursor| {
        declared(asm, cursor).map(|symbol| asm.symbol_mut(symbol).visibility = visibility)
    })
}

/// Of two types that one symbol is given, the one that says more.
fn stronger_kind(first: u8, second: u8) -> u8 {
    let weakest_first = [STT_NOTYPE, STT_OBJECT, STT_FUNC, STT_GNU_IFUNC, STT_TLS];
    let strength = |kind| weakest_first.iter().position(|&known| known == kind).unwrap_or(weakest_first.len());
    if strength(first) > strength(second) { first } else { second }
}

/// `.type symbol, @kind`
fn kind(asm: &mut Assembler, cursor: &mut Cursor) -> Result<()> {
    const KINDS: [(&str, &str, u8); 7] = [
        ("function", "STT_FUNC", STT_FUNC),
        ("object", "STT_OBJECT", STT_OBJECT),
        ("tls_object", "STT_TLS", STT_TLS),
        ("common", "STT_COMMON", STT_OBJECT),
        ("notype", "STT_NOTYPE", STT_NOTYPE),
        ("gnu_indirect_function", "STT_GNU_IFUNC", STT_GNU_IFUNC),
        ("gnu_unique_object", "gnu_unique_object", STT_OBJECT),
    ];
    let id = asm.parse_symbol(cursor)?;
    cursor.eat(b',');
    cursor.pos += matches!(cursor.skip_blanks(), b'@' | b'%' | b'#') as usize;
    let pos = cursor.next_pos();
    let name = asm.parse_name(cursor).map_err(|_| cursor.expected("a type, such as @function or @object"))?;
    let Some(&(word, _, kind)) = KINDS.iter().find(|known| known.0.as_bytes() == name || known.1.as_bytes() == name)
    else {
        return Err(Error::new(pos, format!("unknown symbol type {}", quoted(name)))
            .suggesting(name, KINDS.map(|known| known.0)));
    };
    cursor.expect_end_of_statement()?;
    asm.declare(id);
    asm.elf.uses_gnu_abi |= word.starts_with("gnu_");
    let symbol = asm.symbol_mut(id);
    symbol.kind = stronger_kind(symbol.kind, kind);
    if word == "gnu_unique_object" {
        symbol.bind(STB_GNU_UNIQUE);
    }
    Ok(())
}

/// `.size symbol, expression`
fn size(asm: &mut Assembler, cursor: &mut Cursor) -> Result<()> {
    let symbol = asm.parse_symbol(cursor)?;
    cursor.expect(b',')?;
    let pos = cursor.next_pos();
    let size = asm.expression(cursor)?;
    let span = asm.span(pos);
    asm.set_size(symbol, size, Some(span));
    Ok(())
}

/// `.comm symbol, size[, exponent of the alignment]`, or `.lcomm symbol, size`
fn common(asm: &mut Assembler, cursor: &mut Cursor, is_local: bool) -> Result<()> {
    let pos = cursor.next_pos();
    let id = asm.parse_symbol(cursor)?;
    cursor.expect(b',')?;
    let size_pos = cursor.next_pos();
    let size = u64::try_from(asm.absolute(cursor)?).map_err(|_| Error::new(size_pos, "the size is negative"))?;
    let mut alignment = 1;
    if !is_local && cursor.eat(b',') {
        let pos = cursor.next_pos();
        alignment = match asm.absolute(cursor)? {
            exponent @ 0..32 => 1 << exponent,
            exponent => {
                return Err(Error::new(pos, format!("the exponent {exponent} is out of range: expected 0 to 31")));
            }
        };
    }
    cursor.expect_end_of_statement()?;
    if is_local || asm.symbol(id).binding() == Some(STB_LOCAL) {
        asm.declare(id);
        let listing = asm.listing.take();
        let allotted = in_section(asm, &SectionSpec::known(b".bss"), |asm| {
            asm.align(Alignment::to(alignment))?;
            asm.define_label(id, pos)?;
            asm.emit_fill(Value::Constant(size as i64), 0, 1)
        });
        asm.listing = listing;
        make_object(asm, id, STB_LOCAL, size);
        asm.symbol_mut(id).bind(STB_LOCAL);
        return allotted;
    }
    declare_common(asm, id, size, alignment, SHN_COMMON, pos)
}

/// Leaves a symbol's storage to the linker, in the special section `section_index`. `pos` locates an error.
pub fn declare_common(
    asm: &mut Assembler,
    id: SymbolId,
    size: u64,
    alignment: u64,
    section_index: u16,
    pos: usize,
) -> Result<()> {
    let definition = Definition::Common { size, log2_alignment: alignment.trailing_zeros() as u8, section_index };
    let symbol = asm.symbol_mut(id);
    if symbol.definition() != Definition::Undefined
        && symbol.definition() != definition
        && !symbol.is(Flag::Redefinable)
    {
        return Err(asm.already_defined(id, pos));
    }
    symbol.define(definition);
    symbol.set(Flag::Redefinable, false);
    // A processor's own kind of common symbol enters the table only if something else mentions it.
    if section_index == SHN_COMMON {
        asm.declare(id);
    }
    make_object(asm, id, STB_GLOBAL, size);
    Ok(())
}

fn make_object(asm: &mut Assembler, id: SymbolId, default_binding: u8, size: u64) {
    asm.set_size(id, Value::Constant(size as i64), None);
    let symbol = asm.symbol_mut(id);
    symbol.bind(symbol.binding().unwrap_or(default_binding));
    symbol.kind = STT_OBJECT;
}

/// `.weakref alias, symbol`: if only the alias refers to the symbol, it is weak.
fn weak_reference(asm: &mut Assembler, cursor: &mut Cursor) -> Result<()> {
    let pos = cursor.next_pos();
    let alias = asm.parse_symbol(cursor)?;
    cursor.expect(b',')?;
    let target = asm.parse_symbol(cursor)?;
    if asm.symbol(alias).is_defined() {
        return Err(asm.already_defined(alias, pos));
    }
    let (definition, span) = (Definition::Variable(asm.reference(target)), asm.span(pos));
    let symbol = asm.symbol_mut(alias);
    symbol.define(definition);
    symbol.span = Some(span);
    asm.elf.attributes.weak_references.push(alias);
    Ok(())
}

/// `.symver symbol, name@version[, remove]`
fn version(asm: &mut Assembler, cursor: &mut Cursor) -> Result<()> {
    let symbol = asm.parse_symbol(cursor)?;
    cursor.expect(b',')?;
    let pos = cursor.next_pos();
    let alias = asm.parse_name(cursor)?.to_vec();
    if !alias.contains(&b'@') {
        return Err(Error::new(pos, "expected a name with a version, as in name@VERSION"));
    }
    let removes = cursor.eat(b',');
    if removes && !cursor.eat_word(b"remove") {
        return Err(cursor.expected("'remove'"));
    }
    let keeps_original = !removes && !alias.windows(3).any(|three| three == b"@@@");
    let span = asm.span(pos);
    asm.elf.attributes.versions.push(Version { symbol, alias, keeps_original, span });
    Ok(())
}

/// `.lto_set_conditional alias, symbol`: the alias is set once the symbol is in the object, and otherwise never.
fn set_if_target_is_used(asm: &mut Assembler, cursor: &mut Cursor) -> Result<()> {
    let alias = asm.parse_symbol(cursor)?;
    cursor.expect(b',')?;
    let pos = cursor.next_pos();
    let value = asm.expression(cursor)?;
    let node = asm.node_of(value);
    let Node::Symbol(target) = asm.node(node) else { return Err(Error::new(pos, "expected a symbol")) };
    asm.assign_once_declared(alias, target, pos)
}

/// `.lto_discard symbol, ...`: until the next such directive, definitions of these symbols are ignored.
fn discard(asm: &mut Assembler, cursor: &mut Cursor) -> Result<()> {
    asm.symbols.discarded.clear();
    asm.each_item(cursor, |asm, cursor| asm.parse_symbol(cursor).map(|symbol| _ = asm.symbols.discarded.insert(symbol)))
}
