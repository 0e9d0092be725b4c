//! No object may make the checker panic. `FUZZ_SECONDS=900 cargo test --profile quick -p objsmith-amdgpu-check fuzz` runs longer.

use objsmith_amdgpu::code_object::CodeObject;
use objsmith_amdgpu_check::Settings;
use objsmith_link::{Input, Options, link};
use objsmith_obj::elf::File;

use crate::assemble;
use crate::kernels::kernel;

#[test]
fn fuzz_code_objects() {
    let setting = |name| std::env::var(name).ok().map(|value| value.parse::<u64>().unwrap());
    let (seconds, start) = (setting("FUZZ_SECONDS"), std::time::Instant::now());
    let mut rng = fastrand::Rng::with_seed(setting("FUZZ_SEED").unwrap_or(0));
    let code = "s_getpc_b64 s[4:5]|s_add_u32 s4, s4, f@rel32@lo+4|s_swappc_b64 s[6:7], s[4:5]|1: .rept 60|s_nop 0|.endr|\
                s_cbranch_scc0 1b|s_setpc_b64 s[8:9]|.type f,@function|f: s_load_dword s4, s[0:1], 0|.size f, 4";
    let mut seeds = Vec::new();
    for cpu in ["gfx700", "gfx803", "gfx908", "gfx950", "gfx1030", "gfx1100", "gfx1201", "gfx1250"] {
        let object = assemble(cpu, &kernel(code, if cpu == "gfx950" { ".amdhsa_accum_offset 8" } else { "" }));
        seeds.extend([link(&[Input::new("a.o", &object)], &Options::default()).unwrap(), object]);
    }
    let (mut rounds, mut with_findings) = (0, 0);
    while seconds.map_or(rounds < 300, |seconds| start.elapsed().as_secs() < seconds) {
        let mut file = rng.choice(&seeds).unwrap().clone();
        let text = File::parse(&file).unwrap().section_named(b".text").unwrap().offset as usize;
        for _ in 0..rng.usize(..60) {
            // The top bit makes the rarer encodings as likely as the common one.
            file[text + 4 * rng.usize(..70)..][..4]
                .copy_from_slice(&(rng.u32(..) & rng.u32(..) | rng.u32(2..4) << 30).to_le_bytes());
        }
        for _ in 0..rng.usize(..4) {
            let (at, byte) = (rng.usize(..file.len() - 8), if rng.bool() { rng.u8(..) } else { 0xff });
            file[at..at + *rng.choice(&[1, 1, 8]).unwrap()].fill(byte);
        }
        if let Ok(object) = File::parse(&file).and_then(CodeObject::new) {
            object.kernels.iter().for_each(|kernel| assert!(object.occupancy(kernel).0 <= 20));
            with_findings += u64::from(
                !objsmith_amdgpu_check::check(
                    &object,
                    &Settings { tightens: rng.bool(), plans_guards: rng.bool(), ..Settings::default() },
                )
                .unwrap()
                .is_empty(),
            );
        }
        rounds += 1;
    }
    println!("{with_findings} of {rounds} objects had findings");
    assert!(with_findings * 3 > rounds);
}
