//! Who may ask: the rules for addresses, hosts, origins and the token.

use std::net::IpAddr;
use std::{env, fs};

use axum::http::header::{AUTHORIZATION, HOST, ORIGIN};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderValue, StatusCode};
use stepdex::Error;
use subtle::ConstantTimeEq;

use crate::Options;
use crate::failure::{Failure, Result};
use crate::limits::MIN_TOKEN_LEN;

const TOKEN_VARIABLE: &str = "STEPDEX_TOKEN";

pub struct Access {
    address: IpAddr,
    hosts: Vec<String>,
    token: Option<String>,
}

impl Access {
    /// Fails if the options would open the index to a network without a token.
    pub fn new(options: &Options) -> stepdex::Result<Access> {
        Access::with_token(options, read_token(options)?)
    }

    fn with_token(options: &Options, token: Option<String>) -> stepdex::Result<Access> {
        let address = options.listen.ip().to_canonical();
        if token.is_none() && !address.is_loopback() {
            return Err(Error::Query(format!(
                "other machines can reach {}, so it needs a token; set {TOKEN_VARIABLE} or pass \
                 --token-file",
                options.listen
            )));
        }
        let is_sound = |token: &str| {
            token.len() >= MIN_TOKEN_LEN && token.bytes().all(|byte| byte.is_ascii_graphic())
        };
        if !token.as_deref().is_none_or(is_sound) {
            return Err(Error::Query(format!(
                "a token needs {MIN_TOKEN_LEN} or more ASCII characters and no spaces; make one \
                 with `openssl rand -hex 24`"
            )));
        }
        let host = |name: &String| {
            let wrong = || format!("--allow-host takes a name such as stats.example, not {name:?}");
            host_of(name).ok_or_else(|| Error::Query(wrong()))
        };
        let hosts = options.allow_host.iter().map(host).collect::<stepdex::Result<_>>()?;
        Ok(Access { address, hosts, token })
    }

    /// A site that points its own name at this machine would be same-origin, but for this check.
    pub fn check_host(&self, headers: &HeaderMap) -> Result<()> {
        let host = text(headers.get(HOST)).and_then(host_of).unwrap_or_default();
        let is_own = match host.trim_matches(['[', ']']).parse::<IpAddr>() {
            Ok(ip) => ip.is_loopback() || ip == self.address || self.address.is_unspecified(),
            Err(_) => host == "localhost",
        };
        if is_own || self.hosts.contains(&host) {
            return Ok(());
        }
        Err(forbidden(format!("this server does not answer to {host:?}; see --allow-host")))
    }

    /// Browsers say where a request comes from. Other clients send neither header.
    pub fn check_origin(&self, headers: &HeaderMap) -> Result<()> {
        let is_own = match (headers.get("sec-fetch-site"), headers.get(ORIGIN)) {
            // This one holds even behind a proxy that rewrites the host.
            (Some(site), _) => site == "same-origin" || site == "none",
            (None, None) => true,
            (None, origin) => {
                let authority = text(origin).and_then(|it| Some(it.split_once("://")?.1));
                authority
                    .zip(text(headers.get(HOST)))
                    .is_some_and(|(a, b)| a.eq_ignore_ascii_case(b))
            }
        };
        is_own.then_some(()).ok_or_else(|| forbidden("requests from other sites are refused"))
    }

    pub fn check_token(&self, headers: &HeaderMap) -> Result<()> {
        let Some(token) = &self.token else { return Ok(()) };
        let given = text(headers.get(AUTHORIZATION)).and_then(|it| it.split_once(' '));
        let why = match given.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")) {
            Some((_, given)) if given.trim().as_bytes().ct_eq(token.as_bytes()).into() => {
                return Ok(());
            }
            Some(_) => "the token is wrong",
            None => "send the token in the header `Authorization: Bearer TOKEN`",
        };
        Err(Failure::new(StatusCode::UNAUTHORIZED, "unauthorized", why))
    }
}

/// No flag takes the token itself, since other users of the machine can read a command line.
fn read_token(options: &Options) -> stepdex::Result<Option<String>> {
    let text = match &options.token_file {
        Some(path) => Some(fs::read_to_string(path).map_err(|it| Error::io(path.display(), it))?),
        None => env::var_os(TOKEN_VARIABLE).map(|it| it.to_string_lossy().into_owned()),
    };
    Ok(text.map(|text| text.trim_start_matches('\u{feff}').trim().to_owned()))
}

fn text(header: Option<&HeaderValue>) -> Option<&str> {
    header?.to_str().ok()
}

/// The port does not count, so that tunnels and published container ports work.
fn host_of(authority: &str) -> Option<String> {
    Some(authority.parse::<Authority>().ok()?.host().to_ascii_lowercase())
}

fn forbidden(message: impl Into<String>) -> Failure {
    Failure::new(StatusCode::FORBIDDEN, "forbidden", message)
}

#[cfg(test)]
mod tests {
    use super::*;

    const TOKEN: Option<&str> = Some("0123456789abcdef");

    /// The rules alone; nothing is bound.
    fn access(listen: &str, token: Option<&str>) -> stepdex::Result<Access> {
        let options = Options { listen: listen.parse().unwrap(), ..Options::default() };
        Access::with_token(&options, token.map(String::from))
    }

    #[test]
    fn only_loopback_goes_without_a_token() {
        for listen in ["127.0.0.1:1", "127.0.0.2:1", "[::1]:1", "[::ffff:127.0.0.1]:1"] {
            assert!(access(listen, None).is_ok(), "{listen}");
        }
        for listen in ["0.0.0.0:1", "[::]:1", "192.0.2.1:1", "[2001:db8::1]:1"] {
            let refusal = access(listen, None).err().unwrap().to_string();
            assert!(refusal.contains("needs a token"), "{refusal}");
            assert!(access(listen, TOKEN).is_ok(), "{listen}");
            for weak in ["", "short", "sixteen or more, but spaced"] {
                assert!(access(listen, Some(weak)).is_err(), "{weak:?}");
            }
        }
    }

    #[test]
    fn a_server_answers_to_the_addresses_that_it_listens_on() {
        let answers = |listen, host| {
            let headers = HeaderMap::from_iter([(HOST, HeaderValue::from_static(host))]);
            access(listen, TOKEN).unwrap().check_host(&headers).is_ok()
        };
        assert!(answers("192.0.2.1:1", "192.0.2.1:1") && !answers("192.0.2.1:1", "192.0.2.2:1"));
        assert!(answers("0.0.0.0:1", "192.0.2.2:1") && !answers("0.0.0.0:1", "site.example"));
        assert!(answers("[::]:1", "[2001:db8::1]:1") && !answers("127.0.0.1:1", "192.0.2.1:1"));
    }
}
