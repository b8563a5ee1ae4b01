//! Calls: their arguments, and whether they lead into the code's own functions or a library's.

use std::rc::Rc;

use super::Language::{Node, Perl, Python, Ruby};
use super::lexer::{BLOCK, Token};
use super::library::{self, Action};
use super::reader::CodeReader;
use super::scope::Kind;
use super::statements::{bare, skip, take_until};
use super::value::{Function, NOTHING, Value};

/// The most work, as arguments times tokens of parameters, to bind a call's arguments. Past it they are unknown.
const MAX_BINDING_WORK: usize = 1 << 16;
/// The words of Perl and Ruby that may follow a call and are no argument of it.
const INFIX_WORDS: &str = "if unless while until or and for foreach do then else in eq ne x";

#[derive(Clone, Default)]
pub(super) struct Arguments {
    pub positional: Vec<Value>,
    pub named: Vec<(Value, Value)>,
}

impl Arguments {
    pub fn of(values: impl IntoIterator<Item = Value>) -> Self {
        Self { positional: values.into_iter().collect(), named: Vec::new() }
    }

    pub fn list(self) -> Value {
        Value::List(self.positional)
    }

    /// A keyword argument, or a member of an object of options.
    pub fn option(&self, names: &str) -> Option<&Value> {
        let objects = self
            .positional
            .iter()
            .filter_map(|value| if let Value::Map(entries) = value { Some(entries) } else { None });
        let mut entries = self.named.iter().chain(objects.flatten());
        entries
            .find(|(key, _)| key.known().is_some_and(|key| names.split(' ').any(|name| name == key)))
            .map(|(_, value)| value)
    }

    /// The argument at `index`, or with one of these names.
    pub fn get(&self, index: usize, names: &str) -> Option<&Value> {
        let is_plain = |value: &&Value| !matches!(value, Value::Map(_) | Value::Function(_));
        self.positional.get(index).filter(is_plain).or_else(|| self.option(names))
    }

    pub fn is_set(&self, name: &str) -> bool {
        self.option(name).is_some_and(Value::may_be_true)
    }

    /// Takes out the functions, which the callee may call.
    fn take_callbacks(&mut self) -> Vec<Value> {
        let is_function = |value: &Value| matches!(value, Value::Function(_));
        let named = self.named.extract_if(.., |(_, value)| is_function(value)).map(|(_, value)| value);
        self.positional.extract_if(.., |value| is_function(value)).chain(named).collect()
    }
}

