//! `.file` and `.loc`.

use objsmith_base::text::quoted;
use objsmith_base::{Cursor, Error, Expressions, Number, Result};

use super::lines::{File, Position, Row, Table};
use crate::directives::Handler;
use crate::{Assembler, directive_table};

directive_table!(pub(in crate::elf) Handler {
    b".file" => file,
    b".loc" => location,
    b".loc_label" => label,
    // CodeView's tables have no place in ELF, and these leave nothing in the object.
    b".cv_file" | b".cv_func_id" | b".cv_inline_site_id" | b".cv_loc" => |_, cursor| {
        cursor.seek_end_of_statement();
        Ok(())
    },
    b".line" => |_, cursor| optional_number(cursor).map(drop),
});

#[inline(always)]
fn optional_number(cursor: &mut Cursor) -> Result<Option<u32>> {
    if !cursor.skip_blanks().is_ascii_digit() {
        return Ok(None);
    }
    let start = cursor.pos;
    match cursor.number()? {
        Number::Integer(number) if number <= u32::MAX.into() => Ok(Some(number as u32)),
        _ => Err(Error::new(start, "expected an integer of up to 32 bits")),
    }
}

/// `.file "name"`, which changes nothing, or `.file number ["directory"] "name" [md5 checksum] [source "text"]`
fn file(asm: &mut Assembler, cursor: &mut Cursor) -> Result<()> {
    let number = optional_number(cursor)?;
    let (mut directory, mut file) = (Vec::new(), File { name: cursor.string()?, ..File::default() });
    let Some(number) = number else { return Ok(()) };
    if cursor.skip_blanks() == b'"' {
        directory = std::mem::replace(&mut file.name, cursor.string()?);
    }
    while !cursor.at_end_of_statement() {
        if cursor.eat_word(b"md5") {
            let start = cursor.next_pos();
            file.md5 = Some(match cursor.number() {
                Ok(Number::Integer(checksum)) => u128::from(checksum).to_be_bytes(),
                Ok(Number::Wide(checksum)) => checksum.to_be_bytes(),
                _ => return Err(Error::new(start, "expected a checksum of 128 bits")),
            });
        } else if cursor.eat_word(b"source") {
            file.source = Some(cursor.string()?);
        } else {
            return Err(cursor.expected("'md5', 'source' or the end of the statement"));
        }
    }
    let (span, dwarf) = (asm.statement_span(), &mut asm.elf.dwarf);
    // A source that describes itself gets no second description from `-g`.
    if dwarf.source.take().is_some() {
        dwarf.lines.forget_files();
    }
    let is_mixed = |table: &Table| table.some_have_md5 && table.some_lack_md5;
    let was_mixed = is_mixed(&dwarf.lines);
    if number == 0 {
        dwarf.version = dwarf.version.max(5);
        dwarf.lines.set_root(directory, file);
    } else if dwarf.lines.files.contains_key(&number) {
        return Err(asm.statement_error(format!("the file number {number} is already taken")));
    } else {
        dwarf.lines.add_file(number, &directory, file, dwarf.version, span);
    }
    if !was_mixed && is_mixed(&dwarf.lines) {
        asm.warn(asm.statement_pos(), "some files have a checksum and some have none, so none is written");
    }
    Ok(())
}

/// `.loc file [line [column]] [options]`
fn location(asm: &mut Assembler, cursor: &mut Cursor) -> Result<()> {
    let start = cursor.next_pos();
    let file = optional_number(cursor)?.ok_or_else(|| cursor.expected("a file's number"))?;
    let dwarf = &asm.elf.dwarf;
    if !((file == 0 && dwarf.version >= 5) || dwarf.lines.files.contains_key(&file)) {
        return Err(Error::new(start, format!("no '.file' directive before this line has the number {file}")));
    }
    let mut position = Position {
        file,
        line: optional_number(cursor)?.unwrap_or(0),
        column: optional_number(cursor)?.unwrap_or(0) as u16,
        is_statement: dwarf.lines.latest.is_none_or(|latest| latest.is_statement),
        ..Position::INITIAL
    };
    cursor.skip_indent();
    while !cursor.at_end_of_statement() {
        let start = cursor.pos;
        let mut number = |cursor: &mut Cursor, most: i64| match asm.absolute(cursor)? {
            value if (0..=most).contains(&value) => Ok(value),
            value => Err(Error::new(start, format!("{value} is out of range: expected 0 to {most}"))),
        };
        match cursor.identifier().ok_or_else(|| cursor.expected("an option such as 'is_stmt'"))? {
            b"basic_block" => position.basic_block = true,
            b"prologue_end" => position.prologue_end = true,
            b"epilogue_begin" => position.epilogue_begin = true,
            b"is_stmt" => position.is_statement = number(cursor, 1)? == 1,
            b"isa" => position.isa = number(cursor, i32::MAX.into())? as u8,
            b"discriminator" => position.discriminator = number(cursor, u32::MAX.into())? as u32,
            other => {
                let known = ["basic_block", "prologue_end", "epilogue_begin", "is_stmt", "isa", "discriminator"];
                return Err(Error::new(start, format!("unknown option {}", quoted(other))).suggesting(other, known));
            }
        }
        cursor.skip_indent();
    }
    asm.place_pending_line();
    let table = &mut asm.elf.dwarf.lines;
    (table.latest, table.is_pending, asm.watch_instructions) = (Some(position), true, true);
    Ok(())
}

/// `.loc_label name`
fn label(asm: &mut Assembler, cursor: &mut Cursor) -> Result<()> {
    let symbol = asm.parse_symbol(cursor)?;
    let (section, row) = (asm.current_section(), Row::Label(asm.here(), symbol, asm.statement_span()));
    asm.elf.dwarf.lines.add_row(section, row);
    Ok(())
}
