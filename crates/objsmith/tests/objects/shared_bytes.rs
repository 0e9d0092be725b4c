//! Small files whose records share bytes, and so stand for far more work than their size.

use std::fmt::Display;

use objsmith_obj::bundle;
use objsmith_obj::elf::{Header, Records, Section, Segment};

use crate::*;

const SHARED_NAMES: &str = "add up to over 64 times the file";
const REPEATED_NAMES: &str = "its names, repeated for each use, pass the limit of";
const SHARED_LIMIT: &str = "pass the limit that its entries share";

fn long_name() -> String {
    "n".repeat(1 << 18)
}

/// An archive whose members all have the long name.
fn archive_with_long_name(members: &[&[u8]]) -> Vec<u8> {
    let names = long_name() + "/\n";
    archive_of_entries([("//", names.as_bytes())].into_iter().chain(members.iter().map(|&member| ("/0", member))))
}

fn numbered(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(|number| line(number) + "\n").collect()
}

#[track_caller]
fn assert_refused<T>(result: Result<T, impl Display>, cause: &str) {
    let Err(error) = result else { panic!("it was taken") };
    let message = error.to_string();
    assert!(message.contains(cause) && message.len() < 300, "{message:.300}");
}

/// The file with other headers at its end.
fn with_headers<'a>(file: &'a [u8], change: impl FnOnce(&mut File<'a>)) -> Vec<u8> {
    let mut parsed = File::parse(file).unwrap();
    change(&mut parsed);
    let (mut records, start) = (Records::new(true), file.len() as u64);
    parsed.segments.iter().for_each(|segment| records.segment(segment));
    let sections_offset = if parsed.sections.is_empty() { 0 } else { start + records.bytes.len() as u64 };
    let header = Header { segments_offset: start, sections_offset, ..parsed.header };
    records.section_table(&header, parsed.sections.iter().skip(1).copied());
    let mut first = Records::new(true);
    first.header(&header, parsed.segments.len(), parsed.sections.len());
    [&first.bytes, &file[first.bytes.len()..], &records.bytes].concat()
}

/// Gives every symbol of a table the longest name in it.
fn with_one_name(mut file: Vec<u8>, kind: u32) -> Vec<u8> {
    let parsed = File::parse(&file).unwrap();
    let longest = parsed.symbols(kind).unwrap().iter().max_by_key(|symbol| symbol.name.len()).unwrap().name_offset;
    let Section { offset, size, .. } = parsed.sections[parsed.find_section(kind).unwrap()];
    for record in file[offset as usize..][..size as usize].chunks_mut(24).skip(1) {
        record[..4].copy_from_slice(&longest.to_le_bytes());
    }
    file
}

#[test]
fn symbols_that_share_a_long_name_are_refused_but_come_back_from_dis() {
    let source = format!(".data\n.globl {0}\n{0}:\n{1}", long_name(), numbered(200, |n| format!(".globl s{n}\ns{n}:")));
    let honest = [object(&source)];
    let file = with_one_name(honest[0].clone(), SHT_SYMTAB);
    assert_refused(link("-shared", std::slice::from_ref(&file)), SHARED_NAMES);
    assert_refused(objsmith::dump(&file, &Options::new()), SHARED_NAMES);
    assert_refused(objsmith::check(&file, &Options::new()), SHARED_NAMES);
    assert_comes_back(&file, &objsmith::disassemble(&file, &Options::new()).unwrap().bytes);

    let linked = with_one_name(link("-shared -s", &honest).unwrap(), SHT_DYNSYM);
    assert_refused(objsmith::load(&linked, 0, |_| None), SHARED_NAMES);
}

#[test]
fn sections_and_members_that_share_a_long_name_are_refused() {
    let file = object(&format!(".section {}", long_name()));
    let file = with_headers(&file, |file| {
        let named = *file.section_named(long_name().as_bytes()).unwrap();
        file.sections.extend([named; 200]);
    });
    assert_refused(File::parse(&file), SHARED_NAMES);

    assert_refused(link("-shared", &[archive_with_long_name(&[&b""[..]; 200])]), SHARED_NAMES);
}

