//! Static libraries in the `ar` format, with GNU or BSD member names. AIX's own format is read in `xcoff`.

use crate::bytes::{ReadError, structure};
use crate::names::StoredNames;

pub const MAGIC: &[u8; 8] = b"!<arch>\n";
const THIN_MAGIC: &[u8; 8] = b"!<thin>\n";
const HEADER_SIZE: u64 = 60;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Member<'a> {
    pub name: &'a [u8],
    pub data: &'a [u8],
}

pub fn is_archive(data: &[u8]) -> bool {
    data.starts_with(MAGIC) || data.starts_with(THIN_MAGIC) || crate::xcoff::archive::is_archive(data)
}

/// The files in an archive. Its symbol index is left out: it can be stale, and the members say the same.
pub fn members(data: &[u8]) -> Result<Vec<Member<'_>>, ReadError> {
    if crate::xcoff::archive::is_archive(data) {
        return crate::xcoff::archive::members(data);
    } else if !data.starts_with(MAGIC) {
        let thin = "a thin archive holds only paths; make it without `ar`'s T flag, or name its members";
        return Err(ReadError::new("archive header", 0, if is_archive(data) { thin } else { "not an archive" }));
    }
    let (mut members, mut long_names, mut at) = (Vec::new(), &b""[..], MAGIC.len() as u64);
    let mut stored = StoredNames::of(data);
    while at < data.len() as u64 {
        let fault = |problem: &str| ReadError::new("archive member header", at, problem);
        let header = structure(data, at, HEADER_SIZE, "archive member header")?;
        if !header.ends_with(b"`\n") {
            return Err(fault("its end marker is missing"));
        }
        let size = decimal(&header[48..58]).ok_or_else(|| fault("its size is not a number"))?;
        let contents = structure(data, at + HEADER_SIZE, size as u64, "archive member")?;
        match header[..16].trim_ascii_end() {
            b"/" | b"/SYM64/" => {}
            b"//" => long_names = contents,
            field => {
                let member =
                    named(field, contents, long_names).ok_or_else(|| fault("its name is not in the archive"))?;
                stored.count(member.name).map_err(fault)?;
                if !member.name.starts_with(b"__.SYMDEF") {
                    members.push(member);
                }
            }
        }
        at += HEADER_SIZE + (size as u64).next_multiple_of(2);
    }
    Ok(members)
}

fn named<'a>(field: &'a [u8], contents: &'a [u8], long_names: &'a [u8]) -> Option<Member<'a>> {
    if let Some(length) = field.strip_prefix(b"#1/") {
        let (name, data) = contents.split_at_checked(decimal(length)?)?;
        return Some(Member { name: name.split(|&byte| byte == 0).next()?, data });
    }
    let name = match field.strip_prefix(b"/") {
        Some(offset) => long_names.get(decimal(offset)?..)?.split(|&byte| byte == b'\n').next()?,
        None => field,
    };
    Some(Member { name: name.strip_suffix(b"/").unwrap_or(name), data: contents })
}

fn decimal(field: &[u8]) -> Option<usize> {
    str::from_utf8(field.trim_ascii()).ok()?.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn entry(name: &str, contents: &str) -> String {
        format!("{name:48}{:<10}`\n{contents}{}", contents.len(), "\n".repeat(contents.len() % 2))
    }

    #[test]
    fn reads_short_gnu_and_bsd_names() {
        let parts = [entry("/", "index"), entry("//", "long_name.o/\n"), entry("a.o/", "A"), entry("/0", "BB")];
        let archive = format!("!<arch>\n{}{}", parts.concat(), entry("#1/6", "bsd.o\0C"));
        let found: Vec<_> = members(archive.as_bytes()).unwrap().iter().map(|m| (m.name, m.data)).collect();
        assert_eq!(found, [(&b"a.o"[..], &b"A"[..]), (b"long_name.o", b"BB"), (b"bsd.o", b"C")]);
    }

    #[test]
    fn a_truncated_member_is_located() {
        let archive = format!("!<arch>\n{}", entry("a.o/", "ABCD"));
        let error = members(&archive.as_bytes()[..70]).unwrap_err();
        assert_eq!((error.structure.as_str(), error.offset), ("archive member", 68));
    }
}
