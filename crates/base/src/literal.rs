//! Numbers, character constants and strings.

use crate::{Cursor, Error, Result};

/// A number as written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Number<'a> {
    Integer(u64),
    /// An integer beyond 64 bits.
    Wide(u128),
    /// The text of a decimal or hexadecimal floating-point number, since rounding depends on its use.
    Real(&'a [u8]),
}

impl<'a> Cursor<'a> {
    /// Whether a number starts exactly at the cursor. `.5` is one; `.5x` is a name.
    #[inline(always)]
    pub fn at_number(&self) -> bool {
        let byte = self.peek();
        byte.is_ascii_digit() || (byte == b'.' && self.peek_at(1).is_ascii_digit() && self.at_fraction())
    }

    fn at_fraction(&self) -> bool {
        let after = self.peek_at(1 + self.rest()[1..].iter().take_while(|byte| byte.is_ascii_digit()).count());
        after | 0x20 == b'e' || !self.syntax.continues_name(after)
    }

    /// Takes the number that starts exactly at the cursor. What follows it, such as the `b` of `1b`, stays.
    #[inline(always)]
    pub fn number(&mut self) -> Result<Number<'a>> {
        let (mut value, mut length) = (0u64, 0);
        let mut byte = self.peek();
        let leading_zero = byte == b'0';
        while byte.is_ascii_digit() && length < 18 {
            value = value * 10 + (byte - b'0') as u64;
            length += 1;
            byte = self.peek_at(length);
        }
        if length == 0 || (leading_zero && length > 1) || self.syntax.continues_name(byte) {
            return self.any_number();
        }
        self.pos += length;
        Ok(Number::Integer(value))
    }

    #[inline(never)]
    fn any_number(&mut self) -> Result<Number<'a>> {
        let start = self.pos;
        let (radix, prefix) = match (self.peek(), self.peek_at(1) | 0x20) {
            (b'0', b'x') => (16, 2),
            (b'0', b'b') if self.peek_at(2).is_ascii_digit() => (2, 2),
            (b'0', _) if self.peek_at(1) != b'.' => (8, 0),
            _ => (10, 0),
        };
        self.pos += prefix;
        let digits = self.take_digits(radix == 16);
        match (radix, self.peek()) {
            (10, b'.' | b'e' | b'E') => return self.real(start, false),
            (16, b'.' | b'p' | b'P') => return self.real(start, true),
            _ if digits.is_empty() => return Err(Error::new(start, "expected the digits of a number")),
            _ => {}
        }
        let mut value = 0u128;
        for &byte in digits.iter().filter(|&&byte| byte != b'_') {
            let digit = if byte <= b'9' { byte - b'0' } else { (byte | 0x20) - b'a' + 10 };
            if digit >= radix {
                return Err(Error::new(start, format!("'{}' is not a digit in base {radix}", byte as char)));
            }
            value = (value.checked_mul(radix as u128).and_then(|value| value.checked_add(digit as u128)))
                .ok_or_else(|| Error::new(start, "the number does not fit in 128 bits"))?;
        }
        // C's type suffixes are allowed, and mean nothing.
        for suffix in [b'u', b'l', b'l'] {
            self.pos += (self.peek() | 0x20 == suffix) as usize;
        }
        Ok(u64::try_from(value).map_or(Number::Wide(value), Number::Integer))
    }

    #[inline(always)]
    fn take_digits(&mut self, hexadecimal: bool) -> &'a [u8] {
        let start = self.pos;
        while self.peek().is_ascii_digit() || (hexadecimal && self.peek().is_ascii_hexdigit()) {
            self.pos += 1;
            while self.syntax.groups_digits && self.peek() == b'_' {
                self.pos += 1;
            }
        }
        self.since(start)
    }

    /// Takes the fraction and the exponent of the number that began at `start`.
    fn real(&mut self, start: usize, hexadecimal: bool) -> Result<Number<'a>> {
        if self.peek() == b'.' {
            self.pos += 1;
            self.take_digits(hexadecimal);
        }
        let has_digits = !matches!(self.since(start), [_, b'x' | b'X'] | [_, b'x' | b'X', b'.'] | [b'.']);
        let mut has_exponent = false;
        if self.peek() | 0x20 == if hexadecimal { b'p' } else { b'e' } {
            self.pos += 1 + matches!(self.peek_at(1), b'+' | b'-') as usize;
            has_exponent = !self.take_digits(false).is_empty();
        } else if matches!(self.peek(), b'+' | b'-') {
            return Err(self.error("a sign in a floating-point number must follow an 'e'"));
        }
        if !has_digits || (hexadecimal && !has_exponent) {
            return Err(Error::new(start, "expected a floating-point number such as 1.5, 1e3 or 0x1.8p3"));
        }
        Ok(Number::Real(self.since(start)))
    }

    /// The length of the character constant at the cursor, or 1 if it is malformed.
    pub(crate) fn character_length(&self) -> usize {
        match self.rest() {
            [_, b'\n', ..] | [_] => 1,
            _ if self.syntax.plain_quotes => 2,
            [_, b'\\', _, b'\'', ..] => 4,
            [_, _, b'\'', ..] => 3,
            _ => 1,
        }
    }

    /// Takes the character constant that starts exactly at the cursor.
    pub fn character(&mut self) -> Result<u8> {
        let length = self.character_length();
        let value = match (length, self.peek_at(2)) {
            (1, _) => return Err(self.error("expected one character between single quotes")),
            (4, letter) => control_character(letter).unwrap_or(letter),
            _ => self.peek_at(1),
        };
        self.pos += length;
        Ok(value)
    }

    /// The position after the string that opens at the cursor, if it is closed.
    pub fn string_end(&self) -> Option<usize> {
        let mut pos = self.pos + 1;
        loop {
            pos += memchr::memchr2(b'"', b'\\', self.text.get(pos..)?)?;
            match (self.text[pos], self.syntax.plain_quotes) {
                (b'\\', plain) => pos += if plain { 1 } else { 2 },
                (_, true) if self.text.get(pos + 1) == Some(&b'"') => pos += 2,
                _ => return Some(pos + 1),
            }
        }
    }

    /// Takes a string, and returns what stands between its quotes as written.
    pub fn raw_string(&mut self) -> Result<&'a [u8]> {
        if self.skip_blanks() != b'"' {
            return Err(self.expected("a string in double quotes"));
        }
        let end = self.string_end().ok_or_else(|| self.error("the string has no closing quote"))?;
        let inside = &self.text[self.pos + 1..end - 1];
        self.pos = end;
        Ok(inside)
    }

    /// Takes a string, and returns its bytes with escapes replaced.
    pub fn string(&mut self) -> Result<Vec<u8>> {
        let mut rest = self.raw_string()?;
        let mut bytes = Vec::with_capacity(rest.len());
        let escape = if self.syntax.plain_quotes { b'"' } else { b'\\' };
        while let Some(at) = memchr::memchr(escape, rest) {
            bytes.extend_from_slice(&rest[..at]);
            let pos = self.pos - 1 - rest.len() + at;
            rest = &rest[at + 1..];
            let (byte, length) = unescape(rest).map_err(|message| Error::new(pos, message))?;
            bytes.push(byte);
            rest = &rest[length..];
        }
        bytes.extend_from_slice(rest);
        Ok(bytes)
    }
}

