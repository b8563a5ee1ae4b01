//! The hosts that a call reaches.

use crate::facts::{Lift, fact};
use crate::{Command, backend};

fact! {
    /// A connection to a host, by a web tool, a command, a redirect or inline code.
    Connection(Connection) {
        /// A name in lower case and punycode, with no final dot, or an IP address in its usual spelling, with no
        /// brackets. `None` if it is only known at run time.
        host: Option<String>,
        /// The one that is given, or else the protocol's own.
        port: Option<u32>,
        /// A URL's scheme, or such a name as `ssh`, `tcp` or `postgres`.
        protocol: String,
        /// Whether the host is `localhost` or an address of it.
        is_loopback: bool,
        /// The tool or the command that makes it, for a message.
        origin: String,
        /// The command that makes it.
        command: Option<Command>,
    }
}
