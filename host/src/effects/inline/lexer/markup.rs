//! JSX. Its text is no code, so a quote or a bracket there opens nothing.

use super::{Lexer, MAX_NESTING, Token, Until, is_name_part};

const MAX_FALSE_STARTS: usize = 16;

impl<'a> Lexer<'a> {
    /// The element that starts here, as a list of the code in its braces. If none starts here, no text is consumed.
    pub(super) fn markup(&mut self) -> Option<Token> {
        let (start, depth, mut code) = (self.rest, self.depth, Vec::new());
        let is_element = self.element(&mut code).is_some();
        if !is_element {
            (self.rest, self.depth) = (start, depth);
            self.false_starts += 1;
            self.reads_markup &= self.false_starts < MAX_FALSE_STARTS;
        }
        is_element.then(|| Token::Group('[', code.into()))
    }

    fn element(&mut self, code: &mut Vec<Token>) -> Option<()> {
        self.depth += 1;
        self.take(1);
        let name = self.tag_name();
        if self.depth > MAX_NESTING || name.is_empty() && !self.rest.starts_with('>') {
            return None;
        }
        if !self.attributes(code)? {
            self.children(name, code)?;
        }
        self.depth -= 1;
        Some(())
    }

    fn tag_name(&mut self) -> &'a str {
        self.take_while(|c| is_name_part(c) || "$.:-".contains(c))
    }

    /// Reads to the end of the opening tag, and says whether that ends the element too.
    fn attributes(&mut self, code: &mut Vec<Token>) -> Option<bool> {
        loop {
            self.take_while(|c| c.is_whitespace() || is_name_part(c) || "$.:-=".contains(c));
            if self.skip_comment() {
                continue;
            }
            match self.rest.chars().next()? {
                '{' => self.embedded(code)?,
                quote @ ('"' | '\'') => _ = self.take(self.rest[1..].find(quote)? + 2),
                // The arguments of a generic component.
                '<' => _ = self.take(self.rest.find('>')? + 1),
                _ => {
                    let end = ["/>", ">"].into_iter().find(|end| self.rest.starts_with(end))?;
                    self.take(end.len());
                    return Some(end == "/>");
                }
            }
        }
    }

    fn children(&mut self, name: &str, code: &mut Vec<Token>) -> Option<()> {
        loop {
            self.take_while(|c| !"{}<>".contains(c));
            match self.rest.chars().next()? {
                '{' => self.embedded(code)?,
                '<' if self.rest.starts_with("</") => break,
                '<' => self.element(code)?,
                _ => return None,
            }
        }
        self.take(2);
        let is_same = self.tag_name() == name;
        self.take_while(char::is_whitespace);
        (is_same && self.rest.starts_with('>')).then(|| _ = self.take(1))
    }

    fn embedded(&mut self, code: &mut Vec<Token>) -> Option<()> {
        self.take(1);
        code.extend(self.sequence(Until::Bracket('}'))?);
        code.push(Token::Sign(","));
        Some(())
    }
}
