use objsmith_amdgpu_isa::Inst;

use crate::{bytes, isa, parse, text};

/// Each row of `encodings.txt` assembles to its words, and those decode to its printed text.
#[test]
fn instructions_have_their_known_words() {
    for row in include_str!("encodings.txt").lines().filter(|row| !row.starts_with('#')) {
        let columns: Vec<&str> = row.split('\t').collect();
        let (isa, words, written) = (isa(columns[0]), bytes(columns[1]), columns[2]);
        let printed = columns.get(3).unwrap_or(&written);
        let inst = parse(&isa, written).unwrap_or_else(|error| panic!("{row}: {error}"));
        assert_eq!((inst.bytes(), text(&isa, &inst).as_str()), (&words[..], *printed), "{row}");
        let mut decoded = Inst::default();
        assert!(isa.decode(&words, &mut decoded), "{row}");
        assert_eq!((decoded.bytes(), text(&isa, &decoded).as_str()), (&words[..], *printed), "{row}");
    }
}

#[test]
fn ignored_bits_survive_in_exact_text() {
    let exact = |target: &str, words: &str, filler: u16| {
        let (mut isa, mut inst, mut out) = (isa(target), Inst::default(), Vec::new());
        isa.unused_source = filler;
        assert!(isa.decode(&bytes(words), &mut inst));
        isa.print_exact(&inst, &mut Inst::default(), &(), &mut out).then(|| String::from_utf8(out).unwrap())
    };
    assert_eq!(exact("gfx1030", "d5030001 02020702", 0).unwrap(), "v_add_f32_e64 v1, v2, v3 flip:[0,0x2000000]");
    assert_eq!(exact("gfx1030", "d5030001 02020702", 0x80).unwrap(), "v_add_f32_e64 v1, v2, v3");
    assert_eq!(exact("gfx1030", "640406ff 77774a00", 0).unwrap(), "v_add_f16_e32 v2, 0x4a00, v3 flip:[0,0x77770000]");
    assert_eq!(exact("gfx1250", "be8001ff 80000000", 0).unwrap(), "s_mov_b64 s[0:1], lit32(0x80000000)");
    // LLVM prints this line too, but does not read it.
    assert_eq!(
        exact("gfx1151", "cc1a4001 1801f0e9 42ae7905", 0).unwrap(),
        "v_dot2_f32_bf16_e64_dpp v1, v5, 0.15915494, s0 dpp8:[1,7,1,7,2,5,0,2]"
    );
    // Two scalar sources break gfx9's rule, so no text assembles to this.
    assert_eq!(exact("gfx900", "d1010001 00000602", 0), None);
}

#[test]
fn a_value_that_is_cut_is_reported() {
    let gfx900 = isa("gfx900");
    for (line, pos) in [("s_nop 70000", 6), ("buffer_load_dword v0, off, s[0:3], 0 offset:4096", 37)] {
        assert_eq!(parse(&gfx900, line).unwrap().truncated(), Some(pos));
    }
    assert_eq!(parse(&gfx900, "buffer_load_dword v0, off, s[0:3], 0 offset:4095").unwrap().truncated(), None);
}
