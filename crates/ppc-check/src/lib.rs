//! What AIX's linker demands of an object. The numbers are those of its messages.

use objsmith_base::finding::{Finding, Rule, Site};
use objsmith_base::text::quoted;
use objsmith_obj::ReadError;
use objsmith_obj::bytes::range;
use objsmith_obj::names::RepeatedNames;
use objsmith_obj::xcoff::consts::*;
use objsmith_obj::xcoff::{MappingClass, Object, Relocation, RelocationKind, Section, Symbol};
use objsmith_ppc_isa::{displacement, is_call, may_follow_call};

objsmith_base::rules! {
    OUTSIDE = "relocation-outside-section": "move it inside; an R_REF belongs at the start of a csect that is not empty";
    BAD_TARGET = "relocation-target": "refer to a csect, a label that is in the symbol table, or a DWARF section";
    UNSORTED = "relocations-unsorted": "sort each section's relocations by address";
    TOCL_OFFSET = "toc-low-offset": "take the symbol's address first, and add the offset in a second instruction";
    NO_RELOAD = "call-without-nop": "put a nop after the call, for the linker to replace with a reload of register 2";
    OUT_OF_REACH = "branch-out-of-reach": "move the two closer together, or branch through the count register";
    TOC_OVERFLOW = "toc-overflow": "address entries with @u and @l (-mcmodel=large), or link with -bbigtoc";
    NO_CSECT_SECTION = "no-text-data-or-bss": "add a csect, even an empty one";
}

const TOC_REACH: u64 = 1 << 16;

pub fn check(object: &Object, file_size: usize) -> Result<Vec<Finding>, ReadError> {
    let anchor =
        object.symbols.iter().find(|symbol| symbol.csect().is_some_and(|csect| csect.class == MappingClass::TC0));
    let mut places: Vec<&Symbol> =
        object.symbols.iter().filter(|symbol| symbol.csect().is_some() && !symbol.name.is_empty()).collect();
    places.sort_by_key(|symbol| (symbol.section, symbol.value));
    let table = object.symbol_table();
    let (toc, names) = (anchor.map_or(0, |anchor| anchor.value), RepeatedNames::for_file(file_size));
    let mut checker = Checker { object, places, toc, names, findings: Vec::new() };
    let mut near_entries = std::collections::BTreeMap::new();

    if !object.sections.iter().any(|section| [STYP_TEXT, STYP_DATA, STYP_BSS].contains(&section.kind())) {
        let message = "the object has none of .text, .data and .bss".into();
        checker.findings.push(Finding { rule: NO_CSECT_SECTION, message, site: None });
    }
    for (index, section) in object.sections.iter().enumerate() {
        if let Some(pair) = section.relocations.windows(2).find(|pair| pair[1].address < pair[0].address) {
            checker.report(
                UNSORTED,
                index,
                &pair[1],
                format!("this {} follows a relocation at a higher address", pair[1].kind),
            );
        }
        for relocation in &section.relocations {
            let target = table.get(relocation.symbol as usize).copied().flatten();
            if let Some((rule, message)) = checker.fault(section, relocation, target) {
                checker.report(rule, index, relocation, message);
            } else if let Some(csect) =
                target.and_then(Symbol::csect).filter(|_| relocation.kind == RelocationKind::TOC)
            {
                near_entries.insert(relocation.symbol, if csect.symbol_type == XTY_SD { csect.length } else { 0 });
            }
        }
    }
    let size = near_entries.into_values().fold(0, u64::saturating_add);
    if size > TOC_REACH {
        let message = format!("{size} bytes of the TOC are addressed with 16 bits, which reach {TOC_REACH} (0711-781)");
        checker.findings.push(Finding { rule: TOC_OVERFLOW, message, site: None });
    }
    checker.names.check().map(|()| checker.findings)
}

