//! The instructions that can be reached, as a graph. Decoding follows control, so data and padding are never read as code.

mod encoding;
pub mod op;
pub mod registers;
mod walk;
mod words;

use objsmith_amdgpu::code_object::{CodeObject, Kernel};
use objsmith_amdgpu_isa::Isa;
use op::Op;
use registers::Use;

pub(crate) struct Code<'a> {
    pub object: &'a CodeObject<'a>,
    /// For what does not depend on the wave size.
    pub isa: Isa,
    pub ops: Vec<Op>,
    uses: Vec<Use>,
    /// Each kernel that has code, with its first instruction.
    pub kernels: Vec<(&'a Kernel<'a>, u32)>,
    /// Where control can arrive from outside the graph, or by a call.
    pub roots: Vec<u32>,
    /// For each instruction, how many edges lead to it. A root has one more.
    pub arrivals: Vec<u8>,
}

impl Code<'_> {
    fn count_arrivals(&mut self) {
        self.arrivals.resize(self.ops.len(), 0);
        for index in self.ops.iter().flat_map(Op::next).flatten().chain(self.roots.iter().copied()) {
            self.arrivals[index as usize] = self.arrivals[index as usize].saturating_add(1);
        }
    }

    fn clear(&mut self) {
        self.ops.clear();
        self.uses.clear();
        self.kernels.clear();
        self.roots.clear();
        self.arrivals.clear();
    }

    pub fn op(&self, index: u32) -> &Op {
        &self.ops[index as usize]
    }

    pub fn uses(&self, op: &Op) -> &[Use] {
        &self.uses[op.first_use as usize..][..op.use_count.into()]
    }

    /// Names an earlier instruction in a message about a later one.
    pub fn describe(&self, earlier: &Op, later: &Op) -> String {
        match later.place().1.checked_sub(earlier.place().1) {
            Some(0) => "its own previous run".into(),
            Some(distance) => format!("the {} {distance} bytes before", earlier.mnemonic),
            None => format!("the {} {} bytes further on", earlier.mnemonic, earlier.place().1 - later.place().1),
        }
    }
}
