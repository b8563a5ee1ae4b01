//! One running command, as the readers of its arguments see it.

use std::collections::HashSet;
use std::ops::Range;
use std::rc::Rc;

use super::accesses::{Cause, is_stream};
use super::allowance::Cost;
use super::expand::Words;
use super::files::Planned;
use super::state::{Options, Shell, Status};
use super::stream::{Frame, Output, Packed, Source, add_producers};
use super::{Analysis, glob, limits, partial, programs, wildcard};
use crate::effects::flow::{Carried, End, Part};
use crate::effects::process::{Input, Process, Touch};
use crate::effects::{AccessKind, Choice, ChosenBy, CommandId, Dialect, Doubt, Manner, Query, Unresolved};
use crate::paths::{AbsPath, FileKind};

pub struct Invocation<'i, 'a> {
    pub analysis: &'i mut Analysis<'a>,
    pub shell: Shell,
    pub frame: Frame,
    pub id: Option<CommandId>,
    pub program: String,
    pub arguments: Rc<[String]>,
    /// Names the program in accesses, with the option or subcommand that matters.
    pub origin: String,
    pub status: Status,
    /// The names that it passes over when it reads a tree.
    pub skipped: Vec<String>,
    spans: Vec<Range<usize>>,
    producers: Vec<CommandId>,
    /// The strands of its arguments.
    pub carried: Carried,
    /// The shell that it starts shows each command, as with `bash -x`.
    pub traces: bool,
    captures: bool,
    has_printed: bool,
}

impl<'i, 'a> Invocation<'i, 'a> {
    pub fn new(
        analysis: &'i mut Analysis<'a>,
        shell: Shell,
        frame: &Frame,
        id: Option<CommandId>,
        program: String,
        arguments: Words,
    ) -> Self {
        Self {
            analysis,
            shell,
            frame: frame.clone(),
            id,
            origin: crate::text::line(&program, 60),
            program,
            arguments: arguments.texts.into(),
            status: Status::Either,
            skipped: Vec::new(),
            spans: arguments.spans,
            producers: arguments.producers,
            carried: arguments.carried,
            traces: false,
            captures: false,
            has_printed: false,
        }
    }

    /// Ends the program, which printed something unknown unless it said otherwise.
    pub fn finish(mut self) -> Status {
        if !self.has_printed && self.frame.stdout.is_some() {
            self.print(Output::unknown());
        }
        self.status
    }

    pub fn print(&mut self, output: Output) {
        self.has_printed = true;
        self.analysis.emit(&self.frame, output, self.id);
    }

    /// Notes that the program comes by these paths in `folder`, apart from those that it was given.
    pub fn chooses<T: AsRef<str>>(&mut self, by: ChosenBy, folder: &str, names: Vec<String>, paths: &[T]) {
        let choice = Choice { by, folder: self.shell.cwd.join(folder, self.analysis.style()), names, command: self.id };
        let given: HashSet<_> = self.arguments.iter().map(String::as_str).collect();
        let paths = paths.iter().map(T::as_ref).filter(|path| !given.contains(path));
        self.analysis.choices.add(paths, &choice.into());
    }

    pub fn print_nothing(&mut self) {
        self.has_printed = true;
    }

    /// Whether anything acts on what the program prints, and the disk can say what that is.
    pub fn output_is_wanted(&self) -> bool {
        self.frame.stdout.as_ref().is_some_and(|pipe| pipe.wanted) && self.is_local()
    }

    /// Whether what it does to files happens, and happens here.
    pub fn is_local(&self) -> bool {
        self.frame.remote.is_none() && !self.analysis.is_dead
    }

    pub fn locate(&self, path: &str) -> AbsPath {
        self.analysis.locate(&self.shell.cwd, path)
    }

    /// What `path` leads to.
    pub fn kind(&self, path: &str) -> Option<FileKind> {
        self.analysis.files.kind(&self.locate(path)).filter(|_| self.frame.remote.is_none() && !path.is_empty())
    }

    /// What each entry counts for when this program walks a tree.
    pub fn walking_weight(&self) -> usize {
        1 + self.arguments.iter().map(|word| word.len() + 8).sum::<usize>() / limits::WALKING_ARGUMENT_BYTES
    }

    pub fn access(&mut self, kind: AccessKind, path: &str, manner: Option<Manner>, tree: bool) {
        self.touch(Touch { manner, tree, ..Touch::new(kind, path) });
    }

    /// A read of one file. `-` is standard input.
    pub fn reads(&mut self, path: &str) {
        if path != "-" {
            self.access(AccessKind::Read, path, None, false);
        }
    }

