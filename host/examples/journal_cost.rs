//! Judges one payload as the hook does, and prints the nanoseconds that went on the journal.
//!
//! `cargo xtask bench-journal` starts it afresh for each call, so that page faults and cold caches
//! are counted as the hook meets them.

use std::io::{self, Read};
use std::time::{Duration, Instant};

use denywins::config::Config;
use denywins::judge::{Delivery, Judge, Runs};
use denywins::sandbox::Sandbox;
use denywins::site::Site;
use denywins::{client, journal};

fn main() -> anyhow::Result<()> {
    let mut raw = Vec::new();
    io::stdin().read_to_end(&mut raw)?;
    let mut spent = Duration::ZERO;
    let id = timed(&mut spent, || journal::received(&raw));
    let mut payload = client::decode(&raw)?;
    let client = client::Client::of_payload(&payload, None);
    let delivery = timed(&mut spent, || Delivery::now(id, client, &payload));
    let event = client.event(&mut payload, None)?;
    let site = Site::here()?;
    timed(&mut spent, || journal::understood(&site, &event));
    let config = Config::load(&site)?;
    let sandbox = Sandbox::new(site.folders.cache.as_deref());
    let judge = Judge::new(&site, &config, &sandbox, Runs::Real(delivery.clone()));
    let mut judgement = judge.judge(event);
    timed(&mut spent, || journal::record(&mut judgement, &judge.guards, &delivery, Some(&site), false));
    anyhow::ensure!(judgement.notices.is_empty(), "{}", judgement.notices.join("\n"));
    println!("{}", spent.as_nanos());
    Ok(())
}

fn timed<T>(total: &mut Duration, work: impl FnOnce() -> T) -> T {
    let started = Instant::now();
    let result = work();
    *total += started.elapsed();
    result
}
