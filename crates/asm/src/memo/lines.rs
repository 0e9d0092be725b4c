//! Finds the lines that may be replayed, and their records.
//!
//! Once the table outgrows the processor's cache, a lookup waits twice for memory: for the bucket, and for the record.
//! The main file is then read in batches, so that those waits overlap.

use objsmith_base::Cursor;
use objsmith_base::scan::fetch_ahead;

use super::table::{Key, Table};

const BATCH: usize = 32;

/// Whether a statement that starts with `byte` is looked up by its line. Directives are not.
#[inline(always)]
pub(crate) fn may_replay(byte: u8) -> bool {
    (byte | 0x20).is_ascii_lowercase() || byte == b'_'
}

/// A line that has a key, whatever it turns out to be.
#[derive(Clone, Copy, Default)]
pub(super) struct Line {
    hash: u64,
    start: u32,
    /// Where the next statement starts, if this is one that ends with its key.
    pub next: u32,
    /// In a batch: that of the only record that could be its own when the batch was made, or 0.
    position: u32,
    length: u8,
    /// Whether the next statement may be replayed.
    pub goes_on: bool,
}

impl Line {
    /// The line at `start` in the cursor's text. `text` is that, with whatever follows it in memory.
    #[inline(always)]
    pub fn read(text: &[u8], start: usize, within: &Cursor) -> Option<Line> {
        fetch_ahead(text, start);
        let key = Key::at(text, start, within.syntax)?;
        let (next, goes_on) = match key.next_line() {
            Some((distance, byte)) if may_replay(byte) && start + distance < within.text.len() => {
                (start + distance, true)
            }
            _ => next_after_comments(start + key.text().len(), within),
        };
        let (start, next, length) = (start as u32, next as u32, key.text().len() as u8);
        Some(Line { hash: key.hash, start, next, position: 0, length, goes_on })
    }

    #[inline(always)]
    pub fn key<'t>(&self, text: &'t [u8]) -> Option<Key<'t>> {
        Key::known(text, self.start as usize, self.length, self.hash)
    }

    /// The position of the only record that can be its own. It may have been made since the batch was.
    #[inline(always)]
    pub fn likely_position(&self, table: &Table) -> usize {
        if self.position == 0 { table.likely_position(self.hash) } else { self.position as usize }
    }
}

#[inline(never)]
fn next_after_comments(pos: usize, within: &Cursor) -> (usize, bool) {
    let mut cursor = Cursor { pos, ..*within };
    let byte = cursor.next_line_of_code();
    (cursor.pos, may_replay(byte))
}

#[derive(Default)]
pub(super) struct Batch {
    lines: [Line; BATCH],
    /// Those before this have been passed.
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
            // It stands after a label, and takes the place of a line that has been passed.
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
        (lines[count], count, start) = (line, count + 1, line.next as usize);
        // A lone label or directive does not end the batch.
        let mut goes_on = line.goes_on;
        if !goes_on {
            (start, goes_on) = next_after_comments(start, &within);
        }
        if !goes_on {
            break;
        }
    }
    for line in &mut lines[..count] {
        line.position = table.likely_position(line.hash) as u32;
        table.prefetch_record(line.position as usize);
    }
    count
}
