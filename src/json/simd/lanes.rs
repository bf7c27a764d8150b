//! A kernel's vectors with operators, so that an algorithm reads like its scalar twin.

use super::Kernel;
use std::ops::{Add, BitAnd, BitOr, Shl, Shr};

#[derive(Clone, Copy)]
pub struct Bytes<K: Kernel>(pub K, pub K::Vector);

/// A yes or a no for each lane.
#[derive(Clone, Copy)]
pub struct Mask<K: Kernel>(K, K::Flags);

impl<K: Kernel> Bytes<K> {
    #[inline(always)]
    pub fn is(self, byte: u8) -> Mask<K> {
        Mask(self.0, self.0.equal(self.1, self.0.splat(byte)))
    }

    #[inline(always)]
    pub fn is_at_most(self, byte: u8) -> Mask<K> {
        Mask(self.0, self.0.at_most(self.1, self.0.splat(byte)))
    }

    #[inline(always)]
    pub fn is_at_least(self, byte: u8) -> Mask<K> {
        Mask(self.0, self.0.at_most(self.0.splat(byte), self.1))
    }

    /// Moves `first` to the least signed byte, so that one comparison covers both ends.
    #[inline(always)]
    pub fn is_within(self, first: u8, last: u8) -> Mask<K> {
        (self + 0x80u8.wrapping_sub(first)).is_signed_below(0x81 + (last - first))
    }

    /// Outside ASCII.
    #[inline(always)]
    pub fn is_high(self) -> Mask<K> {
        self.is_signed_below(0)
    }

    /// A control character, or outside ASCII.
    #[inline(always)]
    pub fn is_control_or_high(self) -> Mask<K> {
        self.is_signed_below(0x20)
    }

    /// A byte of UTF-8 that is not the first of its character.
    #[inline(always)]
    pub fn is_continuation(self) -> Mask<K> {
        self.is_signed_below(0xc0)
    }

    #[inline(always)]
    fn is_signed_below(self, byte: u8) -> Mask<K> {
        Mask(self.0, self.0.less(self.1, self.0.splat(byte)))
    }

    #[inline(always)]
    pub fn store(self, out: &mut [u8]) {
        self.0.store(self.1, out);
    }
}

impl<K: Kernel> Mask<K> {
    #[inline(always)]
    pub fn unless(self, other: Self) -> Self {
        Self(self.0, self.0.without(self.1, other.1))
    }

    /// The lanes that follow these.
    #[inline(always)]
    pub fn following(self) -> Self {
        Self(self.0, self.0.following(self.1))
    }

    #[inline(always)]
    pub fn select(self, yes: Bytes<K>, no: Bytes<K>) -> Bytes<K> {
        Bytes(self.0, self.0.select(self.1, yes.1, no.1))
    }

    #[inline(always)]
    pub fn bits(self) -> u64 {
        self.0.bits(self.1)
    }
}

macro_rules! operators {
    ($($type:ident $trait:ident $method:ident($other:ident: $with:ty) $operation:ident($k:ident => $operand:expr);)*) => {$(
        impl<K: Kernel> $trait<$with> for $type<K> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, $other: $with) -> Self {
                let $k = self.0;
                Self($k, $k.$operation(self.1, $operand))
            }
        }
    )*};
}

operators! {
    Mask BitAnd bitand(other: Self) both(k => other.1);
    Mask BitOr bitor(other: Self) either(k => other.1);
    Bytes BitOr bitor(other: Self) or(k => other.1);
    Bytes BitOr bitor(byte: u8) or(k => k.splat(byte));
    Bytes BitAnd bitand(byte: u8) and(k => k.splat(byte));
    Bytes Add add(byte: u8) add(k => k.splat(byte));
    Bytes Shl shl(bits: u8) shift_left(k => bits);
    Bytes Shr shr(bits: u8) shift_right(k => bits);
}
