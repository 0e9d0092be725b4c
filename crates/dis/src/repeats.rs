//! Remembers the text of recent instructions. Real code repeats most of them, so few are decoded and printed.

use std::ops::Range;

const SLOTS: usize = 1 << 15;

#[derive(Clone, Copy, Default)]
struct Slot {
    bits: u64,
    start: u32,
    length: u16,
    /// The instruction's size in bytes, or 0 for an empty slot.
    size: u8,
    /// The mode in which it was decoded.
    wave32: bool,
}

/// From an instruction's fourth byte. Nearly every encoding that starts with two ones has two words.
#[inline(always)]
fn likely_size(top: u8) -> u8 {
    std::hint::select_unpredictable(top >= 0xc0, 8, 4)
}

/// Instructions of one or two words whose text depends on nothing but their bits.
pub struct Repeats(Vec<Slot>);

impl Repeats {
    /// For this many bytes of code.
    pub fn new(code_size: u64) -> Self {
        Self(vec![Slot::default(); (code_size as usize / 8).next_power_of_two().min(SLOTS)])
    }

    /// The bits of the first `size` bytes, and their slot.
    #[inline(always)]
    fn key(&self, code: &[u8], size: u8) -> Option<(u64, usize)> {
        let bits = match code.first_chunk() {
            Some(two_words) => u64::from_le_bytes(*two_words) & u64::MAX >> (64 - 8 * size),
            None => u32::from_le_bytes(*code.first_chunk().filter(|_| size == 4)?).into(),
        };
        Some((bits, ((bits ^ bits >> 29).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 44) as usize & (self.0.len() - 1)))
    }

    /// Loads the slots of the instructions that `code` likely starts with, and returns how many bytes that covers.
    /// Loads that wait on nothing overlap, where those of `find` cannot.
    #[inline(never)]
    pub fn prefetch(&self, code: &[u8]) -> u64 {
        let (mut at, mut all) = (0, 0);
        while let Some(next) = code.get(at..).and_then(<[u8]>::first_chunk::<8>).filter(|_| at < 256) {
            let size = likely_size(next[3]);
            all ^= self.key(next, size).map_or(0, |(_, index)| self.0[index].size);
            at += usize::from(size);
        }
        std::hint::black_box(all);
        at as u64
    }

    /// The size and the text of the instruction that starts `code`.
    #[inline(always)]
    pub fn find(&self, code: &[u8], wave32: bool) -> Option<(u64, Range<usize>)> {
        let of_size = |size| {
            let (bits, index) = self.key(code, size)?;
            Some(self.0[index]).filter(|slot| (slot.bits, slot.size, slot.wave32) == (bits, size, wave32))
        };
        let size = likely_size(*code.get(3)?);
        // Of the others, only a short instruction with a literal is common.
        let slot = of_size(size).or_else(|| if size == 4 { of_size(8) } else { None })?;
        Some((slot.size.into(), slot.start as usize..slot.start as usize + usize::from(slot.length)))
    }

    pub fn add(&mut self, instruction: &[u8], wave32: bool, text: Range<usize>) {
        if let (size @ (4 | 8), Ok(start), Ok(length)) =
            (instruction.len() as u8, text.start.try_into(), text.len().try_into())
            && let Some((bits, index)) = self.key(instruction, size)
        {
            self.0[index] = Slot { bits, start, length, size, wave32 };
        }
    }
}
