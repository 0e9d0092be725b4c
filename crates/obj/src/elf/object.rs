//! A relocatable ELF object as an assembler makes it. The writer adds the tables and chooses every index and offset.

use std::ops::Range;

/// What the file header says of the target.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Identity {
    /// ELF64, not ELF32.
    pub wide: bool,
    pub os_abi: u8,
    pub abi_version: u8,
    pub machine: u16,
    pub flags: u32,
    /// RELA records, not REL.
    pub explicit_addends: bool,
}

#[derive(Clone, Debug)]
pub struct Object {
    pub identity: Identity,
    pub sections: Vec<Section>,
    /// The writer puts the local ones first, and otherwise keeps this order.
    pub symbols: Vec<Symbol>,
    /// Holds the names of the symbols and the sections.
    pub names: Vec<u8>,
    pub groups: Vec<Group>,
    /// The symbols of `.llvm_addrsig`, if the object has that table.
    pub significant_addresses: Option<Vec<u32>>,
}

#[derive(Clone, Debug, Default)]
pub struct Section {
    /// In [`Object::names`].
    pub name: Range<u32>,
    pub kind: u32,
    pub flags: u64,
    pub align: u64,
    pub entry_size: u64,
    /// The section that `SHF_LINK_ORDER` refers to.
    pub follows: Option<u32>,
    pub group: Option<u32>,
    /// Empty for `SHT_NOBITS`.
    pub data: Vec<u8>,
    pub size: u64,
    pub relocations: Vec<Relocation>,
}

#[derive(Clone, Copy, Debug)]
pub struct Relocation {
    pub offset: u64,
    pub kind: u32,
    pub symbol: Option<u32>,
    pub addend: i64,
}

/// Where a symbol is defined.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Home {
    /// `SHN_UNDEF`, `SHN_ABS` and their kin.
    Special(u16),
    Section(u32),
    /// The signature of a group, if nothing else defines it.
    Group(u32),
}

#[derive(Clone, Debug)]
pub struct Symbol {
    /// In [`Object::names`].
    pub name: Range<u32>,
    pub binding: u8,
    pub kind: u8,
    pub other: u8,
    pub home: Home,
    pub value: u64,
    pub size: u64,
}

#[derive(Clone, Copy, Debug)]
pub struct Group {
    pub signature: u32,
    pub flags: u32,
}
