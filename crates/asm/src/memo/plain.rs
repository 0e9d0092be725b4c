//! The hottest loops: they copy the code of known instructions that depend on nothing.

use objsmith_base::Cursor;
use objsmith_base::scan::fetch_ahead;
use objsmith_base::text::push_first;

use super::lines::{Batch, Next, may_replay};
use super::table::{Record, Table};
use super::{Key, Usage, WINDOW};

/// The statement at which a run of instructions ends: its key, and the position of its record.
pub(super) type Stop<'t> = (Option<Key<'t>>, Option<usize>);

/// Why known instructions have come to an end.
pub(super) enum Halt<'t> {
    /// At a line that has no record.
    Unknown(Key<'t>, Next),
    Other(Stop<'t>),
}

const NO_KEY: Halt = Halt::Other((None, None));

/// Appends to `code` the instructions from `pos` on.
pub(super) struct Copier<'a, 't> {
    pub table: &'a Table,
    /// That of `within`, with whatever follows it in memory.
    pub text: &'t [u8],
    pub within: &'a Cursor<'a>,
    pub pos: &'a mut usize,
    pub code: &'a mut Vec<u8>,
    pub usage: &'a mut Usage,
}

impl<'t> Copier<'_, 't> {
    #[inline(always)]
    pub fn in_batches(&mut self, batch: &mut Batch) -> Halt<'t> {
        loop {
            let line = batch.line(self.table, self.text, *self.pos, self.within);
            let Some((line, key)) = line.and_then(|line| Some((line, line.key(self.text)?))) else { return NO_KEY };
            if let Some(halt) =
                self.copy(key, self.table.find_at(line.likely_position(self.table), &key), || line.next())
            {
                return halt;
            }
        }
    }

    /// With `guesses`, each line is first taken for a short one without a comment.
    #[inline(always)]
    pub fn line_by_line(&mut self, guesses: bool) -> Halt<'t> {
        loop {
            if guesses && let Some(halt) = self.by_guesses() {
                return halt;
            }
            let Some(key) = Key::at(self.text, *self.pos, self.within.syntax) else { return NO_KEY };
            let (pos, within) = (*self.pos, self.within);
            if let Some(halt) = self.copy(key, self.table.find(&key), || Next::after(&key, pos, within)) {
                return halt;
            }
        }
    }

    /// `None` at a line that needs a closer look.
    #[inline(always)]
    fn by_guesses(&mut self) -> Option<Halt<'t>> {
        // No line beyond the cursor's text has a whole window in this.
        let text = &self.text[..self.text.len().min(self.within.text.len() + WINDOW - 1)];
        loop {
            let (pos, unknown) = copy_short_lines(self.table, text, *self.pos, self.code, self.usage);
            *self.pos = pos;
            if let Some(hash) = unknown {
                let key = Key::confirmed(text, pos, self.within.syntax, hash)?;
                return Some(Halt::Unknown(key, Next::after(&key, pos, self.within)));
            } else if may_replay(Cursor { pos, ..*self.within }.peek()) {
                return None;
            } else if let Some(halt) = self.go_to(Next::at(pos, self.within)) {
                return Some(halt);
            }
        }
    }

    #[inline(always)]
    fn copy(&mut self, key: Key<'t>, record: Option<Record>, next: impl FnOnce() -> Next) -> Option<Halt<'t>> {
        let Some(record) = record else { return Some(Halt::Unknown(key, next())) };
        match append(record, self.code, self.usage) {
            Some(()) => self.go_to(next()),
            None => Some(Halt::Other((Some(key), Some(record.position)))),
        }
    }

    #[inline(always)]
    fn go_to(&mut self, next: Next) -> Option<Halt<'t>> {
        *self.pos = next.start;
        (!next.may_replay).then_some(NO_KEY)
    }
}

/// `None` for a record that has effects or long code.
#[inline(always)]
fn append(record: Record, code: &mut Vec<u8>, usage: &mut Usage) -> Option<()> {
    push_first(code, record.short_code()?, record.code().len());
    usage.raise(record.usage());
    Some(())
}

/// Gives the position after the lines that it has copied, and the hash of the guess there if no record has it. Only as
/// a function of its own does the loop have registers enough.
#[inline(never)]
fn copy_short_lines(
    table: &Table,
    text: &[u8],
    mut pos: usize,
    code: &mut Vec<u8>,
    usage: &mut Usage,
) -> (usize, Option<u64>) {
    while let Some(key) = Key::guess(text, pos) {
        fetch_ahead(text, pos);
        let Some(record) = table.find(&key) else { return (pos, Some(key.hash)) };
        let Some(()) = append(record, code, usage) else { break };
        let (distance, byte) = key.after_line_break();
        pos += distance;
        if !byte.is_ascii_lowercase() {
            break;
        }
    }
    (pos, None)
}
