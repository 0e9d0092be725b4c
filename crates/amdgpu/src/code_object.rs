//! A code object's kernels, each with its descriptor, entry point and metadata. `dump`, `check` and the
//! library read these.

use std::collections::HashMap;

use objsmith_obj::ReadError;
use objsmith_obj::bytes::range;
use objsmith_obj::elf::consts::*;
use objsmith_obj::elf::{File, LoadedSections, Relocation, Section, Symbol};

use crate::descriptor::{self, Descriptor, ENTRY_OFFSET};
use crate::metadata::{Node, msgpack};
use crate::{Gpu, System, kernel_code};

/// A section's index, and an offset in it.
pub type Place = (usize, u64);

pub struct CodeObject<'a> {
    pub file: File<'a>,
    pub gpu: Gpu,
    /// The full symbol table, or the dynamic one of a stripped file.
    pub symbols: Vec<Symbol<'a>>,
    /// In a relocatable object, each section's relocations, by offset.
    pub relocations: Vec<Vec<Relocation>>,
    /// The document of each HSA metadata note.
    pub metadata: Vec<Node<'a>>,
    /// Where each of those is, if in a section.
    pub metadata_places: Vec<Option<Place>>,
    pub kernels: Vec<Kernel<'a>>,
    /// The kernels that are left out, because their descriptors do not lie wholly in a section.
    pub cut_descriptors: Vec<&'a [u8]>,
    loaded: LoadedSections,
}

pub struct Kernel<'a> {
    pub name: &'a [u8],
    pub descriptor_symbol: Symbol<'a>,
    pub descriptor_place: Place,
    descriptor: [u8; descriptor::SIZE],
    /// Whether it has the 256-byte header of version 2, of which only what a descriptor holds is kept.
    pub has_old_header: bool,
    /// `None` if the descriptor points at nothing in this file.
    pub entry: Option<Place>,
    /// Its note and its index there.
    listed_at: Option<(usize, usize)>,
}

/// The kernels that a metadata document lists.
pub fn listed_kernels<'n, 'a>(document: &'n Node<'a>) -> &'n [Node<'a>] {
    document.get("amdhsa.kernels").map_or(&[], Node::items)
}

