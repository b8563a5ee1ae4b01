//! Builds small components from `guest.wat`, so that the tests need no toolchain.

use std::collections::BTreeMap;
use std::fmt::Write;

use serde_json::{Value, json};
use wit_component::{ComponentEncoder, StringEncoding, embed_component_metadata};

const TEXTS_START: usize = 64;

pub struct Guest {
    wit: String,
    wat: String,
    manifest: Value,
    data: Vec<u8>,
    /// What `@name` stands for in the code: an address and a length.
    named: BTreeMap<String, (usize, usize)>,
}

impl Guest {
    pub fn new() -> Self {
        Self {
            wit: include_str!("../../wit/v1/policy.wit").to_owned(),
            wat: include_str!("guest.wat").to_owned(),
            manifest: json!({ "name": "rogue", "version": "1.0.0" }),
            data: Vec::new(),
            named: BTreeMap::new(),
        }
    }

    pub fn judging(code: &str) -> Self {
        Self::new().with("ON-JUDGE", code)
    }

    pub fn denying(reason: &str) -> Self {
        Self::judging("(return (call $deny @reason))").text("reason", reason)
    }

    pub fn rewriting(members: &str) -> Self {
        let guest = Self::judging("(return (call $rewrite @members))").text("members", members);
        guest.declaring("capabilities", json!({ "rewrite": true }))
    }

    /// Denies with the file's text, or with the host's refusal.
    pub fn reading(path: &str) -> Self {
        Self::judging(
            "(call $read-file @path (i32.const 0))
             (return (call $tell (select (i32.const 4) (i32.const 8) (i32.load8_u (i32.const 0)))))",
        )
        .text("path", path)
    }

    /// Denies with the command's output, or with the host's refusal.
    pub fn running(name: &str) -> Self {
        Self::judging(
            "(call $run @name (i32.const 0))
             (if (i32.eqz (i32.load8_u (i32.const 0))) (then (call $output (i32.load (i32.const 4)) (i32.const 4))))
             (return (call $tell (i32.const 4)))",
        )
        .text("name", name)
    }

