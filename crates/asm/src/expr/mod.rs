//! Expressions. Constants fold while they are parsed, and only what cannot is kept as nodes.

mod evaluate;
mod operator;
mod parse;
mod print;
mod quick;

use std::cell::{Cell, RefCell};
use std::ops::RangeInclusive;

use objsmith_base::{ExprId, Value};

pub use evaluate::{Relocatable, Unresolved};
pub use operator::{Arithmetic, BinaryOp, UnaryOp};
pub(crate) use parse::parse_real;
pub(crate) use quick::lone_number;

use crate::{Assembler, Definition, Flag, SymbolId};

/// Aligned like the other parts of a node, which makes every node a quarter smaller.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(Rust, packed(4))]
pub struct Packed(pub i64);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Node {
    Constant(Packed),
    Symbol(SymbolId),
    /// `symbol@modifier`. The operand is a `Symbol` node, and the number is the target's.
    Modified(ExprId, u8),
    Unary(UnaryOp, ExprId),
    Binary(BinaryOp, ExprId, ExprId),
    /// A target's function. [`Assembler::operands`] gives its arguments.
    Call {
        function: u8,
        first: u32,
        count: u32,
    },
}

type Compute = Box<dyn Fn(&[i64]) -> Option<i64>>;

struct Function {
    name: &'static str,
    arguments: RangeInclusive<usize>,
    compute: Compute,
}

#[derive(Default)]
pub(crate) struct Arena {
    nodes: Vec<Node>,
    /// The height of each node's tree, which bounds the recursion over it.
    heights: Vec<u16>,
    arguments: Vec<ExprId>,
    functions: Vec<Function>,
    /// How deep in parentheses the parser is.
    nesting: u64,
    /// The value of each variable as of some epoch, so that one that is used many times is worked out once.
    memos: RefCell<evaluate::Memos>,
    epoch: Cell<u64>,
    /// After layout no value changes, and the epoch stands still.
    frozen: bool,
}

impl Arena {
    pub fn with_room(nodes: usize) -> Self {
        Arena { nodes: Vec::with_capacity(nodes), heights: Vec::with_capacity(nodes), ..Arena::default() }
    }

    pub fn replace(&mut self, id: ExprId, node: Node) {
        self.nodes[id.index()] = node;
    }

    pub fn freeze(&mut self) {
        self.epoch.set(self.epoch.get() + 1);
        self.frozen = true;
    }

    fn height(&self, id: ExprId) -> u16 {
        self.heights.get(id.index()).copied().unwrap_or(1)
    }
}

impl Assembler {
    /// Chooses the rules for the expressions that are parsed from now on, and returns those that held before.
    pub fn set_arithmetic(&mut self, arithmetic: Arithmetic) -> Arithmetic {
        std::mem::replace(&mut self.arithmetic, arithmetic)
    }

    #[inline(always)]
    pub fn node(&self, id: ExprId) -> Node {
        self.expressions.nodes.get(id.index()).copied().unwrap_or_else(|| Node::Symbol(self.referent(id)))
    }

    /// The direct operands of a node, from left to right.
    pub fn operands(&self, node: Node) -> impl Iterator<Item = ExprId> {
        let (pair, arguments): (_, &[ExprId]) = match node {
            Node::Constant(_) | Node::Symbol(_) => ([None, None], &[]),
            Node::Modified(operand, _) | Node::Unary(_, operand) => ([Some(operand), None], &[]),
            Node::Binary(_, left, right) => ([Some(left), Some(right)], &[]),
            Node::Call { first, count, .. } => {
                ([None, None], &self.expressions.arguments[first as usize..][..count as usize])
            }
        };
        pair.into_iter().flatten().chain(arguments.iter().copied())
    }

    #[inline(always)]
    pub(crate) fn add_node(&mut self, node: Node) -> ExprId {
        let height = |id| self.expressions.height(id);
        let below = match node {
            Node::Constant(_) | Node::Symbol(_) => 0,
            Node::Modified(operand, _) | Node::Unary(_, operand) => height(operand),
            Node::Binary(_, left, right) => height(left).max(height(right)),
            Node::Call { .. } => self.operands(node).map(height).max().unwrap_or(0),
        };
        self.expressions.heights.push(below.saturating_add(1));
        self.expressions.nodes.push(node);
        ExprId::new(self.expressions.nodes.len() as u32 - 1)
    }

    /// A value as a node, even if it is a constant.
    pub fn node_of(&mut self, value: Value) -> ExprId {
        match value {
            Value::Constant(constant) => self.add_node(Node::Constant(Packed(constant))),
            Value::Deferred(expression) => expression,
        }
    }

