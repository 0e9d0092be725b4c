//! The instructions that can be reached, as functions and basic blocks. Decoding follows control, so data and padding
//! are never read as code.

mod blocks;
mod walk;
mod words;

use std::ops::Range;

use hashbrown::HashSet;
use objsmith_amdgpu::code_object::{CodeObject, Kernel, Place};
use objsmith_amdgpu_isa::Control;
use objsmith_obj::elf::consts::SHF_EXECINSTR;

use crate::Operation;
use crate::pc::{Doubt, Doubts, Holds, Sum, saves_pc};

/// An instruction at one place. Those of a block are numbered in a row.
pub type StepId = u32;
/// Blocks are numbered so that, loops aside, each comes after all that lead to it in its function.
pub type BlockId = u32;
pub type FunctionId = u32;

/// Some kernels and functions of an object, with all that they reach.
pub struct Program<'a> {
    pub object: &'a CodeObject<'a>,
    steps: Vec<Step>,
    /// The different instructions.
    pub operations: Vec<Operation<'a>>,
    pub blocks: Vec<Block>,
    pub functions: Vec<Function<'a>>,
    /// Where control leaves the code.
    pub astray: Vec<Astray>,
    /// The addresses that are made from a saved PC.
    pub references: Vec<Reference>,
}

struct Step {
    operation: u32,
    section: u32,
    /// Its offset in its section, in words.
    word: u32,
    block: BlockId,
}

pub struct Block {
    pub steps: Range<StepId>,
    /// The first function that reaches it.
    pub function: FunctionId,
    /// The block that it falls into, or that its callee returns to.
    pub following: Option<BlockId>,
    /// The block that it branches to.
    pub target: Option<BlockId>,
    pub exit: Exit,
    /// Whether control can come to it in more than one way.
    pub is_join: bool,
}

/// How control leaves a block, besides going to its `following` and its `target`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    None,
    /// To a function, if it is known which. Without a `following` block, this is a tail call.
    Call(Option<FunctionId>),
    Return,
    /// To a place that is not known.
    Blind,
}

pub struct Function<'a> {
    pub entry: BlockId,
    pub origin: Origin<'a>,
    /// Whether any of its blocks has [`Exit::Return`].
    pub returns: bool,
    /// The blocks that call it.
    pub callers: Vec<BlockId>,
}

/// Why code is taken to start somewhere.
#[derive(Clone, Copy)]
pub enum Origin<'a> {
    Kernel(&'a Kernel<'a>),
    /// A function's symbol, or a call.
    Function,
    /// The start of a section that has no kernel. It may end without a return, as a shader's part does.
    Fragment,
    /// Not reached, in an object with jumps that cannot be followed. It may be data.
    Guess,
}

/// A way in which control comes to something that is no instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Astray {
    /// A word that does not decode. Control is taken to go on after it.
    UnknownWord(Place, u32),
    /// Another path starts within the instruction here.
    Overlaps(Place),
    /// This branch or call leads into the middle of an instruction.
    IntoInstruction(StepId),
    /// This branch or call leads to no code.
    IntoNothing(StepId),
    /// The kernel with this index in the object has no more code after this instruction.
    RunsOff(StepId, usize),
}

pub struct Reference {
    /// The instruction that completes the address.
    pub step: StepId,
    /// The register that has its low half.
    pub register: u16,
    pub sum: Sum,
    /// `None` if it is not in this file.
    pub target: Option<Place>,
}

impl Block {
    pub fn successors(&self) -> impl Iterator<Item = BlockId> + use<> {
        self.following.into_iter().chain(self.target)
    }

    pub fn callee(&self) -> Option<FunctionId> {
        if let Exit::Call(callee) = self.exit { callee } else { None }
    }

    pub fn last(&self) -> StepId {
        self.steps.end - 1
    }
}

impl<'a> Program<'a> {
    pub fn step_count(&self) -> u32 {
        self.steps.len() as u32
    }

    /// An index into `operations`.
    pub fn operation_index(&self, step: StepId) -> usize {
        self.steps[step as usize].operation as usize
    }

