//! The secrets that a command or a tool meets in the files and trees that it reads.

use std::io::ErrorKind;

use super::flows::Follower;
use super::sources::Standing;
use super::text::{Piece, Source, TOO_MUCH};
use super::{Exposure, Holder, Way, git};
use crate::effects::flow::Stored;
use crate::effects::{Access, ChosenBy, CommandId, Manner, Matcher, Reach, Search};
use crate::paths::{AbsPath, FileKind, Target};
use crate::text::UNKNOWN;

/// A search at work.
pub struct Searching<'s> {
    pub search: &'s Search,
    pub matcher: Matcher<'s>,
    pub reach: Reach<'s>,
    pub command: Option<CommandId>,
    /// Whether a line starts with its file's name, where no option says.
    pub has_many_inputs: bool,
}

impl Follower<'_> {
    fn stored_for(&self, command: Option<CommandId>) -> &[(AbsPath, Stored)] {
        command.map_or(&[], |id| &self.question.effects.commands[id].wiring.files)
    }

    pub fn input_count(&self, id: CommandId) -> usize {
        let reads = self.reads_of(Some(id)).map(|read| 1 + read.target.members.len() + usize::from(read.target.tree));
        let is_apart = |(path, _): &&(AbsPath, Stored)| !path.is_known() || path.as_str().starts_with("/dev/");
        reads.sum::<usize>() + self.stored_for(Some(id)).iter().filter(is_apart).count()
    }

    /// Each path that a read names, as named and through symlinks.
    fn paths_of(&self, read: &Access) -> Vec<(AbsPath, AbsPath)> {
        let Target { path, real, members, tree, .. } = &read.target;
        let disk = &self.question.secrets.project.disk;
        let matters = |member: &AbsPath| {
            *tree && disk.kind(member) == Some(FileKind::Folder) || self.sources.standing(member, member).is_some()
        };
        // Git's listing of what has changed is not exact, and gives each name an unknown end.
        let is_by_git = read.choice.as_ref().is_some_and(|choice| choice.by == ChosenBy::Git);
        let listed = path
            .as_str()
            .strip_suffix(UNKNOWN)
            .filter(|_| is_by_git)
            .and_then(|known| AbsPath::parse(known, disk.style));
        let is_untracked_secret =
            |file: AbsPath| self.sources.standing(&file, &file).is_some() && !git::may_be_tracked(disk, &file);
        if !members.is_empty() {
            members.iter().filter(matters).map(|member| (member.clone(), disk.real(&member))).collect()
        } else if listed.is_some_and(is_untracked_secret) {
            Vec::new()
        } else {
            vec![(path.clone(), real.clone())]
        }
    }

    fn is_replaced(&self, command: Option<CommandId>, real: &AbsPath) -> bool {
        self.stored_for(command).iter().any(|(path, stored)| path == real && stored.replaces)
    }

    /// The single files that a command reads, as the call has left them.
    pub fn files_of(&self, command: Option<CommandId>) -> Vec<Piece> {
        let mut pieces = Vec::new();
        for read in self.reads_of(command).filter(|read| read.search.is_none() && read.manner != Some(Manner::Copy)) {
            for (path, real) in self.paths_of(read) {
                let found = self.sources.file(&path, &real).into_iter().filter(|_| !self.is_replaced(command, &real));
                let is_changed = || self.stored_for(command).iter().any(|(path, _)| *path == real);
                pieces.extend(found.map(|piece| Piece { is_whole: piece.is_whole && !is_changed(), ..piece }));
            }
        }
        let stored = self.stored_for(command).iter();
        let in_file = |Stored { carried, replaces }: &Stored| {
            self.joined(carried).pieces.into_iter().map({
                let replaces = *replaces;
                move |piece| if replaces { piece } else { piece.amid() }
            })
        };
        pieces.extend(stored.flat_map(|(_, stored)| in_file(stored)));
        pieces
    }

    /// What a tool other than the shell would return.
    pub fn read_by_tool(&mut self) -> Vec<Piece> {
        let is_upload = self.question.effects.commands.is_empty();
        if self.reads_of(None).any(|read| read.manner == Some(Manner::Copy)) {
            self.pack(None, if is_upload { Way::Send } else { Way::Pack });
        }
        let mut pieces = self.files_of(None);
        let mut searching: Option<Searching> = None;
        for (read, search) in self.reads_of(None).filter_map(|read| Some((read, read.search.as_deref()?))) {
            let same = searching.take().filter(|searching| std::ptr::eq(searching.search, search));
            let searching =
                searching.insert(same.unwrap_or_else(|| self.searching(None, search, self.question.folder, 1)));
            pieces.extend(self.searched_in(read, searching));
        }
        pieces
    }

    pub fn searching<'s>(
        &'s self,
        command: Option<CommandId>,
        search: &'s Search,
        cwd: &AbsPath,
        inputs: usize,
    ) -> Searching<'s> {
        let reach = Reach::new(search, &self.question.secrets.project.disk, cwd);
        Searching { search, matcher: search.matcher(), reach, command, has_many_inputs: inputs > 1 }
    }

    /// What a command's search prints of the files that it reads.
    pub fn searched(&self, command: Option<CommandId>, search: &Search, inputs: usize) -> Vec<Piece> {
        let cwd = command.map_or(self.question.folder, |id| &self.question.effects.commands[id].directory);
        let searching = self.searching(command, search, cwd, inputs);
        let mut pieces: Vec<_> = self.reads_of(command).flat_map(|read| self.searched_in(read, &searching)).collect();
        let trees =
            Vec::from_iter(self.reads_of(command).filter(|read| read.target.tree).map(|read| &read.target.real));
        for (path, stored) in self.stored_for(command) {
            let is_named = !path.is_known()
                || path.as_str().starts_with("/dev/")
                || self.reads_of(command).any(|read| read.target.real == *path);
            let found = self.joined(&stored.carried).pieces;
            if !found.is_empty() && (is_named || trees.iter().any(|top| searching.reach.opens(top, path))) {
                let name = search.names_files.unwrap_or(searching.has_many_inputs).then(|| path.name());
                let placed = found.into_iter().map(|piece| if stored.replaces { piece } else { piece.amid() });
                pieces.extend(
                    placed.filter_map(|piece| piece.searched(search, &searching.matcher, name, &self.allowance)),
                );
            }
        }
        if inputs > 1 { pieces.iter().map(Piece::amid).collect() } else { pieces }
    }

    fn searched_in(&self, read: &Access, searching: &Searching) -> Vec<Piece> {
        let disk = &self.question.secrets.project.disk;
        let mut pieces = Vec::new();
        for (path, real) in self.paths_of(read).into_iter().filter(|_| !searching.search.is_quiet) {
            if read.target.tree && disk.kind(&real) == Some(FileKind::Folder) {
                pieces.extend(self.searched_below(&path, &real, searching));
            } else if self.sources.standing(&path, &real).is_some() && searching.reach.opens_named(&path)
                || path.name() == "environ"
            {
                let is_in_passing =
                    read.choice.as_ref().is_some_and(|choice| choice.by != ChosenBy::Glob || choice.names.is_empty());
                let found = self.in_file(&path, &real, &self.spelling(&path, searching), is_in_passing, searching);
                // Only grep leaves out a file that it is given.
                let exclusion = || searching.reach.exclusion_of_named(&path).filter(|_| read.choice.is_some());
                pieces.extend(found.into_iter().map(|piece| Piece { exclusion: exclusion(), ..piece }));
            }
        }
        pieces
    }

    /// `top` is the folder as it is named, and `real` through symlinks.
    pub fn searched_below(&self, top: &AbsPath, real: &AbsPath, searching: &Searching) -> Vec<Piece> {
        let Searching { search, reach, .. } = searching;
        let disk = &self.question.secrets.project.disk;
        let enters = |folder: &AbsPath| search.is_gits() || reach.admits(folder, FileKind::Folder);
        let found = self.trees.below(real, &self.sources, search.follows_links, &enters);
        let (start, mut pieces) = (self.spelling(top, searching), Vec::new());
        for file in found.files.iter().filter(|file| reach.opens(real, file)) {
            let name = crate::effects::joined(&start, file.below(real, disk.style).unwrap_or_default());
            for piece in self.in_file(file, &disk.real(file), &name, true, searching) {
                let is_closed = |folder: &AbsPath| {
                    folder != real && self.question.closed.is_some_and(|closed| closed.covers(folder))
                };
                let folder = file.ancestors().skip(1).take_while(is_closed).last();
                let folder = folder.or_else(|| file.parent().filter(|folder| folder.name() == ".git"));
                let exclusion = folder.map_or_else(
                    || reach.exclusion(file, FileKind::File),
                    |folder| reach.exclusion(&folder, FileKind::Folder),
                );
                pieces.push(Piece { exclusion, ..piece.amid() });
            }
        }
        pieces.extend((!found.is_whole).then(|| too_large(top)));
        pieces
    }

    fn in_file(
        &self,
        path: &AbsPath,
        real: &AbsPath,
        name: &str,
        is_in_passing: bool,
        searching: &Searching,
    ) -> Vec<Piece> {
        let Searching { search, matcher, command, has_many_inputs, .. } = searching;
        let name = search.names_files.unwrap_or(*has_many_inputs).then_some(name);
        let is_closed = self.sources.standing(path, real).is_some_and(|(standing, _)| standing == Standing::Closed);
        let is_raised = || {
            command.is_some_and(|id| {
                self.question.effects.commands[id]
                    .parent
                    .is_some_and(|parent| self.question.effects.commands[parent].program == "sudo")
            })
        };
        let search_one = |piece: Piece| match &piece.lines {
            // What is protected whole need not stop a search that finds nothing in it.
            None if is_in_passing || is_closed => match self.sources.whole_text(real, self.allowance.left()) {
                Ok(text) => piece.found_in(&text, search, matcher, name, &self.allowance),
                Err(ErrorKind::FileTooLarge) => Some(Piece { doubt: Some(TOO_MUCH), ..piece }),
                Err(kind) => Some(piece).filter(|_| kind == ErrorKind::PermissionDenied && is_raised()),
            },
            _ => piece.searched(search, matcher, name, &self.allowance),
        };
        let pieces = self.sources.file(path, real).into_iter().filter(|_| !self.is_replaced(*command, real));
        pieces.filter_map(search_one).map(|piece| Piece { is_in_passing, ..piece }).collect()
    }

    /// A path as the search prints it.
    fn spelling(&self, path: &AbsPath, searching: &Searching) -> String {
        let style = self.question.secrets.project.disk.style;
        let Some(command) = searching.command.map(|id| &self.question.effects.commands[id]) else {
            return path.to_string();
        };
        let given = command
            .arguments
            .iter()
            .rev()
            .filter(|_| !searching.search.is_gits())
            .find(|word| command.directory.join(word, style) == *path);
        given.map_or_else(|| path.below(&command.works_in, style).unwrap_or(path.as_str()), String::as_str).to_owned()
    }

    /// Notes the secrets that a command copies away, or packs. A copy of one file on this machine is a write.
    pub fn pack(&mut self, command: Option<CommandId>, way: Way) {
        let disk = &self.question.secrets.project.disk;
        let is_local_copy = self.accesses_of(command).any(|(_, access)| access.source.is_some());
        let mut found = Vec::new();
        for read in self.reads_of(command).filter(|read| command.is_some() || read.manner == Some(Manner::Copy)) {
            let way = if is_local_copy { Way::Pack } else { way };
            let mut add = |piece: Piece| found.push(Exposure::of(way, &piece, &read.origin, command));
            for (path, real) in self.paths_of(read) {
                if !read.target.tree || disk.kind(&real) != Some(FileKind::Folder) {
                    let is_skipped = read.target.skipped.iter().any(|glob| crate::effects::fits(glob, path.name()));
                    let files = self.sources.file(&path, &real).into_iter().filter(|_| !is_local_copy && !is_skipped);
                    files.for_each(|piece| add(Piece { is_in_passing: read.choice.is_some(), ..piece }));
                    continue;
                }
                let is_skipped = |name: &str| read.target.skipped.iter().any(|glob| crate::effects::fits(glob, name));
                let enters = |folder: &AbsPath| !is_skipped(&format!("{}/", folder.name()));
                let tree = self.trees.below(&real, &self.sources, false, &enters);
                let is_in_passing = self.sources.standing(&path, &real).is_none();
                for file in tree
                    .files
                    .iter()
                    .filter(|file| !is_skipped(file.name()) && !file.as_str().ends_with("/.git/config"))
                {
                    if file.ancestors().skip(1).take_while(|folder| *folder != real).all(|folder| enters(&folder)) {
                        self.sources
                            .file(file, file)
                            .into_iter()
                            .for_each(|piece| add(Piece { is_in_passing, ..piece }));
                    }
                }
                (!tree.is_whole).then(|| too_large(&path)).into_iter().for_each(&mut add);
            }
        }
        self.found.extend(found);
    }
}

fn too_large(top: &AbsPath) -> Piece {
    let source = Source {
        is_certain: false,
        doubt: Some("it is too large to search"),
        ..Source::new(Holder::File, Some(top.clone()), "")
    };
    Piece { is_in_passing: true, ..Piece::opaque(source) }
}
