//! The differences from llvm-mc that docs/compatibility.md lists, and that a comparison therefore lets pass.

use objsmith_amdgpu_isa::{Entry, Family, Feature, Isa};

use super::llvm_mc::Answer;

/// Whether `line` is of a kind for which the two are not even asked.
pub fn is_not_compared(isa: &Isa, entry: &Entry, line: &str) -> bool {
    let (has_float, has_lit) = (
        line.contains('.') && !line.contains(".l") && !line.contains(".h") || line.contains("1e"),
        line.contains("lit"),
    );
    let has_one_source = entry.family == Family::Sop1 || entry.family == Family::Vop1 && line.contains("_e32");
    let has_number_field = matches!(entry.family, Family::Sopk | Family::Sopp | Family::Smem)
        || line.contains("sendmsg")
        || line.contains("gpr_idx");
    let is_newest = isa.has(Feature::GFX125);
    has_number_field && (has_float || has_lit)
        || has_lit && (!has_one_source || line.contains("lit64") && !is_newest)
        || entry.family == Family::Vinterp && (line.contains('|') || line.contains("abs"))
        || entry.family == Family::Smem && line.contains("noglc")
        || entry.mnemonic.starts_with("s_")
            && line.contains("barrier")
            && (line.contains("src_") || line.contains("null"))
        || line.contains("sel:") && ["v_pk_fmac_f16", "class_f16"].iter().any(|name| line.contains(name))
        || is_newest && line.contains("dot2acc")
        || line.contains("bitop3:256")
        || line.contains("_e64_dpp") && line.contains("16_") && line.contains(" 0xff")
        || entry.family == Family::Vopc && line.contains("_sdwa src_")
        || !isa.has(Feature::GFX8) && line.starts_with("v_cvt_f32_f16_e64")
}

/// Whether the two answers to `question` differ in a way that is listed.
pub fn is_listed(isa: &Isa, entry: &Entry, question: &str, theirs: &Answer, ours: &Answer) -> bool {
    let (name, is_decoded) = (entry.mnemonic, question.starts_with("decode "));
    let text = ours.as_ref().map_or(question, |(text, _)| text);
    let has = |parts: &[&str]| parts.iter().any(|part| text.contains(part));
    let is_float_atomic_on_accumulators =
        entry.family == Family::Flat && name.contains("atomic") && name.contains("_f") && has(&[" a"]) && has(&["sc0"]);
    let is_fp8_dpp = name.starts_with("v_cvt_pk_f32_") && isa.has(Feature::GFX1251) && has(&["row_share"]);
    let has_long_address = entry.family == Family::Mimg && has(&["2D_MSAA_ARRAY"]);
    let is_ambiguous = question.ends_with(" scc") || question.ends_with(',');
    match (theirs, ours) {
        (Ok(_), Err(_)) | (Err(_), Ok(_)) if is_ambiguous => true,
        (Ok((their_text, _)), Err(message)) => {
            let drops = |part: &str| question.contains(part) && !their_text.contains(part);
            let has_marks = has(&["|", "abs(", "neg(", "-v", "-s", "neg_", "op_sel:"]);
            drops("sext(")
                || drops("noclamp") && !isa.has(Feature::GFX8)
                || name.starts_with("v_dot4_f32") && (drops("neg_lo") || drops("neg_hi"))
                || name.starts_with("v_div_scale") && message.contains("abs()")
                || message.contains("constant")
                    && (has_marks || has(&["0x100000000", "0x3ff00000000", "0x40240000000", "1e40"]))
                || name == "v_cndmask_b16" && has(&["0.159", "0x3118"])
                || entry.family == Family::Flat && has(&["null"])
                || (entry.family == Family::Vopd || name == "v_writelane_b32") && has(&["lds_direct"])
                || entry.family == Family::Vopc && message == "expected one vector register" && has(&[".l", ".h"])
                || entry.family == Family::Mimg && has(&["a16"]) && !has(&["dmask"])
        }
        (Err(_), Ok(_)) => {
            is_float_atomic_on_accumulators
                || is_fp8_dpp
                || has_long_address
                || (name == "v_ldexp_f16" || name == "v_dot2_bf16_bf16") && question.contains("0x3")
                || entry.family == Family::Vopd && (question.contains(['|', '(']) || question.contains("-|"))
                || is_decoded && has(&["src_flat_scratch_base_hi"])
        }
        (Ok((their_text, their_bytes)), Ok((_, bytes))) if their_bytes == bytes => {
            name == "v_cndmask_b32" && their_text.replace('|', "") == text.replace('|', "")
                || name == "v_fmac_f16" && is_decoded && has(&[",1,1]"])
                || name == "v_pk_fmac_f16" && has(&["_sdwa"])
                || name == "v_ldexp_f16" && question.contains("sext(")
                || (entry.family == Family::Wmma || name.contains("fp8") || name.contains("bf8"))
                    && ["op_sel:", "neg_"].iter().any(|modifier| question.contains(modifier))
        }
        (Ok((their_text, _)), Ok(_)) => {
            let is_garbled = has(&["_dpp", "dpp8", "k_f16"]) || has_long_address;
            is_float_atomic_on_accumulators && has(&["sc1"])
                || is_fp8_dpp
                || is_decoded && is_garbled
                || question.contains("sext(") && has(&["_sdwa"]) && their_text.contains("_e64")
        }
        (Err(_), Err(_)) => false,
    }
}
