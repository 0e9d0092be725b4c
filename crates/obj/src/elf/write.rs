//! Writing a relocatable object, in the order of sections, tables and strings that llvm-mc uses.

use std::ops::Range;

use super::consts::*;
use super::object::{Home, Identity, Object, Relocation};
use super::records::short_index;
use super::{Header, Records, Section, Symbol};

/// One table holds the names of both sections and symbols, and its header comes first.
const STRINGS_INDEX: u32 = 1;

/// Lays out a string table in which a string that ends another shares its bytes. Returns each string's offset.
pub fn string_table(strings: &[&[u8]], table: &mut Vec<u8>) -> Vec<u32> {
    // In descending order of reversed strings, each string directly follows one that ends with it, if any does.
    let key = |string: &[u8]| {
        string.iter().rev().take(8).zip(1..).fold(0u64, |key, (&byte, n)| key | (byte as u64) << (64 - 8 * n))
    };
    let mut order: Vec<(u64, usize)> = strings.iter().enumerate().map(|(index, string)| (key(string), index)).collect();
    order.sort_unstable_by(|a, b| b.0.cmp(&a.0).then_with(|| strings[b.1].iter().rev().cmp(strings[a.1].iter().rev())));
    let (start, mut offsets, mut previous) = (table.len(), vec![0; strings.len()], &b""[..]);
    table.push(0);
    for (_, index) in order.into_iter().filter(|&(_, index)| !strings[index].is_empty()) {
        if !previous.ends_with(strings[index]) {
            previous = strings[index];
            table.extend_from_slice(previous);
            table.push(0);
        }
        offsets[index] = (table.len() - start - 1 - strings[index].len()) as u32;
    }
    offsets
}

#[derive(Default)]
struct SectionHeader {
    /// In [`Writer::names`].
    name: Range<u32>,
    kind: u32,
    flags: u64,
    offset: u64,
    size: u64,
    link: u32,
    info: u32,
    align: u64,
    entry_size: u64,
}

impl SectionHeader {
    fn table(name: Range<u32>, kind: u32, align: u64, entry_size: u64) -> Self {
        SectionHeader { name, kind, align, entry_size, ..Self::default() }
    }
}

fn part<'a>(names: &'a [u8], range: &Range<u32>) -> &'a [u8] {
    &names[range.start as usize..range.end as usize]
}

struct Writer {
    /// The object's names, and then those of the tables.
    names: Vec<u8>,
    header: Header,
    out: Records,
    headers: Vec<SectionHeader>,
    /// The header index of each of the object's sections. That of its relocations, if it has any, is the next.
    section_indices: Vec<u32>,
    /// The header index of each group, and those of its members.
    groups: Vec<(u32, Vec<u32>)>,
    /// The object's symbols in the order of the table, and each one's index in it.
    symbol_order: Vec<u32>,
    symbol_indices: Vec<u32>,
}

impl Object {
    /// An upper bound on the size of the file.
    pub fn size_bound(&self) -> u64 {
        let section = |section: &super::object::Section| {
            let tables = 2 * section.name.len() + 24 * section.relocations.len();
            (section.data.len() + tables + 256) as u64 + section.align
        };
        let symbols: usize = self.symbols.iter().map(|symbol| symbol.name.len() + 40).sum();
        512 + symbols as u64 + self.sections.iter().map(section).sum::<u64>()
    }

    /// Whether 32 bits reach every name, with those that the writer adds for groups, relocations and its own tables.
    pub fn names_fit(&self) -> bool {
        let added: u64 = self.sections.iter().map(|section| (section.name.len() + ".group.rela".len()) as u64).sum();
        u32::try_from(self.names.len() as u64 + added + 64).is_ok()
    }

    pub fn write(mut self) -> Vec<u8> {
        let symbols = &self.symbols;
        let numbers = |local: bool| {
            (0..symbols.len() as u32).filter(move |&number| (symbols[number as usize].binding == STB_LOCAL) == local)
        };
        let symbol_order: Vec<u32> = numbers(true).chain(numbers(false)).collect();
        let mut symbol_indices = vec![0; symbol_order.len()];
        symbol_order.iter().zip(1..).for_each(|(&symbol, index)| symbol_indices[symbol as usize] = index);
        let Identity { wide, os_abi, abi_version, machine, flags, .. } = self.identity;
        let (kind, names_section) = (ET_REL, STRINGS_INDEX);
        let mut writer = Writer {
            names: std::mem::take(&mut self.names),
            header: Header { wide, os_abi, abi_version, kind, machine, flags, names_section, ..Header::default() },
            out: Records::new(wide),
            headers: vec![SectionHeader::default()],
            section_indices: Vec::new(),
            groups: vec![(0, Vec::new()); self.groups.len()],
            symbol_order,
            symbol_indices,
        };
        writer.out.bytes.reserve_exact(self.size_bound() as usize);
        writer.out.bytes.resize(writer.header.size() as usize, 0);
        let strings = writer.table(b".strtab", SHT_STRTAB, 1, 0);
        writer.add_header(strings);
        writer.sections(&self);
        let section_names = writer.tables(&self);
        // With many small sections, the headers are most of the file.
        drop(self);
        writer.headers(&section_names);
        writer.out.bytes
    }
}

