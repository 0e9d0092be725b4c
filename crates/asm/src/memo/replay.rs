//! Carrying out statements from their records.

use objsmith_base::scan::fetch_ahead;
use objsmith_base::text::push_first;
use objsmith_base::{Cursor, Value};

use super::lines::{Next, may_replay};
use super::table::Table;
use super::{Effect, Key, Memo, Usage, WINDOW};
use crate::statement::Flow;
use crate::{Assembler, Definition, Target};

/// The statement at which a run of instructions ends: its key, and the position of its record.
type Stop<'t> = (Option<Key<'t>>, Option<usize>);

/// Why known instructions have come to an end.
enum Halt<'t> {
    /// At a line that has no record.
    Unknown(Key<'t>, Next),
    Other(Stop<'t>),
}

/// Appends to `code` the known instructions from `pos` on that fill a short line each and depend on nothing. Gives
/// the position after them, and the hash of the guess that found no record there, if one did not. This is the hottest
/// loop, and only alone does it have registers enough.
#[inline(never)]
fn replay_short_lines(
    table: &Table,
    text: &[u8],
    mut pos: usize,
    code: &mut Vec<u8>,
    usage: &mut Usage,
) -> (usize, Option<u64>) {
    while let Some(key) = Key::guess(text, pos) {
        fetch_ahead(text, pos);
        let Some(record) = table.find(&key) else { return (pos, Some(key.hash)) };
        let Some(bytes) = record.short_code() else { break };
        push_first(code, bytes, record.code().len());
        usage.raise(record.usage());
        let (distance, byte) = key.after_line_break();
        pos += distance;
        if !byte.is_ascii_lowercase() {
            break;
        }
    }
    (pos, None)
}

/// Appends to `code` the known instructions from `pos` on that depend on nothing.
#[inline(always)]
fn replay_plain<'t, const IN_BATCHES: bool>(
    Memo { table, batch, .. }: &mut Memo,
    text: &'t [u8],
    (pos, within): (&mut usize, &Cursor),
    code: &mut Vec<u8>,
    usage: &mut Usage,
    guesses: bool,
) -> Halt<'t> {
    loop {
        let (key, record, next) = if IN_BATCHES {
            let line = batch.line(table, text, *pos, within);
            let Some((line, key)) = line.and_then(|line| Some((line, line.key(text)?))) else {
                return Halt::Other((None, None));
            };
            (key, table.find_at(line.likely_position(table), &key), line.next())
        } else {
            if guesses {
                // No line beyond the cursor's text has a whole window in this.
                let reach = text.len().min(within.text.len() + WINDOW - 1);
                let hash;
                (*pos, hash) = replay_short_lines(table, &text[..reach], *pos, code, usage);
                if hash.is_none() && !may_replay(Cursor { pos: *pos, ..*within }.peek()) {
                    let next = Next::at(*pos, within);
                    *pos = next.start;
                    if next.may_replay { continue } else { return Halt::Other((None, None)) }
                } else if let Some(key) = hash.and_then(|hash| Key::confirmed(text, *pos, within.syntax, hash)) {
                    return Halt::Unknown(key, Next::after(&key, *pos, within));
                }
            }
            let Some(key) = Key::at(text, *pos, within.syntax) else { return Halt::Other((None, None)) };
            (key, table.find(&key), Next::after(&key, *pos, within))
        };
        let Some(record) = record else { return Halt::Unknown(key, next) };
        let Some(bytes) = record.short_code() else { return Halt::Other((Some(key), Some(record.position))) };
        push_first(code, bytes, record.code().len());
        usage.raise(record.usage());
        *pos = next.start;
        if !next.may_replay {
            return Halt::Other((None, None));
        }
    }
}

