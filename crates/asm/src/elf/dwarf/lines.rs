//! The table of files and rows, and `.debug_line`.

use std::collections::BTreeMap;

use objsmith_base::{Result, Value};

use super::Writer;
use crate::{Assembler, BinaryOp, Place, SectionId, Span, SymbolId};

const LINE_BASE: i64 = -5;
const LINE_RANGE: u64 = 14;
const OPCODE_BASE: u64 = 13;
/// How far `DW_LNS_const_add_pc` advances.
const CONSTANT_ADVANCE: u64 = (255 - OPCODE_BASE) / LINE_RANGE;

const DW_LNS_COPY: u8 = 1;
const DW_LNS_ADVANCE_PC: u8 = 2;
const DW_LNS_ADVANCE_LINE: u8 = 3;
const DW_LNS_SET_FILE: u8 = 4;
const DW_LNS_SET_COLUMN: u8 = 5;
const DW_LNS_NEGATE_STMT: u8 = 6;
const DW_LNS_SET_BASIC_BLOCK: u8 = 7;
const DW_LNS_CONST_ADD_PC: u8 = 8;
const DW_LNS_SET_PROLOGUE_END: u8 = 10;
const DW_LNS_SET_EPILOGUE_BEGIN: u8 = 11;
const DW_LNS_SET_ISA: u8 = 12;
const DW_LNE_END_SEQUENCE: u8 = 1;
const DW_LNE_SET_ADDRESS: u8 = 2;
const DW_LNE_SET_DISCRIMINATOR: u8 = 4;

// Pairs of a content code and a form, as the header of version 5 lists them.
const PATH_AS_LINE_STRING: &[u8] = &[1, 0x1f];
const DIRECTORY_AS_NUMBER: &[u8] = &[2, 0x0f];
const MD5_AS_16_BYTES: &[u8] = &[5, 0x1e];
const SOURCE_AS_LINE_STRING: &[u8] = &[0x81, 0x40, 0x1f];

#[derive(Clone, Default)]
pub(super) struct File {
    pub name: Vec<u8>,
    /// Zero is the directory of the compilation.
    pub directory: usize,
    pub md5: Option<[u8; 16]>,
    pub source: Option<Vec<u8>>,
}

/// What a `.loc` directive says.
#[derive(Clone, Copy)]
pub(super) struct Position {
    pub file: u32,
    pub line: u32,
    pub column: u16,
    pub isa: u8,
    pub discriminator: u32,
    pub is_statement: bool,
    pub basic_block: bool,
    pub prologue_end: bool,
    pub epilogue_begin: bool,
}

impl Position {
    /// The state at the start of a sequence.
    pub const INITIAL: Position = Position {
        file: 1,
        line: 1,
        column: 0,
        isa: 0,
        discriminator: 0,
        is_statement: true,
        basic_block: false,
        prologue_end: false,
        epilogue_begin: false,
    };
}

pub(super) enum Row {
    At(Place, Position),
    /// `.loc_label`: ends the sequence, and names the start of the next.
    Label(Place, SymbolId, Span),
}

#[derive(Default)]
pub(super) struct Table {
    pub is_used: bool,
    /// File 0, and the directory of the compilation if the source gives one.
    pub root: Option<(Vec<u8>, File)>,
    pub directories: Vec<Vec<u8>>,
    directory_numbers: BTreeMap<Vec<u8>, usize>,
    pub files: BTreeMap<u32, (File, Span)>,
    pub some_have_md5: bool,
    pub some_lack_md5: bool,
    has_source: bool,
    /// The last `.loc`, and whether it still waits for its instruction.
    pub latest: Option<Position>,
    pub is_pending: bool,
    /// The rows of each section, in the order in which the sections got their first.
    sequences: Vec<(SectionId, Vec<Row>)>,
    sequence_numbers: BTreeMap<SectionId, usize>,
}

impl Table {
    fn note_contents(&mut self, file: &File) {
        self.is_used = true;
        *if file.md5.is_some() { &mut self.some_have_md5 } else { &mut self.some_lack_md5 } = true;
        self.has_source |= file.source.is_some();
    }

