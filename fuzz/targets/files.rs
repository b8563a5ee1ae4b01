#![no_main]

use std::path::Path;

use denywins::case::Case;
use denywins::client::Client;
use denywins::config::lock::Lock;
use denywins::config::{self, Config, Document};
use denywins::paths::repository_name;
use denywins::permissions::Translation;
use denywins::site::Site;

thread_local! {
    static SITE: Site = Site::new(std::env::var("DENYWINS_FUZZ_PROJECT").ok().as_deref()).unwrap();
}

fn loads_as_config(text: &str) -> bool {
    SITE.with(|site| {
        let slot = config::slots(site).pop().unwrap();
        let document = Document::new(&slot.file, text);
        Config::from_documents(site, vec![(slot, document)]).is_ok()
    })
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    let loads = loads_as_config(text);
    if !text.contains(['\r', '\u{FEFF}']) {
        assert_eq!(loads_as_config(&format!("\u{FEFF}{}", text.replace('\n', "\r\n"))), loads);
    }
    let document = Document::new(Path::new("typed.toml"), text);
    _ = document.parse_versioned::<Lock>(1);
    let tests = document.parse_versioned::<serde_json::Value>(1).unwrap_or_default();
    for case in tests["test"].as_array().into_iter().flatten().flat_map(Case::read).flat_map(Case::with_a_real_tool) {
        assert!(!case.title().contains(char::is_control));
        case.event(Path::new("/project"), Path::new("/home"));
    }
    for client in Client::all().filter(|_| text.trim_start().starts_with('{')) {
        for file in &client.settings.files {
            let loaded = client.settings.load(file, text, &client.event_names());
            loaded.iter().for_each(|value| _ = client.settings.doubts(value, &client.event_names()));
        }
    }
    // No rule may break out of its string, or spoil the config that it is copied into.
    assert!(loads_as_config(&Translation::of(text.lines(), "").tables("copied").join("\n")));
    text.lines().for_each(|line| _ = repository_name(line));
});
