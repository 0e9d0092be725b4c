//! The AMDGPU generator. `crates/amdgpu-isa/description/README.md` explains the language that it reads.

mod description;
mod index;
mod instructions;
mod layout;
mod signature;
mod tables;
mod targets;
mod valu;

use crate::description::{File, Result};

/// Validates the description in `files`, and returns its tables as Rust source.
pub fn generate(files: &[File]) -> Result<String> {
    let description = description::Description::read(files)?;
    let instructions = instructions::Instructions::expand(&description)?;
    index::reject_overlaps(&description, &instructions)?;
    tables::emit(&description, &instructions)
}

#[cfg(test)]
mod tests {
    use super::*;

    const START: &str = "node old\nnode new old\nprocessor p1 0x20 1.0.0 old\nclass sreg sgpr\ntype b32 bits32 1\n";

    fn fault(text: &str) -> String {
        generate(&[File::new("t.isa", format!("{START}{text}"))]).unwrap_err().0
    }

    #[test]
    fn a_layout_accounts_for_each_bit_once() {
        assert_eq!(fault("layout A old 32 31-8=1 op:6-0"), "t.isa:6: no field holds bit 7");
        assert_eq!(fault("layout A old 32 31-8=1 op:8-0"), "t.isa:6: `op:8-0` overlaps another field");
    }

    #[test]
    fn an_opcode_fits_its_field_and_is_used_once() {
        let form = "layout A old 32 31-8=1 op:7-0\nform A\n";
        assert_eq!(fault(&format!("{form}  a old=0x100")), "t.isa:8: 0x100 does not fit the opcode field");
        assert_eq!(fault(&format!("{form}  a old=1\n  b new=1")), "t.isa:9: b has the same bits as a on new");
    }

    #[test]
    fn a_form_names_only_what_exists() {
        let layout = "layout A old 32 31-16=1 op:15-8 dst:7-0\n";
        assert_eq!(fault(&format!("{layout}form A src:sreg.b32\n  a old=1")), "t.isa:7: the layout has no field `src`");
        assert_eq!(fault(&format!("{layout}form A\n  a newer=1")), "t.isa:8: `newer` is not a node");
    }
}
