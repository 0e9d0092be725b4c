//! The bytes of a file, wherever its reader keeps them.

use std::ops::Deref;

pub enum Content {
    Owned(Vec<u8>),
    /// Such as a file that is mapped into memory.
    Lent(Box<dyn AsRef<[u8]> + Send + Sync>),
}

impl Content {
    pub fn into_vec(self) -> Vec<u8> {
        match self {
            Content::Owned(bytes) => bytes,
            Content::Lent(_) => self.to_vec(),
        }
    }

    /// Makes the bytes its own, if they are not yet.
    pub(crate) fn to_mut(&mut self) -> &mut Vec<u8> {
        match self {
            Content::Owned(bytes) => bytes,
            Content::Lent(_) => {
                *self = self.clone();
                self.to_mut()
            }
        }
    }
}

impl Deref for Content {
    type Target = [u8];

    #[inline(always)]
    fn deref(&self) -> &[u8] {
        match self {
            Content::Owned(bytes) => bytes,
            Content::Lent(owner) => (**owner).as_ref(),
        }
    }
}

impl Clone for Content {
    fn clone(&self) -> Self {
        self.to_vec().into()
    }
}

impl Default for Content {
    fn default() -> Self {
        Vec::new().into()
    }
}

impl From<Vec<u8>> for Content {
    fn from(bytes: Vec<u8>) -> Self {
        Content::Owned(bytes)
    }
}
