//! A bounded table from a statement's text to what it did.

use std::hint::select_unpredictable;

use objsmith_base::Syntax;
use objsmith_base::scan::{self, Block};
use prefetch_index::prefetch_index;

use super::Usage;
use crate::names::folded_product;

const BLOCK: usize = size_of::<Block>();
/// The most bytes of text, and of code.
const LONGEST: usize = u8::MAX as usize;
/// The lengths of the text, the code and the effects, the patience, the first effect, and the usage.
const HEADER: usize = 16;
const PATIENCE: usize = 3;
/// A bucket's entry is a tag from the hash above the record's position in words.
const POSITION_BITS: u32 = 22;
/// How many bytes must be readable from the start of a statement for it to have a key.
pub(crate) const WINDOW: usize = LONGEST + 1 + BLOCK;
type Window = [u8; WINDOW];
/// The largest record, and what a comparison may read after it.
type Slot = [u8; HEADER + LONGEST + WINDOW];

/// A statement's text, up to its comment or the end of its line.
#[derive(Clone, Copy)]
pub(crate) struct Key<'t> {
    window: &'t Window,
    length: u8,
    pub(super) hash: u64,
}

const SEED: u64 = 0x9e37_79b9_7f4a_7c15;

#[inline(always)]
fn word(bytes: &[u8], index: usize) -> u64 {
    u64::from_le_bytes(bytes.as_chunks().0[index])
}

#[inline(always)]
fn block(bytes: &[u8], at: u8) -> &Block {
    bytes[usize::from(at)..].first_chunk().expect("a window has a block after every offset")
}

/// Adds the first `length` bytes of a block to a hash.
#[inline(always)]
fn mix(hash: u64, block: &Block, length: usize) -> u64 {
    let [a, b, c, d] = scan::padded_words(block, length);
    folded_product(a ^ hash, b ^ SEED) ^ folded_product(c ^ SEED, d ^ hash).rotate_left(31)
}

impl<'t> Key<'t> {
    /// The statement at `start`, unless it is long, holds a `/`, or is too near the end of `text`.
    #[inline(always)]
    pub fn at(text: &'t [u8], start: usize, syntax: &Syntax) -> Option<Self> {
        let window: &Window = text.get(start..)?.first_chunk()?;
        let (mut at, mut hash, mut ends) = (0, SEED, scan::likely_ends(block(window, 0), syntax));
        while ends == 0 {
            (hash, at) = (mix(hash, block(window, at), BLOCK), at.checked_add(BLOCK as u8)?);
            ends = scan::likely_ends(block(window, at), syntax);
        }
        let last = ends.trailing_zeros() as u8;
        let end = usize::from(at + last);
        if window[end] == b'/' && window[end + 1] != b'/' {
            return None;
        }
        Some(Key { window, length: at + last, hash: mix(hash, block(window, at), last.into()) })
    }

    /// The key that `at` gave before.
    #[inline(always)]
    pub(super) fn known(text: &'t [u8], start: usize, length: u8, hash: u64) -> Option<Self> {
        Some(Key { window: text.get(start..)?.first_chunk()?, length, hash })
    }

    /// Any text from `start` to `end`, such as a repetition with its body.
    pub fn between(text: &'t [u8], start: usize, end: usize) -> Option<Self> {
        let (window, length): (&Window, u8) = (text.get(start..)?.first_chunk()?, (end - start).try_into().ok()?);
        let add = |hash, at: u8| mix(hash, block(window, at), BLOCK.min((length - at).into()));
        Some(Key { window, length, hash: (0..length).step_by(BLOCK).fold(SEED, add) })
    }