    /// A write of one file. `-` is standard output.
    pub fn writes(&mut self, path: &str) {
        if path != "-" {
            self.access(AccessKind::Write, path, None, false);
        }
    }

    /// A write of files whose names only the program knows, somewhere in `folder`.
    pub fn writes_in(&mut self, folder: &str) {
        self.makes_folder(folder);
        self.writes(&partial::inside(folder, partial::ANYTHING));
    }

    pub fn makes_folder(&mut self, path: &str) {
        // `mkdir -p a/../b` makes `a` too.
        let passed = path.match_indices("/..").take(8).map(|(at, _)| &path[..at]).filter(|folder| !folder.is_empty());
        for folder in passed.chain([path]) {
            if self.kind(folder) != Some(FileKind::Folder) {
                self.access(AccessKind::Write, folder, Some(Manner::CreateFolder), false);
            }
        }
    }

    pub fn writes_text(&mut self, path: &str, output: Output, appends: bool) {
        let after = (!partial::is_opaque(&output.text)).then(|| output.text.as_str().into());
        let (manner, carried) = (appends.then_some(Manner::Append), self.analysis.carried_by(&self.frame.stdin));
        let touch = Touch { after, manner, carried, ..Touch::new(AccessKind::Write, path) };
        self.report(touch, Some(output), true);
    }

    /// `follows` says whether a link at the path itself is followed or replaced.
    pub fn report(&mut self, touch: Touch, written: Option<Output>, follows: bool) {
        let Self { analysis, shell, frame, id, origin, skipped, .. } = self;
        let cause = Cause { cwd: &shell.cwd, frame, command: *id, program: origin, skipped };
        analysis.touch_as(&cause, touch, written, follows);
    }

    /// Standard input as data. See [`Analysis::file_data`].
    pub fn input(&mut self) -> Option<Output> {
        self.analysis.data(&self.frame.stdin)
    }

    /// A file as data, or standard input for `-`. The read is not reported.
    pub fn data(&mut self, path: &str) -> Output {
        match path {
            "-" | "/dev/stdin" => self.input().unwrap_or_default(),
            _ if self.frame.remote.is_some() => Output::unknown(),
            _ => self.analysis.file_data(&self.locate(path)),
        }
    }

    /// What is known of an archive or a diff in a file, or on standard input for `-`.
    pub fn packed(&self, path: &str) -> Option<Packed> {
        let real = match (&self.frame.stdin, path) {
            _ if self.frame.remote.is_some() => return None,
            (Source::Pipe(pipe), "-") => return pipe.output.borrow().packed.clone(),
            (Source::File(real, _), "-") => real.clone(),
            _ => self.locate(path),
        };
        let content = self.analysis.files.content(&real).filter(|content| content.edits.is_empty())?;
        match content.base {
            Some(_) => content.added.text.is_empty().then_some(Packed::File(real)),
            None => content.added.packed,
        }
    }

    pub fn doubt(&mut self, reason: &str) {
        self.analysis.doubt(reason, &self.origin, self.id, &self.frame);
    }

    /// Runs a reader of code in another language. If that passes a limit, the program's effects are
    /// unresolved, and the call's own text has still been read.
    pub fn reading_code(&mut self, read: impl FnOnce(&mut Self) -> bool) -> bool {
        let was_spent = self.analysis.is_spent();
        let is_read = read(self);
        if let Some(reason) = self.analysis.spent.take_if(|_| !was_spent) {
            self.doubt(reason);
        }
        is_read
    }

    pub fn mark_wrapper(&mut self) {
        if let Some(id) = self.id {
            self.analysis.effects.commands[id].is_wrapper = true;
        }
    }

    /// The frame of the commands that this one starts.
    pub fn inner_frame(&self) -> Frame {
        Frame { parent: self.id, tested: false, given: self.carried.clone(), ..self.frame.clone() }
    }

    /// The arguments from `first` on, as a command.
    pub fn words_from(&self, first: usize) -> Words {
        let (skipped, texts) = self.arguments.split_at(first.min(self.arguments.len()));
        let is_known = |words: &[String]| words.iter().all(|word| partial::is_known(word));
        Words {
            carried: if self.carried.is_empty() || is_known(texts) && !is_known(skipped) {
                Vec::new()
            } else {
                self.carried.clone()
            },
            texts: texts.to_vec(),
            spans: self.spans.get(first + 1..).unwrap_or_default().to_vec(),
            producers: self.producers.clone(),
        }
    }

