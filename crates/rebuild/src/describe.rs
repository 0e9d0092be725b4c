//! Draws up the plan of a file, but for what only the disassembler knows: the names that the source will use.

use std::collections::HashSet;
use std::ops::Range;

use objsmith_obj::ReadError;
use objsmith_obj::bytes::Fields;
use objsmith_obj::elf::consts::*;
use objsmith_obj::elf::{File, Relocation, Section, Symbol};

use crate::plan::{DynamicEntry, Patch, SYMBOL_TABLES};
use crate::strings::Strings;
use crate::text::LARGEST;
use crate::write::{hash_table, put_headers};
use crate::{Contents, Fixed, Plan, PlannedSection};
use objsmith_obj::elf::dynamic::dynamic_order;

/// The most bytes that the sections without contents may have between them.
const MOST_ZEROS: u64 = 1 << 40;
const PATCH_LINE: usize = 48;

/// Whether a section describes the file, and is not one that source fills.
pub fn is_table(section: &Section) -> bool {
    let tables = [SHT_NULL, SHT_SYMTAB, SHT_STRTAB, SHT_RELA, SHT_HASH, SHT_DYNAMIC, SHT_REL, SHT_DYNSYM, SHT_GROUP];
    tables.contains(&section.kind) || matches!(section.kind, SHT_SYMTAB_SHNDX | SHT_LLVM_ADDRSIG | SHT_GNU_HASH)
}

/// The plan of `file`, without symbols, and with each source section under its own name.
///
/// `tables` are the file's two symbol tables, each `None` if it must be kept as it is. `relocations` gives the records of
/// a relocation section if the source states all of them.
pub fn describe<'r>(
    file: &File,
    tables: [Option<&[Symbol]>; 2],
    relocations: impl Fn(usize) -> Option<&'r [Relocation]>,
) -> Result<Plan, ReadError> {
    let mut plan =
        Plan { header: file.header, size: file.data.len() as u64, segments: file.segments.clone(), ..Plan::default() };
    let table_sections = SYMBOL_TABLES.map(|kind| file.find_section(kind));
    let mut kinds = HashSet::new();
    for (index, section) in file.sections.iter().enumerate() {
        // A loader reads one dynamic section, and one hash table of each kind. Any more stay as bytes.
        let is_first = kinds.insert(section.kind);
        let header = Section { name: b"", data: b"", ..*section };
        let mut planned = PlannedSection { name: section.name.into(), header, ..PlannedSection::default() };
        let mut expected = Vec::new();
        let made = match section.kind {
            SHT_SYMTAB | SHT_DYNSYM => {
                table_sections.iter().zip(tables).any(|(at, table)| *at == Some(index) && table.is_some())
            }
            SHT_STRTAB => {
                let mut strings = Strings::new(vec![0; section.data.len()]);
                let sections = file.sections.iter().filter(|_| file.header.names_section as usize == index);
                let users = table_sections
                    .iter()
                    .zip(tables)
                    .filter(|(at, _)| at.is_some_and(|at| file.sections[at].link as usize == index));
                let symbols = users.filter_map(|(_, table)| table?.get(1..)).flatten();
                let mut names =
                    sections.map(|s| (s.name, s.name_offset)).chain(symbols.map(|s| (s.name, s.name_offset)));
                let placed = names.all(|(name, offset)| strings.place(name, offset) == offset);
                expected = if placed { strings.bytes } else { Vec::new() };
                placed
            }
            SHT_HASH | SHT_GNU_HASH if is_first => {
                let words = if section.kind == SHT_HASH { 1 } else { 4 };
                let shape: Vec<u32> = section.data.chunks_exact(4).take(words).map(|word| Fields(word).u32()).collect();
                let names: Vec<&[u8]> = tables[1].unwrap_or_default().iter().map(|symbol| symbol.name).collect();
                let same = !names.is_empty()
                    && hash_table(section.kind, &shape, &names, 8 * section.size)
                        .is_some_and(|table| table == section.data);
                planned.shape = if same { shape } else { Vec::new() };
                same
            }
            SHT_REL | SHT_RELA => {
                relocations(index).map(|records| planned.order = order(records, plan.is_linked())).is_some()
            }
            SHT_DYNAMIC if is_first && file.header.wide && section.size.is_multiple_of(16) => {
                let entry =
                    |mut fields: Fields| DynamicEntry { tag: fields.u64(), value: fields.u64(), symbol: Vec::new() };
                plan.dynamic = section.data.chunks_exact(16).map(Fields).map(entry).collect();
                true
            }
            _ => false,
        };
        if !is_table(section) && index > 0 {
            planned.contents = Contents::Source(section.name.into());
        } else if made && index > 0 {
            planned.contents = Contents::Made;
        }
        if planned.contents == Contents::Kept && index > 0 || made && section.kind == SHT_STRTAB {
            expected.resize(section.data.len(), 0);
            add_patches(&mut plan.patches, index as u32, 0..expected.len(), &expected, section.data);
        }
        if planned.contents == Contents::Kept
            && matches!(section.kind, SHT_SYMTAB | SHT_DYNSYM | SHT_REL | SHT_RELA | SHT_DYNAMIC)
        {
            plan.fixed = Fixed::Addresses;
        }
        plan.sections.push(planned);
    }

    let mut skeleton = vec![0; file.data.len()];
    put_headers(&mut skeleton, &file.header, &file.segments, &file.sections)
        .map_err(|error| ReadError::new("ELF header", 0, error))?;
    let with_data = file.sections.iter().zip(&plan.sections).skip(1).filter(|(section, _)| !section.data.is_empty());
    let mut covered: Vec<_> =
        with_data.clone().map(|(section, _)| (section.offset as usize, section.data.len())).collect();
    covered.sort_unstable();
    let mut at = 0;
    for (start, size) in covered.into_iter().chain([(file.data.len(), 0)]) {
        add_patches(&mut plan.patches, 0, at..start, &skeleton, file.data);
        at = at.max(start + size);
    }
    // Some tools put a name in the null symbol.
    for (table, _) in with_data
        .filter(|(section, planned)| planned.contents == Contents::Made && SYMBOL_TABLES.contains(&section.kind))
    {
        let null_symbol = &table.data[..file.header.symbol_size() as usize];
        if null_symbol.iter().any(|&byte| byte != 0) {
            plan.patches.push(Patch { section: 0, offset: table.offset, bytes: null_symbol.into() });
        }
    }
    Ok(plan)
}

