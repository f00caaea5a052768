//! The fields before the time: who asked, through which proxy, and of which site.
//!
//! The standard formats have `address ident user`. Servers often put their site's name, or the
//! header `X-Forwarded-For`, beside the address.

use std::net::{IpAddr, SocketAddr};

use foldhash::HashSet;
use memchr::memchr2_iter;

#[derive(Default)]
pub(super) struct Client<'a> {
    pub address: &'a str,
    pub proxy: &'a str,
    pub site: &'a str,
    pub ident: &'a str,
    pub user: &'a str,
}

impl<'a> Client<'a> {
    /// With `starts_with_site`, the first of several fields is the site even if it is an address.
    pub fn parse(text: &'a str, starts_with_site: bool) -> Option<Client<'a>> {
        let (first, mut rest) = split_field(without_prefix(text))?;
        let mut client = Client::default();
        let mut has_several = false;
        while let Some((field, after)) = split_field(rest).filter(|&(it, rest)| is_host(it, rest)) {
            if !std::mem::replace(&mut has_several, true) {
                let has_port = first.parse::<SocketAddr>().is_ok();
                if has_port || is_name(first) || (starts_with_site && !first.contains(',')) {
                    client.site = first;
                } else {
                    client.add(first);
                }
            }
            client.add(field);
            rest = after;
        }
        if !has_several {
            client.address = first_address(first).or((!first.contains(',')).then_some(first))?;
        }
        (client.ident, client.user) = rest.split_once(' ')?;
        // An address where the ident or the user's name should be follows a prefix of another kind.
        let is_misplaced = |field| first_address(field).is_some() && is_name(client.address);
        (!rest.rsplit(' ').skip(2).any(is_misplaced)).then_some(client)
    }

    /// Takes `origin` for the client, if the address so far is that of a proxy on the site's network.
    pub fn forward(&mut self, origin: &'a str) {
        if is_private(self.address) && self.proxy.is_empty() && origin != self.address {
            self.proxy = std::mem::replace(&mut self.address, origin);
        }
    }

    /// Of two addresses the first is the client's, unless only the second is a public one.
    fn add(&mut self, field: &'a str) {
        match first_address(field) {
            Some(address) if self.address.is_empty() => self.address = address,
            Some(address) if is_private(self.address) && !is_private(address) => {
                self.proxy = std::mem::replace(&mut self.address, address);
            }
            Some(address) => self.proxy = address,
            None if !is_name(field) => {}
            None if self.site.is_empty() && !self.address.is_empty() => self.site = field,
            // The server looked up the client's name.
            None if self.address.is_empty() => self.address = field,
            None => self.proxy = field,
        }
    }
}

/// Whether the first field of these clients is the site.
///
/// A site is known by a few names, and most clients by an address. So the first field is the site
/// if it has names at least as often as it has distinct addresses.
pub(super) fn start_with_sites<'a>(clients: impl Iterator<Item = &'a str>) -> bool {
    let (names, others): (Vec<&str>, Vec<&str>) = (clients.map(without_prefix))
        .filter_map(split_field)
        .filter(|(_, rest)| split_field(rest).is_some_and(|(field, rest)| is_host(field, rest)))
        .map(|(first, _)| first)
        .partition(|first| is_name(first));
    !names.is_empty() && names.len() >= HashSet::from_iter(others).len()
}

/// `text` without what Docker Compose, syslog, Kubernetes or grep puts before each line.
fn without_prefix(text: &str) -> &str {
    let prefixed = memchr2_iter(b' ', b':', text.as_bytes()).find_map(|at| {
        let (prefix, rest) = text.split_at(at);
        let ends = [" | ", ": ", " stdout F ", " stderr F "];
        ends.iter().find_map(|end| rest.strip_prefix(end)).map(|rest| (prefix, rest))
    });
    // A user's name may look like the end of a prefix, and so do the addresses `::` and `unix:`.
    let is_prefix = |it: &str| !(it.contains(" - ") || it.ends_with(':') || it.ends_with("unix"));
    prefixed.filter(|it| is_prefix(it.0)).map_or_else(|| without_file(text), |it| it.1)
}

/// grep joins a file's name, and maybe a line's number, to the address with colons.
fn without_file(text: &str) -> &str {
    let first = &text[..text.find(' ').unwrap_or(0)];
    let mut rests = first.match_indices(':').map(|(at, _)| at + 1).take(2).peekable();
    if rests.peek().is_none() || first_address(first).is_some() {
        return text;
    }
    rests.find(|&at| first_address(&first[at..]).is_some()).map_or(text, |at| &text[at..])
}

/// The first field and the rest. A list such as `9.9.9.9, 10.0.0.1` is one field.
fn split_field(text: &str) -> Option<(&str, &str)> {
    let (end, _) = text.match_indices(' ').find(|&(at, _)| !text[..at].ends_with(','))?;
    Some((text[..end].trim_matches(['"', '(', ')']), &text[end + 1..]))
}

/// Whether `field` comes before the ident. A user's name may have spaces, so counting is not enough.
fn is_host(field: &str, rest: &str) -> bool {
    rest.split_once(' ').is_some_and(|(next, _)| {
        next == "-" || first_address(field).is_some() || first_address(next).is_some()
    })
}

fn is_name(field: &str) -> bool {
    !matches!(field, "" | "-" | "unknown") && first_address(field).is_none()
}

/// The first address in a list, without its port. Proxies write `unknown` for one that they hide.
pub(super) fn first_address(list: &str) -> Option<&str> {
    // IIS writes a space as `+`.
    list.split(',').map(|item| item.trim().trim_start_matches('+')).find_map(|item| {
        if item.parse::<IpAddr>().is_ok() {
            return Some(item);
        }
        let (address, _port) = item.parse::<SocketAddr>().ok().and(item.rsplit_once(':'))?;
        Some(address.trim_matches(['[', ']']))
    })
}

pub(super) fn is_private(address: &str) -> bool {
    match address.parse::<IpAddr>().map(|address| address.to_canonical()) {
        Ok(IpAddr::V4(address)) => {
            // Clouds put their load balancers in the shared range, 100.64.0.0/10.
            let is_shared = matches!(address.octets(), [100, 64..128, ..]);
            address.is_private() || address.is_loopback() || address.is_link_local() || is_shared
        }
        Ok(IpAddr::V6(address)) => {
            address.is_loopback() || address.is_unique_local() || address.is_unicast_link_local()
        }
        Err(_) => false,
    }
}
