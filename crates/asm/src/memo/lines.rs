//! Finds the lines that may be replayed, and their records.
//!
//! Once the table outgrows the processor's cache, a lookup waits twice for memory: for the bucket, and for the record.
//! The main file is then read in batches, so that those waits overlap.

use std::hint::select_unpredictable;

use objsmith_base::Cursor;
use objsmith_base::scan::{self, fetch_ahead};

use super::table::{Key, MOST_ROOM, Table};

const BATCH: usize = 32;

/// Whether a statement that starts with `byte` is looked up by its line. Directives are not.
#[inline(always)]
pub(crate) fn may_replay(byte: u8) -> bool {
    (byte | 0x20).is_ascii_lowercase() || byte == b'_'
}

/// Whether the statement at `start` is surely `name = value`, which has no record. Loops are full of them.
#[inline(always)]
pub(super) fn is_assignment(text: &[u8], start: usize) -> bool {
    let rest = text.get(start..).unwrap_or_default();
    rest.first_chunk().is_some_and(|first| rest[scan::leading_name(first)..].starts_with(b" = "))
}

/// Where the next statement starts, and whether it may be looked up.
#[derive(Clone, Copy)]
pub(super) struct Next {
    pub start: usize,
    pub may_replay: bool,
}

impl Next {
    /// The statement that follows the one whose `key` stands at `start` in the cursor's text.
    #[inline(always)]
    pub fn after(key: &Key, start: usize, within: &Cursor) -> Next {
        let (distance, byte) = key.after_line_break();
        if !key.ends_line() {
            Next::after_comments(start + key.text().len(), within)
        } else if may_replay(byte) && start + distance < within.text.len() {
            Next { start: start + distance, may_replay: true }
        } else {
            Next::at(start + distance, within)
        }
    }

    /// The first statement from `pos` on. Only blanks may stand before `pos` in its line.
    #[inline(never)]
    pub fn at(pos: usize, within: &Cursor) -> Next {
        let mut cursor = Cursor { pos, ..*within };
        let byte = cursor.skip_to_code();
        Next { start: cursor.pos, may_replay: may_replay(byte) }
    }

    #[inline(never)]
    fn after_comments(pos: usize, within: &Cursor) -> Next {
        let mut cursor = Cursor { pos, ..*within };
        cursor.seek_end_of_line();
        Next::at(cursor.pos + 1, within)
    }
}

/// A line that has been read ahead. It has a key, but may turn out to be no instruction.
#[derive(Clone, Copy, Default)]
pub(super) struct Line {
    hash: u64,
    start: u32,
    next: u32,
    /// The position of the only record that had the line's hash when the batch was read, or 0.
    position: u32,
    length: u8,
    goes_on: bool,
}

impl Line {
    /// The line at `start` in the cursor's text. `text` is the same text, with whatever follows it in memory.
    #[inline(always)]
    fn read(text: &[u8], start: usize, within: &Cursor) -> Option<Line> {
        fetch_ahead(text, start);
        let key = Key::at(text, start, within.syntax)?;
        let Next { start: next, may_replay: goes_on } = Next::after(&key, start, within);
        let (start, next, length) = (start as u32, next as u32, key.text().len() as u8);
        Some(Line { hash: key.hash, start, next, position: 0, length, goes_on })
    }

    #[inline(always)]
    pub fn next(&self) -> Next {
        Next { start: self.next as usize, may_replay: self.goes_on }
    }

    #[inline(always)]
    pub fn key<'t>(&self, text: &'t [u8]) -> Option<Key<'t>> {
        Key::known(text, self.start as usize, self.length, self.hash)
    }

    /// The position of the only record that can be this line's. That record may be newer than the batch.
    #[inline(always)]
    pub fn likely_position(&self, table: &Table) -> usize {
        if self.position == 0 { table.likely_position(self.hash) } else { self.position as usize }
    }
}

#[derive(Default)]
pub(super) struct Batch {
    lines: [Line; BATCH],
    /// The lines before this index have been carried out.
    first: usize,
    count: usize,
}

impl Batch {
    /// Like [`Line::read`], in the main file. `start` never moves back.
    #[inline(always)]
    pub fn line(&mut self, table: &Table, text: &[u8], start: usize, within: &Cursor) -> Option<&Line> {
        if self.first >= self.count || self.lines[self.first % BATCH].start != start as u32 {
            self.seek(table, text, start, within)?;
        }
        self.first += 1;
        Some(&self.lines[(self.first - 1) % BATCH])
    }

    /// For a table whose records have moved.
    pub fn forget_positions(&mut self) {
        self.lines.iter_mut().for_each(|line| line.position = 0);
    }

    /// Makes the line at `start` the first.
    #[inline(never)]
    fn seek(&mut self, table: &Table, text: &[u8], start: usize, within: &Cursor) -> Option<()> {
        let is_passed = |line: &&Line| (line.start as usize) < start;
        self.first += self.lines[self.first..self.count].iter().take_while(is_passed).count();
        if self.first == self.count {
            (self.first, self.count) = (0, read_batch(&mut self.lines, table, text, start, *within));
            return (self.count > 0).then_some(());
        } else if self.lines[self.first].start as usize != start {
            // The statement stands after a label, so the batch lacks it. It takes the place of a line that has been passed.
            let (line, place) = (Line::read(text, start, within)?, self.first.checked_sub(1)?);
            (self.lines[place], self.first) = (line, place);
        }
        Some(())
    }
}

#[inline(never)]
fn read_batch(lines: &mut [Line; BATCH], table: &Table, text: &[u8], mut start: usize, within: Cursor) -> usize {
    let mut count = 0;
    while count < BATCH
        && let Some(line) = Line::read(text, start, &within)
    {
        table.prefetch_bucket(line.hash);
        (lines[count], count) = (line, count + 1);
        // A lone label or directive does not end the batch.
        let next = if line.goes_on { line.next() } else { Next::after_comments(line.next().start, &within) };
        if !next.may_replay {
            break;
        }
        start = next.start;
    }
    for line in &mut lines[..count] {
        let position = table.likely_position(line.hash);
        line.position = select_unpredictable(position < MOST_ROOM, position as u32, 0);
        table.prefetch_record(line.position as usize);
    }
    count
}