/// Refuses a file whose numbers are too large to add up.
pub fn check_extents(file: &File) -> Result<(), ReadError> {
    let header = &file.header;
    let fault = |structure: String, offset| {
        Err(ReadError::new(structure, offset, "an address, size or alignment in it is impossibly large"))
    };
    if header.segments_offset.max(header.sections_offset) > LARGEST {
        return fault("ELF header".into(), 0);
    }
    for (index, s) in (0..).zip(&file.segments) {
        if [s.offset, s.address, s.physical_address, s.file_size, s.memory_size, s.align]
            .iter()
            .any(|&value| value > LARGEST)
        {
            return fault(format!("program header {index}"), header.segments_offset + index * header.segment_size());
        }
    }
    let mut zeros = 0u64;
    for (index, s) in (0..).zip(&file.sections) {
        zeros = zeros.saturating_add(if s.kind == SHT_NOBITS { s.size } else { 0 });
        if [s.address, s.offset, s.size, s.align].iter().any(|&value| value > LARGEST) || zeros > MOST_ZEROS {
            return fault(format!("section header {index}"), header.sections_offset + index * header.section_size());
        }
    }
    Ok(())
}

/// The position of each record among the sorted ones, or nothing if they are sorted.
fn order(records: &[Relocation], dynamic: bool) -> Vec<u32> {
    let key = |relocation: &Relocation| if dynamic { dynamic_order(relocation) } else { (0, relocation.offset) };
    if records.is_sorted_by_key(key) {
        return Vec::new();
    }
    let mut sorted: Vec<usize> = (0..records.len()).collect();
    sorted.sort_by_key(|&index| key(&records[index]));
    let mut order = vec![0; records.len()];
    sorted.into_iter().zip(0..).for_each(|(index, position)| order[index] = position);
    order
}

/// Adds what turns the bytes `expected` into `actual`, within a range.
fn add_patches(patches: &mut Vec<Patch>, section: u32, mut range: Range<usize>, expected: &[u8], actual: &[u8]) {
    if expected.get(range.clone()) == actual.get(range.clone()) {
        return;
    }
    let differs = |&index: &usize| expected[index] != actual[index];
    while let Some(start) = range.find(differs) {
        range.start = (start..range.end.min(start + PATCH_LINE)).rfind(differs).unwrap_or(start) + 1;
        patches.push(Patch { section, offset: start as u64, bytes: actual[start..range.start].into() });
    }
}