    /// Leaves out leading arguments that have been dealt with.
    pub fn skip_arguments(&mut self, count: usize) {
        self.arguments = self.arguments.get(count..).unwrap_or_default().into();
        self.spans.drain(..count.min(self.spans.len()));
    }

    pub fn start(&mut self, words: Words) {
        self.has_printed |= !words.texts.is_empty();
        let states = self.analysis.dispatch(words, self.shell.clone(), &self.inner_frame(), false);
        self.status = if let [state] = states.as_slice() { state.status } else { Status::Either };
    }

    /// Starts a shell on `code`, with `arguments` from `$0` on.
    pub fn start_shell(&mut self, code: &str, arguments: Vec<String>, frame: &Frame) {
        if self.can_see(code) {
            let mut shell = self.shell.child(if arguments.is_empty() { vec!["sh".to_owned()] } else { arguments });
            (shell.options.zsh, shell.options.xtrace) = (self.program == "zsh", self.traces);
            let block = self.analysis.parse(code, None, &shell);
            self.has_printed = true;
            self.analysis.subshell(&block, shell, frame);
        }
    }

    /// Whether shell code can be followed. What cannot be is reported.
    pub fn can_see(&mut self, code: &str) -> bool {
        if partial::is_known(code) || !code.lines().all(|line| line.trim().is_empty() || partial::is_opaque(line)) {
            return true;
        }
        self.doubt("the code that it runs is only known at run time");
        false
    }

    /// The frame of a program that code in another language starts.
    fn started_frame(&self, stdin: Source) -> Frame {
        let end = match self.frame.end {
            _ if self.captures => End::Captured,
            end if self.frame.stdout.is_none() => end,
            _ => End::Captured,
        };
        Frame { stdin, stdout: None, end, ..self.inner_frame() }
    }

    fn fed(&mut self, output: Option<Output>) -> Input {
        let Some(output) = output else { return Input::Absent };
        if let Some(id) = self.id {
            add_producers(&mut self.analysis.effects.commands[id].fed_by, &output.producers);
        }
        if partial::is_opaque(&output.text) || !self.analysis.afford(output.text.len()) {
            return Input::Unknown;
        }
        Input::Text(output.text.into())
    }
}

impl Process for Invocation<'_, '_> {
    fn program(&self) -> &str {
        &self.program
    }

    fn arguments(&self) -> &[String] {
        &self.arguments
    }

    fn stdin(&mut self) -> Input {
        let output = match &self.frame.stdin {
            Source::File(path, _) => self.analysis.files.read(path),
            Source::Absent if self.analysis.has_hidden_input => Some(Output::unknown()),
            source => self.analysis.data(source),
        };
        self.fed(output)
    }

    fn variable(&self, name: &str) -> Option<String> {
        let place = self.analysis.place;
        let inherited = || match name {
            "PWD" => Some(&self.shell.cwd),
            _ if self.frame.remote.is_some() => None,
            "HOME" | "USERPROFILE" => place.disk.home.as_ref(),
            "TMPDIR" | "TMP" | "TEMP" => Some(&place.temp),
            "CLAUDE_PROJECT_DIR" => Some(&place.project),
            _ => None,
        };
        let set = self.shell.variable(name).filter(|variable| variable.exported);
        set.map_or_else(|| inherited().map(|path| path.as_str().to_owned()), |variable| variable.items.first().cloned())
    }

    fn directory(&self) -> String {
        self.shell.cwd.as_str().to_owned()
    }

    fn change_directory(&mut self, path: &str) {
        let folder = self.locate(path);
        self.shell.cwd = if self.analysis.afford_folder(&folder) { folder } else { AbsPath::unknown() };
    }

    fn read(&mut self, path: &str) -> Input {
        if matches!(path, "/dev/stdin" | "/dev/fd/0") {
            return self.stdin();
        } else if self.frame.remote.is_some() {
            return Input::Unknown;
        }
        self.reads(path);
        let real = self.locate(path);
        let is_hidden = is_stream(path) && path != "/dev/null" && self.analysis.files.planned(&real).is_none();
        let output = if is_hidden { Some(Output::unknown()) } else { self.analysis.files.read(&real) };
        self.fed(output)
    }

    fn was_written(&self, path: &str) -> bool {
        let real = self.locate(path);
        matches!(self.analysis.files.planned(&real), Some(Planned::File(file)) if file.base.as_ref() != Some(&real))
    }

    fn is_folder(&mut self, path: &str) -> bool {
        self.kind(path) == Some(FileKind::Folder)
    }

