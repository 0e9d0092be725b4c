use crate::{bytes, errors, errors_with, gfx942, line_and_column};

#[test]
fn passing_a_limit_is_one_located_error_that_names_it() {
    let cases = [
        ("macro-depth", ".macro m\nm\nm\n.endm\nm".into()),
        ("include-depth", ".include \"self.s\"".into()),
        ("expression-depth", format!(".long {}1", "(".repeat(100_000))),
        ("expression-depth", format!(".long {}1", "-".repeat(100_000))),
        ("expression-depth", format!(".long {}1", "x+".repeat(100_000))),
        ("expansion", ".rept 0x7fffffff\ns_nop 0\n.endr".into()),
        ("expansion", ".rept 1<<62\n.endr".into()),
        ("output", ".zero 1<<40".into()),
        ("output", ".long 0\n.p2align 31".into()),
        ("output", ".org 1<<40".into()),
        ("output", ".fill later, 8\nlater = 1<<62".into()),
        ("output", ".dcb.l 1<<40, x".into()),
        ("output", ".irp s, a, b, c\n.section \\s\n.p2align 30\n.endr".to_string()),
    ];
    let options = gfx942().include("self.s", ".include \"self.s\"");
    for (limit, source) in cases {
        let found = errors_with(&source, &options);
        assert_eq!(found.len(), 1, "{limit}");
        assert!(found[0].to_string().contains(&format!("--limit {limit}")), "{}", found[0]);
        assert_ne!(line_and_column(&found[0]), (0, 0), "{limit}");
    }
}

#[test]
fn padding_between_csects_counts_as_output() {
    let options = objsmith::Options::new().triple("powerpc64-ibm-aix").limit("output", 1000);
    let found = errors_with(".csect a[RW],2\n.long 0\n.csect b[RW],20\n.long 0", &options);
    assert_eq!(line_and_column(&found[0]), (3, 1));
}

#[test]
fn storage_beyond_32_bits_is_refused_at_its_line_in_xcoff32() {
    let found = errors_with("nop\n.lcomm a, 1<<33, a[BS], 2\nnop", &objsmith::Options::new().triple("powerpc-ibm-aix"));
    assert_eq!(line_and_column(&found[0]).0, 2);
}

#[test]
fn an_argument_that_doubles_is_stopped_before_it_takes_the_memory() {
    let found = errors_with(".macro m a\nm \\a\\a\\a\\a\n.endm\nm x", &gfx942().limit("expansion", 1 << 20));
    assert!(found[0].message.contains("1048576 bytes"));
}

#[test]
fn limits_can_be_raised_and_lowered() {
    let source = ".macro m n\n.if \\n\nm \\n-1\n.endif\n.endm\nm 120\n.byte 1";
    assert_eq!(errors(source).len(), 1);
    assert_eq!(objsmith::encode(source, &gfx942().limit("macro-depth", 150)).unwrap(), [1]);
    assert_eq!(errors_with(".zero 100", &gfx942().limit("output", 99)).len(), 1);
}

#[test]
fn a_repetition_cannot_make_errors_without_end() {
    assert!(errors(".rept 1000000\n.err\n.endr").len() < 1100);
}

#[test]
fn a_variable_that_is_used_many_times_is_worked_out_once() {
    let doubling: String = (1..=60).map(|level| format!("v{level} = v{0} + v{0}\n", level - 1)).collect();
    assert_eq!(bytes(&format!("{doubling}v0 = 1\n.quad v60")), (1u64 << 60).to_le_bytes());
}

#[test]
fn a_position_can_be_stepped_any_number_of_times() {
    assert_eq!(bytes("start:\np = start\n.rept 20000\np = p + 2\n.endr\n.long p - start"), 40_000u32.to_le_bytes());
}

#[test]
fn a_chain_of_branches_in_which_each_nop_causes_the_next_gets_them_all() {
    // Each branch spans 62 words and the next branch's place for a nop. The last spans 63.
    let link = |index: usize| format!("s_branch .L{}\n.fill 21, 4\n.L{index}:\n.fill 19, 4\n", index + 1);
    let source = (0..500).map(link).collect::<String>() + ".fill 23, 4\n.L500:";
    for before in ["", "1: s_branch 1b\n.subsection 1\n"] {
        let options = objsmith::Options::new().mcpu("gfx1010");
        let object = objsmith::assemble(before.to_string() + &source, &options).unwrap().bytes;
        let count = |word: u32| object.chunks(4).filter(|bytes| *bytes == word.to_le_bytes()).count();
        assert_eq!((count(0xbf82_003f), count(0xbf80_0000)), (0, 500));
    }
}

#[test]
fn a_comment_or_string_that_is_never_closed_is_searched_once() {
    for line in ["/*\n", ".ascii \\\"\n"] {
        assert_eq!(errors(line.repeat(100_000)).len(), 1);
    }
}

#[test]
fn a_large_section_of_zeros_takes_no_memory() {
    assert!(objsmith::assemble(".bss\n.zero 1<<40", &gfx942()).unwrap().bytes.len() < 1000);
}
