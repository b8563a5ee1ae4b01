//! Makes what the host's build does, but lists the bundled policies without their code.

#[path = "../host/build/clients.rs"]
mod clients;

use std::path::PathBuf;
use std::{env, fs};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

fn main() -> Result<()> {
    let output = PathBuf::from(env::var("OUT_DIR")?);
    let row = |folder: fs::DirEntry| {
        format!(r#"Bundled {{ name: {:?}, digest: "", bytes: &[], summary: None }},"#, folder.file_name())
    };
    let rows: String = fs::read_dir("../policies")?.flatten().map(row).collect();
    fs::write(output.join("bundled.rs"), format!("&[{rows}]"))?;
    clients::convert("../host/clients".as_ref(), &output)
}
