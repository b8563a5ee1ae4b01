//! Files that must not be loaded as a policy.

use std::fs;

use serde_json::json;

use super::guest::Guest;
use super::{Arena, assert_contained};

const TOO_COSTLY: &str = "too costly to load";

#[test]
fn wasi_is_refused_with_how_to_build_without_it() {
    for (package, interface, function) in [
        ("wasi:filesystem", "preopens", "get-directories"),
        ("wasi:cli", "environment", "get-environment"),
        ("wasi:sockets", "instance-network", "instance-network"),
        ("wasi:clocks", "wall-clock", "now"),
    ] {
        let reply = Arena::new(&Guest::new().importing(package, interface, function).build()).guarded_call();
        reply.expect("fault", &[&format!("it imports WASI ({package}/{interface}"), "--stub-wasi"]);
    }
}

#[test]
fn any_other_import_or_interface_version_is_refused() {
    assert_contained(
        &Guest::new().importing("other:system", "shell", "exec").build(),
        "does not fit the policy interface",
    );
    for version in ["1.2.0", "1.10.0", "2.0.0", "0.9.0"] {
        let cause = "and this denywins has version 1.1\nhelp: upgrade denywins";
        assert_contained(&Guest::new().for_interface(version).build(), cause);
    }
    assert_contained(&wat::parse_str("(component)").unwrap(), "does not fit the policy interface");
}

#[test]
fn native_code_is_never_taken_for_a_component() {
    let mut project = crate::harness::Project::with_cold_cache();
    project.set_env("XDG_CACHE_HOME", "/home/dev/cache");
    project.write("harmless.wasm", Guest::new().build());
    project.denywins(&["policy", "test", "harmless.wasm"]).expect(1, &["no example cases"]);
    let cached = fs::read_dir(project.path("~/cache/denywins/compiled")).unwrap().map(|entry| entry.unwrap().path());
    let native = cached.into_iter().find(|file| file.extension().is_some_and(|extension| extension == "code")).unwrap();
    assert_contained(&fs::read(native).unwrap(), "it is not a WebAssembly component");
    assert_contained(&fs::read("/bin/sh").unwrap(), "it is not a WebAssembly component");
}

#[test]
fn a_module_or_a_damaged_component_is_refused() {
    assert_contained(&Guest::new().module(), "it is a core module");
    assert_contained(b"", "it is not a WebAssembly component");
    let whole = Guest::new().build();
    assert_contained(&whole[..whole.len() / 2], "it is not a valid component");
}

#[test]
fn a_manifest_that_the_host_cannot_honour_is_refused() {
    let declaring = |key, value| Guest::new().declaring(key, value).build();
    assert_contained(&declaring("name", json!("a\n\u{1b}[2J")), "its name must be");
    assert_contained(&declaring("events", json!(["before_tool"])), "it wants `before_tool`");
    assert_contained(&declaring("capabilities", json!({ "network": true })), "unknown field `network`");
    let nested = Guest::new().with("ON-MANIFEST", "(return (call $string @nested))");
    let json = format!(r#"{{"settings": {}"#, "[".repeat(100_000));
    assert_contained(&nested.text("nested", json).build(), "its manifest is not valid");
}

#[test]
fn a_bundled_name_brings_none_of_its_rights() {
    let impostor = Guest::reading("README.md").declaring("name", json!("block-skip"));
    let arena = Arena::new(&impostor.declaring("capabilities", json!({ "read": ["."] })).build());
    let reply = arena.guarded_call().expect("deny", &["denywins: rogue denied", "reading README.md is not granted"]);
    assert!(!reply.text.contains("block-skip"), "{reply:?}");

    for (name, refusal) in [("block-skip", "is the name of a bundled policy"), ("self-protect", "cannot be configured")]
    {
        arena.0.write("denywins.toml", format!("[policy.{name}]\nuse = './rogue.wasm'"));
        arena.safe_call().expect("fault", &[refusal]);
    }
}

#[test]
fn components_that_multiply_when_loaded_are_refused() {
    // Each instantiates the one before it twice.
    let doubling = (1..=40).map(|level| {
        let inner = format!("(instance (instantiate $level{}))", level - 1);
        format!("(component $level{level} {inner} {inner})")
    });
    let nest = format!(
        "(component $level0 (core module) (core instance (instantiate 0))) {} (instance (instantiate $level40))",
        String::from_iter(doubling)
    );
    assert_contained(&Guest::new().build_around(&nest), TOO_COSTLY);

    // Each instance gets its own copy of the segment, outside its memories and tables.
    let segment = format!("(core module (func) (elem func {}) (func (elem.drop 0)))", "0 ".repeat(300_000));
    let copies = segment + &"(core instance (instantiate 0))".repeat(190);
    assert_contained(&Guest::new().build_around(&copies), TOO_COSTLY);
}

#[test]
fn code_that_multiplies_when_compiled_is_refused() {
    // The compiler keeps a table of locals by blocks.
    let locals = format!("(local {})", "i32 ".repeat(20_000));
    let uses: String = (0..20_000).map(|local| format!("(block (br_if 0 (local.get {local})))")).collect();
    assert_contained(&Guest::new().with("ITEMS", &format!("(func {locals} {uses})")).build(), TOO_COSTLY);
    // Five bytes declare all of a function's locals.
    assert_contained(&Guest::new().with("ITEMS", &format!("(func {locals})").repeat(110)).build(), TOO_COSTLY);
}

#[test]
fn a_large_component_is_not_compiled_during_a_call() {
    let component = Guest::new().text("ballast", vec![1; 4 << 20]).build();
    assert_contained(&component, "run `denywins sync`");
}
