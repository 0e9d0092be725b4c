//! Bytes that hold no address: as strings where they read as text, and otherwise as words.

use objsmith_base::scan::fetch_ahead;
use objsmith_base::text::{every, push_hex, push_string, push_unsigned};
use wide::{bytemuck, u8x16, u16x8};

const WORDS_A_LINE: usize = 8;
/// The shortest run of zeros that gets a `.zero`, and the shortest text that gets a string.
const LONG_ZEROS: usize = 32;
const SHORTEST_TEXT: usize = 4;

/// Writes `bytes`, which start at `offset` in their section, and calls `after_line` after each line.
pub fn print(
    mut bytes: &[u8],
    mut offset: u64,
    may_be_text: bool,
    out: &mut Vec<u8>,
    after_line: &mut impl FnMut(&mut Vec<u8>),
) {
    // Where a search for the end of a string has already failed.
    let mut not_text = 0;
    while !bytes.is_empty() {
        if offset.is_multiple_of(4) {
            // No other kind of line can start with these bytes. Debug information makes this loop hot.
            while let Some((line, rest)) = bytes.split_first_chunk::<{ 4 * WORDS_A_LINE }>()
                && *line != [0; LONG_ZEROS]
                && !(may_be_text && may_start_text(line))
            {
                fetch_ahead(bytes, 0);
                push_words(line, out);
                out.push(b'\n');
                after_line(out);
                (bytes, offset) = (rest, offset + line.len() as u64);
            }
            if bytes.is_empty() {
                return;
            }
        }
        let zeros = bytes.iter().take_while(|&&byte| byte == 0).count();
        let text =
            if may_be_text && offset >= not_text { bytes.iter().take_while(|&&byte| is_text(byte)).count() } else { 0 };
        not_text = not_text.max(offset + text as u64);
        let size = if zeros >= LONG_ZEROS || zeros == bytes.len() {
            out.extend(b"\t.zero ");
            let size = if zeros == bytes.len() { zeros } else { zeros - (offset as usize + zeros) % 4 };
            push_unsigned(out, size as u64);
            size
        } else if bytes.get(text) == Some(&0) && (text >= SHORTEST_TEXT || text > 0 && text + 1 == bytes.len()) {
            out.extend(b"\t.asciz ");
            push_string(out, &bytes[..text]);
            text + 1
        } else if offset.is_multiple_of(4)
            && bytes.len() >= 4
            && !(may_be_text && zeros % 4 != 0 && starts_text(&bytes[zeros..]))
        {
            push_words(bytes, out)
        } else {
            let size = if zeros > 0 && may_be_text && starts_text(&bytes[zeros..]) {
                zeros
            } else {
                (4 - offset as usize % 4).min(bytes.len())
            };
            for (index, &byte) in bytes[..size].iter().enumerate() {
                out.extend(if index == 0 { &b"\t.byte "[..] } else { b", " });
                push_hex(out, byte.into(), 2);
            }
            size
        };
        out.push(b'\n');
        after_line(out);
        (bytes, offset) = (&bytes[size..], offset + size as u64);
    }
}

#[inline(always)]
fn is_text(byte: u8) -> bool {
    (b' '..=b'~').contains(&byte) | (byte == b'\n') | (byte == b'\t')
}

#[inline(always)]
fn may_start_text(line: &[u8; 4 * WORDS_A_LINE]) -> bool {
    (line[0] == 0) | every(&line[..SHORTEST_TEXT], is_text)
}

fn starts_text(bytes: &[u8]) -> bool {
    bytes.get(..8).is_some_and(|start| start.iter().all(|byte| (b' '..=b'~').contains(byte)))
}

/// Writes a line of words, and returns how many bytes it holds.
#[inline(always)]
fn push_words(bytes: &[u8], out: &mut Vec<u8>) -> usize {
    const LINE: [u8; 102] =
        *b"\t.long 0x00000000, 0x00000000, 0x00000000, 0x00000000, 0x00000000, 0x00000000, 0x00000000, 0x00000000,";
    let count = WORDS_A_LINE.min(bytes.len() / 4);
    let mut words = [0; 4 * WORDS_A_LINE];
    match bytes.first_chunk() {
        Some(all) => words = *all,
        None => words[..bytes.len()].copy_from_slice(bytes),
    }
    let start = out.len();
    out.extend_from_slice(&LINE);
    let line = out[start + 6..].as_chunks_mut::<12>().0;
    for (texts, four) in line[..WORDS_A_LINE].as_chunks_mut::<4>().0.iter_mut().zip(words.as_chunks().0) {
        for (text, digits) in texts.iter_mut().zip(hex_digits(*four)) {
            text[3..11].copy_from_slice(&digits.to_be_bytes());
        }
    }
    out.truncate(start + 5 + 12 * count);
    4 * count
}

/// The eight digits of each of four words, the least significant in the lowest byte.
#[inline(always)]
fn hex_digits(words: [u8; 16]) -> [u64; 4] {
    let bytes = u8x16::from_array(words);
    let low = bytes & u8x16::splat(15);
    let high = bytemuck::cast::<_, u8x16>(bytemuck::cast::<_, u16x8>(bytes) >> 4) & u8x16::splat(15);
    let spell = |digits: u8x16| {
        digits + u8x16::splat(b'0') + (digits.simd_gt(u8x16::splat(9)) & u8x16::splat(b'a' - b'0' - 10))
    };
    let [a, b, c, d] = bytemuck::cast([spell(low.interleave_low(high)), spell(low.interleave_high(high))]);
    [u64::from_le_bytes(a), u64::from_le_bytes(b), u64::from_le_bytes(c), u64::from_le_bytes(d)]
}
