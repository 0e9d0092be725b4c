//! Gives each section its address and file offset, and makes the segments.

use std::ops::Range;

use objsmith_obj::elf::consts::*;
use objsmith_obj::elf::{Section, Segment};

use super::{Landmark, Linker, OutputId, Place, SectionId, SymbolId};
use crate::{Error, error};

const FILE_HEADER_SIZE: u64 = 64;
const SEGMENT_HEADER_SIZE: u64 = 56;
const MAX_ADDRESS: u64 = 1 << 48;

/// A segment before the layout: a run of positions in the section order.
struct Run {
    kind: u32,
    flags: u32,
    sections: Range<usize>,
}

impl<'a> Linker<'a> {
    fn at(&self, position: usize) -> &Section<'a> {
        &self.outputs[self.order[position]].header
    }

    pub(super) fn lay_out(&mut self) -> Result<(), Error> {
        let too_large = || error!("the image does not fit in a 48-bit address space");
        if self.order.len() + 1 >= SHN_LORESERVE.into() {
            return Err(error!(
                "the output would have {} sections; the limit is {}",
                self.order.len(),
                SHN_LORESERVE - 2
            ));
        }
        for output in &mut self.outputs {
            for &member in &output.members {
                let (section, header) = (&mut self.sections[member], &mut output.header);
                section.offset = header.size.next_multiple_of(section.header.align.max(1));
                header.size = Some(section.offset + section.header.size)
                    .filter(|&end| end < MAX_ADDRESS)
                    .ok_or_else(too_large)?;
                header.align = header.align.max(section.header.align).max(1);
            }
        }
        let mut runs = self.runs();
        let headers_size = FILE_HEADER_SIZE + SEGMENT_HEADER_SIZE * (runs.len() as u64 + 1);
        let mut address = headers_size;
        for run in runs.iter().filter(|run| run.kind == PT_LOAD) {
            address =
                Some(self.assign_addresses(run, address)).filter(|&end| end < MAX_ADDRESS).ok_or_else(too_large)?;
        }
        // A load that turned out empty is dropped, though its header was counted.
        runs.retain(|run| run.kind != PT_LOAD || run.sections.start == 0 || self.extent(&run.sections) > 0);
        self.assign_offsets(&runs, FILE_HEADER_SIZE + SEGMENT_HEADER_SIZE * (runs.len() as u64 + 1));

        let size = headers_size - FILE_HEADER_SIZE;
        let (offset, address, physical_address) = (FILE_HEADER_SIZE, FILE_HEADER_SIZE, FILE_HEADER_SIZE);
        let table = Segment {
            kind: PT_PHDR,
            flags: PF_R,
            offset,
            address,
            physical_address,
            file_size: size,
            memory_size: size,
            align: 8,
        };
        self.segments = [table].into_iter().chain(runs.iter().map(|run| self.segment(run))).collect();
        let (size, limit) = (self.file_size(), self.options.max_output_size);
        if size > limit {
            return Err(error!(
                "the output would be {size} bytes, past the limit of {limit}; look for a huge alignment or name"
            ));
        }
        Ok(())
    }

    pub(super) fn file_size(&self) -> u64 {
        self.section_table_offset + 64 * (self.order.len() as u64 + 1)
    }

    fn runs(&self) -> Vec<Run> {
        let loaded = (0..self.order.len()).take_while(|&position| self.at(position).flags & SHF_ALLOC != 0).count();
        let mut runs = vec![Run { kind: PT_LOAD, flags: PF_R, sections: 0..0 }];
        let mut notes: Vec<Run> = Vec::new();
        let mut relro: Option<Range<usize>> = None;
        for position in 0..loaded {
            let section = self.at(position);
            let flag = |section_flag, segment_flag| if section.flags & section_flag != 0 { segment_flag } else { 0 };
            let flags = PF_R | flag(SHF_WRITE, PF_W) | flag(SHF_EXECINSTR, PF_X);
            let after_relro = !self.is_relro(section) && relro.as_ref().is_some_and(|relro| relro.end == position);
            let after_zeros = position > 0 && self.at(position - 1).kind == SHT_NOBITS && section.kind != SHT_NOBITS;
            match runs.last_mut() {
                Some(run) if run.flags == flags && !after_relro && !after_zeros => run.sections.end += 1,
                _ => runs.push(Run { kind: PT_LOAD, flags, sections: position..position + 1 }),
            }
            if self.is_relro(section) {
                relro.get_or_insert(position..position).end = position + 1;
            }
            match notes.last_mut() {
                _ if section.kind != SHT_NOTE => {}
                Some(run) if run.sections.end == position && self.at(position - 1).align == section.align => {
                    run.sections.end += 1;
                }
                _ => notes.push(Run { kind: PT_NOTE, flags: PF_R, sections: position..position + 1 }),
            }
        }
        let dynamic = self.output_of(self.made.dynamic).index as usize;
        runs.push(Run { kind: PT_DYNAMIC, flags: PF_R | PF_W, sections: dynamic - 1..dynamic });
        runs.extend(relro.map(|sections| Run { kind: PT_GNU_RELRO, flags: PF_R, sections }));
        let frame_index = self.made.frame_index.map(|section| self.output_of(section).index as usize);
        runs.extend(frame_index.map(|index| Run { kind: PT_GNU_EH_FRAME, flags: PF_R, sections: index - 1..index }));
        runs.push(Run { kind: PT_GNU_STACK, flags: PF_R | PF_W, sections: 0..0 });
        runs.extend(notes);
        runs
    }

    /// Places a load's sections from `address` on, and returns the address after them.
    fn assign_addresses(&mut self, run: &Run, mut address: u64) -> u64 {
        let page = self.options.page_size;
        let padding = self.made.relro_padding.and_then(|id| self.sections[id].output);
        if run.sections.start > 0 {
            // The next page, at the same offset in it, so that the file needs no gap.
            address = address.next_multiple_of(page) + address % page;
        }
        for &output in &self.order[run.sections.clone()] {
            let header = &mut self.outputs[output].header;
            header.address = address.next_multiple_of(header.align);
            address = (header.address + header.size).min(MAX_ADDRESS);
            if Some(output) == padding {
                header.size = address.next_multiple_of(page.min(0x1000)) - header.address;
            }
        }
        address
    }

    fn assign_offsets(&mut self, runs: &[Run], mut offset: u64) {
        let mut loads = runs.iter().filter(|run| run.kind == PT_LOAD).peekable();
        // The file offset and address at which the current load starts.
        let mut origin = (0, 0);
        for position in 0..self.order.len() {
            while loads.next_if(|load| load.sections.end <= position).is_some() {}
            let section = *self.at(position);
            offset = match loads.peek().filter(|load| load.sections.contains(&position)) {
                Some(load) if load.sections.start == position && position > 0 => {
                    origin = (offset + section.address.wrapping_sub(offset) % self.load_align(load), section.address);
                    origin.0
                }
                _ if section.kind == SHT_NOBITS => offset,
                Some(_) => origin.0 + section.address - origin.1,
                None => offset.next_multiple_of(section.align),
            };
            self.outputs[self.order[position]].header.offset = offset;
            offset = (offset + if section.kind == SHT_NOBITS { 0 } else { section.size }).min(MAX_ADDRESS);
        }
        self.section_table_offset = offset.next_multiple_of(8);
    }

    fn extent(&self, sections: &Range<usize>) -> u64 {
        let last = self.at(sections.end - 1);
        last.address + last.size - self.at(sections.start).address
    }

    fn load_align(&self, run: &Run) -> u64 {
        run.sections.clone().map(|position| self.at(position).align).fold(self.options.page_size, u64::max)
    }

    fn segment(&self, run: &Run) -> Segment {
        let mut segment = Segment { kind: run.kind, flags: run.flags, ..Segment::default() };
        if run.sections.is_empty() {
            return segment;
        }
        let (first, last) = (self.at(run.sections.start), self.at(run.sections.end - 1));
        if run.kind != PT_LOAD || run.sections.start > 0 {
            (segment.offset, segment.address, segment.physical_address) = (first.offset, first.address, first.address);
        }
        segment.file_size = last.offset + (if last.kind == SHT_NOBITS { 0 } else { last.size }) - segment.offset;
        segment.memory_size = last.address + last.size - segment.address;
        segment.align = match run.kind {
            PT_LOAD => self.load_align(run),
            PT_GNU_RELRO => 1,
            _ => first.align,
        };
        segment
    }

    pub(super) fn output_of(&self, section: SectionId) -> &super::OutputSection<'a> {
        let section = &self.sections[self.sections[section].merged_into.unwrap_or(section)];
        &self.outputs[section.output.expect("a live section has an output")]
    }

    /// Where a byte of a live section ends up.
    pub(super) fn address_in(&self, id: SectionId, offset: u64) -> u64 {
        let section = &self.sections[id];
        let offset = match section.merged_into {
            Some(pool) if section.pieces.is_empty() => self.sections[pool].offset,
            Some(pool) => {
                let piece = &section.pieces[section.piece_at(offset)];
                (self.sections[pool].offset + piece.output_offset).wrapping_add(offset - piece.start as u64)
            }
            None => section.offset.wrapping_add(offset),
        };
        self.output_of(id).header.address.wrapping_add(offset)
    }

    /// S + A. A section symbol's addend picks the piece of a merged section; another symbol's does not.
    pub(super) fn address_of(&self, id: SymbolId, addend: i64) -> u64 {
        let symbol = &self.symbols[id];
        let address = match symbol.place {
            Place::Section(section) if !self.sections[section].live => 0,
            Place::Section(section) if symbol.kind == STT_SECTION => {
                return self.address_in(section, symbol.value.wrapping_add_signed(addend));
            }
            Place::Section(section) => self.address_in(section, symbol.value),
            Place::Landmark(landmark) => self.landmark(landmark).1.wrapping_add(symbol.value),
            Place::Absolute => symbol.value,
            Place::Undefined | Place::Lazy(_) | Place::Common => 0,
        };
        address.wrapping_add_signed(addend)
    }

    /// The section that a landmark belongs to, and its address.
    pub(super) fn landmark(&self, landmark: Landmark) -> (OutputId, u64) {
        let end = |output: OutputId| (output, self.outputs[output].header.address + self.outputs[output].header.size);
        let end_of_last = |wanted: fn(&Section) -> bool| {
            let mut loaded = self.order.iter().filter(|&&output| self.outputs[output].header.flags & SHF_ALLOC != 0);
            end(*loaded.rfind(|&&output| wanted(&self.outputs[output].header)).unwrap_or(&self.order[0]))
        };
        match landmark {
            Landmark::FileHeader => (self.order[0], 0),
            Landmark::Start(output) => (output, self.outputs[output].header.address),
            Landmark::End(output) => end(output),
            Landmark::EndOfCode => end_of_last(|section| section.flags & SHF_WRITE == 0),
            Landmark::EndOfData => end_of_last(|section| section.kind != SHT_NOBITS),
            Landmark::EndOfImage => end_of_last(|_| true),
        }
    }
}
