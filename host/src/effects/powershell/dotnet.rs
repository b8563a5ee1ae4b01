//! .NET's methods, as in `[IO.File]::WriteAllText(…)` and `$file.Delete()`.

use super::lexer::Token;
use super::script::{Items, Script, joined, leaf, parent, unknown};
use crate::effects::process::Touch;
use crate::effects::{AccessKind, Manner};
use crate::text;

/// Types none of whose methods touch a file. Each covers the names below it.
const PURE_TYPES: &str = "array bitconverter bool byte char collections console convert datetime datetimeoffset \
    decimal diagnostics.stopwatch double enum environment globalization guid int int32 int64 io.path linq long math \
    object psobject pscustomobject random regex runtime.interopservices.runtimeinformation security.cryptography \
    security.principal string text timespan uri version";
/// Methods of strings, numbers, dates and collections, and the starts of such names.
const PURE_METHODS: &str = "add append clear close compare compute contains count dispose endswith equals foreach \
    format get group index insert is join lastindex match normalize pad parse read remove replace restart reverse \
    select sort split start stop substring to trim try where";

impl Script<'_> {
    /// `owner` is the type before `::`, and `value` what stands before a dot.
    pub fn member(&mut self, owner: Option<&str>, value: Items, name: &str, arguments: Option<&[Token]>) -> Items {
        let Some(arguments) = arguments else {
            return match name {
                "fullname" | "path" | "pspath" | "providerpath" if owner.is_none() => value,
                "name" => value.iter().map(|path| leaf(path)).collect(),
                "directory" | "directoryname" | "parent" => value.iter().map(|path| parent(path)).collect(),
                _ => unknown(),
            };
        };
        let arguments: Vec<Items> =
            arguments.split(|token| *token == Token::Comma).map(|tokens| self.statements(tokens)).collect();
        match (owner, name) {
            (Some(owner), _) => return self.static_call(owner, name, &arguments),
            (None, "tostring" | "trim") if arguments.concat().is_empty() => return value,
            (None, "delete") => _ = self.static_call("io.directory", name, &[value, arguments.concat()]),
            (None, "moveto" | "copyto") => _ = self.static_call("io.file", &name[..4], &[value, arguments.concat()]),
            (None, "appendtext" | "createtext" | "openwrite") => self.write(name, &value, false, &[]),
            (None, "save" | "downloadfile") => {
                self.write(name, arguments.last().map_or(&[], Vec::as_slice), false, &[])
            }
            // The file was reported when it was opened.
            (None, "write" | "writeline" | "flush") => {}
            (None, _) if PURE_METHODS.split(' ').any(|start| name.starts_with(start)) => {}
            (None, _) => {
                self.process.unresolved_command(&format!("what .{}() does is not known", text::line(name, 60)))
            }
        }
        unknown()
    }

    pub fn static_call(&mut self, owner: &str, name: &str, arguments: &[Items]) -> Items {
        let at = |index: usize| arguments.get(index).map_or(&[][..], Vec::as_slice);
        let origin = text::line(&format!("[{owner}]::{name}"), 80);
        match (owner, name) {
            ("io.file", "writealltext" | "writealllines") => self.write(&origin, at(0), false, at(1)),
            ("io.file", "appendalltext" | "appendalllines") => self.write(&origin, at(0), true, at(1)),
            ("io.file", "writeallbytes" | "create" | "createtext" | "appendtext" | "openwrite" | "open")
            | ("io.streamwriter" | "io.filestream", "new") => self.write(&origin, at(0), false, &[]),
            ("io.file", "readalltext" | "readalllines" | "readallbytes" | "readlines" | "openread" | "opentext")
            | ("io.streamreader", "new") => self.touch_all(&origin, AccessKind::Read, None, at(0)),
            ("io.file" | "io.directory", "delete") => {
                for path in at(0) {
                    self.touch(&origin, Touch { tree: !at(1).is_empty(), ..Touch::new(AccessKind::Delete, path) });
                }
            }
            ("io.file" | "io.directory", "copy" | "move") => {
                let pairs = at(0).iter().cycle().zip(at(1).iter().cycle()).take(at(0).len().max(at(1).len()));
                for (source, destination) in pairs {
                    self.process.transfer(&self.path(source), &self.path(destination), name == "move");
                }
            }
            ("io.directory", "createdirectory") => {
                self.touch_all(&origin, AccessKind::Write, Some(Manner::CreateFolder), at(0))
            }
            ("io.file" | "io.directory", _)
                if name == "exists" || name.starts_with("get") || name.starts_with("enumerate") => {}
            ("io.path", "combine" | "join") => {
                return arguments
                    .iter()
                    .skip(1)
                    .fold(at(0).to_vec(), |path, name| joined(joined(path, &["/".into()]), name));
            }
            ("io.path", "getfullpath") => return at(0).to_vec(),
            ("io.path", "gettemppath") => {
                return self.process.variable("TEMP").map_or_else(unknown, |temp| vec![temp + "/"]);
            }
            _ if PURE_TYPES.split(' ').any(|pure| {
                owner.strip_prefix(pure).is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
            }) => {}
            _ => self.process.unresolved_command(&format!("what {origin} does is not known")),
        }
        unknown()
    }
}
