//! Little-endian ELF, in both classes.

mod addresses;
pub mod consts;
pub mod dynamic;
pub mod flat;
pub mod note;
pub mod object;
pub mod read;
mod records;
pub mod reloc;
pub mod write;

pub use addresses::LoadedSections;
pub use note::Note;
pub use read::{File, Header, Relocation, Section, Segment, Symbol, is_preemptible};
pub use records::Records;
pub use reloc::RelocKind;
