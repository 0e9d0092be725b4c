//! Recording errors, warnings and refusals of silently wrong code.

use objsmith_base::{Diagnostic, Error, Severity};

use crate::statement::Flow;
use crate::{Assembler, Section, Span};

/// A file's own lines bound its diagnostics, but a repetition could make any number.
const MOST_IN_EXPANSIONS: u32 = 1000;
/// So many are kept, where the options can print them.
const MOST_UNPRINTED: usize = 2048;

fn diagnostic(severity: Severity, error: &Error) -> Diagnostic {
    let mut diagnostic = Diagnostic::new(severity, error.message());
    diagnostic.help = error.help().map(String::from);
    diagnostic
}

impl Assembler {
    /// A cursor's position in a form that can be kept, for an error that is found later.
    #[inline]
    pub fn span(&mut self, pos: usize) -> Span {
        self.sources.span(pos)
    }

    /// The position at which the current statement starts.
    pub fn statement_pos(&self) -> usize {
        self.sources.statement
    }

    pub fn statement_span(&mut self) -> Span {
        self.span(self.sources.statement)
    }

    /// An error at the start of the current statement.
    #[cold]
    pub fn statement_error(&self, message: impl Into<String>) -> Error {
        Error::new(self.sources.statement, message)
    }

    pub fn has_errors(&self) -> bool {
        self.failed
    }

    /// Records an error in the current statement, and lets the caller go on.
    #[cold]
    pub fn report(&mut self, error: Error) {
        self.record_here(error.pos(), diagnostic(Severity::Error, &error));
    }

    /// Records an error at a span, or without one at the last statement read. The error's own position is not used.
    #[cold]
    pub fn report_at(&mut self, span: Option<Span>, error: Error) {
        let span = span.unwrap_or_else(|| self.statement_span());
        self.record_at(Some(span), diagnostic(Severity::Error, &error));
    }

    #[cold]
    pub fn error_at(&mut self, span: Span, message: impl Into<String>) {
        self.record_at(Some(span), Diagnostic::error(message));
    }

    #[cold]
    pub fn warn(&mut self, pos: usize, message: impl Into<String>) {
        if !self.options.no_warnings {
            self.record_here(pos, Diagnostic::warning(message));
        }
    }

    #[cold]
    pub fn warn_at(&mut self, span: Span, message: impl Into<String>) {
        if !self.options.no_warnings {
            self.record_at(Some(span), Diagnostic::warning(message));
        }
    }

    /// Whether the kind of silently wrong code called `name` is let through.
    pub fn allows(&self, name: &str) -> bool {
        self.options.allow.includes(name)
    }

    /// Records an error unless `name` is allowed. Either way, the caller goes on to write what LLVM would.
    #[cold]
    pub fn refuse(&mut self, name: &'static str, error: Error) {
        if !self.allows(name) {
            let mut refusal = diagnostic(Severity::Error, &error);
            refusal.name = Some(name);
            self.record_here(error.pos(), refusal);
        }
    }

    /// Like `refuse`, at a span. The error's own position is not used.
    #[cold]
    pub fn refuse_at(&mut self, name: &'static str, span: Span, error: Error) {
        if !self.allows(name) {
            let mut refusal = diagnostic(Severity::Error, &error);
            refusal.name = Some(name);
            self.record_at(Some(span), refusal);
        }
    }

    /// The error for passing a limit. It also ends the run, since every later statement would pass it again.
    #[cold]
    pub fn past_limit(&mut self, what: &str, limit: u64, unit: &str, name: &str) -> Error {
        self.flow = Flow::Abort;
        self.statement_error(format!("{what} passes the limit of {limit} {unit}"))
            .with_help(format!("if this is meant, raise the limit with --limit {name}=N"))
    }

    /// For a writer whose file would pass the limit on output. It blames the section that needs the most room.
    #[cold]
    pub fn report_file_too_large(&mut self, largest_section: Option<Span>) {
        let error = self.past_limit("the output", self.options.limits.output, "bytes", "output");
        self.report_at(largest_section, error);
    }

    /// Where the section that needs the most room was made.
    pub fn largest_section(&self, counts_zero_fill: bool) -> Option<Span> {
        let room = |section: &&Section| {
            section.alignment + if section.zero_fill && !counts_zero_fill { 0 } else { section.size }
        };
        self.sections.iter().max_by_key(room).map(|section| section.span)
    }

    fn record_here(&mut self, pos: usize, mut diagnostic: Diagnostic) {
        self.trace.spoil();
        if self.sources.expansion_depth > 0 && !self.has_room_for(&diagnostic) {
            return;
        }
        self.sources.attach_here(pos, &mut diagnostic);
        self.record(diagnostic);
    }

    /// Records a diagnostic that a target has built, with the location of `span`.
    pub fn record_at(&mut self, span: Option<Span>, mut diagnostic: Diagnostic) {
        self.trace.spoil();
        if let Some(span) = span {
            if self.sources.is_expanded(span) && !self.has_room_for(&diagnostic) {
                return;
            }
            self.sources.attach(span, &mut diagnostic);
        }
        self.record(diagnostic);
    }

    fn has_room_for(&mut self, diagnostic: &Diagnostic) -> bool {
        self.diagnostics_in_expansions = self.diagnostics_in_expansions.saturating_add(1);
        let is_full = self.diagnostics_in_expansions > MOST_IN_EXPANSIONS;
        if is_full && self.failed && self.flow != Flow::Abort {
            self.flow = Flow::Abort;
            self.record(Diagnostic::error("too many errors inside macros and repetitions"));
        }
        !is_full || (diagnostic.is_error() && !self.failed)
    }

    fn record(&mut self, mut diagnostic: Diagnostic) {
        if self.options.fatal_warnings && diagnostic.severity == Severity::Warning {
            diagnostic.severity = Severity::Error;
        }
        self.failed |= diagnostic.is_error();
        if let Some(print) = self.options.print_diagnostics.filter(|_| self.diagnostics.len() == MOST_UNPRINTED) {
            print(&self.diagnostics);
            self.diagnostics.clear();
        }
        self.diagnostics.push(diagnostic);
    }
}
