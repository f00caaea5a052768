//! Queries an index: a funnel, the users behind two keys, and one user's events.
//!
//! `cargo run --example query_index -- shop.idx`

use std::env;
use std::error::Error;

use stepdex::{Figures, Funnel, Index};

fn main() -> Result<(), Box<dyn Error>> {
    let index = Index::open(env::args().nth(1).ok_or("usage: query_index INDEX")?)?;

    let mut funnel = Funnel::new(["home", "item", "pay"])?;
    funnel.window = Some("1h".parse()?);
    funnel.scope.filter = Some("os = ios".parse()?);
    let answer = index.query(&funnel.into())?;
    answer.warnings.iter().for_each(|warning| eprintln!("warning: {warning}"));
    if let Figures::Funnel { steps, .. } = &answer.total {
        steps.iter().for_each(|step| println!("{}: {}", step.label, step.count));
    }

    let (item, pay) = ("item".parse()?, "pay".parse()?);
    let mut browsers = Vec::new();
    for shard in 0..index.shards() {
        let users = index.key_bitmap(shard, &item)? - index.key_bitmap(shard, &pay)?;
        browsers.extend(index.user_ids(shard, &users)?);
    }
    println!("{} saw an item and never paid", browsers.len());

    if let Some(id) = browsers.iter().min()
        && let Some(profile) = index.user(&id.text, None)?
    {
        for event in profile.events {
            let (time, name) = (profile.zone.format(event.time), event.event.unwrap_or_default());
            println!("{} {time} {name}", id.text);
        }
    }
    Ok(())
}
