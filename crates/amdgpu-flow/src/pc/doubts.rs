//! Finds the uses of an address that depend on a distance which no literal holds. Code with one cannot move.

use std::collections::BTreeMap;

use hashbrown::HashMap;
use objsmith_amdgpu::code_object::Place;
use objsmith_amdgpu_isa::{Control, Inst, Instruction, Isa, Opcode, Role, Unit};

use super::{is_hint, scalar_in, scalars};

/// What the low half of an address is known to be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Holds {
    /// A saved PC, whose distance was not found.
    Pc,
    /// An address that a label can name.
    Named,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Doubt {
    /// The instruction uses a saved PC.
    UsesPc,
    /// It goes to an address that was worked out from another, and which may lie in any section.
    ComputedJump,
}

/// A bit for each scalar register that may hold each kind of value.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Marks {
    pc: u128,
    named: u128,
    computed: u128,
}

/// The marks that have still to go on from each offset.
#[derive(Default)]
struct Waiting(BTreeMap<u64, (Isa, Marks)>);

impl Waiting {
    fn add(&mut self, offset: u64, isa: Isa, marks: Marks) {
        self.0.entry(offset).or_insert((isa, marks)).1.absorb(marks);
    }
}

/// The search of one object. Each place is passed at most once for each register that gains a mark there, however many
/// addresses are asked about, and usually once for each loop around it.
#[derive(Default)]
pub struct Doubts {
    starts: Vec<(Place, Isa, Marks)>,
    /// Where each jump or call leads, if that is known and in its own section.
    jumps: HashMap<Place, u64>,
    has_blind_jump: bool,
    /// Where a call to an unknown place may lead, and a bit for each register in which one leaves its return address.
    entries: Vec<(Place, Isa)>,
    blind_returns: u128,
}

impl Doubts {
    /// Asks about the registers with these bits, from `place` on.
    pub fn add(&mut self, isa: Isa, place: Place, registers: u128, holds: Holds) {
        let marks = match holds {
            Holds::Pc => Marks { pc: registers, ..Marks::default() },
            Holds::Named => Marks { named: registers, ..Marks::default() },
        };
        self.starts.push((place, isa, marks));
    }

    /// Asks about the PC that the instruction at `place` saves, and to which no distance was seen to be added.
    pub fn add_saved_pc(&mut self, isa: Isa, place: Place, instruction: &Instruction) {
        self.add(isa, (place.0, place.1 + instruction.size() as u64), result_bit(instruction), Holds::Pc);
    }

    /// Tells of a function, or of code whose address is taken.
    pub fn add_entry(&mut self, isa: Isa, place: Place) {
        self.entries.push((place, isa));
    }

    /// Tells of a call, or of a jump through a register, and where it leads if that is known. A return's target is not,
    /// since its address may have been changed.
    pub fn add_jump(&mut self, isa: Isa, place: Place, instruction: &Instruction, target: Option<Place>) {
        // A call is also a way to save the PC.
        let returns = result_bit(instruction);
        match target {
            Some(target) => {
                self.jumps.extend((target.0 == place.0).then_some((place, target.1)));
                self.add(isa, target, returns, Holds::Named);
            }
            None => (self.has_blind_jump, self.blind_returns) = (true, self.blind_returns | returns),
        }
    }

    /// The instructions in doubt, in order. `code` gives the bytes of a section.
    pub fn search<'a>(mut self, code: impl Fn(usize) -> &'a [u8]) -> Vec<(Place, Doubt)> {
        for (place, isa) in std::mem::take(&mut self.entries) {
            self.add(isa, place, self.blind_returns, Holds::Named);
        }
        let mut by_section: BTreeMap<usize, Waiting> = BTreeMap::new();
        // Only a jump can make something of a named address, so most objects need no search.
        let matters = |marks: &Marks| marks.pc != 0 || self.has_blind_jump && marks.named != 0;
        for &((section, offset), isa, marks) in self.starts.iter().filter(|(_, _, marks)| matters(marks)) {
            by_section.entry(section).or_default().add(offset, isa, marks);
        }
        by_section
            .into_iter()
            .flat_map(|(section, starts)| self.search_section(section, code(section), starts))
            .collect()
    }

    fn search_section(&self, section: usize, code: &[u8], starts: Waiting) -> Vec<(Place, Doubt)> {
        // The code is swept from its start, so that the marks of all paths to a place go on from there together. What
        // goes backwards waits for the next sweep.
        let (mut ahead, mut behind) = (starts, Waiting::default());
        let (mut steps, mut found) = (Steps { code, ..Steps::default() }, Vec::new());
        while let Some((mut offset, (isa, mut marks))) = ahead.0.pop_first().or_else(|| {
            std::mem::swap(&mut ahead, &mut behind);
            ahead.0.pop_first()
        }) {
            while marks != Marks::default()
                && let Some(step) = steps.at(offset, &isa)
                && step.seen.absorb(marks)
            {
                found.extend(marks.doubt(step).map(|doubt| ((section, offset), doubt)));
                marks.pass(step);
                let next = offset + u64::from(step.size);
                let branch = step.branch_offset.map(|words| next.wrapping_add_signed(4 * i64::from(words)));
                let jump = || self.jumps.get(&(section, offset)).copied();
                if let Some(target) = branch.or_else(|| (step.control != Control::Next).then(jump)?) {
                    if target > offset { &mut ahead } else { &mut behind }.add(target, isa, marks);
                }
                match step.control {
                    Control::Branch | Control::Jump | Control::RelativeJump | Control::End => break,
                    _ if ahead.0.first_key_value().is_some_and(|(&first, _)| first <= next) => {
                        ahead.add(next, isa, marks);
                        break;
                    }
                    _ => offset = next,
                }
            }
        }
        found.sort_unstable();
        found.dedup_by_key(|found| found.0);
        found
    }
}

