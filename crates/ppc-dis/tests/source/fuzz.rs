//! No input may cause a panic, and whatever `dis` writes must assemble to its input.
//!
//! `FUZZ_SECONDS=900 FUZZ_SEED=7 cargo test --profile quick -p objsmith-ppc-dis fuzz` runs these for longer.

use std::time::Instant;

use fastrand::Rng;
use objsmith_obj::xcoff::Object;
use objsmith_ppc_dis::disassemble;

use crate::common::{HAND_WRITTEN, PROGRAM, assemble, run};

/// Runs `round` until time is up. It returns whether its input was accepted.
fn fuzz(mut round: impl FnMut(&mut Rng) -> bool) {
    let setting = |name| std::env::var(name).ok().map(|value| value.parse::<u64>().unwrap());
    let (seconds, start, first) = (setting("FUZZ_SECONDS"), Instant::now(), setting("FUZZ_SEED").unwrap_or(0) << 32);
    let (mut rounds, mut accepted) = (0, 0);
    while seconds.map_or(rounds < 1000, |seconds| start.elapsed().as_secs() < seconds) {
        accepted += u64::from(round(&mut Rng::with_seed(first + rounds)));
        rounds += 1;
    }
    println!("{accepted} of {rounds} inputs were accepted");
    assert!(accepted * 20 > rounds, "too few inputs get past the first checks");
}

/// Returns whether there is source for `file`.
fn comes_back(file: &[u8]) -> bool {
    let Ok(object) = Object::parse(file) else { return false };
    objsmith_ppc_check::check(&object, file.len()).unwrap();
    let Ok(source) = disassemble(file) else { return false };
    assert!(assemble(&source, object.wide) == file, "{}", String::from_utf8_lossy(&source));
    assert!(source.iter().all(|&byte| matches!(byte, b'\t' | b'\n' | b' '..=b'~')));
    true
}

#[test]
fn fuzz_objects() {
    let narrow = PROGRAM.replace("8, ", "4, ").replace("llong", "long");
    let throwing = crate::edits::random_program(&mut Rng::with_seed(1), 8).0;
    assert!(throwing.contains(".csect table"), "this seed has no exception table");
    let sources = [(PROGRAM, true), (&narrow, false), (HAND_WRITTEN, true), (HAND_WRITTEN, false), (&throwing, true)];
    let seeds = sources.map(|(source, wide)| assemble(source, wide));
    fuzz(|rng| {
        let mut file = rng.choice(&seeds).unwrap().clone();
        for _ in 0..rng.usize(1..5) {
            let (at, from) = (rng.usize(..file.len() - 8), rng.usize(..file.len() - 8));
            match rng.u8(..5) {
                0 => file[at] = rng.u8(..),
                1 => file[at] ^= 1 << rng.u8(..8),
                2 => file[at] = rng.u8(..24),
                3 => file[at..at + rng.usize(1..=8)].fill(*rng.choice(&[0, 0x7f, 0x80, 0xff]).unwrap()),
                _ => file.copy_within(from..from + rng.usize(1..=8), at),
            }
        }
        comes_back(&file)
    });
}

#[test]
fn fuzz_sources() {
    const WORDS: &[&str] = &[
        "0", "-1", "31", "32", "65536", "1<<31", "1<<40", "1<<63", "$", "$-4", "r3", "cr7", "[TD]", "x[UL]", "x[BS]",
        "TOC[TC0]", ".toc", ".csect", ".align", ".space", ".org", ".set", ".comm", ".ref", ".weak", ".short",
        ".dwinfo:", "\"\"", "b", "subi",
    ];
    fuzz(|rng| {
        let seed = if rng.bool() { PROGRAM } else { HAND_WRITTEN };
        let own_words: Vec<&str> =
            seed.split([' ', '\t', '\n', ',', '(', ')']).filter(|word| !word.is_empty()).collect();
        let mut source: Vec<String> = seed.lines().map(String::from).collect();
        for _ in 0..rng.usize(1..4) {
            let (at, other) = (rng.usize(..source.len()), rng.usize(..source.len()));
            let word = *if rng.bool() { rng.choice(WORDS) } else { rng.choice(&own_words) }.unwrap();
            let old =
                rng.choice(source[at].split([' ', '\t', ',']).filter(|word| !word.is_empty()).collect::<Vec<_>>());
            match rng.u8(..5) {
                0 => source[at].clear(),
                1 => source.swap(at, other),
                2 => source.insert(at, source[other].clone()),
                _ => source[at] = source[at].replacen(old.unwrap_or_default(), word, 1),
            }
        }
        let assembly = run(source.join("\n"), rng.bool());
        assert!(assembly.failed || Object::parse(&assembly.output).is_ok(), "{}", source.join("\n"));
        !assembly.failed && comes_back(&assembly.output)
    });
}
