//! Bytes that are written once, in order, and that may be more than fit in memory.

use std::io;
use std::ops::Range;

use super::scratch::{Page, Scratch};
use super::varint;
use crate::Result;
use crate::kernels::{accelerated, load};

/// The bytes of the longest varint.
const VARINT_LEN: usize = 10;

/// It holds about a page of its own, and leaves the rest to its [`Scratch`].
#[derive(Default)]
pub(crate) struct Spool {
    scratch: Scratch,
    pages: Vec<Page>,
    /// The bytes in `pages`.
    stored: u64,
    tail: Vec<u8>,
}

impl From<Vec<u8>> for Spool {
    fn from(tail: Vec<u8>) -> Spool {
        Spool { scratch: Scratch::default(), pages: Vec::new(), stored: 0, tail }
    }
}

/// The bytes that [`Spool::put_numbers`] takes for each of some numbers below `limit`.
fn bytes_below(limit: u32) -> usize {
    match limit {
        0..=1 => 0,
        2..=0x100 => 1,
        0x101..=0x1_0000 => 2,
        _ => 4,
    }
}

#[inline(always)]
fn narrow<const N: usize>(numbers: &[u32], bytes: &mut [u8], encode: impl Fn(u32) -> [u8; N]) {
    bytes.as_chunks_mut().0.iter_mut().zip(numbers).for_each(|(out, &it)| *out = encode(it));
}

impl Spool {
    pub fn new(scratch: &Scratch) -> Spool {
        Spool { scratch: scratch.clone(), pages: Vec::new(), stored: 0, tail: Vec::new() }
    }

    #[inline]
    pub fn len(&self) -> u64 {
        self.stored + self.tail.len() as u64
    }

    /// The last few bytes, to append to.
    #[inline(always)]
    pub fn tail(&mut self) -> &mut Vec<u8> {
        if self.tail.len() >= self.scratch.page_len() {
            self.store(self.tail.len() - self.tail.len() % self.scratch.page_len());
        }
        &mut self.tail
    }

    #[inline(always)]
    pub fn put(&mut self, number: impl Into<u64>) {
        varint::push(self.tail(), number.into());
    }

    /// Appends bytes after their length.
    #[inline]
    pub fn put_text(&mut self, text: &[u8]) {
        self.put(text.len() as u64);
        self.tail.extend_from_slice(text);
    }

    /// Appends numbers that are below `limit`, all of one width.
    pub fn put_numbers(&mut self, numbers: &[u32], limit: u32) {
        for numbers in numbers.chunks(self.scratch.page_len()) {
            let (tail, width) = (self.tail(), bytes_below(limit));
            let start = tail.len();
            tail.resize(start + numbers.len() * width, 0);
            let bytes = &mut tail[start..];
            accelerated!(|_| match width {
                1 => narrow(numbers, bytes, |number| [number as u8]),
                2 => narrow(numbers, bytes, |number| (number as u16).to_le_bytes()),
                _ => narrow(numbers, bytes, u32::to_le_bytes),
            });
        }
    }

    /// Appends numbers that each fit `width` bytes.
    pub fn put_wide(&mut self, numbers: &[u64], width: usize) {
        let tail = self.tail();
        let (start, len) = (tail.len(), numbers.len() * width);
        tail.resize(start + len + size_of::<u64>(), 0);
        // What is written beyond a number is overwritten by the next.
        for (index, number) in numbers.iter().enumerate() {
            tail[start + index * width..][..8].copy_from_slice(&number.to_le_bytes());
        }
        tail.truncate(start + len);
    }

    /// Leaves even its last bytes to the scratch. Nothing may be appended afterwards.
    #[must_use]
    pub fn sealed(mut self) -> Spool {
        self.store(self.tail.len());
        self.tail.shrink_to_fit();
        self.pages.shrink_to_fit();
        self
    }

    #[cold]
    fn store(&mut self, len: usize) {
        let Some(pages) = self.scratch.pages() else { return };
        self.pages.extend(self.tail[..len].chunks(pages.page_len).map(|page| pages.store(page)));
        self.stored += len as u64;
        self.tail.drain(..len);
        self.tail.shrink_to(8 * pages.page_len);
    }

