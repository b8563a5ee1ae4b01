//! Runs one simple command: its assignments, then a function, a builtin or a program.

use std::cell::OnceCell;
use std::rc::Rc;

use super::expand::{Expansion, Words};
use super::files::{Content, Planned};
use super::invocation::Invocation;
use super::state::{Flow, Shell, Status};
use super::stream::{Frame, Output, Packed, Source, add_producers};
use super::syntax::{Assignment, Operator, Redirect, Statement, Word};
use super::{Analysis, builtins, limits, partial, programs};
use crate::effects::flow::{Strand, Wiring};
use crate::effects::{Command, CommandId};
use crate::paths::{AbsPath, Style};
use crate::syntax::command_line;
use crate::syntax::options::Arguments;

impl Analysis<'_> {
    pub fn simple(
        &mut self,
        assignments: &[Assignment],
        words: &[Word],
        redirects: &[Redirect],
        mut shell: Shell,
        frame: &Frame,
    ) -> Vec<Shell> {
        let prints = words.first().and_then(Word::bare) == Some("echo");
        let mut expansion = Expansion::new(self, &mut shell, frame);
        expansion.keeps_lines = prints;
        let words = expansion.words(words);
        let is_loose = expansion.loose;
        let is_temporary = !words.texts.is_empty();
        let mut hidden = Vec::new();
        for assignment in assignments {
            hidden
                .extend(is_temporary.then(|| (&assignment.name, expansion.shell.variable(&assignment.name).cloned())));
            expansion.assign(assignment, is_temporary);
        }
        let status = expansion.status;
        self.trace(&words.carried, &shell, frame);
        // Redirects are expanded without the command's own assignments.
        let mut before = (!hidden.is_empty() && !redirects.is_empty()).then(|| shell.clone());
        if let Some(before) = &mut before {
            hidden.iter().rev().for_each(|(name, old)| before.restore(name, old.clone()));
        }
        let opened = self.open(redirects, before.as_mut().unwrap_or(&mut shell), frame);
        let (command, mut states) = if is_temporary {
            let command = self.effects.commands.len();
            if let Some(pipe) = opened.frame.stdout.as_ref().filter(|_| is_loose) {
                pipe.output.borrow_mut().loose = true;
            }
            (Some(command), self.dispatch(words, shell, &opened.frame, true))
        } else {
            // `$(< file)` is the file's text.
            if redirects.iter().any(|redirect| redirect.operator == Operator::Read) {
                let text = self.data(&opened.frame.stdin);
                self.emit(&opened.frame, text.unwrap_or_default(), None);
                let carried = self.carried_by(&opened.frame.stdin);
                self.route(&opened.frame, &carried, frame.parent);
            }
            (None, vec![shell.with(status)])
        };
        let may_fail = opened.may_fail();
        self.close(opened, command.filter(|command| *command < self.effects.commands.len()));
        for state in &mut states {
            if may_fail && state.status == Status::Passed {
                state.status = Status::Either;
            }
            hidden.iter().rev().for_each(|(name, old)| state.restore(name, old.clone()));
        }
        states
    }

    /// Lists a command and follows it. `finds_functions` is off behind `command` and other wrappers.
    pub fn dispatch(&mut self, mut words: Words, shell: Shell, frame: &Frame, finds_functions: bool) -> Vec<Shell> {
        if words.texts.iter().filter(|word| word.starts_with('-')).count() > limits::OPTIONS {
            self.exhaust("it has too many options");
        } else if words.texts.len() > limits::ARGUMENTS {
            self.shorten(&mut words.texts);
            words.spans.truncate(1);
        }
        if words.texts.is_empty() || !self.afford_folder(&shell.cwd) || !self.enter() {
            return vec![shell.with(Status::Either)];
        }
        for word in words.texts.iter_mut().filter(|_| frame.holds_secrets()) {
            if let Some((name, _)) = word.split_once('=') {
                *word = format!("{name}={}", partial::ANYTHING);
            }
        }
        let id = self.list(&words, &shell, frame);
        let invoked_as = words.texts.remove(0);
        let function = shell.functions.get(&invoked_as).filter(|_| finds_functions).cloned();
        let states = if let Some(function) = function {
            (self.effects.commands[id].is_wrapper, self.effects.commands[id].is_function) = (true, true);
            self.call(
                &function.0,
                words.texts,
                shell,
                &Frame { parent: Some(id), given: words.carried, ..frame.clone() },
            )
        } else {
            let program = self.effects.commands[id].program.clone();
            let mut invocation = Invocation::new(self, shell, frame, Some(id), program, words);
            match builtins::run(&invoked_as, &mut invocation) {
                Some(states) => states,
                None => {
                    let shell = invocation.shell.clone();
                    programs::run(&invoked_as, &mut invocation);
                    vec![shell.with(invocation.finish())]
                }
            }
        };
        self.leave();
        states
    }

    fn call(&mut self, body: &Statement, arguments: Vec<String>, mut shell: Shell, frame: &Frame) -> Vec<Shell> {
        let arguments = shell.arguments.iter().take(1).cloned().chain(arguments).collect();
        let outer = (std::mem::replace(&mut shell.arguments, Rc::new(arguments)), std::mem::take(&mut shell.hidden));
        let mut states = self.statement(body, shell, frame);
        for state in states.iter_mut().filter(|state| state.flow != Flow::Exit) {
            for (name, old) in std::mem::take(&mut state.hidden).iter().rev() {
                state.restore(name, old.clone());
            }
            (state.arguments, state.hidden) = outer.clone();
            state.flow = Flow::Onward;
        }
        states
    }

    pub fn list(&mut self, words: &Words, shell: &Shell, frame: &Frame) -> CommandId {
        let mut fed_by = words.producers.clone();
        let mut stdin = None;
        match &frame.stdin {
            Source::Pipe(pipe) => {
                let output = pipe.output.borrow();
                add_producers(&mut fed_by, &output.producers);
                // Every command in a loop shares the loop's input, which only `read` takes.
                let is_given = pipe.unread.borrow().is_none() && !output.loose && !partial::is_opaque(&output.text);
                stdin = (is_given && self.afford(output.text.len())).then(|| output.text.as_str().into());
            }
            Source::File(path, _) => add_producers(&mut fed_by, self.files.producers(path)),
            Source::Absent => {}
        }
        let environment = shell.environment();
        // Commands share an environment until it changes.
        let is_copy = self.effects.commands.last().is_none_or(|last| !Rc::ptr_eq(&last.environment, environment));
        self.afford(
            environment.iter().map(|(name, value)| 16 + if is_copy { (name.len() + value.len()) / 4 } else { 0 }).sum(),
        );
        let (invoked_as, arguments) = (&words.texts[0], &words.texts[1..]);
        let program =
            program_name(self.original(invoked_as, &shell.cwd).as_deref().unwrap_or(invoked_as), self.style());
        let global_options = command_line::global_options(&program, arguments);
        let valued = command_line::valued_global_options(&program).unwrap_or_default();
        let global = Arguments::parse(&arguments[..global_options], valued);
        let moved = |folder: AbsPath, path| folder.join(path, self.style());
        // Terraform's long options have one dash.
        let chdir = arguments[..global_options].iter().filter_map(|word| word.strip_prefix("-chdir="));
        let folders = global.values(command_line::FOLDER_OPTIONS).chain(chdir);
        let works_in = folders.take(limits::NESTING).fold(shell.cwd.clone(), moved);
        let id = self.effects.commands.len();
        let wiring = Wiring {
            stdin: self.input_strand(&frame.stdin),
            words: self.tie(&words.carried),
            files: Vec::new(),
            expects_absence: frame.discards_errors && !self.has_acted,
        };
        if !self.is_dead {
            let printed = self.strand(Strand::Printed(id));
            self.route(frame, &[printed], Some(id));
        }
        self.effects.commands.push(Command {
            wiring,
            global_options,
            works_in,
            parsed: OnceCell::new(),
            program,
            invoked_as: invoked_as.clone(),
            arguments: arguments.to_vec(),
            environment: environment.clone(),
            directory: shell.cwd.clone(),
            stdin,
            fed_by,
            parent: frame.parent,
            is_wrapper: false,
            is_function: false,
            remote: frame.remote.as_deref().map(str::to_owned),
            script: frame.script.as_deref().cloned(),
            spans: words.spans.clone(),
        });
        id
    }

    /// The program that the call itself copied or linked to `path`.
    fn original(&self, path: &str, cwd: &AbsPath) -> Option<String> {
        let real = (self.has_acted && path.contains('/')).then(|| self.files.resolve(cwd, path, false))?;
        match self.files.planned(&real)? {
            Planned::Link(original) | Planned::File(Content { base: Some(original), .. }) => {
                Some(original.name().to_owned())
            }
            _ => None,
        }
    }

    /// Adds to what a frame's commands have printed.
    pub fn emit(&mut self, frame: &Frame, mut output: Output, command: Option<CommandId>) {
        let Some(pipe) = frame.stdout.as_ref().filter(|_| !self.is_dead) else { return };
        if !self.afford(output.text.len()) {
            output.text = Output::unknown().text;
        }
        output.loose |= self.files.branches.len() > pipe.branches && !output.text.is_empty();
        if let Some(command) = command {
            output.producers.insert(0, command);
            add_producers(&mut output.producers, &self.effects.commands[command].fed_by);
        }
        pipe.output.borrow_mut().append(&output);
    }

    /// The text of an input that is handled as data.
    pub fn data(&mut self, source: &Source) -> Option<Output> {
        match source {
            Source::Absent => None,
            Source::Pipe(pipe) => Some(pipe.output.borrow().clone()),
            Source::File(path, _) => Some(self.file_data(path)),
        }
    }

    /// The text of a file that a command handles as data. It could end up in a path or an argument, and from there
    /// in a message, so a file that may be a secret is never read from the disk.
    pub fn file_data(&mut self, path: &AbsPath) -> Output {
        const CODE: [&str; 13] =
            ["sql", "sh", "bash", "py", "js", "mjs", "cjs", "ts", "rb", "pl", "ps1", "patch", "diff"];
        let is_code = |base: &AbsPath| base.name().rsplit_once('.').is_some_and(|(_, end)| CODE.contains(&end));
        let is_open = self.files.content(path).is_some_and(|content| content.base.as_ref().is_none_or(is_code));
        is_open.then(|| self.files.read(path)).flatten().unwrap_or_else(|| Output::packing(Packed::File(path.clone())))
    }
}

fn program_name(invoked_as: &str, style: Style) -> String {
    let name = invoked_as.rsplit(['/', '\\']).next().unwrap_or_default();
    // zsh looks `=rm` up on the PATH.
    let name = name.strip_prefix('=').filter(|rest| !rest.is_empty()).unwrap_or(name);
    let name = if style.folds_case() { name.to_lowercase() } else { name.to_owned() };
    let extensions: &[&str] = if style == Style::Windows { &[".exe", ".cmd", ".bat"] } else { &[".exe"] };
    extensions.iter().find_map(|extension| name.strip_suffix(extension)).map_or_else(|| name.clone(), str::to_owned)
}
