//! Every limit of the library, each with its reason.

/// Steps in a funnel: the steps that an event matches are the bits of one word.
pub const MAX_STEPS: usize = 64;

/// Columns in an index: wide logs have hundreds, and many more means that ids are used as names.
pub const MAX_COLUMNS: usize = 10_000;

/// Bytes in one value or id: a stack trace fits, a file upload does not.
pub const MAX_VALUE_BYTES: usize = 1 << 20;

/// Rows in a segment: Roaring bitmaps hold 32-bit numbers, and the row count must be one too.
pub const MAX_SEGMENT_ROWS: usize = u32::MAX as usize;
