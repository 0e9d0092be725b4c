//! Looking at many bytes at once. Names and lines vary too much in length for a loop over bytes to be predicted.

use wide::u8x16;

use crate::Syntax;

/// As many bytes as most statements fit in.
pub type Block = [u8; 32];

#[inline(always)]
fn halves(block: &Block) -> [u8x16; 2] {
    let (halves, _) = block.as_chunks();
    [u8x16::from_array(halves[0]), u8x16::from_array(halves[1])]
}

/// A bit for each byte of `block` that `test` marks.
#[inline(always)]
fn marked(block: &Block, test: impl Fn(u8x16) -> u8x16) -> u32 {
    let [low, high] = halves(block);
    test(low).to_bitmask() | test(high).to_bitmask() << 16
}

#[inline(always)]
fn is(bytes: u8x16, byte: u8) -> u8x16 {
    bytes.simd_eq(u8x16::splat(byte))
}

/// A bit for each byte in which the two blocks differ.
#[inline(always)]
pub fn differences(a: &Block, b: &Block) -> u32 {
    let ([a_low, a_high], [b_low, b_high]) = (halves(a), halves(b));
    !(a_low.simd_eq(b_low).to_bitmask() | a_high.simd_eq(b_high).to_bitmask() << 16)
}

/// A bit for each byte that may end a statement or start a comment.
#[inline(always)]
pub fn possible_ends(block: &Block, syntax: &Syntax) -> u32 {
    let [comment, separator] = halves(&syntax.ends);
    marked(block, |bytes| {
        is(bytes, b'\n') | is(bytes, b'\r') | is(bytes, b'/') | bytes.simd_eq(comment) | bytes.simd_eq(separator)
    })
}

#[inline(always)]
pub(crate) fn line_breaks(block: &Block) -> u32 {
    marked(block, |bytes| is(bytes, b'\n') | is(bytes, b'\r'))
}

#[inline(always)]
pub(crate) fn quotes(block: &Block) -> u32 {
    marked(block, |bytes| is(bytes, b'"') | is(bytes, b'\''))
}

/// How many spaces and tabs the bytes start with.
#[inline(always)]
pub(crate) fn leading_blanks(bytes: &[u8; 16]) -> usize {
    let bytes = u8x16::from_array(*bytes);
    (is(bytes, b' ') | is(bytes, b'\t')).to_bitmask().trailing_ones() as usize
}

/// How many of the bytes, from the first, are letters, digits, `_` or `.`, which continue a name in every dialect.
#[inline(always)]
pub(crate) fn leading_name(bytes: &[u8; 16]) -> usize {
    let bytes = u8x16::from_array(*bytes);
    let within = |bytes: u8x16, first: u8, last: u8| {
        let above_first = bytes - u8x16::splat(first);
        above_first.simd_eq(above_first.min(u8x16::splat(last - first)))
    };
    let letters = within(bytes | u8x16::splat(0x20), b'a', b'z');
    (letters | within(bytes, b'0', b'9') | is(bytes, b'_') | is(bytes, b'.')).to_bitmask().trailing_ones() as usize
}

/// For a loop that has reached `position` in a large input. The processor's own prefetching stops at each page's end.
#[inline(always)]
pub fn fetch_ahead(input: &[u8], position: usize) {
    prefetch_index::prefetch_index(input, position + 1024);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_byte_is_classed_in_every_place() {
        for (byte, place) in (0..=u8::MAX).flat_map(|byte| (0..32).map(move |place| (byte, place))) {
            let among = |filler| -> Block { std::array::from_fn(|index| if index == place { byte } else { filler }) };
            let bit = |is_marked: bool| u32::from(is_marked) << place;
            assert_eq!(possible_ends(&among(b'a'), Syntax::AMDGPU), bit(b"\n\r/;".contains(&byte)));
            assert_eq!(possible_ends(&among(b'a'), Syntax::AIX), bit(b"\n\r/;#".contains(&byte)));
            assert_eq!(differences(&among(b'a'), &[b'a'; 32]), bit(byte != b'a'));
            let length = |continues: bool| if continues { 16 } else { place.min(16) };
            let in_name = byte.is_ascii_alphanumeric() || b"_.".contains(&byte);
            assert_eq!(leading_name(among(b'a').first_chunk().unwrap()), length(in_name));
            assert_eq!(leading_blanks(among(b' ').first_chunk().unwrap()), length(b" \t".contains(&byte)));
        }
    }
}
