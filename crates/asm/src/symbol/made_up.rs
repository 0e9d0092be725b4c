//! Symbols that the source does not name: numeric labels, and the temporaries behind them and `.`.

use std::collections::BTreeMap;

use crate::{Assembler, Definition, Flag, SymbolId};

/// The latest definition of a numeric label, and the next one if it has been referred to.
#[derive(Clone, Copy, Default)]
struct NumericLabel {
    previous: Option<SymbolId>,
    next: Option<SymbolId>,
}

/// Consecutive temporaries with consecutive numbers.
struct Run {
    first: SymbolId,
    first_number: u32,
    length: u32,
}

#[derive(Default)]
pub(super) struct MadeUp {
    numeric: BTreeMap<u64, NumericLabel>,
    /// A temporary's name is seldom needed, so only its number is kept.
    runs: Vec<Run>,
}

impl Assembler {
    /// A new temporary symbol, named like `.Ltmp7`.
    pub fn temporary_symbol(&mut self) -> SymbolId {
        let mut number = self.symbols.made_up.runs.last().map_or(0, |run| run.first_number + run.length);
        while self.find_symbol(&self.temporary_name(number)).is_some() {
            number += 1;
        }
        let id = self.unlisted_symbol(b"");
        self.symbol_mut(id).set(Flag::Temporary, true);
        let runs = &mut self.symbols.made_up.runs;
        match runs.last_mut() {
            Some(run) if (run.first.0 + run.length, run.first_number + run.length) == (id.0, number) => run.length += 1,
            _ => runs.push(Run { first: id, first_number: number, length: 1 }),
        }
        id
    }

    fn temporary_name(&self, number: u32) -> Vec<u8> {
        let mut name = Vec::with_capacity(32);
        name.extend_from_slice(self.dialect.temporary_prefix);
        name.extend_from_slice(self.listing.as_ref().map_or(b"tmp", |text| text.stem));
        objsmith_base::text::push_unsigned(&mut name, number.into());
        name
    }

    /// The name of a symbol that `temporary_symbol` made.
    pub(super) fn made_up_name(&self, id: SymbolId) -> Option<Vec<u8>> {
        let runs = &self.symbols.made_up.runs;
        let run = runs[..runs.partition_point(|run| run.first <= id)].last()?;
        let step = id.0 - run.first.0;
        (step < run.length).then(|| self.temporary_name(run.first_number + step))
    }

    /// A new temporary label at the current position.
    pub fn temporary_label(&mut self) -> SymbolId {
        let id = self.temporary_symbol();
        let place = self.here();
        self.symbol_mut(id).define(Definition::Label(place));
        self.list_label(id);
        id
    }

    /// The symbol for the definition `number:`.
    pub(crate) fn next_numeric_label(&mut self, number: u64) -> SymbolId {
        let id = self.numeric_label_ahead(number);
        self.symbols.made_up.numeric.insert(number, NumericLabel { previous: Some(id), next: None });
        id
    }

    /// The symbol for a reference such as `1f`.
    pub(crate) fn numeric_label_ahead(&mut self, number: u64) -> SymbolId {
        let known = self.symbols.made_up.numeric.get(&number).and_then(|label| label.next);
        let id = known.unwrap_or_else(|| self.temporary_symbol());
        self.symbols.made_up.numeric.entry(number).or_default().next = Some(id);
        id
    }

    /// The symbol for a reference such as `1b`.
    pub(crate) fn numeric_label_behind(&self, number: u64) -> Option<SymbolId> {
        self.symbols.made_up.numeric.get(&number)?.previous
    }

    pub(crate) fn check_numeric_labels(&mut self) {
        for (number, label) in std::mem::take(&mut self.symbols.made_up.numeric) {
            if let Some(span) = label.next.and_then(|id| self.symbol(id).span) {
                self.error_at(span, format!("no label '{number}:' follows this reference"));
            }
        }
    }
}
