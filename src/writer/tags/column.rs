//! Turns the values of one tag and shard into a column.

use super::loader::Loader;
use super::seats::Seats;
use super::spool::{Record, Stream};
use crate::format::table::EncodedTag;
use crate::kernels::Bits;
use crate::writer::buffer::{Texts, ranks};
use crate::writer::draft::Draft;
use crate::writer::rows::untag;
use crate::{Error, IdKind, Result};

/// Bytes of a value that an error shows.
const SHOWN_BYTES: usize = 80;

/// One thread's means to encode a shard's tags.
pub(super) struct TagEncoder<'a> {
    loader: &'a Loader,
    draft: &'a Draft,
    owners: &'a Stream,
    seats: &'a Seats,
    /// The code of each seat's value. It is never cleared, so that a rare tag costs little.
    codes: Vec<u32>,
}

impl<'a> TagEncoder<'a> {
    pub fn new(loader: &'a Loader, draft: &'a Draft, owners: &'a Stream, seats: &'a Seats) -> Self {
        let codes = vec![0; seats.users.len() + seats.device_users.len()];
        TagEncoder { loader, draft, owners, seats, codes }
    }

    pub fn encode(&mut self, tag: &str, stream: &Stream) -> Result<EncodedTag> {
        let (mut texts, mut filled) = (Texts::default(), Bits::none(self.codes.len()));
        let mut reader = self.loader.spool.reader(stream);
        while let Some(records) = reader.next(self.draft)? {
            for (record, code) in records.iter().zip(texts.intern(records.iter().map(|it| it.text)))
            {
                let seat = self.seats.of_owner[record.owner];
                if filled.contains(seat) && self.codes[seat] != code {
                    return Err(self.conflict(tag, stream, *record)?);
                }
                filled.insert(seat);
                self.codes[seat] = code;
            }
        }
        texts.seal();

        let first_device = self.seats.users.len();
        for seat in Vec::from_iter(filled.iter_in(first_device..self.codes.len())) {
            let user = self.seats.device_users[seat - first_device] as usize;
            if !filled.contains(user) {
                filled.insert(user);
                self.codes[user] = self.codes[seat];
            }
            filled.remove(seat);
        }
        let (users, mut values): (Vec<u32>, Vec<u32>) =
            filled.iter().map(|seat| (self.seats.users[seat], self.codes[seat])).unzip();

        // The value of a device that lost to another may be nobody's.
        let mut used = Bits::none(texts.len());
        values.iter().for_each(|&code| used.insert(code as usize));
        let mut order = texts.in_key_order();
        order.sort_by_key(|&code| !used.contains(code as usize));
        let key_of = ranks(&order);
        values.iter_mut().for_each(|code| *code = key_of[*code as usize]);
        let keys: Vec<&str> = order[..used.count()].iter().map(|&code| texts.get(code)).collect();
        Ok(EncodedTag::new(tag, &keys, &users, &values))
    }

    /// The error for a value that differs from an earlier one in its seat.
    #[cold]
    fn conflict(&self, tag: &str, stream: &Stream, later: Record<'_>) -> Result<Error> {
        let seat = |record: &Record<'_>| self.seats.of_owner[record.owner];
        let (place, earlier) = self.find(stream, |record| seat(record) == seat(&later))?;
        let mut positions = 0..;
        let (_, id) = self.find(self.owners, |_| positions.next() == Some(later.owner))?;
        let (noun, id) = match untag(&id) {
            (IdKind::User, id) => ("user", id),
            (IdKind::Device, id) => ("device", id),
        };
        let [id, here, there] =
            [id, later.text, &earlier].map(|text| &text[..text.floor_char_boundary(SHOWN_BYTES)]);
        Ok(Error::Input(format!(
            "{}: the {noun} {id:?} has {here:?} for the tag {tag:?}, but {there:?} at {}; keep one",
            self.loader.describe(later.place),
            self.loader.describe(place),
        )))
    }

    /// The place and text of a record that is known to be there.
    fn find(
        &self,
        stream: &Stream,
        mut is_wanted: impl FnMut(&Record<'_>) -> bool,
    ) -> Result<(u64, String)> {
        let mut reader = self.loader.spool.reader(stream);
        loop {
            let records = reader.next(self.draft)?.expect("the record was read before");
            if let Some(record) = records.into_iter().find(&mut is_wanted) {
                return Ok((record.place, record.text.to_owned()));
            }
        }
    }
}
