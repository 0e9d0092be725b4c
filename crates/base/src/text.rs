//! Writing numbers without `fmt`, and showing untrusted bytes safely.

use crate::scan;

/// Appends the first `length` of `bytes`. Copying a fixed number, some of them in vain, takes no call and no branch.
#[inline(always)]
pub fn push_first<const N: usize>(out: &mut Vec<u8>, bytes: [u8; N], length: usize) {
    let end = out.len() + length;
    out.extend_from_slice(&bytes);
    out.truncate(end);
}

/// The digits of each number below 1000 from the lowest byte on, and in the highest how many there are.
static SMALL_NUMBERS: [u32; 1000] = {
    let (mut table, mut number) = ([0; 1000], 0);
    while number < table.len() {
        let [a, b, c] = [b'0' + (number / 100) as u8, b'0' + (number / 10 % 10) as u8, b'0' + (number % 10) as u8];
        table[number] = u32::from_le_bytes(match number {
            ..10 => [c, 0, 0, 1],
            10..100 => [b, c, 0, 2],
            _ => [a, b, c, 3],
        });
        number += 1;
    }
    table
};

/// The digits of a number below 1000, followed by anything, and how many there are.
#[inline(always)]
pub fn small_number(value: u16) -> ([u8; 4], u8) {
    let digits = SMALL_NUMBERS[usize::from(value)];
    (digits.to_le_bytes(), (digits >> 24) as u8)
}

#[inline(always)]
pub fn push_unsigned(out: &mut Vec<u8>, value: u64) {
    match usize::try_from(value).ok().and_then(|index| SMALL_NUMBERS.get(index)) {
        Some(&digits) => push_first(out, digits.to_le_bytes(), digits as usize >> 24),
        None => push_large(out, value),
    }
}

#[inline(never)]
fn push_large(out: &mut Vec<u8>, mut value: u64) {
    let mut digits = [0; 20];
    let mut start = digits.len();
    loop {
        start -= 1;
        digits[start] = b'0' + (value % 10) as u8;
        value /= 10;
        if value == 0 {
            return out.extend_from_slice(&digits[start..]);
        }
    }
}

pub fn push_signed(out: &mut Vec<u8>, value: i64) {
    if value < 0 {
        out.push(b'-');
    }
    push_unsigned(out, value.unsigned_abs());
}

/// Writes `0x` and at least `width` lower-case digits.
pub fn push_hex(out: &mut Vec<u8>, value: u64, width: u32) {
    out.extend_from_slice(b"0x");
    push_hex_digits(out, value, width);
}

/// Writes at least `width` lower-case digits.
pub fn push_hex_digits(out: &mut Vec<u8>, value: u64, width: u32) {
    let digits = (64 - value.leading_zeros()).div_ceil(4).max(width).clamp(1, 16);
    out.extend((0..digits).rev().map(|digit| b"0123456789abcdef"[(value >> (4 * digit)) as usize & 15]));
}

/// Like `all`, for a test that long text mostly passes. `passing` counts leading bytes that surely do, 16 at a time.
#[inline(always)]
fn every(bytes: &[u8], passing: impl Fn(&[u8; 16]) -> usize, test: impl Fn(u8) -> bool) -> bool {
    let all = |some: &[u8]| some.iter().all(|&byte| test(byte));
    let passes = |chunk: &[u8; 16]| passing(chunk) == chunk.len() || all(chunk);
    bytes.last_chunk().map_or_else(|| all(bytes), |last| passes(last) && bytes.as_chunks().0.iter().all(passes))
}

/// Whether a name may hold this byte wherever it is written, with no quotes.
pub fn in_plain_name(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'$')
}

/// Whether each byte is [`in_plain_name`].
pub fn is_plain_name(name: &[u8]) -> bool {
    every(name, scan::leading_name, in_plain_name)
}