fn control_character(letter: u8) -> Option<u8> {
    b"bfnrt".iter().position(|&known| known == letter).map(|index| b"\x08\x0c\n\r\t"[index])
}

/// The byte that the text after a backslash stands for, and the length of that text.
fn unescape(text: &[u8]) -> std::result::Result<(u8, usize), &'static str> {
    let digits = |from: usize, radix: u32, most: usize| {
        let digits = text[from..].iter().take(most).map_while(|&byte| (byte as char).to_digit(radix));
        digits.fold((0u32, from), |(value, end), digit| (value.wrapping_mul(radix).wrapping_add(digit), end + 1))
    };
    match text {
        [b'x' | b'X', ..] => match digits(1, 16, usize::MAX) {
            (_, 1) => Err("expected hexadecimal digits after '\\x'"),
            (value, length) => Ok((value as u8, length)),
        },
        [b'0'..=b'7', ..] => {
            let (value, length) = digits(0, 8, 3);
            Ok((u8::try_from(value).map_err(|_| "an octal escape cannot exceed '\\377'")?, length))
        }
        [byte @ (b'"' | b'\\'), ..] => Ok((*byte, 1)),
        _ => (text.first().and_then(|&letter| control_character(letter)).map(|byte| (byte, 1)))
            .ok_or("unknown escape: expected one of \\b \\f \\n \\r \\t \\\" \\\\, an octal number or \\x"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Syntax;

    fn number(text: &'static str) -> Option<(Number<'static>, usize)> {
        let mut cursor = Cursor::new(text.as_bytes(), Syntax::AMDGPU);
        cursor.number().ok().map(|number| (number, cursor.pos))
    }

    #[test]
    fn integers_in_every_base() {
        for (text, value, length) in [("0", 0, 1), ("42,", 42, 2), ("0x1F", 31, 4), ("0b101", 5, 5), ("017", 15, 3)] {
            assert_eq!(number(text), Some((Number::Integer(value), length)), "{text}");
        }
        assert_eq!(number("7ULL"), Some((Number::Integer(7), 4)));
        assert_eq!(number("0b"), Some((Number::Integer(0), 1)));
        assert_eq!(number("18446744073709551616"), Some((Number::Wide(1 << 64), 20)));
        assert_eq!((number("08"), number("0x"), number("0b2")), (None, None, None));
    }

    #[test]
    fn reals_keep_their_text() {
        for text in ["1.5", "0.5e-3", "1e9", ".25", "0x1.8p3", "2."] {
            assert_eq!(number(text), Some((Number::Real(text.as_bytes()), text.len())));
        }
        assert_eq!(number("0x1.8"), None);
    }

    #[test]
    fn strings_are_unescaped_by_dialect() {
        assert_eq!(Cursor::new(br#""a\n\101\x4142\"""#, Syntax::AMDGPU).string().unwrap(), b"a\nAB\"");
        assert_eq!(Cursor::new(br#""a\""b""#, Syntax::AIX).string().unwrap(), b"a\\\"b");
        assert!(Cursor::new(br#""\q""#, Syntax::AMDGPU).string().is_err());
    }
}
