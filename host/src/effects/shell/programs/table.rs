//! Applies a row of the table of programs to a command.

use super::super::files::Planned;
use super::super::invocation::Invocation;
use super::super::partial::base_name;
use super::rows;
use crate::effects::process::{Process, Touch};
use crate::effects::{AccessKind, Manner};
use crate::paths::FileKind;
use crate::syntax::command_line::{FOLDER_OPTIONS, valued_global_options};
use crate::syntax::options::{self, Arguments, lists};

/// What a program does to its operands.
#[derive(Clone, Copy, PartialEq)]
pub enum Operands {
    /// They are no files, or nothing of their content is shown.
    Ignored,
    Read,
    /// Only names and sizes are shown.
    Listed,
    Written,
    /// Times or attributes change.
    Touched,
    Deleted,
    /// They are made as folders.
    Created,
    /// The second is a folder that is filled from a template.
    Scaffolded,
    /// The first is read, and the second written.
    InThenOut,
    /// The last is written, and the others read.
    LastWritten,
    /// Files are rewritten in place, and folders searched for them. No operand means `.`.
    Fixed,
    /// They are packages or settings. If there is one, this file in the current folder changes.
    Recorded(&'static str),
    /// Whatever they are, this file is made in the current folder.
    Makes(&'static str),
    /// They are compiled, into the current folder unless an option names the output.
    Compiled,
    /// Whatever they are, the working tree moves to another commit.
    CheckedOut,
}

/// One program, or several that take the same arguments. Lists are separated by spaces.
pub struct Row {
    names: &'static str,
    subcommands: &'static str,
    operands: Operands,
    valued: &'static str,
    reads: &'static str,
    writes: &'static str,
    builds: &'static str,
    fills: &'static str,
    when: &'static str,
    unless: &'static str,
    files: &'static str,
    script: Option<&'static str>,
    manifest: &'static str,
}

pub const fn row(names: &'static str, operands: Operands) -> Row {
    let (subcommands, valued, reads, writes, builds, fills) = ("", "", "", "", "", "");
    let (when, unless, files, manifest) = ("", "", "", "");
    Row {
        names,
        subcommands,
        operands,
        valued,
        reads,
        writes,
        builds,
        fills,
        when,
        unless,
        files,
        script: None,
        manifest,
    }
}

impl Row {
    /// The row holds for these subcommands, separated by `|`.
    pub const fn sub(self, subcommands: &'static str) -> Self {
        Self { subcommands, ..self }
    }

    /// Options whose value is no file that matters.
    pub const fn valued(self, valued: &'static str) -> Self {
        Self { valued, ..self }
    }

    /// Options that name a file to read.
    pub const fn reads(self, reads: &'static str) -> Self {
        Self { reads, ..self }
    }

    /// Options that name a file to write.
    pub const fn writes(self, writes: &'static str) -> Self {
        Self { writes, ..self }
    }

    /// Options that name a binary to write.
    pub const fn builds(self, builds: &'static str) -> Self {
        Self { builds, ..self }
    }

    /// Options that name a folder to write into.
    pub const fn fills(self, fills: &'static str) -> Self {
        Self { fills, ..self }
    }

    /// The operands are only read, unless one of these options is given.
    pub const fn when(self, when: &'static str) -> Self {
        Self { when, ..self }
    }

    /// The operands are only read if one of these options is given.
    pub const fn unless(self, unless: &'static str) -> Self {
        Self { unless, ..self }
    }

    /// The extensions of the files that it fixes in a folder.
    pub const fn files(self, files: &'static str) -> Self {
        Self { files, ..self }
    }

    /// The first operand is a pattern or a script, unless one of these options gives it.
    pub const fn script(self, options: &'static str) -> Self {
        Self { script: Some(options), ..self }
    }

    /// It fixes the whole project: the nearest folder that holds this file.
    pub const fn project(self, manifest: &'static str) -> Self {
        Self { manifest, ..self }
    }

    fn apply(&self, invocation: &mut Invocation, arguments: &[String]) {
        let valued = [self.valued, self.reads, self.writes, self.builds, self.fills].join(" ");
        let parsed = Arguments::parse(arguments, &valued);
        // `cargo fmt -- --check` hands options on.
        let is_handed = |names| {
            !self.manifest.is_empty() && arguments.iter().any(|argument| !argument.is_empty() && lists(names, argument))
        };
        if parsed.has("--help --version") {
            return;
        }
        parsed
            .values("--prefix")
            .filter(|_| self.names.contains("npm"))
            .for_each(|folder| invocation.change_directory(folder));
        parsed.values(self.reads).for_each(|path| invocation.reads(path));
        parsed.values(self.writes).for_each(|path| invocation.writes(path));
        parsed.values(self.fills).for_each(|path| invocation.writes_in(path));
        let mut built: Vec<String> = parsed.values(self.builds).map(str::to_owned).collect();
        if self.operands == Operands::Compiled && built.is_empty() && !parsed.has(self.unless) {
            let object = |path: &&str| Some(format!("{}.o", base_name(path).rsplit_once('.')?.0));
            built.extend(
                parsed
                    .operands
                    .iter()
                    .filter_map(|path| if parsed.has("-c") { object(path) } else { Some("a.out".to_owned()) }),
            );
        }
        for path in &built {
            invocation.writes(path);
            if invocation.is_local() && invocation.kind(path) == Some(FileKind::File) {
                invocation.analysis.files.plan(&invocation.locate(path), Planned::Program);
            }
        }
        let skipped = usize::from(self.script.is_some_and(|options| !parsed.has(options)));
        let operands = parsed.operands.get(skipped..).unwrap_or_default();
        let switch = parsed.find(self.when);
        let acts = (self.when.is_empty() || switch.is_some()) && !parsed.has(self.unless) && !is_handed(self.unless);
        if let Some(switch) = switch {
            invocation.origin = format!("{} {switch}", invocation.origin);
        }
        match if acts { self.operands } else { Operands::Read } {
            Operands::Fixed => self.fix(invocation, operands),
            Operands::Recorded(_) if operands.is_empty() => {}
            Operands::Recorded(file) | Operands::Makes(file) => invocation.writes(file),
            Operands::CheckedOut => invocation.access(AccessKind::Checkout, &super::git::top(invocation), None, true),
            role => operands.iter().enumerate().for_each(|(at, path)| act(invocation, role, path, at, operands.len())),
        }
    }

    fn fix(&self, invocation: &mut Invocation, operands: &[&str]) {
        let is_filter = operands.is_empty() && invocation.input().is_some() || operands == ["-"];
        let project = (!self.manifest.is_empty()).then(|| {
            let mut folders = invocation.shell.cwd.ancestors();
            folders.find(|folder| invocation.analysis.files.kind(&folder.child(self.manifest)).is_some())
        });
        let paths = match project {
            Some(folder) => vec![folder.map_or_else(|| ".".to_owned(), |folder| folder.as_str().to_owned())],
            None if is_filter => return,
            None if operands.is_empty() => vec![".".to_owned()],
            None => operands
                .iter()
                .filter(|path| !path.starts_with('!'))
                .flat_map(|path| super::walk::expanded(invocation, path))
                .collect(),
        };
        for path in paths {
            // Go names a tree `./...`.
            let path = path.strip_suffix("...").map_or(path.as_str(), |tree| if tree.is_empty() { "." } else { tree });
            let tree = invocation.is_folder(path) || path == ".";
            let names = self.files.split_terminator(' ').filter(|_| tree).map(|end| format!("*.{end}")).collect();
            let real = invocation.locate(path);
            let content = invocation.analysis.files.content(&real).filter(|_| invocation.is_local());
            invocation.touch(Touch { tree, names, ..Touch::new(AccessKind::Write, path) });
            // A script that is run after it was formatted still does the same.
            if let Some(content) = content {
                invocation.analysis.files.plan(&real, Planned::File(content));
            }
        }
    }
}

fn act(invocation: &mut Invocation, role: Operands, path: &str, position: usize, count: usize) {
    match role {
        Operands::InThenOut if position == 1 => return invocation.writes(path),
        Operands::LastWritten if position > 0 && position + 1 == count => return invocation.writes(path),
        Operands::Read | Operands::InThenOut | Operands::LastWritten => return invocation.reads(path),
        Operands::Listed => return invocation.access(AccessKind::Read, path, Some(Manner::List), false),
        Operands::Written => invocation.writes(path),
        Operands::Touched => invocation.access(AccessKind::Write, path, Some(Manner::Metadata), false),
        Operands::Deleted => invocation.access(AccessKind::Delete, path, None, false),
        Operands::Scaffolded if position == 1 => invocation.writes_in(path),
        Operands::Created => invocation.makes_folder(path),
        _ => return,
    }
    invocation.print_nothing();
}

pub fn run(invocation: &mut Invocation) {
    let (program, arguments) = (invocation.program.clone(), invocation.arguments.clone());
    // `mkfs.ext4` and `clang-format-18` are read as `mkfs` and `clang-format`.
    let family = program.split('.').next().unwrap_or_default();
    let unversioned =
        program.rsplit_once('-').filter(|(_, end)| end.parse::<u8>().is_ok()).map_or(family, |split| split.0);
    for row in rows::all().filter(|row| lists(row.names, unversioned)) {
        let global = valued_global_options(&program).unwrap_or_default();
        if let Some(used) = options::subcommand(&arguments, row.subcommands, global) {
            if let Some(last) = used.checked_sub(1) {
                invocation.origin = format!("{} {}", invocation.origin, arguments[last]);
            }
            // Options may stand before the subcommand.
            let before = Arguments::parse(&arguments[..used], global);
            before.values(FOLDER_OPTIONS).for_each(|folder| invocation.change_directory(folder));
            let flags = arguments[..used].iter().filter(|word| word.starts_with('-') && !lists(global, word));
            return row.apply(invocation, &flags.chain(&arguments[used..]).cloned().collect::<Vec<_>>());
        }
    }
}
