//! Whose each event is, worked out afresh from everything that has been written.

use std::collections::BTreeMap;

use crate::model::Event;
use crate::model::identity::{Link, Logged, Owner, Write};

#[derive(Default)]
pub struct Ledger {
    batches: Vec<Batch>,
    imported: Vec<Link>,
}

#[derive(Default)]
struct Batch {
    name: Option<&'static str>,
    log: Vec<Logged>,
    /// They outlive their events, if a range of time is deleted.
    sign_ins: Vec<Logged>,
}

impl Ledger {
    pub fn has_batch(&self, name: &str) -> bool {
        self.batches.iter().any(|batch| batch.name == Some(name))
    }

    pub fn apply(&mut self, write: &Write) {
        match *write {
            Write::Add { name, ref log, ref table } => {
                let is_sign_in = |it: &&Logged| it.device.is_some() && !it.event.user.is_empty();
                let sign_ins = log.iter().filter(is_sign_in).cloned().collect();
                let batch = Batch { name, log: log.clone(), sign_ins };
                match self.batches.iter_mut().find(|it| name.is_some() && it.name == name) {
                    Some(replaced) => *replaced = batch,
                    None => self.batches.push(batch),
                }
                self.imported.retain(|old| table.iter().all(|new| new.device != old.device));
                self.imported.extend_from_slice(table);
            }
            Write::DeleteUser(user) => {
                let links = self.links();
                for batch in &mut self.batches {
                    batch.log.retain(|it| owner(&links, it) != Owner::User(user.to_owned()));
                    batch.sign_ins.retain(|it| it.event.user != user);
                }
                self.imported.retain(|link| link.user != user);
            }
            Write::DeleteBatch(name) => self.batches.retain(|batch| batch.name != Some(name)),
            Write::DeleteRange { from, before } => {
                for batch in &mut self.batches {
                    batch.log.retain(|it| !(from..before).contains(&it.event.time));
                }
            }
            Write::Compact { .. } => {}
        }
    }

    /// By device, start and user.
    pub fn links(&self) -> Vec<Link> {
        let mut winners = BTreeMap::<(&str, i64), &str>::new();
        for Logged { event, device } in self.batches.iter().flat_map(|batch| &batch.sign_ins) {
            let winner = winners.entry((device.unwrap(), event.time)).or_default();
            *winner = (*winner).max(&event.user);
        }
        winners.retain(|(device, _), _| self.imported.iter().all(|link| link.device != *device));

        let mut links: Vec<Link> = Vec::new();
        for ((device, start), user) in winners {
            match links.last_mut().filter(|link| link.device == device) {
                Some(previous) if previous.user == user => continue,
                Some(previous) => previous.end = Some(start),
                None => {}
            }
            links.push(Link { device: device.into(), start, user: user.into(), end: None });
        }
        links.extend_from_slice(&self.imported);
        links.sort();
        links.dedup();
        links
    }

    /// Each owner's events, in logged order.
    pub fn events(&self) -> BTreeMap<Owner, Vec<Event>> {
        let mut log: Vec<&Logged> = self.batches.iter().flat_map(|batch| &batch.log).collect();
        log.sort_by_key(|Logged { event, device }| {
            (event.time, event.sequence.is_none(), event.sequence, device.is_none(), *device)
        });
        let (links, mut events) = (self.links(), BTreeMap::<Owner, Vec<Event>>::new());
        for logged in log {
            events.entry(owner(&links, logged)).or_default().push(logged.event.clone());
        }
        events
    }
}

fn owner(links: &[Link], Logged { event, device }: &Logged) -> Owner {
    let Some(device) = device.filter(|_| event.user.is_empty()) else {
        return Owner::User(event.user.clone());
    };
    let links = || links.iter().filter(|link| link.device == device);
    let covering = links().filter(|it| it.covers(event.time)).max_by_key(|it| (it.start, &it.user));
    let ended = links().filter(|link| link.end.is_some_and(|end| end <= event.time));
    let ended_last = ended.max_by_key(|link| (link.end, link.start, &link.user));
    let first = links().max_by_key(|link| (-link.start, &link.user));
    match covering.or(ended_last).or(first) {
        Some(link) => Owner::User(link.user.clone()),
        None => Owner::Device(device),
    }
}
