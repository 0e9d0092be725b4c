//! The directives that every target shares.

mod align;
pub(crate) mod conditional;
mod data;
pub(crate) mod include;
mod number_lines;

use objsmith_base::text::printable;
use objsmith_base::{Cursor, Result};

use self::conditional::{Branch, Test};
use crate::statement::Flow;
use crate::{Assembler, Target};

/// Defines `named`, from a directive's name to a value, and `NAMES`, out of one list.
#[macro_export]
macro_rules! directive_table {
    ($visibility:vis $value:ty { $($($name:literal)|+ => $result:expr,)* }) => {
        $visibility const NAMES: &[&[u8]] = &[$($($name),+),*];

        #[inline]
        $visibility fn named(name: &[u8]) -> Option<$value> {
            let value: $value = match name {
                $($($name)|+ => $result,)*
                _ => return None,
            };
            Some(value)
        }
    };
}

/// What carries out a directive, from the cursor just past its name.
pub(crate) type Handler = fn(&mut Assembler, &mut Cursor) -> Result<()>;

/// A directive that steers which statements are read. No target changes these, and text output omits them.
#[derive(Clone, Copy)]
pub(crate) enum Control {
    Branch(Branch),
    Repeat,
    RepeatForEach {
        by_character: bool,
    },
    Include,
    Assign {
        redefinable: bool,
    },
    /// A directive that changes which names are macros.
    Macros(Handler),
    Other(Handler),
}

const fn test(test: Test, wanted: bool) -> Control {
    Control::Branch(Branch::If(test, wanted))
}

impl Control {
    directive_table!(pub Control {
        b".if" | b".ifne" => test(Test::Zero, false),
        b".ifeq" => test(Test::Zero, true),
        b".ifgt" => test(Test::Positive, true),
        b".ifle" => test(Test::Positive, false),
        b".iflt" => test(Test::Negative, true),
        b".ifge" => test(Test::Negative, false),
        b".ifb" => test(Test::Blank, true),
        b".ifnb" => test(Test::Blank, false),
        b".ifc" => test(Test::SameText, true),
        b".ifnc" => test(Test::SameText, false),
        b".ifeqs" => test(Test::SameString, true),
        b".ifnes" => test(Test::SameString, false),
        b".ifdef" => test(Test::Defined, true),
        b".ifndef" | b".ifnotdef" => test(Test::Defined, false),
        b".elseif" => Control::Branch(Branch::ElseIf),
        b".else" => Control::Branch(Branch::Else),
        b".endif" => Control::Branch(Branch::EndIf),
        b".rept" | b".rep" => Control::Repeat,
        b".irp" => Control::RepeatForEach { by_character: false },
        b".irpc" => Control::RepeatForEach { by_character: true },
        b".endr" => Control::Other(|asm, _| Err(asm.statement_error("'.endr' closes no '.rept', '.irp' or '.irpc'"))),
        b".include" => Control::Include,
        b".macro" => Control::Macros(Assembler::define_macro),
        b".endm" | b".endmacro" => Control::Other(|asm, _| asm.exit_macro(".endm")),
        b".exitm" => Control::Other(|asm, _| asm.exit_macro(".exitm")),
        b".purgem" => Control::Macros(Assembler::purge_macro),
        b".altmacro" => Control::Other(|asm, _| set(&mut asm.macros.alternate, true)),
        b".noaltmacro" => Control::Other(|asm, _| set(&mut asm.macros.alternate, false)),
        b".macros_on" => Control::Macros(|asm, _| set(&mut asm.macros.disabled, false)),
        b".macros_off" => Control::Macros(|asm, _| set(&mut asm.macros.disabled, true)),
        b".set" | b".equ" => Control::Assign { redefinable: true },
        b".equiv" => Control::Assign { redefinable: false },
        b".end" => Control::Other(end),
        b".abort" => Control::Other(abort),
        b".err" => Control::Other(|asm, _| Err(asm.statement_error("the source reached '.err'"))),
        b".error" => Control::Other(error),
        b".warning" => Control::Other(warning),
        b".print" => Control::Other(print),
    });
}

