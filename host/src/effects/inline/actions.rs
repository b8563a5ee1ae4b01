//! Reports what a library call does.

use std::rc::Rc;

use super::Language::{Node, Perl, Ruby};
use super::calls::Arguments;
use super::library::{self, APPEND, Action, Effect, MAKE_FOLDER, READ, Transform, WRITE, WRITE_TREE};
use super::reader::CodeReader;
use super::value::{ABSENT, NOTHING, Value};
use crate::effects::partial;
use crate::effects::process::{Input, Touch};
use crate::text::UNKNOWN;

const PATH_NAMES: &str = "file path name filename fname path_or_buf dst";
/// Past this many ways to combine a command's words or a copy's two ends, they are summed up.
const MAX_COMBINATIONS: usize = 64;
/// Further options of `argparse` count as unknown.
const MAX_OPTIONS: usize = 64;

impl CodeReader<'_> {
    /// `name` is the function's, for messages.
    pub fn act(&mut self, action: Action, name: &str, arguments: &Arguments) -> Value {
        let at = |index: usize| arguments.positional.get(index).unwrap_or(ABSENT);
        let is_method = library::action(self.language, name) != Some(action);
        match action {
            Action::At(index, mut effect) => {
                effect.tree |= effect != MAKE_FOLDER && arguments.is_set("recursive");
                if let Some(path) = arguments.get(index, PATH_NAMES) {
                    self.touch(name, effect, &path.flattened());
                    if effect == READ {
                        return self.input(path);
                    }
                }
            }
            Action::From(0, effect) if arguments.positional.is_empty() && self.language == Perl => {
                let topic = self.named("$_");
                self.touch(name, effect, &topic);
            }
            Action::From(index, effect) => {
                for path in arguments.positional.iter().skip(index).filter(|value| !matches!(value, Value::Map(_))) {
                    self.touch(name, effect, &path.flattened());
                }
            }
            Action::IfPath(effect) if at(1).texts().iter().all(|text| text.contains(['.', '/'])) => {
                self.touch(name, effect, at(1))
            }
            Action::Put(effect) => {
                let appends = arguments.option("flag mode").is_some_and(|mode| mode.summary().starts_with('a'));
                self.put(name, if appends { APPEND } else { effect }, at(0), at(1));
            }
            Action::Print => match at(0) {
                Value::Output(_) if at(1).known().is_some() => self.put(name, APPEND, at(0), at(1)),
                // Ruby's Pathname, and Python's ElementTree.
                path if self.language == Ruby
                    && name == "write"
                    && !path.is_opaque()
                    && !matches!(path, Value::Output(_)) =>
                {
                    self.put(name, WRITE, at(0), at(1))
                }
                Value::Unknown if at(1).known().is_some_and(|text| text.ends_with(".xml")) => {
                    self.touch(name, WRITE, at(1))
                }
                _ => {}
            },
            Action::Show => arguments.positional.iter().for_each(|value| self.show(value)),
            Action::Send => {
                let marks: String =
                    arguments.positional.iter().chain(arguments.option("json data")).map(Value::marks).collect();
                if self.is_inline() && partial::marks(&marks).any(|name| name == partial::ALL_VARIABLES) {
                    self.process.send_environment();
                }
                // `urlopen` takes it in the place of its URL.
                if name == "urllib.request.Request" {
                    return arguments.get(0, "url").cloned().unwrap_or(Value::Unknown);
                }
            }
            Action::Load => {
                let path = arguments.get(0, "dotenv_path path").and_then(Value::known);
                self.process.load(path.unwrap_or(".env"));
                if name == "dotenv.dotenv_values" {
                    return Value::Name("os.environ".to_owned());
                }
            }
            Action::Open => return self.open(name, arguments, is_method),
            Action::PerlOpen => self.perl_open(arguments),
            Action::MoveOrReplace if arguments.positional.len() != 2 || !arguments.named.is_empty() => {
                return if name == "replace" { self.compute(Transform::Replace, arguments) } else { Value::Unknown };
            }
            Action::MoveOrReplace
                if matches!(at(1), Value::Map(_)) || at(0).is_opaque() && !at(1).summary().contains(['.', '/']) => {}
            Action::Copy | Action::Move | Action::MoveOrReplace => {
                let (source, destination) = (arguments.get(0, "src"), arguments.get(1, "dst"));
                self.transfer(
                    &source.unwrap_or(&Value::Unknown).flattened(),
                    destination.unwrap_or(&Value::Unknown),
                    action != Action::Copy,
                );
            }
            Action::Extract(index) => {
                let folder = arguments.get(index, "path extract_dir").cloned().unwrap_or_else(|| Value::text("."));
                self.touch(name, WRITE_TREE, &folder.child(&Value::Unknown, false));
            }
            Action::FileInput => {
                let files =
                    arguments.get(0, "files").cloned().unwrap_or_else(|| Value::list_of(self.arguments.clone()));
                let edits = arguments.get(1, "inplace").is_some_and(Value::may_be_true);
                self.touch(name, if edits { WRITE } else { READ }, &files.flattened());
            }
            Action::Shell | Action::Spawn => self.start(action, name, arguments),
            Action::Evaluate => {
                return self.evaluate(arguments.positional.last().filter(|_| self.language == Node).unwrap_or(at(0)));
            }
            Action::RunScript => {
                let interpreter = self.language.interpreter().to_owned();
                self.process.run(vec![interpreter, at(0).summary()], Input::Absent);
            }
            Action::ChangeDirectory => self.process.change_directory(&at(0).summary()),
            Action::Import if let Some(module) = at(0).known() => {
                self.import(module);
                return Value::Name(library::canonical(self.language, module));
            }
            Action::Include if let Value::Name(module) = at(0) => self.open_module(module),
            Action::Attribute => match (at(0), at(1).known()) {
                (owner, Some(member)) => return self.member(owner, member),
                (Value::Name(module), None) if matches!(module.as_str(), "os" | "shutil" | "subprocess") => {
                    self.process.unresolved_command("it picks a function at run time");
                }
                _ => {}
            },
            Action::Connect(dialect) => {
                return self.connect(dialect, &arguments.get(0, "database").unwrap_or(ABSENT).summary());
            }
            Action::Sql(may_be_connection) => return self.sql(name, arguments, may_be_connection),
            Action::AddOption => self.add_option(arguments),
            Action::ParseOptions => return self.afford(Value::Map(self.options.clone())),
            Action::Compute(transform) => return self.compute(transform, arguments),
            _ => {}
        }
        Value::Unknown
    }

    /// In a script's file every branch is taken, so there a line for debugging would stop each run.
    pub fn show(&mut self, value: &Value) {
        if self.is_inline() {
            self.process.show(&value.marks());
        }
    }

    pub fn touch(&mut self, name: &str, effect: Effect, paths: &Value) {
        self.put(name, effect, paths, &Value::Unknown);
    }

    fn put(&mut self, name: &str, effect: Effect, paths: &Value, content: &Value) {
        let is_stream = |value: &&Value| match value {
            Value::Name(name) => ["sys.std", "process.std", "STD", "$std"].iter().any(|start| name.starts_with(start)),
            _ => matches!(
                value.known(),
                Some("" | "0" | "1" | "2" | "-" | "/dev/null" | "/dev/stdin" | "/dev/stdout" | "/dev/stderr")
            ),
        };
        let after: Option<Rc<str>> = content.known().map(Into::into);
        for path in paths.alternatives().iter().filter(|value| !is_stream(value)) {
            let origin = Some(format!("{}: {name}", self.process.program()));
            let touch = Touch::new(effect.kind, path.summary());
            self.process.touch(Touch {
                manner: effect.manner,
                tree: effect.tree,
                after: after.clone(),
                origin,
                ..touch
            });
        }
    }

    fn open(&mut self, name: &str, arguments: &Arguments, is_method: bool) -> Value {
        let path = arguments.get(0, PATH_NAMES).unwrap_or(ABSENT);
        let mode = arguments.get(1, "mode flags").unwrap_or(ABSENT);
        // Other objects have an `open` too, which takes no mode.
        let is_doubtful =
            (is_method || name == "open") && matches!(path, Value::Name(_) | Value::Input(_) | Value::Unknown);
        let writes = |mode: &Value| match mode {
            Value::Text(mode) if !mode.contains(UNKNOWN) => {
                let letters = mode.split([':', '|']).next().unwrap_or_default();
                letters.chars().all(|c| "rwaxbts+>".contains(c)) && letters.contains(['w', 'a', 'x', '+', '>'])
            }
            Value::Name(flag) if flag.contains("O_") || flag.starts_with("File.") => {
                ["WRONLY", "RDWR", "CREAT", "TRUNC", "APPEND"].iter().any(|end| flag.ends_with(end))
            }
            _ => !is_doubtful && !mode.summary().starts_with('r'),
        };
        if !mode.alternatives().iter().any(writes) {
            self.touch(name, READ, path);
            return self.input(path);
        }
        let appends = mode.known().is_some_and(|mode| mode.starts_with('a'));
        self.touch(name, if appends { APPEND } else { WRITE }, path);
        path.map(|path| Value::Output(path.summary()))
    }

    fn input(&self, path: &Value) -> Value {
        path.known().map_or(Value::Unknown, |path| Value::Input(partial::joined(&self.process.directory(), path)))
    }

    /// `open HANDLE, MODE, PATH`, or with the mode and the path in one string.
    fn perl_open(&mut self, arguments: &Arguments) {
        let [_, mode, operands @ ..] = arguments.positional.as_slice() else { return };
        for text in mode.texts() {
            let text = text.trim();
            let attached = text.trim_start_matches(['+', '<', '>']).trim_start();
            let target = operands.first().cloned().unwrap_or_else(|| Value::text(attached));
            match text {
                "-|" | "|-" => self.start(Action::Spawn, "open", &Arguments::of(operands.to_vec())),
                _ if text.starts_with('|') || text.ends_with('|') => self.process.run_line(text.trim_matches('|')),
                // It duplicates a handle.
                _ if attached.starts_with('&') => {}
                _ if text.starts_with(">>") => self.touch("open", APPEND, &target),
                _ if text.starts_with(['>', '+']) || text.starts_with(UNKNOWN) && !operands.is_empty() => {
                    self.touch("open", WRITE, &target)
                }
                _ => self.touch("open", READ, &target),
            }
        }
    }

    fn transfer(&mut self, sources: &Value, destinations: &Value, moves: bool) {
        let (sources, destinations) = (sources.texts(), destinations.texts());
        if sources.len() * destinations.len() <= MAX_COMBINATIONS && sources.len() != destinations.len() {
            for (source, destination) in
                sources.iter().flat_map(|source| destinations.iter().map(move |to| (source, to)))
            {
                self.process.transfer(source, destination, moves);
            }
            return;
        }
        // Several sources and destinations most likely come from one loop, so they are paired up. Each is used at
        // least once.
        let pairs = sources.iter().cycle().zip(destinations.iter().cycle());
        for (source, destination) in pairs.take(sources.len().max(destinations.len())) {
            self.process.transfer(source, destination, moves);
        }
    }

    pub fn run_lines(&mut self, lines: &Value) {
        for line in lines.texts() {
            self.process.run_line(&line);
        }
    }

    fn start(&mut self, action: Action, name: &str, arguments: &Arguments) {
        let outer = arguments.option("cwd chdir").filter(|folder| **folder != NOTHING).map(|folder| {
            let outer = self.process.directory();
            self.process.change_directory(&folder.summary());
            outer
        });
        let is_shown = matches!(name, "os.system" | "system" | "subprocess.call" | "subprocess.check_call")
            || name == "subprocess.run" && arguments.option("capture_output stdout").is_none();
        let was_captured = self.process.capture(!is_shown);
        let mut words: Vec<&Value> =
            arguments.positional.iter().filter(|value| !matches!(value, Value::Map(_))).collect();
        words.extend(arguments.option("args").filter(|_| words.is_empty()));
        // `os.execv` takes the program, and then its arguments with its name.
        if name.starts_with("os.exec") && words.len() > 1 {
            words.remove(0);
        }
        let (first, others) = words.split_first().unwrap_or((&ABSENT, &[]));
        let uses_shell = action == Action::Shell
            || arguments.is_set("shell")
            || others.is_empty() && matches!(self.language, Perl | Ruby);
        for command in first.alternatives() {
            let mut words = if let Value::List(items) = command { items.clone() } else { vec![command.clone()] };
            for other in others.iter().filter(|_| action == Action::Spawn) {
                match other {
                    Value::List(items) => words.extend_from_slice(items),
                    _ => words.push((*other).clone()),
                }
            }
            let is_line = uses_shell && (words.len() == 1 || self.language == Node);
            for words in combinations(&words) {
                if is_line {
                    self.process.run_line(&words.join(" "));
                } else {
                    self.process.run(words, input_of(arguments));
                }
            }
        }
        self.process.capture(was_captured);
        if let Some(outer) = outer {
            self.process.change_directory(&outer);
        }
    }

    fn evaluate(&mut self, code: &Value) -> Value {
        code.map(|code| match code {
            _ if self.can_follow_calls()
                && let Some(code) = code.known() =>
            {
                self.fuel = self.fuel.saturating_sub(code.len());
                self.code(code)
            }
            Value::Input(path)
                if self.can_follow_calls()
                    && let Input::Text(code) = self.process.read(path) =>
            {
                self.fuel = self.fuel.saturating_sub(code.len());
                self.code(&code)
            }
            _ => {
                self.process.unresolved_command("it runs code that is only known at run time");
                Value::Unknown
            }
        })
    }

    /// Notes what `argparse` will make of one option.
    fn add_option(&mut self, arguments: &Arguments) {
        let flags: Vec<&str> = arguments.positional.iter().skip(1).filter_map(Value::known).collect();
        let Some(flag) = flags.iter().find(|flag| flag.starts_with("--")).or(flags.first()) else { return };
        let name = arguments
            .option("dest")
            .cloned()
            .unwrap_or_else(|| Value::text(flag.trim_start_matches('-').replace('-', "_")));
        let mut given = Vec::new();
        self.fuel = self.fuel.saturating_sub(self.arguments.len());
        for (at, word) in self.arguments.iter().enumerate().filter(|_| self.fuel > 0) {
            let (typed, attached) =
                word.split_once('=').map_or((word.as_str(), None), |(typed, value)| (typed, Some(value)));
            if !flag.starts_with('-') && !word.starts_with('-') {
                given.push(Value::text(word));
            } else if flags.iter().any(|flag| *flag == typed || typed.len() > 2 && flag.starts_with(typed)) {
                given.push(
                    attached.or(self.arguments.get(at + 1).map(String::as_str)).map_or(Value::Unknown, Value::text),
                );
            } else if word.starts_with(UNKNOWN)
                && at.checked_sub(1).is_none_or(|at| !self.arguments[at].starts_with('-'))
            {
                given.push(Value::Unknown);
            }
        }
        let takes_several = arguments.option("nargs action").is_some_and(|count| count.known() != Some("?"));
        let value = match arguments.option("default") {
            _ if self.fuel == 0 => Value::Unknown,
            default if given.is_empty() => default.cloned().unwrap_or(NOTHING),
            _ if takes_several && flag.starts_with('-') => Value::Unknown,
            _ if takes_several => Value::List(given),
            _ => Value::either(given),
        };
        if self.options.len() < MAX_OPTIONS {
            self.options.push((name, value));
        }
    }
}

fn input_of(arguments: &Arguments) -> Input {
    match (arguments.option("input stdin_data"), arguments.option("stdin")) {
        (Some(text), _) => Input::Text(text.summary().into()),
        (None, Some(_)) => Input::Unknown,
        (None, None) => Input::Absent,
    }
}

/// Each list of words that the values may be.
fn combinations(values: &[Value]) -> Vec<Vec<String>> {
    let mut lists = vec![Vec::new()];
    for value in values.iter().filter(|value| **value != NOTHING) {
        let texts = if lists.len() * value.alternatives().len() > MAX_COMBINATIONS {
            vec![value.summary()]
        } else {
            value.texts()
        };
        if let [only] = texts.as_slice() {
            lists.iter_mut().for_each(|list| list.push(only.clone()));
        } else {
            lists = lists
                .iter()
                .flat_map(|list| texts.iter().map(|text| [list.as_slice(), std::slice::from_ref(text)].concat()))
                .collect();
        }
    }
    lists.retain(|list| !list.is_empty());
    lists
}
