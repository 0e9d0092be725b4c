//! Links a release build of the command so that it starts quickly, where the system allows.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

/// Set this for a command that uses the system's shared C library.
const OPT_OUT: &str = "OBJSMITH_DYNAMIC";
/// A file that is written through a mapping stays in the page cache as single pages, which are slower to map again.
const WRITE_OUTPUT: &str = "-Wl,--no-mmap-output-file";

const ENTRY: &str = "*crt1.o(.text) *crtbegin*.o(.text) *libgcc_eh.a:unwind-dw2-fde-dip.o(.text) *(.text.main)\n";
/// Takes the large tables from among the constants that every run reads. Those that the GPU's assembler reads all over
/// come first.
const TABLES_APART: &str = "SECTIONS { .rodata.tables : {
*(.rodata.*amdgpu_isa6tables*PROCESSORS* .rodata.*amdgpu_isa6tables*MNEMONIC* .rodata.*amdgpu_isa6tables*SLOTS*)
*(.rodata.*amdgpu_isa6tables*CHOICES* .rodata.*amdgpu_isa6tables*CANDIDATES*)
*(.rodata.*amdgpu_isa6tables*) *(.rodata.*isa6tables*) *(.rodata.*zmij* .rodata.*dec2flt*)
*libc.a:C-ctype.o(.rodata) *libc.a:fpioconst.o(.rodata)
} } INSERT AFTER .rodata;";

fn variable(name: &str) -> String {
    env::var(name).unwrap_or_default()
}

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-env-changed={OPT_OUT}");
    let is_wanted = variable("PROFILE") == "release" && !variable("CARGO_FEATURE_CLI").is_empty();
    if !is_wanted || !variable("TARGET").ends_with("-linux-gnu") || variable("TARGET") != variable("HOST") {
        return Ok(());
    }
    let folder = PathBuf::from(variable("OUT_DIR"));
    let mut wishes = vec![hot_functions_together(&folder)?, vec![WRITE_OUTPUT.into()]];
    if variable(OPT_OUT).is_empty() {
        wishes.push(static_libraries(&folder)?);
    }
    let mut arguments = Vec::new();
    for wish in wishes {
        if gives_a_working_program(&[&arguments[..], &wish].concat(), &folder)? {
            arguments.extend(wish);
        }
    }
    arguments.iter().for_each(|argument| println!("cargo::rustc-link-arg-bins={argument}"));
    Ok(())
}

/// The kernel maps 64 KiB of the file around each function that is first called, and a short run calls some from
/// nearly everywhere.
fn hot_functions_together(folder: &Path) -> io::Result<Vec<String>> {
    let names = |group: &'static str| group.lines().filter(|line| !line.starts_with('#'));
    let groups = || include_str!("hot_functions.txt").split("\n\n").skip(1).map(names);
    let sections = |symbols: Vec<String>| {
        let patterns = symbols.iter().map(|symbol| format!(".text.{symbol} .text.unlikely.{symbol}\n"));
        if symbols.is_empty() { String::new() } else { format!("*(\n{})\n", String::from_iter(patterns)) }
    };
    let mut rules = String::from(ENTRY);
    for group in groups() {
        let (members, symbols): (Vec<_>, Vec<_>) = group.partition(|name| name.ends_with(".o"));
        rules.extend(members.iter().map(|member| format!("*libc.a:{member}(.text .text.*)\n")));
        rules += &sections(symbols.into_iter().map(String::from).collect());
    }
    // With another compiler or lock file, only these match. They take in a generic function's other copies too.
    rules.extend(groups().map(|group| sections(group.filter_map(without_hashes).collect())));
    let script = folder.join("hot.ld");
    let code = format!("SECTIONS {{ .text.hot : {{\n{rules}}} }} INSERT BEFORE .text;\n");
    fs::write(&script, code + TABLES_APART)?;
    Ok(vec![format!("-T{}", script.display())])
}

/// A Rust function's symbol, with `*` for the hashes that differ from build to build.
fn without_hashes(symbol: &str) -> Option<String> {
    if symbol.starts_with("_ZN") {
        return symbol.rsplit_once("17h").map(|(path, _)| format!("{path}17h*"));
    }
    // In the newer mangling, a crate's hash stands between `Cs` and `_`.
    let mut parts = symbol.strip_prefix("_R")?.split("Cs");
    let first = parts.next()?.to_string();
    let join = |so_far, part: &str| match part.split_once('_') {
        Some((_, rest)) => format!("{so_far}Cs*_{rest}"),
        None => format!("{so_far}Cs{part}"),
    };
    Some(format!("_R{}*", parts.fold(first, join)))
}

/// Loading and relocating shared libraries would take a quarter of a small run.
///
/// Cargo can ask for `crt-static` only for a whole build, which breaks procedural macros and the shared libraries. So
/// this gives the linker, for the command alone, scripts that stand in for the C library's shared objects.
fn static_libraries(folder: &Path) -> io::Result<Vec<String>> {
    for library in ["c", "dl", "m", "pthread", "rt", "util"] {
        fs::write(folder.join(format!("lib{library}.so")), format!("GROUP(-l:lib{library}.a -lgcc_eh -lgcc)"))?;
    }
    fs::write(folder.join("libgcc_s.so"), "GROUP(-lgcc_eh -lgcc)")?;
    Ok(vec![format!("-L{}", folder.display()), "-no-pie".into(), "-static".into()])
}

/// Not every system has `libc.a`, and not every linker or sanitizer goes along.
fn gives_a_working_program(arguments: &[String], folder: &Path) -> io::Result<bool> {
    let (source, program) = (folder.join("probe.rs"), folder.join("probe"));
    fs::write(&source, "fn main() { assert!(std::thread::spawn(|| panic!()).join().is_err()) }")?;
    let mut rustc = Command::new(variable("RUSTC"));
    rustc.arg(&source).arg("-o").arg(&program);
    rustc.args(variable("CARGO_ENCODED_RUSTFLAGS").split('\x1f').filter(|flag| !flag.is_empty()));
    rustc.args(env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")));
    rustc.args(arguments.iter().map(|argument| format!("-Clink-arg={argument}")));
    Ok(rustc.output()?.status.success() && Command::new(program).output().is_ok_and(|run| run.status.success()))
}
