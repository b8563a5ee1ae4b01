//! Binds a cmdlet's arguments to its parameters.

use super::script::Items;

/// Parameters that take no value.
const SWITCHES: &str = "recurse rf force whatif append confirm directory file hidden leaf parent resolve raw wait \
    nonewline noclobber notypeinformation nonewwindow passthru verbose debug update usebasicparsing simplematch \
    casesensitive allmatches notmatch quiet list container asbytestream unique descending skipcertificatecheck";

/// The parameters that matter, by the names that they may be typed as, which may be cut short.
const VALUED: &[(&str, &str)] = &[
    ("path", "path literalpath filepath pspath lp"),
    ("destination", "destination destinationpath"),
    ("value", "value inputobject"),
    ("itemtype", "itemtype type"),
    ("name", "name"),
    ("newname", "newname"),
    ("filter", "filter include"),
    ("outfile", "outfile"),
    ("pattern", "pattern"),
    ("context", "context"),
    ("childpath", "childpath additionalchildpath"),
    ("argumentlist", "argumentlist args"),
    ("workingdirectory", "workingdirectory"),
    ("redirect", "redirectstandardoutput redirectstandarderror"),
    ("command", "command"),
    ("typename", "typename"),
    ("process", "process"),
    ("uri", "uri"),
    ("proxy", "proxy"),
];

/// One argument, evaluated.
pub(super) struct Argument {
    /// It is written without quotes, so a leading dash makes it a parameter's name.
    pub is_bare: bool,
    pub items: Items,
}

#[derive(Default)]
pub(super) struct Parameters {
    values: Vec<(&'static str, Items)>,
    switches: Vec<&'static str>,
    /// Wildcards in the path are plain characters.
    pub is_literal: bool,
}

impl Parameters {
    pub fn bind(arguments: Vec<Argument>, positional: &'static str, is_listing: bool) -> Self {
        let mut bound = Self::default();
        let mut operands = Vec::new();
        let mut arguments = arguments.into_iter();
        while let Some(argument) = arguments.next() {
            let typed = argument.items.first().and_then(|word| word.strip_prefix('-')).filter(|_| argument.is_bare);
            let Some(typed) = typed.filter(|typed| typed.starts_with(char::is_alphabetic)) else {
                operands.push(argument.items);
                continue;
            };
            let (typed, attached) = typed.split_once(':').map_or((typed, None), |(name, value)| (name, Some(value)));
            let typed = typed.to_ascii_lowercase();
            let is_exact_switch =
                SWITCHES.split(' ').any(|name| name == typed) || typed.len() == 1 && "rf".contains(&typed);
            let valued = VALUED.iter().find(|(_, names)| names.split(' ').any(|name| name.starts_with(&typed)));
            let switch = SWITCHES.split(' ').find(|name| name.starts_with(&typed));
            match (valued, switch) {
                _ if is_listing && typed == "name" => {}
                (_, Some(switch))
                    if is_exact_switch && (typed != "file" || is_listing) || valued.is_none() || typed == "re" =>
                {
                    bound.switches.extend((attached != Some("false")).then_some(switch));
                }
                _ => {
                    bound.is_literal |= typed.starts_with("lit") || typed == "lp";
                    let after_colon =
                        |item: &String| item.split_once(':').map_or(item.as_str(), |(_, value)| value).to_owned();
                    let value = match attached.filter(|value| !value.is_empty()) {
                        Some(_) => argument.items.iter().map(after_colon).collect(),
                        None => arguments.next().map(|next| next.items).unwrap_or_default(),
                    };
                    bound.values.extend(valued.map(|(name, _)| (*name, value)));
                }
            }
        }
        // Operands past the last parameter are an error, or more of the same.
        let open: Vec<&str> = positional.split(' ').filter(|name| bound.get(name).is_none()).collect();
        let names = open.iter().chain(open.last().into_iter().cycle());
        bound.values.extend(names.copied().zip(operands));
        bound
    }

    pub fn get(&self, name: &str) -> Option<Items> {
        let mut given = self.values.iter().filter(|(own, _)| *own == name).peekable();
        given.peek()?;
        Some(given.flat_map(|(_, items)| items.clone()).collect())
    }

    pub fn has(&self, switch: &str) -> bool {
        self.switches.contains(&switch) || switch == "recurse" && self.switches.contains(&"rf")
    }
}
