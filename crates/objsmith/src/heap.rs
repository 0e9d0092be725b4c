//! The command's allocator on Linux. The library leaves that choice to its caller.
//!
//! A run lasts a few milliseconds, and the first touch of each 4 KiB page is a large part of them. So the first
//! allocations are cut from a region of huge pages, and large blocks get huge pages of their own. All else is `malloc`.

#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::UnsafeCell;
use std::mem::MaybeUninit;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use std::sync::atomic::{AtomicU32, AtomicUsize};

const HUGE_PAGE: usize = 2 << 20;
/// Few of its blocks are used again, so this bounds what the region wastes.
const REGION: usize = 2 * HUGE_PAGE;
/// A block of this size or more gets huge pages of its own.
const LARGE: usize = HUGE_PAGE / 2;
/// The unit in which the gap is counted. A block of less is not worth a look at it.
const GRAIN: usize = 1024;

pub struct Heap {
    /// Holds the region wherever the huge pages' boundaries fall.
    room: UnsafeCell<MaybeUninit<[u8; REGION + HUGE_PAGE]>>,
    used: AtomicUsize,
    /// The largest stretch below `used` that is free again: its start and its end in grains, 16 bits each. With it,
    /// most runs need only one huge page.
    gap: AtomicU32,
}

// SAFETY: `used` and `gap` hand each byte of `room` to one owner at a time.
unsafe impl Sync for Heap {}

impl Heap {
    pub const fn new() -> Self {
        Heap { room: UnsafeCell::new(MaybeUninit::uninit()), used: AtomicUsize::new(0), gap: AtomicU32::new(0) }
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
        } else if let Some(offset) = self.cut_from_gap(layout) {
            return Some(self.region().wrapping_add(offset));
        }
        let used = self.used.fetch_update(AcqRel, Acquire, end).ok()?;
        if used == 0 {
            // Before the first touch. Where the system has no huge pages, the region is ordinary memory.
            advise_huge_pages(self.region(), REGION);
            return_large_blocks();
        }
        Some(self.region().wrapping_add(start(used)))
    }

    fn cut_from_gap(&self, layout: Layout) -> Option<usize> {
        if layout.size() < GRAIN || layout.align() > GRAIN {
            return None;
        }
        let grains = layout.size().div_ceil(GRAIN) as u32;
        let gap =
            self.gap.fetch_update(AcqRel, Acquire, |gap| (grains_in(gap) >= grains).then_some(gap + grains)).ok()?;
        Some(usize::from(gap as u16) * GRAIN)
    }

    fn release(&self, offset: usize, size: usize) {
        if !self.resize(offset, size, 0) && size >= 2 * GRAIN {
            let freed = (offset.div_ceil(GRAIN) | ((offset + size) / GRAIN) << 16) as u32;
            _ = self.gap.fetch_update(AcqRel, Acquire, |gap| (grains_in(freed) > grains_in(gap)).then_some(freed));
        }
    }

    /// Moves the end of the block at `offset`, if it is the latest and there is room.
    fn resize(&self, offset: usize, old_size: usize, size: usize) -> bool {
        size <= REGION - offset && self.used.compare_exchange(offset + old_size, offset + size, AcqRel, Relaxed).is_ok()
    }
}

fn grains_in(gap: u32) -> u32 {
    (gap >> 16) - (gap & 0xffff)
}

fn advise_huge_pages(start: *mut u8, size: usize) {
    // SAFETY: the advice changes no content, and a refusal leaves ordinary pages.
    unsafe { libc::madvise(start.cast(), size, libc::MADV_HUGEPAGE) };
}

/// Gives the system the room of a list that has outgrown the region. A short run has none, and makes no call.
///
/// # Safety
/// The caller owns the block, and needs its content no more.
unsafe fn return_pages(block: *mut u8, size: usize) {
    /// A multiple of every page size that Linux has on the hosts in use.
    const PAGE: usize = 64 << 10;
    let (start, end) = (block.addr().next_multiple_of(PAGE), (block.addr() + size) / PAGE * PAGE);
    if start < end {
        // SAFETY: the pages lie within the block, and come back as zeros if they are used again.
        unsafe { libc::madvise(block.with_addr(start).cast(), end - start, libc::MADV_DONTNEED) };
    }
}