/// The bit of the first scalar register of an instruction's result, or none.
fn result_bit(instruction: &Instruction) -> u128 {
    scalar_in(instruction, Role::Result).map_or(0, |register| 1 << register)
}

/// Whether an instruction's result is one of its sources.
fn copies(opcode: Opcode) -> bool {
    use Opcode::*;
    matches!(opcode, SMovB32 | SMovB64 | SCmovB32 | SCmovB64 | SCselectB32 | SCselectB64)
}

/// What the search needs of an instruction.
struct Step {
    /// The marks that have come here so far.
    seen: Marks,
    read: u128,
    written: u128,
    /// The register that a scalar operation leaves its result in.
    result: Option<u16>,
    branch_offset: Option<i16>,
    opcode: Opcode,
    control: Control,
    size: u8,
}

impl Step {
    fn of(instruction: &Instruction) -> Step {
        let ((read, written), effects) = (scalars(instruction), instruction.effects());
        let computes = effects.unit == Unit::Scalar && effects.control == Control::Next;
        Step {
            seen: Marks::default(),
            read,
            written,
            result: scalar_in(instruction, Role::Result).filter(|_| computes),
            branch_offset: instruction.branch_offset(),
            opcode: instruction.opcode(),
            control: effects.control,
            size: instruction.size() as u8,
        }
    }
}

/// The instructions that the search has reached. Each is decoded once.
#[derive(Default)]
struct Steps<'a> {
    code: &'a [u8],
    /// For each word up to the furthest that was reached, one more than the index of the step that starts there, or 0.
    numbers: Vec<u32>,
    all: Vec<Step>,
    inst: Inst,
}

impl Steps<'_> {
    fn at(&mut self, offset: u64, isa: &Isa) -> Option<&mut Step> {
        let word = usize::try_from(offset / 4).ok()?;
        let rest = self.code.get(word.checked_mul(4)?..)?;
        if self.numbers.len() <= word {
            self.numbers.resize(word + 1, 0);
        }
        if self.numbers[word] == 0 {
            isa.decode(rest, &mut self.inst).then_some(())?;
            self.all.push(Step::of(&self.inst.instruction(isa)));
            self.numbers[word] = self.all.len() as u32;
        }
        self.all.get_mut(self.numbers[word] as usize - 1)
    }
}

impl Marks {
    fn absorb(&mut self, other: Marks) -> bool {
        let old = *self;
        *self =
            Marks { pc: old.pc | other.pc, named: old.named | other.named, computed: old.computed | other.computed };
        *self != old
    }

    fn doubt(&self, &Step { read, opcode, control, .. }: &Step) -> Option<Doubt> {
        match control {
            Control::Jump | Control::IndirectCall if read & self.computed != 0 => Some(Doubt::ComputedJump),
            // A callee that cannot be seen may take it as an argument.
            Control::IndirectCall if self.pc != 0 => Some(Doubt::UsesPc),
            _ => (read & self.pc != 0 && !copies(opcode) && !is_hint(opcode)).then_some(Doubt::UsesPc),
        }
    }

    fn pass(&mut self, &Step { read, written, result, opcode, .. }: &Step) {
        let result = result.map_or(0, |register| 1 << register);
        let passed = |marked: u128| if read & marked != 0 { result } else { 0 };
        let [pc, named, computed] = match copies(opcode) {
            true => [self.pc, self.named, self.computed].map(passed),
            false => [0, 0, passed(self.named | self.computed)],
        };
        *self = Marks {
            pc: self.pc & !written | pc,
            named: self.named & !written | named,
            computed: self.computed & !written | computed,
        };
    }
}