    pub fn operation(&self, step: StepId) -> &Operation<'a> {
        &self.operations[self.operation_index(step)]
    }

    pub fn place(&self, step: StepId) -> Place {
        let step = &self.steps[step as usize];
        (step.section as usize, 4 * u64::from(step.word))
    }

    pub fn block(&self, block: BlockId) -> &Block {
        &self.blocks[block as usize]
    }

    pub fn block_of(&self, step: StepId) -> BlockId {
        self.steps[step as usize].block
    }

    pub fn function(&self, function: FunctionId) -> &Function<'a> {
        &self.functions[function as usize]
    }

    pub fn function_of(&self, step: StepId) -> &Function<'a> {
        self.function(self.block(self.block_of(step)).function)
    }

    /// Each kernel that has code, with its first block.
    pub fn kernels(&self) -> impl Iterator<Item = (&'a Kernel<'a>, BlockId)> {
        self.functions.iter().filter_map(|function| match function.origin {
            Origin::Kernel(kernel) => Some((kernel, function.entry)),
            _ => None,
        })
    }

    /// The instructions that use an address with a distance that no literal holds.
    pub fn doubts(&self) -> Vec<(Place, Doubt)> {
        let mut doubts = Doubts::default();
        let start = |block: BlockId| self.block(block).steps.start;
        let after = |step: StepId| (self.place(step).0, self.place(step).1 + self.operation(step).size() as u64);
        let followed: HashSet<Place> =
            self.references.iter().map(|found| (self.place(found.step).0, found.sum.pc)).collect();
        for step in 0..self.step_count() {
            let (operation, block) = (self.operation(step), self.block(self.block_of(step)));
            if saves_pc(operation.opcode()) && !followed.contains(&after(step)) {
                doubts.add_saved_pc(operation.isa, self.place(step), operation);
            } else if matches!(operation.effects().control, Control::Call | Control::IndirectCall | Control::Jump) {
                let target = block.callee().map(|callee| self.function(callee).entry).or(block.target);
                doubts.add_jump(
                    operation.isa,
                    self.place(step),
                    operation,
                    target.map(|block| self.place(start(block))),
                );
            }
        }
        for function in self.functions.iter().filter(|function| !matches!(function.origin, Origin::Kernel(_))) {
            doubts.add_entry(self.operation(start(function.entry)).isa, self.place(start(function.entry)));
        }
        for &Reference { step, register, target, .. } in &self.references {
            let isa = self.operation(step).isa;
            doubts.add(isa, after(step), 1 << register, Holds::Named);
            let is_code = |place: &Place| self.object.file.sections[place.0].flags & SHF_EXECINSTR != 0;
            target.filter(is_code).into_iter().for_each(|place| doubts.add_entry(isa, place));
        }
        doubts.search(|section| self.object.file.sections[section].data)
    }

    /// For each block, those that lead to it or call it.
    pub fn predecessors(&self) -> Vec<smallvec::SmallVec<[BlockId; 2]>> {
        let mut predecessors = vec![smallvec::SmallVec::new(); self.blocks.len()];
        for (block, id) in self.blocks.iter().zip(0..) {
            let callee = block.callee().map(|callee| self.function(callee).entry);
            block.successors().chain(callee).for_each(|next| predecessors[next as usize].push(id));
        }
        predecessors
    }

    /// For each block, the highest `measure` above 0 among the instructions that it can reach, with callees, and one that
    /// has it. Spreading each value backwards, highest first, visits a block once however many kernels share it.
    pub fn highest_reachable(&self, measure: impl Fn(StepId) -> u32) -> Vec<Option<(u32, StepId)>> {
        let measures: Vec<u32> = (0..self.step_count()).map(measure).collect();
        let mut best = vec![None; self.blocks.len()];
        if measures.iter().all(|&value| value == 0) {
            return best;
        }
        let ranked = |step: StepId| (std::cmp::Reverse(measures[step as usize]), step);
        let mut witnesses: Vec<_> =
            self.blocks.iter().filter_map(|block| block.steps.clone().map(ranked).min()).collect();
        witnesses.sort_unstable();
        let (predecessors, mut stack) = (self.predecessors(), Vec::new());
        for (value, witness) in witnesses.into_iter().take_while(|(value, _)| value.0 > 0) {
            stack.push(self.block_of(witness));
            while let Some(block) = stack.pop() {
                if best[block as usize].is_none() {
                    best[block as usize] = Some((value.0, witness));
                    stack.extend(&predecessors[block as usize]);
                }
            }
        }
        best
    }
}
