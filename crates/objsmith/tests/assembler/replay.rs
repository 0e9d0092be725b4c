//! A statement that has been seen before is replayed from a record. That must never show.

use fastrand::Rng;
use objsmith_amdgpu::{Amdgpu, Config, Request};
use objsmith_asm::{Assembly, Options, Replay, SourceFile};
use objsmith_ppc::{Aix, Settings};

/// Assembles for a GPU, or for AIX if `cpu` is "aix".
pub fn run(source: &str, cpu: &str, options: &Options) -> Assembly {
    // A statement is looked up only if enough text follows it.
    let source = SourceFile { name: "a.s".into(), bytes: format!("{source}{}", "\n".repeat(400)).into_bytes() };
    if cpu == "aix" {
        return Aix::new(Settings::default()).assemble(source, options);
    }
    let (triple, cpu) = cpu.split_once("--").map_or((None, cpu), |(triple, cpu)| (Some(triple.into()), cpu));
    let request = Request { triple, cpu: Some(cpu.into()), ..Request::default() };
    Amdgpu::new(Config::new(&request).unwrap()).assemble(source, options)
}

/// Whether the source assembles. The object and the messages must be the same with the memo on and off.
#[track_caller]
fn agrees_with(source: &str, cpu: &str, options: &Options) -> bool {
    let [on, off] = [Replay::Always, Replay::Never].map(|replay| {
        let assembly = run(source, cpu, &Options { replay, ..options.clone() });
        (assembly.failed, assembly.output, assembly.diagnostics.iter().map(ToString::to_string).collect::<Vec<_>>())
    });
    assert!(on == off, "{source}\non: {:?}\noff: {:?}", on.2, off.2);
    !on.0
}

#[track_caller]
fn agrees(source: &str, cpu: &str) -> bool {
    agrees_with(source, cpu, &Options::default())
}

/// Statements that a record can hold. `#` is an argument or a number, and `$` a variable.
const PLAIN: &[&str] = &[
    "s_nop 0",
    "v_mov_b32 v40, v3",
    "v_mov_b32 v[$ & 63], #",
    "s_add_u32 s[#], s1, $ * 1000",
    "v_fma_f32 v1, v[#], -v2, 1.0",
    "v_cmp_eq_u32 vcc_lo, v1, v2",
    "$ = ($ + 1) & 3",
    "$ = #",
    ".set $, $ + # & 7",
    ".if $ & 1\ns_nop 1\n.elseif #\ns_nop 2\n.else\n$ = 2\n.endif",
    ".rept $ & 3\nv_mov_b32 v[\\+ + 9], $\n.endr",
    ".irp r, 1, 2\ns_mov_b32 s\\r, $\n$ = \\r\n.endr",
];

/// Statements that change what a later one means, or that depend on more than constants.
const UNUSUAL: &[&str] = &[
    ".long .amdgcn.next_free_vgpr, .amdgcn.next_free_sgpr",
    "s_movk_i32 s0, .amdgcn.next_free_vgpr",
    ".set .amdgcn.next_free_vgpr, 0",
    ".amdgcn.next_free_sgpr = 1",
    ".byte $, 0, 0, 0",
    "1: s_branch 1b",
    "s_mov_b32 s0, later",
    ".ifdef flag\ns_nop 3\n.endif",
    "flag = 1",
    ".p2align 4",
    ".loc 1 #",
    ".section .text.other,\"ax\"",
    ".text",
    ".altmacro",
    ".noaltmacro",
    ".macro s_nop n\ns_sleep \\n\n.endm\ns_nop 0\n.purgem s_nop",
    ".objsmith_wavefront_size 64\nv_cmp_eq_u32 vcc, v1, v2\n.objsmith_wavefront_size 32",
    ".objsmith_unused_source 0x80\nv_add_f32_e64 v0, v1, v2\n.objsmith_unused_source 0\nv_add_f32_e64 v0, v1, v2",
    ".if 1\ns_nop 4\nclose",
    "open\ns_nop 5\n.endif",
    "count",
    "leave #",
];

const PRELUDE: &str = ".file 1 \"a.c\"\nx = 0\ny = 1\n\
    .macro close\ns_nop 6\n.endif\n.endm\n\
    .macro open\n.if 1\n.endm\n\
    .macro count\ns_movk_i32 s0, \\@\ns_movk_i32 s1, \\+\n.endm\n\
    .macro leave n\n.if \\n\n.exitm\n.endif\ns_nop 7\n.endm\n";

