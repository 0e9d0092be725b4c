//! Reducing an expression to a constant, or to what a relocation can express.

use objsmith_base::{ExprId, Value};

use super::{BinaryOp, Node, Packed, UnaryOp};
use crate::{Assembler, Definition, Place, SectionId, SymbolId};

/// The value `add@modifier - subtract + addend`.
///
/// A symbol here is a label, is undefined, or is set to a position in a section: such an alias is kept, because a
/// relocation may have to name it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Relocatable {
    pub add: Option<SymbolId>,
    pub subtract: Option<SymbolId>,
    pub addend: i64,
    pub modifier: Option<u8>,
}

impl Relocatable {
    fn number(addend: i64) -> Self {
        Relocatable { addend, ..Self::default() }
    }

    fn symbol(symbol: SymbolId) -> Self {
        Relocatable { add: Some(symbol), ..Self::default() }
    }

    pub fn constant(&self) -> Result<i64, Unresolved> {
        self.add.or(self.subtract).map_or(Ok(self.addend), |symbol| Err(Unresolved::Needs(symbol)))
    }

    fn negated(self) -> Result<Self, Unresolved> {
        match (self.modifier, self.add) {
            (Some(_), Some(symbol)) => Err(Unresolved::Needs(symbol)),
            _ => Ok(Relocatable { add: self.subtract, subtract: self.add, addend: self.addend.wrapping_neg(), ..self }),
        }
    }
}

/// Why an expression has no value. [`Assembler::explain`] puts it into words.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unresolved {
    /// The expression needs this symbol as a number.
    Needs(SymbolId),
    Cycle(SymbolId),
    DivisionByZero,
    Overflow,
    BadArguments(&'static str),
    TooDeep,
}

/// A variable's value, and the position that it stands for if it is an alias of one.
type Resolved = (Relocatable, Option<(Place, i64)>);

#[derive(Clone, Copy)]
struct Memo {
    epoch: u64,
    with_labels: bool,
    value: Result<Resolved, Unresolved>,
}

#[derive(Default)]
pub(super) struct Memos {
    all: Vec<Memo>,
    /// For each symbol, the index of its memo. Few symbols are variables, so most have none.
    indices: Vec<u32>,
}

impl Memos {
    fn of(&mut self, id: SymbolId) -> &mut Memo {
        const NONE: u32 = u32::MAX;
        if self.indices.len() <= id.index() {
            self.indices.resize(id.index() + 1, NONE);
        }
        let index = &mut self.indices[id.index()];
        if *index == NONE {
            *index = self.all.len() as u32;
            self.all.push(Memo { epoch: 0, with_labels: false, value: Err(Unresolved::Cycle(id)) });
        }
        &mut self.all[*index as usize]
    }
}

/// One evaluation.
#[derive(Clone, Copy)]
struct Walk<'a> {
    asm: &'a Assembler,
    /// Whether the distance between two labels may be used.
    with_labels: bool,
    /// How much deeper the walk may go.
    room: u64,
}

