//! An allocator with a few blocks in reserve, which serve small requests once the system refuses.
//!
//! They carry a call as far as its next [`check`], and pay for wording the error.
#![allow(unsafe_code)]

use super::{Allocated, SMALL};
use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::UnsafeCell;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

/// The reserve has many blocks of this size, and then a few of [`SMALL`].
const TINY: usize = 256;
const TINY_BLOCKS: usize = 4096;
const BLOCKS: usize = TINY_BLOCKS + 128;
const SIZE: usize = start_of(BLOCKS);

const fn start_of(block: usize) -> usize {
    match block.checked_sub(TINY_BLOCKS) {
        Some(larger) => TINY_BLOCKS * TINY + larger * SMALL,
        None => block * TINY,
    }
}

/// Until it is used this costs address space alone. Each block is aligned as it is.
#[repr(align(256))]
struct Reserve(UnsafeCell<[u8; SIZE]>);

// SAFETY: only the thread that sets a block's flag in `TAKEN` gets a pointer to that block.
unsafe impl Sync for Reserve {}

static RESERVE: Reserve = Reserve(UnsafeCell::new([0; SIZE]));
static TAKEN: [AtomicBool; BLOCKS] = [const { AtomicBool::new(false) }; BLOCKS];
static IN_USE: AtomicUsize = AtomicUsize::new(0);

/// Fails while the reserve is in use and the system still has nothing to give.
#[inline(always)]
pub fn check() -> Allocated {
    match IN_USE.load(Ordering::Relaxed) {
        0 => Ok(()),
        _ => super::ensure(SMALL + 1),
    }
}

#[cold]
fn take(layout: Layout) -> *mut u8 {
    let first = match layout.size() {
        _ if layout.align() > align_of::<Reserve>() => BLOCKS,
        ..=TINY => 0,
        size if size <= SMALL => TINY_BLOCKS,
        _ => BLOCKS,
    };
    let Some(block) = (first..BLOCKS).find(|&block| !TAKEN[block].swap(true, Ordering::Acquire))
    else {
        return std::ptr::null_mut();
    };
    IN_USE.fetch_add(1, Ordering::Relaxed);
    RESERVE.0.get().cast::<u8>().wrapping_add(start_of(block))
}

/// The flag of the block at `pointer`, if that is in the reserve.
#[inline(always)]
fn flag_of(pointer: *mut u8) -> Option<&'static AtomicBool> {
    let offset = pointer.addr().wrapping_sub(RESERVE.0.get().addr());
    if offset >= SIZE {
        return None;
    }
    TAKEN.get(match offset.checked_sub(start_of(TINY_BLOCKS)) {
        Some(beyond) => TINY_BLOCKS + beyond / SMALL,
        None => offset / TINY,
    })
}

pub struct WithReserve;

// SAFETY: a block comes from `System` or from the reserve, is as large and as aligned as was asked,
// and goes back to where it came from, which its address tells.
unsafe impl GlobalAlloc for WithReserve {
    #[inline(always)]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's contract is `System`'s.
        let block = unsafe { System.alloc(layout) };
        if block.is_null() { take(layout) } else { block }
    }

    #[inline(always)]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        let Some(taken) = flag_of(block) else {
            // SAFETY: a block outside the reserve is `System`'s.
            return unsafe { System.dealloc(block, layout) };
        };
        IN_USE.fetch_sub(1, Ordering::Relaxed);
        taken.store(false, Ordering::Release);
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's contract is `System`'s, and a block of the reserve holds `layout`.
        unsafe {
            let mut block = System.alloc_zeroed(layout);
            if block.is_null() {
                block = take(layout);
                if !block.is_null() {
                    block.write_bytes(0, layout.size());
                }
            }
            block
        }
    }

    unsafe fn realloc(&self, old: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: the caller vouches for `old` and for `size` with its alignment. A failed
        // `realloc` leaves `old` as it was, and two live blocks do not overlap.
        unsafe {
            if flag_of(old).is_none() {
                let new = System.realloc(old, layout, size);
                if !new.is_null() {
                    return new;
                }
            }
            let new = self.alloc(Layout::from_size_align_unchecked(size, layout.align()));
            if !new.is_null() {
                new.copy_from_nonoverlapping(old, size.min(layout.size()));
                self.dealloc(old, layout);
            }
            new
        }
    }
}
