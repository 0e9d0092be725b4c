//! Mutated sources must never make the assembler panic or hang, and every refusal must say where.
//!
//! `FUZZ_SECONDS=900 FUZZ_SEED=7 cargo test --profile quick --test assembler fuzz` runs it for longer.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Instant;

use fastrand::Rng;
use objsmith::Options;

const QUICK_ROUNDS: u64 = 1500;

const AIX_SOURCE: &str = "\
\t.file \"a.c\"
\t.csect .text[PR],5
\t.globl f[DS], hidden
\t.globl .f
\t.align 4
\t.csect f[DS],3
\t.vbyte 8, .f
\t.vbyte 8, TOC[TC0]
\t.csect .text[PR],5
.f:\tmflr 0; std 0, 16(1)
\tld 3, L..C0(2)
\taddis 4, L..C1@u(2)
\tpaddi 3, 4, 100000, 0
\tbl .g[PR]
\tnop
\tbne 0, $+8
\tbdnz .f
\trlwinm 3, 4, 2, 0, 29
\txxlor 34, 35, 36
\t.ref data[RW]
\t.extern .g[PR]
\t.comm common[RW],8,3
\t.lcomm local,4,local[BS],2
\t.csect data[RW],2
\t.byte 'a,',,0012,\"x\"\"y\"
\t.string \"text\"
\t.space 8
\t.set alias, .f+4
\t.rename data[RW],\"da$ta\"
\t.csect tls[TL],2
\t.long 1, .f-data[RW]
\t.dwsect 0x10000
\t.vbyte 4, 7
\t.info \"name\", 0x4, 0x1
\t.toc
L..C0:\t.tc data[TC],data[RW]
L..C1:\t.tc tls[TE],tls[TL]@gd
";

const TOKENS: &[&str] = &[
    "0",
    "1",
    "-1",
    "63",
    "64",
    "255",
    "65536",
    "0x7fffffff",
    "0x80000000",
    "1<<63",
    "0xffffffffffffffff",
    "1e999",
    "0x1p",
    ".",
    "$",
    "@",
    ",",
    ":",
    "=",
    "(",
    ")",
    "[",
    "]",
    "\"",
    "'",
    "\\",
    "\\()",
    "\\@",
    "%",
    "<",
    ">",
    "!",
    "&",
    "|",
    "/*",
    "//",
    "#",
    ";",
    "\r",
    "\n",
    " ",
    "\0",
    "\u{e9}",
    "1b",
    "1f",
    "a",
    "b",
    "a-b",
    ".-a",
    ".text",
    ".endm",
    ".endr",
    ".else",
    "max(",
];

/// Cuts at the borders of words.
fn pieces(text: &str) -> Vec<&str> {
    let is_word = |character: char| character.is_ascii_alphanumeric() || matches!(character, '_' | '.');
    let borders =
        text.char_indices().zip(text.chars().skip(1)).filter(|&((_, this), next)| !is_word(this) || !is_word(next));
    let ends: Vec<usize> =
        [0].into_iter().chain(borders.map(|((at, this), _)| at + this.len_utf8())).chain([text.len()]).collect();
    ends.windows(2).map(|pair| &text[pair[0]..pair[1]]).collect()
}

fn mutated(seeds: &[String], rng: &mut Rng) -> String {
    let mut parts = pieces(&seeds[rng.usize(..seeds.len())]);
    for _ in 0..rng.usize(1..6) {
        let other = &seeds[rng.usize(..seeds.len())];
        let at = rng.usize(..=parts.len());
        let end = (at + rng.usize(..3)).min(parts.len());
        let line_start = parts[..at].iter().rposition(|part| *part == "\n").map_or(0, |end| end + 1);
        match rng.u8(..8) {
            0 => drop(parts.drain(at..end)),
            1 => parts.truncate(at),
            2 | 3 => drop(parts.splice(at..end, rng.choice(TOKENS).copied())),
            4 => drop(parts.splice(at..end, rng.choice(pieces(other)))),
            _ => parts.insert(line_start, rng.choice(other.split_inclusive('\n').collect::<Vec<_>>()).unwrap_or("")),
        }
    }
    parts.concat()
}

