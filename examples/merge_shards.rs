//! Answers a query shard by shard, as an engine with many machines would, and merges the partials.
//!
//! `cargo run --example merge_shards -- shop.idx '{"kind": "sessions"}'`

use std::env;
use std::error::Error;

use stepdex::{Control, Index, Partial, Query};

/// What a worker does. Only text goes in and out, so it could be anywhere.
fn work(path: &str, document: &str, shard: usize) -> stepdex::Result<String> {
    let (index, query) = (Index::open(path)?, Query::from_json(document)?);
    Ok(index.query_shard(&query, shard, &Control::new())?.to_json())
}

fn main() -> Result<(), Box<dyn Error>> {
    let [_, path, document] = &Vec::from_iter(env::args())[..] else {
        return Err("usage: merge_shards INDEX DOCUMENT".into());
    };
    let index = Index::open(path)?;
    let mut partials = Vec::new();
    for shard in 0..index.shards() {
        partials.push(Partial::from_json(&work(path, document, shard)?)?);
    }
    println!("{}", index.merge(partials)?.to_json());
    Ok(())
}