    pub fn reader(&self) -> SpoolReader<'_> {
        self.reader_of(0..self.len())
    }

    pub fn reader_of(&self, unread: Range<u64>) -> SpoolReader<'_> {
        SpoolReader { spool: self, unread, buffer: Vec::new(), offset: 0 }
    }

    /// Appends to `buffer` the first of the `wanted` bytes, as far as the end of their page.
    fn copy_some(&self, wanted: &mut Range<u64>, buffer: &mut Vec<u8>) -> Result<()> {
        let part_of = |first: u64, len: usize| {
            (wanted.start - first) as usize..(wanted.end - first).min(len as u64) as usize
        };
        let before = buffer.len();
        match self.scratch.pages().filter(|_| wanted.start < self.stored) {
            None => buffer.extend_from_slice(&self.tail[part_of(self.stored, self.tail.len())]),
            Some(pages) => {
                let number = wanted.start / pages.page_len as u64;
                let first = number * pages.page_len as u64;
                let len = (self.stored - first).min(pages.page_len as u64) as usize;
                let part = part_of(first, len);
                buffer.reserve_exact(part.len());
                match &self.pages[number as usize] {
                    Page::Held(bytes) => buffer.extend_from_slice(&bytes[part]),
                    page if part.len() == len => {
                        buffer.resize(before + len, 0);
                        pages.fetch(page, &mut buffer[before..])?;
                    }
                    page => {
                        let mut bytes = vec![0; len];
                        pages.fetch(page, &mut bytes)?;
                        buffer.extend_from_slice(&bytes[part]);
                    }
                }
            }
        }
        wanted.start += (buffer.len() - before) as u64;
        Ok(())
    }
}

impl Drop for Spool {
    fn drop(&mut self) {
        if let Some(pages) = self.scratch.pages().filter(|_| !self.pages.is_empty()) {
            pages.release(std::mem::take(&mut self.pages));
        }
    }
}

/// Takes back what was put, in the same order. It holds a page at most, beyond what it is asked for.
pub(crate) struct SpoolReader<'a> {
    spool: &'a Spool,
    unread: Range<u64>,
    buffer: Vec<u8>,
    offset: usize,
}

