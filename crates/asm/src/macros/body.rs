//! Finding the end of a body, splitting it into pieces and slots, and writing it out with arguments.

use std::ops::Range;

use objsmith_base::{Cursor, Error, Result};

use super::arguments::Arguments;

/// The directives that open and close a kind of block.
pub(super) struct Block {
    opens: fn(&[u8]) -> bool,
    closes: fn(&[u8]) -> bool,
    unclosed: &'static str,
}

impl Block {
    pub const MACRO: Block = Block {
        opens: |name| name == b".macro",
        closes: |name| matches!(name, b".endm" | b".endmacro"),
        unclosed: "the macro has no '.endm'",
    };

    pub const REPETITION: Block = Block {
        opens: |name| matches!(name, b".rept" | b".rep" | b".irp" | b".irpc"),
        closes: |name| name == b".endr",
        unclosed: "the repetition has no '.endr'",
    };

    /// Takes the statements after the current one, up to and including the directive that closes the block.
    /// Returns the range of the body.
    #[inline(always)]
    pub fn capture(&self, cursor: &mut Cursor, opening: usize) -> Result<Range<usize>> {
        cursor.expect_end_of_statement()?;
        cursor.next_statement();
        let (start, mut depth) = (cursor.pos, 0usize);
        while !cursor.at_end_of_text() {
            match cursor.skip_indent() {
                b'#' => cursor.seek_end_of_line(),
                b'.' => {
                    let (end, name) = (cursor.pos, cursor.take_name());
                    if (self.closes)(name) {
                        if depth == 0 {
                            cursor.expect_end_of_statement()?;
                            return Ok(start..end);
                        }
                        depth -= 1;
                    }
                    depth += (self.opens)(name) as usize;
                }
                _ => {}
            }
            cursor.next_statement();
        }
        Err(Error::new(opening, self.unclosed))
    }
}

/// The values of `\@`, which counts the calls of all macros, and of `\+`, which counts this body's own expansions.
#[derive(Clone, Copy)]
pub(super) struct Counters {
    pub all_calls: u64,
    pub own: u64,
}

#[derive(Clone, Copy)]
enum Slot {
    Nothing,
    Parameter(u32),
    AllCalls,
    OwnCount,
}

/// A stretch of the body, and what is substituted after it.
struct Piece {
    text: Range<u32>,
    slot: Slot,
}

#[derive(Default)]
pub(super) struct Template {
    pieces: Vec<Piece>,
    body_length: u64,
    /// Whether an expansion depends on how many calls came before.
    pub counts_calls: bool,
}

fn in_parameter_name(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | b'.')
}

impl Template {
    /// Splits `body` at `\name`, `\()`, `\+` and, if `counts_calls`, `\@`. `parameter` gives a name's index.
    pub fn split(
        &mut self,
        body: &[u8],
        parameter: impl Fn(&[u8]) -> Option<usize>,
        counts_calls: bool,
        bare_names: bool,
    ) {
        self.pieces.clear();
        (self.body_length, self.counts_calls) = (body.len() as u64, false);
        let (mut copied, mut pos) = (0, 0);
        loop {
            let rest = &body[pos..];
            let found = match bare_names {
                true => rest.iter().position(|&byte| byte == b'\\' || in_parameter_name(byte)),
                false => memchr::memchr(b'\\', rest),
            };
            let Some(start) = found.map(|at| pos + at) else { break };
            let (slot, length) = match body[start..] {
                [b'\\', b'@', ..] if counts_calls => (Some(Slot::AllCalls), 2),
                [b'\\', b'+', ..] => (Some(Slot::OwnCount), 2),
                [b'\\', b'(', b')', ..] => (Some(Slot::Nothing), 3),
                _ => {
                    let from = start + (body[start] == b'\\') as usize;
                    let to = from + body[from..].iter().take_while(|&&byte| in_parameter_name(byte)).count();
                    let slot = parameter(&body[from..to]).map(|index| Slot::Parameter(index as u32));
                    let joins = slot.is_some() && bare_names && body.get(to) == Some(&b'&');
                    (slot, to - start + joins as usize)
                }
            };
            pos = start + length;
            if let Some(slot) = slot {
                self.counts_calls |= counts_calls && matches!(slot, Slot::AllCalls | Slot::OwnCount);
                self.pieces.push(Piece { text: copied as u32..start as u32, slot });
                copied = pos;
            }
        }
        self.pieces.push(Piece { text: copied as u32..body.len() as u32, slot: Slot::Nothing });
    }

    /// Whether every expansion is the body itself.
    pub fn is_verbatim(&self) -> bool {
        self.pieces.len() == 1
    }

    /// A bound on the length of an expansion, which can so be refused before it takes any memory.
    #[inline]
    pub fn longest(&self, arguments: &Arguments, first: usize) -> u64 {
        const LONGEST_COUNTER: u64 = 20;
        const SMALL: u64 = 1 << 16;
        let roughly = self.body_length + self.pieces.len() as u64 * arguments.total_length().max(LONGEST_COUNTER);
        let substituted = |piece: &Piece| match piece.slot {
            Slot::Parameter(index) => arguments.range(first + index as usize).len() as u64,
            _ => LONGEST_COUNTER,
        };
        if roughly < SMALL { roughly } else { self.body_length + self.pieces.iter().map(substituted).sum::<u64>() }
    }

    /// Writes an expansion over the start of `out`, which has `longest` bytes and `SLACK` more. Returns its length.
    #[inline]
    pub fn write(&self, body: &[u8], arguments: &Arguments, first: usize, counters: Counters, out: &mut [u8]) -> usize {
        let mut length = 0;
        for piece in &self.pieces {
            length = copy(body, piece.text.start as usize..piece.text.end as usize, out, length);
            length = match piece.slot {
                Slot::Nothing => length,
                Slot::Parameter(index) => copy(arguments.bytes(), arguments.range(first + index as usize), out, length),
                Slot::AllCalls => write_number(counters.all_calls, out, length),
                Slot::OwnCount => write_number(counters.own, out, length),
            };
        }
        length
    }
}

/// Most pieces are short, and copying a fixed number of bytes, some of them in vain, takes no call.
pub(super) const SLACK: usize = 32;

/// Copies a range of `from` to `at` in `out`, and returns where it ends there.
#[inline(always)]
fn copy(from: &[u8], range: Range<usize>, out: &mut [u8], at: usize) -> usize {
    let length = range.end - range.start;
    match from.get(range.start..range.start + SLACK) {
        Some(chunk) if length <= SLACK => out[at..at + SLACK].copy_from_slice(chunk),
        _ => out[at..at + length].copy_from_slice(&from[range]),
    }
    at + length
}

fn write_number(mut number: u64, out: &mut [u8], at: usize) -> usize {
    let end = at + number.checked_ilog10().unwrap_or(0) as usize + 1;
    for digit in out[at..end].iter_mut().rev() {
        (*digit, number) = (b'0' + (number % 10) as u8, number / 10);
    }
    end
}