#[test]
fn sections_may_add_up_to_twice_the_file() {
    let file = object(".fill 4096, 4, 0xbf800000");
    let with_copies =
        |count| with_headers(&file, |file| file.sections.extend(vec![*file.section_named(b".text").unwrap(); count]));
    assert_eq!(section(&link("-shared", &[with_copies(1)]).unwrap(), ".text").len(), 2 * 4 * 4096);
    assert_refused(link("-shared", &[with_copies(2)]), "the sections overlap one another");
    assert_refused(objsmith::dump(&with_copies(2), &Options::new()), "the sections overlap one another");
}

#[test]
fn note_segments_may_add_up_to_twice_the_file() {
    let file = link("-shared", &[object(".section .note.a,\"a\",@note\n.long 0, 65536, 1\n.zero 65536")]).unwrap();
    let count_notes = |copies| {
        let file = with_headers(&file, |file| {
            let note: Segment = *file.segments.iter().find(|segment| segment.kind == PT_NOTE).unwrap();
            (file.segments, file.sections) = (vec![note; copies], Vec::new());
        });
        File::parse(&file).unwrap().notes().map(|notes| notes.len())
    };
    assert_eq!(count_notes(2), Ok(2));
    assert_refused(count_notes(3), "the segments overlap one another");
}

/// Each source has one long name, and a line that makes a use of it.
#[test]
fn a_long_name_may_be_used_often_but_not_without_end() {
    let (name, gpu, aix) = (long_name(), Options::new().mcpu("gfx90a"), Options::new().triple("powerpc64-ibm-aix"));
    let takes_few_uses = |options: &Options, start: &str, line: &str, command: &dyn Fn(&[u8]) -> Result<(), String>| {
        let file = |uses| objsmith::assemble(format!("{start}\n.rept {uses}\n{line}\n.endr"), options).unwrap().bytes;
        command(&file(4)).unwrap();
        assert_refused(command(&file(2000)), REPEATED_NAMES);
    };
    let dis = |file: &[u8]| objsmith::disassemble(file, &Options::new()).map(drop).map_err(|error| error.to_string());
    let dump = |file: &[u8]| objsmith::dump(file, &Options::new()).map(drop).map_err(|error| error.to_string());
    let check = |file: &[u8]| objsmith::check(file, &Options::new()).map(drop).map_err(|error| error.to_string());

    takes_few_uses(&gpu, &format!("{name}:\n1:"), "s_cbranch_scc0 1b", &dis);
    takes_few_uses(&gpu, &format!(".data\n.set .Lalias, {name}"), ".quad .Lalias", &dis);
    takes_few_uses(&gpu, &format!(".section {name},\"aw\""), ".quad elsewhere", &dump);
    let function = format!(".type {name},@function\n{name}:");
    takes_few_uses(&gpu, &function, "s_load_dword s4, s[0:1], 0\nv_mov_b32 v0, s4", &check);
    let import = format!(".extern .f[PR]\n.rename .f[PR], \"{name}\"\n.csect {name}[PR]");
    takes_few_uses(&aix, &import, "bl .f[PR]\nnop", &dis);
    takes_few_uses(&aix, &import, "bl .f[PR]\nnop", &dump);
    takes_few_uses(&aix.clone().allow("all"), &import, "bl .f[PR]", &check);
}

