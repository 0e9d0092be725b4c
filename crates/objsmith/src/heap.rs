//! The command's allocator on Linux. The library leaves that choice to its caller.
//!
//! A run lasts a few milliseconds, and the first touch of each 4 KiB page is a large part of them. So the first
//! allocations are cut from a region of huge pages, and large blocks get huge pages of their own. All else is `malloc`.

#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::UnsafeCell;
use std::mem::MaybeUninit;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};

const HUGE_PAGE: usize = 2 << 20;
/// Only its latest block can be freed, so this bounds what the region wastes.
const REGION: usize = 2 * HUGE_PAGE;
/// A block of this size or more gets huge pages of its own.
const LARGE: usize = HUGE_PAGE / 2;
/// The alignment that `realloc` keeps everywhere.
const GRAIN: usize = 8;

pub struct Heap {
    /// Holds the region wherever the huge pages' boundaries fall.
    room: UnsafeCell<MaybeUninit<[u8; REGION + HUGE_PAGE]>>,
    used: AtomicUsize,
}

// SAFETY: `used` hands each byte of `room` to one owner at a time.
unsafe impl Sync for Heap {}

impl Heap {
    pub const fn new() -> Self {
        Heap { room: UnsafeCell::new(MaybeUninit::uninit()), used: AtomicUsize::new(0) }
    }

    fn region(&self) -> *mut u8 {
        self.room.get().cast::<u8>().map_addr(|address| address.next_multiple_of(HUGE_PAGE))
    }

    fn offset_of(&self, block: *mut u8) -> Option<usize> {
        Some(block.addr().wrapping_sub(self.region().addr())).filter(|&offset| offset < REGION)
    }

    fn cut(&self, layout: Layout) -> Option<*mut u8> {
        let start = |used: usize| (used + layout.align() - 1) & !(layout.align() - 1);
        let end = |used| Some(start(used) + layout.size()).filter(|&end| end <= REGION);
        if layout.size().max(layout.align()) >= LARGE {
            return None;
        }
        let used = self.used.fetch_update(AcqRel, Acquire, end).ok()?;
        if used == 0 {
            // Before the first touch. Where the system has no huge pages, the region is ordinary memory.
            advise_huge_pages(self.region(), REGION);
        }
        Some(self.region().wrapping_add(start(used)))
    }

    /// Moves the end of the block at `offset`, if it is the latest and there is room.
    fn resize(&self, offset: usize, old_size: usize, size: usize) -> bool {
        size <= REGION - offset && self.used.compare_exchange(offset + old_size, offset + size, AcqRel, Relaxed).is_ok()
    }
}

fn advise_huge_pages(start: *mut u8, size: usize) {
    // SAFETY: the advice changes no content, and a refusal leaves ordinary pages.
    unsafe { libc::madvise(start.cast(), size, libc::MADV_HUGEPAGE) };
}

/// A block that `realloc` and `free` take, in whole huge pages.
fn large_block(size: usize) -> *mut u8 {
    let size = size.next_multiple_of(HUGE_PAGE);
    // SAFETY: the alignment is a power of two, and the size is a multiple of it.
    let block = unsafe { libc::aligned_alloc(HUGE_PAGE, size) }.cast::<u8>();
    if !block.is_null() {
        advise_huge_pages(block, size);
    }
    block
}

// SAFETY: blocks of the region are disjoint, aligned and known by their address. Any other block is the C library's,
// whose `realloc` and `free` are what `System` calls on Linux.
unsafe impl GlobalAlloc for Heap {
    #[inline(never)]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        match self.cut(layout) {
            Some(block) => block,
            None if layout.size() >= LARGE && layout.align() <= GRAIN => large_block(layout.size()),
            None => unsafe { System.alloc(layout) },
        }
    }

    #[inline(never)]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the block has that size.
        let cleared = self.cut(layout).inspect(|block| unsafe { block.write_bytes(0, layout.size()) });
        cleared.unwrap_or_else(|| unsafe { System.alloc_zeroed(layout) })
    }

    #[inline(never)]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        match self.offset_of(block) {
            Some(offset) => _ = self.resize(offset, layout.size(), 0),
            None => unsafe { System.dealloc(block, layout) },
        }
    }

    #[inline(never)]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        match self.offset_of(block) {
            Some(offset) if self.resize(offset, layout.size(), size) || size <= layout.size() => return block,
            // A large block keeps its huge pages as it grows.
            None if layout.size() >= LARGE || size < LARGE => return unsafe { System.realloc(block, layout, size) },
            _ => {}
        }
        // SAFETY: the caller vouches for the new size, and the two blocks are both live, so they are disjoint.
        unsafe {
            let moved = self.alloc(Layout::from_size_align_unchecked(size, layout.align()));
            if !moved.is_null() {
                moved.copy_from_nonoverlapping(block, layout.size());
                self.dealloc(block, layout);
            }
            moved
        }
    }
}
