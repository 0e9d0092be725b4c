//! How an expression refers to a symbol, and keeps the value that it saw when the name is set again.
//!
//! A reference takes no node. Nodes are numbered up from zero, and symbols down from the top of the same range. Only
//! a name that has been set again needs a node for each of its later values.

use objsmith_base::ExprId;

use super::{Flag, SymbolId};
use crate::{Assembler, Node};

const TOP: u32 = u32::MAX - 1;

pub(super) struct Reassigned {
    /// The temporary that has the value which the references without a node saw.
    first: SymbolId,
    /// Stands for the present value.
    node: Option<ExprId>,
}

impl Assembler {
    /// An expression that refers to a symbol.
    #[inline]
    pub fn reference(&mut self, id: SymbolId) -> ExprId {
        let symbol = self.symbol_mut(id);
        symbol.set(Flag::Referenced, true);
        if symbol.is(Flag::Reassigned) { self.later_reference(id) } else { ExprId::new(TOP - id.0) }
    }

    #[cold]
    fn later_reference(&mut self, id: SymbolId) -> ExprId {
        let Reassigned { first, node } = self.symbols.reassigned[&id];
        let node = node.unwrap_or_else(|| self.add_node(Node::Symbol(id)));
        self.symbols.reassigned.insert(id, Reassigned { first, node: Some(node) });
        node
    }

    /// The symbol behind a reference without a node.
    #[inline(always)]
    pub(crate) fn referent(&self, reference: ExprId) -> SymbolId {
        let id = SymbolId(TOP - reference.index() as u32);
        if self.symbol(id).is(Flag::Reassigned) { self.first_value(id) } else { id }
    }

    #[cold]
    fn first_value(&self, id: SymbolId) -> SymbolId {
        self.symbols.reassigned[&id].first
    }

    /// Moves the symbol's present value to a temporary, to which the expressions that used it now refer.
    #[cold]
    pub(super) fn retire(&mut self, id: SymbolId) {
        let (name, mut old) = (self.symbol_name(id).into_owned(), self.symbol(id).clone());
        old.set(Flag::Temporary, true);
        old.set(Flag::Reassigned, false);
        let old = self.symbols.push_unlisted(&name, old);
        if let Some(&size) = self.symbols.sizes.get(&id) {
            self.symbols.sizes.insert(old, size);
        }
        let reassigned = self.symbols.reassigned.entry(id).or_insert(Reassigned { first: old, node: None });
        if let Some(node) = reassigned.node.take() {
            self.expressions.replace(node, Node::Symbol(old));
        }
        self.symbol_mut(id).set(Flag::Reassigned, true);
        self.symbol_mut(id).set(Flag::Referenced, false);
    }
}
