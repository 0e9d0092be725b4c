//! A table from names to numbers, tuned for the short names of assembly source.

/// A name's bytes in a [`NameTable`].
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Name {
    start: u32,
    length: u32,
}

/// Mixes two words for a hash: each bit of the result depends on most bits of both.
#[inline(always)]
pub(crate) fn folded_product(a: u64, b: u64) -> u64 {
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

struct Entry {
    ends: Ends,
    name: Name,
    value: u32,
}

/// Open addressing over a dense list, which keeps a look-up short enough to inline.
pub(crate) struct NameTable {
    /// An index into `entries`, or `EMPTY`. The length is a power of two, and at most half are taken.
    slots: Vec<u32>,
    entries: Vec<Entry>,
    bytes: Vec<u8>,
}

const EMPTY: u32 = u32::MAX;

impl Default for NameTable {
    fn default() -> Self {
        NameTable { slots: vec![EMPTY; 256], entries: Vec::new(), bytes: Vec::new() }
    }
}

impl NameTable {
    #[inline(always)]
    pub fn get(&self, name: &[u8]) -> Option<u32> {
        let ends = Ends::of(name);
        let mut slot = ends.hash(name) as usize;
        loop {
            let entry = self.entries.get(self.slots[slot & (self.slots.len() - 1)] as usize)?;
            let is_alike = entry.ends == ends && entry.name.length as usize == name.len();
            if is_alike && (name.len() <= 16 || self.text(entry.name) == name) {
                return Some(entry.value);
            }
            slot = slot.wrapping_add(1);
        }
    }

    /// Adds a name that is not yet in the table.
    pub fn insert(&mut self, text: &[u8], value: u32) -> Name {
        let name = self.store(text);
        self.entries.push(Entry { ends: Ends::of(text), name, value });
        let mut unplaced = self.entries.len() - 1;
        if 2 * self.entries.len() > self.slots.len() {
            (self.slots, unplaced) = (vec![EMPTY; 4 * self.slots.len()], 0);
        }
        let mask = self.slots.len() - 1;
        for (index, entry) in self.entries.iter().enumerate().skip(unplaced) {
            let mut slot = entry.ends.hash(entry.name.within(&self.bytes)) as usize & mask;
            while self.slots[slot] != EMPTY {
                slot = (slot + 1) & mask;
            }
            self.slots[slot] = index as u32;
        }
        name
    }

    /// Frees all but the names' bytes. Nothing is found after this.
    pub fn close(&mut self) {
        *self = NameTable { bytes: std::mem::take(&mut self.bytes), ..NameTable::default() };
    }

    pub fn into_bytes(self) -> Vec<u8> {
        self.bytes
    }

    /// Keeps a name's bytes without making it findable.
    pub fn store(&mut self, text: &[u8]) -> Name {
        let name = Name { start: self.bytes.len() as u32, length: text.len() as u32 };
        self.bytes.extend_from_slice(text);
        name
    }

    #[inline]
    pub fn text(&self, name: Name) -> &[u8] {
        name.within(&self.bytes)
    }
}

impl Name {
    pub fn range(self) -> std::ops::Range<u32> {
        self.start..self.start + self.length
    }

    #[inline]
    fn within(self, bytes: &[u8]) -> &[u8] {
        &bytes[self.start as usize..][..self.length as usize]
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
            table.insert(name, value as u32);
        }
        assert!(names.iter().enumerate().all(|(value, name)| table.get(name) == Some(value as u32)));
    }
}
