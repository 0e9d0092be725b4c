//! The name by which source calls each symbol. One that the syntax cannot spell, or that is taken, is renamed.

use std::collections::HashSet;

use objsmith_base::Syntax;
use objsmith_base::text::push_unsigned;
use objsmith_obj::names::RepeatedNames;
use objsmith_obj::xcoff::consts::*;
use objsmith_obj::xcoff::{MappingClass, Object};
use objsmith_ppc::LABEL_PREFIX;

const RENAMED_PREFIX: &[u8] = b"_Renamed..";

#[derive(Clone, Default)]
pub(crate) struct Name {
    /// With its class, unless it is a label.
    pub text: Vec<u8>,
    pub renamed: bool,
}

pub(crate) struct Names {
    /// By position in the symbol table.
    pub all: Vec<Name>,
    pub repeated: RepeatedNames,
}

impl Names {
    pub fn new(object: &Object, file_size: usize) -> Names {
        let mut names = vec![Name::default(); object.symbol_table().len()];
        let mut taken: HashSet<Vec<u8>> = DWARF_SECTIONS.iter().map(|name| name.as_bytes().to_vec()).collect();
        for (position, symbol) in object.indexed_symbols() {
            let Some(csect) = symbol.csect() else {
                let kind = object.section_of(symbol).and_then(|section| crate::units::dwarf_kind(section.flags));
                names[position as usize].text = kind.map_or("", |kind| DWARF_SECTIONS[kind]).into();
                continue;
            };
            let class = if csect.symbol_type == XTY_LD { String::new() } else { format!("[{}]", csect.class) };
            let own = &symbol.name[..];
            let is_spellable = Syntax::AIX.is_plain_name(own)
                && !own.iter().any(|byte| b"[]{}".contains(byte))
                && !own.starts_with(LABEL_PREFIX)
                && !own.starts_with(RENAMED_PREFIX);
            let mut stem = match own {
                _ if csect.class == MappingClass::TC0 && csect.symbol_type == XTY_SD => b"TOC".to_vec(),
                [] => b"..text..".to_vec(),
                _ if is_spellable => own.to_vec(),
                _ => Vec::new(),
            };
            if stem.is_empty() || !taken.insert([&stem, class.as_bytes()].concat()) {
                stem = RENAMED_PREFIX.to_vec();
                push_unsigned(&mut stem, position.into());
                stem.push(b'.');
                stem.extend(own.iter().map(|&byte| if byte.is_ascii_alphanumeric() { byte } else { b'_' }));
            }
            names[position as usize] = Name { renamed: stem != own, text: [&stem, class.as_bytes()].concat() };
        }
        Names { all: names, repeated: RepeatedNames::for_file(file_size) }
    }

    /// A symbol's name, for one more use in the text.
    pub fn of(&self, position: u32) -> &[u8] {
        self.repeated.repeat(&self.all[position as usize].text)
    }
}

/// Writes a name from the file as a string. Bytes that are not printable ASCII become numbers, and so stay data.
pub(crate) fn push_text(out: &mut Vec<u8>, text: &[u8]) {
    let plain = text.iter().all(is_printable);
    out.extend_from_slice(if plain { b"" } else { b"(" });
    push_pieces(out, text);
    out.extend_from_slice(if plain { b"" } else { b")" });
}

pub(crate) fn is_printable(byte: &u8) -> bool {
    (b' '..=b'~').contains(byte)
}

/// Writes bytes as a list of strings and numbers.
pub(crate) fn push_pieces(out: &mut Vec<u8>, text: &[u8]) {
    out.extend_from_slice(if text.is_empty() { b"\"\"" } else { b"" });
    for (index, run) in text.chunk_by(|a, b| is_printable(a) && is_printable(b)).enumerate() {
        out.extend_from_slice(if index == 0 { b"" } else { b", " });
        if is_printable(&run[0]) {
            out.push(b'"');
            run.iter().for_each(|&byte| out.extend(std::iter::repeat_n(byte, 1 + usize::from(byte == b'"'))));
            out.push(b'"');
        } else {
            push_unsigned(out, run[0].into());
        }
    }
}