impl SpoolReader<'_> {
    #[inline]
    pub fn is_done(&self) -> bool {
        self.offset == self.buffer.len() && self.unread.is_empty()
    }

    #[inline(always)]
    pub fn take(&mut self) -> Result<u64> {
        if self.buffer.len() - self.offset < VARINT_LEN {
            self.refill(VARINT_LEN)?;
        }
        varint::read(&self.buffer, &mut self.offset).ok_or_else(|| self.cut_short())
    }

    #[inline(always)]
    pub fn take_u32(&mut self) -> Result<u32> {
        Ok(self.take()? as u32)
    }

    /// The next few numbers.
    #[inline(always)]
    pub fn take_array<const N: usize>(&mut self) -> Result<[u32; N]> {
        // Most are small, and then no number waits for the length of the one before.
        let small = self.buffer[self.offset..].first_chunk::<N>();
        if let Some(bytes) = small.filter(|it| it.iter().fold(0, |all, byte| all | byte) < 0x80) {
            self.offset += N;
            return Ok(bytes.map(u32::from));
        }
        let mut numbers = [0; N];
        numbers.iter_mut().try_for_each(|it| self.take_u32().map(|number| *it = number))?;
        Ok(numbers)
    }

    /// Shows `visit` each of `count` numbers that were put with the same `width`.
    #[inline(always)]
    pub fn take_wide(
        &mut self,
        mut count: usize,
        width: usize,
        mut visit: impl FnMut(u64),
    ) -> Result<()> {
        let mask = u64::MAX >> (64 - 8 * width);
        while count > 0 {
            let mut ready = count;
            if self.buffer.len() - self.offset < count * width {
                ready = (self.refill(width)? / width).clamp(1, count);
            }
            let len = self.take_bytes(ready * width)?.len();
            let bytes = &self.buffer[self.offset - len..];
            (0..ready).for_each(|index| visit(load(bytes, index * width) & mask));
            count -= ready;
        }
        Ok(())
    }

    #[inline]
    pub fn take_text(&mut self) -> Result<&[u8]> {
        let len = self.take()?;
        self.take_bytes(len as usize)
    }

    #[inline]
    pub fn take_bytes(&mut self, len: usize) -> Result<&[u8]> {
        if self.buffer.len() - self.offset < len && self.refill(len)? < len {
            return Err(self.cut_short());
        }
        self.offset += len;
        Ok(&self.buffer[self.offset - len..self.offset])
    }

    /// Some of the bytes that are left, unless none is.
    pub fn take_some(&mut self) -> Result<Option<&[u8]>> {
        let len = self.refill(1)?;
        (len > 0).then(|| self.take_bytes(len)).transpose()
    }

    /// Appends `count` numbers that were put with the same `limit`.
    pub fn take_numbers(&mut self, count: usize, limit: u32, numbers: &mut Vec<u32>) -> Result<()> {
        let (width, end) = (bytes_below(limit), numbers.len() + count);
        if width == 0 {
            numbers.resize(end, 0);
        }
        while numbers.len() < end {
            let ready = (self.refill(width)? / width).clamp(1, end - numbers.len());
            let bytes = self.take_bytes(ready * width)?;
            accelerated!(|_| match width {
                1 => numbers.extend(bytes.iter().map(|&byte| u32::from(byte))),
                2 => numbers.extend(
                    bytes.as_chunks().0.iter().map(|&it| u32::from(u16::from_le_bytes(it)))
                ),
                _ => numbers.extend(bytes.as_chunks().0.iter().map(|&it| u32::from_le_bytes(it))),
            });
        }
        Ok(())
    }

    /// Buffers `len` bytes, if so many are left, and returns how many are buffered.
    #[cold]
    fn refill(&mut self, len: usize) -> Result<usize> {
        while self.buffer.len() - self.offset < len && !self.unread.is_empty() {
            self.buffer.drain(..std::mem::take(&mut self.offset));
            self.spool.copy_some(&mut self.unread, &mut self.buffer)?;
        }
        Ok(self.buffer.len() - self.offset)
    }

    #[cold]
    fn cut_short(&self) -> crate::Error {
        self.spool.scratch.error(io::ErrorKind::UnexpectedEof)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::super::tests::scratch;
    use super::*;

    proptest! {
        #![proptest_config(crate::seeded(64))]

        #[test]
        fn what_is_put_comes_back_from_memory_and_from_disk(
            records in prop::collection::vec((any::<u64>(), 0..200usize, 0..18u32), 1..20),
            memory in 0..2000u64,
            is_sealed: bool,
        ) {
            let numbers = |len: usize, bits: u32| {
                Vec::from_iter((0..len as u32).map(|n| n.wrapping_mul(0x9e37_79b9) % (1 << bits)))
            };
            let wide = |seed: u64, len: usize| {
                Vec::from_iter((1..=len as u64).map(|n| n.wrapping_mul(seed) >> (56 - len % 8 * 8)))
            };
            let scratch = scratch(memory);
            // The second round has the pages and slots that the first gave back.
            for _ in 0..2 {
                let (mut spool, mut starts) = (Spool::new(&scratch), Vec::new());
                for &(number, len, bits) in &records {
                    starts.push(spool.len());
                    spool.put(number >> bits);
                    spool.put_text(&vec![number as u8; len]);
                    spool.put_numbers(&numbers(len, bits), 1 << bits);
                    spool.put_wide(&wide(number, len), len % 8 + 1);
                }
                let spool = if is_sealed { spool.sealed() } else { spool };
                let skipped = records.len() / 3;
                let mut reader = spool.reader_of(starts[skipped]..spool.len());
                for &(number, len, bits) in &records[skipped..] {
                    prop_assert_eq!(reader.take().unwrap(), number >> bits);
                    prop_assert_eq!(reader.take_text().unwrap(), vec![number as u8; len]);
                    let mut back = Vec::new();
                    reader.take_numbers(len, 1 << bits, &mut back).unwrap();
                    prop_assert_eq!(back, numbers(len, bits));
                    let mut back = Vec::new();
                    reader.take_wide(len, len % 8 + 1, |it| back.push(it)).unwrap();
                    prop_assert_eq!(back, wide(number, len));
                }
                prop_assert!(reader.is_done() && reader.take().is_err());
            }
        }
    }

    #[test]
    fn a_page_that_could_not_be_written_is_an_error_and_never_other_bytes() {
        let scratch = Scratch::new(0, "the disk".into(), || Err(io::ErrorKind::StorageFull.into()));
        let mut spool = Spool::new(&scratch);
        spool.put(7u32);
        let error = spool.sealed().reader().take().unwrap_err();
        assert_eq!(error.to_string(), scratch.check().unwrap_err().to_string());
        assert!(error.to_string().starts_with("the disk"), "{error}");
    }
}
