//! Relocations as expressions: a modifier or a plain reference where that gives the same record, and else `.reloc`.

use objsmith_base::text::push_signed;
use objsmith_obj::ReadError;
use objsmith_obj::elf::consts::*;
use objsmith_obj::elf::is_preemptible;
use objsmith_obj::elf::reloc::*;
use objsmith_obj::elf::{RelocKind, Relocation, Section, Symbol};

use crate::symbols::{Definition, Entry};
use crate::{Disassembler, Mark, Place, names};

/// Where a relocation's field is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Field {
    Data,
    Branch,
    /// `pc` is the offset that `s_getpc_b64` gave, and `start` that of the instruction.
    Literal {
        size: u8,
        pc: Option<u64>,
        start: u64,
    },
}

pub fn push_addend(out: &mut Vec<u8>, addend: i64) {
    if addend > 0 {
        out.push(b'+');
    }
    if addend != 0 {
        push_signed(out, addend);
    }
}

impl Disassembler<'_, '_> {
    /// Hands each part the relocations of the tables that the source can state in full. Their symbols index the entries.
    pub(crate) fn read_relocations(&mut self) -> Result<(), ReadError> {
        let tables = self
            .file
            .sections
            .iter()
            .enumerate()
            .skip(1)
            .filter(|(_, section)| matches!(section.kind, SHT_REL | SHT_RELA));
        let first_kind = tables.clone().next().map(|(_, table)| table.kind);
        let (which, mut seen) = (usize::from(self.linked), vec![false; self.parts.len()]);
        let symbols = self.file.find_section([SHT_SYMTAB, SHT_DYNSYM][which]).filter(|_| self.tables[which].is_some());
        for (index, table) in tables {
            let records = self.file.relocations(table)?;
            let target = if self.linked { 0 } else { table.info as usize };
            let is_first = seen.get_mut(target).is_some_and(|seen| !std::mem::replace(seen, true));
            if symbols != Some(table.link as usize) || Some(table.kind) != first_kind || !is_first {
                continue;
            }
            let placed =
                if self.linked { self.place_pointers(table, &records) } else { self.place_records(target, &records) };
            let Some(placed) = placed else { continue };
            for (place, record) in placed {
                let entry = self.entry_of[which][record.symbol as usize];
                self.entries[entry].is_referenced = true;
                if record.addend == Some(0) && entry != 0 && self.linked && self.part(place.0).section.name == b".got" {
                    self.got.insert(record.offset, entry);
                }
                let relocation = Relocation { offset: place.1, symbol: entry as u32, ..record };
                self.part_mut(place.0).relocations.entry(place.1).or_default().push(relocation);
            }
            self.stated.insert(index, records);
        }
        // A reference through the GOT goes to the symbol's first slot.
        let mut slots: Vec<(usize, u64)> = self.got.drain().map(|(address, entry)| (entry, address)).collect();
        slots.sort_unstable();
        slots.dedup_by_key(|slot| slot.0);
        if self.file.sections.iter().filter(|section| section.name == b".got").count() == 1 {
            self.got.extend(slots.into_iter().map(|(entry, address)| (address, entry)));
        }
        Ok(())
    }

    fn place_records(&self, section: usize, records: &[Relocation]) -> Option<Vec<(Place, Relocation)>> {
        // Where an unlinked section has an address, tools disagree on what its offsets count from.
        let part = self.parts[section].as_ref().filter(|part| part.section.address == 0)?;
        let fits = |record: &Relocation| {
            let size = RelocKind::from_number(record.kind).map_or(0, |kind| kind.size);
            part.bytes(record.offset, size.into()).map(|_| ((section, record.offset), *record))
        };
        records.iter().map(fits).collect()
    }

    /// The dynamic relocations, if a `.quad` gives each of them.
    fn place_pointers(&mut self, table: &Section, records: &[Relocation]) -> Option<Vec<(Place, Relocation)>> {
        let mut placed = Vec::new();
        let (mut all_zero, mut all_applied) = (true, true);
        for record in records {
            let (place, addend) = (self.place_at(record.offset)?, record.addend?);
            let field = i64::from_le_bytes(self.part(place.0).bytes(place.1, 8)?.try_into().ok()?);
            (all_zero, all_applied) = (all_zero && field == 0, all_applied && field == addend);
            let symbol = &self.entries[self.entry_of[1][record.symbol as usize]].symbol;
            match record.kind {
                R_AMDGPU_RELATIVE64 if record.symbol == 0 => {}
                R_AMDGPU_ABS64
                    if is_preemptible(symbol)
                        && symbol.kind != STT_SECTION
                        && !symbol.name.starts_with(b"SCRATCH_RSRC") => {}
                _ => return None,
            }
            placed.push((place, *record));
        }
        placed.sort_by_key(|(place, _)| *place);
        let apart = placed.windows(2).all(|pair| pair[0].1.offset + 8 <= pair[1].1.offset);
        let in_data = placed.iter().all(|(place, _)| !self.part(place.0).is_code());
        self.applied = !all_zero;
        (apart && in_data && (all_zero || all_applied) && table.kind == SHT_RELA).then_some(placed)
    }

