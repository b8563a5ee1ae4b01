//! PowerShell's words. A word is all that stands together without a space: `$dir\a.txt`, `$_.Name`.

/// How deep brackets and interpolations may nest.
const MAX_NESTING: usize = 64;

/// The keywords that only conditions and blocks follow.
pub(super) const COMPOUND: &str = "if elseif else while do for try catch finally switch default trap begin process end";

#[derive(Debug, PartialEq)]
pub(super) enum Token {
    Word(Vec<Part>),
    /// `;`, a line break, `&&` or `||`.
    End,
    Pipe,
    Comma,
    /// `=`, or one such as `+=` if `true`.
    Assign(bool),
    /// `&`.
    Call,
    /// `>`, or `>>` if `true`.
    Redirect(bool),
}

#[derive(Debug, PartialEq)]
pub(super) enum Part {
    Bare(String),
    Quoted(String),
    /// In lower case, without its `$`.
    Variable(String),
    /// `(…)`, `$(…)` or `@(…)`.
    Group(Vec<Token>),
    Block(Vec<Token>),
    /// `@{…}`.
    Table(Vec<Token>),
    /// `[IO.File]`, in lower case and without `System.`.
    Type(String),
    /// `.Name` or `::Name` in lower case, with its arguments if it is called.
    Member(String, Option<Vec<Token>>),
    Index(Vec<Token>),
}

impl Token {
    pub fn is_one_of(&self, keywords: &str) -> bool {
        self.bare().is_some_and(|word| keywords.split(' ').any(|keyword| keyword.eq_ignore_ascii_case(word)))
    }

    /// The word, if it is plain text without quotes.
    pub fn bare(&self) -> Option<&str> {
        match self {
            Self::Word(parts) if let [Part::Bare(text)] = parts.as_slice() => Some(text),
            _ => None,
        }
    }
}

/// `None` if a string or bracket is left open, or they nest too deeply.
pub(super) fn tokens(script: &str) -> Option<Vec<Token>> {
    // It is no text that can be read here, such as UTF-16.
    (!script.contains('\0')).then_some(())?;
    // PowerShell takes typographic quotes and dashes for plain ones.
    let plain = script.replace(['‘', '’', '‚', '‛'], "'").replace(['“', '”', '„'], "\"").replace(['–', '—'], "-");
    let plain = plain.replace("\r\n", "\n").replace('\r', "\n");
    Lexer { rest: plain.trim_start_matches('\u{FEFF}'), depth: 0 }.sequence(None, false)
}

struct Lexer<'a> {
    rest: &'a str,
    depth: usize,
}

impl<'a> Lexer<'a> {
    fn skip(&mut self, text: &str) -> bool {
        self.rest.strip_prefix(text).inspect(|rest| self.rest = rest).is_some()
    }