impl Writer {
    fn word_size(&self) -> u64 {
        if self.header.wide { 8 } else { 4 }
    }

    /// A name made of `prefix` and a name that is already there.
    fn add_name(&mut self, prefix: &[u8], rest: Range<u32>) -> Range<u32> {
        let start = self.names.len() as u32;
        self.names.extend_from_slice(prefix);
        self.names.extend_from_within(rest.start as usize..rest.end as usize);
        start..self.names.len() as u32
    }

    fn table(&mut self, name: &[u8], kind: u32, align: u64, entry_size: u64) -> SectionHeader {
        SectionHeader::table(self.add_name(name, 0..0), kind, align, entry_size)
    }

    fn add_header(&mut self, header: SectionHeader) -> u32 {
        self.headers.push(header);
        self.headers.len() as u32 - 1
    }

    /// Writes the content of the section with this header, and records where it went.
    fn place(&mut self, index: u32, write: impl FnOnce(&mut Self)) {
        let offset = self.out.align(self.headers[index as usize].align);
        write(self);
        let header = &mut self.headers[index as usize];
        (header.offset, header.size) = (offset, self.out.bytes.len() as u64 - offset);
    }

    /// Writes the object's own sections, and gives each its header, after its group's and before its relocations'.
    fn sections(&mut self, object: &Object) {
        for section in &object.sections {
            let (name, group) = (&section.name, section.group.map(|group| group as usize));
            if let Some(group) = group.filter(|&group| self.groups[group].0 == 0) {
                let info = self.symbol_indices[object.groups[group].signature as usize];
                let header = self.table(b".group", SHT_GROUP, 4, 4);
                self.groups[group].0 = self.add_header(SectionHeader { info, ..header });
            }
            let header = SectionHeader::table(name.clone(), section.kind, section.align, section.entry_size);
            let index = self.add_header(SectionHeader { flags: section.flags, ..header });
            self.section_indices.push(index);
            self.place(index, |writer| writer.out.bytes.extend_from_slice(&section.data));
            self.headers[index as usize].size = section.size;
            if !section.relocations.is_empty() {
                let with_addends = object.identity.explicit_addends && section.kind != SHT_LLVM_CALL_GRAPH_PROFILE;
                let (prefix, kind): (&[u8], _) = if with_addends { (b".rela", SHT_RELA) } else { (b".rel", SHT_REL) };
                let (name, entry_size) =
                    (self.add_name(prefix, name.clone()), self.header.relocation_size(with_addends));
                let header = SectionHeader::table(name, kind, self.word_size(), entry_size);
                let flags = if section.flags & SHF_GROUP != 0 { SHF_GROUP } else { SHF_INFO_LINK };
                self.add_header(SectionHeader { flags, info: index, ..header });
            }
            if let Some(group) = group {
                self.groups[group].1.extend(index..self.headers.len() as u32);
            }
        }
        for (section, &index) in object.sections.iter().zip(&self.section_indices) {
            self.headers[index as usize].link = section.follows.map_or(0, |other| self.section_indices[other as usize]);
        }
    }

