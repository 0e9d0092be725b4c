//! Runs of bytes that layout sizes, or that are too long to hold before then.

use objsmith_base::{ExprId, Value};

use crate::{Alignment, Span};

/// A run of bytes that is written after layout. A source may have one on every line, so the record is small. Its 32
/// bytes make a growing list ask for the same sizes of block as other lists, whose memory it can then reuse.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Fragment {
    /// Where it stands among the section's fixed bytes.
    pub at: u32,
    pub kind: FragmentKind,
    /// The size of this and all earlier fragments.
    pub total: u64,
    /// How many of this and all earlier fragments have a size that may still change.
    pub unsettled: u32,
    pub span: Span,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum FragmentKind {
    Padding(PaddingId),
    Leb128 {
        value: ExprId,
        signed: bool,
        size: u8,
    },
    /// Follows the instruction that holds the section's fixup of this number. If the target inserts bytes there, it
    /// becomes padding.
    Relaxable {
        fixup: u32,
    },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Padding {
    Align(Alignment),
    /// `count` copies of a pattern of `width` bytes.
    Fill {
        count: Value,
        pattern: u64,
        width: u8,
    },
    /// Up to an offset in the section.
    Org {
        target: Value,
        fill: u8,
    },
    Inserted(&'static [u8]),
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct PaddingId(u32);

/// Most sources ask for the same few paddings again and again, and their fragments share them.
#[derive(Default)]
pub(crate) struct Paddings(Vec<Padding>);

impl Paddings {
    const RECENT: usize = 16;

    pub fn add(&mut self, padding: Padding) -> FragmentKind {
        let recent = self.0.iter().rev().take(Self::RECENT).position(|known| *known == padding);
        if recent.is_none() {
            self.0.push(padding);
        }
        FragmentKind::Padding(PaddingId((self.0.len() - 1 - recent.unwrap_or(0)) as u32))
    }

    pub fn get(&self, id: PaddingId) -> Padding {
        self.0[id.0 as usize]
    }
}
