//! The cmdlets that are understood. A new one is one row.

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Does {
    Write,
    Append,
    /// Writes `-OutFile` if it is given.
    Download,
    Create,
    CreateFolder,
    Remove,
    Copy,
    Move,
    Rename,
    ChangeAttributes,
    Expand,
    Compress,
    Read,
    Search,
    List,
    /// Yields the paths that it is given.
    Locate,
    JoinPath,
    SplitPath,
    GetLocation,
    SetLocation,
    PushLocation,
    PopLocation,
    /// Yields its arguments.
    Echo,
    /// Yields some or all of its input.
    Filter,
    /// Runs a block for each item of its input.
    ForEach,
    Evaluate,
    Start,
    NewObject,
    /// Nothing to files, beyond what its blocks do.
    Nothing,
}

pub(super) struct Cmdlet {
    pub name: &'static str,
    aliases: &'static str,
    /// The parameters that operands are bound to, in order.
    pub positional: &'static str,
    pub does: Does,
}

const fn row(name: &'static str, aliases: &'static str, positional: &'static str, does: Does) -> Cmdlet {
    Cmdlet { name, aliases, positional, does }
}

const CMDLETS: &[Cmdlet] = &[
    row("Set-Content", "sc", "path value", Does::Write),
    row("Clear-Content", "clc", "path", Does::Write),
    row("Out-File", "", "path encoding", Does::Write),
    row("Tee-Object", "tee", "path", Does::Write),
    row("Export-Csv", "epcsv", "path delimiter", Does::Write),
    row("Export-Clixml", "", "path", Does::Write),
    row("Start-Transcript", "", "path", Does::Write),
    row("Add-Content", "ac", "path value", Does::Append),
    row("Invoke-WebRequest", "iwr", "uri", Does::Download),
    row("Invoke-RestMethod", "irm", "uri", Does::Download),
    row("New-Item", "ni", "path", Does::Create),
    row("New-Item", "mkdir md", "path", Does::CreateFolder),
    row("Remove-Item", "rm ri del erase rd rmdir", "path", Does::Remove),
    row("Copy-Item", "cp cpi copy", "path destination", Does::Copy),
    row("Move-Item", "mv mi move", "path destination", Does::Move),
    row("Rename-Item", "ren rni", "path newname", Does::Rename),
    row("Set-ItemProperty", "sp", "path name value", Does::ChangeAttributes),
    row("Set-Item", "si", "path value", Does::ChangeAttributes),
    row("Set-Acl", "", "path aclobject", Does::ChangeAttributes),
    row("Unblock-File", "", "path", Does::ChangeAttributes),
    row("Expand-Archive", "", "path destination", Does::Expand),
    row("Compress-Archive", "", "path destination", Does::Compress),
    row("Get-Content", "cat gc type", "path", Does::Read),
    row("Import-Csv", "ipcsv", "path delimiter", Does::Read),
    row("Import-Clixml", "", "path", Does::Read),
    row("Format-Hex", "fhx", "path", Does::Read),
    row("Select-String", "sls", "pattern path", Does::Search),
    row("Get-ChildItem", "ls dir gci", "path filter", Does::List),
    row("Get-Item", "gi", "path", Does::Locate),
    row("Resolve-Path", "rvpa", "path", Does::Locate),
    row("Convert-Path", "cvpa", "path", Does::Locate),
    row("Join-Path", "", "path childpath", Does::JoinPath),
    row("Split-Path", "", "path", Does::SplitPath),
    row("Get-Location", "pwd gl", "", Does::GetLocation),
    row("Set-Location", "cd sl chdir", "path", Does::SetLocation),
    row("Push-Location", "pushd", "path", Does::PushLocation),
    row("Pop-Location", "popd", "", Does::PopLocation),
    row("Write-Output", "echo write", "value", Does::Echo),
    row("Where-Object", "where ?", "", Does::Filter),
    row("Sort-Object", "sort", "", Does::Filter),
    row("Select-Object", "select", "", Does::Filter),
    row("ForEach-Object", "foreach %", "process", Does::ForEach),
    row("Invoke-Expression", "iex", "command", Does::Evaluate),
    row("Start-Process", "start saps", "path argumentlist", Does::Start),
    row("New-Object", "", "typename argumentlist", Does::NewObject),
    row("Measure-Object", "measure", "", Does::Nothing),
    row("Group-Object", "group", "", Does::Nothing),
    row("Compare-Object", "compare diff", "", Does::Nothing),
    row("Format-Table", "ft", "", Does::Nothing),
    row("Format-List", "fl", "", Does::Nothing),
    row("Get-Command", "gcm", "", Does::Nothing),
    row("Get-Process", "ps gps", "", Does::Nothing),
    row("Stop-Process", "kill spps", "", Does::Nothing),
    row("Start-Sleep", "sleep", "", Does::Nothing),
    row("Clear-Host", "cls clear", "", Does::Nothing),
    row("Out-Null", "", "", Does::Nothing),
    row("Out-String", "", "", Does::Nothing),
    row("Out-Host", "oh", "", Does::Nothing),
    row("Add-Member", "", "", Does::Nothing),
    row("New-Guid", "", "", Does::Nothing),
    row("New-TimeSpan", "", "", Does::Nothing),
    row("Set-StrictMode", "", "", Does::Nothing),
    row("Set-ExecutionPolicy", "", "", Does::Nothing),
];

/// By PowerShell's conventions, cmdlets with these verbs change no file.
const READING_VERBS: &str = "compare convertfrom convertto find format get group join measure read resolve search \
    select show sort split test wait write";
const OTHER_VERBS: &str = "add backup block build clear compress convert copy deploy disable dismount edit enable \
    enter expand export grant import initialize install invoke merge mount move new optimize out protect publish \
    receive register remove rename repair reset restart restore revoke save send set start stop sync unblock uninstall \
    unregister update";
/// Aliases of cmdlets that are not understood, which would pass for programs.
const OTHER_ALIASES: &str = "icm ii ipmo sal nal sv set nv sajb cli clp cpp mp rp rnp ndr mount epal ipal ihy r";

fn has(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed.eq_ignore_ascii_case(word))
}

pub(super) fn find(name: &str) -> Option<&'static Cmdlet> {
    CMDLETS
        .iter()
        .find(|cmdlet| !name.is_empty() && (cmdlet.name.eq_ignore_ascii_case(name) || has(cmdlet.aliases, name)))
}

/// Whether a command is a cmdlet that changes no more than analysis reports.
pub fn is_understood(name: &str) -> bool {
    CMDLETS.iter().any(|cmdlet| cmdlet.name.eq_ignore_ascii_case(name))
        || name
            .split_once('-')
            .is_some_and(|(verb, _)| verb.starts_with(char::is_uppercase) && has(READING_VERBS, verb))
}

/// Whether a name that is not in the table is a cmdlet that may change something.
pub(super) fn is_unknown_change(name: &str) -> bool {
    let verb = name.split_once('-').map_or("", |(verb, _)| verb);
    let is_capitalised = !verb.is_empty() && verb.starts_with(char::is_uppercase) && !name.contains(['/', '\\', '.']);
    has(OTHER_VERBS, verb)
        || has(OTHER_ALIASES, name)
        || name.eq_ignore_ascii_case("format-volume")
        || is_capitalised && !has(READING_VERBS, verb)
}
