//! The guards of gfx10 and later, and the finer ones before. `cargo xtask hazards` holds them against LLVM.

use objsmith_amdgpu::code_object::CodeObject;
use objsmith_amdgpu_check::{Certainty, Remedy, Settings, check};
use objsmith_obj::elf::File;

use crate::{assemble, names};

const REPLAY: &str = "s_setreg_imm32_b32 hwreg(HW_REG_WAVE_MODE, 25, 1), 1";
const EXPERT: &str = "s_setreg_imm32_b32 hwreg(HW_REG_WAVE_SCHED_MODE, 0, 2), 2";
const WMMA: &str = "v_wmma_f32_16x16x32_bf16 v[16:23], v[0:7], v[8:15], v[24:31]";

/// The guards that the findings ask for, with how sure each is.
fn lacking(target: &str, source: &str, settings: Settings) -> Vec<(String, Certainty)> {
    let object = assemble(target, source);
    let found = check(&CodeObject::new(File::parse(&object).unwrap()).unwrap(), &settings).unwrap();
    let lines =
        |remedy| if let Remedy::Guards { guards, .. } = remedy { guards.lines().join("|") } else { String::new() };
    found.into_iter().map(|(_, detail)| (lines(detail.remedy), detail.certainty)).collect()
}

/// The source lacks exactly `guard` at its `?`, and with that there it is sound.
#[track_caller]
fn needs(target: &str, source: &str, guard: &str) {
    let asked: Vec<String> =
        lacking(target, &source.replace('?', ""), Settings::default()).into_iter().map(|it| it.0).collect();
    assert_eq!(asked, [guard], "{target}: {source}");
    assert_eq!(names(target, &source.replace('?', guard)), [""; 0], "{target}: {source}");
}

#[track_caller]
fn is_sound(target: &str, source: &str) {
    assert_eq!(names(target, source), [""; 0], "{target}: {source}");
}

#[test]
fn a_flat_access_leaves_only_a_wait_for_0_on_gfx9() {
    let source = "global_load_dword v1, v[2:3], off|flat_load_dword v6, v[4:5]|global_load_dword v7, v[2:3], off|?|v_mov_b32 v0, v1";
    needs("gfx900", source, "s_waitcnt vmcnt(0)");
    needs("gfx1030", source, "s_waitcnt vmcnt(2)");
}

#[test]
fn results_that_may_come_out_of_order_need_a_wait() {
    let twice = "global_load_dword v1, v[2:3], off|?|global_load_dword v1, v[4:5], off";
    needs("gfx1201", twice, "s_wait_loadcnt 0");
    is_sound("gfx1100", &twice.replace('?', ""));
    let sample = "image_sample v4, v[0:1], s[0:7], s[8:11] dmask:1 dim:SQ_RSRC_IMG_2D";
    needs("gfx1030", &format!("{sample}|?|buffer_load_dword v4, v2, s[12:15], 0 offen"), "s_waitcnt vmcnt(0)");
    needs("gfx1151", &format!("{sample}|?|{sample}"), "s_waitcnt vmcnt(0)");
    needs("gfx1201", "flat_load_b32 v1, v[2:3]|?|v_mov_b32 v0, v1", "s_wait_loadcnt_dscnt 0x0");
    needs("gfx1201", "s_barrier_signal_isfirst -1|?|s_cselect_b32 s0, 1, 0", "s_wait_kmcnt 0");
}

#[test]
fn halves_of_a_register_are_apart_only_where_the_hardware_keeps_them_so() {
    needs("gfx1100", "global_load_d16_b16 v1, v[2:3], off|?|v_mov_b16 v0.l, v1.h", "s_waitcnt vmcnt(0)");
    is_sound("gfx1100", "global_load_d16_b16 v1, v[2:3], off|ds_load_u16_d16_hi v1, v4");
    is_sound("gfx1100", "v_rcp_f16 v0.l, v1.l|v_mov_b16 v2.l, v0.h");
}