impl Walk<'_> {
    fn node(mut self, id: ExprId) -> Result<Relocatable, Unresolved> {
        self.room = self.room.checked_sub(1).ok_or(Unresolved::TooDeep)?;
        match self.asm.node(id) {
            Node::Constant(Packed(constant)) => Ok(Relocatable::number(constant)),
            Node::Symbol(symbol) => self.symbol(symbol),
            Node::Modified(operand, modifier) => self.modified(operand, modifier),
            Node::Unary(UnaryOp::Plus, operand) => self.node(operand),
            Node::Unary(UnaryOp::Negate, operand) => self.node(operand)?.negated(),
            Node::Unary(op, operand) => Ok(Relocatable::number(op.apply(self.node(operand)?.constant()?))),
            Node::Binary(op, left, right) => self.binary(op, self.node(left)?, self.node(right)?),
            call @ Node::Call { function, .. } => self.call(function, call),
        }
    }

    fn symbol(self, id: SymbolId) -> Result<Relocatable, Unresolved> {
        let symbol = self.asm.symbol(id);
        match symbol.definition() {
            Definition::Constant(constant) => Ok(Relocatable::number(constant)),
            Definition::Variable(expression) => {
                let (value, place) = self.variable(id, expression)?;
                Ok(if place.is_some() { Relocatable::symbol(id) } else { value })
            }
            _ => Ok(Relocatable::symbol(id)),
        }
    }

    fn variable(self, id: SymbolId, expression: ExprId) -> Result<Resolved, Unresolved> {
        // Such a variable leads to no other, so it has no cycle and is not worth a memo.
        if self.asm.plain_address(expression).is_some() {
            return self.resolve(expression);
        }
        let arena = &self.asm.expressions;
        let unfinished =
            Memo { epoch: arena.epoch.get(), with_labels: self.with_labels, value: Err(Unresolved::Cycle(id)) };
        {
            let mut memos = arena.memos.borrow_mut();
            let memo = memos.of(id);
            if (memo.epoch, memo.with_labels) == (unfinished.epoch, self.with_labels) {
                return memo.value;
            }
            *memo = unfinished;
        }
        let value = self.resolve(expression);
        arena.memos.borrow_mut().of(id).value = value;
        value
    }

    fn resolve(self, expression: ExprId) -> Result<Resolved, Unresolved> {
        let value = self.node(expression)?;
        let base = value.add.filter(|_| value.subtract.is_none() && value.modifier.is_none());
        let place = base.and_then(|base| self.place(base));
        Ok((value, place.map(|(place, offset)| (place, offset.wrapping_add(value.addend)))))
    }

    fn place(self, id: SymbolId) -> Option<(Place, i64)> {
        match self.asm.symbol(id).definition() {
            Definition::Label(place) => Some((place, 0)),
            Definition::Variable(expression) => self.variable(id, expression).ok()?.1,
            _ => None,
        }
    }

    fn modified(self, operand: ExprId, modifier: u8) -> Result<Relocatable, Unresolved> {
        let Node::Symbol(symbol) = self.asm.node(operand) else { return self.node(operand) };
        let base = match self.symbol(symbol)? {
            Relocatable { add: None, subtract: None, .. } => symbol,
            Relocatable { add: Some(base), subtract: None, addend: 0, modifier: None } => base,
            _ => return Err(Unresolved::Needs(symbol)),
        };
        Ok(Relocatable { modifier: Some(modifier), ..Relocatable::symbol(base) })
    }

    #[inline(never)]
    fn binary(self, op: BinaryOp, left: Relocatable, right: Relocatable) -> Result<Relocatable, Unresolved> {
        match op {
            BinaryOp::Add => self.sum(left, right),
            BinaryOp::Subtract => self.sum(left, right.negated()?),
            _ => op.apply(left.constant()?, right.constant()?).map(Relocatable::number),
        }
    }

    /// The value with an alias replaced by the label behind it.
    fn unaliased(self, mut value: Relocatable) -> Relocatable {
        while let Some(alias) = value.add
            && let Definition::Variable(expression) = self.asm.symbol(alias).definition()
            && let Ok((inner, Some(_))) = self.variable(alias, expression)
        {
            value = Relocatable { add: inner.add, addend: value.addend.wrapping_add(inner.addend), ..value };
        }
        value
    }

    fn sum(self, left: Relocatable, right: Relocatable) -> Result<Relocatable, Unresolved> {
        let (mut adds, mut subtracts) = ([left.add, right.add], [left.subtract, right.subtract]);
        let mut addend = left.addend.wrapping_add(right.addend);
        let modifier = left.modifier.or(right.modifier);
        for (add, subtract) in [(0, 0), (0, 1), (1, 0), (1, 1)] {
            if let (Some(to), Some(from), None) = (adds[add], subtracts[subtract], modifier)
                && let Some(distance) = self.distance(from, to)
            {
                (adds[add], subtracts[subtract], addend) = (None, None, addend.wrapping_add(distance));
            }
        }
        let at_most_one = |pair: [Option<SymbolId>; 2]| match pair {
            [Some(symbol), Some(_)] => Err(Unresolved::Needs(symbol)),
            [first, second] => Ok(first.or(second)),
        };
        Ok(Relocatable { add: at_most_one(adds)?, subtract: at_most_one(subtracts)?, addend, modifier })
    }

    fn distance(self, from: SymbolId, to: SymbolId) -> Option<i64> {
        if !self.with_labels {
            return None;
        }
        let ((from, from_offset), (to, to_offset)) = (self.place(from)?, self.place(to)?);
        Some(self.asm.distance(from, to)?.wrapping_add(to_offset).wrapping_sub(from_offset))
    }

    #[inline(never)]
    fn call(self, function: u8, call: Node) -> Result<Relocatable, Unresolved> {
        let arguments: Result<Vec<i64>, _> =
            self.asm.operands(call).map(|argument| self.node(argument)?.constant()).collect();
        let function = &self.asm.expressions.functions[function as usize];
        (function.compute)(&arguments?).map(Relocatable::number).ok_or(Unresolved::BadArguments(function.name))
    }
}

impl Assembler {
    /// How many operators and variables an expression may pass through on its way down to a number or a label.
    pub(super) fn deepest_tree(&self) -> u64 {
        self.options.limits.expression_depth.saturating_mul(8).min(u16::MAX as u64 - 1)
    }