fn statements(rng: &mut Rng, count: usize, macros: usize, in_macro: bool) -> String {
    let mut text = String::new();
    for _ in 0..count {
        let line = match rng.u8(..12) {
            0 => UNUSUAL[rng.usize(..UNUSUAL.len())].into(),
            1..=5 if macros > 0 => format!("m{} #", rng.usize(..macros)),
            _ => PLAIN[rng.usize(..PLAIN.len())].to_string(),
        };
        for character in line.chars().chain(['\n']) {
            match character {
                '#' if in_macro && rng.bool() => text += "\\a",
                '#' => text.push(rng.digit(2)),
                '$' => text.push(if rng.bool() { 'x' } else { 'y' }),
                _ => text.push(character),
            }
        }
    }
    text
}

fn program(rng: &mut Rng) -> String {
    let define = |index| {
        let count = rng.usize(1..4);
        format!(".macro m{index} a\n{}.endm\n", statements(rng, count, index, true))
    };
    let macros: String = (0..4).map(define).collect();
    format!("{PRELUDE}{macros}{}count\n.long x, y, .amdgcn.next_free_vgpr\nlater:\n", statements(rng, 120, 4, false))
}

#[test]
fn random_programs_give_the_same_object_whether_or_not_they_are_replayed() {
    let programs = std::env::var("REPLAY_PROGRAMS").map_or(100, |count| count.parse().unwrap());
    let mut assembled = 0;
    for seed in 0..programs {
        let source = program(&mut Rng::with_seed(seed));
        assembled += u64::from(agrees(&source, "gfx1030"));
        agrees(&source.replace(".amdgcn.next_free_vgpr", ".kernel.vgpr_count"), "amdgcn-amd-amdpal--gfx1030");
    }
    assert!(assembled > programs / 2, "only {assembled} programs were valid");
}

#[test]
fn a_compiler_s_lines_give_the_same_outcome_however_they_are_laid_out_and_replayed() {
    const LINES: &[&str] = &[
        "s_nop #",
        "v_mov_b32_e32 v#, 0x#000",
        "global_load_dword v#, v[2:3], off offset:#",
        "s_cbranch_scc1 .Lend",
        "s_branch .Lconstant",
        "s_mov_b32 s0, off#+off#$",
        "s_add_u32 s#, s0, table@rel32@lo+#",
        "v_mov_b32 v1, off#",
        "v_add_u32 v#, off, v1",
        "s_add_u32 s#, 1, 1 + #",
        ".Lhere@:",
        "here@ : s_nop #",
        "off# = #",
        "s_nop = #",
        ".p2align 3",
        ".loc 1 # 7",
        ".loc 1 9 # is_stmt #",
        ".long #",
        ".subsection #",
    ];
    const INDENTS: &[&str] = &["\t", "\t", "\t", "", "  ", "\t\t", "\n\t", "; %bb.1:\n\t", "  ; a\n  // b\n"];
    const ENDS: &[&str] = &["\n", "\n", "\n", "\r\n", " \n", "  ; note\n", " // note\r\n"];
    const FAULTS: &[&str] =
        &["s_nop 0 0", "s_nop 0,", "v_bogus v0", "s_branch .Lend junk", "global_load_dword v1, off"];
    for seed in 0..20 {
        let mut rng = Rng::with_seed(seed);
        let (mut source, has_faults) = (
            String::from(".file 1 \"a.c\"\noff = 5\noff0 = 0\noff1 = 1\noff0$ = 2\noff1$ = 3\n.Lconstant = 4\n"),
            seed % 4 == 0,
        );
        for number in 0..500 {
            let lines = if has_faults && rng.u8(..20) == 0 { FAULTS } else { LINES };
            let line = rng.choice(lines).unwrap().replace('#', &rng.digit(2).to_string());
            let line = line.replace("here@", &format!("here{number}"));
            source.extend([rng.choice(INDENTS).unwrap(), &line[..], rng.choice(ENDS).unwrap()]);
        }
        assert_eq!(agrees(&(source + ".Lend:\n"), "gfx942"), !has_faults, "seed {seed}");
    }
}

#[test]
fn random_programs_for_aix_give_the_same_object_whether_or_not_they_are_replayed() {
    const LINES: &[&str] = &[
        "nop",
        "nop",
        "li 3, k",
        "li 3, k<1",
        "addi 3, 3, k*4+1",
        "mr r3, r4",
        "pli 3, 1",
        ".set k, (k+1)&7",
        ".set r3, 9",
        "1: b 1b",
        ".byte 1\n.align 2",
        ".short 1\n.short 2",
        "twice",
        "twice",
        ".csect other[PR]",
        ".csect",
    ];
    for seed in 0..50 {
        let mut rng = Rng::with_seed(seed);
        let mut lines: Vec<&str> = (0..200).map(|_| *rng.choice(LINES).unwrap()).collect();
        let has_fault = seed % 5 == 0;
        lines.extend(has_fault.then_some(".byte 1\ntwice"));
        let source = format!("k = 0\n.macro twice\nnop\nli 3, k\n.endm\n{}", lines.join("\n"));
        assert_eq!(agrees(&source, "aix"), !has_fault, "seed {seed}");
    }
}

