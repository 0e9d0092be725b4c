//! What ROCm's loader would refuse or miss, and what `check` cannot read.

use objsmith::Options;

use crate::KERNEL;

fn names(input: impl AsRef<[u8]>) -> Vec<&'static str> {
    objsmith::check(input, &Options::new()).unwrap().iter().filter_map(|finding| finding.diagnostic.name).collect()
}

fn built(source: &str) -> Vec<u8> {
    objsmith::build(source, &Options::new()).unwrap().bytes
}

#[test]
fn a_kernel_must_be_exported() {
    let local: String =
        KERNEL.lines().filter(|line| !line.contains(".globl")).map(|line| format!("{line}\n")).collect();
    for source in [local, KERNEL.replace(".protected", ".hidden")] {
        assert_eq!([names(&source), names(built(&source))], [["hidden-kernel"]; 2]);
    }
}

#[test]
fn a_pointer_needs_a_typed_definition_or_an_untyped_import() {
    for (declaration, finding, loads) in [
        (".globl x\n.type x,@object\nx:", None, true),
        (".globl x\n.protected x\nx:", None, true),
        ("", None, false),
        (".globl x\nx:", Some("untyped-pointer"), false),
        (".weak x", Some("weak-import"), false),
        (".type x,@object", Some("typed-import"), false),
    ] {
        let source = format!("{KERNEL}\n.data\n{declaration}\n.quad x\n");
        let file = built(&source);
        assert_eq!(names(&file), Vec::from_iter(finding), "{declaration}");
        assert_eq!(names(&source).contains(&"untyped-pointer"), finding == Some("untyped-pointer"));
        assert_eq!(objsmith::load(&file, 0, |_| None).is_ok(), loads, "{declaration}");
        assert_eq!(objsmith::load(&file, 0, |_| Some(8)).is_ok(), finding != Some("typed-import"), "{declaration}");
    }
}

#[test]
fn code_for_an_unknown_processor_is_not_passed_as_sound() {
    const MACHINE: usize = 48;
    let mut file = built(KERNEL);
    for (number, message) in [(0xf0, "number 0xf0, is not known"), (0, "names no processor")] {
        file[MACHINE] = number;
        assert!(objsmith::check(&file, &Options::new()).unwrap_err().to_string().contains(message));
    }
}

#[test]
fn a_pointer_in_a_linked_file_is_placed_in_its_section() {
    let sections = ".section .empty,\"aw\"\n.section .table,\"aw\"\n.quad x, 0, y\n.section .last,\"aw\"\n.quad 0, z";
    let findings = objsmith::check(built(&format!("{KERNEL}\n.weak x, y, z\n{sections}")), &Options::new()).unwrap();
    let places: Vec<_> = findings.iter().map(|each| (each.symbol.as_deref().unwrap(), each.offset.unwrap())).collect();
    assert_eq!(places, [(".table", 0), (".table", 16), (".last", 8)]);
}
