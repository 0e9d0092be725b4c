//! States the distance that is added to a saved PC by its target's name, and pins the code where that cannot be done.

use objsmith_amdgpu_flow::pc::{self, Doubt, Doubts, Followed, Holds, Part, Sum, scalar_in};
use objsmith_amdgpu_isa::{Inst, Instruction, Role, Value};
use objsmith_obj::elf::consts::{SHF_ALLOC, SHT_NOTE};
use objsmith_obj::elf::is_preemptible;

use crate::code::{Literal, Walk, takes_symbol};
use crate::relocations::push_addend;
use crate::{Disassembler, Mark, Place};

/// How far outside its section the address of an array may be, with a constant index folded into it.
const REACH: u64 = 0x1000;

/// An instruction whose literal holds a part of a distance.
struct Addition {
    offset: u64,
    inst: Inst,
    part: Part,
    /// The literal's offset in the instruction.
    field: u64,
    is_long: bool,
}

/// What a walk through one section has learnt of its addresses.
#[derive(Default)]
pub struct Addresses {
    doubts: Doubts,
    /// The last one that was made, until a jump takes it or another is made.
    latest: Option<Followed>,
}

impl Walk {
    /// Leaves the latest address to the search, since no jump has taken it as it is.
    fn doubt_latest(&mut self) {
        if let Some(latest) = self.addresses.latest.take() {
            self.addresses.doubts.add(self.isa, latest.ready_at, 1 << latest.register, Holds::Named);
        }
    }
}

impl Disassembler<'_, '_> {
    /// Prepares the literals that are added to the PC that the instruction at `place` saves.
    pub(crate) fn follow_pc(&mut self, walk: &mut Walk, instruction: &Instruction, place: Place) {
        let pc = (place.0, place.1 + instruction.size() as u64);
        walk.doubt_latest();
        match pc::follow(&walk.isa, self.part(place.0).section.data, place.1) {
            Some(followed) if self.state_sum(walk, pc, &followed.sum).is_some() => {
                walk.addresses.doubts.add(walk.isa, followed.ready_at, followed.copies, Holds::Pc);
                walk.addresses.latest = Some(followed);
            }
            Some(_) => self.pin(place, "the PC that is saved here goes where it cannot be followed"),
            None => {
                let low = scalar_in(instruction, Role::Result).map_or(0, |register| 1 << register);
                walk.addresses.doubts.add(walk.isa, pc.1, low, Holds::Pc);
            }
        }
    }

    /// Notes where the jump or call at `place` leads.
    pub(crate) fn follow_jump(&mut self, walk: &mut Walk, instruction: &Instruction, place: Place) {
        let through = scalar_in(instruction, Role::Source0);
        let code = self.part(place.0).section.data;
        let is_taken =
            |latest: &mut Followed| Some(latest.register) == through && latest.lasts_until(&walk.isa, code, place.1);
        let mut target =
            instruction.branch_offset().map(|words| (place.1 + 4).wrapping_add_signed(4 * i64::from(words)));
        match walk.addresses.latest.take_if(is_taken) {
            // A relocated literal is 0, and leads nowhere that is known.
            Some(Followed { sum, .. }) if sum.displacement() == 0 => {}
            Some(Followed { sum, .. }) => {
                let known = target.insert(sum.pc.wrapping_add_signed(sum.displacement()));
                walk.addresses.doubts.add_jump(place.1, *known);
            }
            // That includes a return, whose address may have been changed.
            None => walk.addresses.doubts.add_blind_jump(),
        }
        // A call is also a way to save the PC.
        if let Some((callee, result)) = target.zip(scalar_in(instruction, Role::Result)) {
            walk.addresses.doubts.add(walk.isa, callee, 1 << result, Holds::Named);
        }
    }

    /// Pins the section if, on any path, an address is used with a distance that no literal holds.
    pub(crate) fn pin_doubts(&mut self, mut walk: Walk) {
        walk.doubt_latest();
        for (offset, doubt) in walk.addresses.doubts.search(self.part(walk.section).section.data) {
            let why = match doubt {
                Doubt::UsesPc => "a saved PC is used here in a way that cannot be followed",
                Doubt::ComputedJump => "this jump's target is worked out from a distance that is only a number",
            };
            self.pin((walk.section, offset), why);
        }
    }