    fn take_while(&mut self, belongs: impl Fn(char) -> bool) -> &'a str {
        let taken;
        (taken, self.rest) = self.rest.split_at(self.rest.find(|c| !belongs(c)).unwrap_or(self.rest.len()));
        taken
    }

    fn next_char(&mut self) -> Option<char> {
        let c = self.rest.chars().next()?;
        self.rest = &self.rest[c.len_utf8()..];
        Some(c)
    }

    fn sequence(&mut self, close: Option<&str>, has_keys: bool) -> Option<Vec<Token>> {
        self.depth += 1;
        (self.depth <= MAX_NESTING).then_some(())?;
        let mut tokens = Vec::new();
        let mut is_compound = false;
        loop {
            self.take_while(|c| c.is_whitespace() && !matches!(c, '\n' | '\r'));
            if close.map_or(self.rest.is_empty(), |close| self.skip(close)) {
                self.depth -= 1;
                return Some(tokens);
            }
            let stream =
                self.rest.strip_prefix(['*', '1', '2', '3', '4', '5', '6']).filter(|rest| rest.starts_with('>'));
            self.rest = stream.unwrap_or(self.rest);
            let assigns = has_keys || matches!(tokens.last(), Some(Token::Word(parts)) if starts_expression(parts));
            let token = match self.rest.chars().next()? {
                '#' => {
                    self.take_while(|c| c != '\n');
                    continue;
                }
                '<' if self.skip("<#") => {
                    self.rest = self.rest.split_once("#>")?.1;
                    continue;
                }
                '`' if self.skip("`\n") => continue,
                '\n' | '\r' | ';' => {
                    self.next_char();
                    if matches!(tokens.last(), Some(Token::Pipe | Token::Comma | Token::Assign(_))) {
                        continue;
                    }
                    Token::End
                }
                _ if self.skip("&&") || self.skip("||") => Token::End,
                _ if self.skip(">&1") || self.skip(">&2") => continue,
                _ if self.skip(">") => Token::Redirect(self.skip(">")),
                _ if self.skip("|") => {
                    // A line may start with the pipe.
                    tokens.pop_if(|last| *last == Token::End);
                    Token::Pipe
                }
                _ if self.skip(",") => Token::Comma,
                _ if self.skip("&") => Token::Call,
                _ if assigns && self.skip("=") => Token::Assign(false),
                _ if assigns && (self.skip("+=") || self.skip("-=") || self.skip("??=")) => Token::Assign(true),
                _ => Token::Word(Some(self.word(has_keys, close == Some("]"))?).filter(|parts| !parts.is_empty())?),
            };
            // A compound statement needs no semicolon after its last block.
            let follows_block =
                matches!(tokens.last(), Some(Token::Word(parts)) if matches!(parts.last(), Some(Part::Block(_))));
            if is_compound && follows_block && !token.is_one_of("else elseif catch finally while until") {
                tokens.push(Token::End);
            }
            if matches!(tokens.last(), None | Some(Token::End)) {
                is_compound = token.is_one_of(COMPOUND) || token.is_one_of("foreach function filter");
            }
            tokens.push(token);
        }
    }

    fn word(&mut self, has_keys: bool, in_index: bool) -> Option<Vec<Part>> {
        let mut parts: Vec<Part> = Vec::new();
        while let Some(first) = self.rest.chars().next() {
            let is_value = starts_expression(&parts) && !matches!(parts.last(), Some(Part::Bare(text)) if text != "+");
            let may_open = parts.is_empty()
                || matches!(parts.last(), Some(Part::Type(_)))
                || matches!(parts.last(), Some(Part::Bare(text)) if text.ends_with([':', '+', '!']));
            let names_member = |rest: &str| rest.starts_with(|c: char| c.is_alphabetic() || c == '_');
            let part = match first {
                _ if first.is_whitespace() || ";|&,>)}".contains(first) || first == ']' && in_index => break,
                _ if (is_value || has_keys) && (first == '=' || self.rest.starts_with("+=")) => break,
                '(' | '{' if !may_open => break,
                _ if self.skip("(") || self.skip("$(") || self.skip("@(") => {
                    Part::Group(self.sequence(Some(")"), false)?)
                }
                _ if self.skip("{") => Part::Block(self.sequence(Some("}"), false)?),
                _ if self.skip("@{") => Part::Table(self.sequence(Some("}"), true)?),
                '[' if may_open && names_member(&self.rest[1..]) => self.type_name()?,
                '[' if is_value && self.skip("[") => Part::Index(self.sequence(Some("]"), false)?),
                '.' | ':'
                    if is_value
                        && let Some(rest) = self
                            .rest
                            .strip_prefix("::")
                            .or(self.rest.strip_prefix('.'))
                            .filter(|rest| names_member(rest)) =>
                {
                    self.rest = rest;
                    let name = self.take_while(|c| c.is_alphanumeric() || c == '_').to_lowercase();
                    let arguments = if self.skip("(") { Some(self.sequence(Some(")"), false)?) } else { None };
                    Part::Member(name, arguments)
                }
                _ if self.skip("@'") => {
                    let (text, rest) = self.rest.split_once("\n'@")?;
                    self.rest = rest;
                    Part::Quoted(text.split_once('\n').map_or("", |(_, text)| text).to_owned())
                }
                _ if self.skip("@\"") => {
                    self.rest = self.rest.split_once('\n')?.1;
                    parts.extend(self.expandable("\n\"@")?);
                    continue;
                }
                _ if self.skip("\"") => {
                    parts.extend(self.expandable("\"")?);
                    continue;
                }
                _ if self.skip("'") => self.verbatim()?,
                '$' if let Some(variable) = self.variable() => variable,
                _ => {
                    self.skip("`");
                    let c = self.next_char()?;
                    match parts.last_mut() {
                        Some(Part::Bare(text)) => text.push(c),
                        _ => parts.push(Part::Bare(c.into())),
                    }
                    continue;
                }
            };
            let ends = matches!(part, Part::Block(_));
            parts.push(part);
            if ends {
                break;
            }
        }
        Some(parts)
    }

    fn type_name(&mut self) -> Option<Part> {
        let mut depth = 0;
        let end = self.rest.find(|c| {
            depth += i64::from(c == '[') - i64::from(c == ']');
            depth == 0
        })?;
        let name = self.rest[1..end].to_lowercase();
        self.rest = &self.rest[end + 1..];
        Some(Part::Type(name.trim_start_matches("system.").to_owned()))
    }

    fn variable(&mut self) -> Option<Part> {
        if let Some(braced) = self.rest.strip_prefix("${") {
            let end = braced.find(['}', '$', '\n']).filter(|&end| braced[end..].starts_with('}'))?;
            self.rest = &braced[end + 1..];
            return Some(Part::Variable(braced[..end].to_lowercase()));
        }
        let is_name = |c: char| c.is_alphanumeric() || c == '_';
        self.rest = self.rest.strip_prefix('$').filter(|rest| rest.starts_with(is_name))?;
        let mut name = self.take_while(is_name).to_lowercase();
        if let Some(rest) = self.rest.strip_prefix(':').filter(|rest| rest.starts_with(is_name)) {
            self.rest = rest;
            let drive = if name == "env" { "env:" } else { "" };
            name = format!("{drive}{}", self.take_while(is_name).to_lowercase());
        }
        Some(Part::Variable(name))
    }

    fn verbatim(&mut self) -> Option<Part> {
        let mut text = String::new();
        loop {
            match self.next_char()? {
                '\'' if !self.skip("'") => return Some(Part::Quoted(text)),
                c => text.push(c),
            }
        }
    }

    /// Starts and ends with a quoted part, so that it is never taken for a bare word or a variable.
    fn expandable(&mut self, close: &str) -> Option<Vec<Part>> {
        let (mut parts, mut text) = (Vec::new(), String::new());
        loop {
            if close == "\"" && self.skip("\"\"") {
                text.push('"');
            } else if self.skip(close) {
                parts.push(Part::Quoted(text));
                return Some(parts);
            } else if self.skip("$(") {
                parts.extend([Part::Quoted(std::mem::take(&mut text)), Part::Group(self.sequence(Some(")"), false)?)]);
            } else if let Some(variable) = self.variable() {
                parts.extend([Part::Quoted(std::mem::take(&mut text)), variable]);
            } else {
                text.push(match (self.skip("`"), self.next_char()?) {
                    (true, 'n') => '\n',
                    (true, 'r') => '\r',
                    (true, 't') => '\t',
                    (_, c) => c,
                });
            }
        }
    }
}

/// Whether a statement that starts with this word is an expression rather than a command.
pub(super) fn starts_expression(parts: &[Part]) -> bool {
    parts.first().is_some_and(|part| !matches!(part, Part::Bare(_)))
}
