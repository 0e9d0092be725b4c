//! Text output: the source with its macros expanded and its instructions in their usual spelling.

use std::ops::Range;

use objsmith_base::text::{push_hex, push_signed, push_unsigned};
use objsmith_base::{Cursor, Expressions, Value};

use crate::{Assembler, Fixup, SymbolId};

const COMMENT_COLUMN: usize = 40;

pub(crate) struct Listing {
    pub text: Vec<u8>,
    show_encoding: bool,
    /// Whether the current directive has written its own text.
    listed: bool,
    /// References such as `1b` in the current statement, with the labels whose names stand for them in the output.
    numeric_references: Vec<(Range<usize>, SymbolId)>,
}

impl Listing {
    pub fn new(show_encoding: bool) -> Self {
        Listing { text: Vec::new(), show_encoding, listed: false, numeric_references: Vec::new() }
    }
}

/// Writes an instruction's line. With `encoding`, a comment shows the bytes, and `A` for those in `fixup`.
pub fn write_instruction(out: &mut Vec<u8>, text: &[u8], encoding: Option<&[u8]>, fixup: Range<usize>, comment: u8) {
    out.push(b'\t');
    out.extend_from_slice(text);
    if let Some(bytes) = encoding {
        out.resize(out.len() + COMMENT_COLUMN.saturating_sub(8 + text.len()).max(1), b' ');
        out.push(comment);
        out.extend_from_slice(b" encoding: [");
        for (index, &byte) in bytes.iter().enumerate() {
            if index > 0 {
                out.push(b',');
            }
            if fixup.contains(&index) { out.push(b'A') } else { push_hex(out, byte.into(), 2) }
        }
        out.push(b']');
    }
    out.push(b'\n');
}

impl Assembler {
    #[inline(always)]
    pub fn is_listing(&self) -> bool {
        self.listing.is_some()
    }

    /// The text output, if that was asked for. A directive that takes it writes whole lines, and is not repeated.
    pub fn listing(&mut self) -> Option<&mut Vec<u8>> {
        let listing = self.listing.as_mut()?;
        listing.listed = true;
        Some(&mut listing.text)
    }

    /// Writes to the text output, if there is one, with the assembler at hand for names and expressions.
    #[inline]
    pub fn list(&mut self, write: impl FnOnce(&Assembler, &mut Vec<u8>)) {
        if self.is_listing() {
            self.list_aside(write);
            self.listing();
        }
    }

    /// Like `list`, for text that does not stand for the current directive.
    #[cold]
    fn list_aside(&mut self, write: impl FnOnce(&Assembler, &mut Vec<u8>)) {
        if let Some(mut listing) = self.listing.take() {
            write(self, &mut listing.text);
            self.listing = Some(listing);
        }
    }

    /// Adds an instruction, spelt as `text`, to the text output.
    pub fn list_instruction(&mut self, text: &[u8], bytes: &[u8], fixup: Option<Fixup>) {
        let show_encoding = self.listing.as_ref().is_some_and(|listing| listing.show_encoding);
        self.list(|asm, out| {
            let comment = asm.dialect.syntax.comment;
            let field = fixup.map_or(0..0, |fixup| fixup.offset.into()..(fixup.offset + fixup.kind.size).into());
            write_instruction(out, text, show_encoding.then_some(bytes), field, comment);
            if let Some(fixup) = fixup.filter(|_| show_encoding) {
                out.extend([b' '; COMMENT_COLUMN].iter().chain(&[comment]).chain(b"   fixup A - offset: "));
                push_unsigned(out, fixup.offset.into());
                out.extend(b", value: ");
                asm.print_expression(fixup.value, out);
                out.extend([b", kind: ", (asm.dialect.fixup_name)(fixup.kind).as_bytes(), b"\n"].concat());
            }
        });
    }

    /// Writes a symbol's name as source spells it.
    pub fn print_symbol(&self, symbol: SymbolId, out: &mut Vec<u8>) {
        let name = &*self.symbol_name(symbol);
        if self.dialect.syntax.is_plain_name(name) {
            return out.extend_from_slice(name);
        }
        out.push(b'"');
        for &byte in name {
            out.extend(matches!(byte, b'"' | b'\\').then_some(b'\\').into_iter().chain([byte]));
        }
        out.push(b'"');
    }

    pub fn print_value(&self, value: Value, out: &mut Vec<u8>) {
        match value {
            Value::Constant(constant) => push_signed(out, constant),
            Value::Deferred(expression) => self.print_expression(expression, out),
        }
    }

    #[inline]
    pub(crate) fn list_label(&mut self, symbol: SymbolId) {
        if self.is_listing() {
            self.list_aside(|asm, out| {
                asm.print_symbol(symbol, out);
                out.extend(b":\n");
            });
        }
    }

    #[inline]
    pub(crate) fn list_assignment(&mut self, symbol: SymbolId, value: Value) {
        self.list(|asm, out| {
            out.extend(b".set ");
            asm.print_symbol(symbol, out);
            out.extend(b", ");
            asm.print_value(value, out);
            out.push(b'\n');
        });
    }

    pub(crate) fn note_numeric_reference(&mut self, range: Range<usize>, symbol: SymbolId) {
        if let Some(listing) = &mut self.listing {
            listing.numeric_references.push((range, symbol));
        }
    }

    /// Marks the start of a directive.
    #[inline]
    pub(crate) fn expect_listing(&mut self) {
        if let Some(listing) = &mut self.listing {
            listing.listed = false;
            listing.numeric_references.clear();
        }
    }

    #[inline]
    pub(crate) fn list_unless_listed(&mut self, cursor: &Cursor) {
        if self.listing.as_ref().is_some_and(|listing| !listing.listed) {
            self.list_as_written(cursor);
        }
    }

    /// Repeats the current statement, which ends at the cursor.
    pub(crate) fn list_as_written(&mut self, cursor: &Cursor) {
        let references = self.listing.as_mut().map(|listing| std::mem::take(&mut listing.numeric_references));
        self.list(|asm, out| {
            let mut copied = asm.sources.statement;
            out.push(b'\t');
            for (range, symbol) in references.unwrap_or_default() {
                if copied <= range.start && range.end <= cursor.pos {
                    out.extend(&cursor.text[copied..range.start]);
                    asm.print_symbol(symbol, out);
                    copied = range.end;
                }
            }
            out.extend(cursor.since(copied).trim_ascii_end());
            out.push(b'\n');
        });
    }
}
