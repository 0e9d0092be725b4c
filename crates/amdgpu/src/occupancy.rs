//! How many waves of a kernel a SIMD holds at once.

use crate::Gpu;
use crate::code_object::{CodeObject, Kernel};
use crate::descriptor::FieldId;

/// The waves that fit on a SIMD. `generation` counts as LLVM does: 7 is gfx8, and 9 is gfx10.
pub(crate) fn waves([most_waves, granule, total_vgprs, generation, mut waves, sgprs, vgprs]: [u64; 7]) -> Option<i64> {
    if sgprs > 0 {
        let steps: &[u64] = if generation >= 7 { &[80, 88, 100] } else { &[48, 56, 64, 72, 80] };
        let fewer = steps.iter().filter(|&&step| sgprs > step).count() as u64;
        waves = waves.min(if generation >= 9 { most_waves } else { 10 - fewer });
    }
    if vgprs > 0 {
        let fit =
            if vgprs < granule { most_waves } else { (total_vgprs / vgprs.checked_next_multiple_of(granule)?).max(1) };
        waves = waves.min(fit).min(most_waves);
    }
    Some(waves as i64)
}

impl CodeObject<'_> {
    /// The waves of a kernel that fit on one SIMD, and what stops there being more: `vgprs`, `sgprs`, `lds` or `slots`.
    pub fn occupancy(&self, kernel: &Kernel) -> (u64, &'static str) {
        let (gpu, descriptor) = (&self.gpu, self.descriptor(kernel));
        let (version, wave_size) = (gpu.version(), u64::from(descriptor.wave_size()));
        // The VGPRs of a SIMD and the unit in which they are handed out, for waves of 64.
        let (slots, file, granule) = match version {
            _ if gpu.has_unified_vgprs() => (8, 512, 8),
            [..10, _, _] => (10, 256, 4),
            [10, 1, _] => (20, 512, 4),
            [11, 0, 0 | 1] | [11, 5, 1] | [12, 0, _] => (16, 768, 12),
            _ => (16, 512, 8),
        };
        let scale = 64 / wave_size;
        let generation = if gpu.major() < 8 { 6 } else { u64::from(gpu.major()) - 1 };
        let allowed = |sgprs: u64, vgprs: u64| {
            waves([slots, granule * scale, file * scale, generation, slots, sgprs, vgprs]).unwrap_or(0) as u64
        };
        let sgprs = self.stated(kernel, ".sgpr_count").or(descriptor.sgprs().map(u64::from)).unwrap_or(0);

        let in_one_unit = gpu.major() >= 10 && descriptor.get(FieldId::WgpMode) == 0;
        let simds = if in_one_unit && !gpu.is_gfx125() { 2 } else { 4 };
        let lds = Gpu { cu_mode: in_one_unit, ..gpu.clone() }.lds_size();
        let waves_of_group =
            self.stated(kernel, ".max_flat_workgroup_size").unwrap_or(1024).clamp(1, 1024).div_ceil(wave_size);
        let groups = lds.checked_div(descriptor.get(FieldId::GroupSegmentSize).into());
        let by_lds = groups.map_or(slots, |groups| (groups * waves_of_group).div_ceil(simds));
        let limits = [
            (slots, "slots"),
            (allowed(0, descriptor.vgprs().into()), "vgprs"),
            (allowed(sgprs, 0), "sgprs"),
            (by_lds, "lds"),
        ];
        limits.into_iter().min_by_key(|limit| limit.0).unwrap_or_default()
    }
}
