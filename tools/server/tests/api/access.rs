//! Addresses, hosts, origins and the token.

use stepdex::Error;
use stepdex_server::{Options, Server};

use crate::support::*;

const PRIVATE: [&str; 4] = ["/v1/columns", "/v1/values?column=city", "/v1/user?id=ann", "/metrics"];

#[test]
fn another_address_is_refused_without_a_token() {
    let mut options = Options::default();
    options.listen = "192.0.2.1:7837".parse().unwrap();
    // An index that never opens ends the start before anything is bound, even if the rule broke.
    let refusal = Server::start(|| Err(Error::Cancelled), options).err().unwrap();
    assert!(refusal.to_string().contains("needs a token"), "{refusal}");
}

#[test]
fn a_foreign_host_is_refused_on_every_route() {
    let server = serve(local(&shop()), |options| options.allow_host = vec!["Stats.example".into()]);
    for path in PRIVATE.into_iter().chain(["/", "/v1/health"]) {
        for host in ["site.example", "localhost.site.example", "127.0.0.1.site.example", ""] {
            let response = get(&server, path, &[&format!("Host: {host}")]);
            response.assert_error(403, "forbidden", "--allow-host");
        }
        for host in ["LOCALHOST:1", "127.0.0.1", "[::1]:80", "stats.example:443"] {
            assert_eq!(get(&server, path, &[&format!("Host: {host}")]).status, 200, "{host}");
        }
    }
}

#[test]
fn another_site_may_link_to_the_page_but_not_ask() {
    let server = serve(local(&shop()), |_| {});
    let ask = |headers: &[&str]| Response::read(send(&server, "POST /v1/query", headers, COUNT));
    for header in [
        "Origin: https://site.example",
        "Origin: http://localhost:8",
        "Origin: null",
        "Sec-Fetch-Site: cross-site",
        "Sec-Fetch-Site: same-site",
    ] {
        ask(&[header]).assert_error(403, "forbidden", "other sites");
        assert_eq!(PRIVATE.map(|path| get(&server, path, &[header]).status), [403; 4]);
    }
    assert_eq!(ask(&["Origin: http://localhost"]).status, 200);
    assert_eq!(ask(&["Origin: https://proxy.example", "Sec-Fetch-Site: same-origin"]).status, 200);
    let page = get(&server, "/", &["Sec-Fetch-Site: cross-site"]);
    assert!(page.status == 200 && page.head.contains("frame-ancestors 'none'"), "{page:?}");
}

#[test]
fn a_token_guards_all_that_tells_of_the_index() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, "\u{feff}0123456789abcdef\r\n").unwrap();
    let server = serve(local(&shop()), |options| options.token_file = Some(file.path().into()));
    query(&server, "", COUNT).assert_error(401, "unauthorized", "Bearer");
    for path in PRIVATE {
        assert!(get(&server, path, &[]).head.contains("www-authenticate: Bearer"));
        let with = |token: &str| get(&server, path, &[&format!("Authorization: {token}")]);
        with("Bearer 0123456789abcde").assert_error(401, "unauthorized", "wrong");
        with("Basic 0123456789abcdef").assert_error(401, "unauthorized", "Bearer");
        assert_eq!(with("bearer 0123456789abcdef").status, 200);
    }
    assert_eq!(["/", "/v1/health"].map(|path| get(&server, path, &[]).status), [200; 2]);
}
