//! One tokeniser for the four languages. Brackets and blocks become nested groups.

mod markup;
mod strings;

use std::rc::Rc;

use super::Language::{self, Node, Perl, Python, Ruby};
use crate::text::UNKNOWN;

/// How deep brackets, blocks and interpolations may nest.
const MAX_NESTING: usize = 64;

/// The group that Python's indentation and Ruby's `do … end` make.
pub(super) const BLOCK: char = 'B';

/// Keywords and functions that a value follows without brackets.
const BEFORE_OPERAND: &str = "return if elsif unless while until when case and or not typeof else for foreach \
    split grep map print say puts unlink my our keys values each scalar match scan gsub sub gsub! sub!";

const SIGNS: &[&str] = &[
    "===", "!==", "...", "<=>", "||=", "??=", "//=", "=>", "->", "::", ":=", "==", "!=", "<=", ">=", "=~", "!~", "+=",
    "/=", ".=", "||", "&&", "??", "?.", "&.", "//", "**", "<<", "++", "--", "..", "=", "+", "-", "*", "/", "%", ".",
    ",", ":", "?", "|", "&", "<", ">", "!",
];

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Token {
    /// A name or keyword. Perl's and Ruby's variables keep their sigils.
    Word(Rc<str>),
    /// A string or a number.
    Text(Rc<[Piece]>),
    /// Backticks.
    Command(Rc<[Piece]>),
    /// A value that is never a path, such as a regular expression.
    Opaque,
    Sign(&'static str),
    Group(char, Rc<[Token]>),
    /// The end of a statement.
    Break,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Piece {
    Literal(String),
    Code(Vec<Token>),
}

impl Token {
    /// The spelling of a word or a sign, and nothing for the rest.
    pub fn bare(&self) -> &str {
        match self {
            Self::Word(word) => word,
            Self::Sign(sign) => sign,
            _ => "",
        }
    }

    fn literal(text: &str) -> Self {
        Self::Text([Piece::Literal(text.to_owned())].into())
    }
}

/// `None` if a string or bracket is left open, or they nest too deeply.
pub(super) fn tokens(code: &str, language: Language) -> Option<Vec<Token>> {
    let code = code.strip_prefix('\u{FEFF}').unwrap_or(code).replace("\r\n", "\n");
    // Perl and Ruby take a lone carriage return for a space.
    let code = if matches!(language, Python | Node) { code.replace('\r', "\n") } else { code };
    let code = if code.starts_with("#!") { code.find('\n').map_or("", |end| &code[end..]) } else { &code };
    // In TypeScript `<T>value` is a cast, so code is only taken for JSX if it closes a tag.
    let reads_markup = language == Node && (code.contains("</") || code.contains("/>"));
    Lexer { reads_markup, ..Lexer::new(code, language, 0) }.whole()
}

#[derive(Clone, Copy, PartialEq)]
enum Until {
    End,
    Bracket(char),
    /// A Python line that is indented by less than this.
    Dedent(usize),
    /// Ruby's `end`, or the `else` that starts the next branch.
    Keyword,
}

struct Lexer<'a> {
    rest: &'a str,
    language: Language,
    depth: usize,
    /// Where the code goes on after this line's here-documents.
    after_documents: Option<&'a str>,
    /// The `do` on the first line of a Ruby loop opens no further block.
    in_loop_head: bool,
    reads_markup: bool,
    /// How many `<` turned out to open no element. Each may have cost a read to the end of the code.
    false_starts: usize,
}

impl<'a> Lexer<'a> {
    fn new(code: &'a str, language: Language, depth: usize) -> Self {
        Self {
            rest: code,
            language,
            depth,
            after_documents: None,
            in_loop_head: false,
            reads_markup: false,
            false_starts: 0,
        }
    }

    fn whole(mut self) -> Option<Vec<Token>> {
        self.sequence(if self.language == Python { Until::Dedent(0) } else { Until::End })
    }

    fn take(&mut self, length: usize) -> &'a str {
        let taken;
        (taken, self.rest) = self.rest.split_at(length);
        taken
    }

    fn take_while(&mut self, belongs: impl Fn(char) -> bool) -> &'a str {
        self.take(self.rest.find(|c| !belongs(c)).unwrap_or(self.rest.len()))
    }

    fn sequence(&mut self, until: Until) -> Option<Vec<Token>> {
        self.depth += 1;
        if self.depth > MAX_NESTING {
            return None;
        }
        let mut tokens = Vec::new();
        loop {
            self.take_while(|c| c != '\n' && c.is_whitespace());
            let Some(first) = self.rest.chars().next() else {
                matches!(until, Until::End | Until::Dedent(_)).then_some(())?;
                break;
            };
            match first {
                _ if self.skip_comment() => {}
                '\\' if self.rest.starts_with("\\\n") => _ = self.take(2),
                '\n' if let Until::Dedent(indent) = until => {
                    if !self.python_line(indent, &mut tokens)? {
                        break;
                    }
                }
                '\n' => self.line_break(until, &mut tokens),
                ';' => {
                    self.take(1);
                    self.in_loop_head = false;
                    tokens.push(Token::Break);
                }
                '(' | '[' | '{' => {
                    self.take(1);
                    tokens.push(Token::Group(first, self.sequence(Until::Bracket(closer(first)))?.into()));
                }
                ')' | ']' | '}' => {
                    (until == Until::Bracket(first)).then(|| self.take(1))?;
                    break;
                }
                '<' if self.reads_markup
                    && expects_operand(&tokens)
                    && let Some(element) = self.markup() =>
                {
                    tokens.push(element)
                }
                _ if let Some(token) = self.literal(first, &tokens) => tokens.push(token?),
                '0'..='9' => tokens.push(Token::literal(self.take_while(is_name_part))),
                _ if let Some(word) = self.word(first, &tokens) => {
                    if self.language != Ruby {
                        tokens.push(Token::Word(word.into()));
                    } else if !self.ruby_word(word, until, &mut tokens)? {
                        break;
                    }
                }
                _ => {
                    let sign = SIGNS.iter().find(|sign| self.rest.starts_with(**sign)).copied();
                    self.take(sign.map_or(first.len_utf8(), str::len));
                    tokens.push(Token::Sign(sign.unwrap_or("^")));
                }
            }
        }
        self.depth -= 1;
        Some(tokens)
    }

    fn skip_comment(&mut self) -> bool {
        if self.language == Node && self.rest.starts_with("/*") {
            self.take(self.rest[2..].find("*/").map_or(self.rest.len(), |end| end + 4));
            return true;
        }
        let starts = self.rest.starts_with(if self.language == Node { "//" } else { "#" });
        if starts {
            self.take_while(|c| c != '\n');
        }
        starts
    }

    /// Moves to the next line with code. False if that line ends the block.
    fn python_line(&mut self, indent: usize, tokens: &mut Vec<Token>) -> Option<bool> {
        let line = &self.rest[1..];
        let code = line.trim_start_matches([' ', '\t', '\x0C']);
        let width = line.len() - code.len();
        if code.is_empty() || code.starts_with(['\n', '#']) {
            self.rest = code;
            return Some(true);
        }
        if width < indent {
            return Some(false);
        }
        self.rest = code;
        let opens = width > indent && tokens.last().is_some_and(|token| token.bare() == ":");
        tokens.push(if opens {
            Token::Group(BLOCK, self.sequence(Until::Dedent(width))?.into())
        } else {
            Token::Break
        });
        Some(true)
    }

    fn line_break(&mut self, until: Until, tokens: &mut Vec<Token>) {
        self.in_loop_head = false;
        self.rest = self.after_documents.take().unwrap_or(&self.rest[1..]);
        if matches!(self.language, Perl | Ruby) {
            if self.rest.starts_with("__END__") || self.rest.starts_with("__DATA__") {
                self.rest = "";
            } else if self.rest.strip_prefix('=').is_some_and(|rest| rest.starts_with(char::is_alphabetic)) {
                let end = if self.language == Perl { "\n=cut" } else { "\n=end" };
                self.rest = self.rest.split_once(end).map_or("", |(_, rest)| rest);
            }
        }
        let next = self.rest.trim_start_matches([' ', '\t']);
        let goes_on = matches!(tokens.last(), Some(Token::Sign(sign)) if !matches!(*sign, "|" | "++" | "--"))
            || next.starts_with('.')
            || self.language == Node && next.starts_with(['?', ':', '+', '|', '&', '{']);
        if matches!(self.language, Node | Ruby) && !goes_on && !matches!(until, Until::Bracket(')' | ']')) {
            tokens.push(Token::Break);
        }
    }

    fn word(&mut self, first: char, before: &[Token]) -> Option<&'a str> {
        let whole = self.rest;
        let has_sigil = matches!((self.language, first), (Perl | Ruby, '$' | '@') | (Node, '$' | '#'))
            || (self.language, first) == (Perl, '%') && expects_operand(before);
        if !has_sigil && !is_name_part(first) {
            return None;
        }
        self.take(first.len_utf8());
        // Variables such as `$'`, `$#list` and `$^I`.
        if first == '$' && self.language != Node && self.rest.starts_with(|c| "'\"`#/\\;,.!?&@<>|^~:*+-=]".contains(c))
        {
            self.take(1);
        }
        let language = self.language;
        self.take_while(|c| is_name_part(c) || c == '$' && language == Node);
        while language == Perl && self.rest.starts_with("::") {
            self.take(2);
            self.take_while(is_name_part);
        }
        if language == Ruby && self.rest.starts_with(['?', '!']) && !self.rest[1..].starts_with('=') {
            self.take(1);
        }
        Some(&whole[..whole.len() - self.rest.len()])
    }

    /// Adds a word, and the block that it opens. False if it ends the block instead.
    fn ruby_word(&mut self, word: &'a str, until: Until, tokens: &mut Vec<Token>) -> Option<bool> {
        let previous = tokens.last().map_or("", Token::bare);
        let is_name = matches!(previous, "." | "&.") || self.rest.starts_with(':') && !self.rest.starts_with("::");
        let starts_statement = matches!(tokens.last(), None | Some(Token::Break | Token::Sign(_)));
        match word {
            _ if is_name => {}
            "end" => return (until == Until::Keyword).then_some(false),
            // Each branch is a block of its own.
            "else" | "elsif" | "when" | "rescue" | "ensure" if until == Until::Keyword && starts_statement => {
                let start = tokens.iter().rposition(|token| token.bare() == "else").map_or(0, |at| at + 1);
                let branch = tokens.split_off(start);
                tokens.extend([Token::Group(BLOCK, branch.into()), Token::Word("else".into())]);
                return Some(true);
            }
            "while" | "until" | "for" if starts_statement => {
                self.in_loop_head = true;
                return self.ruby_block(word, tokens, vec![Token::Word(word.into())]);
            }
            "do" if std::mem::take(&mut self.in_loop_head) => {
                tokens.push(Token::Break);
                return Some(true);
            }
            "if" | "unless" if !starts_statement => {}
            "if" | "unless" | "case" | "begin" | "do" | "def" | "class" | "module" => {
                return self.ruby_block(word, tokens, Vec::new());
            }
            _ => {}
        }
        tokens.push(Token::Word(word.into()));
        Some(true)
    }

    fn ruby_block(&mut self, keyword: &str, tokens: &mut Vec<Token>, mut inner: Vec<Token>) -> Option<bool> {
        inner.extend(self.sequence(Until::Keyword)?);
        tokens.extend(matches!(keyword, "do" | "def").then(|| Token::Word(keyword.into())));
        tokens.push(Token::Group(BLOCK, inner.into()));
        Some(true)
    }
}

fn is_name_part(c: char) -> bool {
    c.is_alphanumeric() || c == '_' || c == UNKNOWN
}

fn closer(opener: char) -> char {
    match opener {
        '(' => ')',
        '[' => ']',
        '{' => '}',
        '<' => '>',
        other => other,
    }
}

/// Whether `/`, `<` or `%` would start a value here, rather than be an operator.
fn expects_operand(before: &[Token]) -> bool {
    match before.last() {
        None | Some(Token::Break) => true,
        Some(Token::Sign(sign)) => !matches!(*sign, "++" | "--"),
        Some(Token::Word(word)) => BEFORE_OPERAND.split(' ').any(|name| name == &**word),
        _ => false,
    }
}