impl<'a> CodeObject<'a> {
    pub fn new(file: File<'a>) -> Result<CodeObject<'a>, ReadError> {
        if file.header.machine != EM_AMDGPU {
            return Err(ReadError::new("ELF header", 0, "the file is not for an AMD GPU, and holds no offload bundle"));
        }
        let symbols = file.symbols(if file.find_section(SHT_SYMTAB).is_some() { SHT_SYMTAB } else { SHT_DYNSYM })?;
        let mut relocations = vec![Vec::new(); file.sections.len()];
        for section in file
            .sections
            .iter()
            .filter(|section| file.header.kind == ET_REL && matches!(section.kind, SHT_REL | SHT_RELA))
        {
            let list = relocations
                .get_mut(section.info as usize)
                .ok_or_else(|| section.error("its section does not exist"))?;
            *list = file.relocations(section)?;
            if file.linked(section)?.kind != SHT_SYMTAB
                || list.iter().any(|relocation| relocation.symbol as usize >= symbols.len())
            {
                return Err(section.error("it does not refer to the symbol table"));
            }
            list.sort_by_key(|relocation| relocation.offset);
        }
        let (gpu, mut metadata, mut metadata_places) = (Gpu::from_header(&file.header), Vec::new(), Vec::new());
        // Notes come in the order of their sections, so each search goes on from the last.
        let mut sections = file.sections.iter().enumerate().peekable();
        for note in file
            .notes()?
            .into_iter()
            .filter(|note| gpu.system == System::Hsa && (note.owner, note.kind) == (b"AMDGPU", NT_AMDGPU_METADATA))
        {
            let offset = (note.data.as_ptr().addr() - file.data.as_ptr().addr()) as u64;
            metadata.push(msgpack::decode(note.data, offset)?);
            let holds =
                |section: &Section| section.kind == SHT_NOTE && offset.wrapping_sub(section.offset) < section.size;
            while sections.next_if(|(_, section)| !holds(section)).is_some() {}
            metadata_places.push(sections.peek().map(|&(index, section)| (index, offset - section.offset)));
        }
        let loaded = LoadedSections::of(&file);
        let (kernels, cut_descriptors) = Default::default();
        let mut object =
            CodeObject { file, gpu, symbols, relocations, metadata, metadata_places, kernels, cut_descriptors, loaded };
        (object.kernels, object.cut_descriptors) = object.find_kernels();
        Ok(object)
    }

    fn find_kernels(&self) -> (Vec<Kernel<'a>>, Vec<&'a [u8]>) {
        let mut listed = HashMap::new();
        for (note, document) in self.metadata.iter().enumerate() {
            for (index, kernel) in listed_kernels(document).iter().enumerate() {
                listed.entry(kernel.get(".symbol").and_then(Node::as_bytes)).or_insert((note, index));
            }
        }
        let kernel = |symbol: &Symbol<'a>, name, has_old_header| {
            let place = self.place_of(symbol)?;
            let size = if has_old_header { kernel_code::SIZE } else { descriptor::SIZE };
            let bytes = range(self.file.sections[place.0].data, place.1, size as u64)?;
            let mut descriptor: [u8; descriptor::SIZE] = *bytes.first_chunk()?;
            if has_old_header {
                // The two agree but for the sizes of LDS, scratch and the arguments, and what only the newer one has.
                descriptor[..16].copy_from_slice(&[&bytes[64..68], &bytes[60..64], &bytes[72..76], &[0; 4]].concat());
                descriptor[24..48].fill(0);
                descriptor[58..].fill(0);
            }
            let entry = self.entry(place, Descriptor { gpu: &self.gpu, bytes: descriptor }.entry_offset());
            let listed_at = listed.get(&Some(symbol.name)).copied();
            Some(Kernel {
                name,
                descriptor_symbol: *symbol,
                descriptor_place: place,
                descriptor,
                has_old_header,
                entry,
                listed_at,
            })
        };
        let (mut kernels, mut cut) = (Vec::new(), Vec::new());
        for symbol in self.symbols.iter().filter(|symbol| symbol.is_defined()) {
            let has_old_header = symbol.kind == STT_AMDGPU_HSA_KERNEL;
            let name = if has_old_header { Some(symbol.name) } else { symbol.name.strip_suffix(b".kd") };
            match name.map(|name| kernel(symbol, name, has_old_header).ok_or(name)) {
                Some(Ok(kernel)) => kernels.push(kernel),
                Some(Err(name)) if !has_old_header => cut.push(name),
                _ => {}
            }
        }
        kernels.sort_by_key(|kernel| kernel.descriptor_place);
        (kernels, cut)
    }

    fn entry(&self, (section, offset): Place, stored: i64) -> Option<Place> {
        let Some(relocation) = self.relocation_at((section, offset + ENTRY_OFFSET as u64)) else {
            return self.offset_from((section, offset), stored);
        };
        let (section, offset) = self.place_of(&self.symbols[relocation.symbol as usize])?;
        Some((
            section,
            offset.wrapping_add_signed(relocation.addend.unwrap_or(stored)).wrapping_sub(ENTRY_OFFSET as u64),
        ))
    }

    /// The place that lies `distance` bytes from another. Before a link, it can only be in the same section.
    pub fn offset_from(&self, (section, offset): Place, distance: i64) -> Option<Place> {
        let (home, offset) = (&self.file.sections[section], offset.wrapping_add_signed(distance));
        match self.file.header.kind {
            ET_REL => (offset < home.size).then_some((section, offset)),
            _ => self.loaded.place_at(home.address.wrapping_add(offset)),
        }
    }

    pub fn place_of(&self, symbol: &Symbol) -> Option<Place> {
        let section = symbol.section? as usize;
        Some((section, symbol.value.checked_sub(self.file.sections[section].address)?))
    }

    pub fn relocation_at(&self, (section, offset): Place) -> Option<&Relocation> {
        let list = &self.relocations[section];
        list.get(list.partition_point(|relocation| relocation.offset < offset)).filter(|found| found.offset == offset)
    }

    pub fn descriptor(&self, kernel: &Kernel) -> Descriptor<'_> {
        Descriptor { gpu: &self.gpu, bytes: kernel.descriptor }
    }

    pub fn metadata_of(&self, kernel: &Kernel) -> Option<&Node<'a>> {
        kernel.listed_at.map(|(note, index)| &listed_kernels(&self.metadata[note])[index])
    }

    /// A number from a kernel's metadata.
    pub fn stated(&self, kernel: &Kernel, key: &str) -> Option<u64> {
        self.metadata_of(kernel)?.get(key)?.as_u64()
    }
}
