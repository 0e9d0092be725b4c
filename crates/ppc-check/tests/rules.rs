#[path = "../../ppc/tests/common/mod.rs"]
mod common;

use objsmith_obj::xcoff::Object;
use objsmith_ppc_check::check;

use crate::common::{PROGRAM, assemble};

/// The names of the findings in a source's object, after `damage`.
fn findings(source: &str, damage: impl FnOnce(&mut Object)) -> Vec<&'static str> {
    let file = assemble(source, true);
    let mut object = Object::parse(&file).unwrap();
    damage(&mut object);
    check(&object, file.len()).unwrap().iter().map(|finding| finding.rule.name).collect()
}

#[test]
fn a_sound_object_has_no_finding() {
    assert_eq!(findings(PROGRAM, |_| {}), [""; 0]);
}

#[test]
fn a_ref_at_the_end_of_its_section() {
    assert_eq!(
        findings("blr\n.ref x", |object| object.sections[0].relocations[0].address = 4),
        ["relocation-outside-section"]
    );
}

#[test]
fn a_relocation_against_the_file_symbol() {
    assert_eq!(findings(".long x", |object| object.sections[0].relocations[0].symbol = 0), ["relocation-target"]);
}

#[test]
fn relocations_out_of_order() {
    assert_eq!(findings(".long x, y", |object| object.sections[0].relocations.reverse()), ["relocations-unsorted"]);
}

#[test]
fn a_low_half_with_an_offset() {
    assert_eq!(findings(PROGRAM, |object| object.sections[0].data.to_mut()[15] += 4), ["toc-low-offset"]);
}

#[test]
fn a_call_with_no_room_for_the_toc_reload() {
    assert_eq!(findings("bl .f\nblr", |_| {}), ["call-without-nop"]);
    assert_eq!(findings("bl .f\nld 2, 40(1)\n.extern .g, hidden\nbl .g\nblr", |_| {}), [""; 0]);
}

#[test]
fn a_branch_too_far() {
    let move_away = |object: &mut Object| object.symbols.last_mut().unwrap().value = 1 << 25;
    assert_eq!(findings("b far[PR]\n.csect far[PR]\nblr", move_away), ["branch-out-of-reach"]);
}

#[test]
fn a_toc_beyond_64_kib() {
    let source =
        |count| (0..count).map(|n| format!(".csect\nld 3, t{n}[TC](2)\n.toc\n.tc t{n}[TC], 0\n")).collect::<String>();
    assert_eq!(findings(&source(8192), |_| {}), [""; 0]);
    assert_eq!(findings(&source(8193), |_| {}), ["toc-overflow"]);
}

#[test]
fn no_section_for_csects() {
    assert_eq!(findings(".dwsect 0x60000\n.byte 0", |object| drop(object.sections.remove(0))), ["no-text-data-or-bss"]);
}

#[test]
fn a_call_too_far_is_the_linkers_to_patch() {
    let move_away = |object: &mut Object| object.symbols.last_mut().unwrap().value = 1 << 25;
    assert_eq!(findings("bl far[PR]\nnop\n.csect far[PR]\nblr", move_away), [""; 0]);
}