#[test]
fn lds_must_be_written_before_it_is_shared() {
    needs("gfx908", "ds_write_b32 v0, v1|?|s_barrier", "s_waitcnt lgkmcnt(0)");
    is_sound("gfx90a", "ds_write_b32 v0, v1|s_barrier");
    let load = "buffer_load_dword v0, s[0:3], 0 offen lds";
    needs(
        "gfx942",
        &format!("1: {load}|?|ds_read_b32 v2, v1|s_waitcnt lgkmcnt(0)|s_cbranch_scc0 1b"),
        "s_waitcnt vmcnt(0)",
    );
    // The read may be of the first of two buffers.
    is_sound("gfx942", &format!("{load}|s_waitcnt vmcnt(0)|{load}|ds_read_b32 v2, v1"));
    needs("gfx1250", "global_load_async_to_lds_b32 v0, v[2:3], off|?|ds_load_b32 v4, v1", "s_wait_asynccnt 0");
}

#[test]
fn what_is_read_late_must_not_be_overwritten() {
    needs("gfx600", "buffer_store_dword v1, off, s[0:3], 0|?|v_mov_b32 v1, 0", "s_waitcnt expcnt(0)");
    needs("gfx1030", "exp mrt0 v0, v1, v2, v3|?|s_mov_b32 exec_lo, 0", "s_waitcnt expcnt(0)");
    let loads = "global_load_b32 v2, v[0:1], off|global_load_b32 v3, v[4:5], off";
    needs("gfx1250", &format!("{REPLAY}|{loads}|?|v_mov_b32 v0, 0"), "s_wait_xcnt 1");
    is_sound("gfx1250", &format!("{REPLAY}|{loads}|s_wait_loadcnt 1|v_mov_b32 v0, 0"));
    is_sound("gfx1250", &format!("{loads}|v_mov_b32 v0, 0"));
}

#[test]
fn a_clause_is_replayed_only_with_xnack() {
    let clause = "global_load_dword v1, v[2:3], off|?|global_load_dword v2, v[4:5], off";
    needs("gfx942:xnack+", clause, "s_nop 0");
    is_sound("gfx942", &clause.replace('?', ""));
}

#[test]
fn the_errata_of_gfx10_need_their_guards() {
    let load = "buffer_load_dword v1, v0, s[0:3], s4 offen";
    needs("gfx1010", &format!("{load}|?|s_mov_b32 s4, 0"), "s_waitcnt_depctr depctr_vm_vsrc(0)");
    is_sound("gfx1010", &format!("{load}|v_nop|s_mov_b32 s4, 0"));
    is_sound("gfx1030", &format!("{load}|s_mov_b32 s4, 0"));
    needs("gfx1010", "s_load_dword s4, s[0:1], 0|?|v_readfirstlane_b32 s0, v0", "s_mov_b32 null, 0");
    needs("gfx1010", "s_mov_b32 s0, exec_lo|?|v_cmpx_eq_u32 v0, v1", "s_waitcnt_depctr depctr_sa_sdst(0)");
    needs("gfx1010", &format!("ds_write_b32 v7, v8|s_cbranch_scc0 1f|1: ?|{load}"), "s_waitcnt_vscnt null, 0");
}

#[test]
fn the_errata_of_gfx11_need_their_guards() {
    let wait = "s_waitcnt_depctr depctr_va_vdst(0)";
    let between = |count| format!("v_sqrt_f32 v1, v0|.rept {count}|v_nop|.endr|?|v_add_f32 v2, v1, v3");
    needs("gfx1100", &between(5), wait);
    is_sound("gfx1100", &between(6).replace('?', ""));
    needs("gfx1100", "v_cmpx_le_f32 0, v0|v_nop|?|v_permlane64_b32 v2, v1", "v_mov_b32 v1, v1");
    let wide = |code: &str| {
        format!(
            ".objsmith_wavefront_size 64|.p2align 8|k: {code}|s_endpgm|.rodata|.amdhsa_kernel k|.amdhsa_next_free_vgpr 8|\
             .amdhsa_next_free_sgpr 8|.end_amdhsa_kernel"
        )
    };
    let guards = |code: &str| {
        lacking("gfx1100", &wide(code), Settings::default()).into_iter().map(|it| it.0).collect::<String>()
    };
    let mask = "v_cndmask_b32 v1, v2, v3, s[2:3]|s_mov_b64 s[2:3], 0|s_mov_b64 s[4:5], s[2:3]";
    assert_eq!(guards(mask), "s_waitcnt_depctr depctr_sa_sdst(0)");
    let forwarded = |count| {
        format!("v_mov_b32 v0, 0|s_mov_b64 exec, -1|.rept {count}|v_nop|.endr|v_mov_b32 v1, 0|v_max_f32 v2, v0, v1")
    };
    assert_eq!((&guards(&forwarded(2))[..], &guards(&forwarded(3))[..]), (wait, ""));
}

