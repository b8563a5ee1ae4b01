//! Cuts SQL into statements and tokens exactly where a server would.
//!
//! Where a string or comment ends decides what is a second statement, so this is not left to a
//! general parser.

use schemars::JsonSchema;
use serde::Deserialize;

use self::Dialect::{Mysql, Postgres, Sqlite};

/// The family of a database server.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[allow(missing_docs)]
pub enum Dialect {
    #[serde(alias = "postgresql")]
    Postgres,
    #[serde(alias = "mariadb")]
    Mysql,
    Sqlite,
}

impl Dialect {
    /// For SQL whose call does not show a dialect.
    pub const ALL: [Self; 3] = [Postgres, Mysql, Sqlite];

    /// As a query's `dialect` spells it.
    pub fn name(self) -> &'static str {
        match self {
            Postgres => "postgres",
            Mysql => "mysql",
            Sqlite => "sqlite",
        }
    }

    /// The inverse of [`Dialect::name`].
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|dialect| dialect.name() == name)
    }
}

/// One word, value or sign.
#[derive(Clone, Debug, PartialEq)]
pub enum Token {
    /// A keyword or a bare name, in lower case.
    Word(String),
    /// A name that cannot be a keyword, being quoted or after a dot, in lower case.
    Name(String),
    /// What stands between a string's quotes.
    Text(String),
    /// A number, as it is written.
    Number(String),
    /// A placeholder, or a MySQL variable with its `@` or `@@`.
    Variable(String),
    /// An operator or a punctuation mark.
    Sign(String),
}

impl Token {
    /// The spelling of a word or a sign, and nothing for the rest.
    pub fn bare(&self) -> &str {
        match self {
            Self::Word(text) | Self::Sign(text) => text,
            _ => "",
        }
    }

    /// The name that a word or a quoted name stands for.
    pub fn name(&self) -> Option<&str> {
        match self {
            Self::Word(name) | Self::Name(name) => Some(name),
            _ => None,
        }
    }
}

/// The word or sign at `index`, if there is one.
pub fn bare(tokens: &[Token], index: usize) -> &str {
    tokens.get(index).map_or("", Token::bare)
}

/// The index after the parenthesis that closes the one at `open`.
pub fn after_group(tokens: &[Token], open: usize) -> usize {
    let mut depth = 0;
    let closes = |token: &Token| {
        depth += i32::from(token.bare() == "(") - i32::from(token.bare() == ")");
        depth <= 0
    };
    tokens.iter().skip(open).position(closes).map_or(tokens.len(), |length| open + length + 1)
}

/// One way in which a server may be set up to read text.
#[derive(Clone, Copy, PartialEq)]
pub struct Lexing {
    /// The server's family.
    pub dialect: Dialect,
    /// The quotes within which a backslash escapes.
    escaping: &'static str,
    /// Whether the server is recent enough for the version in `/*!80000 … */`.
    runs_comments: bool,
}

impl Lexing {
    /// A server with its default settings.
    pub fn usual(dialect: Dialect) -> Self {
        Self { dialect, escaping: if dialect == Mysql { "'\"" } else { "" }, runs_comments: true }
    }

    /// The other setups that could read `sql` differently: `standard_conforming_strings = off`,
    /// `ANSI_QUOTES`, `NO_BACKSLASH_ESCAPES` and older servers.
    pub fn unusual(dialect: Dialect, sql: &str) -> Vec<Self> {
        let usual = Self::usual(dialect);
        let escapings: &[&str] = match dialect {
            Postgres if sql.contains('\\') => &["", "'"],
            Mysql if sql.contains('\\') => &["'\"", "'", ""],
            _ => &[usual.escaping],
        };
        let has_comments = dialect == Mysql && (sql.contains("/*!") || sql.contains("/*M!"));
        let setups = escapings
            .iter()
            .flat_map(|&escaping| [true, !has_comments].map(|runs_comments| Self { dialect, escaping, runs_comments }));
        let mut setups: Vec<Self> = setups.filter(|setup| *setup != usual).collect();
        setups.dedup();
        setups
    }
}

