//! Symbols: labels, numeric labels, and names set to values.

mod made_up;
mod record;
mod reference;

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use objsmith_base::text::quoted;
use objsmith_base::{Cursor, Error, ExprId, Result, Value};

pub use self::record::{Definition, Flag, Symbol};
use crate::names::NameTable;
use crate::{Assembler, Place, Span};

/// Symbols are numbered in the order of their first mention. An id stays with its name when the name is set again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SymbolId(u32);

impl SymbolId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Default)]
pub(crate) struct Symbols {
    all: Vec<Symbol>,
    /// A symbol's name has the symbol's number.
    names: NameTable,
    pub made_up: made_up::MadeUp,
    reassigned: BTreeMap<SymbolId, reference::Reassigned>,
    /// The size that each symbol was given, and where, if a directive wrote it as an expression.
    pub sizes: BTreeMap<SymbolId, (ExprId, Option<Span>)>,
    /// The symbols whose definitions `.lto_discard` says to ignore.
    pub discarded: BTreeSet<SymbolId>,
    /// The aliases that `.lto_set_conditional` sets when the key is defined.
    waiting_aliases: BTreeMap<SymbolId, Vec<SymbolId>>,
    last_rank: u32,
}

impl Symbols {
    pub fn with_room(count: usize) -> Self {
        Symbols { all: Vec::with_capacity(count), names: NameTable::with_room(count), ..Symbols::default() }
    }

    /// Frees what finds a symbol by its name, so that a writer has that memory.
    pub fn close_names(&mut self) {
        self.names.close();
    }

    /// The bytes that each [`Assembler::name_in_object`] is a part of.
    pub fn into_names(self) -> Vec<u8> {
        self.names.into_bytes()
    }

    fn push_unlisted(&mut self, name: &[u8], symbol: Symbol) -> SymbolId {
        self.all.push(symbol);
        SymbolId(self.names.store(name))
    }

    /// Closes the gaps in the ranks, which setting a symbol again leaves.
    #[cold]
    fn renumber(&mut self) {
        let mut ranks: Vec<_> = self.all.iter_mut().map(|symbol| &mut symbol.rank).filter(|rank| **rank != 0).collect();
        ranks.sort_unstable();
        self.last_rank = ranks.len() as u32;
        ranks.into_iter().zip(1..).for_each(|(rank, dense)| *rank = dense);
    }

    #[inline]
    fn declare(&mut self, id: SymbolId) {
        if self.all[id.index()].rank == 0 {
            if self.last_rank == u32::MAX {
                self.renumber();
            }
            self.last_rank += 1;
            self.all[id.index()].rank = self.last_rank;
        }
    }
}

#[cold]
fn unescaped(name: &[u8]) -> Vec<u8> {
    let (mut plain, mut bytes) = (Vec::new(), name.iter().copied().peekable());
    while let Some(byte) = bytes.next() {
        plain.push(bytes.next_if(|&next| byte == b'\\' && matches!(next, b'\\' | b'"')).unwrap_or(byte));
    }
    plain
}

impl Assembler {
    #[inline]
    pub fn symbol(&self, id: SymbolId) -> &Symbol {
        &self.symbols.all[id.index()]
    }

    #[inline]
    pub fn symbol_mut(&mut self, id: SymbolId) -> &mut Symbol {
        &mut self.symbols.all[id.index()]
    }

