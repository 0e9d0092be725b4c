//! Writes a document as YAML that reads back as the same document, and that no text in it can escape from.

use std::io::Write;

use objsmith_base::text::{is_plain_name, push_hex, push_signed, push_unsigned};

use super::yaml::infer;
use super::{Node, Value};
use crate::pal::registers;

pub fn document(root: &Node, out: &mut Vec<u8>) {
    out.extend(b"---");
    value(root, 0, false, out);
    out.extend(b"...\n");
}

/// Whether the standard directives can say this document: sorted keys, the shortest formats, and text that is UTF-8.
pub fn is_standard(node: &Node) -> bool {
    node.format.is_none()
        && match &node.value {
            Value::Binary(_) => false,
            Value::String(text) => text.is_ascii() || str::from_utf8(text).is_ok(),
            Value::Array(items) => items.iter().all(is_standard),
            Value::Map(entries) => {
                entries.is_sorted_by(|a, b| a.0.value.key_order(&b.0.value).is_lt())
                    && entries.iter().all(|(key, value)| is_standard(key) && is_standard(value))
            }
            _ => true,
        }
}

/// Whether YAML can say this document at all: no key is a collection, and no number is a NaN.
pub fn is_printable(node: &Node) -> bool {
    !matches!(node.value, Value::Float(number) if number.is_nan())
        && node.items().iter().all(is_printable)
        && node.entries().iter().all(|(key, value)| !is_collection(key) && is_printable(key) && is_printable(value))
}

fn is_collection(node: &Node) -> bool {
    matches!(node.value, Value::Array(_) | Value::Map(_))
}

/// Writes what follows a key's colon, up to the end of its last line.
fn value(node: &Node, indent: usize, holds_registers: bool, out: &mut Vec<u8>) {
    let is_number = |item: &Node| item.as_u64().is_some();
    if node.entries().is_empty() && node.items().iter().all(is_number) {
        out.push(b' ');
        inline(node, out);
        return out.push(b'\n');
    }
    if node.format.is_some() {
        out.push(b' ');
        tag(node, "", out);
    }
    out.push(b'\n');
    out.resize(out.len() + indent, b' ');
    block(node, indent, holds_registers, out);
}

/// Writes a collection that is not empty, whose first line is already indented.
fn block(node: &Node, indent: usize, holds_registers: bool, out: &mut Vec<u8>) {
    for (index, item) in node.items().iter().enumerate() {
        out.resize(out.len() + if index > 0 { indent } else { 0 }, b' ');
        out.push(b'-');
        if item.entries().is_empty() || item.format.is_some() {
            value(item, indent + 2, false, out);
        } else {
            out.push(b' ');
            block(item, indent + 2, false, out);
        }
    }
    for (index, (key, item)) in node.entries().iter().enumerate() {
        out.resize(out.len() + if index > 0 { indent } else { 0 }, b' ');
        match key.as_u64().zip(item.as_u64()).filter(|_| holds_registers) {
            Some((register, contents)) => {
                tag(key, "", out);
                push_hex(out, register, 1);
                out.extend(b": ");
                tag(item, "", out);
                push_hex(out, contents, 1);
                out.extend(registers::name(register).iter().flat_map(|name| [" # ", name]).flat_map(str::bytes));
                out.push(b'\n');
            }
            None => {
                inline(key, out);
                out.push(b':');
                value(item, indent + 2, key.as_bytes() == Some(b".registers"), out);
            }
        }
    }
}

fn tag(node: &Node, name: &str, out: &mut Vec<u8>) {
    let _ = match node.format {
        Some(format) if name.is_empty() => write!(out, "!{format:02x} "),
        Some(format) => write!(out, "!{name}/{format:02x} "),
        None if name.is_empty() => Ok(()),
        None => write!(out, "!{name} "),
    };
}

/// Writes a scalar, an empty collection or a list of numbers.
fn inline(node: &Node, out: &mut Vec<u8>) {
    let hex = |name: &str, bytes: &[u8], out: &mut Vec<u8>| {
        tag(node, name, out);
        out.push(b'"');
        out.extend(bytes.iter().flat_map(|byte| format!("{byte:02x}").into_bytes()));
        out.push(b'"');
    };
    if is_collection(node) || matches!(node.value, Value::Signed(_) | Value::Unsigned(_) | Value::Boolean(_)) {
        tag(node, "", out);
    }
    match &node.value {
        Value::Signed(number) => push_signed(out, *number),
        Value::Unsigned(number) => push_unsigned(out, *number),
        Value::Boolean(truth) => out.extend(if *truth { &b"true"[..] } else { b"false" }),
        Value::Nil => out.extend(b"!nil \"\""),
        Value::Float(number) => {
            tag(node, "float", out);
            out.extend(format!("{number:?}").bytes());
        }
        Value::Binary(bytes) => hex("bin", bytes, out),
        Value::String(bytes) => {
            let name = if matches!(infer(bytes.as_ref().into()), Value::String(_)) { "" } else { "str" };
            if needs_no_quotes(bytes) {
                tag(node, name, out);
                out.extend_from_slice(bytes);
            } else if let Ok(text) = str::from_utf8(bytes) {
                tag(node, name, out);
                quoted(text, out);
            } else {
                hex("hex", bytes, out);
            }
        }
        Value::Map(_) => out.extend(b"{}"),
        Value::Array(items) => {
            out.push(b'[');
            for (index, item) in items.iter().enumerate() {
                out.extend(if index > 0 { &b", "[..] } else { b"" });
                inline(item, out);
            }
            out.push(b']');
        }
    }
}

fn needs_no_quotes(text: &[u8]) -> bool {
    !text.is_empty() && is_plain_name(text) && !text.starts_with(b"..") && !text.starts_with(b".end_")
}

fn quoted(text: &str, out: &mut Vec<u8>) {
    out.push(b'"');
    for character in text.chars() {
        match character {
            '"' | '\\' => out.extend([b'\\', character as u8]),
            ' '..='~' => out.push(character as u8),
            '\n' => out.extend(b"\\n"),
            ..='\u{ffff}' => out.extend(format!("\\u{:04x}", character as u32).bytes()),
            _ => out.extend(format!("\\U{:08x}", character as u32).bytes()),
        }
    }
    out.push(b'"');
}