impl Assembler {
    #[inline(always)]
    pub(crate) fn control(&mut self, target: &mut impl Target, control: Control, cursor: &mut Cursor) -> Result<()> {
        match control {
            Control::Branch(branch) => self.branch(branch, cursor),
            Control::Repeat => self.repeat(target, cursor),
            Control::RepeatForEach { by_character } => self.repeat_for_each(target, by_character, cursor),
            Control::Assign { redefinable } => assign(self, cursor, redefinable),
            Control::Include => {
                self.trace.spoil();
                self.include(target, cursor)
            }
            Control::Macros(handler) => {
                self.forget_statements();
                handler(self, cursor)
            }
            Control::Other(handler) => {
                self.trace.spoil();
                handler(self, cursor)
            }
        }
    }

    /// Parses a list with commas between its items. It may be empty.
    #[inline]
    pub fn each_item(
        &mut self,
        cursor: &mut Cursor,
        mut item: impl FnMut(&mut Self, &mut Cursor) -> Result<()>,
    ) -> Result<()> {
        let mut more = !cursor.at_end_of_statement();
        while more {
            item(self, cursor)?;
            more = !cursor.at_end_of_statement();
            if more {
                cursor.expect(b',')?;
                cursor.skip_blanks();
            }
        }
        Ok(())
    }
}

/// Carries out a data or alignment directive, or returns `false`.
pub(crate) fn shared(asm: &mut Assembler, name: &[u8], cursor: &mut Cursor) -> Result<bool> {
    data::named(name).or_else(|| align::named(name)).map_or(Ok(false), |handler| handler(asm, cursor).map(|()| true))
}

/// The directives that every target has.
pub fn names() -> impl Iterator<Item = &'static str> {
    [Control::NAMES, data::NAMES, align::NAMES].into_iter().flatten().filter_map(|name| str::from_utf8(name).ok())
}

fn set(flag: &mut bool, value: bool) -> Result<()> {
    *flag = value;
    Ok(())
}

fn assign(asm: &mut Assembler, cursor: &mut Cursor, redefinable: bool) -> Result<()> {
    let name = asm.parse_name(cursor)?;
    cursor.expect(b',')?;
    asm.assignment(name, cursor, redefinable)
}

fn end(asm: &mut Assembler, cursor: &mut Cursor) -> Result<()> {
    cursor.expect_end_of_statement()?;
    asm.stop_reading();
    Ok(())
}

impl Assembler {
    /// Makes the current statement the last.
    pub fn stop_reading(&mut self) {
        self.flow = Flow::End;
    }
}

fn abort(asm: &mut Assembler, cursor: &mut Cursor) -> Result<()> {
    let message = format!("the source reached '.abort' {}", printable(cursor.rest_of_statement()));
    Err(asm.statement_error(message.trim_end()))
}

fn optional_message(cursor: &mut Cursor, directive: &str) -> Result<String> {
    Ok(if cursor.at_end_of_statement() {
        format!("the source reached '{directive}'")
    } else {
        printable(cursor.raw_string()?)
    })
}

fn error(asm: &mut Assembler, cursor: &mut Cursor) -> Result<()> {
    Err(asm.statement_error(optional_message(cursor, ".error")?))
}

fn warning(asm: &mut Assembler, cursor: &mut Cursor) -> Result<()> {
    let message = optional_message(cursor, ".warning")?;
    cursor.expect_end_of_statement()?;
    asm.warn(asm.statement_pos(), message);
    Ok(())
}

fn print(asm: &mut Assembler, cursor: &mut Cursor) -> Result<()> {
    let text = cursor.raw_string()?;
    cursor.expect_end_of_statement()?;
    asm.printed.extend(printable(text).bytes().chain([b'\n']));
    Ok(())
}