    /// The expression `symbol@modifier`.
    pub fn modified_reference(&mut self, symbol: SymbolId, modifier: u8) -> ExprId {
        let reference = self.reference(symbol);
        self.add_node(Node::Modified(reference, modifier))
    }

    #[inline]
    pub fn unary(&mut self, op: UnaryOp, operand: Value) -> Value {
        match operand {
            Value::Constant(constant) => Value::Constant(op.apply(constant)),
            Value::Deferred(operand) => Value::Deferred(self.add_node(Node::Unary(op, operand))),
        }
    }

    #[inline(always)]
    pub fn binary(&mut self, op: BinaryOp, left: Value, right: Value) -> Value {
        if let (Value::Constant(left), Value::Constant(right)) = (left, right)
            && let Ok(result) = op.apply(left, right)
        {
            return Value::Constant(result);
        }
        self.deferred_binary(op, left, right)
    }

    #[inline(never)]
    fn deferred_binary(&mut self, op: BinaryOp, left: Value, right: Value) -> Value {
        let (left, right) = (self.node_of(left), self.node_of(right));
        Value::Deferred(self.add_node(Node::Binary(op, left, right)))
    }

    /// Adds `name(a, b, ...)` to the expression language. `compute` gives `None` for arguments that are not valid.
    pub fn define_function(
        &mut self,
        name: &'static str,
        arguments: RangeInclusive<usize>,
        compute: impl Fn(&[i64]) -> Option<i64> + 'static,
    ) -> u8 {
        self.expressions.functions.push(Function { name, arguments, compute: Box::new(compute) });
        self.expressions.functions.len() as u8 - 1
    }

    /// Calls the function that `define_function` gave this number.
    pub fn call(&mut self, function: u8, arguments: &[Value]) -> Value {
        let constant = |value: &Value| if let Value::Constant(constant) = value { Some(*constant) } else { None };
        let constants: Option<Vec<i64>> = arguments.iter().map(constant).collect();
        let compute = &self.expressions.functions[function as usize].compute;
        if let Some(result) = constants.and_then(|constants| compute(&constants)) {
            return Value::Constant(result);
        }
        let first = self.expressions.arguments.len() as u32;
        for &argument in arguments {
            let node = self.node_of(argument);
            self.expressions.arguments.push(node);
        }
        Value::Deferred(self.add_node(Node::Call { function, first, count: arguments.len() as u32 }))
    }

    /// Turns `old + 4`, where `old` is a symbol's earlier value `base + 8`, into `base + 12`. A position that is
    /// stepped in a loop then stays one level deep.
    pub(crate) fn without_step(&mut self, expression: ExprId) -> ExprId {
        let split = |asm: &Self, id| match asm.node(id) {
            Node::Binary(op @ (BinaryOp::Add | BinaryOp::Subtract), base, step) => match asm.node(step) {
                Node::Constant(Packed(step)) => Some((base, op.apply(0, step).ok()?)),
                _ => None,
            },
            _ => None,
        };
        let joined = split(self, expression).and_then(|(old, step)| {
            let Node::Symbol(old) = self.node(old) else { return None };
            let old = Some(self.symbol(old)).filter(|old| old.is(Flag::Temporary))?;
            let Definition::Variable(earlier) = old.definition() else { return None };
            split(self, earlier).map(|(base, sum)| (base, sum.wrapping_add(step)))
        });
        let Some((base, sum)) = joined else { return expression };
        let sum = self.add_node(Node::Constant(Packed(sum)));
        self.add_node(Node::Binary(BinaryOp::Add, base, sum))
    }

    /// Gives each symbol of an expression a place in the symbol table.
    #[inline(always)]
    pub fn declare_used(&mut self, expression: ExprId) {
        match self.node(expression) {
            Node::Symbol(symbol) => self.declare(symbol),
            _ => self.declare_all_used(expression),
        }
    }

    fn declare_all_used(&mut self, expression: ExprId) {
        match self.node(expression) {
            Node::Constant(_) => {}
            Node::Symbol(symbol) => self.declare(symbol),
            Node::Modified(operand, _) | Node::Unary(_, operand) => self.declare_used(operand),
            Node::Binary(_, left, right) => {
                self.declare_used(left);
                self.declare_used(right);
            }
            Node::Call { first, count, .. } => {
                (first..first + count).for_each(|index| self.declare_used(self.expressions.arguments[index as usize]));
            }
        }
    }
}
