//! An object as tables, which `dump` prints and `diff` compares.

pub mod contents;
mod elf;
mod table;
mod xcoff;

use objsmith_obj::{Format, ReadError};
pub use table::{Cell, Table};

/// Every table of an ELF or XCOFF file.
pub fn tables(data: &[u8]) -> Result<Vec<Table>, ReadError> {
    match Format::of(data) {
        Some(Format::Xcoff) => Ok(xcoff::tables(&objsmith_obj::xcoff::Object::parse(data)?)),
        Some(Format::Elf) => elf::tables(objsmith_obj::elf::File::parse(data)?),
        _ => Err(ReadError::new("the file header", 0, "this is not an ELF file, an XCOFF file or an offload bundle")),
    }
}