    pub fn set_root(&mut self, directory: Vec<u8>, file: File) {
        self.note_contents(&file);
        self.root = Some((directory, file));
    }

    /// Gives a file a number that is not yet taken, unless in version 5 it is file 0. Returns its number.
    pub fn add_file(&mut self, number: u32, mut directory: &[u8], mut file: File, version: u16, span: Span) -> u32 {
        if self.root.as_ref().is_some_and(|(root, _)| root == directory) {
            directory = b"";
        }
        if file.name.is_empty() {
            (file.name, directory) = (b"<stdin>".to_vec(), b"");
        }
        self.note_contents(&file);
        if version >= 5 && self.root.as_ref().is_some_and(|(_, root)| (&root.name, root.md5) == (&file.name, file.md5))
        {
            return 0;
        }
        let mut directory = directory.to_vec();
        if let Some(slash) = file.name.iter().rposition(|&byte| byte == b'/').filter(|_| directory.is_empty()) {
            let end = file.name[..slash].iter().rposition(|&byte| byte != b'/').map_or(1, |last| last + 1);
            directory = file.name[..end].to_vec();
            file.name = if slash + 1 == file.name.len() { b".".to_vec() } else { file.name.split_off(slash + 1) };
        }
        if !directory.is_empty() {
            file.directory = *self.directory_numbers.entry(directory).or_insert_with_key(|directory| {
                self.directories.push(directory.clone());
                self.directories.len()
            });
        }
        self.files.insert(number, (file, span));
        number
    }

    pub fn forget_files(&mut self) {
        let (sequences, sequence_numbers) =
            (std::mem::take(&mut self.sequences), std::mem::take(&mut self.sequence_numbers));
        *self = Table { sequences, sequence_numbers, ..Table::default() };
    }

    pub fn add_row(&mut self, section: SectionId, row: Row) {
        self.is_used = true;
        let number = *self.sequence_numbers.entry(section).or_insert_with(|| {
            self.sequences.push((section, Vec::new()));
            self.sequences.len() - 1
        });
        self.sequences[number].1.push(row);
    }
}

impl Assembler {
    /// Gives the last `.loc` the current position, if it has none yet.
    #[inline]
    pub(crate) fn place_pending_line(&mut self) {
        if self.elf.dwarf.lines.is_pending {
            self.place_pending_line_at(self.here());
        }
    }

    /// Likewise, for code that has already been emitted at `place`.
    #[inline(never)]
    pub(crate) fn place_pending_line_at(&mut self, place: Place) {
        let section = self.whole_section(place.section);
        let table = &mut self.elf.dwarf.lines;
        if let (true, Some(position)) = (std::mem::take(&mut table.is_pending), table.latest) {
            table.add_row(section, Row::At(place, position));
        }
    }

    /// A `.loc` does not carry over into another section.
    pub(crate) fn drop_pending_line(&mut self) {
        self.elf.dwarf.lines.is_pending = false;
    }
}

/// A file's number is its position in the table, so none can be left out.
pub(super) fn check_numbers(asm: &mut Assembler) {
    let gap = asm.elf.dwarf.lines.files.iter().zip(1..).find(|((number, _), expected)| **number != *expected);
    if let Some(((_, &(_, span)), missing)) = gap {
        asm.error_at(span, format!("no '.file' directive has the number {missing}, which comes before this one"));
    }
}

/// The strings of `.debug_line_str`.
#[derive(Default)]
struct Strings<'a> {
    bytes: Vec<u8>,
    offsets: BTreeMap<&'a [u8], usize>,
}