    fn glob(&mut self, pattern: &str) -> Vec<String> {
        if self.frame.remote.is_some() || !self.afford(pattern.len() + 256) {
            return vec![glob::blurred(pattern)];
        }
        let pattern = pattern.replace('(', r"\(");
        let paths = self.analysis.files.glob(&self.shell.cwd, &pattern, Options::default());
        if wildcard::has_wildcard(&pattern) {
            self.analysis.choose_by_glob(&self.shell.cwd, &pattern, &paths, self.id);
        }
        paths
    }

    fn next_command(&self) -> CommandId {
        self.analysis.effects.commands.len()
    }

    fn pipe_from(&mut self, producers: std::ops::Range<CommandId>) {
        let fed = &mut self.analysis.effects.commands[producers.end..];
        let producers = Vec::from_iter(producers.take(limits::PRODUCERS));
        fed.iter_mut().for_each(|command| add_producers(&mut command.fed_by, &producers));
    }

    fn afford(&mut self, bytes: usize) -> bool {
        self.analysis.afford(bytes)
    }

    fn touch(&mut self, touch: Touch) {
        let Self { analysis, shell, frame, id, origin, skipped, .. } = self;
        let cause = Cause { cwd: &shell.cwd, frame, command: *id, program: origin, skipped };
        analysis.touch(&cause, touch, None);
    }

    fn transfer(&mut self, source: &str, destination: &str, moves: bool) {
        programs::transfer(self, source, destination, moves);
    }

    fn edit_with_perl(&mut self, path: &str, code: &str) {
        programs::edit_with_perl(self, path, code);
    }

    fn query(&mut self, text: &str, dialect: Option<Dialect>, is_in_memory: bool) {
        self.analysis.has_attached |= is_in_memory && text.to_ascii_lowercase().contains("attach");
        let is_in_memory = is_in_memory && !self.analysis.has_attached;
        if !partial::is_known(text) {
            self.unresolved_query("part of the SQL is only known at run time");
        }
        if !partial::is_opaque(text) {
            let query =
                Query { text: text.to_owned(), dialect, is_in_memory, origin: self.origin.clone(), command: self.id };
            self.analysis.effects.queries.push(query);
        }
    }

    fn unresolved_query(&mut self, reason: &str) {
        let (reason, origin) = (reason.to_owned(), self.origin.clone());
        self.analysis.effects.unresolved.push(Unresolved { doubt: Doubt::Query, reason, origin, command: self.id });
    }

    fn unresolved_command(&mut self, reason: &str) {
        self.doubt(reason);
    }

    fn unreadable(&mut self, reason: &str) {
        self.doubt(reason);
        if self.frame.is_own_text() && !self.analysis.is_dead {
            self.analysis.effects.mark_unread(reason, &self.origin);
        }
    }

    fn may_parse(&mut self, code: &str) -> bool {
        let allowance = &self.analysis.allowance;
        code.len() <= allowance.room(Cost::Code) && allowance.spend(Cost::Code, code.len())
    }

    fn run_line(&mut self, line: &str) {
        let frame = Frame { is_handed_on: true, ..self.started_frame(Source::Absent) };
        let has_printed = self.has_printed;
        self.start_shell(line, Vec::new(), &frame);
        self.has_printed = has_printed;
    }

    fn run(&mut self, words: Vec<String>, stdin: Input) {
        let stdin = match stdin {
            Input::Absent => Source::Absent,
            Input::Text(text) => Source::of(Output::of(&*text)),
            Input::Unknown => Source::of(Output::unknown()),
        };
        self.analysis.dispatch(Words::of(words), self.shell.clone(), &self.started_frame(stdin), false);
    }

    fn capture(&mut self, is_captured: bool) -> bool {
        std::mem::replace(&mut self.captures, is_captured)
    }

    fn load(&mut self, path: &str) {
        let carried = self.carried_in(path);
        self.loads(&carried);
    }

    fn open_url(&mut self, url: &str) {
        self.analysis.open_url(url, &self.program, self.id);
    }

    fn send_environment(&mut self) {
        let carried = self.environment("", '\n');
        self.analysis.let_out(&carried, End::Network, self.id);
    }

    fn show(&mut self, text: &str) {
        for name in partial::marks(text).take(limits::PASSES) {
            let carried = match name {
                partial::ALL_VARIABLES => self.environment("", '\n'),
                _ => self.analysis.carried_as(name, &self.shell, &self.frame),
            };
            let carried = self.analysis.part_of(&carried, Part::Any);
            self.analysis.route(&self.frame, &carried, self.id);
        }
    }
}