struct Checker<'a> {
    object: &'a Object<'a>,
    /// The symbols by which places are named, in order.
    places: Vec<&'a Symbol<'a>>,
    toc: u64,
    names: RepeatedNames,
    findings: Vec<Finding>,
}

impl Checker<'_> {
    fn fault(
        &self,
        section: &Section,
        relocation: &Relocation,
        target: Option<&Symbol>,
    ) -> Option<(&'static Rule, String)> {
        let (kind, offset) = (relocation.kind, relocation.address.wrapping_sub(section.address));
        if range(&section.data, offset, relocation.byte_length().max(1)).is_none() {
            return Some((OUTSIDE, format!("this {kind} lies outside its section (0711-547)")));
        }
        let Some(target) =
            target.filter(|symbol| [C_EXT, C_HIDEXT, C_WEAKEXT, C_DWARF].contains(&symbol.storage_class))
        else {
            let what = target
                .map_or("no symbol".into(), |symbol| format!("{}, of the wrong storage class", quoted(&symbol.name)));
            return Some((
                BAD_TARGET,
                format!("this {kind} refers to entry {}, which is {what} (0711-596)", relocation.symbol),
            ));
        };
        let word_at = |offset: u64| Some(u32::from_be_bytes(*range(&section.data, offset, 4)?.first_chunk()?));
        let (word, name, defined) = (word_at(offset & !3)?, || quoted(&target.name), target.section != N_UNDEF);
        match kind {
            RelocationKind::TOCL => {
                let stored = displacement(word)?;
                let first_byte = if defined { target.value.wrapping_sub(self.toc) } else { 0 };
                (stored as u16 != first_byte as u16)
                    .then(|| (TOCL_OFFSET, format!("R_TOCL points past the start of {} (0711-784)", name())))
            }
            // The linker leads a call that is too far through code of its own.
            RelocationKind::RBR if defined && is_call(word) && relocation.bits() > 16 => None,
            RelocationKind::RBR | RelocationKind::BR if defined => {
                let (distance, reach) = (
                    target.value.wrapping_sub(relocation.address & !3) as i64,
                    1i64 << (relocation.bits() - 1).min(62),
                );
                let is_whole_csect = target.csect().is_some_and(|csect| csect.symbol_type != XTY_LD);
                // A branch into a csect may aim at any part of it.
                let slack =
                    target.csect().filter(|_| is_whole_csect).map_or(0, |csect| csect.length.min(1 << 62) as i64);
                (distance >= reach || distance.saturating_add(slack) < -reach).then(|| {
                    (
                        OUT_OF_REACH,
                        format!("{} is {distance} bytes away, but this branch reaches {reach} (0711-780)", name()),
                    )
                })
            }
            RelocationKind::RBR | RelocationKind::BR => {
                let stays_in_module = matches!(target.type_bits & VISIBILITY_MASK, 0x1000..=0x3000);
                let has_room = word_at((offset & !3) + 4).is_some_and(may_follow_call);
                (is_call(word) && !stays_in_module && !has_room)
                    .then(|| (NO_RELOAD, format!("{} may be imported, but no nop follows the call (0711-768)", name())))
            }
            _ => None,
        }
    }

    fn report(&mut self, rule: &'static Rule, index: usize, relocation: &Relocation, message: String) {
        let (section, number) = (&self.object.sections[index], (index as i16).wrapping_add(1));
        let address = if section.kind() == STYP_TEXT { relocation.address & !3 } else { relocation.address };
        let before =
            &self.places[..self.places.partition_point(|symbol| (symbol.section, symbol.value) <= (number, address))];
        let (name, start) = (before.last().filter(|symbol| symbol.section == number))
            .map_or((&section.name, section.address), |symbol| (&symbol.name, symbol.value));
        let (offset, symbol_offset) = (address.wrapping_sub(section.address), address.wrapping_sub(start));
        self.findings.push(Finding {
            rule,
            message,
            site: Some(Site { section: index, offset, symbol: self.names.repeat(name).to_vec(), symbol_offset }),
        });
    }
}