impl Writer<'_> {
    pub(super) fn line_table(&mut self, table: &Table, start: SymbolId) -> Result<()> {
        if !table.is_used {
            return Ok(());
        }
        self.section(".debug_line")?;
        self.asm.place_label(start, self.asm.here());
        let working_directory = self.asm.options.debug_path(self.asm.options.compilation_directory.as_bytes());
        let mut strings = Strings::default();
        self.with_length(|out| {
            out.integer(out.version.into(), 2);
            if out.version >= 5 {
                out.bytes(&[out.machine.address_size, 0]);
            }
            out.with_length(|out| {
                out.bytes(&[out.machine.instruction_unit]);
                if out.version >= 4 {
                    out.bytes(&[1]);
                }
                out.bytes(&[1, LINE_BASE as u8, LINE_RANGE as u8, OPCODE_BASE as u8]);
                // How many operands each standard opcode has.
                out.bytes(&[0, 1, 1, 1, 1, 0, 0, 0, 1, 0, 0, 1]);
                if out.version >= 5 {
                    return out.described_files(table, &working_directory, &mut strings);
                }
                out.plain_files(table);
                Ok(())
            })?;
            table.sequences.iter().try_for_each(|(section, rows)| out.sequences(*section, rows))
        })?;
        if self.version >= 5 {
            self.section(".debug_line_str")?;
            self.bytes(&strings.bytes);
        }
        Ok(())
    }

    fn plain_files(&mut self, table: &Table) {
        table.directories.iter().for_each(|directory| self.string(directory));
        self.bytes(&[0]);
        for (file, _) in table.files.values() {
            self.string(&file.name);
            self.unsigned(file.directory as u64);
            self.bytes(&[0, 0]);
        }
        self.bytes(&[0]);
    }

    fn described_files<'a>(
        &mut self,
        table: &'a Table,
        working_directory: &'a [u8],
        strings: &mut Strings<'a>,
    ) -> Result<()> {
        let given = table.root.as_ref().map(|(directory, _)| &directory[..]).filter(|directory| !directory.is_empty());
        self.bytes(&[&[1], PATH_AS_LINE_STRING].concat());
        self.unsigned(table.directories.len() as u64 + 1);
        for directory in
            [given.unwrap_or(working_directory)].into_iter().chain(table.directories.iter().map(Vec::as_slice))
        {
            self.line_string(directory, strings)?;
        }
        let has_md5 = !table.some_lack_md5;
        let forms = [
            (PATH_AS_LINE_STRING, true),
            (DIRECTORY_AS_NUMBER, true),
            (MD5_AS_16_BYTES, has_md5),
            (SOURCE_AS_LINE_STRING, table.has_source),
        ];
        let forms: Vec<&[u8]> = forms.into_iter().filter_map(|(form, is_present)| is_present.then_some(form)).collect();
        self.bytes(&[forms.len() as u8]);
        self.bytes(&forms.concat());
        let numbered = || table.files.values().map(|(file, _)| file);
        let root = table.root.as_ref().map(|(_, file)| file).filter(|file| !file.name.is_empty()).or(numbered().next());
        self.unsigned((table.files.len() + root.is_some() as usize) as u64);
        for file in root.into_iter().chain(numbered()) {
            self.line_string(&file.name, strings)?;
            self.unsigned(file.directory as u64);
            if has_md5 {
                self.bytes(&file.md5.unwrap_or_default());
            }
            if table.has_source {
                // An empty string would say that the source is not there.
                let source = file.source.as_deref().map(|source| if source.is_empty() { b"\n" } else { source });
                self.line_string(source.unwrap_or_default(), strings)?;
            }
        }
        Ok(())
    }

    fn line_string<'a>(&mut self, text: &'a [u8], strings: &mut Strings<'a>) -> Result<()> {
        let offset = *strings.offsets.entry(text).or_insert_with(|| {
            strings.bytes.extend(text.iter().chain(&[0]));
            strings.bytes.len() - text.len() - 1
        });
        let section = self.asm.intern(b".debug_line_str");
        let start = Value::Deferred(self.asm.reference(section));
        let string = self.asm.binary(BinaryOp::Add, start, Value::Constant(offset as i64));
        self.asm.emit_value(string, 4, 0)
    }

    fn sequences(&mut self, section: SectionId, rows: &[Row]) -> Result<()> {
        let (mut state, mut last) = (Position::INITIAL, None);
        for row in rows {
            match *row {
                Row::At(place, position) => {
                    self.set_registers(&state, &position);
                    if last.is_none() {
                        self.bytes(&[0, 1 + self.machine.address_size, DW_LNE_SET_ADDRESS]);
                        self.address(place)?;
                    }
                    let advance = self.units(last.unwrap_or(place), place);
                    self.advance(i64::from(position.line) - i64::from(state.line), advance);
                    (state, last) = (position, Some(place));
                }
                Row::Label(place, symbol, span) => {
                    if let Some(last) = last.take() {
                        self.end_sequence(last, place);
                    }
                    state = Position::INITIAL;
                    self.define(symbol, span);
                }
            }
        }
        if let Some(last) = last {
            self.end_sequence(last, self.asm.end_of(section));
        }
        Ok(())
    }

    fn units(&self, from: Place, to: Place) -> u64 {
        self.distance(from, to) / self.machine.instruction_unit as u64
    }

    fn set_registers(&mut self, state: &Position, next: &Position) {
        let mut set = |opcode, before: u32, value: u32| {
            if before != value {
                self.bytes(&[opcode]);
                self.unsigned(value.into());
            }
        };
        set(DW_LNS_SET_FILE, state.file, next.file);
        set(DW_LNS_SET_COLUMN, state.column.into(), next.column.into());
        if next.discriminator != 0 && self.version >= 4 {
            self.bytes(&[0, 1 + (32 - next.discriminator.leading_zeros()).div_ceil(7) as u8, DW_LNE_SET_DISCRIMINATOR]);
            self.unsigned(next.discriminator.into());
        }
        if state.isa != next.isa {
            self.bytes(&[DW_LNS_SET_ISA]);
            self.unsigned(next.isa.into());
        }
        let flags = [
            (DW_LNS_NEGATE_STMT, state.is_statement != next.is_statement),
            (DW_LNS_SET_BASIC_BLOCK, next.basic_block),
            (DW_LNS_SET_PROLOGUE_END, next.prologue_end),
            (DW_LNS_SET_EPILOGUE_BEGIN, next.epilogue_begin),
        ];
        self.data().extend(flags.into_iter().filter_map(|(opcode, is_set)| is_set.then_some(opcode)));
    }

    /// Advances the line and the address, and appends a row.
    fn advance(&mut self, mut lines: i64, units: u64) {
        let is_far = !(LINE_BASE..LINE_BASE + LINE_RANGE as i64).contains(&lines);
        if is_far {
            self.bytes(&[DW_LNS_ADVANCE_LINE]);
            self.signed(std::mem::take(&mut lines));
        }
        let special = |units: u64| {
            u8::try_from(units.checked_mul(LINE_RANGE)?.checked_add((lines - LINE_BASE) as u64 + OPCODE_BASE)?).ok()
        };
        if lines == 0 && units == 0 {
            self.bytes(&[DW_LNS_COPY]);
        } else if let Some(opcode) = special(units) {
            self.bytes(&[opcode]);
        } else if let Some(opcode) = units.checked_sub(CONSTANT_ADVANCE).and_then(special) {
            self.bytes(&[DW_LNS_CONST_ADD_PC, opcode]);
        } else {
            self.bytes(&[DW_LNS_ADVANCE_PC]);
            self.unsigned(units);
            self.bytes(&[special(0).filter(|_| !is_far).unwrap_or(DW_LNS_COPY)]);
        }
    }

    fn end_sequence(&mut self, last: Place, end: Place) {
        match self.units(last, end) {
            0 => {}
            CONSTANT_ADVANCE => self.bytes(&[DW_LNS_CONST_ADD_PC]),
            units => {
                self.bytes(&[DW_LNS_ADVANCE_PC]);
                self.unsigned(units);
            }
        }
        self.bytes(&[0, 1, DW_LNE_END_SEQUENCE]);
    }
}
