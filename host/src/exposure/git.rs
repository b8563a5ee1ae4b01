//! The secrets that git would take, search or compare.

use std::fs;

use super::flows::Follower;
use super::sources::Standing;
use super::text::{Piece, Source};
use super::{Holder, Way};
use crate::effects::{AccessKind, Command, CommandId, Effects, Pathspecs, Search};
use crate::paths::{AbsPath, Disk, FileKind, Ignored, Repository, Tracked, git_top_level};
use crate::secrets::Holding;

const MAX_INDEX_BYTES: u64 = 64 << 20;
/// With these, `git diff` prints no line of the working tree.
const WITHOUT_LINES: [&str; 10] = [
    "--stat",
    "--shortstat",
    "--numstat",
    "--name-only",
    "--name-status",
    "--quiet",
    "--summary",
    "--cached",
    "--staged",
    "--no-index",
];

/// Whether `git add -A` would take a file at this path, once it is written.
pub fn would_take(disk: &Disk, effects: &Effects, real: &AbsPath) -> bool {
    let known = real.ancestors().find(AbsPath::is_known).filter(|folder| folder.parent().is_some());
    let Some(top) = known.and_then(|folder| git_top_level(disk, &folder)) else { return false };
    !real.is_within(&top.child(".git"), disk.style)
        && (ignored(disk, effects, &top, usize::MAX).holds(real, FileKind::File) != Some(true)
            || tracked(disk, &top).is_none_or(|tracked| tracked.has_file(disk, real)))
}

/// With the lines that the commands before `command` give to files of rules.
fn ignored(disk: &Disk, effects: &Effects, top: &AbsPath, command: CommandId) -> Ignored {
    let writes = effects
        .accesses
        .iter()
        .filter(|access| access.kind == AccessKind::Write && access.command.is_none_or(|id| id < command));
    let of_rules = writes.filter(|write| matches!(write.target.real.name(), ".gitignore" | "exclude"));
    let added = of_rules.filter_map(|write| Some((write.target.real.clone(), write.after.as_deref()?.to_owned())));
    Ignored::new(disk, top.clone()).with_lines(added.collect())
}

fn tracked(disk: &Disk, top: &AbsPath) -> Option<Tracked> {
    Repository::at(disk, top)?.tracked(disk, MAX_INDEX_BYTES)
}

pub fn may_be_tracked(disk: &Disk, real: &AbsPath) -> bool {
    let index = git_top_level(disk, real).and_then(|top| tracked(disk, &top));
    index.is_none_or(|index| index.has_file(disk, real))
}

/// `None` if it is not tracked.
fn has_changed(disk: &Disk, tracked: Option<&Tracked>, file: &AbsPath) -> Option<bool> {
    let Some(tracked) = tracked else { return Some(true) };
    let staged = tracked.staged(disk, file)?;
    Some(fs::symlink_metadata(file).is_ok_and(|found| !staged.matches(file, &found)))
}

