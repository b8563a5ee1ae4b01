#![no_main]

use denywins::secrets::{Content, Holding, typed};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    for holding in [Holding::Settings, Holding::Credentials, Holding::Perhaps] {
        // Masks and filters cut the text at these places.
        let Content { text, spans, .. } = Content::of(bytes, holding);
        assert!(spans.iter().all(|span| text.get(span.place.clone()).is_some()));
    }
    // What stands before a secret's line cannot make it pass for a plain setting.
    const SECRET: &str = "made-up-value-4711";
    const LINES: [(&str, &str); 6] = [
        ("API_KEY=", ""),
        ("export API_KEY='", "'"),
        ("- password: ", ""),
        ("\"api_key\": \"", "\","),
        ("// API_KEY=", ""),
        ("machine a login b password ", ""),
    ];
    let (start, end) = LINES[bytes.len() % LINES.len()];
    let Content { text, spans, .. } =
        Content::of(&[bytes, format!("\n{start}{SECRET}{end}\n").as_bytes()].concat(), Holding::Settings);
    let at = text.rfind(SECRET).unwrap();
    assert!(spans.iter().any(|span| span.place.contains(&at)), "{text:?}");
    let found = typed::find(&text, true);
    assert!(found.secrets.iter().all(|place| place.start <= place.end && place.end <= text.len()));
});
