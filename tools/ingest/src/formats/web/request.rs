//! The request line, and the escapes that servers write in it and in headers.

use std::borrow::Cow;

use memchr::{memchr, memchr2};

/// The method, the URL and the protocol.
pub(super) fn split_request(request: &str) -> Option<(&str, &str, &str)> {
    let (method, rest) = request.split_once(' ')?;
    let versioned = rest.rsplit_once(' ').filter(|(_, protocol)| protocol.starts_with("HTTP/"));
    let (url, protocol) = versioned.unwrap_or((rest, ""));
    method
        .bytes()
        .all(|byte| byte.is_ascii_uppercase() || byte == b'-')
        .then_some((method, url, protocol))
}

pub(super) fn path(url: &str) -> &str {
    let url = url.split(['?', '#']).next().unwrap_or(url);
    match (!url.starts_with('/')).then(|| url.split_once("://")).flatten() {
        Some((_, rest)) => rest.find('/').map_or("/", |at| &rest[at..]),
        None => url,
    }
}

/// The quoted text at the start, and what follows it.
pub(super) fn split_quoted(text: &str) -> Option<(&str, &str)> {
    let text = text.strip_prefix('"')?;
    let mut at = 0;
    loop {
        at += memchr2(b'"', b'\\', text.as_bytes().get(at..)?)?;
        if text.as_bytes()[at] == b'"' {
            return Some((&text[..at], text[at + 1..].trim_start()));
        }
        at += 2;
    }
}

/// Undoes `\"`, `\\` and `\xHH`, unless the result would not be UTF-8.
pub(super) fn unescape(text: &str) -> Cow<'_, str> {
    if memchr(b'\\', text.as_bytes()).is_none() {
        return text.into();
    }
    let hex = |digit: u8| char::from(digit).to_digit(16);
    let (mut bytes, mut rest) = (Vec::with_capacity(text.len()), text.as_bytes());
    loop {
        let (byte, len) = match *rest {
            [] => return String::from_utf8(bytes).map_or(text.into(), Cow::Owned),
            [b'\\', byte @ (b'"' | b'\\'), ..] => (byte, 2),
            [b'\\', b'x', high, low, ..] => match hex(high).zip(hex(low)) {
                Some((high, low)) => ((high << 4 | low) as u8, 4),
                None => (b'\\', 1),
            },
            [byte, ..] => (byte, 1),
        };
        bytes.push(byte);
        rest = &rest[len..];
    }
}