    #[inline(always)]
    pub fn text(&self) -> &'t [u8] {
        &self.window[..self.length.into()]
    }

    /// The first word, if it is followed as in most instructions: by one space, and then by no sign of a label or an
    /// assignment.
    #[inline(always)]
    pub(super) fn plain_mnemonic(&self) -> Option<&'t [u8]> {
        let length = scan::leading_long_name(block(self.window, 0));
        let is_plain = self.window[length] == b' ' && !matches!(self.window[length + 1], 0..=b' ' | b':' | b'=' | b'/');
        is_plain.then(|| &self.window[..length])
    }

    /// If the line ends with the key: the distance to the next statement past at most a tab, and its first byte.
    #[inline(always)]
    pub(super) fn next_line(&self) -> Option<(usize, u8)> {
        let end = usize::from(self.length);
        let next = end + 1 + usize::from(self.window[end + 1] == b'\t');
        (self.window[end] == b'\n').then(|| (next, self.window[next]))
    }
}

#[inline(always)]
fn tag(hash: u64) -> u32 {
    hash as u32 >> POSITION_BITS
}

#[inline(always)]
fn position_of(entry: u32) -> usize {
    4 * (entry as usize % (1 << POSITION_BITS))
}

/// What a statement did.
#[derive(Clone, Copy)]
pub(super) struct Record<'a> {
    slot: &'a Slot,
    pub position: usize,
}

impl<'a> Record<'a> {
    #[inline(always)]
    pub fn code(self) -> &'a [u8] {
        &self.slot[HEADER + usize::from(self.slot[0])..][..self.slot[1].into()]
    }

    /// Eight bytes that start with the code, if that is all of it and the statement had no other effect.
    #[inline(always)]
    pub fn short_code(self) -> Option<[u8; 8]> {
        let is_short = u16::from_le_bytes([self.slot[1], self.slot[2]]) <= 8;
        is_short.then(|| word(&self.slot[HEADER + usize::from(self.slot[0])..], 0).to_le_bytes())
    }

    /// Its part of a list that the table's owner keeps.
    #[inline(always)]
    pub fn effects(self) -> std::ops::Range<usize> {
        let first = (word(self.slot, 0) >> 32) as usize;
        first..first + usize::from(self.slot[2])
    }

    #[inline(always)]
    pub fn usage(self) -> Usage {
        Usage(word(self.slot, 1))
    }
}

#[derive(Default)]
pub(super) struct Table {
    /// Two entries each, the newer in the low half. The length is a power of two, or zero to find nothing.
    buckets: Vec<u64>,
    /// Each record is a header, the text and the code.
    records: Vec<u8>,
    /// The length to which `records` may grow.
    room: usize,
    /// Where the next record goes.
    end: usize,
    /// The records before this are forgotten.
    first_valid: usize,
}

impl Table {
    /// Takes memory in proportion to a source of this length, unless it has some.
    pub fn make_once(&mut self, source_length: usize) {
        if self.room == 0 {
            let room = (source_length / 4 * 3).clamp(1 << 18, 4 << POSITION_BITS);
            let (buckets, records) = (vec![0; 1 << (room / 64).ilog2()], Vec::with_capacity(room));
            // An empty entry leads to position 0.
            *self = Table { buckets, records, room, end: 4, first_valid: 4 };
        }
    }

    pub fn room(&self) -> usize {
        self.room
    }

    #[inline(always)]
    pub fn is_full(&self) -> bool {
        self.end + size_of::<Slot>() > self.room
    }

    pub fn clear(&mut self) {
        self.buckets.fill(0);
        (self.end, self.first_valid) = (4, 4);
    }

    pub fn forget(&mut self) {
        self.first_valid = self.end;
    }

    #[inline(always)]
    fn bucket(&self, hash: u64) -> usize {
        (hash >> 32) as usize & self.buckets.len().wrapping_sub(1)
    }

