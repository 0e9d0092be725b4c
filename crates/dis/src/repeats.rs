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
        let bits = if size == 4 {
            u32::from_le_bytes(*code.first_chunk()?).into()
        } else {
            u64::from_le_bytes(*code.first_chunk()?)
        };
        Some((bits, ((bits ^ bits >> 29).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 44) as usize & (self.0.len() - 1)))
    }

    /// The size and the text of the instruction that starts `code`.
    #[inline(always)]
    pub fn find(&self, code: &[u8], wave32: bool) -> Option<(u64, Range<usize>)> {
        let of_size = |size| {
            let (bits, index) = self.key(code, size)?;
            Some(self.0[index]).filter(|slot| (slot.bits, slot.size, slot.wave32) == (bits, size, wave32))
        };
        // A lookup is a cache miss, and nearly every encoding that starts with two ones has two words.
        let is_long = *code.get(3)? >= 0xc0;
        let slot = if is_long { of_size(8).or_else(|| of_size(4)) } else { of_size(4).or_else(|| of_size(8)) }?;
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
