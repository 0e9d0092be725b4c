//! Looks ahead in a long source. Once the table outgrows the processor's cache, a lookup waits twice for memory: for
//! the bucket, and for the record. Both can be fetched while earlier lines are carried out.

use objsmith_base::Cursor;

use super::table::{Key, Table};

/// A line's bucket is asked for so many lines early, and its record half as many.
const LINES: usize = 8;

/// Where a line's statement starts in the main file, and its key's length and hash if it has a key.
#[derive(Clone, Copy, Default)]
struct Line {
    start: u32,
    length: Option<u8>,
    hash: u64,
}

#[derive(Default)]
pub(super) struct Ahead {
    /// A ring of the next lines of the file, whatever each turns out to be.
    lines: [Line; LINES],
    next: usize,
    /// Where the statement after them starts.
    end: usize,
}

impl Ahead {
    /// The key of the statement at the cursor, which is in the main file and never moves back.
    #[inline(always)]
    pub fn key<'t>(&mut self, table: &Table, text: &'t [u8], cursor: &Cursor) -> Option<Key<'t>> {
        self.end = self.end.max(cursor.pos);
        loop {
            let line = self.lines[self.next % LINES];
            if line.start as usize > cursor.pos {
                return Key::at(text, cursor.pos, cursor.syntax);
            }
            self.advance(table, text, Cursor { pos: self.end, ..*cursor });
            if let Some(length) = line.length.filter(|_| line.start as usize == cursor.pos) {
                return Key::known(text, cursor.pos, length, line.hash);
            }
        }
    }

    /// Puts the line at the cursor in the place of the first.
    #[inline(always)]
    fn advance(&mut self, table: &Table, text: &[u8], mut cursor: Cursor) {
        let mut line = Line { start: cursor.pos as u32, ..Line::default() };
        if let Some(key) = Key::at(text, cursor.pos, cursor.syntax) {
            table.prefetch_bucket(key.hash);
            (line.length, line.hash) = (Some(key.text().len() as u8), key.hash);
            cursor.pos += key.text().len();
        }
        if cursor.peek() != b'\n' {
            cursor.seek_end_of_line();
        }
        cursor.pos += 1;
        cursor.skip_indent();
        table.prefetch_record(self.lines[(self.next + LINES / 2) % LINES].hash);
        (self.lines[self.next % LINES], self.end) = (line, cursor.pos);
        self.next += 1;
    }
}
