//! Opens a command's redirects before it runs, and reports what they wrote after.

use std::rc::Rc;

use super::Analysis;
use super::accesses::{self, Cause};
use super::expand::Expansion;
use super::partial;
use super::state::Shell;
use super::stream::{Frame, Output, Pipe, Source};
use super::syntax::{Operator, Redirect};
use crate::effects::flow::End;
use crate::effects::process::Touch;
use crate::effects::{AccessKind, CommandId, Manner};
use crate::paths::AbsPath;

pub struct Opened {
    /// The command's streams, as the redirects leave them.
    pub frame: Frame,
    cwd: Option<AbsPath>,
    /// Each with the pipe that collects its text, if it is standard output.
    touches: Vec<(Touch, Option<Rc<Pipe>>)>,
    /// What bash connects to for `/dev/tcp/HOST/PORT`, each with its redirect.
    urls: Vec<(String, String)>,
}

impl Opened {
    /// Whether a file may fail to open, so that the command fails whatever it is.
    pub fn may_fail(&self) -> bool {
        self.touches.iter().any(|(touch, _)| !accesses::is_stream(&touch.path))
    }
}

impl Analysis<'_> {
    pub fn open(&mut self, redirects: &[Redirect], shell: &mut Shell, outer: &Frame) -> Opened {
        let cwd = (!redirects.is_empty()).then(|| shell.cwd.clone());
        let mut opened = Opened { frame: outer.clone(), cwd, touches: Vec::new(), urls: Vec::new() };
        let mut errors = None;
        for redirect in redirects {
            let mut expansion = Expansion::new(self, shell, outer);
            if matches!(redirect.operator, Operator::Heredoc | Operator::HereString) {
                expansion.keeps_lines = true;
                let mut text = expansion.text(&redirect.target.parts);
                text.extend((redirect.operator == Operator::HereString).then_some('\n'));
                if redirect.descriptor == 0 {
                    let carried = expansion.analysis.within(text.trim_end_matches('\n'), &expansion.carried);
                    let output = Output { text, loose: expansion.loose, producers: expansion.producers, packed: None };
                    opened.frame.stdin = Source::carrying(output, carried);
                }
                continue;
            }
            // Bash refuses a target of several words, and zsh opens them all.
            let mut paths = Vec::new();
            expansion.word(&redirect.target, &mut paths);
            for path in paths {
                let joins_errors =
                    (redirect.descriptor, redirect.operator, path.as_str()) == (2, Operator::Duplicate, "1");
                errors = if joins_errors { opened.frame.stdout.clone() } else { errors };
                if let Some((protocol @ ("tcp" | "udp"), place)) =
                    path.strip_prefix("/dev/").and_then(|rest| rest.split_once('/'))
                {
                    let (host, port) = place.split_once('/').unwrap_or((place, partial::ANYTHING));
                    let host = if host.contains(':') { format!("[{host}]") } else { host.to_owned() };
                    let port = if port.parse::<u16>().is_ok() { port } else { partial::ANYTHING };
                    opened.urls.push((format!("{protocol}://{host}:{port}"), format!("/dev/{protocol}")));
                }
                self.open_file(redirect, path, shell, &mut opened);
            }
        }
        // After `2>&1 >file`, only error messages come through.
        if errors.as_ref().map(Rc::as_ptr) != opened.frame.stdout.as_ref().map(Rc::as_ptr) {
            self.emit(&Frame { stdout: errors, ..Frame::default() }, Output::unknown(), None);
        }
        opened
    }

    fn open_file(&mut self, redirect: &Redirect, path: String, shell: &Shell, opened: &mut Opened) {
        let is_descriptor = path.trim_end_matches('-').bytes().all(|byte| byte.is_ascii_digit());
        let mut touch =
            Touch { origin: Some(redirect.shown.clone()), is_redirect: true, ..Touch::new(AccessKind::Write, path) };
        let mut pipe = None;
        match (redirect.operator, redirect.descriptor) {
            (Operator::DuplicateInput, 0) => return opened.frame.stdin = Source::of(Output::unknown()),
            (Operator::DuplicateInput, _) => return,
            (Operator::Duplicate, 1) if is_descriptor && touch.path != "1" => {
                return (opened.frame.stdout, opened.frame.end) = (None, End::Shown);
            }
            (Operator::Duplicate, descriptor) if is_descriptor || descriptor != 1 => return,
            (Operator::Read, descriptor) => {
                touch.kind = AccessKind::Read;
                let carried = self.carried_in(&shell.cwd, &touch.path, &opened.frame);
                if descriptor != 0 {
                    // What is read from other descriptors is not followed.
                    self.let_out(&carried, End::Shown, opened.frame.parent);
                } else if touch.path != "/dev/stdin" {
                    opened.frame.stdin = match (&opened.frame.remote, touch.path.as_str()) {
                        (_, "/dev/null") => Source::Absent,
                        (Some(_), _) => Source::carrying(Output::unknown(), carried),
                        (None, path) => {
                            let pipe = Pipe { carried: carried.into(), ..Pipe::default() };
                            Source::File(self.locate(&shell.cwd, path), pipe.into())
                        }
                    };
                }
            }
            (_, 2) if touch.path == "/dev/null" => opened.frame.discards_errors = true,
            (_, 1) if touch.path == "/dev/stdout" => return,
            (_, 1) if accesses::is_stream(&touch.path) => {
                let end = match touch.path.split('/').nth(2) {
                    Some("null") => End::Discarded,
                    Some("tcp" | "udp") => End::Network,
                    _ => End::Shown,
                };
                return (opened.frame.stdout, opened.frame.end) = (None, end);
            }
            (_, 1) => {
                pipe = Some(self.pipe(self.reuses_files));
                opened.frame.stdout.clone_from(&pipe);
            }
            _ => {}
        }
        touch.manner = (redirect.operator == Operator::Append).then_some(Manner::Append);
        opened.touches.push((touch, pipe));
    }

    pub fn close(&mut self, opened: Opened, command: Option<CommandId>) {
        let Some(cwd) = &opened.cwd else { return };
        opened.urls.iter().for_each(|(url, origin)| self.open_url(url, origin, command));
        let cause = Cause { cwd, frame: &opened.frame, command, program: "", skipped: &[] };
        for (mut touch, pipe) in opened.touches {
            touch.carried = pipe.iter().filter_map(|pipe| self.tie(&pipe.carried.take())).collect();
            let output = pipe.map(|pipe| pipe.output.take());
            touch.after = output
                .as_ref()
                .filter(|output| !partial::is_opaque(&output.text))
                .map(|output| output.text.as_str().into());
            self.touch(&cause, touch, output);
        }
    }
}
