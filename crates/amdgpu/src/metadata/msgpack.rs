//! MessagePack. Decoding notes each format that is not the shortest, so that encoding gives the same bytes back.

use std::ops::RangeInclusive;

use objsmith_obj::ReadError;

use super::{Node, Value};

/// Well within what the assembler reads back.
const MAX_DEPTH: usize = 48;

// The formats of each type that are followed by a number or a length, from the narrowest.
const BINARY: RangeInclusive<u8> = 0xc4..=0xc6;
const FLOAT: RangeInclusive<u8> = 0xca..=0xcb;
const UNSIGNED: RangeInclusive<u8> = 0xcc..=0xcf;
const SIGNED: RangeInclusive<u8> = 0xd0..=0xd3;
const STRING: RangeInclusive<u8> = 0xd9..=0xdb;
const ARRAY: RangeInclusive<u8> = 0xdc..=0xdd;
const MAP: RangeInclusive<u8> = 0xde..=0xdf;

/// How many bytes of number or length follow a format byte.
fn width(format: u8) -> usize {
    match format {
        0xc4 | 0xcc | 0xd0 | 0xd9 => 1,
        0xc5 | 0xcd | 0xd1 | 0xda | 0xdc | 0xde => 2,
        0xc6 | 0xca | 0xce | 0xd2 | 0xdb | 0xdd | 0xdf => 4,
        0xcb | 0xcf | 0xd3 => 8,
        _ => 0,
    }
}

fn holds(format: u8, number: u64) -> bool {
    let spare = 64 - 8 * width(format) as u32;
    if SIGNED.contains(&format) {
        ((number as i64) << spare >> spare) as u64 == number
    } else {
        number << spare >> spare == number
    }
}

/// A value's format byte and the number that follows it. `wanted` is used if it suits the value.
#[inline(always)]
fn head(value: &Value, wanted: Option<u8>) -> (u8, u64) {
    let short = |base: u8, limit: usize, length: usize| (length < limit).then_some(base | length as u8);
    let unsigned = |number: u64| match wanted {
        Some(format) if SIGNED.contains(&format) && number as i64 >= 0 => (SIGNED, None, number),
        _ => (UNSIGNED, (number < 128).then_some(number as u8), number),
    };
    let (formats, short, number) = match *value {
        Value::Nil => return (0xc0, 0),
        Value::Boolean(truth) => return (0xc2 + u8::from(truth), 0),
        Value::Float(number) => {
            let single = (f64::from(f32::MIN_POSITIVE)..=f32::MAX.into()).contains(&number.abs());
            let format = wanted.filter(|format| FLOAT.contains(format)).unwrap_or(if single { 0xca } else { 0xcb });
            return (format, if format == 0xca { (number as f32).to_bits().into() } else { number.to_bits() });
        }
        Value::Signed(number @ ..0) => (SIGNED, (number >= -32).then_some(number as u8), number as u64),
        Value::Signed(number) => unsigned(number as u64),
        Value::Unsigned(number) => unsigned(number),
        Value::String(ref text) => (STRING, short(0xa0, 32, text.len()), text.len() as u64),
        Value::Binary(ref bytes) => (BINARY, None, bytes.len() as u64),
        Value::Array(ref items) => (ARRAY, short(0x90, 16, items.len()), items.len() as u64),
        Value::Map(ref entries) => (MAP, short(0x80, 16, entries.len()), entries.len() as u64),
    };
    let wanted = wanted.filter(|&format| formats.contains(&format) && holds(format, number));
    let narrowest = || formats.clone().find(|&format| holds(format, number)).unwrap_or(*formats.end());
    (wanted.or(short).unwrap_or_else(narrowest), number)
}

pub fn encode(node: &Node, out: &mut Vec<u8>) {
    let (format, number) = head(&node.value, node.format);
    out.push(format);
    if width(format) != 0 {
        out.extend(&number.to_be_bytes()[8 - width(format)..]);
    }
    match &node.value {
        Value::String(bytes) | Value::Binary(bytes) => out.extend_from_slice(bytes),
        Value::Array(items) => items.iter().for_each(|item| encode(item, out)),
        Value::Map(entries) => entries.iter().for_each(|(key, value)| {
            encode(key, out);
            encode(value, out);
        }),
        _ => {}
    }
}

/// The document at the start of `bytes`, which lie at `offset` in their file.
pub fn decode(bytes: &[u8], offset: u64) -> Result<Node<'_>, ReadError> {
    let mut decoder = Decoder { bytes, pos: 0 };
    decoder.node(0).map_err(|problem| ReadError::new("MessagePack value", offset + decoder.pos as u64, problem))
}

struct Decoder<'a> {
    bytes: &'a [u8],
    pos: usize,
}

impl<'a> Decoder<'a> {
    fn take(&mut self, count: u64) -> Result<&'a [u8], &'static str> {
        let taken =
            objsmith_obj::bytes::range(self.bytes, self.pos as u64, count).ok_or("it passes the end of its note")?;
        self.pos += taken.len();
        Ok(taken)
    }

    fn list<T>(
        &mut self,
        count: u64,
        item: impl Fn(&mut Self) -> Result<T, &'static str>,
    ) -> Result<Vec<T>, &'static str> {
        // A file may claim any count.
        let mut items = Vec::with_capacity(count.min(32) as usize);
        for _ in 0..count {
            items.push(item(self)?);
        }
        Ok(items)
    }

    fn node(&mut self, depth: usize) -> Result<Node<'a>, &'static str> {
        if depth > MAX_DEPTH {
            return Err("it is nested too deeply");
        }
        let (pos, format) = (self.pos, self.take(1)?[0]);
        let number = self.take(width(format) as u64)?.iter().fold(0, |number, &byte| number << 8 | u64::from(byte));
        let length = |mask: u8| if width(format) == 0 { (format & mask).into() } else { number };
        let value = match format {
            0..=0x7f | 0xcc..=0xcf => Value::Unsigned(length(0x7f)),
            0xe0.. => Value::Signed((format as i8).into()),
            0xd0..=0xd3 => {
                let spare = 64 - 8 * width(format);
                Value::Signed((number as i64) << spare >> spare)
            }
            0xc0 => Value::Nil,
            0xc2 | 0xc3 => Value::Boolean(format == 0xc3),
            0xca => Value::Float(f32::from_bits(number as u32).into()),
            0xcb => Value::Float(f64::from_bits(number)),
            0xa0..=0xbf | 0xd9..=0xdb => Value::String(self.take(length(31))?.into()),
            0xc4..=0xc6 => Value::Binary(self.take(number)?.into()),
            0x90..=0x9f | 0xdc | 0xdd => Value::Array(self.list(length(15), |decoder| decoder.node(depth + 1))?),
            0x80..=0x8f | 0xde | 0xdf => {
                Value::Map(self.list(length(15), |decoder| Ok((decoder.node(depth + 1)?, decoder.node(depth + 1)?)))?)
            }
            _ => return Err("its type is an extension, or reserved"),
        };
        let format = (width(format) != 0 && head(&value, None).0 != format).then_some(format);
        Ok(Node { value, pos, format })
    }
}