#[test]
fn a_known_line_is_still_refused_where_it_is_wrong() {
    let sources = [
        "v_cmp_eq_u32 vcc_lo, v1, v2\n.objsmith_wavefront_size 64\nv_cmp_eq_u32 vcc_lo, v1, v2",
        "s_nop 70000\ns_nop 70000",
        "k = 1\nv_mov_b32 v[k], 0\nk = 256\nv_mov_b32 v[k], 0",
        ".macro m\nk = 1\n.endm\nm\nm\nk:\nm",
        ".macro m\n.warning \"w\"\n.err\n.endm\nm\nm",
        ".macro close\n.endif\n.endm\n.if 1\nclose\nclose",
        ".macro reopen\n.endif\n.if 1\n.endm\n.if 1\nreopen\n.endif\nreopen",
        ".macro m\ns_nop 0\n.endm\nm\n.purgem m\nm",
        "v_mov_b32 v1, 0\n.set .amdgcn.next_free_vgpr, unknown\nv_mov_b32 v1, 0",
    ];
    for source in sources {
        assert!(!agrees(source, "gfx1030"), "{source}");
    }
}

#[test]
fn a_call_that_resets_the_count_of_registers_does_so_after_using_them() {
    let source = ".macro m\nv_mov_b32 v9, 0\n.set .amdgcn.next_free_vgpr, 0\n.endm\nm\nm\n.long .amdgcn.next_free_vgpr";
    assert!(agrees(source, "gfx942"));
}

#[test]
fn each_instruction_of_a_call_has_its_row_in_the_line_table() {
    let source = ".macro m\ns_nop 0\ns_nop 1\n.endm\nm\nm\nm";
    assert!(agrees_with(source, "gfx942", &Options { debug_source: true, ..Options::default() }));
}

#[test]
fn a_replayed_call_counts_against_the_limits() {
    let inner = ".macro a\ns_nop 0\n.endm\n.macro b\na\n.endm\nb\n";
    let deeper = format!("{inner}.macro c\nb\n.endm\nc");
    let mut options = Options::default();
    (options.limits.macro_depth, options.limits.expansion) = (2, 20_000);
    assert!(agrees_with(inner, "gfx942", &options));
    assert!(!agrees_with(&deeper, "gfx942", &options));
    assert!(!agrees_with(&(inner.to_string() + &"b\n".repeat(1000)), "gfx942", &options));
}

#[test]
fn a_quote_may_reach_past_what_looks_like_a_comment() {
    let source = ".macro m a\n.irpc c,\"\\a\"\ns_nop 0\n.endr\n.endm\nm '\nm ';'\n";
    assert!(agrees(source, "gfx942"));
}

#[test]
fn on_aix_a_name_may_become_a_constant_and_the_position_unaligned() {
    assert!(agrees("nop\nli r3, 1\nli r3, 1\n.set r3, 9\nnop\nli r3, 1; li r3, 1", "aix"));
    assert!(!agrees("nop\nnop\nnop\n.byte 1\nnop", "aix"));
}

#[test]
fn a_source_whose_records_outgrow_the_cache_and_the_table_is_whole() {
    let mut rng = Rng::with_seed(0);
    let values: Vec<u32> = (0..60_000).map(|line| 1000 + rng.u32(..=line / 3)).collect();
    let line = |&value: &u32| match value % 7 {
        0 => format!("k = {value} ; note\n\n  s_mov_b32 s{}, k // note\r\n", value % 100),
        1 => format!("/* s_nop 0\ns_nop 0\n*/ s_mov_b32 s{}, {value}/1\n", value % 100),
        _ => format!("\ts_mov_b32 s{}, {value}\n", value % 100),
    };
    let code = |&value: &u32| [0xbe80_00ff | (value % 100) << 16, value].map(u32::to_le_bytes);
    let wanted: Vec<u8> = values.iter().flat_map(code).flatten().collect();
    assert!(crate::bytes(&values.iter().map(line).collect::<String>()) == wanted);
    let repeated = ".rept 30000\ns_mov_b32 s0, 1000 + \\+\n.endr\n";
    let wanted: Vec<u8> =
        (1000..31_000).flat_map(|value| [0xbe80_00ff, value].map(u32::to_le_bytes)).flatten().collect();
    assert!(crate::bytes(repeated) == wanted);
}
