//! Carrying out statements from their records.

use objsmith_base::scan::fetch_ahead;
use objsmith_base::text::push_first;
use objsmith_base::{Cursor, Value};

use super::{Effect, Key, Memo, Usage};
use crate::{Assembler, Definition, Target};

/// Whether a statement that starts with `byte` is looked up by its line. Directives are not.
#[inline(always)]
pub(crate) fn may_replay(byte: u8) -> bool {
    byte.is_ascii_alphabetic() || byte == b'_'
}

/// The statement at which a run of replayed instructions ends: its key, and the position of its record.
type Stop<'t> = (Option<Key<'t>>, Option<usize>);

/// Appends to `code` the known instructions from the cursor on that depend on nothing. This is the hottest loop.
#[inline(never)]
fn replay_plain<'t, const LOOKS_AHEAD: bool>(
    memo: &mut Memo,
    text: &'t [u8],
    at: &mut Cursor,
    code: &mut Vec<u8>,
    usage: &mut Usage,
) -> Stop<'t> {
    let (mut cursor, mut most) = (*at, *usage);
    let stop = 'run: loop {
        fetch_ahead(text, cursor.pos);
        let key = match LOOKS_AHEAD {
            true => memo.ahead.key(&memo.table, text, &cursor),
            false => Key::at(text, cursor.pos, cursor.syntax),
        };
        let Some(key) = key else { break (None, None) };
        let Some(record) = memo.table.find(&key) else { break (Some(key), None) };
        let Some(bytes) = record.short_code() else { break (Some(key), Some(record.position)) };
        push_first(code, bytes, record.code().len());
        most.raise(record.usage());
        cursor.pos += key.text().len();
        cursor.next_statement();
        while !may_replay(cursor.skip_indent()) {
            if !cursor.at_plain_comment() {
                break 'run (None, None);
            }
            cursor.next_statement();
        }
    };
    (at.pos, *usage) = (cursor.pos, most);
    stop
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
            self.memo.count_paused_statement();
            return None;
        }
        loop {
            let (key, position) = if self.watch_instructions || !target.can_replay(self) {
                let key = Key::at(text, cursor.pos, cursor.syntax)?;
                (Some(key), self.memo.table.find(&key).map(|record| record.position))
            } else {
                let (start, mut usage, section) =
                    (cursor.pos, Usage::default(), &mut self.sections[self.current.index()]);
                let emitted = section.data.len();
                let stop = match self.memo.table.is_large() && self.sources.is_in_main_file() {
                    true => replay_plain::<true>(&mut self.memo, text, cursor, &mut section.data, &mut usage),
                    false => replay_plain::<false>(&mut self.memo, text, cursor, &mut section.data, &mut usage),
                };
                if cursor.pos != start {
                    section.has_instructions = true;
                    self.memo.replayed += (section.data.len() - emitted).div_ceil(8) as u64;
                    self.note_replayed(target, usage);
                }
                stop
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
