use crate::{bytes, errors, gfx942, line_and_column};

const NOP: [u8; 4] = [0, 0, 0x80, 0xbf];

#[test]
fn operators_have_gnu_precedence_and_a_true_comparison_is_all_ones() {
    assert_eq!(bytes(".byte 1+2<<3, 1|2+3, 2>1, 2&&3, -8>>61"), [17, 6, 0xff, 1, 7]);
}

#[test]
fn random_expressions_have_the_same_value_however_they_are_spaced_and_whenever_their_symbols_are_set() {
    fn expression(rng: &mut fastrand::Rng, depth: u32) -> String {
        const OPERATORS: &str = "|| && == != <> < <= > >= + - | ! ^ & * << >>";
        let operand = |rng: &mut fastrand::Rng| match rng.u8(..if depth == 0 { 4 } else { 6 }) {
            0 => rng.u8(..).to_string(),
            1 => format!("{:#x}", rng.u64(..) >> rng.u8(..64)),
            2 => (rng.u64(..) >> rng.u8(..64)).to_string(),
            3 => format!("{}k", rng.choice(["", "-", "~", "!", "-~"]).unwrap()),
            _ => format!("( {} )", expression(rng, depth - 1)),
        };
        let operators: Vec<&str> = OPERATORS.split(' ').collect();
        (0..rng.u8(..7)).fold(operand(rng), |text, _| {
            format!("{text} {} {}", operators[rng.usize(..operators.len())], operand(rng))
        })
    }
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..300 {
        let text = expression(&mut rng, 2);
        let value = bytes(&format!("k = 5\n.quad {text}"));
        assert_eq!(value, bytes(&format!("k = 5\n.quad {}", text.replace(' ', "\t"))), "{text}");
        assert_eq!(value, bytes(&format!("v = {text}\nk = 5\n.quad v")), "{text}");
    }
}

#[test]
fn an_expression_keeps_the_value_that_a_symbol_had_when_it_was_written() {
    assert_eq!(bytes(".space later\nlater = 2\nlater = 5\n.byte later"), [0, 0, 5]);
}

#[test]
fn code_is_padded_with_zeros_to_a_word_and_then_with_nops() {
    assert_eq!(bytes(".byte 1\n.p2align 3"), [[1, 0, 0, 0], NOP].concat());
}

#[test]
fn a_comment_between_arguments_is_a_blank() {
    assert_eq!(bytes(".macro m a, b=9, c=9\n.byte \\a, \\b, \\c\n.endm\nm 1 /* x */ 2"), [1, 2, 9]);
}

#[test]
fn the_older_altmacro_rule_leaves_bare_names_alone() {
    let source = "n = 1\n.altmacro\n.macro m n\n.byte n, \\n\n.endm\nm %n+1";
    assert_eq!(bytes(source), [2, 2]);
    assert_eq!(objsmith::encode(source, &gfx942().old_altmacro(true)).unwrap(), [1, 2]);
}

#[test]
fn a_condition_may_close_in_the_file_that_includes_its_start() {
    let options = gfx942().include("open.inc", ".if 0\n.byte 1");
    assert_eq!(objsmith::encode(".include \"open.inc\"\n.byte 2\n.else\n.byte 3\n.endif", &options).unwrap(), [3]);
}

#[test]
fn files_as_people_save_them_give_the_same_object() {
    let source = crate::example();
    let object = |source: &[u8]| objsmith::assemble(source, &gfx942()).unwrap().bytes;
    let variants = [
        format!("\u{feff}{source}").into_bytes(),
        source.replace('\n', "\r\n").into_bytes(),
        source.replace("\n  s_", "\n\ts_").replace(", v", ",\tv").into_bytes(),
        source.replace('\n', "  \n").into_bytes(),
        source.trim_end().into(),
        [b"; gr\xf6\xdfe\n", source.as_bytes()].concat(),
    ];
    for variant in variants {
        assert_eq!(object(&variant), object(source.as_bytes()));
    }
    let options = gfx942().include("saved.inc", "\u{feff}.macro m\r\n.byte 1\r\n.endm\r\n");
    assert_eq!(objsmith::encode(".include \"saved.inc\"\nm", &options).unwrap(), [1]);
}

