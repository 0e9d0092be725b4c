//! Joins `.eh_frame` sections: one copy of each common record (CIE), followed by its live function records (FDEs).

use hashbrown::HashMap;
use objsmith_obj::ReadError;
use objsmith_obj::bytes::{Fields, range};
use objsmith_obj::elf::Section;

use super::{InputSection, Linker, Place, Relocation, SectionId, SymbolId};
use crate::error;

pub(super) fn is_frames(section: &InputSection) -> bool {
    section.header.name == b".eh_frame" && section.is_allocated()
}

pub(super) fn record_starts(section: &Section) -> Result<Vec<usize>, ReadError> {
    let (mut starts, mut at) = (Vec::new(), 0);
    while at < section.data.len() {
        let length = range(section.data, at as u64, 4).map(|field| Fields(field).u32());
        let record = length
            .filter(|length| !(1..4).contains(length))
            .and_then(|length| range(section.data, at as u64, 4 + u64::from(length)));
        starts.push(at);
        at += record.ok_or_else(|| section.error(format_args!("the record at {at:#x} has a wrong length")))?.len();
    }
    Ok(starts)
}

/// A record, as a section and the index of its piece.
type Record = (SectionId, usize);

/// A record of the joined section.
pub(super) struct Placed {
    pub record: Record,
    pub offset: u64,
    /// For a function's record, the symbol and the addend that give the start of its code.
    function: Option<(SymbolId, i64)>,
}

/// The start of `.eh_frame_hdr`: its version, and DWARF's encodings of the pointer to `.eh_frame` (four bytes from here),
/// of the count (four bytes) and of the table (four bytes from the section's start).
const INDEX_START: [u8; 4] = [1, 0x1b, 0x03, 0x3b];

impl Linker<'_> {
    /// Fills the made section `joined` with the records of `members`, and moves their relocations there.
    pub(super) fn join_frames(&mut self, joined: SectionId, members: &[SectionId]) {
        let mut families: Vec<(Record, Vec<Record>)> = Vec::new();
        let mut by_contents = HashMap::new();
        for &member in members {
            self.sections[member].relocations.sort_by_key(|relocation| relocation.offset);
            self.sections[member].merged_into = Some(joined);
            let mut by_start = HashMap::new();
            for index in 0..self.sections[member].pieces.len() {
                let section = &self.sections[member];
                let (range, first) = (section.piece_range(index), self.relocations_of((member, index)).first());
                let contents = &section.header.data[range.clone()];
                let Some(distance) = contents.get(4..8).map(|field| Fields(field).u32() as usize) else { continue };
                if distance == 0 {
                    let family = *by_contents.entry((contents, first.map(|r| r.symbol))).or_insert_with(|| {
                        families.push(((member, index), Vec::new()));
                        families.len() - 1
                    });
                    by_start.insert(range.start, family);
                } else if let Some(&family) = by_start.get(&(range.start + 4).wrapping_sub(distance)) {
                    let function = first.map(|relocation| self.symbols[relocation.symbol].place);
                    if matches!(function, Some(Place::Section(code)) if self.sections[code].live) {
                        families[family].1.push((member, index));
                    }
                } else {
                    self.report_with(|linker| {
                        error!("{}: the frame record has no common record", linker.location(member, range.start as u64))
                    });
                }
            }
        }
        let (mut bytes, mut relocations) = (Vec::new(), Vec::new());
        for (common, functions) in families {
            let common_start = bytes.len();
            for (member, index) in [common].into_iter().chain(functions) {
                let (start, range) = (bytes.len(), self.sections[member].piece_range(index));
                bytes.extend(&self.sections[member].header.data[range.clone()]);
                if start != common_start {
                    bytes[start + 4..start + 8].copy_from_slice(&((start + 4 - common_start) as u32).to_le_bytes());
                }
                let inside = self.relocations_of((member, index)).iter();
                let inside = inside.filter(|r| r.offset + u64::from(r.kind.size) <= range.end as u64);
                relocations
                    .extend(inside.map(|r| Relocation { offset: r.offset - range.start as u64 + start as u64, ..*r }));
                self.sections[member].pieces[index].output_offset = start as u64;
                let function = self.relocations_of((member, index)).first().filter(|_| start != common_start);
                let function = function.map(|relocation| (relocation.symbol, relocation.addend));
                self.frame_records.push(Placed { record: (member, index), offset: start as u64, function });
            }
        }
        bytes.extend([0; 4]);
        members.iter().for_each(|&member| self.sections[member].relocations.clear());
        self.sections[joined].object = self.sections[members[0]].object;
        self.sections[joined].relocations = relocations;
        self.set_contents(joined, bytes);
        self.made.frames = Some(joined);
        if let Some(index) = self.made.frame_index {
            let functions = self.frame_records.iter().filter(|placed| placed.function.is_some()).count();
            self.sections[index].header.size = 12 + 8 * functions as u64;
        }
    }

    /// Fills `.eh_frame_hdr` with each function's start and its record, in the order of the code.
    pub(super) fn fill_frame_index(&mut self) {
        let Some((index, frames)) = self.made.frame_index.zip(self.made.frames) else { return };
        let (base, frames) = (self.address_in(index, 0), self.address_in(frames, 0));
        let row = |placed: &Placed| {
            placed.function.map(|(symbol, addend)| [self.address_of(symbol, addend), frames + placed.offset])
        };
        let mut rows: Vec<[u64; 2]> = self.frame_records.iter().filter_map(row).collect();
        rows.sort_by_key(|row| row[0]);
        rows.dedup_by_key(|row| row[0]);
        let head = [frames.wrapping_sub(base + 4), rows.len() as u64];
        let words = head.into_iter().chain(rows.as_flattened().iter().map(|address| address.wrapping_sub(base)));
        self.sections[index].made =
            INDEX_START.into_iter().chain(words.flat_map(|word| (word as u32).to_le_bytes())).collect();
    }

    fn relocations_of(&self, (member, index): Record) -> &[Relocation] {
        let section = &self.sections[member];
        let position = |offset: usize| section.relocations.partition_point(|r| r.offset < offset as u64);
        let range = section.piece_range(index);
        &section.relocations[position(range.start)..position(range.end)]
    }
}
