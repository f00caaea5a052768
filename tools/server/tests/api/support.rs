//! A small index, a server in front of it, and a plain HTTP client.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::sync::Arc;

use serde_json::Value;
use stepdex::{
    Column, EventBatch, Field, Index, Memory, Result, Storage, Timestamp, WriteOptions, Writer,
};
use stepdex_server::{Backend, Options, Server};

pub type Store = Arc<dyn Storage>;

pub const COUNT: &str = r#"{"kind": "count"}"#;

/// Commits events, each written as `user event city`, a minute apart.
pub fn write(writer: Result<Writer>, events: &[&str]) {
    let minutes = (0..events.len() as i64).map(|at| Timestamp::from_nanos(at * 60_000_000_000));
    let mut batch = EventBatch::new(minutes.collect());
    let fields = [Field::User, Field::Event, Field::Property("city".into())];
    for (at, field) in fields.into_iter().enumerate() {
        let mut column = Column::new();
        for (row, event) in (0..).zip(events) {
            column.push(row, event.split(' ').nth(at).unwrap());
        }
        batch = batch.with(field, column);
    }
    let mut writer = writer.unwrap();
    writer.push(batch).unwrap();
    writer.commit().unwrap();
}

pub fn shop() -> Store {
    let store: Store = Arc::new(Memory::new());
    let events =
        ["ann home 北京", "ann pay 北京", "bob home Bern", "../c&d home =1+1", "eve home 北海"];
    write(Writer::create(store.clone(), WriteOptions::default()), &events);
    store
}

pub fn local(store: &Store) -> impl Backend + use<> {
    let store = store.clone();
    move || Index::open_storage(store.clone())
}

pub fn serve(backend: impl Backend, set: impl FnOnce(&mut Options)) -> Server {
    let mut options = Options::default();
    options.listen.set_port(0);
    set(&mut options);
    Server::start(backend, options).unwrap()
}

#[derive(Debug)]
pub struct Response {
    pub status: u16,
    pub head: String,
    pub body: String,
}

impl Response {
    pub fn read(mut socket: TcpStream) -> Response {
        let mut text = String::new();
        socket.read_to_string(&mut text).unwrap();
        let (head, body) = text.split_once("\r\n\r\n").unwrap();
        Response { status: head[9..12].parse().unwrap(), head: head.into(), body: body.into() }
    }

    pub fn json(&self) -> Value {
        assert!(self.head.contains("content-type: application/json"), "{self:?}");
        serde_json::from_str(&self.body).unwrap()
    }

    #[track_caller]
    pub fn assert_error(&self, status: u16, code: &str, words: &str) {
        let error = &self.json()["error"];
        assert_eq!((self.status, error["code"].as_str()), (status, Some(code)), "{self:?}");
        assert!(error["message"].as_str().unwrap().contains(words), "{self:?}");
    }
}

/// Sends a request, with the usual headers unless `headers` has its own.
pub fn send(server: &Server, line: &str, headers: &[&str], body: &str) -> TcpStream {
    let length = format!("Content-Length: {}", body.len());
    let is_missing = |usual: &&str| !headers.iter().any(|it| it.starts_with(&usual[..5]));
    let usual = ["Host: localhost", "Connection: close", &length].into_iter().filter(is_missing);
    let headers = Vec::from_iter(usual.chain(headers.iter().copied())).join("\r\n");
    let mut socket = TcpStream::connect(server.address()).unwrap();
    socket.write_all(format!("{line} HTTP/1.1\r\n{headers}\r\n\r\n{body}").as_bytes()).unwrap();
    socket
}

pub fn get(server: &Server, path: &str, headers: &[&str]) -> Response {
    Response::read(send(server, &format!("GET {path}"), headers, ""))
}

pub fn query(server: &Server, parameters: &str, document: &str) -> Response {
    Response::read(send(server, &format!("POST /v1/query{parameters}"), &[], document))
}