/// Left to itself, glibc raises its threshold for mapping a block whenever one is freed. Later large blocks then stay
/// with the process, and its peak is the sum of the phases.
fn return_large_blocks() {
    // SAFETY: the settings affect only where later blocks come from.
    #[cfg(target_env = "gnu")]
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, LARGE as i32);
        libc::mallopt(libc::M_TRIM_THRESHOLD, REGION as i32);
    }
}

/// A block that `realloc` and `free` take, with huge pages wherever it fills at least half of one.
fn large_block(size: usize) -> *mut u8 {
    // SAFETY: the alignment is a power of two, and the size is a multiple of it.
    let block = unsafe { libc::aligned_alloc(HUGE_PAGE, size.next_multiple_of(HUGE_PAGE)) }.cast::<u8>();
    if !block.is_null() {
        advise_huge_pages(block, (size + LARGE) / HUGE_PAGE * HUGE_PAGE);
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
            None if layout.size() >= LARGE && layout.align() <= HUGE_PAGE => large_block(layout.size()),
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
            Some(offset) => self.release(offset, layout.size()),
            None => unsafe { System.dealloc(block, layout) },
        }
    }

    #[inline(never)]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // A block that grows gets no huge pages of its own, since half of it may never be used.
        let Some(offset) = self.offset_of(block) else { return unsafe { System.realloc(block, layout, size) } };
        if self.resize(offset, layout.size(), size) || size <= layout.size() {
            return block;
        }
        // SAFETY: the caller vouches for the new size, and the two blocks are both live, so they are disjoint.
        unsafe {
            let larger = Layout::from_size_align_unchecked(size, layout.align());
            let moved = self.cut(larger).unwrap_or_else(|| System.alloc(larger));
            if !moved.is_null() {
                moved.copy_from_nonoverlapping(block, layout.size());
                if self.offset_of(moved).is_none() {
                    return_pages(block, layout.size());
                }
                self.release(offset, layout.size());
            }
            moved
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blocks_keep_their_content_as_others_come_grow_and_go() {
        static HEAP: Heap = Heap::new();
        let churn = |seed: u64| {
            let (mut rng, mut live) = (fastrand::Rng::with_seed(seed), Vec::new());
            let size = |rng: &mut fastrand::Rng| 1 + (rng.usize(..3 * LARGE) >> rng.u32(..20));
            for mark in (1..=u8::MAX).cycle().take(1500) {
                let layout = Layout::from_size_align(size(&mut rng), 1 << rng.u32(..7)).unwrap();
                // SAFETY: each block is used within its layout, and freed once.
                unsafe {
                    let block = if mark % 2 == 0 { HEAP.alloc_zeroed(layout) } else { HEAP.alloc(layout) };
                    assert!(block.addr() % layout.align() == 0 && (mark % 2 != 0 || holds(block, layout.size(), 0)));
                    block.write_bytes(mark, layout.size());
                    live.push((block, layout, mark));
                    if rng.u8(..3) != 0 {
                        let (block, layout, mark) =
                            live.swap_remove(rng.usize(live.len().saturating_sub(3)..live.len()));
                        let resized = Layout::from_size_align(size(&mut rng), layout.align()).unwrap();
                        let block = HEAP.realloc(block, layout, resized.size());
                        assert!(
                            block.addr() % layout.align() == 0 && holds(block, layout.size().min(resized.size()), mark)
                        );
                        block.write_bytes(0xff, resized.size());
                        HEAP.dealloc(block, resized);
                    }
                }
            }
            assert!(live.iter().all(|&(block, layout, mark)| unsafe { holds(block, layout.size(), mark) }));
        };
        std::thread::scope(|scope| (0..2).for_each(|seed| _ = scope.spawn(move || churn(seed))));
    }

    unsafe fn holds(block: *mut u8, size: usize, mark: u8) -> bool {
        unsafe { std::slice::from_raw_parts(block, size) == vec![mark; size] }
    }
}
