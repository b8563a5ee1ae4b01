//! When a pause or an allowance ends, in seconds since 1970.

use std::time::{Duration, SystemTime};

pub fn after(length: Duration) -> u64 {
    (now() + length).as_secs_f64().ceil() as u64
}

/// One that lies further ahead than `longest` was made under a wrong clock.
pub fn has_passed(deadline: u64, longest: Duration) -> bool {
    !(now().as_secs() + 1..=(now() + longest).as_secs() + 1).contains(&deadline)
}

/// Such as "14m", rounded up.
pub fn time_left(deadline: u64) -> String {
    let seconds = deadline.saturating_sub(now().as_secs());
    let rounded = if seconds > 60 { (seconds - 1).div_ceil(60) * 60 } else { seconds };
    humantime::format_duration(Duration::from_secs(rounded)).to_string()
}

fn now() -> Duration {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
}
