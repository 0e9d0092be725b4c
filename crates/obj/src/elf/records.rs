//! The records of an ELF file, as bytes. Whoever writes a file chooses their order, and lays each out through these.

use super::consts::*;
use super::read::MAGIC;
use super::{Header, Relocation, Section, Segment, Symbol};

/// Appends little-endian records of one ELF class.
pub struct Records {
    pub bytes: Vec<u8>,
    wide: bool,
}

impl Records {
    pub fn new(wide: bool) -> Self {
        Self { bytes: Vec::new(), wide }
    }

    /// Pads with zeros, and returns the new length.
    pub fn align(&mut self, align: u64) -> u64 {
        self.bytes.resize(self.bytes.len().next_multiple_of(align.max(1) as usize), 0);
        self.bytes.len() as u64
    }

    #[inline]
    fn u16(&mut self, value: u16) {
        self.bytes.extend(value.to_le_bytes());
    }

    #[inline]
    pub fn u32(&mut self, value: u32) {
        self.bytes.extend(value.to_le_bytes());
    }

    #[inline]
    pub fn word(&mut self, value: u64) {
        if self.wide { self.bytes.extend(value.to_le_bytes()) } else { self.u32(value as u32) }
    }

    /// The file header. A count that needs more than 16 bits is left to [`Self::section_table`].
    pub fn header(&mut self, header: &Header, segments: usize, sections: usize) {
        self.bytes.extend(MAGIC);
        self.bytes.extend([1 + u8::from(self.wide), 1, 1, header.os_abi, header.abi_version, 0, 0, 0, 0, 0, 0, 0]);
        self.u16(header.kind);
        self.u16(header.machine);
        self.u32(1);
        for word in [header.entry, header.segments_offset, header.sections_offset] {
            self.word(word);
        }
        self.u32(header.flags);
        self.u16(header.size() as u16);
        self.u16(if segments > 0 { header.segment_size() as u16 } else { 0 });
        self.u16(segments as u16);
        self.u16(header.section_size() as u16);
        self.u16(short_index(sections as u64).unwrap_or(0));
        self.u16(short_index(header.names_section.into()).unwrap_or(SHN_XINDEX));
    }

    pub fn segment(&mut self, segment: &Segment) {
        self.u32(segment.kind);
        if self.wide {
            self.u32(segment.flags);
        }
        for word in [segment.offset, segment.address, segment.physical_address, segment.file_size, segment.memory_size]
        {
            self.word(word);
        }
        if !self.wide {
            self.u32(segment.flags);
        }
        self.word(segment.align);
    }

    /// The section header table: the null section, then `sections`.
    pub fn section_table<'a>(&mut self, header: &Header, sections: impl ExactSizeIterator<Item = Section<'a>>) {
        let long = |value: u64| if short_index(value).is_some() { 0 } else { value };
        let (size, link) = (long(sections.len() as u64 + 1), long(header.names_section.into()) as u32);
        for section in [Section { size, link, ..Section::default() }].into_iter().chain(sections) {
            self.u32(section.name_offset);
            self.u32(section.kind);
            for word in [section.flags, section.address, section.offset, section.size] {
                self.word(word);
            }
            self.u32(section.link);
            self.u32(section.info);
            self.word(section.align);
            self.word(section.entry_size);
        }
    }

    #[inline]
    pub fn symbol(&mut self, symbol: &Symbol) {
        let [section_low, section_high] = symbol.shndx.to_le_bytes();
        let attributes =
            u32::from_le_bytes([symbol.binding << 4 | symbol.kind, symbol.other, section_low, section_high]);
        if self.wide {
            let words = [u64::from(symbol.name_offset) | u64::from(attributes) << 32, symbol.value, symbol.size];
            self.bytes.extend_from_slice(words.map(u64::to_le_bytes).as_flattened());
        } else {
            let words = [symbol.name_offset, symbol.value as u32, symbol.size as u32, attributes];
            self.bytes.extend_from_slice(words.map(u32::to_le_bytes).as_flattened());
        }
    }

    #[inline]
    pub fn relocation(&mut self, relocation: &Relocation) {
        self.word(relocation.offset);
        self.word(u64::from(relocation.symbol) << (if self.wide { 32 } else { 8 }) | u64::from(relocation.kind));
        if let Some(addend) = relocation.addend {
            self.word(addend as u64);
        }
    }
}

/// `index`, if a 16-bit field can hold it.
pub(super) fn short_index(index: u64) -> Option<u16> {
    u16::try_from(index).ok().filter(|&index| index < SHN_LORESERVE)
}