    /// Writes the tables, and returns the offset of each section's name.
    fn tables(&mut self, object: &Object) -> Vec<u32> {
        let mut groups: Vec<_> =
            self.groups.iter().cloned().zip(&object.groups).filter(|((index, _), _)| *index != 0).collect();
        groups.sort_by_key(|((index, _), _)| *index);
        for ((index, members), group) in groups {
            self.place(index, |writer| [group.flags].into_iter().chain(members).for_each(|word| writer.out.u32(word)));
        }
        let addresses = object.significant_addresses.as_ref().map(|symbols| {
            let header = self.table(b".llvm_addrsig", SHT_LLVM_ADDRSIG, 1, 0);
            (self.add_header(SectionHeader { flags: SHF_EXCLUDE, ..header }), symbols)
        });
        let locals = object.symbols.iter().filter(|symbol| symbol.binding == STB_LOCAL).count() as u32;
        let header = self.table(b".symtab", SHT_SYMTAB, self.word_size(), self.header.symbol_size());
        let symbols = self.add_header(SectionHeader { link: STRINGS_INDEX, info: 1 + locals, ..header });
        let large_indices = (object.symbols.iter().any(|symbol| self.section_index(symbol.home).1 != 0))
            .then(|| self.table(b".symtab_shndx", SHT_SYMTAB_SHNDX, 4, 4))
            .map(|header| self.add_header(header));
        for header in &mut self.headers {
            if matches!(
                header.kind,
                SHT_REL | SHT_RELA | SHT_GROUP | SHT_SYMTAB_SHNDX | SHT_LLVM_ADDRSIG | SHT_LLVM_CALL_GRAPH_PROFILE
            ) {
                header.link = symbols;
            }
        }

        let section_names = self.headers.iter().map(|header| part(&self.names, &header.name));
        let symbol_names = object.symbols.iter().map(|symbol| part(&self.names, &symbol.name));
        let mut strings = Vec::new();
        let mut offsets = string_table(&section_names.chain(symbol_names).collect::<Vec<_>>(), &mut strings);

        self.place(symbols, |writer| writer.symbols(object, &offsets[writer.headers.len()..]));
        if let Some(index) = large_indices {
            let large =
                self.symbol_order.iter().map(|&symbol| self.section_index(object.symbols[symbol as usize].home).1);
            let large: Vec<u32> = [0].into_iter().chain(large).collect();
            self.place(index, |writer| large.into_iter().for_each(|index| writer.out.u32(index)));
        }
        for (number, section) in
            object.sections.iter().enumerate().filter(|(_, section)| !section.relocations.is_empty())
        {
            let index = self.section_indices[number] + 1;
            let with_addends = self.headers[index as usize].kind == SHT_RELA;
            self.place(index, |writer| {
                section.relocations.iter().for_each(|record| writer.relocation(record, with_addends))
            });
        }
        if let Some((index, symbols)) = addresses {
            self.place(index, |writer| {
                for &symbol in symbols {
                    crate::bytes::push_leb128(
                        &mut writer.out.bytes,
                        writer.symbol_indices[symbol as usize].into(),
                        false,
                        0,
                    );
                }
            });
        }
        self.place(STRINGS_INDEX, |writer| writer.out.bytes.extend(strings));
        offsets.truncate(self.headers.len());
        offsets
    }

    /// A symbol's `st_shndx`, and its entry in the table of indices that are too large for that.
    fn section_index(&self, home: Home) -> (u16, u32) {
        let index = match home {
            Home::Special(index) => return (index, 0),
            Home::Section(section) => self.section_indices[section as usize],
            Home::Group(group) => self.groups[group as usize].0,
        };
        short_index(index.into()).map_or((SHN_XINDEX, index), |short| (short, 0))
    }

    fn symbols(&mut self, object: &Object, names: &[u32]) {
        self.out.symbol(&Symbol::default());
        for number in self.symbol_order.iter().map(|&number| number as usize) {
            let super::object::Symbol { binding, kind, other, home, value, size, .. } = object.symbols[number];
            let (name_offset, shndx) = (names[number], self.section_index(home).0);
            self.out.symbol(&Symbol { name_offset, binding, kind, other, shndx, value, size, ..Symbol::default() });
        }
    }

    fn relocation(&mut self, &Relocation { offset, kind, symbol, addend }: &Relocation, with_addend: bool) {
        let symbol = symbol.map_or(0, |symbol| self.symbol_indices[symbol as usize]);
        self.out.relocation(&super::Relocation { offset, kind, symbol, addend: with_addend.then_some(addend) });
    }

    /// Writes the section headers, and then the file header into the room left for it.
    fn headers(&mut self, names: &[u32]) {
        self.header.sections_offset = self.out.align(self.word_size());
        let sections = self.headers.iter().zip(names).skip(1).map(|(header, &name_offset)| {
            let SectionHeader { kind, flags, offset, size, link, info, align, entry_size, .. } = *header;
            Section { name_offset, kind, flags, offset, size, link, info, align, entry_size, ..Section::default() }
        });
        self.out.section_table(&self.header, sections);
        let mut first = Records::new(self.header.wide);
        first.header(&self.header, 0, self.headers.len());
        self.out.bytes[..first.bytes.len()].copy_from_slice(&first.bytes);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_string_that_ends_another_shares_its_bytes() {
        let mut table = Vec::new();
        let offsets = string_table(&[b".text", b"", b".rela.text", b"a", b".text"], &mut table);
        assert_eq!((&table[..], &offsets[..]), (&b"\0.rela.text\0a\0"[..], &[6, 0, 1, 12, 6][..]));
    }
}
