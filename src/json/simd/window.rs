//! Reading a fixed number of items at an offset, with one comparison.
//!
//! `get(at..at + n)` must also ask whether the sum overflows, which was a tenth of the loader's work.

/// The `length` items from `at`, if there are so many.
#[inline(always)]
pub fn items_at<T>(text: &[T], at: usize, length: usize) -> Option<&[T]> {
    // SAFETY: `fits` has shown that the range is inside `text`.
    fits(text, at, length).then(|| unsafe { text.get_unchecked(at..at + length) })
}

#[inline(always)]
pub fn window<const N: usize, T>(text: &[T], at: usize) -> Option<&[T; N]> {
    items_at(text, at, N)?.first_chunk()
}

#[inline(always)]
pub fn window_mut<const N: usize>(text: &mut [u8], at: usize) -> Option<&mut [u8; N]> {
    // SAFETY: `fits` has shown that the range is inside `text`.
    (fits(text, at, N).then(|| unsafe { text.get_unchecked_mut(at..at + N) }))?.first_chunk_mut()
}

/// Whether `length` items from `at` lie in `text`. The bound does not depend on `at`, so a loop
/// works it out once.
#[inline(always)]
fn fits<T>(text: &[T], at: usize, length: usize) -> bool {
    match length.checked_sub(1) {
        Some(others) => at < text.len().saturating_sub(others),
        None => at <= text.len(),
    }
}

/// `N` items from `at`. Past the end of `text` they are zero, which stops every scan.
#[inline(always)]
pub fn with_window<const N: usize, P: Copy + Default, T>(
    text: &[P],
    at: usize,
    f: impl FnOnce(&[P; N]) -> T,
) -> T {
    let mut padded;
    f(match window(text, at) {
        Some(window) => window,
        None => {
            let rest = text.get(at..).unwrap_or_default();
            padded = [P::default(); N];
            padded[..rest.len()].copy_from_slice(rest);
            &padded
        }
    })
}

#[test]
fn a_window_is_the_librarys() {
    let text = [1, 2, 3];
    for (at, length) in [0, 1, 2, 3, 4, usize::MAX]
        .into_iter()
        .flat_map(|at| [0, 1, 3, 4, usize::MAX].map(|n| (at, n)))
    {
        let expected = text.get(at..).and_then(|rest| rest.get(..length));
        assert_eq!(items_at(&text, at, length), expected);
    }
}
