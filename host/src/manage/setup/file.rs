//! A client's settings file, read as that client reads it.

use std::path::{Path, PathBuf};

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::CstRootNode;
use serde_json::{Value, json};

use crate::client::Client;
use crate::client::settings::{BYTE_ORDER_MARK, File, Flaw};
use crate::config::Document;
use crate::fault::Fault;

pub struct SettingsFile {
    pub client: Client,
    pub described: &'static File,
    pub path: PathBuf,
    /// `None` if there is no such file.
    pub text: Option<String>,
    /// Always an object.
    pub value: Value,
}

impl SettingsFile {
    /// Takes the slips that people make in JSON, so that the hooks of a void file can be listed.
    pub fn read(client: Client, described: &'static File, path: &Path) -> Result<Self, Fault> {
        let text = Document::read(path)?.map(|document| document.text);
        let mut file = Self { client, described, path: path.to_owned(), text, value: Value::Null };
        file.value = if described.is_toml() {
            client.settings.parse(described, file.body()).map_err(|flaw| file.fault(&flaw))?
        } else {
            file.tree()?.to_serde_value().unwrap_or_else(|| json!({}))
        };
        if !file.value.is_object() {
            return Err(file.fault(&Flaw::Syntax("it is not an object".to_owned())));
        }
        Ok(file)
    }

    /// Fails if the client would discard the file, or its hooks.
    pub fn check(&self) -> Result<(), Fault> {
        let (text, events) = (self.text.as_deref().unwrap_or_default(), self.client.event_names());
        self.client.settings.load(self.described, text, &events).map(drop).map_err(|flaw| self.fault(&flaw))
    }

    pub(super) fn tree(&self) -> Result<CstRootNode, Fault> {
        CstRootNode::parse(self.body(), &ParseOptions::default())
            .map_err(|error| self.fault(&Flaw::Syntax(error.to_string())))
    }

    pub(super) fn body(&self) -> &str {
        self.text.as_deref().unwrap_or_default().trim_start_matches(BYTE_ORDER_MARK)
    }

    pub(super) fn has_mark(&self) -> bool {
        self.text.as_ref().is_some_and(|text| text.starts_with(BYTE_ORDER_MARK))
    }

    fn fault(&self, flaw: &Flaw) -> Fault {
        let (client, format) = (self.client, if self.described.is_toml() { "TOML" } else { "JSON" });
        let ignored = format!("{client} would ignore this file's hooks, because {}", flaw.problem());
        let fault = match flaw {
            Flaw::ByteOrderMark => Fault::new(
                format!("{client} cannot parse a file that starts with a byte-order mark"),
                "save it as UTF-8 without one",
            ),
            Flaw::Syntax(why) => {
                Fault::new(format!("{client} cannot parse this file: {why}"), format!("correct the {format} there"))
            }
            Flaw::Value(_, wanted) => Fault::new(ignored, format!("make it {wanted}, or remove it")),
            Flaw::UnknownKey(_) => Fault::new(ignored, "correct or remove that key"),
            Flaw::RepeatedKey(_) => Fault::new(ignored, "merge the two"),
        };
        fault.at(self.path.display())
    }
}
