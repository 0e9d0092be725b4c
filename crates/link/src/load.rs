//! Lays a linked code object out in memory and applies its dynamic relocations.
//!
//! Like a runtime's loader, it reads only the program headers and what they lead to, so section headers may be missing.
//! What [ROCm's loader](crate::rocm) would refuse in a code object for AMDHSA, it refuses too.

use objsmith_obj::bytes::{Fields, c_string, range, shown};
use objsmith_obj::elf::consts::*;
use objsmith_obj::elf::read::{relocation_record, symbol_record};
use objsmith_obj::elf::reloc::Formula;
use objsmith_obj::elf::{File, RelocKind, Relocation, Segment, Symbol};
use objsmith_obj::names::StoredNames;

use crate::{Error, error, rocm};

/// A code object as it lies in memory.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Image {
    /// Where `bytes` belong.
    pub base: u64,
    /// From ELF address 0 to the end of the last segment.
    pub bytes: Vec<u8>,
    pub exports: Vec<Export>,
}

/// A symbol that the code object defines for others.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Export {
    pub name: Vec<u8>,
    /// With the base added.
    pub address: u64,
    pub size: u64,
}

/// Loads `data` at `base`. `import` gives the address of each undefined symbol that a relocation needs.
pub fn load(
    data: &[u8],
    base: u64,
    max_size: u64,
    import: &mut dyn FnMut(&[u8]) -> Option<u64>,
) -> Result<Image, Error> {
    load_allowing(data, base, max_size, &|_| false, import)
}

/// As [`load`], but where `allows` takes the name of a rule of ROCm's loader, ELF's own meaning holds.
pub fn load_allowing(
    data: &[u8],
    base: u64,
    max_size: u64,
    allows: &dyn Fn(&str) -> bool,
    import: &mut dyn FnMut(&[u8]) -> Option<u64>,
) -> Result<Image, Error> {
    let file = File::parse(data)?;
    if file.header.machine != EM_AMDGPU || !file.header.wide {
        return Err(error!("it is not an amdgcn code object"));
    }
    if file.header.kind != ET_DYN {
        return Err(error!("it is not a linked code object; link it first, with `objsmith build`"));
    }
    let loads: Vec<&Segment> = file.segments.iter().filter(|segment| segment.kind == PT_LOAD).collect();
    let mut bytes = lay_out(&file, &loads, base, max_size)?;
    let dynamic = Dynamic::read(&file, &loads)?;
    let symbols = dynamic.symbols()?;
    let address_of = |symbol: &Symbol| symbol.value.wrapping_add(if symbol.shndx == SHN_ABS { 0 } else { base });

    let mut resolve = |kind: &RelocKind, symbol: &Symbol| {
        if let Some((rule, message)) =
            rocm::fault(kind, symbol).filter(|fault| rocm::is_loaded_by_rocm(&file) && !allows(fault.0.name))
        {
            let from_host = [rocm::UNTYPED_POINTER, rocm::WEAK_IMPORT].contains(&rule).then(|| import(symbol.name));
            return from_host.flatten().ok_or_else(|| error!("{message} [{}]; {}", rule.name, rule.help));
        }
        let address = if symbol.is_defined() { Some(address_of(symbol)) } else { import(symbol.name) };
        let address = address.or((symbol.binding == STB_WEAK).then_some(0));
        address.ok_or_else(|| error!("undefined symbol `{}`; give its address", shown(symbol.name)))
    };
    let mut imports = vec![None; symbols.len()];
    for (number, relocation) in dynamic.relocations()?.into_iter().enumerate() {
        let Relocation { offset, kind, symbol: index, addend } = relocation;
        let fault = |problem: &str| error!("dynamic relocation {number}, at address {offset:#x}: {problem}");
        let kind = RelocKind::from_number(kind).ok_or_else(|| fault(&format!("type {kind} is unknown")))?;
        let start = match kind.formula {
            Formula::None => continue,
            Formula::BaseRelative if index != 0 => return Err(fault("R_AMDGPU_RELATIVE64 must not have a symbol")),
            Formula::BaseRelative => base,
            Formula::GotPcRelative | Formula::Branch => {
                return Err(fault(&format!("only a linker can apply {}", kind.name)));
            }
            Formula::Absolute | Formula::PcRelative if index == 0 => 0,
            Formula::Absolute | Formula::PcRelative => {
                let symbol = symbols.get(index as usize).ok_or_else(|| fault("its symbol does not exist"))?;
                let address = imports[index as usize].map_or_else(|| resolve(kind, symbol), Ok)?;
                *imports[index as usize].insert(address)
            }
        };
        let size = u64::from(kind.size);
        if containing(&loads, offset).is_none_or(|load| (offset - load.address).saturating_add(size) > load.memory_size)
        {
            return Err(fault("its field is outside every segment"));
        }
        let field = &mut bytes[offset as usize..][..size as usize];
        let target = start.wrapping_add_signed(addend.unwrap_or_else(|| kind.implicit_addend(field)));
        kind.store(field, kind.field_value(target, base + offset).map_err(|problem| fault(&problem))?);
    }
    let defined = symbols.iter().filter(|symbol| symbol.is_defined() && symbol.binding != STB_LOCAL);
    let exports =
        defined.map(|symbol| Export { name: symbol.name.into(), address: address_of(symbol), size: symbol.size });
    Ok(Image { base, bytes, exports: exports.collect() })
}