/// Writes a string in double quotes, in printable ASCII, so that `Cursor::string` reads the same bytes back.
pub fn push_string(out: &mut Vec<u8>, bytes: &[u8]) {
    out.push(b'"');
    let is_plain = |byte: u8| (b' '..=b'~').contains(&byte) & (byte != b'"') & (byte != b'\\');
    let plain = if every(bytes, scan::leading_name, is_plain) { bytes.len() } else { 0 };
    out.extend_from_slice(&bytes[..plain]);
    for &byte in &bytes[plain..] {
        match byte {
            b'"' | b'\\' => out.extend([b'\\', byte]),
            b'\n' => out.extend(b"\\n"),
            b'\t' => out.extend(b"\\t"),
            b' '..=b'~' => out.push(byte),
            _ => out.extend([b'\\', b'0' + (byte >> 6), b'0' + (byte >> 3 & 7), b'0' + (byte & 7)]),
        }
    }
    out.push(b'"');
}

/// Input as text for a terminal: what is not UTF-8, and control characters but the tab, become U+FFFD.
pub fn printable(bytes: &[u8]) -> String {
    if every(bytes, scan::leading_name, |byte| (b' '..=b'~').contains(&byte))
        && let Ok(text) = str::from_utf8(bytes)
    {
        return text.into();
    }
    let unsafe_to_show = |character: char| character.is_control() && character != '\t';
    String::from_utf8_lossy(bytes).replace(unsafe_to_show, "\u{fffd}")
}

/// A name from a file. Bytes that could act on a terminal, or that are not UTF-8, are written as `\xNN`.
pub fn shown_name(name: &[u8]) -> String {
    match str::from_utf8(name) {
        Ok(text) if !text.contains(char::is_control) => text.into(),
        _ => name.escape_ascii().to_string(),
    }
}

/// Input in single quotes, for a message. A very long name is cut short.
pub fn quoted(bytes: &[u8]) -> String {
    const LONGEST: usize = 200;
    format!("'{}{}'", printable(&bytes[..bytes.len().min(LONGEST)]), if bytes.len() > LONGEST { "..." } else { "" })
}

/// The candidate that `written` most likely misspells.
pub fn closest<'a>(written: &[u8], candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let written = String::from_utf8_lossy(written).to_ascii_lowercase();
    let most_edits = (written.len() / 3).clamp(1, 3);
    // An edit brings in at most one character and drops at most one, which rules out most candidates cheaply.
    let characters = |text: &str| text.bytes().fold(0u128, |set, byte| set | 1 << byte.to_ascii_lowercase().min(127));
    let own = characters(&written);
    let is_similar = |other: u128| (own & !other).count_ones().max((other & !own).count_ones()) as usize <= most_edits;
    (candidates.into_iter())
        .filter(|candidate| candidate.len().abs_diff(written.len()) <= most_edits && is_similar(characters(candidate)))
        .map(|candidate| (strsim::osa_distance(&written, &candidate.to_ascii_lowercase()), candidate))
        .filter(|&(edits, _)| edits <= most_edits)
        .min_by_key(|&(edits, _)| edits)
        .map(|(_, candidate)| candidate)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_and_strings() {
        let mut out = Vec::new();
        push_signed(&mut out, i64::MIN);
        push_hex(&mut out, 0xa, 2);
        push_string(&mut out, b"a\"\x1b");
        assert_eq!(out, br#"-92233720368547758080x0a"a\"\033""#);
    }

    #[test]
    fn one_odd_byte_anywhere_makes_a_name_not_plain() {
        for (length, place) in (1..50).flat_map(|length| (0..length).map(move |place| (length, place))) {
            let with = |odd| (0..length).map(|at| if at == place { odd } else { b'a' }).collect::<Vec<_>>();
            assert!(is_plain_name(&with(b'$')) && !is_plain_name(&with(b'@')));
        }
    }

    #[test]
    fn terminal_escapes_are_not_shown() {
        assert_eq!(quoted(b"a\x1b[2J"), "'a\u{fffd}[2J'");
    }

    #[test]
    fn only_near_names_are_suggested() {
        assert_eq!(closest(b".glbol", [".long", ".globl"]), Some(".globl"));
        assert_eq!(closest(b"V_XYZ_F32", ["v_add_u32", "v_mul_f32"]), Some("v_mul_f32"));
        assert_eq!(closest(b".other", [".long", ".globl"]), None);
    }
}
