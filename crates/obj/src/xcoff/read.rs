//! Reads an object.

use std::borrow::Cow;

use super::consts::*;
use super::{Auxiliary, Csect, ENTRY_SIZE, LineNumber, OVERFLOWED, Object, Relocation, Section, Sizes, Symbol};
use crate::ReadError;
use crate::bytes::{c_string, range, structure};
use crate::names::StoredNames;

/// Reads the fields of one record in order. The caller has checked the record's length.
struct Record<'a> {
    rest: &'a [u8],
    wide: bool,
}

impl<'a> Record<'a> {
    fn bytes(&mut self, size: usize) -> &'a [u8] {
        let (field, rest) = self.rest.split_at(size);
        self.rest = rest;
        field
    }

    fn number(&mut self, size: usize) -> u64 {
        self.bytes(size).iter().fold(0, |value, &byte| value << 8 | u64::from(byte))
    }

    /// A field of `narrow` bytes in XCOFF32, and twice that in XCOFF64.
    fn word(&mut self, narrow: usize) -> u64 {
        self.number(narrow << u8::from(self.wide))
    }
}

fn until_zero(field: &[u8]) -> &[u8] {
    c_string(field, 0).unwrap_or(field)
}

struct SectionHeader<'a> {
    at: u64,
    name: &'a [u8],
    physical_address: u64,
    address: u64,
    size: u64,
    contents: u64,
    relocations: u64,
    relocation_count: u64,
    lines: u64,
    line_count: u64,
    flags: u32,
}

