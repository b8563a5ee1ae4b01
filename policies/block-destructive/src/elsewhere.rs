//! Destruction that no copy can undo: in clouds, clusters, containers, hosted code and registries.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use denywins_sdk::{Action, Command, Deeds, Interest, Verdict, Words, host};

use crate::ASK_THE_USER;
use crate::places::{GENERATED, OUTPUT};

/// What would happen, and the programs and phrases that do it. [`Deeds`] says how phrases are written.
#[rustfmt::skip]
const TABLE: &[(&str, &[(&str, &str)])] = &[
    ("can destroy live infrastructure", &[
        ("terraform tofu", "^ destroy|apply, ^ state rm|push, ^ workspace delete"),
        ("terragrunt", "^ destroy|apply|destroy-all|apply-all, ^ run-all|run|stack .. destroy|apply, ^ state rm|push"),
        ("pulumi", "^ destroy|down|dn, ^ up|update -y|--yes|-f|--skip-preview, ^ stack rm, ^ state delete"),
        ("cdk aws-cdk cdktf cdktf-cli", "destroy, deploy --auto-approve"),
        ("serverless sls sst", "^ remove"),
        ("sam eksctl amplify", "^ delete"),
        ("azd", "^ down"),
    ]),
    ("would delete resources in a cloud or on a hosting platform", &[
        ("aws", "^ * delete-*|terminate-*|purge-*|batch-delete-*|deregister-image|schedule-key-deletion|close-account \
            !s3|delete-message*|delete-object|delete-item|delete-tags|delete-*-tagging"),
        ("gcloud", "delete !config|read"),
        ("az", "delete|purge !blob|file|config|entity|message|acr, acr .. delete|purge, deployment .. Complete|complete, deployment --mode=Complete"),
        ("bq", "^ rm"),
        ("doctl", "delete|del|rm !auth"),
        ("hcloud linode-cli scw", "delete|terminate !context|config"),
        ("heroku", "^ destroy|apps:destroy|apps:delete|addons:destroy|addons:remove|spaces:destroy|pipelines:destroy"),
        ("fly flyctl", "destroy, apps|app|volumes|volume|vol|orgs|machine|machines delete|remove|rm"),
        ("vercel", "^ remove|rm, ^ project|projects|domains|domain remove|rm"),
        ("netlify ntl", "^ sites:delete"),
        ("railway", "^ delete|down, ^ volume|environment|service|project delete|remove|rm"),
        ("render", "delete"),
        ("wrangler", "^ delete, ^ r2 bucket delete, ^ kv namespace|bulk delete, ^ kv:namespace|kv:bulk delete, ^ pages project delete, \
            ^ queues|vectorize|hyperdrive delete"),
        ("firebase", "firestore:delete|firestore:databases:delete|database:remove|functions:delete|hosting:disable|hosting:sites:delete"),
        ("supabase", "projects|branches|functions delete, storage rm -r|--recursive"),
        ("neon neonctl pscale turso", "projects|project|branches|branch|databases|database|db|group delete|destroy"),
    ]),
    ("would delete many stored objects at once", &[
        ("aws", "^ s3 rb, ^ s3 rm --recursive, ^ s3 sync --delete"),
        ("gcloud", "storage rm -r|-R|--recursive, storage rm .. *[*]*, storage rsync --delete-unmatched-destination-objects"),
        ("gsutil", "rb, rm -r|-R|-I, rm .. *[*]*, rsync -d"),
        ("az", "storage .. delete-batch, storage remove --recursive|-r, storage blob sync --delete-destination"),
        ("azcopy", "^ rm|remove --recursive, ^ sync --delete-destination"),
        ("s3cmd", "rb, del|rm -r|--recursive, sync --delete-removed"),
        ("s5cmd", "rb, rm .. *[*]*, sync --delete"),
        ("mc", "^ rb, ^ rm -r|--recursive, ^ mirror --remove"),
        ("rclone", "purge|delete|sync|cleanup .. *:* !config|-n"),
    ]),
    ("would delete files on another machine", &[("rsync", "*:* $ --del|--delete* !-n|--list-only")]),
    ("would delete much of a cluster, or its data", &[
        ("kubectl oc", "^ delete --all|-A|--all-namespaces|-l|-l*|--selector|--field-selector|-k|--kustomize|-R|--recursive, ^ apply --prune, \
            ^ delete .. ns|ns/*|namespace*|project|project/*|pv|pv/*|pvc|pvc/*|persistentvolume*|crd|crds|crd/*|customresourcedefinition* !pod|pods|po"),
        ("helm", "^ uninstall|delete|del|un"),
        ("helmfile", "destroy|delete"),
    ]),
    ("would delete volumes, and the data in them", &[
        ("docker podman nerdctl", "^ volume rm|remove|prune, ^ system prune --volumes, ^ system reset, ^ compose .. down -v|--volumes !exec|run"),
        ("docker-compose podman-compose", "^ down -v|--volumes"),
    ]),
    ("would delete a hosted repository, or what it has published", &[
        ("gh glab", "^ repo|release delete, ^ repo sync --force, ^ api .. repos/*|/repos/*|projects/* -X=DELETE|--method=DELETE \
            !*/comments/*|*/labels/*|*/reactions/*|*/caches*|*/assignees|*/requested_reviewers"),
    ]),
    ("would take a package out of its registry", &[
        ("npm pnpm yarn", "^ unpublish"),
        ("cargo gem", "^ yank !--undo"),
        ("dotnet", "^ nuget delete"),
        ("nuget", "^ delete"),
        ("vsce", "^ unpublish"),
        ("mix", "^ hex.publish --revert"),
    ]),
    ("would rewrite git's history, or delete what it is recovered from", &[
        ("git", "^ filter-repo|filter-branch !--analyze|--version, ^ lfs migrate import|export !--no-rewrite, ^ prune !-n, \
            ^ gc --prune=now|--prune=all, ^ update-ref --stdin"),
        ("git-filter-repo", "!--analyze|--version"),
        ("bfg", "!--version"),
        ("java", "*bfg*.jar"),
    ]),
];

