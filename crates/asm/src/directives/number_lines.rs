//! Lines that are each `.byte`, `.short` or `.long` and one number, which make up most of a compiler's debug information.
//!
//! The loop reports nothing. It stops at any other line, and the general way then starts from there.

use objsmith_base::Cursor;
use objsmith_base::text::push_first;

use crate::Assembler;
use crate::emit::{fits, in_order};
use crate::expr::lone_number;

const WIDTHS: [(&[u8], u8); 3] = [(b".byte", 1), (b".short", 2), (b".long", 4)];

impl Assembler {
    /// Carries out the directive whose `name` ends at the cursor and the lines after it, for as long as they are such
    /// lines. It leaves the cursor at the end of the last, and says whether there was any.
    #[inline(always)]
    pub(crate) fn emit_number_lines(&mut self, name: &[u8], cursor: &mut Cursor) -> bool {
        let Some(&(_, width)) = WIDTHS.iter().find(|(known, _)| *known == name) else { return false };
        let only_appends = !self.watch_instructions && !self.is_listing() && !self.section(self.current).zero_fill;
        only_appends && self.number_lines(width, cursor)
    }

    #[inline(never)]
    fn number_lines(&mut self, mut width: u8, cursor: &mut Cursor) -> bool {
        let (start, mut next) = (cursor.pos, *cursor);
        let (data, big_endian) = (&mut self.sections[self.current.index()].data, self.dialect.big_endian);
        while next.at_blank() {
            next.pos += 1;
            let Some(number) = lone_number(&mut next).filter(|&number| next.peek() != b',' && fits(number, width))
            else {
                break;
            };
            push_first(data, in_order(number as u64, width, big_endian), width.into());
            next.seek_end_of_line();
            cursor.pos = next.pos;
            next.pos += 1;
            if next.skip_indent() != b'.' {
                next.skip_to_code();
            }
            let is_next = |(name, _): &&(&[u8], u8)| next.rest().starts_with(name) && self.macros.find(name).is_none();
            let Some(&(name, next_width)) = WIDTHS.iter().find(is_next) else { break };
            (next.pos, width) = (next.pos + name.len(), next_width);
        }
        cursor.pos != start
    }
}