fn lay_out(file: &File, loads: &[&Segment], base: u64, max_size: u64) -> Result<Vec<u8>, Error> {
    let mut end = 0;
    for load in loads {
        let fault = |problem: &str| error!("the segment at address {:#x} {problem}", load.address);
        if load.address < end {
            return Err(fault("overlaps the one before it, or is out of order"));
        }
        if load.file_size > load.memory_size {
            return Err(fault("is larger in the file than in memory"));
        }
        if !base.is_multiple_of(load.align.max(1)) {
            return Err(fault(&format!("needs a base that is a multiple of {:#x}", load.align)));
        }
        end = load.address.saturating_add(load.memory_size);
        if end > max_size {
            return Err(fault(&format!("ends past the image size limit of {max_size} bytes")));
        }
    }
    if loads.is_empty() {
        return Err(error!("it has no segment to load"));
    }
    if base.checked_add(end).is_none() {
        return Err(error!("{end} bytes do not fit at the base {base:#x}"));
    }
    let mut bytes = vec![0; end as usize];
    for load in loads {
        bytes[load.address as usize..][..load.file_size as usize].copy_from_slice(file.segment_data(load));
    }
    Ok(bytes)
}

/// The last load that starts at or before `address`.
fn containing<'s>(loads: &[&'s Segment], address: u64) -> Option<&'s Segment> {
    loads[..loads.partition_point(|load| load.address <= address)].last().copied()
}

/// The dynamic segment, and the tables that it points at.
struct Dynamic<'f, 'a> {
    file: &'f File<'a>,
    loads: &'f [&'f Segment],
    entries: Vec<(u64, u64)>,
}

impl<'f, 'a> Dynamic<'f, 'a> {
    fn read(file: &'f File<'a>, loads: &'f [&'f Segment]) -> Result<Self, Error> {
        let segment = file.segments.iter().find(|segment| segment.kind == PT_DYNAMIC);
        let records = segment.map_or(&[][..], |segment| file.segment_data(segment)).chunks_exact(16).map(Fields);
        let entries = records.map(|mut fields| (fields.u64(), fields.u64())).take_while(|&(tag, _)| tag != DT_NULL);
        let dynamic = Self { file, loads, entries: entries.collect() };
        for (tag, size) in [(DT_SYMENT, 24), (DT_RELAENT, 24), (DT_RELENT, 16)] {
            if dynamic.get(tag).is_some_and(|given| given != size) {
                return Err(error!("the dynamic entry with tag {tag} does not give the size {size}"));
            }
        }
        Ok(dynamic)
    }

    fn get(&self, wanted: u64) -> Option<u64> {
        self.entries.iter().find(|&&(tag, _)| tag == wanted).map(|&(_, value)| value)
    }

    fn table(&self, what: &str, address: u64, size: u64) -> Result<&'a [u8], Error> {
        containing(self.loads, address)
            .and_then(|load| range(self.file.segment_data(load), address - load.address, size))
            .ok_or_else(|| error!("the {what} at address {address:#x}: its {size} bytes are not inside a segment"))
    }

    /// Only the hash tables tell how many symbols there are.
    fn symbol_count(&self) -> Result<u64, Error> {
        if let Some(address) = self.get(DT_HASH) {
            return Ok(Fields(&self.table("hash table", address, 8)?[4..]).u32().into());
        }
        let address = self.get(DT_GNU_HASH).ok_or_else(|| error!("it has dynamic symbols but no hash table"))?;
        let table = |offset: u64, size| self.table("GNU hash table", address.saturating_add(offset), size);
        let mut header = Fields(table(0, 16)?);
        let [buckets, first, filter_words] = [(); 3].map(|()| u64::from(header.u32()));
        let starts =
            table(16 + 8 * filter_words, 4 * buckets)?.chunks_exact(4).map(|word| u64::from(Fields(word).u32()));
        let Some(mut last) = starts.max().filter(|&start| start >= first && start > 0) else { return Ok(first) };
        while table(16 + 8 * filter_words + 4 * (buckets + last - first), 4)?[0] & 1 == 0 {
            last += 1;
        }
        Ok(last + 1)
    }

    fn symbols(&self) -> Result<Vec<Symbol<'a>>, Error> {
        let Some(address) = self.get(DT_SYMTAB) else { return Ok(Vec::new()) };
        let strings =
            self.table("dynamic string table", self.get(DT_STRTAB).unwrap_or(0), self.get(DT_STRSZ).unwrap_or(0))?;
        let mut stored = StoredNames::of(self.file.data);
        let read = |(number, record)| {
            let symbol = symbol_record(record, true);
            let name = c_string(strings, symbol.name_offset.into()).ok_or("its name is outside the string table");
            let name = name.and_then(|name| stored.count(name));
            let name = name.map_err(|problem| error!("dynamic symbol {number}: {problem}"))?;
            Ok(Symbol { name, ..symbol })
        };
        self.table("dynamic symbol table", address, 24 * self.symbol_count()?)?
            .chunks_exact(24)
            .enumerate()
            .map(read)
            .collect()
    }

    fn relocations(&self) -> Result<Vec<Relocation>, Error> {
        let mut relocations = Vec::new();
        for (address_tag, size_tag, with_addend) in [(DT_RELA, DT_RELASZ, true), (DT_REL, DT_RELSZ, false)] {
            let Some(address) = self.get(address_tag) else { continue };
            let record_size = self.file.header.relocation_size(with_addend);
            let size = self.get(size_tag).filter(|size| size.is_multiple_of(record_size));
            let size =
                size.ok_or_else(|| error!("the dynamic relocations at address {address:#x} have a wrong size"))?;
            let records = self.table("dynamic relocation table", address, size)?.chunks_exact(record_size as usize);
            relocations.extend(records.map(|record| relocation_record(record, true, with_addend)));
        }
        Ok(relocations)
    }
}
