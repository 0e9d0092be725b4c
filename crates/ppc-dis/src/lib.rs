//! From an XCOFF object to source that assembles to it.
//!
//! The object is cut into units (csects, and the units of DWARF sections), and each unit into pieces. Every address
//! that a piece holds becomes a symbol or a label, so that the source can be edited.

mod exceptions;
mod names;
mod pieces;
mod pins;
mod print;
mod references;
mod traceback;
mod units;

use objsmith_asm::{Options, SourceFile};
use objsmith_obj::xcoff::consts::*;
use objsmith_obj::xcoff::{Object, Section};

use objsmith_ppc::write_recipe;
use objsmith_ppc::{Aix, Settings};

/// Source that assembles to exactly `data`. An `Err` names what is corrupt, or what no source can say.
pub fn disassemble(data: &[u8]) -> Result<Vec<u8>, String> {
    let object = Object::parse(data).map_err(|error| error.to_string())?;
    let mut source = statements(&object, data.len())?;
    // A csect's alignment can ask for any amount of padding, which the file need not hold.
    let mut options = Options::default();
    options.limits.output = 2 * data.len() as u64 + (1 << 20);
    let mut target = Aix::new(Settings { wide: object.wide, ..Settings::default() });
    let own = target.assemble(SourceFile { name: String::new(), bytes: source.clone() }, &options);
    if let Some(error) = own.diagnostics.iter().find(|diagnostic| diagnostic.is_error()) {
        return Err(format!("no source gives this object: {}", error.message));
    } else if own.output != data {
        write_recipe(&own.output, data, !has_unstated_content(&object), &mut source);
    }
    Ok(source)
}

/// Whether the object holds something that `dis` writes no directive for: stabs, line numbers or the hashes of types.
fn has_unstated_content(object: &Object) -> bool {
    let stated = [C_NULL, C_STAT, C_FILE, C_EXT, C_HIDEXT, C_WEAKEXT, C_DWARF, C_INFO];
    let is_unstated = |section: &Section| {
        !section.line_numbers.is_empty() || [STYP_DEBUG, STYP_TYPCHK].contains(&section.kind()) && section.size > 0
    };
    object.symbols.iter().any(|symbol| !stated.contains(&symbol.storage_class))
        || object.sections.iter().any(is_unstated)
}

fn statements(object: &Object, file_size: usize) -> Result<Vec<u8>, String> {
    let table = object.symbol_table();
    let mut units = units::read(object, &table)?;
    units.iter_mut().for_each(pieces::cut);
    let toc = units.iter().find(|unit| unit.is_toc_anchor()).map_or(0, |unit| unit.address);
    let mut resolver = references::Resolver::new(&mut units, &table, toc);
    resolver.resolve()?;
    let unfollowed = exceptions::state_call_sites(&mut resolver, object.wide);
    pins::find(&mut resolver, unfollowed);
    let names = names::Names::new(object, file_size);
    let source = print::source(object, &names, &units);
    names.repeated.check().map(|()| source).map_err(|error| error.to_string())
}
