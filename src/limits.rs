//! Every limit of the library, each with its reason.

/// Steps in a funnel: the steps that an event matches are the bits of one word.
pub const MAX_STEPS: usize = 64;

/// Columns in an index: wide logs have hundreds, and many more means that ids are used as names.
pub const MAX_COLUMNS: usize = 10_000;

/// Bytes in one value, stored or computed, or id: a stack trace fits, a file upload does not.
pub const MAX_VALUE_BYTES: usize = 1 << 20;

/// Rows in a segment: Roaring bitmaps hold 32-bit numbers, and the row count must be one too.
pub const MAX_SEGMENT_ROWS: usize = u32::MAX as usize;

/// Bytes in an expression: a list of tens of thousands of ids fits.
pub const MAX_EXPRESSION_BYTES: usize = 1 << 20;

/// Nested brackets, calls, `case`s and `not`s in an expression, which is parsed and evaluated by
/// recursion.
pub const MAX_EXPRESSION_DEPTH: usize = 64;

/// Characters between two `%` of a `like` pattern, if one is `_`: they are the bits of one number.
pub const MAX_LIKE_PIECE: usize = u128::BITS as usize;

/// Bytes in a regular expression: a list of every known crawler fits.
pub const MAX_REGEX_BYTES: usize = 32 << 10;

/// Bytes that a regular expression may compile to: `\w{64}` fits, at about 50 KiB for each `\w`.
pub const MAX_COMPILED_REGEX_BYTES: usize = 4 << 20;

/// Different regular expressions in a query: each takes up to some milliseconds to compile.
pub const MAX_REGEXES: usize = 256;

/// Different values that a query computes: each has a place in every chunk of rows.
pub const MAX_COMPUTED_VALUES: usize = 4096;

/// Digits of a number in arithmetic, without an exponent: multiplying takes quadratic time.
pub const MAX_NUMBER_DIGITS: usize = 4096;

/// Exclusions in a funnel: those that an event matches are the bits of one word.
pub const MAX_EXCLUSIONS: usize = 64;

/// Keys in one `by`, `hold` or `with`, and columns in a `sum`: each is read for every row.
pub const MAX_KEYS: usize = 256;

/// Periods of retention: ten years of days fit, and every cohort holds a count for each.
pub const MAX_PERIODS: usize = 4_000;

/// Periods of a trend, and of its `rolling`: eleven years of hours fit.
pub const MAX_TREND_PERIODS: usize = 100_000;

/// Aggregates in one field's measures: each may need its own pass over the rows.
pub const MAX_AGGREGATES: usize = 256;

/// Events in a path besides its start or end: every prefix is reported, so results grow with the
/// square of this.
pub const MAX_PATH_DEPTH: usize = 64;

/// Findings of one cause that `explain` reports: each is tested again among the users of all others.
pub const MAX_FINDINGS: usize = 20;

/// Shards in an index: a billion users make shards of thousands, and each needs its own files.
pub const MAX_SHARDS: usize = 1 << 16;

/// Bytes in the name of a batch or a column: every manifest repeats them.
pub const MAX_NAME_BYTES: usize = 4096;

/// Tags in a snapshot: the manifest names each, and many more means that ids are used as names.
pub const MAX_TAGS: usize = 10_000;

/// Bytes in a file of definitions: every manifest repeats it.
pub const MAX_DEFINITIONS_BYTES: usize = 1 << 20;

/// Definitions of one kind, such as columns: an event is tested against each name in turn.
pub const MAX_DEFINITIONS: usize = 1_000;

/// Defined columns, or audiences, that each use the next, which are written out by recursion.
pub const MAX_DEFINITION_DEPTH: usize = 16;

/// Events and choices in a pattern, with its counted repeats written out: each takes a bit for every
/// event that is searched.
pub const MAX_PATTERN_SIZE: usize = 4096;

/// Labels in a pattern: every match notes where each of them fell.
pub const MAX_LABELS: usize = 64;

/// Live states of a pattern that compares events, for each event that its search has passed: their
/// number can grow with the square of a user's events, or faster.
pub const MAX_LIVE_STATES: usize = 1 << 10;

/// States that such a search may try for one user besides those: the more there are, the later
/// a refusal comes.
pub const MAX_SPARE_STATES: usize = 1 << 24;
