//! Turns the parser's tree into ours.

use std::rc::Rc;

use shuck_ast as ast;
use shuck_ast::{BinaryOp, CompoundCommand, ConditionalExpr, RedirectKind, Span};

use super::words::{Context, Scanner};
use super::{Arm, Assignment, Block, Loop, Node, Operator, Part, Redirect, Statement, Test, Value, Word};
use crate::effects::partial::ANYTHING;
use crate::text;

pub struct Lowering<'a> {
    pub source: &'a str,
    /// Where `source` stands in the call's own text, if it does.
    pub offset: Option<usize>,
}

impl Lowering<'_> {
    fn text(&self, span: Span) -> &str {
        self.source.get(span.start.offset()..span.end.offset()).unwrap_or_default()
    }

    pub fn block(&self, statements: &ast::StmtSeq) -> Block {
        statements.stmts.iter().map(|statement| self.statement(statement)).collect()
    }

    pub fn statement(&self, statement: &ast::Stmt) -> Statement {
        Statement {
            node: self.node(statement),
            redirects: statement.redirects.iter().filter_map(|redirect| self.redirect(redirect)).collect(),
            negated: statement.negated,
            background: matches!(statement.terminator, Some(ast::StmtTerminator::Background(_))),
        }
    }

    fn node(&self, statement: &ast::Stmt) -> Node {
        match &statement.command {
            ast::Command::Simple(simple) => {
                let words = std::iter::once(&simple.name).chain(&simple.args);
                // The parser takes the 3 of `3<<<text` for an argument.
                let is_descriptor = |word: &ast::Word| {
                    self.text(word.span).bytes().all(|byte| byte.is_ascii_digit())
                        && self.source.get(word.span.end.offset()..).is_some_and(|rest| rest.starts_with("<<"))
                };
                let written = words.filter(|word| !self.text(word.span).is_empty() && !is_descriptor(word));
                Node::Simple(self.assignments(&simple.assignments), self.words(written.collect()))
            }
            ast::Command::Builtin(builtin) => {
                let (name, first, rest, assignments) = match builtin {
                    ast::BuiltinCommand::Break(builtin) => {
                        ("break", &builtin.depth, &builtin.extra_args, &builtin.assignments)
                    }
                    ast::BuiltinCommand::Continue(builtin) => {
                        ("continue", &builtin.depth, &builtin.extra_args, &builtin.assignments)
                    }
                    ast::BuiltinCommand::Return(builtin) => {
                        ("return", &builtin.code, &builtin.extra_args, &builtin.assignments)
                    }
                    ast::BuiltinCommand::Exit(builtin) => {
                        ("exit", &builtin.code, &builtin.extra_args, &builtin.assignments)
                    }
                };
                let name = Word { parts: vec![Part::Bare(name.to_owned())], ..Word::default() };
                let arguments = first.iter().chain(rest).map(|word| self.word(word));
                Node::Simple(self.assignments(assignments), std::iter::once(name).chain(arguments).collect())
            }
            ast::Command::Decl(declaration) => self.declaration(declaration),
            ast::Command::Binary(binary) => self.binary(binary),
            ast::Command::Compound(compound) => self.compound(compound),
            ast::Command::Function(function) => {
                let name = function.header.entries.first().map_or("", |entry| self.text(entry.word.span));
                Node::Function(name.to_owned(), Rc::new(self.statement(&function.body)))
            }
            ast::Command::AnonymousFunction(function) => {
                const NAME: &str = "(anon)";
                let definition = Node::Function(NAME.to_owned(), Rc::new(self.statement(&function.body)));
                let words = std::iter::once(Word::quoted(NAME)).chain(function.args.iter().map(|word| self.word(word)));
                Node::Group([definition, Node::Simple(Vec::new(), words.collect())].map(Statement::of).into())
            }
        }
    }

    /// `local a=1 b=(x y)` becomes `local a=1 b; b=(x y)`.
    fn declaration(&self, declaration: &ast::DeclClause) -> Node {
        let mut words = vec![self.scan(declaration.variant_span, &[])];
        let mut arrays = Vec::new();
        for operand in &declaration.operands {
            words.push(match operand {
                ast::DeclOperand::Flag(word) | ast::DeclOperand::Dynamic(word) => self.word(word),
                ast::DeclOperand::Name(name) => self.scan(name.span, &[]),
                ast::DeclOperand::Assignment(assignment) => match &assignment.value {
                    ast::AssignmentValue::Scalar(value) => {
                        Word { declares: true, ..self.scan(assignment.span, &value.parts) }
                    }
                    ast::AssignmentValue::Compound(_) => {
                        arrays.push(self.assignment(assignment));
                        self.scan(assignment.target.name_span, &[])
                    }
                },
            });
        }
        let command = Node::Simple(self.assignments(&declaration.assignments), words);
        if arrays.is_empty() {
            return command;
        }
        Node::Group(vec![Statement::of(command), Statement::of(Node::Simple(arrays, Vec::new()))])
    }

    /// Long chains nest to the left, so they are unrolled without recursion.
    fn binary(&self, binary: &ast::BinaryCommand) -> Node {
        let pipes = |binary: &ast::BinaryCommand| matches!(binary.op, BinaryOp::Pipe | BinaryOp::PipeAll);
        let mut later = Vec::new();
        let mut link = binary;
        let first = loop {
            later.push((link.op == BinaryOp::And, self.statement(&link.right)));
            match &link.left.command {
                ast::Command::Binary(left)
                    if pipes(left) == pipes(binary) && !link.left.negated && link.left.redirects.is_empty() =>
                {
                    link = left;
                }
                _ => break self.statement(&link.left),
            }
        };
        later.reverse();
        if pipes(binary) {
            Node::Pipeline(std::iter::once(first).chain(later.into_iter().map(|(_, stage)| stage)).collect())
        } else {
            Node::Chain(Box::new(first), later)
        }
    }

    fn compound(&self, compound: &CompoundCommand) -> Node {
        let words = |words: &[ast::Word]| self.words(words.iter().collect());
        let each =
            |name, items, body| Node::For { names: vec![name], words: Some(words(items)), body: self.block(body) };
        let repeat = |condition, until, body| {
            Node::While(Loop { condition: self.block(condition), until, body: self.block(body), step: Vec::new() })
        };
        match compound {
            CompoundCommand::If(clause) => {
                let later = clause.elif_branches.iter().map(|(condition, body)| (condition, body));
                let branches = std::iter::once((&clause.condition, &clause.then_branch)).chain(later);
                Node::If(
                    branches.map(|(condition, body)| (self.block(condition), self.block(body))).collect(),
                    clause.else_branch.as_ref().map(|body| self.block(body)).unwrap_or_default(),
                )
            }
            CompoundCommand::For(clause) => Node::For {
                names: clause.targets.iter().map(|target| self.text(target.span).to_owned()).collect(),
                words: clause.words.as_deref().map(words),
                body: self.block(&clause.body),
            },
            CompoundCommand::Select(clause) => each(clause.variable.to_string(), &clause.words, &clause.body),
            CompoundCommand::Foreach(clause) => each(clause.variable.to_string(), &clause.words, &clause.body),
            CompoundCommand::ArithmeticFor(clause) => {
                let (condition, step) =
                    (vec![self.arithmetic(clause.condition_span)], vec![self.arithmetic(clause.step_span)]);
                let passes = Node::While(Loop { condition, until: false, body: self.block(&clause.body), step });
                Node::Group(vec![self.arithmetic(clause.init_span), Statement::of(passes)])
            }
            CompoundCommand::While(clause) => repeat(&clause.condition, false, &clause.body),
            CompoundCommand::Until(clause) => repeat(&clause.condition, true, &clause.body),
            CompoundCommand::Case(clause) => {
                let arm = |item: &ast::CaseItem| Arm {
                    patterns: item.patterns.iter().map(|pattern| self.scan(pattern.span, &[])).collect(),
                    body: self.block(&item.body),
                    falls_through: item.terminator != ast::CaseTerminator::Break,
                };
                Node::Case(self.word(&clause.word), clause.cases.iter().map(arm).collect())
            }
            CompoundCommand::Subshell(body) => Node::Subshell(self.block(body)),
            CompoundCommand::BraceGroup(body) => Node::Group(self.block(body)),
            CompoundCommand::Arithmetic(clause) => self.arithmetic(clause.expr_span).node,
            CompoundCommand::Time(clause) => {
                Node::Group(clause.command.iter().map(|timed| self.statement(timed)).collect())
            }
            CompoundCommand::Coproc(clause) => Node::Subshell(vec![self.statement(&clause.body)]),
            CompoundCommand::Conditional(clause) => Node::Test(self.test(&clause.expression)),
            CompoundCommand::Repeat(clause) => {
                // The count is expanded for what it runs, and the body may run any number of times.
                let count = Statement::of(Node::Test(Test::Unary("-n".to_owned(), self.word(&clause.count))));
                let condition = vec![Statement::of(Node::Arithmetic(Word::quoted(ANYTHING)))];
                let passes = Loop { condition, until: false, body: self.block(&clause.body), step: Vec::new() };
                Node::Group(vec![count, Statement::of(Node::While(passes))])
            }
            CompoundCommand::Always(clause) => {
                Node::Group(self.block(&clause.body).into_iter().chain(self.block(&clause.always_body)).collect())
            }
        }
    }

    fn arithmetic(&self, span: Option<Span>) -> Statement {
        let word = match span.filter(|span| !self.text(*span).trim().is_empty()) {
            Some(span) => Word { parts: self.scanner(span, Vec::new()).parts(Context::Text), ..Word::default() },
            None => Word::quoted("1"),
        };
        Statement::of(Node::Arithmetic(word))
    }

    fn test(&self, expression: &ConditionalExpr) -> Test {
        let operand = |expression: &ConditionalExpr| match expression {
            ConditionalExpr::Word(word) | ConditionalExpr::Regex(word) => self.word(word),
            other => self.scan(other.span(), &[]),
        };
        match expression {
            ConditionalExpr::Parenthesized(inner) => self.test(&inner.expr),
            ConditionalExpr::Unary(test) => match self.text(test.op_span) {
                "!" => Test::Not(Box::new(self.test(&test.expr))),
                operator => Test::Unary(operator.to_owned(), operand(&test.expr)),
            },
            ConditionalExpr::Binary(test) => match self.text(test.op_span) {
                operator @ ("&&" | "||") => {
                    Test::Both(operator == "&&", Box::new(self.test(&test.left)), Box::new(self.test(&test.right)))
                }
                operator => Test::Binary(operand(&test.left), operator.to_owned(), operand(&test.right)),
            },
            word => Test::Unary("-n".to_owned(), operand(word)),
        }
    }

    fn assignments(&self, assignments: &[ast::Assignment]) -> Vec<Assignment> {
        assignments.iter().map(|assignment| self.assignment(assignment)).collect()
    }

    fn assignment(&self, assignment: &ast::Assignment) -> Assignment {
        let key = |key: &ast::Subscript| self.scan(key.raw.as_ref().unwrap_or(&key.text).span(), &[]);
        let element = |element: &ast::ArrayElem| match element {
            ast::ArrayElem::Sequential(value) => (None, self.word(&value.word)),
            ast::ArrayElem::Keyed { key: name, value } | ast::ArrayElem::KeyedAppend { key: name, value } => {
                (Some(key(name)), self.word(&value.word))
            }
        };
        Assignment {
            name: assignment.target.name.to_string(),
            index: assignment.target.subscript.as_deref().map(key),
            append: assignment.append,
            value: match &assignment.value {
                ast::AssignmentValue::Scalar(word) => Value::Scalar(self.word(word)),
                ast::AssignmentValue::Compound(array) => Value::Array(array.elements.iter().map(element).collect()),
            },
        }
    }

    fn redirect(&self, redirect: &ast::Redirect) -> Option<Redirect> {
        let (operator, descriptor) = match redirect.kind {
            RedirectKind::Output | RedirectKind::Clobber | RedirectKind::OutputBoth => (Operator::Write, 1),
            RedirectKind::Append => (Operator::Append, 1),
            RedirectKind::DupOutput => (Operator::Duplicate, 1),
            RedirectKind::Input => (Operator::Read, 0),
            RedirectKind::ReadWrite => (Operator::ReadWrite, 0),
            RedirectKind::DupInput => (Operator::DuplicateInput, 0),
            RedirectKind::HereDoc | RedirectKind::HereDocStrip => (Operator::Heredoc, 0),
            RedirectKind::HereString => (Operator::HereString, 0),
        };
        let target = match &redirect.target {
            // The parser adds a `2>&1` of its own to `&>>`.
            ast::RedirectTarget::Word(word) if self.text(word.span).is_empty() => return None,
            ast::RedirectTarget::Word(word) => self.word(word),
            ast::RedirectTarget::Heredoc(heredoc) => self.heredoc(heredoc),
        };
        let descriptor = if redirect.fd_var.is_some() { 10 } else { redirect.fd.unwrap_or(descriptor) };
        Some(Redirect { descriptor, operator, target, shown: text::line(self.text(redirect.span), 60) })
    }

    fn heredoc(&self, heredoc: &ast::Heredoc) -> Word {
        let body = &heredoc.body;
        let substitutions = body.parts.iter().filter_map(|part| {
            matches!(part.kind, ast::HeredocBodyPart::CommandSubstitution { .. }).then_some(part.span)
        });
        let context =
            Context::Heredoc { expands: !heredoc.delimiter.quoted, strips_tabs: heredoc.delimiter.strip_tabs };
        Word { parts: self.scanner(body.span, substitutions.collect()).parts(context), ..Word::default() }
    }

    fn word(&self, word: &ast::Word) -> Word {
        self.scan(word.span, &word.parts)
    }

    /// The parser ends a word after a leading `{…}`, as in `{}"$suffix"`, so words that touch are one.
    fn words(&self, words: Vec<&ast::Word>) -> Vec<Word> {
        let touch = |first: &&ast::Word, second: &&ast::Word| first.span.end.offset() == second.span.start.offset();
        let joined = words.chunk_by(touch).map(|pieces| match pieces {
            [first, .., last] => {
                let parts: Vec<_> = pieces.iter().flat_map(|piece| piece.parts.clone()).collect();
                self.scan(first.span.merge(last.span), &parts)
            }
            _ => self.word(pieces[0]),
        });
        joined.collect()
    }

    fn scan(&self, span: Span, parts: &[ast::WordPartNode]) -> Word {
        let flat = parts.iter().flat_map(|part| match &part.kind {
            ast::WordPart::DoubleQuoted { parts, .. } => parts.as_slice(),
            _ => std::slice::from_ref(part),
        });
        let substitutions = flat.filter(|part| {
            matches!(part.kind, ast::WordPart::CommandSubstitution { .. } | ast::WordPart::ProcessSubstitution { .. })
        });
        Word {
            parts: self.scanner(span, substitutions.map(|part| part.span).collect()).parts(Context::Word),
            span: self.offset.map(|offset| offset + span.start.offset()..offset + span.end.offset()),
            declares: false,
        }
    }

    fn scanner(&self, span: Span, substitutions: Vec<Span>) -> Scanner<'_> {
        let start = span.start.offset();
        let within = |span: Span| span.start.offset().saturating_sub(start)..span.end.offset().saturating_sub(start);
        let offset = self.offset.map(|offset| offset + start);
        Scanner::new(self.text(span), offset, substitutions.into_iter().map(within).collect())
    }
}

impl Word {
    fn quoted(text: &str) -> Self {
        Self { parts: vec![Part::Quoted(text.to_owned())], ..Self::default() }
    }
}
