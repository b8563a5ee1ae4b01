//! Converts the clients' descriptions, as the host's build does.

#[path = "../host/build/clients.rs"]
mod clients;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

fn main() -> Result<()> {
    clients::convert("../host/clients".as_ref(), std::env::var("OUT_DIR")?.as_ref())
}