/// Each member is within its own limit, and uses a little over half of what they share.
#[test]
fn the_members_of_a_library_share_one_limit_on_names() {
    let name = long_name();
    let library = |start: &str, line: &str| archive(&vec![object(&format!("{start}\n.rept 340\n{line}\n.endr")); 2]);

    let file = library(&format!(".section {name},\"aw\""), ".quad elsewhere");
    assert_eq!(objsmith::dump(&file, &Options::new().entry(1)).unwrap().len(), 1);
    assert_refused(objsmith::dump(&file, &Options::new().jobs(2)), SHARED_LIMIT);
    let other = library(&format!(".section {name},\"aw\""), ".quad another");
    assert_refused(objsmith::diff(&file, &other, &Options::new()), REPEATED_NAMES);

    let file = library(&format!(".type {name},@function\n{name}:\n1:"), "s_cbranch_scc0 1b");
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("library.a"), file).unwrap();
    let mut dis = std::process::Command::new(env!("CARGO_BIN_EXE_objsmith"));
    let done = dis.args(["dis", "library.a", "--out-dir", "out"]).current_dir(&folder).output().unwrap();
    assert!(!done.status.success() && String::from_utf8_lossy(&done.stderr).contains(SHARED_LIMIT), "{done:?}");
    assert_eq!(std::fs::read_dir(folder.path().join("out")).unwrap().count(), 0);
}

/// Two members with 170 findings pass the shared limit together, and one with 1,000 passes its own.
#[test]
fn the_limit_that_is_passed_first_is_reported_on_any_number_of_threads() {
    let name = long_name();
    let unwaited = "s_load_dword s4, s[0:1], 0\nv_mov_b32 v0, s4";
    let member = |findings| object(&format!(".type {name},@function\n{name}:\n.rept {findings}\n{unwaited}\n.endr"));
    for (findings, cause) in [([170, 170, 1000], SHARED_LIMIT), ([1000, 170, 170], REPEATED_NAMES)] {
        for jobs in [1, 3] {
            assert_refused(objsmith::check(archive(&findings.map(member)), &Options::new().jobs(jobs)), cause);
        }
    }
}

#[test]
fn an_entrys_long_name_is_not_repeated_without_end() {
    let library = |member: &[u8]| archive_with_long_name(&[member]);
    let bundled = |id: &[u8], data, count| bundle::write(&vec![bundle::Entry { id, data }; count], 1, None).unwrap();
    // These messages start with the long name.
    let is_refused = |error: objsmith::Error| error.to_string().contains(REPEATED_NAMES);
    let function = |n| format!(".type f{n},@function\nf{n}:\ns_load_dword s4, s[0:1], 0\nv_mov_b32 v0, s4\ns_endpgm");
    let (few, many, options) = (object(&numbered(4, function)), object(&numbered(2000, function)), Options::new());

    assert_eq!(objsmith::check(library(&few), &options).unwrap().len(), 4);
    assert!(objsmith::check(library(&many), &options).is_err_and(is_refused));
    assert!(objsmith::check(bundled(long_name().as_bytes(), &many, 1), &options).is_err_and(is_refused));
    assert!(objsmith::show::summaries(library(&many), &options).is_err_and(is_refused));
    let sections = |byte| library(&object(&numbered(2000, |n| format!(".section s{n}\n.byte {byte}"))));
    assert!(objsmith::diff(&sections(1), &sections(2), &options).is_err_and(is_refused));

    assert_eq!(objsmith::entries(&library(&bundled(b"id", b"x", 4)), &options).unwrap().len(), 4);
    assert_refused(objsmith::entries(&library(&bundled(b"id", b"x", 2000)), &options), SHARED_LIMIT);
}

#[test]
fn dump_refuses_relocations_whose_table_is_not_a_symbol_table() {
    let file = object(".quad elsewhere\n.zero 64");
    let file = with_headers(&file, |file| {
        let (text, table) = (file.find_section(SHT_PROGBITS).unwrap(), file.find_section(SHT_RELA).unwrap());
        // A file that is not linked has another check of this.
        (file.header.kind, file.sections[table].link) = (ET_DYN, text as u32);
    });
    assert_refused(objsmith::dump(&file, &Options::new()), "it does not refer to the symbol table");
}

#[test]
fn copies_of_the_loaders_tables_come_back_from_dis() {
    let file = with_headers(&link("-shared", &pair()).unwrap(), |file| {
        let copies = [SHT_HASH, SHT_GNU_HASH, SHT_DYNAMIC].map(|kind| file.sections[file.find_section(kind).unwrap()]);
        file.sections.extend(copies);
    });
    assert_comes_back(&file, &objsmith::disassemble(&file, &Options::new()).unwrap().bytes);
}