/// What stands between two semicolons.
pub struct Statement<'a> {
    /// As it is written, from its first token on.
    pub text: &'a str,
    /// Without comments.
    pub tokens: Vec<Token>,
    /// Why the tokens end early, if they do.
    pub flaw: Option<Flaw>,
}

/// Why a statement cannot be cut into tokens.
#[derive(Clone, Copy, PartialEq)]
pub enum Flaw {
    /// A quote or comment is never closed, so no server runs the statement.
    Unclosed,
    /// Executable comments that different versions would read differently.
    Comments,
}

/// The statements of a text, one at a time, so that the first write ends the work.
pub struct Statements<'a> {
    rest: &'a str,
    lexing: Lexing,
    /// PostgreSQL continues `E'…'` in the next string, escapes included.
    after_escaped: bool,
}

impl<'a> Statements<'a> {
    /// Reads `sql` as a server with that setup would.
    pub fn new(sql: &'a str, lexing: Lexing) -> Self {
        Self { rest: sql.strip_prefix('\u{FEFF}').unwrap_or(sql), lexing, after_escaped: false }
    }

    fn take(&mut self, length: usize) -> &'a str {
        let taken;
        (taken, self.rest) = self.rest.split_at(length);
        taken
    }

    fn take_while(&mut self, from: usize, belongs: impl Fn(char) -> bool) -> &'a str {
        self.take(self.rest[from..].find(|c| !belongs(c)).map_or(self.rest.len(), |length| from + length))
    }

    fn starts_line_comment(&self, text: &str) -> bool {
        match self.lexing.dialect {
            Mysql => {
                let after = text.strip_prefix("--").map(|rest| rest.bytes().next().unwrap_or(b' '));
                text.starts_with('#') || after.is_some_and(|byte| byte == b' ' || byte.is_ascii_control())
            }
            _ => text.starts_with("--"),
        }
    }

    /// Skips a `/* … */`, and returns what it holds for the server to run.
    fn block_comment(&mut self) -> Result<Option<&'a str>, Flaw> {
        let (bytes, dialect) = (self.rest.as_bytes(), self.lexing.dialect);
        let (mut at, mut depth) = (2, 1);
        while depth > 0 {
            match bytes.get(at..at + 2) {
                Some(b"/*") if dialect == Postgres => (at, depth) = (at + 2, depth + 1),
                Some(b"*/") => (at, depth) = (at + 2, depth - 1),
                Some(_) => at += 1,
                // SQLite lets a comment run to the end, and so did old versions of MySQL.
                None if dialect == Postgres => return Err(Flaw::Unclosed),
                None if dialect == Mysql && self.rest[2..].starts_with(['!', 'M']) => return Err(Flaw::Comments),
                None => (at, depth) = (bytes.len(), 0),
            }
        }
        let comment = self.take(at);
        let code = comment.strip_prefix("/*!").or(comment.strip_prefix("/*M!")).filter(|_| dialect == Mysql);
        Ok(code
            .and_then(|code| code.strip_suffix("*/"))
            .map(|code| code.trim_start_matches(|c: char| c.is_ascii_digit())))
    }

    fn quoted(&mut self, close: char, escapes: bool) -> Result<String, Flaw> {
        let mut text = String::new();
        let mut chars = self.rest.char_indices().skip(1).peekable();
        while let Some((at, c)) = chars.next() {
            if c == close && (close == ']' || chars.next_if(|(_, next)| *next == close).is_none()) {
                self.take(at + 1);
                return Ok(text);
            }
            text.push(c);
            if c == '\\' && escapes {
                text.extend(chars.next().map(|(_, escaped)| escaped));
            }
        }
        Err(Flaw::Unclosed)
    }

    fn dollar_quoted(&mut self) -> Option<Result<String, Flaw>> {
        let tag = 1 + self.rest[1..].find(|c| c == '$' || !is_name_part(c))?;
        if !self.rest[tag..].starts_with('$') || self.rest[1..].starts_with(|c: char| c.is_ascii_digit()) {
            return None;
        }
        let opener = self.take(tag + 1);
        let body = self.rest.find(opener).map(|length| self.take(length + opener.len())[..length].to_owned());
        Some(body.ok_or(Flaw::Unclosed))
    }

    fn number(&mut self) -> Token {
        let bytes = self.rest.as_bytes();
        let digits = |from: usize| from + bytes[from..].iter().take_while(|byte| byte.is_ascii_digit()).count();
        let whole = digits(0);
        let mut end = if bytes.get(whole) == Some(&b'.') { digits(whole + 1) } else { whole };
        if let [b'e' | b'E', b'+' | b'-', b'0'..=b'9', ..] | [b'e' | b'E', b'0'..=b'9', ..] = bytes[end..] {
            end = digits(end + 2);
        }
        // `0x1F`, `1_000` and MySQL's `2fa` are one token, but some servers read `1into` as two.
        let tail = self.rest[end..].split(|c| !is_name_part(c)).next().unwrap_or_default();
        let is_call = self.rest[end + tail.len()..].trim_start().starts_with('(');
        if end == whole && !is_call && !tail.contains('$') && !tail.to_ascii_lowercase().ends_with("into") {
            end += tail.len();
        }
        Token::Number(self.take(end).to_owned())
    }

    /// SQLite reads `$name(…)` as one placeholder, up to a space or `)`, quotes and all.
    fn placeholder(&mut self) -> Token {
        let name = self.take_while(1, |c| is_name_part(c) || c == ':').to_owned();
        if self.rest.starts_with('(') {
            self.take_while(0, |c| c != ')' && !c.is_ascii_whitespace());
            self.rest = self.rest.strip_prefix(')').unwrap_or(self.rest);
        }
        Token::Variable(name)
    }

    fn operator(&mut self) -> Token {
        let signs = if self.lexing.dialect == Postgres { "+-*/<>=~!@#%^&|?" } else { "+-*/<>=~!%^&|" };
        let ends = |&(at, c): &(usize, char)| {
            !signs.contains(c) || self.starts_line_comment(&self.rest[at..]) || self.rest[at..].starts_with("/*")
        };
        let length = self.rest.char_indices().skip(1).find(ends).map_or(self.rest.len(), |(at, _)| at);
        Token::Sign(self.take(length).to_owned())
    }

    fn token(&mut self, first: char, previous: Option<&Token>) -> Result<Token, Flaw> {
        let dialect = self.lexing.dialect;
        let second = self.rest[first.len_utf8()..].chars().next().unwrap_or(' ');
        let escapes = self.lexing.escaping.contains(first) || first == '\'' && self.after_escaped;
        self.after_escaped &= first == '\'';
        Ok(match (first, dialect) {
            ('\'', _) | ('"', Mysql) => Token::Text(self.quoted(first, escapes)?),
            ('"', _) | ('`', Mysql | Sqlite) => Token::Name(self.quoted(first, false)?.to_ascii_lowercase()),
            ('[', Sqlite) => Token::Name(self.quoted(']', false)?.to_ascii_lowercase()),
            ('e' | 'E', Postgres) if second == '\'' => {
                self.take(1);
                self.after_escaped = true;
                Token::Text(self.quoted('\'', true)?)
            }
            ('$', Postgres) if let Some(text) = self.dollar_quoted() => Token::Text(text?),
            ('$', Postgres) | ('?', Mysql | Sqlite) => {
                Token::Variable(self.take_while(1, |c| c.is_ascii_digit()).into())
            }
            ('$' | '@' | ':' | '#', Sqlite) if is_name_part(second) => self.placeholder(),
            ('@', Mysql) => {
                let name = self.take_while(1 + usize::from(second == '@'), |c| is_name_part(c) || c == '.');
                Token::Variable(name.to_ascii_lowercase())
            }
            ('\\', Mysql) if second == 'N' => Token::Number(self.take(2).to_owned()),
            ('0'..='9', _) => self.number(),
            ('.', _) if second.is_ascii_digit() && previous.and_then(Token::name).is_none() => self.number(),
            _ if is_name_part(first) => {
                let word = self.take_while(0, is_name_part).to_ascii_lowercase();
                let is_label = matches!(word.as_str(), "as" | "into" | "insert" | "update" | "delete" | "for");
                match previous.map_or("", Token::bare) {
                    "." => Token::Name(word),
                    "as" if is_label => Token::Name(word),
                    _ => Token::Word(word),
                }
            }
            (':', _) if matches!(second, ':' | '=') => Token::Sign(self.take(2).to_owned()),
            _ if "+-*/<>=~!@#%^&|?".contains(first) => self.operator(),
            _ => Token::Sign(self.take(first.len_utf8()).to_owned()),
        })
    }

    /// Takes the space, the comment or the token that starts with `first`.
    fn piece(&mut self, first: char, previous: Option<&Token>) -> Result<Piece<'a>, Flaw> {
        // SQLite takes a byte order mark for a space.
        if first.is_ascii_whitespace() || first == '\x0B' || first == '\u{FEFF}' && self.lexing.dialect == Sqlite {
            self.take(first.len_utf8());
        } else if self.starts_line_comment(self.rest) {
            let ends_at_return = self.lexing.dialect == Postgres;
            self.take_while(0, |c| c != '\n' && !(ends_at_return && c == '\r'));
        } else if !self.rest.starts_with("/*") {
            return self.token(first, previous).map(Piece::Token);
        } else if let Some(code) = self.block_comment()? {
            return Ok(Piece::CodeComment(code));
        }
        Ok(Piece::Blank)
    }

    /// Reads up to the next `;`. `start` becomes the length of the text from the first token on.
    fn read_into(&mut self, tokens: &mut Vec<Token>, start: &mut usize) -> Result<(), Flaw> {
        let mut has_code_comment = false;
        while let Some(first) = self.rest.chars().next().filter(|c| *c != ';') {
            if tokens.is_empty() && !has_code_comment {
                *start = self.rest.len();
            }
            match self.piece(first, tokens.last())? {
                Piece::Blank => {}
                Piece::Token(token) => tokens.push(token),
                Piece::CodeComment(code) => {
                    if has_code_comment || ["/*", "--", "#", ";"].iter().any(|sign| code.contains(sign)) {
                        return Err(Flaw::Comments);
                    }
                    has_code_comment = true;
                    if self.lexing.runs_comments {
                        Self::new(code, self.lexing).read_into(tokens, &mut 0).map_err(|_| Flaw::Comments)?;
                    }
                }
            }
        }
        Ok(())
    }
}

