//! The parts of URLs as logs hold them: whole, without a scheme, or only a path.

use std::borrow::Cow;

/// The host in lower case, without credentials or port.
pub(crate) fn url_host(url: &str) -> Option<Cow<'_, str>> {
    let authority = split(url).0?;
    let address = authority.rsplit_once('@').map_or(authority, |(_, address)| address);
    let host = match address.find(']') {
        Some(close) if address.starts_with('[') => &address[..=close],
        _ => address.split_once(':').map_or(address, |(host, _)| host),
    };
    match host {
        "" => None,
        _ if host.chars().any(char::is_uppercase) => Some(host.to_lowercase().into()),
        _ => Some(host.into()),
    }
}

/// The path, without query or fragment. A host alone has the path `/`.
pub(crate) fn url_path(url: &str) -> Option<Cow<'_, str>> {
    match split(url) {
        (Some(_), "") => Some("/".into()),
        (None, "") => None,
        (_, path) => Some(path.into()),
    }
}

/// The first parameter of that name, decoded. The text may also be a query string alone.
pub(crate) fn url_param<'u>(url: &'u str, name: &str) -> Option<Cow<'u, str>> {
    let url = url.trim().split('#').next()?;
    let query = match url.split_once('?') {
        Some((_, query)) => query,
        None if url.split_once('=')?.0.contains('/') => return None,
        None => url,
    };
    form_urlencoded::parse(query.as_bytes()).find(|(key, _)| key == name).map(|(_, value)| value)
}

/// The authority and the path. Without `//`, a first part is an authority only if it looks like one.
fn split(url: &str) -> (Option<&str>, &str) {
    fn at_slash(text: &str) -> (&str, &str) {
        text.split_at(text.find('/').unwrap_or(text.len()))
    }

    let url = url.trim();
    let url = url.split_once(['?', '#']).map_or(url, |(before, _)| before);
    let (first, rest) = at_slash(url);
    match rest.strip_prefix("//") {
        Some(rest) if first.is_empty() || first.ends_with(':') => {
            let (authority, path) = at_slash(rest);
            (Some(authority), path)
        }
        _ if is_authority(first) => (Some(first), rest),
        _ => (None, url),
    }
}

fn is_authority(part: &str) -> bool {
    /// The endings of pages, none of which is a top-level domain.
    const PAGES: [&str; 7] = ["html", "htm", "php", "asp", "aspx", "jsp", "cgi"];
    let ending = part.trim_matches('.').rsplit_once('.').map(|(_, ending)| ending);
    let is_domain =
        ending.is_some_and(|it| !PAGES.iter().any(|page| page.eq_ignore_ascii_case(it)));
    is_domain && !part.contains(' ') || part.starts_with("localhost:")
}
