//! `denywins schema`: a JSON Schema for `denywins.toml`, with each bundled policy's settings.

use anyhow::Result;
use serde_json::{Value, json};

use super::Status;
use super::terminal::print_json;
use crate::component::{BUNDLED, Component};
use crate::config::{SELF_PROTECT, format};
use crate::sandbox::Sandbox;
use crate::site::Site;

pub fn run() -> Result<Status> {
    // Editors' TOML support goes up to draft 7.
    let generator = schemars::generate::SchemaSettings::draft07().into_generator();
    let mut schema = generator.into_root_schema_for::<format::File>().to_value();
    let sandbox = Sandbox::new(Site::here()?.folders.cache.as_deref());
    let mut by_use = Vec::new();
    for name in BUNDLED.iter().map(|bundled| bundled.name).filter(|name| *name != SELF_PROTECT) {
        let Some(component) = Component::bundled(name) else { continue };
        let manifest = sandbox.manifest(&*sandbox.load(&component)?)?;
        schema["definitions"][name] = embedded(manifest.settings, name)?;
        let has_settings = json!({ "properties": { "settings": { "$ref": format!("#/definitions/{name}") } } });
        by_use.push(
            json!({ "if": { "properties": { "use": { "const": name } }, "required": ["use"] }, "then": has_settings }),
        );
        schema["properties"]["policy"]["properties"][name] = json!({
            "description": manifest.description,
            "allOf": [{ "$ref": "#/definitions/Policy" }, { "if": { "required": ["use"] }, "else": has_settings }],
        });
    }
    schema["definitions"]["Policy"]["allOf"] = by_use.into();
    print_json(&schema)?;
    Ok(Status::Success)
}

/// A policy's own schema, with its references moved to where it now stands.
fn embedded(mut settings: Value, name: &str) -> Result<Value> {
    if let Value::Object(members) = &mut settings {
        members.retain(|key, _| !matches!(key.as_str(), "$schema" | "title"));
    }
    Ok(serde_json::from_str(&settings.to_string().replace("\"#/$defs/", &format!("\"#/definitions/{name}/$defs/")))?)
}
