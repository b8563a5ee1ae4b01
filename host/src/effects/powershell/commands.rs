//! Commands: cmdlets, scripts and programs.

use super::cmdlets::{self, Cmdlet, Does};
use super::lexer::{Part, Token};
use super::parameters::{Argument, Parameters};
use super::script::{Flow, Items, Script, joined, leaf, parent, summed_up, unknown};
use crate::effects::process::{Input, Touch};
use crate::effects::{AccessKind, Manner, Search, partial};
use crate::text::{self, UNKNOWN};

impl Script<'_> {
    pub fn command(&mut self, tokens: &[&Token], input: Option<Flow>) -> Flow {
        let is_called = tokens.first().is_some_and(|first| **first == Token::Call || first.bare() == Some("."));
        let Some((Token::Word(first), tokens)) = tokens[usize::from(is_called)..].split_first() else {
            return Flow::Items(Vec::new());
        };
        let names = self.word(first);
        // Blocks among the arguments see the input as `$_`.
        let outer = input.as_ref().map(|input| self.variables.insert("_".into(), input.items()));
        let arguments = self.arguments(tokens);
        if let Some(outer) = outer {
            self.variables.insert("_".into(), outer.unwrap_or_else(unknown));
        }
        let name = match names.as_slice() {
            _ if matches!(first.as_slice(), [Part::Block(_)]) => return Flow::Items(names),
            [name] => name.clone(),
            _ => UNKNOWN.into(),
        };
        let mut words: Vec<String> = arguments.iter().flat_map(|argument| argument.items.clone()).collect();
        // Windows PowerShell has these as aliases, and later versions run the programs.
        let is_download =
            matches!(name.as_str(), "curl" | "wget") && words.iter().any(|word| word.eq_ignore_ascii_case("-outfile"));
        if name.eq_ignore_ascii_case("write-host") {
            self.process.show(&words.concat());
        }
        if let Some(cmdlet) = cmdlets::find(if is_download { "iwr" } else { &name }) {
            words.insert(0, cmdlet.name.to_owned());
            self.process.run(words, Input::Absent);
            if !self.process.afford(0) {
                return Flow::Items(unknown());
            }
            let is_splatted = arguments
                .iter()
                .any(|argument| argument.is_bare && argument.items.first().is_some_and(|word| word.starts_with('@')));
            if is_splatted && !matches!(cmdlet.does, Does::Nothing | Does::Filter | Does::Echo) {
                self.process.unresolved_command(&format!("the parameters of {} come from a table", cmdlet.name));
                return Flow::Items(unknown());
            }
            let mut parameters = Parameters::bind(arguments, cmdlet.positional, cmdlet.does == Does::List);
            parameters.is_literal |= parameters.get("path").is_none();
            return self.cmdlet(cmdlet, &parameters, input);
        }
        if !self.functions.contains(&name.to_ascii_lowercase()) {
            let stdin = match input {
                None => Input::Absent,
                Some(Flow::Content(path)) => self.process.read(&path),
                Some(Flow::Items(lines)) if lines == unknown() => Input::Unknown,
                Some(Flow::Items(lines)) => Input::Text((lines.join("\n") + "\n").into()),
            };
            self.program(&name, words, stdin);
        }
        Flow::Items(unknown())
    }

    fn program(&mut self, name: &str, words: Vec<String>, stdin: Input) {
        let lower = name.to_ascii_lowercase();
        if lower.ends_with(".ps1") {
            return self.run_file(name);
        }
        if cmdlets::is_unknown_change(name) {
            self.process.unresolved_command(&format!("what {} does is not known", text::line(name, 60)));
        }
        let program = self.path(name);
        super::cmd::run_program(self.process, &program, words, stdin);
    }

    fn arguments(&mut self, tokens: &[&Token]) -> Vec<Argument> {
        let mut arguments: Vec<Argument> = Vec::new();
        let mut continues = false;
        for token in tokens {
            if let Token::Word(parts) = token {
                let items = self.word(parts);
                match arguments.last_mut().filter(|_| continues) {
                    Some(last) => last.items.extend(items),
                    None => arguments.push(Argument { is_bare: matches!(parts.first(), Some(Part::Bare(_))), items }),
                }
            } else if **token == Token::Call && !std::ptr::eq(*token, tokens[tokens.len() - 1]) {
                self.process.unresolved_command("a command follows `&` on the same line");
            }
            continues = **token == Token::Comma;
        }
        arguments
    }

    /// The paths that a cmdlet acts on: its parameter, or else its input, with wildcards expanded.
    fn paths(&mut self, parameters: &Parameters, input: Option<&Flow>) -> Items {
        let mut paths = Vec::new();
        for path in parameters.get("path").or_else(|| input.map(Flow::items)).unwrap_or_default() {
            let path = self.path(&path);
            match path.contains(['*', '?']) && !parameters.is_literal {
                true if path.contains(UNKNOWN) => {
                    paths.push(path.replace(['*', '?'], UNKNOWN.encode_utf8(&mut [0; 4])))
                }
                true => paths.extend(self.process.glob(&path)),
                false => paths.push(path),
            }
        }
        paths
    }

    fn cmdlet(&mut self, cmdlet: &Cmdlet, parameters: &Parameters, input: Option<Flow>) -> Flow {
        let (name, here) = (cmdlet.name, || vec![".".to_owned()]);
        let given = |parameter: &str| parameters.get(parameter).unwrap_or_default();
        let takes_paths = !matches!(cmdlet.does, Does::Write | Does::Append | Does::Search | Does::List);
        let paths = match cmdlet.does {
            Does::List | Does::JoinPath | Does::Start => Vec::new(),
            _ => self.paths(parameters, input.as_ref().filter(|_| takes_paths)),
        };
        let variable = given("path").first().and_then(|path| {
            Some(path.to_ascii_lowercase().strip_prefix("env:")?.trim_start_matches(['/', '\\']).to_owned())
        });
        let output = match cmdlet.does {
            Does::List | Does::Read | Does::Locate if let Some(variable) = variable => {
                self.environment(if variable.is_empty() || variable.contains('*') { "*" } else { &variable })
            }
            Does::Nothing if matches!(name, "Format-Table" | "Format-List" | "Out-String" | "Out-Host") => {
                let items = input.map(|input| input.items()).unwrap_or_default();
                vec![
                    items
                        .iter()
                        .flat_map(|item| partial::marks(item))
                        .filter_map(partial::marked)
                        .chain([UNKNOWN.into()])
                        .collect(),
                ]
            }
            Does::List => self.list(parameters),
            Does::Read => {
                self.touch_all(name, AccessKind::Read, None, &paths);
                if let [path] = paths.as_slice() {
                    return Flow::Content(path.clone());
                }
                unknown()
            }
            Does::Locate => paths,
            Does::JoinPath => {
                given("childpath").iter().fold(given("path"), |path, name| joined(path, &[format!("/{name}")]))
            }
            Does::SplitPath => {
                paths.iter().map(|path| if parameters.has("leaf") { leaf(path) } else { parent(path) }).collect()
            }
            Does::GetLocation => vec![self.process.directory()],
            Does::Echo => given("value"),
            Does::ForEach => given("process"),
            Does::Filter => return input.unwrap_or(Flow::Items(Vec::new())),
            Does::SetLocation | Does::PushLocation | Does::PopLocation => {
                let left = if cmdlet.does == Does::PopLocation { self.locations.pop() } else { None };
                self.locations.extend((cmdlet.does == Does::PushLocation).then(|| self.process.directory()));
                match left.as_ref().map_or(paths.as_slice(), std::slice::from_ref) {
                    [] => {}
                    [folder] if folder != "-" => self.process.change_directory(folder),
                    _ => self.process.change_directory(&UNKNOWN.to_string()),
                }
                Vec::new()
            }
            _ if parameters.has("whatif") => Vec::new(),
            _ => {
                self.act(
                    cmdlet,
                    parameters,
                    &paths,
                    input.as_ref(),
                    &parameters.get("destination").unwrap_or_else(here),
                );
                if matches!(cmdlet.does, Does::Create | Does::CreateFolder) { paths } else { unknown() }
            }
        };
        Flow::Items(summed_up(output))
    }

    fn act(
        &mut self,
        cmdlet: &Cmdlet,
        parameters: &Parameters,
        paths: &[String],
        input: Option<&Flow>,
        destinations: &[String],
    ) {
        let name = cmdlet.name;
        let given = |parameter: &str| parameters.get(parameter).unwrap_or_default();
        let piped = input.map(Flow::items);
        match cmdlet.does {
            Does::Write | Does::Append => {
                let lines = parameters
                    .get("value")
                    .or(piped.clone())
                    .filter(|_| !name.starts_with("Export"))
                    .unwrap_or_default();
                // With a value of its own, or none at all, it takes its paths from the pipeline.
                let takes_paths = paths.is_empty() && (parameters.get("value").is_some() || name == "Clear-Content");
                let piped = piped.filter(|_| takes_paths);
                self.write(
                    name,
                    piped.as_deref().unwrap_or(paths),
                    cmdlet.does == Does::Append || parameters.has("append"),
                    &lines,
                );
            }
            Does::Download => {
                let urls = parameters.get("uri").unwrap_or_else(|| vec![UNKNOWN.into()]);
                urls.iter().chain(&given("proxy")).for_each(|url| self.process.open_url(url));
                self.write(name, &given("outfile"), false, &[]);
            }
            Does::Create | Does::CreateFolder => {
                let folders = if paths.is_empty() { destinations } else { paths };
                let paths = parameters
                    .get("name")
                    .map_or_else(|| paths.to_vec(), |names| joined(joined(folders.to_vec(), &["/".into()]), &names));
                if cmdlet.does == Does::CreateFolder || given("itemtype").concat().starts_with(['d', 'D']) {
                    self.touch_all(name, AccessKind::Write, Some(Manner::CreateFolder), &paths);
                } else {
                    self.write(name, &paths, false, &given("value"));
                }
            }
            Does::Remove => {
                for path in paths {
                    let tree = parameters.has("recurse");
                    let names = if tree { given("filter") } else { Vec::new() };
                    self.touch(name, Touch { tree, names, ..Touch::new(AccessKind::Delete, path) });
                }
            }
            Does::Copy | Does::Move | Does::Rename => {
                let names = given("newname");
                let ends = if cmdlet.does == Does::Rename { &names } else { destinations };
                // Several sources and destinations come from one loop, so they are paired up. Each is used at least
                // once.
                for (source, end) in paths.iter().cycle().zip(ends.iter().cycle()).take(paths.len().max(ends.len())) {
                    let end = if cmdlet.does == Does::Rename {
                        format!("{}/{}", parent(source), leaf(end))
                    } else {
                        self.path(end)
                    };
                    self.process.transfer(source, &end, cmdlet.does != Does::Copy);
                }
            }
            Does::ChangeAttributes => self.touch_all(name, AccessKind::Write, Some(Manner::Metadata), paths),
            Does::Expand | Does::Compress => {
                self.touch_all(name, AccessKind::Read, None, paths);
                let inside = [if cmdlet.does == Does::Expand { format!("/{UNKNOWN}") } else { String::new() }];
                self.touch_all(name, AccessKind::Write, None, &joined(destinations.to_vec(), &inside));
            }
            Does::Search => {
                // Piped text is searched as it is, and is no path.
                let files = piped.unwrap_or_default().into_iter().filter(|item| !item.contains([UNKNOWN, '\n', ' ']));
                let is_plain = !parameters.has("notmatch")
                    && !parameters.has("simplematch")
                    && parameters.get("context").is_none();
                let mut search = Search::of_cmdlet(&given("pattern"), is_plain);
                search.is_quiet = parameters.has("quiet");
                let search = Some(std::rc::Rc::new(search));
                for path in files.chain(paths.to_vec()) {
                    let touch = Touch::new(AccessKind::Read, path);
                    self.touch(name, Touch { manner: Some(Manner::Search), search: search.clone(), ..touch });
                }
            }
            Does::Evaluate => {
                for code in parameters.get("command").or(piped).unwrap_or_default() {
                    if code.contains(UNKNOWN) {
                        self.process.unresolved_command("Invoke-Expression runs code that is only known at run time");
                    }
                    self.run(&code);
                }
            }
            Does::Start => {
                self.write(name, &given("redirect"), false, &[]);
                let outer = self.process.directory();
                if let Some(folder) = given("workingdirectory").first() {
                    self.process.change_directory(&self.path(folder));
                }
                self.program(
                    &given("path").concat(),
                    super::cmd::words(&given("argumentlist").join(" ")),
                    Input::Absent,
                );
                self.process.change_directory(&outer);
            }
            Does::NewObject => {
                let kind = given("typename").concat().to_lowercase();
                self.static_call(
                    kind.trim_start_matches("system."),
                    "new",
                    &[given("argumentlist").into_iter().take(1).collect()],
                );
            }
            _ => {}
        }
    }

    fn list(&mut self, parameters: &Parameters) -> Items {
        let mut found = Vec::new();
        for path in parameters.get("path").unwrap_or_else(|| vec![".".into()]) {
            let path = self.path(&path);
            let has_wildcard = leaf(&path).contains(['*', '?']);
            let (folder, names) = match parameters.get("filter") {
                Some(names) => (if has_wildcard { parent(&path) } else { path }, names),
                None if has_wildcard => (parent(&path), vec![leaf(&path)]),
                None if path.contains(UNKNOWN) || self.process.is_folder(&path) => (path, vec!["*".into()]),
                None => {
                    found.push(path);
                    continue;
                }
            };
            let tree = parameters.has("recurse");
            self.touch(
                "Get-ChildItem",
                Touch { tree, manner: Some(Manner::List), ..Touch::new(AccessKind::Read, &folder) },
            );
            if !self.process.afford(names.iter().map(|name| folder.len() + name.len() + 32).sum()) {
                break;
            }
            for name in names {
                match folder.contains(UNKNOWN) || name.contains(UNKNOWN) {
                    true => found.push(format!("{folder}/{UNKNOWN}")),
                    false => {
                        found.extend(self.process.glob(&format!("{folder}/{}{name}", if tree { "**/" } else { "" })))
                    }
                }
            }
        }
        found
    }
}
