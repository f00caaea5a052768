//! A set of users, in a type of this crate's own, so that `roaring`'s version is no part of the API.

use std::ops::{BitAnd, BitOr, BitXor, Sub};

use roaring::RoaringBitmap;

/// Some users of one shard, by their numbers there. It comes from
/// [`Index::key_bitmap`](crate::Index::key_bitmap).
///
/// Combine those of one shard and snapshot with `&`, `|`, `^` and `-`, by value or by reference.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct UserBitmap(pub(crate) RoaringBitmap);

impl UserBitmap {
    /// How many users it has.
    pub fn len(&self) -> u64 {
        self.0.len()
    }

    /// Whether it has none.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether it has the user with this number.
    pub fn contains(&self, number: u32) -> bool {
        self.0.contains(number)
    }

    /// The users' numbers, rising.
    pub fn iter(&self) -> impl Iterator<Item = u32> {
        self.0.iter()
    }

    /// The numbers in Roaring's portable format, which every Roaring library reads.
    pub fn to_roaring_bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(self.0.serialized_size());
        self.0.serialize_into(&mut bytes).expect("a Vec takes every write");
        bytes
    }
}

impl FromIterator<u32> for UserBitmap {
    fn from_iter<I: IntoIterator<Item = u32>>(numbers: I) -> UserBitmap {
        UserBitmap(numbers.into_iter().collect())
    }
}

macro_rules! operators {
    ($($operator:ident::$method:ident),+) => {$(
        impl $operator for UserBitmap {
            type Output = UserBitmap;

            fn $method(self, other: UserBitmap) -> UserBitmap {
                UserBitmap(self.0.$method(other.0))
            }
        }

        impl $operator for &UserBitmap {
            type Output = UserBitmap;

            fn $method(self, other: &UserBitmap) -> UserBitmap {
                UserBitmap((&self.0).$method(&other.0))
            }
        }
    )+};
}

operators!(BitAnd::bitand, BitOr::bitor, BitXor::bitxor, Sub::sub);
