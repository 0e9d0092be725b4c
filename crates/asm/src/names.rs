//! A table that numbers names, tuned for the short names of assembly source.

use std::ops::Range;

/// Mixes two words for a hash: each bit of the result depends on most bits of both.
#[inline(always)]
fn folded_product(a: u64, b: u64) -> u64 {
    let product = u128::from(a) * u128::from(b);
    product as u64 ^ (product >> 64) as u64
}

/// The first and last bytes of a name. With the length, they settle equality up to 16 bytes without a loop.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Ends(u64, u64);

impl Ends {
    #[inline(always)]
    fn of(name: &[u8]) -> Ends {
        if let (Some(head), Some(tail)) = (name.first_chunk(), name.last_chunk()) {
            Ends(u64::from_le_bytes(*head), u64::from_le_bytes(*tail))
        } else if let (Some(head), Some(tail)) = (name.first_chunk(), name.last_chunk()) {
            Ends(u32::from_le_bytes(*head).into(), u32::from_le_bytes(*tail).into())
        } else if let (Some(&head), Some(&tail)) = (name.first(), name.last()) {
            Ends(head as u64 | (name[name.len() / 2] as u64) << 8, tail.into())
        } else {
            Ends(0, 0)
        }
    }

    #[inline(always)]
    fn hash(self, name: &[u8]) -> u64 {
        let mix = |a: u64, b: u64| folded_product(a ^ 0x9e37_79b9_7f4a_7c15, b ^ 0xc2b2_ae3d_27d4_eb4f);
        let hash = mix(self.0, self.1.wrapping_add(name.len() as u64));
        if name.len() <= 16 {
            return hash;
        }
        name[8..].as_chunks().0.iter().fold(hash, |hash, word| mix(hash, u64::from_le_bytes(*word)))
    }
}

/// Names in the order in which they were added, and open addressing over them, which keeps a look-up short enough to
/// inline.
pub(crate) struct NameTable {
    /// A name's number, or `EMPTY`. The length is a power of two, and at most half are taken.
    slots: Vec<u32>,
    taken: usize,
    /// Where each name starts in `bytes`, and then where the last one ends.
    bounds: Vec<u32>,
    bytes: Vec<u8>,
}

const EMPTY: u32 = u32::MAX;
/// From so many slots on, memory matters more than the time that growing takes.
const MANY_SLOTS: usize = 1 << 16;

impl Default for NameTable {
    fn default() -> Self {
        NameTable::with_room(0)
    }
}

impl NameTable {
    /// A table that takes so many names of usual length before it grows.
    pub fn with_room(names: usize) -> Self {
        let mut bounds = Vec::with_capacity(names + 1);
        bounds.push(0);
        let slots = vec![EMPTY; (2 * names).next_power_of_two().max(256)];
        NameTable { slots, taken: 0, bounds, bytes: Vec::with_capacity(16 * names) }
    }

    #[inline(always)]
    pub fn get(&self, name: &[u8]) -> Option<u32> {
        let ends = Ends::of(name);
        let mut slot = ends.hash(name) as usize;
        loop {
            let number = self.slots[slot & (self.slots.len() - 1)];
            let &[start, end] = self.bounds.get(number as usize..)?.first_chunk()?;
            if end.wrapping_sub(start) as usize == name.len() {
                let known = &self.bytes[start as usize..][..name.len()];
                if Ends::of(known) == ends && (name.len() <= 16 || known == name) {
                    return Some(number);
                }
            }
            slot = slot.wrapping_add(1);
        }
    }

    /// Adds a name that `get` does not find, and gives its number.
    pub fn insert(&mut self, name: &[u8]) -> u32 {
        self.taken += 1;
        if 2 * self.taken > self.slots.len() {
            self.grow();
        }
        let number = self.store(name);
        self.place(number, Ends::of(name).hash(name));
        number
    }

    /// Gives a name a number without making it findable.
    pub fn store(&mut self, name: &[u8]) -> u32 {
        self.bytes.extend_from_slice(name);
        self.bounds.push(self.bytes.len() as u32);
        self.bounds.len() as u32 - 2
    }

    #[inline]
    fn place(&mut self, number: u32, hash: u64) {
        let mask = self.slots.len() - 1;
        let mut slot = hash as usize & mask;
        while self.slots[slot] != EMPTY {
            slot = (slot + 1) & mask;
        }
        self.slots[slot] = number;
    }

    #[cold]
    fn grow(&mut self) {
        let length = self.slots.len() * if self.slots.len() < MANY_SLOTS { 4 } else { 2 };
        // Placed in the order of their numbers, the names are read from memory in order. The last mark takes `EMPTY`.
        let count = self.bounds.len() - 1;
        let mut is_findable = vec![false; count + 1];
        std::mem::take(&mut self.slots).into_iter().for_each(|number| is_findable[count.min(number as usize)] = true);
        self.slots = vec![EMPTY; length];
        for number in (0..count as u32).filter(|&number| is_findable[number as usize]) {
            let name = self.text(number);
            self.place(number, Ends::of(name).hash(name));
        }
    }

    /// Frees what finds a name. Nothing is found after this.
    pub fn close(&mut self) {
        (self.slots, self.taken) = (vec![EMPTY; 2], 0);
    }

    /// The bytes that each name's `range` is a part of.
    pub fn into_bytes(self) -> Vec<u8> {
        self.bytes
    }

    #[inline]
    pub fn range(&self, number: u32) -> Range<u32> {
        self.bounds[number as usize]..self.bounds[number as usize + 1]
    }

    #[inline]
    pub fn text(&self, number: u32) -> &[u8] {
        let Range { start, end } = self.range(number);
        &self.bytes[start as usize..end as usize]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_that_differ_in_one_byte_are_told_apart() {
        let mut names = vec![Vec::new()];
        for length in 1..40 {
            names.extend((0..=length).map(|odd| (0..length).map(|at| b'a' + (at == odd) as u8).collect::<Vec<_>>()));
        }
        let mut table = NameTable::default();
        for (value, name) in names.iter().enumerate() {
            assert_eq!(table.get(name), None);
            assert_eq!(table.insert(name), value as u32);
        }
        assert!(names.iter().enumerate().all(|(value, name)| table.get(name) == Some(value as u32)));
    }

    #[test]
    fn a_stored_name_stays_unfindable_as_the_table_grows() {
        let mut table = NameTable::default();
        let name = |number: u32| number.to_string().into_bytes();
        for number in 0..MANY_SLOTS as u32 {
            assert_eq!(if number % 3 == 0 { table.store(&name(number)) } else { table.insert(&name(number)) }, number);
        }
        for number in 0..MANY_SLOTS as u32 {
            assert_eq!(table.get(&name(number)), Some(number).filter(|number| number % 3 != 0));
            assert_eq!(table.text(number), name(number));
        }
    }
}
