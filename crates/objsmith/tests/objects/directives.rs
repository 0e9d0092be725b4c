use crate::*;

/// The line, message and help of a source's only error.
#[track_caller]
fn only_error(source: &str) -> String {
    let error = objsmith::assemble(source, &Options::new().mcpu("gfx900")).expect_err("the source assembles");
    let [diagnostic] = error.diagnostics() else { panic!("{error}") };
    format!(
        "{}: {}: {}",
        diagnostic.location.as_ref().unwrap().line,
        diagnostic.message,
        diagnostic.help.as_deref().unwrap_or("")
    )
}

#[test]
fn a_fault_in_a_block_gives_one_located_error_that_helps() {
    let kernel = |line: &str, after: &str| {
        format!(".amdhsa_kernel k\n{line}\n.amdhsa_next_free_sgpr 1\n.end_amdhsa_kernel\n{after}")
    };
    let metadata = |line: &str| format!(".amdgpu_metadata\namdhsa.version: [1, 2]\n{line}\n.end_amdgpu_metadata");
    for (source, line, expected) in [
        (kernel(".amdhsa_next_free_vpgr 1", ""), 2, "did you mean '.amdhsa_next_free_vgpr'?"),
        (kernel(".amdhsa_accum_offset 4", ""), 2, "is for gfx90a, gfx942 and gfx950, not gfx900"),
        (kernel(".amdhsa_next_free_vgpr late", "late = 999"), 2, "999 VGPRs are out of range"),
        (kernel("", ""), 4, "needs a .amdhsa_next_free_vgpr"),
        (metadata("amdhsa.kernel: []"), 3, "did you mean 'amdhsa.kernels'?"),
        (metadata("amdhsa.kernels: [\n"), 3, "never closed by ']'"),
        (metadata("amdhsa.kernels: []\nname: a;b"), 4, "a comment starts inside this value"),
        (metadata(&format!("a: {}", "[".repeat(100))), 3, "nested too deeply"),
        (".amdgpu_pal_metadata\namdpal.pipelines: 5\n.end_amdgpu_pal_metadata".into(), 2, "would be dropped"),
        (".hsa_code_object_isa".into(), 1, "name the processor with .amdgcn_target"),
    ] {
        let error = only_error(&source);
        assert!(error.starts_with(&format!("{line}: ")) && error.contains(expected), "{error}");
    }
}

#[test]
fn the_source_names_what_the_caller_leaves_open() {
    let flags =
        |source: &str, options| File::parse(&objsmith::assemble(source, &options).unwrap().bytes).unwrap().header.flags;
    let source = ".amdgcn_target \"amdgcn-amd-amdhsa--gfx90a:sramecc+:xnack-\"";
    assert_eq!([flags(source, Options::new()), flags(source, Options::new().mcpu("gfx90a"))], [0xe3f; 2]);
    assert_eq!(flags("", Options::new().mcpu("gfx940")), 0x540);
    assert!(objsmith::assemble(source, &Options::new().mcpu("gfx942")).is_err());
    assert!(objsmith::assemble("s_endpgm", &Options::new()).unwrap_err().to_string().contains("no processor is named"));
}

/// The names are those that llvm-mc 22 gives.
#[test]
fn a_temporary_that_a_relocation_keeps_has_llvms_name() {
    let names = |source: &str| {
        let object = object(&source.replace("KEEP", ".reloc 0, R_AMDGPU_NONE,"));
        let symbols = File::parse(&object).unwrap().symbols(SHT_SYMTAB).unwrap();
        symbols[1..].iter().map(|symbol| String::from_utf8_lossy(symbol.name).into_owned()).collect::<Vec<_>>()
    };
    assert_eq!(names("KEEP .\n1: KEEP 1b\n\"\":"), [".L0 ", ".Ltmp0", ".L0 "]);
    assert_eq!(names(".Ltmp1:\n1:\n1: KEEP 1b\nother:\n1: KEEP 1b"), [".Ltmp2", "other", ".Ltmp3"]);
    assert_eq!(names("1:\n.Ltmp00:\n.Ltmp0: KEEP .Ltmp0\nKEEP .Ltmp00"), [".Ltmp00", ".Ltmp01"]);
    assert_eq!(
        names("1:\n1:\n.Ltmp1: KEEP .Ltmp1\n.Ltmp10: KEEP .Ltmp10\n.rept 9\n1:\n.endr\nKEEP 1b"),
        [".Ltmp10", ".Ltmp100", ".Ltmp11"]
    );
}