#[test]
fn on_gfx12_an_sgpr_that_the_vector_alu_has_read_needs_waits() {
    needs("gfx1201", "v_mov_b32 v1, s1|s_mov_b32 s0, 0|?|s_mov_b32 s9, s0", "s_wait_alu depctr_sa_sdst(0)");
    is_sound("gfx1201", "v_mov_b32 v1, s2|s_mov_b32 s0, 0|s_mov_b32 s9, s0");
    needs(
        "gfx1201",
        ".type f,@function|f: v_cmp_eq_u32 vcc_lo, v0, v1|?|v_cndmask_b32 v2, v0, v1",
        "s_wait_alu depctr_va_vcc(0)",
    );
}

#[test]
fn scheduling_mode_2_leaves_the_order_to_software() {
    let store = "v_add_f32 v2, v3, v4|v_mov_b32 v5, 0|?|global_store_b32 v[0:1], v2, off";
    needs("gfx1201", &format!("{EXPERT}|{store}"), "s_wait_alu depctr_va_vdst(1)");
    is_sound("gfx1201", &store.replace('?', ""));
    needs("gfx1201", &format!("{EXPERT}|ds_store_b32 v2, v3|?|v_mov_b32 v2, 0"), "s_wait_alu depctr_vm_vsrc(0)");
}

#[test]
fn only_vector_instructions_part_a_wmma_from_its_neighbours() {
    needs("gfx1250", &format!("{WMMA}|s_nop 7|v_nop|?|v_add_f32 v40, v16, v41"), "v_nop|v_nop|v_nop");
    needs("gfx1250", &format!("{WMMA}|?|v_mov_b32 v24, 0"), "v_nop|v_nop|v_nop|v_nop");
    needs("gfx1250", "v_rcp_f32 v0, v1|?|v_mov_b32 v2, v0", "v_nop");
    needs("gfx1250", "s_setreg_imm32_b32 hwreg(HW_REG_WAVE_MODE, 0, 4), 0|?|s_set_vgpr_msb 0x40", "s_nop 0");
}

#[test]
fn a_finding_says_how_sure_it_is() {
    let certainty = |target, source: &str| lacking(target, source, Settings::default())[0].1;
    let load = "global_load_dword v1, v[2:3], off";
    assert_eq!(
        certainty("gfx900", &format!("{load}|s_cbranch_scc0 1f|s_nop 0|1: v_mov_b32 v0, v1")),
        Certainty::EveryPath
    );
    assert_eq!(certainty("gfx900", &format!("s_cbranch_scc0 1f|{load}|1: v_mov_b32 v0, v1")), Certainty::SomePath);
    let covered_on_one = format!(
        "{load}|s_cbranch_scc0 1f|ds_write_b32 v4, v5|global_load_dword v6, v[2:3], off|1: s_waitcnt vmcnt(1)|v_mov_b32 v0, v1"
    );
    assert_eq!(certainty("gfx900", &covered_on_one), Certainty::SomePath);
    let mask = "v_cmp_eq_u32 vcc, v0, v1|v_cndmask_b32 v0, v1, v2, vcc";
    assert_eq!(certainty("gfx942", mask), Certainty::Caution);
    assert_eq!(lacking("gfx942", mask, Settings { skips_caution: true, ..Settings::default() }), []);
}

#[test]
fn planned_guards_count_for_what_follows() {
    let source = "s_load_dword s4, s[0:1], 0|s_load_dword s5, s[0:1], 4|s_mov_b32 s6, s4|s_mov_b32 s7, s5";
    let count = |plans_guards| lacking("gfx900", source, Settings { plans_guards, ..Settings::default() }).len();
    assert_eq!((count(false), count(true)), (2, 1));
}
