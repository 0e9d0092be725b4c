use fastrand::Rng;
use objsmith_amdgpu_isa::{Inst, instructions};

use crate::{isa, parse, text};

const TARGETS: &str = "gfx600 gfx700 gfx803 gfx900 gfx908 gfx90a gfx950 gfx1010 gfx1030/wave64 gfx1100 gfx1150 gfx1200 \
    gfx1200/true16 gfx1251/true16";

/// Each form with random bits in and around its fields. Whatever is printed as exact must assemble to those bits.
#[test]
fn exact_text_assembles_to_the_same_bytes() {
    let mut rng = Rng::with_seed(1);
    let (mut inst, mut scratch) = (Inst::default(), Inst::default());
    for target in TARGETS.split(' ') {
        let isa = isa(target);
        let (entries, mut printed) = (instructions(&isa), 0);
        for entry in entries.iter().chain(&entries) {
            let mut noise = || rng.u8(..) & rng.u8(..);
            let mut code: Vec<u8> =
                entry.template.iter().zip(&entry.mask).map(|(fixed, mask)| fixed ^ noise() & !mask).collect();
            code.resize_with(Inst::LONGEST, noise);
            let mut line = Vec::new();
            if isa.decode(&code, &mut inst) && isa.print_exact(&inst, &mut scratch, &(), &mut line) {
                let line = String::from_utf8(line).unwrap();
                assert_eq!(
                    parse(&isa, &line).map(|again| again.bytes().to_vec()).as_deref(),
                    Ok(inst.bytes()),
                    "{target}: {line}"
                );
                printed += 1;
            }
        }
        assert!(printed > entries.len() / 4, "{target}: only {printed} instructions were printed");
    }
}

#[test]
fn three_trap_registers_decode_but_have_no_exact_text() {
    let isa = isa("gfx1250");
    let mut code = parse(&isa, "s_load_b96 s[4:6], s[0:1], 0").unwrap().bytes().to_vec();
    // The result's field starts at bit 6, and ttmp4 is 112.
    let word = u32::from_le_bytes(code[..4].try_into().unwrap()) & !(0x7f << 6) | 112 << 6;
    code[..4].copy_from_slice(&word.to_le_bytes());
    let mut inst = Inst::default();
    assert!(isa.decode(&code, &mut inst));
    assert!(!isa.print_exact(&inst, &mut Inst::default(), &(), &mut Vec::new()));
}

#[test]
fn a_run_of_trap_registers_is_aligned_and_a_power_of_two_long() {
    for (target, count) in [("gfx803", 12), ("gfx942", 16)] {
        for (first, (mnemonic, length)) in (0..17).flat_map(|first| LOADS.map(|load| (first, load))) {
            let line = format!("{mnemonic} ttmp[{first}:{}], s[0:1], 0", first + length - 1);
            assert_eq!(
                parse(&isa(target), &line).is_ok(),
                first % length.min(4) == 0 && first + length <= count,
                "{line}"
            );
        }
    }
    const LOADS: [(&str, u32); 4] =
        [("s_load_dword", 1), ("s_load_dwordx2", 2), ("s_load_dwordx4", 4), ("s_load_dwordx8", 8)];
    assert!(parse(&isa("gfx1201"), "s_load_b96 ttmp[4:6], s[0:1], 0").is_err());
}

/// A decoded instruction never reaches past its input, and neither its text nor a damaged copy of that panics.
#[test]
fn any_bytes_and_any_text_are_survived() {
    let mut rng = Rng::with_seed(2);
    let mut inst = Inst::default();
    for isa in TARGETS.split(' ').map(isa) {
        for _ in 0..4000 {
            let code: Vec<u8> = (0..rng.usize(..=Inst::LONGEST)).map(|_| rng.u8(..)).collect();
            let Some(length) = isa.decode_like_llvm(&code, &mut inst) else { continue };
            assert!(length <= code.len());
            let mut line = text(&isa, &inst).into_bytes();
            let (mnemonic, place) = (inst.mnemonic().len(), rng.usize(..line.len()));
            if place > mnemonic + 8 {
                line[place] = *rng.choice(b"0159 ,:[]|-.xvsh").unwrap();
                // `parse` checks that the quick scanner and the general parser agree.
                _ = parse(&isa, &String::from_utf8(line).unwrap());
            }
        }
    }
}
