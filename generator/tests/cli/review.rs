//! `review`'s server and files. `tests/oracles/test_review.py` has the page in a browser.

use crate::scratch::{PICK, Scratch, edited};
use crate::try_op::Running;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::Command;

struct Served {
    server: Running,
    port: u16,
}

impl Served {
    fn new(scratch: &Scratch) -> Self {
        let (mut server, mut line) =
            (scratch.start(&["review", "pick", "--port", "0"]), String::new());
        BufReader::new(server.0.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
        let port = line.trim_end_matches(['/', '\n']).rsplit(':').next().unwrap().parse().unwrap();
        Self { server, port }
    }

    fn ask(&self, request: &str, headers: &str) -> String {
        let (mut stream, mut answer) =
            (TcpStream::connect(("127.0.0.1", self.port)).unwrap(), String::new());
        write!(stream, "{request} HTTP/1.0\r\n{headers}\r\n").unwrap();
        stream.read_to_string(&mut answer).unwrap();
        answer
    }

    fn status(&self, request: &str, headers: &str) -> String {
        self.ask(request, headers).split(' ').nth(1).unwrap().to_owned()
    }
}

const LOCAL: &str = "Host: localhost:8000\r\n";

#[test]
fn it_serves_one_page_and_only_to_localhost() {
    let scratch = Scratch::with_catalogue(PICK);
    let served = Served::new(&scratch);
    assert!(served.ask("GET /", LOCAL).contains("Only self-checked"));
    for path in ["/specs/types.toml", "/../specs/types.toml", "//", "/index.html"] {
        assert_eq!(served.status(&format!("GET {path}"), LOCAL), "404");
    }
    for host in ["example.test", "localhost.example.test:3118", "localhost:1@example.test", ""] {
        assert_eq!(served.status("GET /", &format!("Host: {host}\r\n")), "403");
    }
    assert_eq!(served.status("GET /", ""), "403");
    assert_eq!(served.status("POST /", LOCAL), "405");

    scratch.spec("pick", "summary = ");
    assert!(served.ask("GET /", LOCAL).contains("Mistakes in the specs"));
}

#[test]
fn it_tells_of_forwarding_and_of_a_taken_port() {
    let scratch = Scratch::with_catalogue(PICK);
    let mut served = Served::new(&scratch);
    let port = served.port.to_string();
    let mut said = BufReader::new(served.server.0.stderr.as_mut().unwrap()).lines().take(4);
    assert!(said.any(|line| line.unwrap().contains(&format!("ssh -N -L {port}:127.0.0.1:{port}"))));
    let said = scratch.fail(&["review", "pick", "--port", &port]);
    assert!(said.contains(&format!("port {port} is taken")), "{said}");
}

#[test]
fn the_diff_holds_no_file_that_git_would_not_show() {
    let scratch = Scratch::with_catalogue(PICK);
    let git = |arguments: &[&str]| {
        let mut git = Command::new("git");
        git.args([
            "-c",
            "user.name=a",
            "-c",
            "user.email=a@example.test",
            "-c",
            "commit.gpgsign=false",
        ]);
        assert!(
            git.args(arguments).current_dir(scratch.path("")).output().unwrap().status.success()
        );
    };
    git(&["init"]);
    git(&["add", "."]);
    git(&["commit", "-m", "Start"]);
    scratch.write("notes.txt", "private words");
    std::os::unix::fs::symlink("../notes.txt", scratch.path("specs/link")).unwrap();
    scratch.write(
        "specs/test/pick.toml",
        &edited(&scratch.read("specs/test/pick.toml"), "along", "by"),
    );
    let page = || scratch.succeed(&["review", "pick", "--static", "-"]).stdout;
    assert!(page().contains("specs/link") && page().contains("Generated files are out of date"));
    assert!(!page().contains("private words"));

    git(&["commit", "-am", "Reword"]);
    assert!(!page().contains("Pick along"));
    let since = scratch.succeed(&["review", "pick", "--static", "-", "--base", "HEAD~"]).stdout;
    assert!(since.contains("Pick along"));
    assert!(scratch.run(&["review", "pick", "--base", "none"]).stderr.contains("no commit `none`"));
}
