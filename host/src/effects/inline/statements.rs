//! Statements that bind names: imports, loops, definitions and assignments.

use std::rc::Rc;

use super::Language::{Node, Perl, Python, Ruby};
use super::lexer::{BLOCK, Token};
use super::reader::CodeReader;
use super::scope::Kind;
use super::value::{Function, NOTHING, Value};
use crate::text::UNKNOWN;

/// The word or sign at `index`, if there is one.
pub(super) fn bare(tokens: &[Token], index: usize) -> &str {
    tokens.get(index).map_or("", Token::bare)
}

/// Steps over `word` if it comes next.
pub(super) fn skip(rest: &mut &[Token], word: &str) -> bool {
    bare(rest, 0) == word && rest.split_off_first().is_some()
}

/// Takes the tokens before the first that `ends`.
pub(super) fn take_until<'t>(rest: &mut &'t [Token], ends: impl Fn(&Token) -> bool) -> &'t [Token] {
    let taken;
    (taken, *rest) = rest.split_at(rest.iter().position(ends).unwrap_or(rest.len()));
    taken
}

pub(super) fn is_declaration(word: &str) -> bool {
    matches!(word, "const" | "let" | "var" | "my" | "our" | "local")
}

impl CodeReader<'_> {
    pub fn block(&mut self, tokens: &[Token]) -> Value {
        self.within(Kind::Block, |reader| reader.statements(tokens))
    }

    /// Returns the value of the last one.
    pub fn statements(&mut self, tokens: &[Token]) -> Value {
        self.define_ahead(tokens);
        let mut last = NOTHING;
        for line in tokens.split(|token| *token == Token::Break).filter(|line| !line.is_empty()) {
            let is_conditional = line.iter().any(|token| {
                matches!(token.bare(), "if" | "elif" | "else" | "unless" | "except" | "case" | "&&" | "and")
            });
            // A plain assignment of a conditional expression does replace the old value.
            last = if is_conditional
                && !(self.language == Python && bare(line, 1) == "=")
                && !is_declaration(bare(line, 0))
            {
                self.within(Kind::Branch, |reader| reader.line(line))
            } else {
                self.line(line)
            };
        }
        last
    }

    fn line(&mut self, mut line: &[Token]) -> Value {
        if let [Token::Word(word)] = line
            && word.contains(UNKNOWN)
        {
            self.process.unresolved_command("part of its code is only known at run time");
        }
        // Perl's `unlink for @files`.
        if let Some(at) = line.iter().rposition(|token| matches!(token.bare(), "for" | "foreach"))
            && self.language == Perl
            && !line[at..].windows(2).any(|pair| matches!(pair, [Token::Group('(', _), Token::Group('{', _)]))
        {
            let items = self.arguments(&line[at + 1..]).list();
            self.scope.set("$_", items.element(), false);
            line = &line[..at];
        }
        let mut last = NOTHING;
        while !line.is_empty() {
            let length = line.len();
            last = self.deeper(&mut line, Self::statement);
            if line.len() == length {
                line = &line[1..];
            }
        }
        last
    }

    /// JavaScript and Perl may call a function above its definition.
    fn define_ahead(&mut self, tokens: &[Token]) {
        let keyword = match self.language {
            Node => "function",
            Perl => "sub",
            Python | Ruby => return,
        };
        for at in (0..tokens.len()).filter(|&at| bare(tokens, at) == keyword) {
            if let Some(Token::Word(name)) = tokens.get(at + 1) {
                let function = self.function(&mut &tokens[at + 2..]);
                self.scope.set(name, function, false);
            }
        }
    }

    /// Takes a parameter list, if any, and a body in braces.
    pub fn function(&mut self, rest: &mut &[Token]) -> Value {
        match take_function(rest) {
            Some((parameters, body)) => self.define(parameters, body),
            None => Value::Unknown,
        }
    }

    pub fn define(&mut self, parameters: &[Token], body: &[Token]) -> Value {
        if !self.may_copy(body.len()) {
            return Value::Unknown;
        }
        let (parameters, body) = (parameters.to_vec(), body.to_vec());
        let function = Rc::new(Function { parameters, body, ..Function::default() });
        self.functions.push(function.clone());
        Value::Function(function)
    }

    fn statement(&mut self, rest: &mut &[Token]) -> Value {
        let Some((first, after)) = rest.split_first() else { return NOTHING };
        match (first, first.bare(), self.language) {
            (Token::Group(BLOCK, body), ..) | (Token::Group('{', body), _, Node | Perl) => {
                *rest = after;
                return self.block(body);
            }
            (_, "import" | "from", Python) => self.python_import(std::mem::take(rest)),
            (_, "import", Node) if !matches!(after.first(), Some(Token::Group('(', _) | Token::Sign("."))) => {
                self.node_import(std::mem::take(rest));
            }
            (_, "use", Perl) => {
                self.import(bare(after, 0));
                *rest = after.get(1..).unwrap_or_default();
            }
            (_, "global" | "nonlocal", Python) => {
                self.scope.shared.extend(std::mem::take(rest).iter().map(|name| name.bare().to_owned()));
            }
            (_, "function", Node) | (_, "sub", Perl) if matches!(after.first(), Some(Token::Word(_))) => {
                *rest = &after[1..];
                take_function(rest);
            }
            (_, "def", Python) => self.python_definition(std::mem::take(rest)),
            (_, "def", Ruby) if let Some(Token::Group(BLOCK, definition)) = after.first() => {
                *rest = &after[1..];
                self.ruby_definition(definition);
            }
            (_, "class", Python) if let Some(Token::Group(BLOCK, body)) = after.last() => {
                *rest = &[];
                self.scope.set(".__init__", Value::Unknown, false);
                self.statements(body);
                let constructor = self.variable(".__init__").unwrap_or(Value::Unknown);
                self.scope.set(bare(after, 0), constructor, false);
            }
            (_, "for" | "foreach", _) => {
                *rest = after;
                self.for_loop(rest);
            }
            (_, "if" | "elif" | "while" | "with" | "except" | "case", Python) => {
                *rest = after;
                self.statements(take_until(rest, |token| token.bare() == ":"));
            }
            (_, "return" | "yield", _) => {
                *rest = after;
                let value = self.values(rest);
                self.returned.push(if first.bare() == "yield" { Value::List(vec![value]) } else { value });
            }
            (
                _,
                "if" | "elif" | "elsif" | "else" | "unless" | "while" | "until" | "with" | "export" | "async" | "do"
                | "try",
                _,
            ) => {
                *rest = after;
            }
            _ => return self.plain_statement(rest),
        }
        NOTHING
    }

    fn plain_statement(&mut self, rest: &mut &[Token]) -> Value {
        // `a, b = …`, and `name: Type = …`.
        let names =
            rest.iter().take(16).take_while(|token| matches!(token, Token::Word(_) | Token::Sign("," | "*"))).count();
        let annotated = rest.iter().take(16).position(|token| token.bare() == "=").filter(|_| bare(rest, 1) == ":");
        let (targets, sign) = match annotated {
            Some(sign) if self.language == Python && bare(rest, 0) != "finally" => (&rest[..1], sign),
            _ if bare(rest, 1) == "," && bare(rest, names) == "=" => (&rest[..names], names),
            _ => return self.expression(rest),
        };
        *rest = &rest[sign + 1..];
        let value = self.values(rest);
        self.bind(targets, value, false);
        NOTHING
    }

    /// One value, or a tuple without parentheses.
    fn values(&mut self, rest: &mut &[Token]) -> Value {
        let mut values = vec![self.expression(rest)];
        while skip(rest, ",") {
            values.push(self.expression(rest));
        }
        if values.len() == 1 { values.remove(0) } else { Value::List(values) }
    }

    fn for_loop(&mut self, rest: &mut &[Token]) {
        skip(rest, "await");
        let (targets, items) = match (self.language, *rest) {
            (Python | Ruby, _) => return self.for_in(rest),
            (Node, [Token::Group('(', head), after @ ..]) => {
                *rest = after;
                let mut head = &head[..];
                let targets = take_until(&mut head, |token| matches!(token.bare(), "of" | "in"));
                if head.split_off_first().is_none() {
                    self.counting_loop(targets);
                    return;
                }
                (targets.to_vec(), self.expression(&mut head))
            }
            (Perl, _) => {
                let targets = take_until(rest, |token| matches!(token, Token::Group(..)));
                let Some(Token::Group(_, head)) = rest.split_off_first() else { return };
                if head.contains(&Token::Break) {
                    return self.counting_loop(head);
                }
                let targets = if targets.is_empty() { vec![Token::Word("$_".into())] } else { targets.to_vec() };
                (targets, self.arguments(head).list())
            }
            (Node, _) => return,
        };
        let Some((Token::Group('{', body), after)) = rest.split_first() else {
            return self.bind(&targets, items.element(), false);
        };
        *rest = after;
        self.within(Kind::Block, |reader| {
            reader.bind(&targets, items.element(), true);
            reader.statements(body)
        });
    }

    /// `for (let i = 0; i < n; i++)`: the counter takes more values than its first.
    fn counting_loop(&mut self, head: &[Token]) {
        self.statements(head);
        self.scope.set(bare(head, usize::from(is_declaration(bare(head, 0)))), Value::Unknown, false);
    }

    /// Reads `TARGETS in ITEMS`.
    pub fn for_in(&mut self, rest: &mut &[Token]) {
        let targets = take_until(rest, |token| token.bare() == "in");
        skip(rest, "in");
        let mut items = take_until(rest, |token| matches!(token.bare(), ":" | "if" | "for"));
        let items = self.values(&mut items);
        self.bind(targets, items.element(), false);
    }

    /// Binds a name, or the names of a pattern such as `a, b` or `{ a, b: c }`.
    pub fn bind(&mut self, targets: &[Token], value: Value, declares: bool) {
        let declares = declares || is_declaration(bare(targets, 0));
        match &targets[usize::from(targets.len() > 1 && is_declaration(bare(targets, 0)))..] {
            [Token::Word(name)] => self.scope.set(name, value, declares),
            [Token::Group('{', members)] => {
                for member in members.split(|token| token.bare() == "," || *token == Token::Break) {
                    let renamed = matches!(bare(member, 1), ":" | "as");
                    let Some(target) = member.get(if renamed { 2..3 } else { 0..1 }) else { continue };
                    let found = self.member(&value, bare(member, 0));
                    self.bind(target, found, declares);
                }
            }
            [Token::Group(_, items)] => self.bind_items(items, &value, declares),
            items if items.iter().any(|token| token.bare() == ",") => self.bind_items(items, &value, declares),
            _ => {}
        }
    }

    fn bind_items(&mut self, targets: &[Token], value: &Value, declares: bool) {
        for (index, target) in targets.split(|token| token.bare() == ",").enumerate() {
            let takes_rest = matches!(bare(target, 0), "*" | "...");
            let item = match takes_rest || self.language == Perl && bare(target, 0).starts_with('@') {
                true => value.items_from(index),
                false => value.at(&Value::text(index.to_string())),
            };
            let item = self.afford(item);
            self.bind(&target[usize::from(takes_rest)..], item, declares);
        }
    }

    fn python_definition(&mut self, line: &[Token]) {
        let [_, Token::Word(name), Token::Group('(', parameters), rest @ ..] = line else { return };
        let body = match rest.last() {
            Some(Token::Group(BLOCK, body)) => body,
            _ => rest,
        };
        let is_method = matches!(bare(parameters, 0), "self" | "cls");
        let function = self.define(parameters.get(if is_method { 2 } else { 0 }..).unwrap_or_default(), body);
        if is_method {
            // The object's class is not tracked, so a call may reach any method of that name.
            let name = format!(".{name}");
            let others = self.variable(&name).filter(|_| name != ".__init__");
            self.scope.set(&name, Value::either(others.into_iter().chain([function])), false);
        } else {
            self.scope.set(name, function, false);
        }
    }

    fn ruby_definition(&mut self, definition: &[Token]) {
        let mut rest = if bare(definition, 1) == "." { &definition[2..] } else { definition };
        let Some(name) = rest.split_off_first() else { return };
        let function = match rest {
            [Token::Group('(', parameters), body @ ..] => self.define(parameters, body),
            _ => {
                let parameters = take_until(&mut rest, |token| *token == Token::Break);
                self.define(parameters, rest)
            }
        };
        self.scope.set(&format!(".{}", name.bare()), function.clone(), false);
        self.scope.set(name.bare(), function, false);
    }
}

fn take_function<'t>(rest: &mut &'t [Token]) -> Option<(&'t [Token], &'t [Token])> {
    let body = rest.iter().take(16).position(|token| matches!(token, Token::Group('{', _)))?;
    let (head, after) = rest.split_at(body + 1);
    *rest = after;
    match head {
        [Token::Group('(', parameters), .., Token::Group(_, body)] => Some((parameters, body)),
        [.., Token::Group(_, body)] => Some((&[], body)),
        _ => None,
    }
}
