use objsmith::Options;

use crate::{errors, example, gfx942};

#[test]
fn the_example_builds_and_its_kernel_can_be_found_in_the_loaded_image() {
    let code_object = objsmith::build(example(), &Options::new()).unwrap().bytes;
    let [kernel] = &objsmith::kernels(&code_object).unwrap()[..] else { panic!("expected one kernel") };
    assert_eq!((&kernel.name[..], &kernel.target[..], kernel.kernarg_size), ("vector_add", "gfx942", 28));
    let arguments: Vec<_> = kernel.arguments.iter().map(|argument| (&argument.name[..], argument.offset)).collect();
    assert_eq!(arguments, [("a", 0), ("b", 8), ("sum", 16), ("count", 24)]);

    let image = objsmith::load(&code_object, 0x1_0000, |_| None).unwrap();
    let descriptor = image.symbols.iter().find(|symbol| symbol.name == "vector_add.kd").unwrap();
    assert_eq!(descriptor.address, 0x1_0000 + kernel.descriptor_address);
    let first = objsmith::decode(&image.bytes[kernel.entry_address as usize..], &gfx942()).unwrap();
    assert_eq!((&first.text[..], first.size), ("s_load_dwordx4 s[4:7], s[0:1], 0x0", 8));
}

#[test]
fn disassembled_source_builds_the_same_file() {
    let code_object = objsmith::build(example(), &Options::new()).unwrap().bytes;
    let source = objsmith::disassemble(&code_object, &Options::new()).unwrap().bytes;
    assert!(objsmith::build(source, &Options::new()).unwrap().bytes == code_object);
}

#[test]
fn objects_link_together_and_an_undefined_symbol_can_be_refused() {
    let object = |source| objsmith::assemble(source, &gfx942()).unwrap().bytes;
    let (user, definer) = (object(".data\n.quad x"), object(".data\n.globl x\nx:"));
    let strict = Options::new().no_undefined(true);
    assert!(objsmith::link(&[&user, &definer], &strict).is_ok());
    assert!(objsmith::link(&[&user], &strict).unwrap_err().to_string().contains("input 1"));
}

#[test]
fn no_file_is_read_unless_the_options_say_where() {
    assert!(errors(".incbin \"Cargo.toml\"")[0].message.contains("no folder"));
    let from_disk = objsmith::encode(".incbin \"Cargo.toml\", 0, 9", &gfx942().include_dir("."));
    assert_eq!(from_disk.unwrap(), b"[package]");
    let from_function = gfx942().include_with(|name| Some(name.into()));
    assert_eq!(objsmith::encode(".incbin \"abc\"", &from_function).unwrap(), b"abc");
}

#[test]
fn options_can_be_set_from_text() {
    let options = Options::new().set("mcpu", "gfx900").and_then(|options| options.set("define", "n=-0x2")).unwrap();
    assert_eq!(objsmith::encode(".byte n", &options).unwrap(), [0xfe]);
    assert!(options.clone().set("debug", "yes").is_err() && options.set("nothing", "").is_err());
}

#[test]
fn threads_can_share_options() {
    let (options, source) = (gfx942(), example());
    let build = || objsmith::build(&source, &options).unwrap().bytes;
    std::thread::scope(|scope| {
        let threads: Vec<_> = (0..4).map(|_| scope.spawn(build)).collect();
        threads.into_iter().for_each(|thread| assert_eq!(thread.join().unwrap(), build()));
    });
}

#[test]
fn a_cut_descriptor_is_an_error() {
    let object = objsmith::assemble(".rodata\nk.kd: .zero 63", &crate::gfx942()).unwrap().bytes;
    assert!(objsmith::kernels(&object).unwrap_err().to_string().contains("\"k\" lies outside its section"));
}
