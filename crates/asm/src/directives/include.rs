//! `.include` and `.incbin`.

use std::collections::BTreeMap;

use objsmith_base::text::{push_string, quoted};
use objsmith_base::{Cursor, Error, Expressions, Result};

use crate::statement::Flow;
use crate::{Assembler, SourceFile, Target};

/// What opening a file counts for against the limit on expansion, so that empty files are bounded too.
const INCLUDE_COST: u64 = 1024;

/// The files that have been read, by their includer and name. One that is included again is not read again.
#[derive(Default)]
pub(crate) struct Includes(BTreeMap<(String, Vec<u8>), usize>);

impl Assembler {
    fn read_file(&self, name: &[u8], limit: u64, pos: usize) -> Result<SourceFile> {
        let cannot = |why: &dyn std::fmt::Display| Error::new(pos, format!("cannot read {}: {why}", quoted(name)));
        let resolver = self.options.resolver.as_ref().ok_or_else(|| cannot(&"this run has no access to files"))?;
        let path = str::from_utf8(name).map_err(|_| cannot(&"its name is not UTF-8"))?;
        resolver.read(path, self.sources.file_name(), limit).map_err(|why| cannot(&why))
    }

    pub(super) fn include(&mut self, target: &mut impl Target, cursor: &mut Cursor) -> Result<()> {
        let file = self.open_include(cursor)?;
        let text = self.sources.enter_file(file);
        let counted = self.count_expansion(text.len() as u64 + INCLUDE_COST);
        if counted.is_ok() {
            self.run(target, &text, 0..text.len());
        }
        self.sources.leave();
        if counted.is_err() && self.flow == Flow::Abort {
            return self.count_expansion(0);
        }
        Ok(())
    }

    fn open_include(&mut self, cursor: &mut Cursor) -> Result<usize> {
        let pos = cursor.next_pos();
        let key = (self.sources.file_name().to_owned(), cursor.string()?);
        cursor.expect_end_of_statement()?;
        let limits = self.options.limits;
        if self.sources.include_depth >= limits.include_depth {
            return Err(self.past_limit("the nesting of includes", limits.include_depth, "levels", "include-depth"));
        } else if let Some(&file) = self.includes.0.get(&key) {
            return Ok(file);
        }
        let source = self.read_file(&key.1, limits.expansion, pos)?;
        let text = crate::source::as_text(source.bytes);
        let text = text.map_err(|why| Error::new(pos, format!("cannot read {}: {why}", quoted(&key.1))))?;
        let file = self.sources.add_file(&source.name, text);
        self.includes.0.insert(key, file);
        Ok(file)
    }
}

/// `.incbin "file"[, skip[, count]]`
pub(super) fn incbin(asm: &mut Assembler, cursor: &mut Cursor) -> Result<()> {
    let pos = cursor.next_pos();
    let name = cursor.string()?;
    let (mut skip, mut count) = (0, None);
    if cursor.eat(b',') {
        if cursor.skip_blanks() != b',' {
            skip = asm.absolute(cursor)?;
        }
        if cursor.eat(b',') {
            count = Some(asm.absolute(cursor)?);
        }
    }
    cursor.expect_end_of_statement()?;
    let skip = u64::try_from(skip).map_err(|_| Error::new(pos, "the number of bytes to skip is negative"))?;
    let Ok(count) = count.map_or(Ok(u64::MAX), u64::try_from) else {
        asm.warn(pos, "a negative count includes nothing");
        return Ok(());
    };
    let wanted = skip.saturating_add(count).min(asm.options.limits.output);
    let file = asm.read_file(&name, wanted, pos)?;
    asm.count_expansion(INCLUDE_COST + skip.min(wanted))?;
    let bytes = usize::try_from(skip).ok().and_then(|skip| file.bytes.get(skip..));
    let bytes = bytes.ok_or_else(|| Error::new(pos, format!("cannot skip {skip} bytes of {}", file.bytes.len())))?;
    let bytes = &bytes[..bytes.len().min(count.try_into().unwrap_or(usize::MAX))];
    asm.reserve(bytes.len() as u64)?;
    asm.emit_bytes(bytes);
    asm.list(|_, out| {
        out.extend(b"\t.ascii\t");
        push_string(out, bytes);
        out.push(b'\n');
    });
    Ok(())
}