/// With one of these, any of them only prints.
const ONLY_PRINTS: &str =
    "--help|-help|--dry-run|--dryrun|--what-if|--preview-only|--generate-cli-skeleton, ^ help, help $";
/// Kinds whose removal takes data, or all that they hold, with it.
const WEIGHTY_KINDS: [&str; 4] = ["Namespace", "PersistentVolume", "PersistentVolumeClaim", "CustomResourceDefinition"];
const MAX_MANIFEST_BYTES: usize = 256 << 10;
const MAX_MANIFESTS: usize = 4;

/// A call can have thousands of commands, and nearly all are of other programs.
static NAMES: LazyLock<BTreeSet<&str>> = LazyLock::new(|| rows().flat_map(|(_, deeds)| deeds.names()).collect());

fn rows() -> impl Iterator<Item = (&'static str, Deeds)> {
    TABLE.iter().flat_map(|(what, rows)| rows.iter().map(|&(programs, phrases)| (*what, Deeds { programs, phrases })))
}

pub fn effects() -> Vec<Interest<'static>> {
    Deeds::as_effects(rows().map(|(_, deeds)| deeds))
}

pub fn judge(command: &Command, action: Action) -> Verdict {
    let Some(words) = Words::of(command, |program| NAMES.contains(program)) else { return Verdict::Pass };
    let listed = rows().find(|(_, deeds)| deeds.hold(&words)).map(|(what, _)| what);
    let what = listed
        .or_else(|| deletes_weighty_manifest(command, &words).then_some("would delete much of a cluster, or its data"));
    // Before the end, `-h` is often a host.
    let asks_for_help = || words.say(ONLY_PRINTS) || command.arguments().last().is_some_and(|last| last == "-h");
    match what.filter(|_| !asks_for_help()) {
        Some(what) => action
            .because(format!("`{}` {what}, and nothing here can undo that.", command.shown()))
            .instead("Use a dry run or a plan to show the user what would go, and ask them."),
        None => Verdict::Pass,
    }
}

/// `kubectl delete -f` takes whatever the files hold. If they cannot be read, that may be anything.
fn deletes_weighty_manifest(command: &Command, words: &Words) -> bool {
    if !matches!(command.program().as_str(), "kubectl" | "oc") || !words.say("^ delete -f|--filename") {
        return false;
    }
    let attached = command
        .options()
        .into_iter()
        .filter(|(name, _)| name == "-f" || name == "--filename")
        .filter_map(|(_, value)| value);
    let files: Vec<_> = command.operands().into_iter().chain(attached).collect();
    let text_of = |file: &String| match file.as_str() {
        "-" => command.stdin(),
        _ if file.starts_with('/') => host::read_file(file).ok()?,
        _ => host::read_file(&format!("{}/{file}", command.directory())).ok()?,
    };
    let names_kind = |line: &str| {
        let mut names = line.split(|c: char| !c.is_ascii_alphanumeric()).filter(|name| !name.is_empty());
        names.any(|name| name == "kind") && names.any(|name| WEIGHTY_KINDS.contains(&name))
    };
    let is_weighty = |text: String| text.len() > MAX_MANIFEST_BYTES || text.lines().any(names_kind);
    files.len() > MAX_MANIFESTS || files.iter().any(|file| text_of(file).is_none_or(is_weighty))
}

/// The host reports no accesses on another machine, so a delete there is judged by its arguments.
pub fn judge_remote_rm(rm: &Command) -> Verdict {
    if rm.remote().is_none_or(|remote| remote == "docker") {
        return Verdict::Pass;
    }
    let is_disposable = |path: &String| {
        let is_listed = |name| GENERATED.split(',').chain(OUTPUT.split(',')).any(|listed| listed == name);
        path.split('/').any(is_listed) && !path.contains("..")
    };
    if !rm.has_option("--recursive") || rm.operands().iter().all(is_disposable) {
        return Verdict::Pass;
    }
    Verdict::deny(format!("`{}` would delete a whole folder on another machine.", rm.shown())).instead(ASK_THE_USER)
}
