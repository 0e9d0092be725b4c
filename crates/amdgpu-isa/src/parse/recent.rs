//! A cache of the mnemonics and operands that a source has used lately. A source uses few distinct spellings, so most
//! are found again with one hash and one comparison, and need no parsing.

use hashbrown::HashTable;
use objsmith_base::spelling::{Meanings, Spelling};
use objsmith_base::{Cursor, scan};

use super::Candidates;
use super::quick::Window;
use crate::Isa;
use crate::inst::{MOST_OPERANDS, Operand, Summary};

#[derive(Default)]
struct Known {
    /// Only valid mnemonics are kept, which bounds it.
    mnemonics: HashTable<(Spelling<2>, Candidates)>,
    /// A cached operand has no position, so its `pos` field holds its `Summary::share`.
    operands: Meanings<Operand, 4096>,
}

/// The cache is valid for one `Isa`. The default cache keeps nothing, which suits a single instruction.
#[derive(Default)]
pub struct Recent(Option<Known>);

impl Recent {
    pub fn with_room() -> Self {
        Recent(Some(Known::default()))
    }

    /// Like [`Isa::candidates`], and quick if `written` is what stands just before the cursor.
    #[inline(always)]
    pub(super) fn candidates(&mut self, isa: &Isa, written: &[u8], cursor: &Cursor) -> Option<Candidates> {
        let window = cursor.text.get(cursor.pos.wrapping_sub(written.len())..).and_then(<[u8]>::first_chunk::<32>);
        let window = window.filter(|window| window.as_ptr() == written.as_ptr() && written.len() < window.len());
        let (Some(Known { mnemonics, .. }), Some(window)) = (&mut self.0, window) else {
            return isa.candidates(written);
        };
        let spelling = Spelling::new(window, written.len());
        // The table takes the lowest bits of a hash for the place, and the highest for a tag.
        let hash = |spelling: &Spelling<2>| spelling.hash(0) ^ spelling.hash(0) >> 40;
        if let Some(&(_, known)) = mnemonics.find(hash(&spelling), |(known, _)| *known == spelling) {
            return Some(known);
        }
        let found = isa.candidates(written)?;
        mnemonics.insert_unique(hash(&spelling), (spelling, found), |(known, _)| hash(known));
        Some(found)
    }

    /// Notes that the first `length` bytes of `window` spell `operand`.
    #[inline(always)]
    pub(super) fn learn(&mut self, window: &Window, length: usize, operand: Operand) {
        if let (Some(Known { operands, .. }), ..16) = (&mut self.0, length) {
            operands.insert(Spelling::new(window, length), Operand { pos: Summary::share(&operand), ..operand });
        }
    }

    /// Reads known operands from `pos` on into `room`, for as long as a comma and a space part the operands. Gives
    /// how many operands were read, and the position after the last one.
    #[inline(never)]
    pub(super) fn operands(
        &self,
        text: &[u8],
        mut pos: usize,
        room: &mut [Operand],
        summary: &mut Summary,
    ) -> (usize, usize) {
        let (mut count, mut end, mut so_far) = (0, pos, Summary::default());
        let Some(Known { operands, .. }) = &self.0 else { return (count, end) };
        while count < room.len().min(MOST_OPERANDS)
            && let Some(window) = text.get(pos..).and_then(<[u8]>::first_chunk::<32>)
            && let length = scan::leading_item(window)
            && let Some(known) = operands.get(&Spelling::new(window, length))
        {
            so_far.add_share(count, known.pos);
            room[count] = *known;
            room[count].pos = pos as u32;
            (count, end, pos) = (count + 1, pos + length, pos + length + 2);
            if window[length..][..2] != *b", " {
                break;
            }
        }
        *summary = so_far;
        (count, end)
    }
}
