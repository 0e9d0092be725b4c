//! Remembers what instructions, macro calls and repetitions did, so that the same text need not be parsed again.
//!
//! Compilers and macros write the same statement many times. A record holds its code, the constants that it read and
//! those that it set, and is replayed only while what it read still holds. Whatever else a statement does, such as a
//! label, a fixup, data or a message, spoils the record of that statement and of each expansion around it.

mod ahead;
mod record;
mod replay;
mod table;
mod trace;

use wide::u16x8;

pub(crate) use self::record::ExpansionStart;
pub(crate) use self::replay::may_replay;
use self::table::Table;
pub(crate) use self::table::{Key, WINDOW};
pub(crate) use self::trace::{Effect, Trace};
use crate::{Assembler, Definition, SymbolId};

/// What instructions take of a target's resources, such as its registers. For several, each count is the greatest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usage(u64);

impl Usage {
    #[inline(always)]
    pub fn new([a, b, c]: [u16; 3]) -> Usage {
        Usage(u64::from(a) | u64::from(b) << 16 | u64::from(c) << 32)
    }

    #[inline(always)]
    pub fn counts(self) -> [u16; 3] {
        [self.0 as u16, (self.0 >> 16) as u16, (self.0 >> 32) as u16]
    }

    #[inline(always)]
    fn raise(&mut self, other: Usage) {
        let lanes = |usage: Usage| wide::bytemuck::cast::<_, u16x8>([usage.0, 0]);
        [self.0, _] = wide::bytemuck::cast(lanes(*self).max(lanes(other)));
    }
}

/// The default remembers nothing, which suits text output.
#[derive(Default)]
pub(crate) struct Memo {
    table: Table,
    /// Each record has a part of this.
    effects: Vec<Effect>,
    /// The source's length, and how many more statements are parsed before a table is worth its memory.
    planned: Option<(usize, u32)>,
    ahead: ahead::Ahead,
}

impl Memo {
    pub fn new(source_length: usize) -> Memo {
        Memo { planned: Some((source_length, 1000)), ..Memo::default() }
    }

    /// Counts a statement while there is no table.
    #[inline(never)]
    fn count_statement(&mut self) {
        match &mut self.planned {
            Some((source_length, 0)) => self.table = Table::new(*source_length),
            Some((_, left)) => *left -= 1,
            None => {}
        }
    }
}

impl Assembler {
    /// For a target whose instructions have changed their meaning, as with a new mode.
    pub fn forget_statements(&mut self) {
        self.memo.table.forget();
        self.trace.spoil();
    }

    /// For a target that has consulted something other than the text and the values of expressions.
    pub fn never_replay_statement(&mut self) {
        self.trace.spoil();
    }

    /// Whether setting the symbol to a constant is sure to give it that value.
    #[inline(always)]
    fn is_plain_variable(&self, id: SymbolId) -> bool {
        let symbol = self.symbol(id);
        matches!(symbol.definition, Definition::Constant(_)) && symbol.redefinable && !self.is_discarded(id)
    }
}
