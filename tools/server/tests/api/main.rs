//! The routes, over real sockets on loopback.

mod access;
mod limits;
mod routes;
mod support;