impl CodeReader<'_> {
    /// The items between brackets.
    pub fn arguments(&mut self, mut rest: &[Token]) -> Arguments {
        let mut arguments = Arguments::default();
        if self.language == Python && rest.iter().any(|token| token.bare() == "for") {
            return self.comprehension(rest);
        }
        while !rest.is_empty() {
            let length = rest.len();
            self.argument(&mut rest, &mut arguments);
            if !skip(&mut rest, ",") && rest.len() == length {
                rest = &rest[1..];
            }
        }
        arguments
    }

    fn argument(&mut self, rest: &mut &[Token], arguments: &mut Arguments) {
        let is_key = matches!((bare(rest, 1), self.language), ("=", Python) | (":", Node | Ruby) | ("=>", Perl));
        match *rest {
            [] | [Token::Break, ..] => {}
            [Token::Word(key), _, after @ ..] if is_key && !key.starts_with('$') => {
                *rest = after;
                arguments.named.push((Value::text(&**key), self.expression(rest)));
            }
            [Token::Sign("*" | "..." | "**"), after @ ..] => {
                *rest = after;
                match self.expression(rest) {
                    Value::List(items) => arguments.positional.extend(items),
                    Value::Map(entries) => arguments.named.extend(entries),
                    other => arguments.positional.push(other.element()),
                }
            }
            [Token::Sign(sign), ..] if !matches!(*sign, "-" | "!" | "&" | "^") => {}
            _ => match self.expression(rest) {
                key if skip(rest, ":") || skip(rest, "=>") => arguments.named.push((key, self.expression(rest))),
                Value::List(items) if self.language == Perl => arguments.positional.extend(items),
                value => arguments.positional.push(value),
            },
        }
    }

    fn comprehension(&mut self, mut rest: &[Token]) -> Arguments {
        let head = take_until(&mut rest, |token| token.bare() == "for");
        let mut items = Arguments::default();
        self.within(Kind::Function, |reader| {
            while let Some(keyword) = rest.split_off_first() {
                if keyword.bare() == "for" {
                    reader.for_in(&mut rest);
                } else {
                    reader.statements(take_until(&mut rest, |token| token.bare() == "for"));
                }
            }
            items = reader.arguments(head);
            NOTHING
        });
        items.positional = items.positional.into_iter().flat_map(Value::into_alternatives).collect();
        items
    }

    /// The arguments of a call that starts here. Perl and Ruby need no parentheses.
    pub fn call_arguments(&mut self, callee: &Value, name: &str, rest: &mut &[Token]) -> Option<Arguments> {
        let is_routine = matches!(callee, Value::Name(_) | Value::Function(_))
            && name.starts_with(|c: char| {
                c.is_lowercase() || c == '_' || self.language == Perl && name.contains("::") && c.is_alphabetic()
            });
        let mut arguments = match *rest {
            [Token::Group('(', inner), after @ ..] if self.language != Perl || is_routine || !name.is_empty() => {
                *rest = after;
                match self.arguments(inner) {
                    // A generator is one argument.
                    items if self.language == Python && inner.iter().any(|token| token.bare() == "for") => {
                        Arguments::of([items.list()])
                    }
                    items => items,
                }
            }
            _ if !is_routine || matches!(self.language, Python | Node) => return None,
            [Token::Group('{', body), after @ ..]
                if self.language == Perl && matches!(name, "map" | "grep" | "sort") =>
            {
                *rest = after;
                let items = self.bare_arguments(rest).list();
                self.scope.set("$_", items.element(), false);
                let mapped = self.block(body);
                Arguments::of([if name == "map" { mapped } else { items }.flattened()])
            }
            [Token::Word(list), _, after @ ..] if self.language == Perl && matches!(name, "push" | "unshift") => {
                *rest = after;
                let items = self.bare_arguments(rest);
                Arguments::of([self.push(list, items.positional)])
            }
            _ => self.bare_arguments(rest),
        };
        if self.language == Ruby {
            arguments.positional.extend(self.ruby_block(rest));
        }
        Some(arguments)
    }

    fn bare_arguments(&mut self, rest: &mut &[Token]) -> Arguments {
        let mut arguments = Arguments::default();
        let starts = match rest.first() {
            Some(Token::Word(word)) => !INFIX_WORDS.split(' ').any(|name| name == &**word),
            Some(Token::Text(_) | Token::Command(_) | Token::Opaque) => true,
            _ => false,
        };
        if starts {
            self.argument(rest, &mut arguments);
            while skip(rest, ",") {
                self.argument(rest, &mut arguments);
            }
        }
        arguments
    }

    fn ruby_block(&mut self, rest: &mut &[Token]) -> Option<Value> {
        let (mut body, after): (&[Token], _) = match *rest {
            [Token::Group('{', body), after @ ..] => (body, after),
            [keyword, Token::Group(BLOCK, body), after @ ..] if keyword.bare() == "do" => (body, after),
            _ => return None,
        };
        *rest = after;
        let mut parameters: &[Token] = &[Token::Word("_1".into())];
        if skip(&mut body, "|") {
            parameters = take_until(&mut body, |token| token.bare() == "|");
            skip(&mut body, "|");
        }
        // A block with several parameters takes its item apart.
        Some(match parameters.iter().any(|token| token.bare() == ",") {
            true => self.define(&[Token::Group('(', parameters.into())], body),
            false => self.define(parameters, body),
        })
    }

    /// `owner.name`, called or not. `variable` is the owner's name, if it has one.
    pub fn member_or_call(&mut self, owner: Value, variable: &str, name: &str, rest: &mut &[Token]) -> Value {
        let is_method = matches!(self.language, Perl | Ruby) && name.starts_with(char::is_lowercase);
        let Some(mut arguments) =
            self.call_arguments(&Value::Name(String::new()), if is_method { name } else { "." }, rest)
        else {
            return self.member(&owner, name);
        };
        let language = self.language;
        let qualified = |owner: &Value| match owner {
            Value::Name(module) => Some(library::canonical(language, &format!("{module}.{name}"))),
            _ => None,
        };
        if let Some(full) = owner
            .alternatives()
            .iter()
            .filter_map(qualified)
            .find(|full| library::action(self.language, full).is_some())
        {
            return self.call(&Value::Name(full), arguments);
        }
        if let Some(function @ Value::Function(_)) = qualified(&owner).and_then(|full| self.variable(&full)) {
            return self.call(&function, arguments);
        }
        let method = library::canonical(self.language, &format!(".{name}"));
        if !matches!(owner, Value::Map(_) | Value::Text(_) | Value::List(_)) {
            self.note_addresses(&qualified(&owner).unwrap_or_else(|| method.clone()), &arguments);
        }
        match &owner {
            Value::Map(_) if let function @ Value::Function(_) = owner.at(&Value::text(name)) => {
                return self.call(&function, arguments);
            }
            Value::Input(_) if name == "read" && arguments.positional.is_empty() => return owner,
            Value::Unknown | Value::Name(_) | Value::Input(_) if let Some(own) = self.variable(&format!(".{name}")) => {
                return self.call(&own, arguments);
            }
            _ => {}
        }
        match library::action(self.language, &method) {
            Some(Action::Push) => self.push(variable, arguments.positional),
            Some(Action::Extend) => {
                let more = arguments
                    .positional
                    .into_iter()
                    .flat_map(|value| if let Value::List(items) = value { items } else { vec![value.element()] });
                self.push(variable, more.collect())
            }
            Some(Action::Shift) => self.shift(variable, &owner),
            Some(action @ (Action::Each | Action::Collect)) => {
                let mut item = owner.element();
                if let (Value::Map(entries), Ruby) = (&owner, self.language) {
                    item =
                        Value::either(entries.iter().map(|(key, value)| Value::List(vec![key.clone(), value.clone()])));
                }
                let Some(callback) = arguments.positional.first() else { return owner };
                let result = self.call(callback, Arguments::of([item, Value::Unknown]));
                if action == Action::Each { owner } else { Value::List(result.into_alternatives()) }
            }
            Some(action) => {
                arguments.positional.insert(0, if let Value::Function(_) = owner { Value::Unknown } else { owner });
                self.library_call(action, &method, arguments)
            }
            None => {
                let first = if name == "then" { &owner } else { &Value::Unknown };
                self.call_back(arguments.take_callbacks(), first);
                // Cursors, transactions and pooled clients all lead to the same database.
                Value::either(
                    owner
                        .alternatives()
                        .iter()
                        .map(|value| if let Value::Database(..) = value { value.clone() } else { Value::Unknown }),
                )
            }
        }
    }

    pub fn push(&mut self, variable: &str, values: Vec<Value>) -> Value {
        for held in self.scope.get_mut(variable).map(Value::alternatives_mut).unwrap_or_default() {
            if let Value::List(items) = held {
                items.extend(values.iter().cloned());
            }
        }
        NOTHING
    }

    fn shift(&mut self, variable: &str, list: &Value) -> Value {
        // Each turn of a loop takes another item, so any may be the one.
        if variable == "@_" {
            self.scope.set(variable, list.items_from(1), false);
            return list.at(&Value::text("0"));
        }
        list.element()
    }

    pub fn call(&mut self, callee: &Value, arguments: Arguments) -> Value {
        for callee in callee.alternatives() {
            if let Value::Name(name) = callee {
                self.note_addresses(name, &arguments);
            }
        }
        callee.map(|callee| match callee {
            Value::Function(function) if self.can_follow_calls() && function.active.get() < 2 => {
                self.follow(function, Some(&arguments))
            }
            // A recursive function is followed twice. A third time would show nothing new.
            Value::Function(function) if function.active.get() > 0 => Value::Unknown,
            Value::Function(function) => {
                if !function.was_read_blind.get() {
                    function.was_followed.set(false);
                    self.functions.push(function.clone());
                }
                Value::Unknown
            }
            Value::Name(name) if let Some(action) = library::action(self.language, name) => match action {
                Action::Shift => {
                    let variable =
                        if self.scope.get("@_").is_some() && arguments.positional.is_empty() { "@_" } else { "@ARGV" };
                    let list =
                        if arguments.positional.is_empty() { self.named(variable) } else { arguments.clone().list() };
                    self.shift(variable, &list)
                }
                _ => self.library_call(action, name, arguments.clone()),
            },
            _ => {
                self.call_back(arguments.clone().take_callbacks(), &Value::Unknown);
                Value::Unknown
            }
        })
    }

    fn library_call(&mut self, action: Action, name: &str, mut arguments: Arguments) -> Value {
        if let (Action::Collect, [function, items, ..]) = (action, arguments.positional.as_slice()) {
            return Value::List(self.call(function, Arguments::of([items.element()])).into_alternatives());
        }
        let callbacks = arguments.take_callbacks();
        let directory = (action == Action::ChangeDirectory && !callbacks.is_empty()).then(|| self.process.directory());
        let result = self.act(action, name.trim_start_matches('.'), &arguments);
        // Ruby hands its block the file, or each match. Node's callbacks get an error first.
        self.call_back(callbacks, &if self.language == Ruby { result.flattened() } else { Value::Unknown });
        if let Some(directory) = directory {
            self.process.change_directory(&directory);
        }
        result
    }

    fn call_back(&mut self, callbacks: Vec<Value>, first: &Value) {
        for callback in callbacks {
            self.call(&callback, Arguments::of(std::iter::once(first.clone()).chain(vec![Value::Unknown; 8])));
        }
    }

    /// Reads a function's body. Without `arguments`, all of them are unknown.
    pub fn follow(&mut self, function: &Rc<Function>, arguments: Option<&Arguments>) -> Value {
        function.was_followed.set(true);
        function.was_read_blind.set(function.was_read_blind.get() || arguments.is_none());
        function.active.set(function.active.get() + 1);
        self.fuel = self.fuel.saturating_sub(function.body.len());
        let outer = std::mem::take(&mut self.returned);
        let last = self.within(if self.language == Python { Kind::Function } else { Kind::Block }, |reader| {
            reader.bind_parameters(&function.parameters, arguments);
            reader.statements(&function.body)
        });
        function.active.set(function.active.get() - 1);
        let result = Value::either(std::mem::replace(&mut self.returned, outer).into_iter().chain([last]));
        // An object that a constructor makes, or a result that no `return` shows.
        if result == NOTHING { Value::Unknown } else { result }
    }

    fn bind_parameters(&mut self, parameters: &[Token], arguments: Option<&Arguments>) {
        // Binding costs a search through all arguments for each parameter.
        let count = arguments.map_or(0, |given| given.positional.len() + given.named.len());
        let arguments = arguments.filter(|_| count.saturating_mul(parameters.len()) <= MAX_BINDING_WORK);
        let given = arguments.map_or(Value::Unknown, |arguments| Value::List(arguments.positional.clone()));
        for (index, mut parameter) in parameters.split(|token| token.bare() == ",").enumerate() {
            let takes_rest = skip(&mut parameter, "*") || skip(&mut parameter, "...");
            let takes_named = skip(&mut parameter, "**");
            let Some(target) = parameter.get(..1) else { continue };
            let name = Value::text(bare(target, 0));
            let value = match arguments {
                _ if takes_rest => given.items_from(index),
                Some(arguments) if takes_named => Value::Map(arguments.named.clone()),
                Some(arguments) if let Some((_, value)) = arguments.named.iter().find(|(key, _)| *key == name) => {
                    value.clone()
                }
                Some(arguments) if let Some(value) = arguments.positional.get(index) => value.clone(),
                Some(_) => {
                    take_until(&mut parameter, |token| {
                        token.bare() == "=" || self.language == Ruby && token.bare() == ":"
                    });
                    if parameter.split_off_first().is_some() { self.expression(&mut parameter) } else { Value::Unknown }
                }
                None => Value::Unknown,
            };
            let value = self.afford(value);
            self.bind(target, value, true);
        }
        if self.language == Perl {
            self.scope.set("@_", given, true);
        }
    }
}