impl Assembler {
    /// Replays statements from the cursor on, and stops at the first that is not known. Gives the key under which to
    /// record that one, if it has any. `text` is the cursor's, with whatever follows it in memory.
    #[inline(always)]
    pub(crate) fn replay_statements<'t>(
        &mut self,
        target: &mut impl Target,
        text: &'t [u8],
        cursor: &mut Cursor,
    ) -> Option<Key<'t>> {
        if !self.memo.is_running {
            self.memo.count_paused_statement(self.sources.is_in_main_file());
            return None;
        }
        loop {
            let (key, position) = if self.watch_instructions || !target.can_replay(self) {
                let key = Key::at(text, cursor.pos, cursor.syntax)?;
                (Some(key), self.memo.table.find(&key).map(|record| record.position))
            } else if self.memo.table.is_large() && self.sources.is_in_main_file() {
                self.run_instructions::<true>(target, text, cursor)
            } else {
                self.run_instructions::<false>(target, text, cursor)
            };
            let Some(position) = position else { return key };
            self.sources.statement = cursor.pos;
            if !self.replay(target, position) {
                return key.filter(|_| self.memo.table.is_due(position));
            }
            cursor.pos += key?.text().len();
            cursor.next_statement();
            if !may_replay(cursor.skip_indent()) {
                return None;
            }
        }
    }

    /// Carries out plain instructions for as long as they follow one another: a copy of each known one, and a parse of
    /// each other.
    #[inline(never)]
    fn run_instructions<'t, const IN_BATCHES: bool>(
        &mut self,
        target: &mut impl Target,
        text: &'t [u8],
        cursor: &mut Cursor,
    ) -> Stop<'t> {
        // The lines of an expansion are mostly long, or depend on symbols.
        let guesses = self.sources.is_in_main_file();
        // No instruction lowers a count, so the target hears only of those that rise.
        let (mut pos, mut usage, mut noted) = (cursor.pos, Usage::default(), Usage::default());
        loop {
            let (start, section) = (pos, &mut self.sections[self.current.index()]);
            let emitted = section.data.len();
            let halt = replay_plain::<IN_BATCHES>(
                &mut self.memo,
                text,
                (&mut pos, cursor),
                &mut section.data,
                &mut usage,
                guesses,
            );
            if pos != start {
                section.has_instructions = true;
                self.memo.replayed += (section.data.len() - emitted + 7) as u64 / 8;
            }
            if usage != std::mem::replace(&mut noted, usage) {
                self.note_replayed(target, usage);
            }
            cursor.pos = pos;
            let (key, next) = match halt {
                Halt::Unknown(key, next) => (key, next),
                Halt::Other(stop) => return stop,
            };
            let Some(name) = key.plain_mnemonic().filter(|name| self.macros.find(name).is_none()) else {
                return (Some(key), None);
            };
            (self.sources.statement, cursor.pos) = (pos, pos + name.len());
            let result = self.instruction(target, name, Some(&key), cursor);
            if result.is_err() || cursor.pos != pos + key.text().len() {
                self.end_statement(result, cursor);
                cursor.skip_indent();
                return (None, None);
            }
            pos = next.start;
            if !(next.may_replay && self.memo.is_running && self.flow == Flow::Next) {
                cursor.pos = pos;
                return (None, None);
            }
        }
    }

    /// Replays the repetition that has this key. If it cannot, it gives the key under which to record it.
    pub(crate) fn replay_repetition<'t>(
        &mut self,
        target: &mut impl Target,
        key: Key<'t>,
    ) -> Result<(), Option<Key<'t>>> {
        match self.memo.table.find(&key).map(|record| record.position) {
            Some(position) if self.replay(target, position) => Ok(()),
            Some(position) if !self.memo.table.is_due(position) => Err(None),
            _ => Err(Some(key)),
        }
    }

    /// Replays the record at `position`, if it still holds.
    #[inline(never)]
    fn replay(&mut self, target: &mut impl Target, position: usize) -> bool {
        let Some(record) = self.memo.table.record(position) else { return false };
        let (effects, usage, has_code) = (record.effects(), record.usage(), !record.code().is_empty());
        if !self.memo.effects[effects.clone()].iter().all(|&effect| self.holds(effect)) || !target.can_replay(self) {
            return false;
        }
        self.memo.replayed += 1;
        for index in effects {
            self.replay_effect(self.memo.effects[index]);
        }
        if has_code {
            self.emit_instruction(&[], None);
            let code = self.memo.table.record(position).map_or(&[][..], |record| record.code());
            self.sections[self.current.index()].data.extend_from_slice(code);
            self.note_replayed(target, usage);
        }
        true
    }

    #[inline(always)]
    fn note_replayed(&mut self, target: &mut impl Target, usage: Usage) {
        self.trace.usage.raise(usage);
        target.replayed(self, usage);
    }

    #[inline(always)]
    fn holds(&self, effect: Effect) -> bool {
        match effect {
            Effect::Read(id, value) => matches!(self.symbol(id).definition, Definition::Constant(now) if now == value),
            Effect::Set(id, _) => self.is_plain_variable(id),
            // An expansion's instructions are emitted as one, so nothing may need to hear of each.
            Effect::Expanded { depth, bytes, .. } => {
                self.sources.expansion_depth <= depth.into()
                    && self.expanded.saturating_add(bytes.into()) <= self.options.limits.expansion
                    && !self.macros.alternate
                    && !self.watch_instructions
            }
        }
    }

    #[inline(always)]
    fn replay_effect(&mut self, effect: Effect) {
        match effect {
            Effect::Read(..) => self.trace.log(effect),
            Effect::Set(id, value) => {
                self.trace.log(effect);
                if let Err(error) = self.assign(id, Value::Constant(value), true, self.sources.statement) {
                    self.report(error);
                }
            }
            Effect::Expanded { calls, bytes, .. } => {
                self.macros.calls += u64::from(calls);
                self.expanded += u64::from(bytes);
            }
        }
    }
}