    #[inline(always)]
    pub fn record(&self, position: usize) -> Option<Record<'_>> {
        Some(Record { slot: self.records.get(position..position + size_of::<Slot>())?.first_chunk()?, position })
    }

    /// Whether it has outgrown a processor's own cache.
    #[inline(always)]
    pub fn is_large(&self) -> bool {
        self.end + 8 * self.buckets.len() > 1 << 19
    }

    /// The position of the only record that can have this hash, or 0.
    #[inline(always)]
    pub fn likely_position(&self, hash: u64) -> usize {
        let bucket = self.buckets.get(self.bucket(hash)).copied().unwrap_or(0);
        let is_newer = bucket as u32 >> POSITION_BITS == tag(hash);
        let entry = select_unpredictable(is_newer, bucket as u32, (bucket >> 32) as u32);
        select_unpredictable(entry >> POSITION_BITS == tag(hash), position_of(entry), 0)
    }

    #[inline(always)]
    pub fn prefetch_bucket(&self, hash: u64) {
        prefetch_index(&self.buckets, self.bucket(hash));
    }

    /// Most records lie in two cache lines.
    #[inline(always)]
    pub fn prefetch_record(&self, position: usize) {
        prefetch_index(&self.records, position);
        prefetch_index(&self.records, position + 2 * BLOCK);
    }

    #[inline(always)]
    pub fn find(&self, key: &Key) -> Option<Record<'_>> {
        self.find_at(self.likely_position(key.hash), key)
    }

    /// The record at `position`, if it is the key's.
    #[inline(always)]
    pub fn find_at(&self, position: usize, key: &Key) -> Option<Record<'_>> {
        if position < self.first_valid {
            return None;
        }
        let record = self.record(position).filter(|record| record.slot[0] == key.length)?;
        let same = |at| scan::differences(block(&record.slot[HEADER..], at), block(key.window, at)).trailing_zeros();
        let (mut at, mut matched) = (0u8, same(0));
        while u32::from(at) + matched < key.length.into() {
            at = (matched == BLOCK as u32).then(|| at + BLOCK as u8)?;
            matched = same(at);
        }
        Some(record)
    }

    /// Whether a record that no longer holds is worth replacing. Text that means something new each time, as in a
    /// loop, is recorded only now and then.
    pub fn is_due(&mut self, position: usize) -> bool {
        let patience = &mut self.records[position + PATIENCE];
        *patience = patience.saturating_sub(1);
        *patience == 0
    }

    /// The table must not be full. A record with too much code is left out.
    #[inline(always)]
    pub fn insert(&mut self, key: &Key, code: &[u8], usage: Usage, effects: std::ops::Range<usize>) {
        let (Ok(code_length), Ok(count)) = (u8::try_from(code.len()), u8::try_from(effects.len())) else { return };
        let (position, length) = (self.end, usize::from(key.length));
        self.end = (position + HEADER + length + code.len()).next_multiple_of(4);
        let (index, entry) = (self.bucket(key.hash), tag(key.hash) << POSITION_BITS | (position / 4) as u32);
        let bucket = &mut self.buckets[index];
        let is_replaced = *bucket as u32 >> POSITION_BITS == tag(key.hash);
        *bucket = if is_replaced { *bucket >> 32 << 32 } else { *bucket << 32 } | u64::from(entry);

        if self.records.len() < position + size_of::<Slot>() {
            self.records.resize((position + 8 * size_of::<Slot>()).min(self.room), 0);
        }
        let slot: &mut Slot = self.records[position..].first_chunk_mut().expect("the table is not full");
        slot[..4].copy_from_slice(&[key.length, code_length, count, if is_replaced { 16 } else { 0 }]);
        slot[4..8].copy_from_slice(&(effects.start as u32).to_le_bytes());
        slot[8..HEADER].copy_from_slice(&usage.0.to_le_bytes());
        // A fixed length takes no call.
        match length <= 3 * BLOCK {
            true => slot[HEADER..][..3 * BLOCK].copy_from_slice(&key.window[..3 * BLOCK]),
            false => slot[HEADER..][..length].copy_from_slice(key.text()),
        }
        let room = &mut slot[HEADER + length..];
        match (code.first_chunk::<4>(), code.last_chunk::<4>()) {
            (Some(first), Some(last)) if code.len() <= 8 => {
                room[..4].copy_from_slice(first);
                room[code.len() - 4..][..4].copy_from_slice(last);
            }
            _ => room[..code.len()].copy_from_slice(code),
        }
    }
}
