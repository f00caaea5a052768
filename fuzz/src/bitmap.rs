//! The target for the in-place view of a Roaring bitmap, with the `roaring` crate as its oracle.

use roaring::RoaringBitmap;

use crate::Target;
use crate::mutate::Mutator;

pub const BITMAP: Target =
    Target { seeds, mutate: Mutator::binary, run: stepdex::specimens::check_bitmap_view };

/// Each kind of container, under each kind of header.
fn seeds() -> Vec<Vec<u8>> {
    let array = RoaringBitmap::from([1, 70, 65_535, 65_536, u32::MAX]);
    let words = RoaringBitmap::from_iter((200_000..210_000).step_by(2));
    let runs = RoaringBitmap::from_iter((5..90).chain(200..300).chain(65_500..65_600));
    [&array | &runs, &array | &words | &runs, array, words, runs, RoaringBitmap::new()]
        .map(serialized)
        .into()
}

pub fn serialized(mut bitmap: RoaringBitmap) -> Vec<u8> {
    let mut bytes = Vec::new();
    bitmap.optimize();
    bitmap.serialize_into(&mut bytes).unwrap();
    bytes
}
