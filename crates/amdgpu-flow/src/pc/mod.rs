//! Where a saved PC goes.
//!
//! Code finds an address by saving the PC in two scalar registers and adding a distance. [`Tracker`] follows that along
//! one path. [`follow`] runs it from one instruction that saves the PC, and [`Doubts`] searches the rest of the code
//! for uses that it could not account for.

mod doubts;
mod tracker;

pub use doubts::{Doubt, Doubts, Holds};
use objsmith_amdgpu_isa::{Control, Inst, Instruction, Isa, Opcode, RegisterFile, Role};
pub use tracker::{Part, Sum, Term, Tracker};

/// How many instructions after the one that saves the PC the distance may be added.
const WINDOW: usize = 48;

/// By the calling convention, a function returns to the address in `s[30:31]`.
pub(crate) const RETURN_ADDRESS: u16 = 30;

pub fn saves_pc(opcode: Opcode) -> bool {
    opcode == Opcode::SGetPcI64
}

/// A bit for each scalar register that an instruction names and reads, and one for each that it overwrites.
fn scalars(instruction: &Instruction) -> (u128, u128) {
    let (mut read, mut written) = (0, 0);
    for operand in instruction.operands() {
        let Some(run) = operand.registers().filter(|run| run.file == RegisterFile::Scalar) else { continue };
        let bits = ((1u128 << run.count) - 1).unbounded_shl(run.first.into());
        read |= if operand.is_read { bits } else { 0 };
        written |= if operand.is_written && !operand.is_partial { bits } else { 0 };
    }
    (read, written)
}

/// The first of the scalar registers in a role.
pub fn scalar_in(instruction: &Instruction, role: Role) -> Option<u16> {
    instruction.operand(role)?.registers().filter(|run| run.file == RegisterFile::Scalar).map(|run| run.first)
}

/// A prefetch changes no result, so a stale address does no harm there.
fn is_hint(opcode: Opcode) -> bool {
    matches!(opcode, Opcode::SPrefetchInst | Opcode::SPrefetchData)
}

/// The address that straight code makes of a saved PC.
pub struct Followed {
    pub sum: Sum,
    /// The register that has the address's low half, and the offset from which on it does.
    pub register: u16,
    pub ready_at: u64,
    /// A bit for each register that still has the low half of the PC itself.
    pub copies: u128,
}

impl Followed {
    /// Whether straight code leads to `end`, and leaves the address as it is.
    pub fn lasts_until(&self, isa: &Isa, code: &[u8], end: u64) -> bool {
        let (mut offset, mut inst) = (self.ready_at, Inst::default());
        while offset < end && end - offset <= 8 * WINDOW as u64 && isa.decode(&code[offset as usize..], &mut inst) {
            let instruction = inst.instruction(isa);
            let (read, written) = scalars(&instruction);
            if (read | written) >> self.register & 1 != 0 || instruction.effects().control != Control::Next {
                return false;
            }
            offset += instruction.size() as u64;
        }
        offset == end
    }
}

/// Follows the PC that the instruction at `offset` saves, unless it meets anything but a distance in literals.
pub fn follow(isa: &Isa, code: &[u8], mut offset: u64) -> Option<Followed> {
    let (mut tracker, mut inst, start) = (Tracker::default(), Inst::default(), offset);
    for _ in 0..=WINDOW {
        isa.decode(code.get(offset as usize..)?, &mut inst).then_some(())?;
        let (instruction, unfinished) = (inst.instruction(isa), tracker.unfinished());
        if offset != start && saves_pc(instruction.opcode()) {
            tracker.forget(scalars(&instruction).1);
        } else if !tracker.step(&instruction, offset)
            && scalars(&instruction).0 & unfinished != 0
            && !is_hint(instruction.opcode())
        {
            return None;
        }
        offset += instruction.size() as u64;
        if let Some((register, sum)) = tracker.first_sum() {
            return Some(Followed { sum: sum.clone(), register, ready_at: offset, copies: tracker.unfinished() });
        }
        // Generated matrix kernels put the distance in a register, and branch on its sign. Both arms use that register.
        let goes_on = match instruction.effects().control {
            Control::Next => true,
            Control::ConditionalBranch => tracker.tests_a_distance(),
            _ => false,
        };
        if !goes_on || tracker.unfinished() == 0 {
            return None;
        }
    }
    None
}