/// Says some lines twice, and assembles that with and without enough statements before it for replay to start.
fn compare_with_replay(source: &str, options: &Options, rng: &mut Rng) {
    const BODY: &str = "warm = 0\n";
    let repeated: String =
        source.split_inclusive('\n').map(|line| line.repeat(1 + usize::from(rng.u8(..4) == 0))).collect();
    let [cold, warm] = [1, 1001].map(|count| {
        // The repetition leaves the rest the same room.
        let limit = (1 << 18) + count * (BODY.len() as u64 + 16);
        let text = format!("\n.rept {count}\n{BODY}.endr\n{repeated}{}", "\n".repeat(300));
        let messages = |error: objsmith::Error| error.to_string().replace(&limit.to_string(), "");
        objsmith::assemble(text, &options.clone().limit("expansion", limit))
            .map(|object| object.bytes)
            .map_err(messages)
    });
    assert!(cold == warm, "replay shows with {options:?} on:\n{repeated}\n{:?}\n{:?}", cold.err(), warm.err());
}

fn fuzz(seeds: &[String], targets: &[Options]) {
    let setting = |name| std::env::var(name).ok().map(|value| value.parse::<u64>().unwrap());
    let (seconds, start) = (setting("FUZZ_SECONDS"), Instant::now());
    let mut rng = Rng::with_seed(setting("FUZZ_SEED").unwrap_or(0));
    let (mut rounds, mut accepted) = (0, 0);
    while seconds.map_or(rounds < QUICK_ROUNDS, |seconds| start.elapsed().as_secs() < seconds) {
        let source = mutated(seeds, &mut rng);
        let options = rng.choice(targets).unwrap().clone().limit("output", 1 << 20).limit("expansion", 1 << 18);
        let result = catch_unwind(AssertUnwindSafe(|| objsmith::assemble(&source, &options)));
        match result.unwrap_or_else(|_| panic!("panic with {options:?} on:\n{source}")) {
            Ok(object) => {
                // What was written must be fit to read and link, or be refused in words.
                let linked = catch_unwind(AssertUnwindSafe(|| objsmith::link(&[&object.bytes], &options)));
                assert!(linked.is_ok(), "linking panics on:\n{source}");
                accepted += 1;
            }
            Err(error) => assert!(error.diagnostics()[0].location.is_some(), "{error}\nhas no location, on:\n{source}"),
        }
        if rounds % 8 == 0 {
            compare_with_replay(&source, &options, &mut rng);
        }
        rounds += 1;
    }
    println!("{accepted} of {rounds} sources assembled");
    assert!(accepted * 50 > rounds, "too few sources reach the writer");
}

#[test]
fn fuzz_amdgpu() {
    let mut seeds: Vec<String> = crate::snippets().into_iter().map(|(_, source)| source).collect();
    seeds.extend(std::iter::repeat_n(crate::example(), 10));
    let on = |cpu| Options::new().mcpu(cpu);
    let targets =
        [on("gfx942"), on("gfx942").allow("all").debug(true), on("gfx1010").triple("amdgcn-amd-amdpal"), on("gfx1250")];
    fuzz(&seeds, &targets);
}

#[test]
fn fuzz_aix() {
    let shared =
        crate::snippets().into_iter().filter(|(title, _)| !title.starts_with("elf") && !title.starts_with("dwarf"));
    let mut seeds: Vec<String> = shared.map(|(_, source)| source).collect();
    seeds.extend(std::iter::repeat_n(AIX_SOURCE.into(), 2 * seeds.len()));
    fuzz(&seeds, &["powerpc64-ibm-aix", "powerpc-ibm-aix"].map(|triple| Options::new().triple(triple)));
}
