//! Looks ahead in a long source. Once the table outgrows the processor's cache, a lookup waits twice for memory. The
//! loads for many lines can overlap, if their keys are found first.

use objsmith_base::Cursor;

use super::table::{Key, Table};

const LINES: usize = 32;

/// Where a line's statement starts in the main file, and its key's length and hash.
#[derive(Clone, Copy, Default)]
struct Line {
    start: u32,
    length: u8,
    hash: u64,
}

#[derive(Default)]
pub(super) struct Ahead {
    /// In the order of the file, whatever each turns out to be.
    lines: [Line; LINES],
    count: usize,
    next: usize,
    /// Where the lines that have been looked at end.
    end: usize,
}

impl Ahead {
    /// The key of the statement at the cursor, which is in the main file and never moves back.
    #[inline(always)]
    pub fn key<'t>(&mut self, table: &Table, text: &'t [u8], cursor: &Cursor) -> Option<Key<'t>> {
        if cursor.pos >= self.end {
            self.refill(table, text, *cursor);
        }
        while self.next < self.count && self.lines[self.next % LINES].start as usize <= cursor.pos {
            let line = self.lines[self.next % LINES];
            self.next += 1;
            if line.start as usize == cursor.pos {
                return Key::known(text, cursor.pos, line.length, line.hash);
            }
        }
        Key::at(text, cursor.pos, cursor.syntax)
    }

    #[inline(never)]
    fn refill(&mut self, table: &Table, text: &[u8], mut cursor: Cursor) {
        let mut count = 0;
        for _ in 0..LINES {
            if let Some(key) = Key::at(text, cursor.pos, cursor.syntax) {
                let length = key.text().len();
                self.lines[count % LINES] = Line { start: cursor.pos as u32, length: length as u8, hash: key.hash };
                (count, cursor.pos) = (count + 1, cursor.pos + length);
            }
            if cursor.peek() != b'\n' {
                cursor.seek_end_of_line();
            }
            cursor.pos += 1;
            cursor.skip_indent();
        }
        (self.count, self.next, self.end) = (count, 0, cursor.pos);
        let mut positions = [0; LINES];
        for (position, line) in positions.iter_mut().zip(&self.lines) {
            *position = table.likely_position(line.hash);
        }
        let touch = |all, (&position, line): (&usize, &Line)| all ^ table.touch(position, line.length);
        std::hint::black_box(positions.iter().zip(&self.lines).fold(0, touch));
    }
}