    /// The relocation of a field of an unlinked object, if it is the only one near, with its type and its addend.
    pub(crate) fn lone_relocation(&self, (section, offset): Place) -> Option<(Relocation, &'static RelocKind, i64)> {
        let part = self.part(section);
        let [relocation] = part.relocations.get(&offset)?[..] else { return None };
        let kind = RelocKind::from_number(relocation.kind)?;
        let implicit = part.stored_addend(&relocation)?;
        // With an addend in the record, the assembler leaves in the field what an addend of 0 would.
        (relocation.addend.is_none() || implicit == 0).then_some((
            relocation,
            kind,
            relocation.addend.unwrap_or(implicit),
        ))
    }

    /// An expression in `field` that makes the assembler write the relocation at `place`, if there is one.
    pub(crate) fn reference(&mut self, place: Place, field: Field) -> Option<Vec<u8>> {
        let (relocation, kind, mut addend) = self.lone_relocation(place)?;
        let entry = self.entries.get(relocation.symbol as usize).filter(|_| relocation.symbol != 0)?;
        let is_scratch = entry.label.starts_with(b"SCRATCH_RSRC_DWORD") && matches!(entry.label[18..], [b'0' | b'1']);
        let home = if let Definition::Section(section) = entry.definition {
            Some(section)
        } else {
            entry.place().map(|place| place.0)
        };
        let (modifier, suffix) = match (field, kind.number) {
            _ if is_scratch && kind.number != R_AMDGPU_ABS32_LO => return None,
            (Field::Literal { size, .. }, _) if size != kind.size => return None,
            (Field::Branch, R_AMDGPU_REL16) if home.is_some_and(|home| home != place.0 || !entry.is_local()) => {
                (None, "")
            }
            (Field::Branch, _) => return None,
            (Field::Data, R_AMDGPU_ABS32 | R_AMDGPU_ABS64) => (None, ""),
            (Field::Data, R_AMDGPU_REL32) if home != Some(place.0) => (None, " - ."),
            (Field::Literal { .. }, R_AMDGPU_REL32) if addend >= 0 && (home != Some(place.0) || !entry.is_local()) => {
                (None, "")
            }
            _ => (Some(kind.modifier?), ""),
        };
        let whole_addend = addend;
        let from_pc = match field {
            Field::Literal { pc: Some(pc), start, .. } if kind.formula != Formula::Absolute => Some((pc, start)),
            _ => None,
        };
        addend = addend.wrapping_sub(from_pc.map_or(0, |(pc, _)| (place.1 - pc) as i64));
        // The assembler names a local symbol by its section, unless that is mergeable and there is an addend.
        let keeps_local = |section: usize, addend: i64| self.part(section).merges && addend != 0;
        // The addend of any other distance in a literal also holds the way from the PC, which is not known.
        let points_into_symbol = kind.formula != Formula::GotPcRelative
            && (from_pc.is_some() || field == Field::Data || kind.formula == Formula::Absolute);
        let mut text = match entry.definition {
            Definition::Section(section) => {
                let offset = addend.clamp(0, self.part(section).section.size as i64);
                if keeps_local(section, whole_addend.wrapping_sub(offset)) {
                    return None;
                }
                addend -= offset;
                let suits = |entry: &Entry| entry.is_local() && !entry.label.starts_with(b"SCRATCH_RSRC");
                self.name_of((section, offset as u64), suits)
            }
            _ if entry.is_local() && !home.is_some_and(|home| keeps_local(home, whole_addend)) => return None,
            _ => self.mention(relocation.symbol as usize).to_vec(),
        };
        // A branch takes a label alone.
        if matches!(field, Field::Branch) && addend != 0 {
            return None;
        }
        text.extend(modifier.iter().flat_map(|modifier| ["@", modifier]).flat_map(str::bytes));
        match points_into_symbol {
            true => self.push_offset_from(relocation.symbol as usize, addend, &mut text),
            false => push_addend(&mut text, addend),
        }
        if let Some((pc, start)) = from_pc {
            self.push_distance_from_pc((place.0, pc), place.1 - start, &mut text);
        }
        text.extend(suffix.bytes());
        Some(text)
    }

    /// Adds `addend` to an entry's symbol. In code it becomes the distance to a label, so that it follows an edit.
    fn push_offset_from(&mut self, entry: usize, addend: i64, out: &mut Vec<u8>) {
        let in_code = self.entries[entry].place().filter(|place| addend != 0 && self.part(place.0).is_code());
        match in_code.and_then(|(section, offset)| self.place(section, offset.checked_add_signed(addend)?)) {
            Some(target) => {
                out.extend([b"+(", &self.label(target, Mark::Label)[..], b"-", self.mention(entry), b")"].concat())
            }
            None => push_addend(out, addend),
        }
    }

