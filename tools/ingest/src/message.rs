//! Pieces of messages. Text from the input is cut short and escaped, so it cannot drive a terminal.

use std::fmt::Write;

const MAX_SHOWN_CHARS: usize = 60;
const MAX_LISTED: usize = 30;

/// `text` in double quotes.
pub(crate) fn quoted(text: &str) -> String {
    match text.char_indices().nth(MAX_SHOWN_CHARS) {
        Some((end, _)) => format!("{:?}…", &text[..end]),
        None => format!("{text:?}"),
    }
}

/// `text` with its control characters spelled out.
pub(crate) fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        if c.is_control() { shown.extend(c.escape_default()) } else { shown.push(c) }
    }
    shown
}

/// The first of `names`, quoted, with commas between them.
pub(crate) fn listed(names: &[&str]) -> String {
    let shown: Vec<String> = names.iter().take(MAX_LISTED).map(|name| quoted(name)).collect();
    let mut list = shown.join(", ");
    if names.len() > MAX_LISTED {
        let _ = write!(list, " and {} more", names.len() - MAX_LISTED);
    }
    list
}

/// `1 row` or `2 rows`.
pub(crate) fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
