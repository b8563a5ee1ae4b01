//! What a policy is loaded for. Loading one takes longer than all the rest of a call.

use std::fmt;

use serde::{Serialize, Serializer};

/// An event that a policy can ask for. Each has its method in [`Policy`](crate::Policy).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum EventKind {
    /// A tool call is about to run.
    BeforeTool,
    /// A tool call has run.
    AfterTool,
    /// The user sends a prompt.
    Prompt,
    /// An agent wants to finish.
    Stop,
    /// A session starts.
    SessionStart,
}

impl EventKind {
    fn name(self) -> &'static str {
        match self {
            Self::BeforeTool => "before-tool",
            Self::AfterTool => "after-tool",
            Self::Prompt => "prompt",
            Self::Stop => "stop",
            Self::SessionStart => "session-start",
        }
    }
}

impl Serialize for EventKind {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

/// Something that a tool call may do. Where the host cannot tell, it takes the call to do it.
///
/// A pattern that is not valid is refused when the policy is loaded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Interest<'a> {
    /// Any read, whether or not its path is known.
    Read,
    /// Any write.
    Write,
    /// A write by a shell command, a copy or a move that may replace what is there.
    Overwrite,
    /// Any delete.
    Delete,
    /// Any checkout.
    Checkout,
    /// A git command that may have a [loss](crate::Command::loss) of its own, such as `git stash drop`.
    Drop,
    /// A read of content that may reach this pattern of a [`PathSet`](crate::PathSet).
    ReadOf(&'a str),
    /// A read of content that may reach [`Place::Saved`](crate::Place::Saved).
    ReadOfSaved,
    /// A read of content that may reach [`Place::Secrets`](crate::Place::Secrets).
    ReadOfSecrets,
    /// A write that may reach [`Place::Secrets`](crate::Place::Secrets).
    WriteToSecrets,
    /// A call with an [`Exposure`](crate::Exposure), whatever files a policy closes.
    Exposure,
    /// A known secret in a tool's output. After a tool, a policy with this effect is loaded for nothing else.
    SecretOutput,
    /// A call with an [unseen program](crate::ToolCall::unseen), for a policy that may
    /// [confine](crate::host::confine) it. Without this, the host does not prepare the client's shell.
    Confine,
    /// The same, for a policy that only [watches](crate::host::watch).
    Watch,
    /// A delete that may reach this pattern of a [`PathSet`](crate::PathSet).
    DeleteOf(&'a str),
    /// A write that may reach this pattern of a [`PathSet`](crate::PathSet).
    WriteTo(&'a str),
    /// A write that may reach [`Place::Denywins`](crate::Place::Denywins).
    WriteToDenywins,
    /// A write that may reach [`Place::Remotes`](crate::Place::Remotes).
    WriteToRemotes,
    /// A write whose [text is not given](crate::Access::is_text_given).
    UnknownText,
    /// A write whose new lines may hold this text, in any case of its ASCII letters.
    Adds(&'a str),
    /// A command whose words or input may hold this text, in any case of its ASCII letters.
    Gives(&'a str),
    /// A [`Connection`](crate::Connection).
    Connection,
    /// Among [narrowed effects](crate::Policy::narrowed_effects), an event that the policy needs under its settings.
    /// If they name any, it gets no others.
    On(EventKind),
    /// Any command.
    AnyCommand,
    /// A command that may touch this pattern of a [`CommandSet`](crate::CommandSet), such as `git push`.
    Command(&'a str),
    /// A program or script of this name with an argument that holds one of these texts, in any letter case.
    /// It is quicker to test than [`Interest::Command`].
    CommandWith(&'a str, &'a [&'a str]),
    /// A command for which the call sets a variable whose name starts so.
    Variable(&'a str),
    /// A query.
    Sql,
    /// A call of any MCP tool.
    AnyMcpTool,
    /// A call of the tool of this name.
    Tool(&'a str),
    /// Code that cannot be read.
    UnresolvedCommand,
    /// SQL that cannot be read.
    UnresolvedQuery,
}

/// As a manifest spells it.
impl fmt::Display for Interest<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (name, detail) = match *self {
            Self::Read => ("read", ""),
            Self::Write => ("write", ""),
            Self::Overwrite => ("overwrite", ""),
            Self::Delete => ("delete", ""),
            Self::Drop => ("drop", ""),
            Self::ReadOfSaved => ("read-saved", ""),
            Self::ReadOfSecrets => ("read:", "@secrets"),
            Self::WriteToSecrets => ("write:", "@secrets"),
            Self::Exposure => ("exposure", ""),
            Self::SecretOutput => ("secret-output", ""),
            Self::Confine => ("confine", ""),
            Self::Watch => ("watch", ""),
            Self::DeleteOf(pattern) => ("delete:", pattern),
            Self::Variable(start) => ("variable:", start),
            Self::CommandWith(program, texts) => {
                write!(f, "command:{program}")?;
                return texts.iter().try_for_each(|text| write!(f, "/{text}"));
            }
            Self::Checkout => ("checkout", ""),
            Self::ReadOf(pattern) => ("read:", pattern),
            Self::WriteTo(pattern) => ("write:", pattern),
            Self::WriteToDenywins => ("write:", "@denywins"),
            Self::WriteToRemotes => ("write:", "@remotes"),
            Self::UnknownText => ("unknown-text", ""),
            Self::Adds(text) => ("adds:", text),
            Self::Gives(text) => ("gives:", text),
            Self::Connection => ("connection", ""),
            Self::On(event) => ("on:", event.name()),
            Self::AnyCommand => ("command", ""),
            Self::Command(pattern) => ("runs:", pattern),
            Self::Sql => ("sql", ""),
            Self::AnyMcpTool => ("mcp", ""),
            Self::Tool(name) => ("tool:", name),
            Self::UnresolvedCommand => ("unresolved-command", ""),
            Self::UnresolvedQuery => ("unresolved-query", ""),
        };
        write!(f, "{name}{detail}")
    }
}

impl Serialize for Interest<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
