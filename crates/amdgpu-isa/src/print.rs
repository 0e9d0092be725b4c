//! From an instruction to the text that llvm-mc prints for it.

use objsmith_base::ExprId;
use objsmith_base::text::{push_first, push_hex, push_signed, push_unsigned};

use crate::constant::{self, Constant};
use crate::inst::{FIRST_VECTOR, Operand, Operation, mark};
use crate::modifier::{Mod, Syntax};
use crate::register::{self, VCC};
use crate::tables::{Family, Form, Kind, ModifierSlot, Slot, Variant, class, slot, style, traits};
use crate::{Inst, Isa, symbolic};

/// Writes what the caller knows better than the bits do.
pub trait Substitute {
    /// Writes an expression that was parsed as an operand.
    fn expression(&self, _expression: ExprId, _out: &mut Vec<u8>) {}

    /// May write something in place of a branch's offset or a literal's value, such as a label. True if it did.
    fn address(&self, _out: &mut Vec<u8>) -> bool {
        false
    }
}

/// Prints every number as it is.
impl Substitute for () {}

impl Isa {
    pub fn print(&self, inst: &Inst, substitute: &impl Substitute, out: &mut Vec<u8>) {
        // A register that was decoded has its name, whether or not the assembler would take it.
        let isa = &Isa { has_xnack_mask: true, ..*self };
        let mut printer = Printer { isa, bits: inst.encoding.bits, substitute, out };
        printer.operation(&inst.first);
        if inst.is_dual {
            printer.text(" :: ");
            printer.operation(&inst.second);
        }
    }
}

struct Printer<'a, S> {
    isa: &'a Isa,
    bits: u128,
    substitute: &'a S,
    out: &'a mut Vec<u8>,
}

