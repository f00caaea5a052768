//! Keeping text from a log from driving the terminal.

use std::io::{self, Write};

/// `text` with escapes for control characters, and for those that reorder or break a line.
pub fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        if c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}') {
            shown.extend(c.escape_default());
        } else {
            shown.push(c);
        }
    }
    shown
}

/// Passes on UTF-8 with every control character but the line feed escaped as JSON would.
pub struct Screened<W> {
    inner: W,
    /// Whether the last byte, not yet passed on, might begin a two-byte control character.
    holds_lead: bool,
}

impl<W> Screened<W> {
    pub fn new(inner: W) -> Screened<W> {
        Screened { inner, holds_lead: false }
    }
}

impl<W: Write> Write for Screened<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        const LEAD: u8 = 0xc2;

        let mut shown = Vec::with_capacity(bytes.len());
        for &byte in bytes {
            match (std::mem::replace(&mut self.holds_lead, byte == LEAD), byte) {
                (_, LEAD) => {}
                (false, b'\n') => shown.push(byte),
                (true, 0x80..=0x9f) | (_, 0..0x20 | 0x7f) => write!(shown, "\\u{byte:04x}")?,
                (true, _) => shown.extend([LEAD, byte]),
                (false, _) => shown.push(byte),
            }
        }
        self.inner.write_all(&shown).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.inner.flush()
    }
}

#[test]
fn controls_are_escaped_even_when_split_between_writes() {
    let mut screen = Screened::new(Vec::new());
    for byte in "£1\u{1b}[2J\u{9b}\r茶\n".bytes() {
        screen.write_all(&[byte]).unwrap();
    }
    assert_eq!(String::from_utf8(screen.inner).unwrap(), "£1\\u001b[2J\\u009b\\u000d茶\n");
}