    fn walk(&self, with_labels: bool) -> Walk<'_> {
        let arena = &self.expressions;
        arena.epoch.set(arena.epoch.get() + !arena.frozen as u64);
        Walk { asm: self, with_labels, room: self.deepest_tree() }
    }

    /// Reduces a value as far as what is known allows. After layout, that is as far as it can be.
    #[inline]
    pub fn relocatable(&self, value: Value) -> Result<Relocatable, Unresolved> {
        match value {
            Value::Constant(constant) => Ok(Relocatable::number(constant)),
            Value::Deferred(expression) => self.plain_address(expression).map_or_else(|| self.reduce(expression), Ok),
        }
    }

    #[inline(never)]
    fn reduce(&self, expression: ExprId) -> Result<Relocatable, Unresolved> {
        let Some([to, from]) = self.difference_of_addresses(expression) else {
            return self.walk(true).node(expression);
        };
        let unknown = Relocatable { subtract: Some(from), ..Relocatable::symbol(to) };
        Ok(self.walk(true).distance(from, to).map_or(unknown, Relocatable::number))
    }

    pub fn constant(&self, value: Value) -> Result<i64, Unresolved> {
        self.relocatable(value)?.constant()
    }

    /// The value as a constant if it is one by now, and otherwise unchanged.
    #[inline]
    pub fn fold(&self, value: Value) -> Value {
        match value {
            Value::Constant(_) => value,
            Value::Deferred(_) => self.constant(value).map_or(value, Value::Constant),
        }
    }

    /// Folds variables whose symbols have since been set. A distance between labels stays, as it does for LLVM,
    /// where it decides whether an operand takes a literal.
    pub(super) fn fold_without_labels(&self, value: Value) -> Value {
        let Value::Deferred(expression) = value else { return value };
        if self.plain_address(expression).is_some() || self.difference_of_addresses(expression).is_some() {
            return value;
        }
        self.walk(false).node(expression).and_then(|value| value.constant()).map_or(value, Value::Constant)
    }

    /// The value of a symbol that is no variable, with at most a modifier and an addend, as most expressions are.
    #[inline(always)]
    fn plain_address(&self, mut expression: ExprId) -> Option<Relocatable> {
        let (mut addend, mut modifier) = (0, None);
        if let Node::Binary(op @ (BinaryOp::Add | BinaryOp::Subtract), base, step) = self.node(expression)
            && let Node::Constant(Packed(step)) = self.node(step)
        {
            (expression, addend) = (base, if op == BinaryOp::Add { step } else { step.wrapping_neg() });
        }
        if let Node::Modified(operand, number) = self.node(expression) {
            (expression, modifier) = (operand, Some(number));
        }
        Some(Relocatable { addend, modifier, ..Relocatable::symbol(self.lone_address(expression)?) })
    }

    /// The two symbols of `a - b`, if neither is a variable. Debug information is full of these.
    #[inline(always)]
    fn difference_of_addresses(&self, expression: ExprId) -> Option<[SymbolId; 2]> {
        let Node::Binary(BinaryOp::Subtract, left, right) = self.node(expression) else { return None };
        Some([self.lone_address(left)?, self.lone_address(right)?])
    }

    /// The symbol that an expression consists of, if it is no variable.
    #[inline(always)]
    fn lone_address(&self, expression: ExprId) -> Option<SymbolId> {
        let Node::Symbol(symbol) = self.node(expression) else { return None };
        let is_set = matches!(self.symbol(symbol).definition(), Definition::Variable(_) | Definition::Constant(_));
        (!is_set).then_some(symbol)
    }

    /// The value with an alias replaced by the label behind it.
    pub fn unaliased(&self, value: Relocatable) -> Relocatable {
        self.walk(true).unaliased(value)
    }

    /// The place that a label or an alias of one stands for, and its offset from there.
    #[inline(always)]
    pub fn symbol_place(&self, symbol: SymbolId) -> Option<(Place, i64)> {
        match self.symbol(symbol).definition() {
            Definition::Label(place) => Some((place, 0)),
            Definition::Variable(_) => self.walk(true).place(symbol),
            _ => None,
        }
    }

    /// The section and offset of a label or an alias of one, which are final after layout.
    #[inline(always)]
    pub fn symbol_location(&self, symbol: SymbolId) -> Option<(SectionId, u64)> {
        let (place, extra) = self.symbol_place(symbol)?;
        let (section, offset) = self.locate(place);
        Some((section, offset.wrapping_add(extra as u64)))
    }

    #[cold]
    pub fn explain(&self, why: Unresolved) -> String {
        match why {
            Unresolved::Needs(symbol) => {
                let state = match self.symbol(symbol).is_defined() {
                    true => "is an address that is not known here",
                    false if self.in_layout => "is never defined",
                    false => "is not defined before this line",
                };
                format!("expected a constant, but {} {state}", self.quoted_name(symbol))
            }
            Unresolved::Cycle(symbol) => format!("{} is defined in terms of itself", self.quoted_name(symbol)),
            Unresolved::DivisionByZero => "division by zero".into(),
            Unresolved::Overflow => "the result of the division does not fit in 64 bits".into(),
            Unresolved::BadArguments(function) => format!("the arguments of '{function}' are not valid"),
            Unresolved::TooDeep => format!(
                "the expression goes through more than {} operators and symbols: raise --limit expression-depth",
                self.deepest_tree()
            ),
        }
    }
}
