//! Finding the section that holds an address of a linked file.

use std::ops::Range;

use super::File;
use super::consts::SHF_ALLOC;

/// The addresses and the index of each section that is loaded, in order.
pub struct LoadedSections(Vec<(Range<u64>, usize)>);

impl LoadedSections {
    pub fn of(file: &File) -> Self {
        let loaded = file.sections.iter().zip(0..).filter(|(section, _)| section.flags & SHF_ALLOC != 0);
        let mut all: Vec<_> = loaded
            .map(|(section, index)| (section.address..section.address.saturating_add(section.size), index))
            .collect();
        // An empty section can start where the next one does, and must not hide it.
        all.sort_by_key(|(addresses, _)| (addresses.start, addresses.end));
        Self(all)
    }

    /// The index of the section at `address`, and the offset in it.
    pub fn place_at(&self, address: u64) -> Option<(usize, u64)> {
        let (addresses, index) = self.0[..self.0.partition_point(|each| each.0.start <= address)].last()?;
        addresses.contains(&address).then(|| (*index, address - addresses.start))
    }
}