    #[inline]
    pub fn symbol_name(&self, id: SymbolId) -> Cow<'_, [u8]> {
        match self.symbols.names.text(id.0) {
            [] => self.made_up_name(id).unwrap_or_default().into(),
            name => name.into(),
        }
    }

    /// The symbol's name for a message.
    pub fn quoted_name(&self, id: SymbolId) -> String {
        let name = self.symbol_name(id);
        quoted(if name.is_empty() && self.symbol(id).is(Flag::Temporary) { b"." } else { &name })
    }

    pub fn set_size(&mut self, id: SymbolId, size: Value, span: Option<Span>) {
        let size = self.node_of(size);
        self.symbols.sizes.insert(id, (size, span));
    }

    /// Every symbol. When a name is set again after an expression used it, the old value lives on as a temporary.
    pub fn symbol_ids(&self) -> impl Iterator<Item = SymbolId> + use<> {
        (0..self.symbols.all.len() as u32).map(SymbolId)
    }

    #[inline(always)]
    pub fn find_symbol(&self, name: &[u8]) -> Option<SymbolId> {
        let found = self.symbols.names.get(name).or_else(|| self.find_respelled(name));
        found.map(SymbolId)
    }

    #[inline(always)]
    pub(crate) fn find_as_spelled(&self, name: &[u8]) -> Option<SymbolId> {
        self.symbols.names.get(name).map(SymbolId)
    }

    #[inline(never)]
    fn find_respelled(&self, name: &[u8]) -> Option<u32> {
        self.symbols.names.get(&self.respelled(name)?)
    }

    /// The usual spelling of a name, if this is not it. In quotes, a backslash escapes a quote or a backslash.
    #[inline(always)]
    fn respelled(&self, name: &[u8]) -> Option<Vec<u8>> {
        let has_escape = !self.dialect.syntax.plain_quotes && memchr::memchr(b'\\', name).is_some();
        if has_escape { Some(unescaped(name)) } else { self.dialect.respell?(name) }
    }

    /// The symbol with this name, which is made if it is new.
    #[inline(always)]
    pub fn intern(&mut self, name: &[u8]) -> SymbolId {
        self.find_as_spelled(name).unwrap_or_else(|| self.intern_respelled(name))
    }

    #[inline(never)]
    fn intern_respelled(&mut self, name: &[u8]) -> SymbolId {
        let respelled = self.respelled(name);
        if let Some(known) = respelled.as_ref().and_then(|name| self.find_as_spelled(name)) {
            return known;
        }
        let name = respelled.as_deref().unwrap_or(name);
        let mut symbol = Symbol::default();
        symbol.set(Flag::Temporary, name.starts_with(self.dialect.temporary_prefix));
        self.symbols.all.push(symbol);
        let id = SymbolId(self.symbols.names.insert(name));
        self.avoid_made_up_names(id, name);
        id
    }

    /// A new symbol that source cannot refer to by its name.
    pub fn unlisted_symbol(&mut self, name: &[u8]) -> SymbolId {
        self.symbols.push_unlisted(name, Symbol::default())
    }

    /// Parses a symbol's name, which may be in quotes.
    pub fn parse_name<'a>(&self, cursor: &mut Cursor<'a>) -> Result<&'a [u8]> {
        match cursor.skip_blanks() {
            b'"' => cursor.raw_string(),
            b'$' | b'@' if cursor.syntax.continues_name(cursor.peek_at(1)) => Ok(cursor.take_name()),
            byte if cursor.syntax.starts_name(byte) && !cursor.at_number() => Ok(cursor.take_long_name()),
            _ => Err(cursor.expected("a name")),
        }
    }

    pub fn parse_symbol(&mut self, cursor: &mut Cursor) -> Result<SymbolId> {
        let name = self.parse_name(cursor)?;
        Ok(self.intern(name))
    }

    /// Gives the symbol the next place in the symbol table, if it has none.
    #[inline]
    pub fn declare(&mut self, id: SymbolId) {
        self.symbols.declare(id);
    }

    /// Sets a constant that source can read and set, but that by itself stays out of the symbol table.
    pub fn predefine(&mut self, name: &[u8], value: i64) -> SymbolId {
        let id = self.intern(name);
        let symbol = self.symbol_mut(id);
        symbol.define(Definition::Constant(value));
        symbol.set(Flag::Redefinable, true);
        id
    }

    /// Puts a label at a place. Unlike `define_label`, it makes no check, and neither declares nor lists the label.
    pub fn place_label(&mut self, id: SymbolId, place: Place) {
        self.symbol_mut(id).define(Definition::Label(place));
    }

    /// Defines the symbol at the current position. `pos` locates the error if it is already defined.
    pub fn define_label(&mut self, id: SymbolId, pos: usize) -> Result<()> {
        if self.is_discarded(id) {
            return Ok(());
        }
        let place = self.here();
        let symbol = self.symbol_mut(id);
        if symbol.definition() != Definition::Undefined && !symbol.is(Flag::Redefinable) {
            return Err(self.already_defined(id, pos));
        }
        symbol.define(Definition::Label(place));
        symbol.set(Flag::Redefinable, false);
        self.declare(id);
        self.list_label(id);
        self.assign_waiting_aliases(id, pos)
    }

    #[inline]
    pub(crate) fn is_discarded(&self, id: SymbolId) -> bool {
        !self.symbols.discarded.is_empty() && self.symbols.discarded.contains(&id)
    }

    /// Sets `alias` to `target` now if that is in the object, and otherwise when it is defined.
    pub(crate) fn assign_once_declared(&mut self, alias: SymbolId, target: SymbolId, pos: usize) -> Result<()> {
        self.symbols.waiting_aliases.entry(target).or_default().push(alias);
        if self.symbol(target).rank == 0 { Ok(()) } else { self.assign_waiting_aliases(target, pos) }
    }

    #[inline]
    fn assign_waiting_aliases(&mut self, target: SymbolId, pos: usize) -> Result<()> {
        if self.symbols.waiting_aliases.is_empty() { Ok(()) } else { self.assign_aliases_of(target, pos) }
    }

    #[cold]
    fn assign_aliases_of(&mut self, target: SymbolId, pos: usize) -> Result<()> {
        let mut ready = vec![(None, target)];
        while let Some((of, alias)) = ready.pop() {
            let waiting = self.symbols.waiting_aliases.remove(&alias).unwrap_or_default();
            ready.extend(waiting.into_iter().rev().map(|next| (Some(alias), next)));
            if let Some(of) = of {
                let value = Value::Deferred(self.reference(of));
                self.assign(alias, value, false, pos)?;
            }
        }
        Ok(())
    }

    #[cold]
    pub(crate) fn already_defined(&self, id: SymbolId, pos: usize) -> Error {
        Error::new(pos, format!("the symbol {} is already defined", self.quoted_name(id)))
    }

    /// Carries out `name = value`. Expressions that used an earlier value keep it.
    #[inline]
    pub fn assign(&mut self, id: SymbolId, value: Value, redefinable: bool, pos: usize) -> Result<()> {
        let symbol = self.symbol(id);
        if self.is_discarded(id) {
            return Ok(());
        } else if symbol.definition() != Definition::Undefined {
            if !(symbol.is(Flag::Redefinable) && redefinable) {
                return Err(self.already_defined(id, pos));
            }
            if symbol.is(Flag::Referenced) {
                self.retire(id);
            }
            self.symbol_mut(id).rank = 0;
        }
        self.declare(id);
        let definition = match value {
            Value::Constant(constant) => Definition::Constant(constant),
            Value::Deferred(expression) => {
                self.declare_used(expression);
                let expression = self.without_step(expression);
                self.symbol_mut(id).span = Some(self.span(pos));
                Definition::Variable(expression)
            }
        };
        let symbol = self.symbol_mut(id);
        symbol.define(definition);
        symbol.set(Flag::Redefinable, redefinable);
        self.assign_waiting_aliases(id, pos)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn symbols_keep_their_order_when_the_ranks_run_out() {
        let mut symbols = Symbols { last_rank: u32::MAX - 2, ..Symbols::default() };
        let ids = [b"a", b"b", b"c", b"d"].map(|name| symbols.push_unlisted(name, Symbol::default()));
        [2, 0, 3].into_iter().for_each(|index| symbols.declare(ids[index]));
        assert_eq!(symbols.all.iter().map(|symbol| symbol.rank).collect::<Vec<_>>(), [2, 0, 1, 3]);
    }
}