    /// The place at an address, or else the nearest end of a section of data, and the distance from there.
    fn place_near(&self, address: u64) -> Option<(Place, i64)> {
        let next = self.by_address.partition_point(|part| part.0 <= address);
        let after = self.by_address.get(next).map(|&(_, section)| (section, 0));
        let before = self.by_address[..next].last().map(|&(_, section)| (section, self.part(section).section.size));
        let ends = after
            .into_iter()
            .chain(before)
            .filter(|place| self.part(place.0).section.kind != SHT_NOTE && !self.part(place.0).is_code());
        let distances = ends.map(|place| (place, address.wrapping_sub(self.part(place.0).base + place.1) as i64));
        let nearest = || distances.min_by_key(|end| end.1.unsigned_abs()).filter(|end| end.1.unsigned_abs() <= REACH);
        self.place_at(address).map(|place| (place, 0)).or_else(nearest)
    }

    fn state_sum(&mut self, walk: &mut Walk, pc: Place, sum: &Sum) -> Option<()> {
        let code = self.part(pc.0).section.data;
        let decoded = |term: &pc::Term| {
            let mut inst = Inst::default();
            walk.isa.decode(&code[term.offset as usize..], &mut inst).then_some(())?;
            let (field, size) = inst.literal_place()?;
            Some(Addition { offset: term.offset, part: term.part, field: field as u64, is_long: size == 8, inst })
        };
        let additions: Vec<Addition> = sum.terms.iter().map(decoded).collect::<Option<_>>()?;
        if additions
            .iter()
            .any(|addition| self.part(pc.0).relocations.contains_key(&(addition.offset + addition.field)))
        {
            walk.ahead.extend(additions.iter().map(|addition| (addition.offset, Literal::Relocated(pc.1))));
            return Some(());
        } else if additions.is_empty() || sum.further != 0 {
            return None;
        }
        let offset = pc.1.wrapping_add_signed(sum.displacement());
        let address = self.part(pc.0).base.wrapping_add(offset);
        let by_modifier =
            self.linked && !sum.subtracts && sum.extra == 0 && self.part(pc.0).section.flags & SHF_ALLOC != 0;
        let (target, beyond) = if by_modifier { self.place_near(address)? } else { (self.place(pc.0, offset)?, 0) };
        additions.iter().all(|addition| takes_symbol(&walk.isa, &addition.inst)).then_some(())?;
        for addition in &additions {
            let is_long = addition.is_long;
            let slot = self.got.get(&address).filter(|_| !is_long && addition.part != Part::Whole).copied();
            let text = if by_modifier {
                let suits = |entry: &crate::symbols::Entry| {
                    !is_preemptible(&entry.symbol) && !entry.label.starts_with(b"SCRATCH_RSRC")
                };
                let mut text =
                    slot.map(|entry| self.entries[entry].label.clone()).unwrap_or_else(|| self.name_of(target, suits));
                text.extend(if slot.is_some() { &b"@gotpcrel"[..] } else { b"@rel" });
                text.extend(if is_long {
                    &b"64"[..]
                } else if addition.part == Part::High {
                    b"32@hi"
                } else {
                    b"32@lo"
                });
                push_addend(&mut text, beyond);
                self.push_distance_from_pc(pc, addition.field, &mut text);
                text
            } else {
                let mut ends = [self.name_of(target, |entry| entry.is_local()), self.label(pc, Mark::End)];
                ends.rotate_left(sum.subtracts.into());
                let operation = match addition.part {
                    _ if sum.extra != 0 => format!("-({})", sum.extra),
                    Part::Low => "&0xffffffff".into(),
                    Part::High => ">>32".into(),
                    Part::Whole => String::new(),
                };
                [b"(", &ends[0][..], b"-", &ends[1], b")", operation.as_bytes()].concat()
            };
            walk.ahead.insert(addition.offset, Literal::Expression(text));
        }
        Some(())
    }

    /// The operand of an instruction that adds to the PC itself.
    pub(crate) fn jump_target(&mut self, walk: &Walk, inst: &Inst, place: Place) -> Option<Vec<u8>> {
        let next = (place.0, place.1 + inst.bytes().len() as u64);
        let distance = match inst.instruction(&walk.isa).operands().first().map(|operand| operand.value) {
            Some(Value::Literal(distance)) if takes_symbol(&walk.isa, inst) => Some(distance),
            _ => None,
        };
        let Some(target) = distance.and_then(|distance| self.place(place.0, next.1.wrapping_add(distance))) else {
            self.pin(place, "the distance of this jump cannot be followed");
            return None;
        };
        Some([&self.name_of(target, |entry| entry.is_local())[..], b"-", &self.label(next, Mark::End)].concat())
    }
}
