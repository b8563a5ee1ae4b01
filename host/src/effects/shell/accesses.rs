//! Reports file accesses, and remembers what they leave for later commands.

use super::allowance::Cost;
use super::files::Planned;
use super::stream::{Frame, Output, add_producers};
use super::{Analysis, limits, partial};
use crate::effects::connections::Opened;
use crate::effects::process::Touch;
use crate::effects::{Access, AccessKind, CommandId, Edit, Manner};
use crate::paths::{AbsPath, FileKind, Target};

/// The command that makes an access, and where it runs.
pub struct Cause<'a> {
    pub cwd: &'a AbsPath,
    pub frame: &'a Frame,
    pub command: Option<CommandId>,
    pub program: &'a str,
    /// The names that the command passes over when it reads a tree.
    pub skipped: &'a [String],
}

/// Whether the path names an open stream or the like, and no file.
pub fn is_stream(path: &str) -> bool {
    let Some(device) = path.strip_prefix("/dev/") else { return path.starts_with("/proc/self/fd/") };
    matches!(device, "null" | "stdin" | "stdout" | "stderr" | "tty")
        || ["fd/", "tcp/", "udp/"].iter().any(|kind| device.strip_prefix(kind).is_some_and(|rest| !rest.contains("..")))
}

impl Analysis<'_> {
    /// The real path that `path` leads to.
    pub fn locate(&self, cwd: &AbsPath, path: &str) -> AbsPath {
        // On disk these lead to the hook's own streams.
        if is_stream(path) { cwd.join(path, self.style()) } else { self.files.resolve(cwd, path, true) }
    }

    pub fn open_url(&mut self, url: &str, origin: &str, command: Option<CommandId>) {
        if self.afford(256 + url.len()) {
            self.effects.opened.push(Opened { url: url.to_owned(), origin: crate::text::line(origin, 60), command });
        }
    }

    /// Reports an access. `written` is the text of a write, with where it came from.
    pub fn touch(&mut self, cause: &Cause, touch: Touch, written: Option<Output>) {
        let replaces = touch.kind == AccessKind::Delete || touch.manner == Some(Manner::Move);
        self.touch_as(cause, touch, written, !replaces);
    }

    /// `follows` says whether a link at the path itself is followed or replaced.
    pub fn touch_as(&mut self, cause: &Cause, mut touch: Touch, written: Option<Output>, follows: bool) {
        let names = touch.names.iter().chain(cause.skipped).map(|name| name.len() + 32).sum::<usize>();
        let cost = 256 + touch.path.len() + names + touch.after.as_ref().map_or(0, |after| after.len() / 8);
        if let Some(command) = cause.command.filter(|_| !self.is_dead) {
            self.wire_read(cause.cwd, cause.frame, command, &touch);
            self.wire_stream(cause.cwd, cause.frame, command, &touch);
        }
        if self.is_dead || cause.frame.remote.is_some() || touch.path.is_empty() || !self.afford(cost) {
            return;
        }
        let path = cause.cwd.join(&touch.path, self.style());
        if touch.kind != AccessKind::Delete && (is_stream(&touch.path) || is_stream(path.as_str())) {
            return;
        }
        let real = self.files.resolve(cause.cwd, &touch.path, follows);
        if touch.kind == AccessKind::Read {
            if let Some(command) = cause.command {
                add_producers(&mut self.effects.commands[command].fed_by, self.files.producers(&real));
            }
        } else {
            self.has_acted = true;
            if touch.kind == AccessKind::Write && !touch.tree {
                self.note_content(cause, &mut touch, &real, written.is_some());
            }
            self.remember(&touch, &real, written, cause.command);
        }
        // What is known to be a file has nothing below it.
        let tree = touch.tree && (!touch.names.is_empty() || self.files.disk.kind(&real) != Some(FileKind::File));
        let members = self.members(cause.cwd, &touch.path);
        let skipped = if tree && touch.kind == AccessKind::Read { cause.skipped.to_vec() } else { Vec::new() };
        let target = Target { path, real, tree, names: touch.names, skipped, members };
        let choice = self.choices.of(&touch.path).cloned();
        let has_text =
            touch.before.is_some() || touch.after.is_some() || touch.source.is_some() || !touch.carried.is_empty();
        let chosen_by = choice.as_ref().map(|choice| choice.by);
        let identity = || (touch.kind, touch.manner, target.clone(), chosen_by, cause.command, touch.is_redirect);
        if !has_text && !self.reported.insert(identity()) {
            return;
        }
        if !self.allowance.spend(Cost::Accesses, 1) {
            return self.exhaust("it touches too many files to follow");
        }
        self.effects.record(Access {
            manner: touch.manner,
            source: touch.source.map(|source| cause.cwd.join(&source, self.style())),
            before: touch.before,
            after: touch.after,
            edit: touch.edit,
            choice,
            is_redirect: touch.is_redirect,
            carried: touch.carried,
            search: touch.search,
            command: cause.command,
            ..Access::new(touch.kind, target, touch.origin.unwrap_or_else(|| cause.program.to_owned()))
        });
    }

    /// Notes what a write carries. `is_whole` if its text is all that the file then holds.
    fn note_content(&mut self, cause: &Cause, touch: &mut Touch, real: &AbsPath, is_whole: bool) {
        if let Some(source) = &touch.source {
            touch.carried = self.carried_in(cause.cwd, source, cause.frame);
        }
        let is_whole = (is_whole || touch.source.is_some()) && touch.manner != Some(Manner::Append);
        if matches!(touch.manner, None | Some(Manner::Append | Manner::Copy | Manner::Move)) {
            self.store(real, &touch.carried, is_whole);
        }
    }

    fn remember(&mut self, touch: &Touch, real: &AbsPath, written: Option<Output>, command: Option<CommandId>) {
        let whole = touch.after.as_deref().filter(|_| touch.before.is_none());
        let mut output = written.or_else(|| whole.map(Output::of)).unwrap_or_else(Output::unknown);
        if let Some(command) = command {
            add_producers(&mut output.producers, &[command]);
            add_producers(&mut output.producers, &self.effects.commands[command].fed_by);
        }
        let kind = self.files.kind(real);
        let planned = match (touch.kind, touch.manner) {
            (AccessKind::Delete, manner) if touch.names.is_empty() && manner != Some(Manner::Discard) => Planned::Gone,
            (AccessKind::Write, Some(Manner::Append)) => return self.files.append(real, &output),
            (AccessKind::Write, Some(Manner::CreateFolder)) => Planned::Folder,
            (AccessKind::Write, Some(Manner::Metadata)) if kind.is_none() => Planned::text(Output::default()),
            (AccessKind::Write, None) if !touch.tree && kind != Some(FileKind::Folder) => {
                match (touch.before.clone(), touch.after.clone(), self.files.content(real)) {
                    (Some(before), Some(after), Some(_)) if partial::is_known(&before) => {
                        let edit =
                            move |text: &str| text.contains(&*before).then(|| text.replacen(&*before, &after, 1));
                        return self.files.edit(real, Edit::new(edit));
                    }
                    _ => Planned::text(output),
                }
            }
            _ => return,
        };
        if real.is_known() && !matches!(planned, Planned::Gone) {
            let missing =
                real.ancestors().skip(1).take(limits::NESTING).take_while(|folder| self.files.kind(folder).is_none());
            missing.collect::<Vec<_>>().iter().for_each(|folder| self.files.plan(folder, Planned::Folder));
        }
        self.files.plan(real, planned);
    }
}
