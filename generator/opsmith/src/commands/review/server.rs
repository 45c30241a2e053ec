//! Serves one page, to this machine alone.

use anstream::{eprintln, println};
use anyhow::{Result, anyhow, bail};
use std::io::ErrorKind;
use std::net::{Ipv4Addr, TcpListener};
use tiny_http::{Header, Method, Request, Response, Server};

pub fn serve(port: u16, name: &str, page: &mut dyn FnMut() -> Result<String>) -> Result<()> {
    let listener = match TcpListener::bind((Ipv4Addr::LOCALHOST, port)) {
        Ok(listener) => listener,
        Err(error) if error.kind() == ErrorKind::AddrInUse => {
            bail!("port {port} is taken, perhaps by another review: choose another with --port")
        }
        Err(error) => bail!("cannot listen on port {port}: {error}"),
    };
    let port = listener.local_addr()?.port();
    let server = Server::from_listener(listener, None).map_err(|error| anyhow!(error))?;
    println!("The review of `{name}` is at http://localhost:{port}/");
    eprintln!(
        "\nIf you work over SSH, forward the port from your own machine first:\n  \
         ssh -N -L {port}:127.0.0.1:{port} USER@THIS_MACHINE\n\
         In VS Code, that is Ports, Forward a Port, {port}.\n\n\
         Reloading the page runs the cases again. Ctrl-C ends."
    );
    for request in server.incoming_requests() {
        let (status, kind, body) = match refusal(&request) {
            Some((status, reason)) => (status, "text/plain", format!("{reason}\n")),
            None => match page() {
                Ok(page) => (200, "text/html", page),
                Err(error) => (500, "text/plain", format!("error: {error:#}\n")),
            },
        };
        let mut response = Response::from_string(body).with_status_code(status);
        for (name, value) in [
            ("Content-Type", format!("{kind}; charset=utf-8").as_str()),
            ("Cache-Control", "no-store"),
            ("X-Content-Type-Options", "nosniff"),
            ("Allow", "GET, HEAD"),
        ] {
            response.add_header(Header::from_bytes(name, value).expect("these are ASCII"));
        }
        // A browser that has gone away is no reason to stop.
        let _ = request.respond(response);
    }
    Ok(())
}

fn refusal(request: &Request) -> Option<(u16, &'static str)> {
    let hosts = request.headers().iter().filter(|header| header.field.equiv("Host"));
    let hosts: Vec<_> = hosts.map(|header| header.value.as_str()).collect();
    if !matches!(hosts[..], [host] if is_loopback(host)) {
        Some((403, "This page is only for http://localhost."))
    } else if !matches!(request.method(), Method::Get | Method::Head) {
        Some((405, "This page can only be read."))
    } else if request.url().split('?').next() != Some("/") {
        Some((404, "There is only one page, at /."))
    } else {
        None
    }
}

/// Another name means that a foreign site has pointed its DNS here. A tunnel may change the port.
fn is_loopback(host: &str) -> bool {
    let name = host.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok());
    let name = name.map_or(host, |(name, _)| name);
    ["localhost", "127.0.0.1", "[::1]"].iter().any(|known| name.eq_ignore_ascii_case(known))
}