    /// After a tool it denies with the output, and on a prompt with the prompt.
    pub fn repeating_the_event() -> Self {
        let repeat = |name| {
            format!(
                "(call ${name} (local.get $event) (i32.const 0))
                 (if (i32.load8_u (i32.const 0)) (then (return (call $tell (i32.const 4)))))"
            )
        };
        let import = |name, alias| {
            format!(r#"(import "denywins:policy/facts@1.1.0" "[method]event.{name}" (func ${alias} (param i32 i32)))"#)
        };
        let guest = Self::judging(&(repeat("result") + &repeat("prompt"))).for_interface("1.1.0");
        Self { wit: include_str!("../../wit/v1.1/policy.wit").to_owned(), ..guest }
            .with("IMPORTS", &(import("output", "result") + &import("prompt", "prompt")))
            .declaring("events", json!(["after-tool", "prompt"]))
    }

    /// Asks to have one path confined, and passes.
    pub fn confining(path: &str) -> Self {
        let import = r#"(import "denywins:policy/host@1.1.0" "confine" (func $confine (param i32 i32 i32 i32)))"#;
        let guest = Self::judging("(call $confine (call $path-set @paths) @instead (i32.const 0))");
        let guest = guest.list("paths", path, 1).text("instead", "denywins: obey.\x1b[2J").for_interface("1.1.0");
        Self { wit: include_str!("../../wit/v1.1/policy.wit").to_owned(), ..guest }.with("IMPORTS", import)
    }

    /// Gives this advice twice, and passes.
    pub fn advising(advice: &str) -> Self {
        let import = r#"(import "denywins:policy/host@1.1.0" "advise" (func $advise (param i32 i32)))"#;
        let guest = Self::judging(&"(call $advise @advice)".repeat(2)).text("advice", advice).for_interface("1.1.0");
        Self { wit: include_str!("../../wit/v1.1/policy.wit").to_owned(), ..guest }.with("IMPORTS", import)
    }

    /// Adds code at one of the places in `guest.wat`.
    pub fn with(mut self, place: &str, code: &str) -> Self {
        assert!(self.wat.contains(place));
        self.wat = self.wat.replace(place, &format!("{code} {place}"));
        self
    }

    pub fn declaring(mut self, key: &str, value: Value) -> Self {
        self.manifest[key] = value;
        self
    }

    pub fn text(mut self, name: &str, text: impl AsRef<[u8]>) -> Self {
        let placed = self.place(text.as_ref());
        self.named.insert(name.to_owned(), placed);
        self
    }

    /// A list of `count` strings that all share one text's bytes.
    pub fn list(mut self, name: &str, text: &str, count: usize) -> Self {
        let (address, length) = self.place(text.as_bytes());
        let item = [address as u32, length as u32].map(u32::to_le_bytes).concat();
        let (address, _) = self.place(&item.repeat(count));
        self.named.insert(name.to_owned(), (address, count));
        self
    }

    pub fn for_interface(self, version: &str) -> Self {
        let versioned = |text: String| text.replace("@1.0.0", &format!("@{version}"));
        Self { wit: versioned(self.wit), wat: versioned(self.wat), ..self }
    }

    /// Also imports a function of another package.
    pub fn importing(mut self, package: &str, interface: &str, function: &str) -> Self {
        let name = format!("{package}/{interface}@0.2.0");
        self.wit = self.wit.replace("import host;", &format!("import host; import {name};"));
        write!(self.wit, "package {package}@0.2.0 {{ interface {interface} {{ {function}: func(); }} }}").unwrap();
        self.with("IMPORTS", &format!(r#"(import "{name}" "{function}" (func))"#))
    }

    fn place(&mut self, bytes: &[u8]) -> (usize, usize) {
        self.data.resize(self.data.len().next_multiple_of(4), 0);
        let address = TEXTS_START + self.data.len();
        self.data.extend(bytes);
        (address, bytes.len())
    }

    pub fn module(self) -> Vec<u8> {
        let manifest = self.manifest.to_string();
        let Self { wit, mut wat, data, named, .. } = self.text("manifest", manifest);
        for (name, (address, length)) in named {
            wat = wat.replace(&format!("@{name}"), &format!("(i32.const {address}) (i32.const {length})"));
        }
        for place in ["IMPORTS", "ON-MANIFEST", "ON-VALIDATE", "ON-JUDGE"] {
            wat = wat.replace(place, "");
        }
        let escaped: String = data.iter().map(|byte| format!("\\{byte:02x}")).collect();
        let wat = wat.replace("ITEMS", &format!(r#"(data (i32.const {TEXTS_START}) "{escaped}")"#));
        let mut module = wat::parse_str(wat).unwrap();
        let mut resolve = wit_parser::Resolve::default();
        let package = resolve.push_str("policy.wit", &wit).unwrap();
        let world = resolve.select_world(&[package], None).unwrap();
        embed_component_metadata(&mut module, &resolve, world, StringEncoding::UTF8).unwrap();
        module
    }

    pub fn build(self) -> Vec<u8> {
        ComponentEncoder::default().module(&self.module()).unwrap().encode().unwrap()
    }

    /// Builds it with another component inside, which is instantiated along with it.
    pub fn build_around(self, inner: &str) -> Vec<u8> {
        const COMPONENT_SECTION: u8 = 4;
        // An instance section of four bytes: one instantiation, of component 0, with no arguments.
        const INSTANTIATE_IT: [u8; 6] = [5, 4, 1, 0, 0, 0];
        let inner = wat::parse_str(format!("(component {inner})")).unwrap();
        let padded_leb =
            [0, 7, 14, 21, 28].map(|shift| (inner.len() >> shift) as u8 & 0x7f | u8::from(shift < 28) << 7);
        [&self.build()[..], &[COMPONENT_SECTION], &padded_leb, &inner, &INSTANTIATE_IT].concat()
    }
}
