//! Each rule is tripped, and is shown to keep quiet on the nearest sound code.

mod code;
mod fuzz;
mod guards;
mod kernels;

use objsmith_amdgpu::code_object::CodeObject;
use objsmith_amdgpu::{Amdgpu, Config, Request};
use objsmith_asm::{Allow, Options, SourceFile};
use objsmith_base::finding::Finding;
use objsmith_obj::elf::File;

/// `target` is a processor, or `triple/processor`. A `|` in the source ends a line.
#[track_caller]
fn assemble(target: &str, source: &str) -> Vec<u8> {
    let (triple, cpu) = target.split_once('/').unwrap_or(("amdgcn-amd-amdhsa", target));
    let request = Request { triple: Some(triple.into()), cpu: Some(cpu.into()), ..Request::default() };
    let source = SourceFile { name: "a.s".into(), bytes: source.replace('|', "\n").into_bytes() };
    let mut target = Amdgpu::new(Config::new(&request).unwrap());
    let assembly = objsmith_asm::assemble(&mut target, source, &Options { allow: Allow::All, ..Options::default() });
    assert!(!assembly.failed, "{}", assembly.diagnostics[0]);
    assembly.output
}

fn findings(object: &[u8]) -> Vec<Finding> {
    let object = CodeObject::new(File::parse(object).unwrap()).unwrap();
    objsmith_amdgpu_check::check(&object, &Default::default()).unwrap().into_iter().map(|found| found.0).collect()
}

#[track_caller]
fn names(target: &str, source: &str) -> Vec<&'static str> {
    findings(&assemble(target, source)).iter().map(|finding| finding.rule.name).collect()
}

/// With `faulty` in the place of `?` the source has exactly the finding `name`, and with `sound` it has none.
#[track_caller]
fn trips(name: &str, target: &str, source: &str, faulty: &str, sound: &str) {
    assert_eq!(names(target, &source.replace('?', faulty)), [name], "{target}: {source} with {faulty}");
    assert_eq!(names(target, &source.replace('?', sound)), [""; 0], "{target}: {source} with {sound}");
}