impl<'a> Object<'a> {
    pub fn parse(data: &'a [u8]) -> Result<Object<'a>, ReadError> {
        if !super::is_xcoff(data) {
            return Err(ReadError::new("the file header", 0, "this is not an XCOFF file"));
        }
        let wide = data.starts_with(&MAGIC_64.to_be_bytes());
        let sizes = Sizes::of(wide);
        let mut header = Record { rest: &structure(data, 0, sizes.header, "the file header")?[2..], wide };
        let (section_count, time_stamp, symbols_offset) = (header.number(2), header.number(4) as u32, header.word(4));
        let narrow_entries = header.number(if wide { 0 } else { 4 });
        let (auxiliary_size, flags) = (header.number(2), header.number(2) as u16);
        let entries = if wide { header.number(4) } else { narrow_entries };
        let auxiliary_header = structure(data, sizes.header, auxiliary_size, "the auxiliary header")?.into();

        let mut object = Object { wide, time_stamp, flags, auxiliary_header, ..Object::default() };
        let first = sizes.header + auxiliary_size;
        let headers =
            (0..section_count).map(|index| section_header(data, wide, first + index * sizes.section, index + 1));
        let headers = headers.collect::<Result<Vec<_>, _>>()?;
        object.read_sections(data, &headers, first + section_count * sizes.section, symbols_offset)?;
        if entries != 0 {
            object.read_symbols(data, symbols_offset, entries)?;
        }
        Ok(object)
    }

    fn read_sections(
        &mut self,
        data: &'a [u8],
        headers: &[SectionHeader<'a>],
        mut end: u64,
        symbols: u64,
    ) -> Result<(), ReadError> {
        let (wide, record_size) = (self.wide, Sizes::of(self.wide).relocation);
        let is_overflow = |header: &SectionHeader| header.flags & 0xffff == STYP_OVRFLO;
        let mut true_counts = vec![None; headers.len() + 1];
        for header in headers.iter().filter(|header| is_overflow(header)) {
            let counted =
                true_counts.get_mut(header.relocation_count as usize).filter(|_| header.relocation_count != 0);
            *counted
                .ok_or_else(|| ReadError::new("an overflow section's header", header.at, "it names no section"))? =
                Some((header.physical_address, header.address));
        }
        // Sections may not share bytes, which keeps the cost of reading them in proportion to the file.
        let mut unclaimed = data.len() as u64;
        for (header, number) in headers.iter().zip(1..) {
            let mut section = Section { name: header.name.into(), flags: header.flags, ..Section::default() };
            if is_overflow(header) {
                self.sections.push(Section { overflow_of: header.relocation_count as u16, ..section });
                continue;
            }
            let fault = |problem: &str| ReadError::new(format_args!("section header {number}"), header.at, problem);
            (section.address, section.size) = (header.address, header.size);
            if header.address.checked_add(header.size).is_none() {
                return Err(fault("the section ends past the last address"));
            }
            if header.contents != 0 && ![STYP_BSS, STYP_TBSS].contains(&section.kind()) {
                section.data =
                    structure(data, header.contents, header.size, format_args!("the contents of section {number}"))?
                        .into();
                section.padding = header.contents.saturating_sub(end);
                end = end.max(header.contents + header.size);
            }
            let (count, line_count) = match header.relocation_count {
                count if wide || count != OVERFLOWED as u64 => (count, header.line_count),
                _ => {
                    true_counts[number].ok_or_else(|| fault("its relocations overflow, but no section counts them"))?
                }
            };
            // Nothing but a debugger needs line numbers, so a table of them that is not in the file is no fault.
            let line_size = Sizes::of(wide).line_number;
            let lines =
                range(data, header.lines, line_count * line_size).filter(|lines| lines.len() as u64 <= unclaimed);
            let lines = lines.unwrap_or_default();
            section.line_numbers = lines.chunks_exact(line_size as usize).map(|rest| line_number(rest, wide)).collect();
            let what = format_args!("the relocations of section {number}");
            let table = if count == 0 { &[] } else { structure(data, header.relocations, count * record_size, what)? };
            unclaimed = (unclaimed.checked_sub((table.len() + lines.len() + section.data.len()) as u64))
                .ok_or_else(|| fault("the sections overlap in the file"))?;
            section.relocations = (table.chunks_exact(record_size as usize).map(|rest| Record { rest, wide }))
                .map(|mut record| Relocation {
                    address: record.word(4),
                    symbol: record.number(4) as u32,
                    size: record.number(1) as u8,
                    kind: RelocationKind(record.number(1) as u8),
                })
                .collect();
            self.sections.push(section);
        }
        let tables = headers.iter().filter(|header| header.relocation_count != 0).map(|header| header.relocations);
        let tables = tables.chain(headers.iter().filter(|header| header.lines != 0).map(|header| header.lines));
        self.padding = tables.fold(symbols, u64::min).min(data.len() as u64).saturating_sub(end);
        Ok(())
    }

    fn read_symbols(&mut self, data: &'a [u8], offset: u64, entries: u64) -> Result<(), ReadError> {
        let table = structure(data, offset, entries * ENTRY_SIZE as u64, "the symbol table")?;
        let strings_offset = offset + table.len() as u64;
        let strings = match range(data, strings_offset, 4) {
            Some(rest) => structure(data, strings_offset, Record { rest, wide: false }.number(4), "the string table")?,
            None => &[],
        };
        let debug =
            self.sections.iter().find(|section| section.kind() == STYP_DEBUG).map(|section| section.data.clone());
        let debug = if let Some(Cow::Borrowed(debug)) = debug { debug } else { &[] };
        let mut stored = StoredNames::of(data);

        let (wide, mut rest) = (self.wide, table.as_chunks::<ENTRY_SIZE>().0);
        while let Some((entry, after)) = rest.split_first() {
            let index = entries - rest.len() as u64;
            let fault = |problem: &str| {
                ReadError::new(format_args!("symbol {index}"), offset + index * ENTRY_SIZE as u64, problem)
            };
            let mut text = |table: &'a [u8], field: &'a [u8]| {
                let text = match *field {
                    [0, 0, 0, 0, a, b, c, d, ..] | [a, b, c, d] => match u32::from_be_bytes([a, b, c, d]) {
                        0 => &[],
                        at => {
                            c_string(table, at.into()).ok_or_else(|| fault("its name lies outside the string table"))?
                        }
                    },
                    _ => until_zero(field),
                };
                stored.count(text).map(Cow::Borrowed).map_err(fault)
            };
            let mut record = Record { rest: entry, wide };
            let (name, value) =
                if wide { (&entry[8..12], record.number(8)) } else { (record.bytes(8), record.number(4)) };
            let mut record = Record { rest: &entry[12..], wide };
            let (section, type_bits) = (record.number(2) as i16, record.number(2) as u16);
            let (storage_class, count) = (record.number(1) as u8, record.number(1) as usize);
            let name = text(if storage_class & DEBUG_NAME == 0 { strings } else { debug }, name)?;

            let own;
            (own, rest) = after
                .split_at_checked(count)
                .ok_or_else(|| fault("its auxiliary entries pass the end of the table"))?;
            let mut auxiliary = Vec::with_capacity(count);
            for (position, entry) in own.iter().enumerate() {
                auxiliary.push(match auxiliary_tag(entry, wide, storage_class, position + 1 == count) {
                    AUX_FILE => Auxiliary::File { text: text(strings, &entry[..14])?, kind: entry[14] },
                    tag => plain_auxiliary(entry, wide, tag),
                });
            }
            self.symbols.push(Symbol { name, value, section, type_bits, storage_class, auxiliary });
        }
        Ok(())
    }
}

fn line_number(entry: &[u8], wide: bool) -> LineNumber {
    let mut record = Record { rest: entry, wide };
    match (record.word(4), record.word(2) as u32) {
        (_, 0) => LineNumber::Function(Record { rest: entry, wide }.number(4) as u32),
        (address, line) => LineNumber::Line { address, line },
    }
}

fn section_header(data: &[u8], wide: bool, at: u64, number: u64) -> Result<SectionHeader<'_>, ReadError> {
    let mut record =
        Record { rest: structure(data, at, Sizes::of(wide).section, format_args!("section header {number}"))?, wide };
    let name = until_zero(record.bytes(8));
    let [physical_address, address, size, contents, relocations, lines] = [4; 6].map(|size| record.word(size));
    let [relocation_count, line_count] = [2; 2].map(|size| record.word(size));
    let flags = record.number(4) as u32;
    Ok(SectionHeader {
        at,
        name,
        physical_address,
        address,
        size,
        contents,
        relocations,
        relocation_count,
        lines,
        line_count,
        flags,
    })
}

/// XCOFF64 tags each auxiliary entry. In XCOFF32 the symbol's class and the entry's place tell what it is.
fn auxiliary_tag(entry: &[u8; ENTRY_SIZE], wide: bool, storage_class: u8, last: bool) -> u8 {
    match storage_class {
        _ if wide => entry[ENTRY_SIZE - 1],
        C_FILE => AUX_FILE,
        C_DWARF => AUX_SECT,
        C_BLOCK | C_FCN => AUX_SYM,
        C_EXT | C_WEAKEXT | C_HIDEXT if last => AUX_CSECT,
        C_EXT | C_WEAKEXT | C_HIDEXT => AUX_FCN,
        _ => 0,
    }
}

fn plain_auxiliary(entry: &[u8; ENTRY_SIZE], wide: bool, tag: u8) -> Auxiliary<'static> {
    let field = |at: usize, size: usize| Record { rest: &entry[at..], wide }.number(size);
    let (word, next_symbol) = (4 << u8::from(wide), field(12, 4) as u32);
    match tag {
        AUX_CSECT => Auxiliary::Csect(Csect {
            length: field(0, 4) | if wide { field(12, 4) << 32 } else { 0 },
            symbol_type: entry[10] & 7,
            log2_alignment: entry[10] >> 3,
            class: MappingClass(entry[11]),
            type_hash: (field(8, 2) as u16, field(4, 4) as u32),
        }),
        AUX_FCN => Auxiliary::Function {
            exception_offset: if wide { 0 } else { field(0, 4) },
            lines_offset: if wide { field(0, 8) } else { field(8, 4) },
            size: field(word, 4) as u32,
            next_symbol,
        },
        AUX_EXCEPT => Auxiliary::Exception { exception_offset: field(0, 8), size: field(8, 4) as u32, next_symbol },
        AUX_SYM => Auxiliary::Block { line: field(if wide { 0 } else { 2 }, 4) as u32 },
        AUX_SECT => Auxiliary::Dwarf { length: field(0, word), relocations: field(8, word) },
        _ => Auxiliary::Other(*entry),
    }
}
