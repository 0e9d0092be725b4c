//! A string table in which each name goes back to where it was.

pub(super) struct Strings {
    pub bytes: Vec<u8>,
    /// Which of the table's original bytes a name has taken. Names may share their ends.
    pub taken: Vec<bool>,
}

impl Strings {
    pub fn new(bytes: Vec<u8>) -> Self {
        let taken = bytes.iter().enumerate().map(|(index, &byte)| byte != 0 || index == 0).collect();
        Self { bytes, taken }
    }

    /// Puts `name` at `offset` if it fits there, and otherwise at the end. Returns where it went.
    pub fn place(&mut self, name: &[u8], offset: u32) -> u32 {
        let range = offset as usize..offset as usize + name.len() + 1;
        let agrees = |at: usize, bytes: &[u8]| {
            let pairs = self.taken[at..].iter().zip(&self.bytes[at..]).zip(bytes);
            pairs.fold(true, |all, ((taken, old), new)| all & (!taken | (old == new)))
        };
        if range.end <= self.taken.len() && agrees(range.start, name) && agrees(range.end - 1, &[0]) {
            self.bytes[range.start..range.end - 1].copy_from_slice(name);
            self.taken[range].fill(true);
            offset
        } else if name.is_empty() {
            0
        } else {
            self.bytes.extend(name.iter().chain(&[0]));
            (self.bytes.len() - name.len() - 1) as u32
        }
    }
}