#[test]
fn utf_16_is_named_as_the_cause() {
    let wide = |mark: &str| format!("{mark}s_nop 0\n").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<u8>>();
    for source in [wide("\u{feff}"), wide("")] {
        assert!(errors(&source)[0].message.contains("UTF-16"));
        assert!(crate::errors_with(&source, &objsmith::Options::new())[0].message.contains("UTF-16"));
    }
}

#[test]
fn silently_wrong_code_is_refused_by_name_and_can_be_allowed() {
    let kinds = [
        ("late-constant", "s_mov_b32 s0, k\nk = 1"),
        ("truncated-value", ".byte k\nk = 256"),
        ("unaligned-branch", "s_branch t\n.short 0\nt:"),
        ("preprocessor-line", "#if 0\ns_nop 0\n#endif"),
        ("wide-relocation", ".long x@abs64"),
        ("reloc-outside-section", ".long 0\n.reloc 2, R_AMDGPU_ABS32, x"),
    ];
    for (name, source) in kinds {
        assert_eq!(errors(source)[0].name, Some(name));
        assert!(objsmith::assemble(source, &gfx942().allow(name)).is_ok(), "{name}");
    }
    let without_addends = gfx942().triple("amdgcn-amd-amdpal");
    let lost = crate::errors_with(".long 0\n.reloc 0, R_AMDGPU_ABS32, x+4", &without_addends);
    assert_eq!(lost[0].name, Some("reloc-addend-lost"));
}

#[test]
fn a_word_in_hexadecimal_ends_only_where_its_digits_do() {
    let quads = |values: [u64; 4]| values.map(u64::to_le_bytes).concat();
    let source = ".quad 0x89abCDef,0x0000000012, 0x1234567+1, 0x00000010U\n";
    assert_eq!(bytes(source), quads([0x89ab_cdef, 0x12, 0x123_4568, 0x10]));
    assert_eq!(errors(".short 0x00010000\n.long 0x1234567g\n").len(), 2);
}

#[test]
fn a_preprocessor_s_line_is_a_comment_only_in_its_output() {
    assert_eq!(crate::line_and_column(&errors("# if it fits\n  #define N 1\n")[0]), (2, 3));
    assert_eq!(bytes("# 1 \"a.S\"\n#define N 1\n.byte 1"), [1]);
    assert_eq!(bytes(".if 0\n#include <a.h>\n.endif\n/*\n#if 0\n*/\n.byte 1"), [1]);
}

#[test]
fn lines_of_one_number_give_their_bytes_whatever_stands_between_them() {
    let mut rng = fastrand::Rng::with_seed(3);
    let (mut source, mut expected) = (String::new(), Vec::new());
    for _ in 0..2000 {
        let (name, width) = rng.choice([(".byte", 1), (".short", 2), (".long", 4), (".quad", 8)]).unwrap();
        let value = rng.u64(..) >> (64 - rng.u32(1..=8 * width));
        let number = rng.choice([format!("{value}"), format!("{value:#x}"), format!("0{value:o}")]).unwrap();
        let (tail, count) = rng.choice([("", 1), ("", 1), (" /* , */ +0", 1), (", #", 2), (" ,#", 2)]).unwrap();
        let blank = rng.choice(["\t", " ", "  "]).unwrap();
        let end = rng.choice(["\n", "\n\t", "\r\n", "   ; , 1\n", " // 2\r\n", "\n ; .byte 3\n\n  "]).unwrap();
        source += &format!("{name}{blank}{number}{}{end}", tail.replace('#', &number));
        expected.extend(value.to_le_bytes()[..width as usize].repeat(count));
    }
    assert_eq!(bytes(&source), expected);
}

#[test]
fn a_line_among_numbers_keeps_its_own_meaning() {
    assert_eq!(bytes(".macro .short n\n.byte \\n+1\n.endm\n.byte 1\n.short 2\n.byte 4"), [1, 3, 4]);
    assert_eq!(bytes(".byte 1\n.byte1: .byte 2\n.long = 3\n.byte .long\n.if 0\n.byte 4\n.endif"), [1, 2, 3]);
    assert_eq!(bytes(".rept 2\n.byte 1\n.byte 2\n.endr\n.byte 3"), [1, 2, 1, 2, 3]);
    for source in [".byte 1\n.byte 2\n.byte 256\n.byte 3", ".bss\n.byte 0\n.byte 1\n.byte 0"] {
        assert_eq!(errors(source).iter().map(|error| line_and_column(error).0).collect::<Vec<_>>(), [3]);
    }
}