impl<S: Substitute> Printer<'_, S> {
    #[inline(always)]
    fn text(&mut self, text: &str) {
        self.out.extend_from_slice(text.as_bytes());
    }

    fn operation(&mut self, operation: &Operation) {
        let form = Form::get(operation.form);
        let signature = form.signature();
        self.text(form.mnemonic().name());
        if signature.has(traits::SUFFIX) {
            match signature.variant.suffix().as_bytes() {
                &[a, b, c, d] => self.out.extend_from_slice(&[a, b, c, d]),
                suffix => self.out.extend_from_slice(suffix),
            }
        }
        let mut wants_comma = false;
        for (index, (slot, operand)) in operation.filled().enumerate() {
            let operand = match (operand, slot.kind) {
                (Some(register), Kind::Source) if register.marks == 0 && register.is(class::VGPR | class::SGPR) => {
                    push_first(self.out, if wants_comma { *b", " } else { *b"  " }, if wants_comma { 2 } else { 1 });
                    register::print(self.isa, register, self.out);
                    wants_comma = true;
                    continue;
                }
                (_, Kind::ExportSource) => crate::rules::export::decode_source(self.bits, index, operation),
                (written, Kind::Vcc) if written.is_none() || signature.variant == Variant::Plain => {
                    Operand::register(class::SGPR, VCC, self.isa.mask_registers())
                }
                (operand, _) => operand.copied().unwrap_or(Operand::of(class::NUMBER, 0)),
            };
            if slot.kind == Kind::EndCode && operand.value == 0 {
                continue;
            }
            if wants_comma {
                self.out.push(b',');
            }
            self.out.push(b' ');
            wants_comma = slot.kind != Kind::ExportTarget;
            self.operand(slot, &operand, operation);
        }
        for slot in if operation.written == 0 { form.possible_modifiers(self.bits) } else { signature.modifiers() } {
            // The halves of registers set op_sel too, so it is printed from the bits. Any other value is printed
            // as it was written, even where it was cut to fit.
            let value = match operation.modifier(slot.id) {
                _ if slot.id.syntax() == Syntax::Bits && signature.family != Family::Vinterp => {
                    slot.read(self.bits).into()
                }
                Some(written) => written.value,
                None if slot.has(style::ALWAYS) => slot.default.into(),
                None => continue,
            };
            if value != i64::from(slot.default) - i64::from(slot.has(style::PLUS_ONE)) || slot.has(style::ALWAYS) {
                self.modifier(slot, value, operation);
            }
        }
    }

    #[inline(always)]
    fn operand(&mut self, slot: &Slot, operand: &Operand, operation: &Operation) {
        let (value, out) = (operand.value, &mut *self.out);
        if operand.is(class::OFF) {
            return self.text("off");
        }
        match slot.kind {
            Kind::Source if operand.marks & (mark::NEG | mark::ABS | mark::SEXT) != 0 => self.marked(slot, operand),
            Kind::Source | Kind::Vcc | Kind::Literal | Kind::ExportSource => self.source(slot, operand),
            Kind::ImageAddress if operand.is(class::LIST) => {
                for (index, &(number, registers)) in operation.list.iter().enumerate() {
                    self.text(if index == 0 { "[" } else { ", " });
                    register::print_run("v", number.into(), registers, self.out);
                }
                self.text("]");
            }
            Kind::ImageAddress => register::print_run("v", operand.code() - FIRST_VECTOR, operand.registers, out),
            _ if operand.is(class::LITERAL) => self.substitute.expression(ExprId::new(operand.code()), out),
            Kind::Branch if self.substitute.address(out) => {}
            Kind::Branch | Kind::EndCode => push_signed(out, value),
            Kind::Signed16 | Kind::Unsigned16 => push_hex(out, (value as u16).into(), 0),
            // A source of `s_version` keeps no names.
            Kind::Version if operand.is(class::SYMBOLIC) => push_hex(out, (value as u16).into(), 0),
            Kind::Count | Kind::Word => self.source(slot, &Operand::of(class::NUMBER, (value as i32).into())),
            Kind::SmrdOffset | Kind::SmrdLiteral | Kind::SmemOffset => signed_hex(value, out),
            _ => symbolic::print_operand(self.isa, slot, value, out),
        }
    }

    fn marked(&mut self, slot: &Slot, operand: &Operand) {
        let is_number = operand.is(class::NUMBER);
        if is_number && (slot.has(slot::FOLDS) || slot.has(slot::DROPS_SEXT) && !slot.has(slot::IN_LONG)) {
            return self.source(slot, operand);
        }
        // `-1` would be another constant than `neg(1)`.
        let (before, after) = match operand.marks & (mark::NEG | mark::ABS) {
            0 => ("sext(", ")"),
            mark::NEG if is_number => ("neg(", ")"),
            mark::NEG => ("-", ""),
            mark::ABS => ("|", "|"),
            _ => ("-|", "|"),
        };
        self.text(before);
        self.source(slot, operand);
        self.text(after);
    }

    #[inline(always)]
    fn source(&mut self, slot: &Slot, operand: &Operand) {
        if operand.is(class::LITERAL) {
            self.substitute.expression(ExprId::new(operand.code()), self.out);
        } else if !operand.is(class::NUMBER) {
            register::print(self.isa, operand, self.out);
        } else {
            match constant::convert(self.isa, slot, operand) {
                Some(Constant::Literal32(_) | Constant::Literal64(_)) if self.substitute.address(self.out) => {}
                Some(value) => constant::print(self.isa, slot, value, operand, self.out),
                // A decoded literal that is too wide for its operand.
                None => push_hex(self.out, operand.value as u64, 0),
            }
        }
    }

    fn modifier(&mut self, slot: &ModifierSlot, value: i64, operation: &Operation) {
        let (syntax, field) = (slot.id.syntax(), value as u32);
        self.out.push(b' ');
        if syntax == Syntax::Special {
            return symbolic::print_modifier(self.isa, slot.id, field, operation, self.out);
        }
        self.out.extend_from_slice(slot.id.name());
        if matches!(syntax, Syntax::Flag | Syntax::Cache) {
            return;
        }
        self.out.push(b':');
        match syntax {
            Syntax::Bits => {
                for index in 0..if slot.has(style::TWO) { 2 } else { slot.width } {
                    self.out.extend([if index == 0 { b'[' } else { b',' }, b'0' + (field >> index & 1) as u8]);
                }
                self.out.push(b']');
            }
            Syntax::Names(names) => match names.get(field as usize) {
                Some(name) => self.text(name),
                None => push_unsigned(self.out, field.into()),
            },
            _ if slot.has(style::SWIZZLE) => symbolic::swizzle::print(self.isa, field, self.out),
            _ if slot.has(style::HEX) || slot.id == Mod::Bitop3 && value > 10 => signed_hex(value, self.out),
            _ => push_signed(self.out, value),
        }
    }
}

fn signed_hex(value: i64, out: &mut Vec<u8>) {
    out.extend((value < 0).then_some(b'-'));
    push_hex(out, value.unsigned_abs(), 0);
}