/// A part of a text, as [`pieces`] cuts it.
#[derive(Debug, PartialEq)]
pub enum Piece<'a> {
    /// One character of space, or a comment.
    Blank,
    /// A word, value or sign, semicolons included.
    Token(Token),
    /// What one of MySQL's `/*! … */` holds for the server to run.
    CodeComment(&'a str),
}

/// All of a text, each piece with its spelling. Unlike [`Statements`] it keeps nothing, so it suits a
/// text of any length. What is never closed is one text that runs to the end.
pub fn pieces(sql: &str, lexing: Lexing) -> impl Iterator<Item = (Piece<'_>, &str)> {
    let (mut lexer, mut previous) = (Statements { rest: sql, lexing, after_escaped: false }, None);
    std::iter::from_fn(move || {
        let whole = lexer.rest;
        let piece = lexer.piece(whole.chars().next()?, previous.as_ref()).unwrap_or_else(|_| {
            lexer.rest = "";
            Piece::Token(Token::Text(String::new()))
        });
        if let Piece::Token(token) = &piece {
            // A string's text can be long, and says nothing about the next token.
            previous = (!matches!(token, Token::Text(_))).then(|| token.clone());
        }
        Some((piece, &whole[..whole.len() - lexer.rest.len()]))
    })
}

impl<'a> Iterator for Statements<'a> {
    type Item = Statement<'a>;

    fn next(&mut self) -> Option<Statement<'a>> {
        while !self.rest.is_empty() {
            let (whole, mut start, mut tokens) = (self.rest, self.rest.len(), Vec::new());
            let flaw = self.read_into(&mut tokens, &mut start).err();
            if flaw.is_some() {
                self.rest = "";
            }
            let text = whole[whole.len() - start..whole.len() - self.rest.len()].trim_end();
            self.rest = self.rest.strip_prefix(';').unwrap_or(self.rest);
            self.after_escaped = false;
            if flaw.is_some() || !tokens.is_empty() {
                return Some(Statement { text, tokens, flaw });
            }
        }
        None
    }
}

fn is_name_part(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '_' | '$') || !c.is_ascii()
}
