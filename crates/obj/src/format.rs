//! Telling files apart by their first bytes.

use std::fmt;

use crate::{archive, bundle, elf, xcoff};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Elf,
    Xcoff,
    Archive,
    Bundle,
    Bitcode,
}

impl Format {
    /// `None` for anything else, which may be source.
    pub fn of(data: &[u8]) -> Option<Format> {
        Some(match () {
            () if data.starts_with(elf::read::MAGIC) => Format::Elf,
            () if xcoff::is_xcoff(data) => Format::Xcoff,
            () if archive::is_archive(data) => Format::Archive,
            // A bundle's magic is text, with which a label could start. Its counts hold zeros, as no source does.
            () if bundle::is_bundle(data) && data.iter().take(64).any(|&byte| byte == 0) => Format::Bundle,
            () if data.starts_with(b"BC\xc0\xde") => Format::Bitcode,
            () => return None,
        })
    }
}

/// What a file is, as a message says it.
impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Format::Elf => "an ELF file",
            Format::Xcoff => "an XCOFF object for AIX",
            Format::Archive => "an archive",
            Format::Bundle => "an offload bundle",
            Format::Bitcode => "LLVM bitcode",
        })
    }
}
