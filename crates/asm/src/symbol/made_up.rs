//! Symbols that the source does not name: numeric labels, and the temporaries behind them and `.`.

use std::collections::{BTreeMap, BTreeSet};

use crate::{Assembler, Flag, SymbolId};

/// What LLVM calls a symbol of an ELF object that has no name.
const NO_NAME: &[u8] = b".L0 ";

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
pub(crate) struct MadeUp {
    /// Whether names are like `.Lhere7`, not `.Ltmp7`.
    pub avoids_compiler_names: bool,
    numeric: BTreeMap<u64, NumericLabel>,
    /// A made-up name is seldom needed, so only its number is kept.
    runs: Vec<Run>,
    /// The name in the object of each symbol whose own name had already been given out, and the set of those.
    renamed: BTreeMap<SymbolId, Vec<u8>>,
    new_names: BTreeSet<Vec<u8>>,
}

impl MadeUp {
    fn stem(&self) -> &'static [u8] {
        if self.avoids_compiler_names { b"here" } else { b"tmp" }
    }
}

impl Assembler {
    /// A new temporary symbol. It has a name only in text output.
    pub fn temporary_symbol(&mut self) -> SymbolId {
        if self.listing.is_some() { self.numbered_symbol() } else { self.nameless_symbol() }
    }

    fn nameless_symbol(&mut self) -> SymbolId {
        let id = self.unlisted_symbol(b"");
        self.symbol_mut(id).set(Flag::Temporary, true);
        id
    }

    /// A new temporary symbol, named like `.Ltmp7`.
    fn numbered_symbol(&mut self) -> SymbolId {
        let mut number = self.symbols.made_up.runs.last().map_or(0, |run| run.first_number + run.length);
        while self.is_in_use(&self.numbered_name(number)) {
            number += 1;
        }
        let id = self.nameless_symbol();
        let runs = &mut self.symbols.made_up.runs;
        match runs.last_mut() {
            Some(run) if (run.first.0 + run.length, run.first_number + run.length) == (id.0, number) => run.length += 1,
            _ => runs.push(Run { first: id, first_number: number, length: 1 }),
        }
        id
    }

    fn numbered_name(&self, number: u32) -> Vec<u8> {
        let mut name = Vec::with_capacity(32);
        name.extend_from_slice(self.dialect.temporary_prefix);
        name.extend_from_slice(self.symbols.made_up.stem());
        objsmith_base::text::push_unsigned(&mut name, number.into());
        name
    }

    /// The name of a symbol that `numbered_symbol` made.
    pub(super) fn made_up_name(&self, id: SymbolId) -> Option<Vec<u8>> {
        let runs = &self.symbols.made_up.runs;
        let run = runs[..runs.partition_point(|run| run.first <= id)].last()?;
        let step = id.0 - run.first.0;
        (step < run.length).then(|| self.numbered_name(run.first_number + step))
    }

    fn is_in_use(&self, name: &[u8]) -> bool {
        self.find_symbol(name).is_some() || self.was_made_up(name)
    }

    fn was_made_up(&self, name: &[u8]) -> bool {
        let made_up = &self.symbols.made_up;
        let is_numbered = || {
            let digits = name.strip_prefix(self.dialect.temporary_prefix)?.strip_prefix(made_up.stem())?;
            let number: u32 = str::from_utf8(digits).ok()?.parse().ok()?;
            let run = made_up.runs[..made_up.runs.partition_point(|run| run.first_number <= number)].last()?;
            Some(number - run.first_number < run.length && self.numbered_name(number) == name)
        };
        !made_up.runs.is_empty() && (is_numbered() == Some(true) || made_up.new_names.contains(name))
    }

    /// For a new symbol: if its name has been given out, it gets the first free suffix, as it does from LLVM.
    #[inline]
    pub(super) fn avoid_made_up_names(&mut self, id: SymbolId, name: &[u8]) {
        if self.was_made_up(name) {
            let mut suffixed = (0u32..).map(|suffix| [name, suffix.to_string().as_bytes()].concat());
            let name = suffixed.find(|name| !self.is_in_use(name)).unwrap_or_default();
            self.symbols.made_up.new_names.insert(name.clone());
            self.symbols.made_up.renamed.insert(id, name);
        }
    }

    /// Where the symbol's name for an ELF object is in what [`super::Symbols::into_names`] gives.
    pub(crate) fn name_in_object(&mut self, id: SymbolId) -> std::ops::Range<u32> {
        let other = match self.symbols.names.text(id.0) {
            [] => Some(self.made_up_name(id).unwrap_or_else(|| NO_NAME.to_vec())),
            _ => self.symbols.made_up.renamed.remove(&id),
        };
        let holder = other.map_or(id, |name| self.unlisted_symbol(&name));
        self.symbols.names.range(holder.0)
    }

    /// A new temporary label at the current position.
    pub fn temporary_label(&mut self) -> SymbolId {
        let id = self.temporary_symbol();
        self.place_label(id, self.here());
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
        let id = known.unwrap_or_else(|| self.numbered_symbol());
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