    /// Adds the distance from a saved PC to a literal, which is `offset` bytes into the current instruction.
    pub(crate) fn push_distance_from_pc(&mut self, pc: Place, offset: u64, out: &mut Vec<u8>) {
        out.extend([format!("+(.+{offset}-").as_bytes(), &self.label(pc, Mark::End), b")"].concat());
    }

    /// States the relocations that no instruction or descriptor has taken.
    pub(crate) fn state_relocations(&mut self) {
        for section in self.part_indices(|part| !part.relocations.is_empty()) {
            for offset in self.part(section).relocations.keys().copied().collect::<Vec<_>>() {
                let (part, place) = (self.part(section), (section, offset));
                let first = part.relocations[&offset][0];
                let size = RelocKind::from_number(first.kind).map_or(0, |kind| kind.size.into());
                let in_code = part.instructions
                    [..part.instructions.partition_point(|line| u64::from(line.offset) < offset + size)]
                    .last();
                let is_data = size >= 4
                    && part.is_free(offset, size)
                    && in_code.is_none_or(|&line| self.templates.end_of(line) <= offset);
                let text = if self.linked {
                    Some(self.pointer(&first))
                } else {
                    is_data.then(|| self.reference(place, Field::Data)).flatten()
                };
                match text {
                    Some(text) => self.add_structure(
                        place,
                        size,
                        &[if size == 8 { b"\t.quad " } else { b"\t.long " }, &text[..], b"\n"].concat(),
                    ),
                    None => self.part(section).relocations[&offset]
                        .clone()
                        .iter()
                        .for_each(|relocation| self.explicit(place, relocation)),
                }
            }
        }
    }

    fn pointer(&mut self, relocation: &Relocation) -> Vec<u8> {
        let addend = relocation.addend.unwrap_or(0);
        if let Some(target) = self.place_at(addend as u64).filter(|_| relocation.symbol == 0) {
            return self
                .name_of(target, |entry| !is_preemptible(&entry.symbol) && !entry.label.starts_with(b"SCRATCH_RSRC"));
        }
        if relocation.symbol == 0 {
            return self.name_outside_source(addend as u64);
        }
        let mut text = self.mention(relocation.symbol as usize).to_vec();
        self.push_offset_from(relocation.symbol as usize, addend, &mut text);
        text
    }

    /// A name for an address in a table or in the headers. The layout places it, and it is in neither symbol table.
    fn name_outside_source(&mut self, value: u64) -> Vec<u8> {
        let shndx = self
            .file
            .sections
            .iter()
            .take(256)
            .rposition(|section| section.flags & SHF_ALLOC != 0 && section.address <= value);
        let mut entry = Entry::new(
            Symbol { shndx: shndx.unwrap_or(1).max(1) as u16, value, ..Symbol::default() },
            Definition::InLayout,
        );
        entry.label = names::for_symbol(format!("address_{value:x}").as_bytes(), self.entries.len(), &mut self.names);
        entry.said.0 = STB_GLOBAL;
        self.entries.push(entry);
        self.entries[self.entries.len() - 1].label.clone()
    }

    fn explicit(&mut self, place: Place, relocation: &Relocation) {
        let name = RelocKind::from_number(relocation.kind)
            .map_or(format!("R_AMDGPU_{}", relocation.kind), |kind| kind.name.into());
        let (mut text, mut addend) = (name.into_bytes(), relocation.addend.unwrap_or(0));
        match self.entries[relocation.symbol as usize].definition {
            _ if relocation.symbol == 0 => text.extend(if addend == 0 { &b""[..] } else { b", 0" }),
            Definition::Section(section) => {
                let offset = addend.clamp(0, self.part(section).section.size as i64);
                addend -= offset;
                text.extend([b", ", &self.label((section, offset as u64), Mark::Label)[..]].concat());
                if relocation.addend.is_none() && self.part(section).is_code() {
                    self.pin((section, 0), "a relocation points here with an addend that is only a number");
                }
            }
            _ => {
                let entry = &self.entries[relocation.symbol as usize];
                text.extend([&b", "[..], self.mention(relocation.symbol as usize)].concat());
                let code = entry.place().filter(|code| self.part(code.0).is_code());
                let stored = self.part(place.0).stored_addend(relocation);
                if let Some(code) =
                    code.filter(|_| relocation.addend.is_none() && stored.is_some_and(|stored| stored != 0))
                {
                    self.pin(code, "a relocation points past this symbol with an addend that is only a number");
                }
            }
        }
        self.push_offset_from(relocation.symbol as usize, addend, &mut text);
        let number = self.part(place.0).marks.len();
        self.mark(place, Mark::Relocation(number, text));
    }
}
