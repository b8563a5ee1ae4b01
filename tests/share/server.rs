//! Registries on loopback: the real one, and a scripted one for what no real one does on demand.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex};

use super::program;
use crate::harness::Project;

/// `dev:swordfish`, in Base64 and as bcrypt has it.
pub const LOGIN: &str = "ZGV2OnN3b3JkZmlzaA==";
const HTPASSWD: &str = "dev:$2b$04$Pr1GGM3wslh/8ssbhHAyHOPOuOOiVxCEgU7XkZR9kprv45n3.t.pi\n";

/// What `docker login` would leave.
pub fn log_in(project: &Project, host: &str, login: &str) {
    project.write("~/.docker/config.json", serde_json::json!({ "auths": { host: { "auth": login } } }).to_string());
}

/// Stops when dropped.
pub struct Registry {
    pub host: String,
    process: Child,
    folder: tempfile::TempDir,
}

impl Registry {
    pub fn start(with_password: bool) -> Self {
        Self::start_with(with_password, "")
    }

    /// `http` is further YAML for that section.
    pub fn start_with(with_password: bool, http: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let auth = if with_password { "auth: { htpasswd: { realm: test, path: htpasswd } }" } else { "" };
        let config = format!(
            "version: 0.1\nlog: {{ accesslog: {{ disabled: true }} }}\nstorage: {{ filesystem: {{ rootdirectory: {} }} }}\nhttp: {{ addr: '127.0.0.1:0', {http} }}\n{auth}\n",
            folder.path().join("data").display()
        );
        std::fs::write(folder.path().join("config.yml"), config).unwrap();
        std::fs::write(folder.path().join("htpasswd"), HTPASSWD).unwrap();
        let (host, process) = serve(folder.path());
        Self { host, process, folder }
    }

    pub fn stop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
    }

    /// At the same address, with the same content.
    pub fn restart(&mut self) {
        let config = self.folder.path().join("config.yml");
        std::fs::write(&config, std::fs::read_to_string(&config).unwrap().replace("127.0.0.1:0", &self.host)).unwrap();
        self.process = serve(self.folder.path()).1;
    }

    pub fn reference(&self, name: &str) -> String {
        format!("oci://{}/{name}", self.host)
    }
}

impl Drop for Registry {
    fn drop(&mut self) {
        self.stop();
    }
}

fn serve(folder: &Path) -> (String, Child) {
    let mut command = Command::new(program("docker-registry"));
    command.args(["serve", "config.yml"]).current_dir(folder).env_clear().stderr(Stdio::piped());
    let mut process = command.spawn().unwrap();
    let mut log = BufReader::new(process.stderr.take().unwrap()).lines().map_while(Result::ok);
    let host = log.find_map(|line| Some(line.split_once("listening on ")?.1.split(['"', ',']).next()?.to_owned()));
    std::thread::spawn(move || log.count());
    (host.expect("the registry did not start"), process)
}

pub struct Scripted {
    pub host: String,
    requests: Arc<Mutex<Vec<String>>>,
}

impl Scripted {
    /// `answer` gets the whole request as text, and gives the whole response.
    pub fn start(answer: impl Fn(&str) -> Vec<u8> + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self { host: listener.local_addr().unwrap().to_string(), requests: Arc::default() };
        let requests = server.requests.clone();
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let (mut reader, mut request) = (BufReader::new(&stream), String::new());
                while reader.read_line(&mut request).is_ok_and(|length| length > 2) {}
                let length = request.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
                _ = reader.take(length.unwrap_or(0)).read_to_string(&mut request);
                let response = answer(&request);
                requests.lock().unwrap().push(request);
                _ = (&stream).write_all(&response);
            }
        });
        server
    }

    pub fn reference(&self) -> String {
        format!("oci://{}/team/p:1", self.host)
    }

    pub fn requests(&self) -> Vec<String> {
        self.requests.lock().unwrap().clone()
    }
}

/// `head` is the status, and any headers after line breaks. The body ends where the connection does.
pub fn response(head: &str, body: impl AsRef<[u8]>) -> Vec<u8> {
    [format!("HTTP/1.1 {}\r\nconnection: close\r\n\r\n", head.replace('\n', "\r\n")).as_bytes(), body.as_ref()].concat()
}
