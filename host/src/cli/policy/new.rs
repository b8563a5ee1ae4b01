//! `denywins policy new`: a working policy to start from.

use std::path::PathBuf;

use anyhow::Result;
use serde_json::json;

use crate::authoring::{Language, scaffold};
use crate::cli::terminal::{print_json, say};
use crate::cli::{Shared, Status};

#[derive(clap::Args)]
pub struct Args {
    /// The policy's name, and the folder to make
    name: PathBuf,
    /// The language to write it in
    #[arg(long, value_enum, ignore_case = true, default_value = "rust")]
    lang: Language,
}

pub fn run(Args { name: folder, lang }: Args, shared: Shared) -> Result<Status> {
    let name = scaffold::create(&folder, lang)?;
    let (folder, source) = (folder.to_string_lossy(), lang.source_file());
    if shared.json {
        print_json(&json!({ "name": name, "folder": folder }))?;
    } else {
        let typed = shlex::try_quote(&folder)?;
        say(format!(
            "Made {name}. Its rule is in {source}, and its cases are in examples.json. Next:\n\n  cd {typed}\n  denywins policy build\n  denywins policy test"
        ));
    }
    Ok(Status::Success)
}