impl Follower<'_> {
    pub fn checkout_of(&self, command: &Command) -> Option<(AbsPath, AbsPath)> {
        let disk = &self.question.secrets.project.disk;
        let cwd = Some(disk.real(&command.works_in)).filter(|cwd| cwd.is_known() && !(self.question.hides)(cwd))?;
        Some((git_top_level(disk, &cwd)?, cwd))
    }

    pub fn searched_by_git(&self, command: &Command) -> Vec<Piece> {
        let Some(search) = Search::of_command(command).filter(|search| !search.is_quiet) else { return Vec::new() };
        let disk = &self.question.secrets.project.disk;
        let cwd = disk.real(&command.works_in);
        let top = self.checkout_of(command).map_or_else(|| cwd.clone(), |(top, _)| top);
        let id = self.question.effects.commands.element_offset(command);
        self.searched_below(&top, &top, &self.searching(id, &search, &cwd, 2))
    }

    /// The secret files that `git diff` shows because they have changed.
    pub fn compared_by_git(&self, command: &Command) -> Vec<Piece> {
        let (disk, line) = (&self.question.secrets.project.disk, command.line());
        let Some((top, cwd)) = self.checkout_of(command).filter(|_| !WITHOUT_LINES.iter().any(|name| line.has(name)))
        else {
            return Vec::new();
        };
        let operands = line.operands.iter().map(|index| command.arguments[*index].as_str());
        let is_path = |word: &&str| word.contains(['*', ':']) || disk.kind(&cwd.join(word, disk.style)).is_some();
        // Two commits are compared with each other.
        if operands.clone().filter(|word| !is_path(word)).map(|word| 1 + word.matches("..").count()).sum::<usize>() > 1
        {
            return Vec::new();
        }
        let specs = Pathspecs::new(
            disk,
            &if operands.clone().any(|word| is_path(&word) && !word.starts_with(':')) {
                cwd.clone()
            } else {
                top.clone()
            },
            operands.filter(is_path),
        );
        let (rules, index) = (Ignored::new(disk, top.clone()), std::cell::LazyCell::new(|| tracked(disk, &top)));
        let mut pieces = Vec::new();
        for file in self
            .question
            .secrets
            .files()
            .iter()
            .filter(|file| specs.cover(file) && !file.is_within(&top.child(".git"), disk.style))
        {
            let found = if rules.holds(file, FileKind::File) == Some(true) || disk.kind(file).is_none() {
                Vec::new()
            } else {
                self.sources.file(file, file)
            };
            if !found.is_empty() && has_changed(disk, index.as_ref(), file) == Some(true) {
                let exclusion = Pathspecs::exclusion(file.below(&top, disk.style).unwrap_or_default());
                pieces.extend(found.iter().map(|piece| Piece {
                    is_in_passing: true,
                    exclusion: Some(exclusion.clone()),
                    ..piece.blurred()
                }));
            }
        }
        pieces
    }

    /// `git show REVISION:FILE`. The file on disk stands in for it, but an env file may have held secrets once.
    pub fn shown_by_git(&self, id: CommandId) -> Vec<Piece> {
        let is_whole_file = self.question.effects.commands[id].arguments.iter().any(|word| word.contains(':'));
        let mut pieces = Vec::from_iter(self.files_of(Some(id)).iter().map(if is_whole_file {
            Piece::amid
        } else {
            Piece::blurred
        }));
        for read in self.reads_of(Some(id)).filter(|_| is_whole_file && pieces.is_empty()).collect::<Vec<_>>() {
            if let Some((Standing::Holds(Holding::Settings | Holding::Credentials), file)) =
                self.sources.standing(&read.target.path, &read.target.real)
            {
                pieces.push(Piece::opaque(Source {
                    doubt: Some("an earlier version may hold some"),
                    ..Source::new(Holder::File, Some(file.clone()), "")
                }));
            }
        }
        pieces
    }

    /// Notes the secret files that `git add` and `git commit` would stage.
    pub fn stage(&mut self) {
        let (effects, disk) = (self.question.effects, &self.question.secrets.project.disk);
        let stagers = effects
            .commands
            .iter()
            .enumerate()
            .filter(|(_, command)| command.program == "git" && command.remote.is_none());
        for (id, command) in
            stagers.filter(|(_, command)| matches!(command.subcommand(), Some("add" | "stage" | "commit")))
        {
            let line = command.line();
            let is_commit = command.subcommand() == Some("commit");
            let takes_all = line.has("--all") || !is_commit && line.has("--update");
            let Some((top, cwd)) = self.checkout_of(command) else { continue };
            if line.has("--dry-run") || line.has("--intent-to-add") || line.operands.is_empty() && !takes_all {
                continue;
            }
            let operands = line.operands.iter().map(|index| command.arguments[*index].as_str());
            // A word that is only known at run time most likely names what the agent has just changed.
            let operands = Vec::from_iter(operands.filter(|word| !word.starts_with(crate::text::UNKNOWN)));
            if operands.is_empty() && !line.operands.is_empty() {
                continue;
            }
            let specs = Pathspecs::new(disk, if operands.is_empty() { &top } else { &cwd }, operands.iter().copied());
            let (rules, index) = (ignored(disk, effects, &top, id), std::cell::LazyCell::new(|| tracked(disk, &top)));
            let (forces, only_tracked) = (line.has("--force"), is_commit || line.has("--update"));
            let is_left = |path: &AbsPath, kind| !forces && rules.holds(path, kind) == Some(true);
            let named: Vec<_> = operands.iter().map(|word| disk.resolve(&cwd, word, false)).collect();
            let files = if !named.is_empty() && named.iter().all(|path| disk.kind(path) == Some(FileKind::File)) {
                named.into_iter().collect()
            } else {
                self.trees.below(&top, &self.sources, false, &|folder| !is_left(folder, FileKind::Folder)).files
            };
            let is_own = |file: &AbsPath| {
                git_top_level(disk, file).as_ref() == Some(&top) && !file.is_within(&top.child(".git"), disk.style)
            };
            // Nearly every project has an env file that git ignores, and it need not be read.
            let stays_out =
                |file: &AbsPath| is_left(file, FileKind::File) && has_changed(disk, index.as_ref(), file) != Some(true);
            let on_disk = files
                .iter()
                .filter(|file| specs.cover(file) && is_own(file) && !stays_out(file))
                .flat_map(|file| self.sources.file(file, file).into_iter().map(move |piece| (file, piece, false)));
            let written = self
                .written
                .iter()
                .filter(|(file, _)| specs.cover(file) && is_own(file))
                .map(|(file, piece)| (*file, piece.clone(), true));
            let is_taken = |(file, piece, is_written): &(&AbsPath, Piece, bool)| {
                let is_new = || !only_tracked && !is_left(file, FileKind::File);
                let is_secret = piece.source.holder != Holder::ClosedFile
                    && (piece.lines.is_none() || piece.source.doubt.is_none());
                is_secret
                    && has_changed(disk, index.as_ref(), file)
                        .map_or_else(is_new, |has_changed| has_changed || *is_written)
            };
            for piece in on_disk.chain(written).filter(is_taken).map(|(_, piece, _)| piece).collect::<Vec<_>>() {
                self.expose(Way::Stage, &piece, Some(id));
            }
        }
    }
}
