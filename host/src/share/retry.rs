//! When to send a request again, to a registry that is busy or briefly broken.

use std::time::{Duration, SystemTime};

use reqwest::header::RETRY_AFTER;
use reqwest::{Response, StatusCode};

/// One for each further try, where the registry names no time.
const PAUSES: [Duration; 3] = [Duration::from_millis(250), Duration::from_secs(1), Duration::from_secs(2)];
const MAX_PAUSE: Duration = Duration::from_secs(60);

/// `None` if this answer is the last.
pub fn pause_after(response: &Response, earlier_tries: usize) -> Option<Duration> {
    let status = response.status();
    let may_pass =
        status == StatusCode::TOO_MANY_REQUESTS || status.is_server_error() && status != StatusCode::NOT_IMPLEMENTED;
    let usual = PAUSES.get(earlier_tries).filter(|_| may_pass)?;
    Some(asked_for(response).unwrap_or(*usual)).filter(|pause| *pause <= MAX_PAUSE)
}

/// `Retry-After` holds seconds, or a date.
pub fn asked_for(response: &Response) -> Option<Duration> {
    let value = response.headers().get(RETRY_AFTER)?.to_str().ok()?.trim();
    let until = |date: SystemTime| date.duration_since(SystemTime::now()).map_or(0, |wait| wait.as_secs() + 1);
    value.parse().ok().or_else(|| httpdate::parse_http_date(value).ok().map(until)).map(Duration::from_secs)
}
