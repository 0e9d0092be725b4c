//! Remembers what instructions, macro calls and repetitions did, so that the same text need not be parsed again.
//!
//! Compilers and macros write the same statement many times. A record holds its code, the constants that it read and
//! those that it set, and is replayed only while what it read still holds. Whatever else a statement does, such as a
//! label, a fixup, data or a message, spoils the record of that statement and of each expansion around it.

mod lines;
mod plain;
mod record;
mod replay;
mod table;
mod trace;

use wide::bytemuck::cast;
use wide::i16x8;

pub(crate) use self::lines::may_replay;
pub(crate) use self::record::ExpansionStart;
use self::table::Table;
pub(crate) use self::table::{Key, WINDOW};
pub(crate) use self::trace::{Effect, Trace};
use crate::{Assembler, Definition, Flag, SymbolId};

/// What instructions take of a target's resources, such as its registers. For several, each count is the greatest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usage(i16x8);

impl Usage {
    #[inline(always)]
    pub fn new([a, b, c]: [u16; 3]) -> Usage {
        Usage(cast([a, b, c, 0, 0, 0, 0, 0]))
    }

    #[inline(always)]
    pub fn counts(self) -> [u16; 3] {
        let [a, b, c, ..]: [u16; 8] = cast(self.0);
        [a, b, c]
    }

    #[inline(always)]
    fn from_word(word: u64) -> Usage {
        Usage(cast([word, 0]))
    }

    #[inline(always)]
    fn to_word(self) -> u64 {
        cast::<_, [u64; 2]>(self.0)[0]
    }

    #[inline(always)]
    fn raise(&mut self, other: Usage) {
        // No count comes near the sign bit, and every x86-64 has the signed maximum.
        self.0 = self.0.max(other.0);
    }
}

/// A shorter source repeats too little to pay for the lookups, unless it expands to `FIRST_PAUSE` statements.
const LONG_SOURCE: usize = 1 << 17;
const FIRST_PAUSE: u32 = 1000;
/// After so many records, the memo pauses if few were replayed.
const TRIAL: u32 = 1 << 14;

/// The default remembers nothing, which suits text output.
#[derive(Default)]
pub(crate) struct Memo {
    /// Made when the first pause ends.
    table: Table,
    /// Each record has a part of this.
    effects: Vec<Effect>,
    batch: lines::Batch,
    source_length: Option<usize>,
    is_running: bool,
    /// How many more statements are parsed without a look at the table.
    pause: u32,
    /// In this trial.
    recorded: u32,
    replayed: u64,
}

impl Memo {
    pub fn new(source_length: usize) -> Memo {
        let pause = if source_length < LONG_SOURCE { FIRST_PAUSE } else { 0 };
        Memo { source_length: Some(source_length), pause, ..Memo::default() }
    }

    #[inline(always)]
    fn count_paused_statement(&mut self, is_in_main_file: bool) {
        if !is_in_main_file || self.source_length >= Some(LONG_SOURCE) {
            self.shorten_pause();
        }
    }

    #[inline(never)]
    fn shorten_pause(&mut self) {
        self.pause = self.pause.saturating_sub(1);
        if let (0, Some(length)) = (self.pause, self.source_length) {
            self.table.make_once(length);
            self.is_running = true;
        }
    }

    #[inline(always)]
    fn count_record(&mut self) {
        self.recorded += 1;
        if self.recorded == TRIAL {
            if self.replayed < u64::from(TRIAL / 16) {
                (self.is_running, self.pause) = (false, 8 * TRIAL);
            }
            (self.recorded, self.replayed) = (0, 0);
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
        matches!(symbol.definition(), Definition::Constant(_)) && symbol.is(Flag::Redefinable) && !self.is_discarded(id)
    }
}
