//! The same flags, kubeconfigs and environment through the real kubectl and through scalecheck, to
//! a server that notes who came, and how.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::Command;
use std::sync::{Arc, Mutex};

use rustls::pki_types::PrivatePkcs8KeyDer;
use serde_json::{Value, json};

use crate::support::docs::With;
use crate::support::front::kubeconfig;
use crate::support::plane::{Plane, tool};
use crate::support::run::{Run, Tree};

type Visits = Arc<Mutex<Vec<String>>>;

/// The visits of the program that runs now. A connection belongs to the one that ran when it was
/// accepted, since its request may be read after that program has ended.
type Running = Arc<Mutex<Visits>>;

fn head(stream: impl Read) -> Vec<String> {
    let lines = BufReader::new(stream).lines().map_while(Result::ok);
    lines.take_while(|line| !line.is_empty()).collect()
}

fn secured<S: Read + Write>(
    stream: S,
    tls: &Arc<rustls::ServerConfig>,
) -> rustls::StreamOwned<rustls::ServerConnection, S> {
    rustls::StreamOwned::new(rustls::ServerConnection::new(tls.clone()).unwrap(), stream)
}

/// Answers a CONNECT, and names the proxy with the credentials that it was given.
fn open_tunnel(stream: &mut (impl Read + Write)) -> std::io::Result<String> {
    let credentials = head(&mut *stream).into_iter().find_map(|line| {
        let (name, value) = line.split_once(": Basic ")?;
        (name.to_lowercase() == "proxy-authorization").then(|| format!(" as {value}"))
    });
    stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
    Ok(format!("proxy{}", credentials.unwrap_or_default()))
}

/// The same for SOCKS 5, as in RFC 1928 and RFC 1929.
fn open_socks(mut stream: &TcpStream) -> std::io::Result<String> {
    const BY_PASSWORD: u8 = 2;
    let mut reader = stream;
    let mut take = |count: u8| {
        let mut bytes = vec![0; count.into()];
        reader.read_exact(&mut bytes).map(|()| bytes)
    };
    let methods = take(2)?[1];
    let mut name = "socks".to_owned();
    if take(methods)?.contains(&BY_PASSWORD) {
        stream.write_all(&[5, BY_PASSWORD])?;
        take(1)?;
        for before in [" as ", ":"] {
            let length = take(1)?[0];
            name += &format!("{before}{}", String::from_utf8_lossy(&take(length)?));
        }
        stream.write_all(&[1, 0])?;
    } else {
        stream.write_all(&[5, 0])?;
    }
    // The request, with an IPv4 address and a port.
    take(10)?;
    stream.write_all(&[5, 0, 0, 1, 0, 0, 0, 0, 0, 0])?;
    Ok(name)
}

/// A proxy plays the server itself, once it has been asked for a tunnel. The first byte tells its kind.
fn relay(
    mut stream: TcpStream,
    tls: &Arc<rustls::ServerConfig>,
    visits: &Visits,
) -> std::io::Result<()> {
    let mut first = [0];
    stream.peek(&mut first)?;
    let proxy = match first {
        [5] => open_socks(&stream)?,
        [b'C'] => open_tunnel(&mut stream)?,
        _ => {
            let mut stream = secured(stream, tls);
            let proxy = format!("secure {}", open_tunnel(&mut stream)?);
            receive(stream, tls, Some(proxy), visits);
            return Ok(());
        }
    };
    receive(stream, tls, Some(proxy), visits);
    Ok(())
}

fn receive(
    stream: impl Read + Write,
    tls: &Arc<rustls::ServerConfig>,
    proxy: Option<String>,
    visits: &Visits,
) {
    let mut stream = secured(stream, tls);
    let request = head(&mut stream);
    if request.is_empty() {
        return;
    }
    let headers = request.iter().map(|line| line.to_lowercase());
    let mut seen: Vec<String> = headers
        .filter_map(|line| {
            Some(
                line.strip_prefix("authorization: bearer ")
                    .or(line.strip_prefix("impersonate-"))?
                    .to_owned(),
            )
        })
        .collect();
    seen.extend(
        stream
            .conn
            .peer_certificates()
            .map(|_| "certificate".to_owned()),
    );
    seen.extend(proxy);
    seen.sort();
    visits.lock().unwrap().push(seen.join(", "));
    let _ = stream.write_all(b"HTTP/1.1 404 -\r\nconnection: close\r\ncontent-length: 0\r\n\r\n");
}

/// Returns the ports of a server and a proxy, and writes the files that the table names.
fn serve(tree: &Tree, running: &Running) -> [u16; 2] {
    // It installs the provider of cryptography.
    Plane::shared();
    let provider = rustls::crypto::CryptoProvider::get_default().unwrap();
    let names = ["127.0.0.1", "0.0.0.0", "localhost", "named.test"].map(str::to_owned);
    let [own, other, client] =
        [(); 3].map(|()| rcgen::generate_simple_self_signed(names.clone()).unwrap());
    tree.write("ca.pem", own.cert.pem());
    tree.write("other.pem", other.cert.pem());
    tree.write("client.pem", client.cert.pem());
    tree.write("client.key", client.signing_key.serialize_pem());
    tree.write("token", "filed");
    let mut clients = rustls::RootCertStore::empty();
    clients.add(client.cert.der().clone()).unwrap();
    let clients = rustls::server::WebPkiClientVerifier::builder_with_provider(
        clients.into(),
        provider.clone(),
    )
    .allow_unauthenticated();
    let key = PrivatePkcs8KeyDer::from(own.signing_key.serialize_der());
    let tls = rustls::ServerConfig::builder_with_provider(provider.clone())
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_client_cert_verifier(clients.build().unwrap());
    let tls = Arc::new(
        tls.with_single_cert(vec![own.cert.der().clone()], key.into())
            .unwrap(),
    );
    [false, true].map(|is_proxy| {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (port, tls, running) = (
            listener.local_addr().unwrap().port(),
            tls.clone(),
            running.clone(),
        );
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let (tls, visits) = (tls.clone(), running.lock().unwrap().clone());
                std::thread::spawn(move || match is_proxy {
                    true => drop(relay(stream, &tls, &visits)),
                    false => receive(stream, &tls, None, &visits),
                });
            }
        });
        port
    })
}

/// What to add to the cluster and the user of the kubeconfig, the environment, the flags, and what
/// the server sees. Go takes `0.0.0.0` and `LocalHost` for other machines, although they lead here.
const TABLE: &str = r#"
                                      |                                       | | | own
                                      | as: ann                               | | --token flag | flag, user: ann
                                      | as: ann, as-groups: [g]               | | --as bob | group: g, own, user: bob
                                      | as: ann, as-groups: [g]               | | --as-group h --as-uid 7 | group: h, own, uid: 7, user: ann
                                      |                                       | | --as-group h | nobody
                                      | as: ann                               | | --as= --token= --context= --server= | own, user: ann
                                      | as: ''                                | | | own
                                      | tokenFile: token                      | | | filed
                                      | tokenFile: token                      | | --token flag | filed
                                      | token: '', tokenFile: token           | | | filed
                                      | client-certificate: client.pem, client-key: client.key | | --token flag | certificate, flag
                                      |                                       | | --client-certificate client.pem --client-key client.key | certificate, own
                                      | exec: {apiVersion: client.authentication.k8s.io/v1, command: 'false', interactiveMode: Never} | | --token flag | flag
certificate-authority: '', insecure-skip-tls-verify: true | | | | own
certificate-authority: '', insecure-skip-tls-verify: true | | | --certificate-authority other.pem | nobody
certificate-authority: '', insecure-skip-tls-verify: true | | | --certificate-authority ca.pem | own
insecure-skip-tls-verify: true        | | | | nobody
certificate-authority: other.pem      | | | --insecure-skip-tls-verify | own
                                      | | | --insecure-skip-tls-verify --certificate-authority ca.pem | nobody
tls-server-name: wrong.test           | | | | nobody
tls-server-name: wrong.test           | | | --server https://127.0.0.1:PORT | own
tls-server-name: wrong.test           | | | --tls-server-name named.test | own
                                      | | | --server 127.0.0.1:PORT --certificate-authority ca.pem | nobody
                                      | | KUBECONFIG=no-context:config | | own
                                      | | KUBECONFIG=missing::empty:config | | own
                                      | | KUBECONFIG=other-user:config | | other
                                      | | HTTPS_PROXY=http://PROXY | | own
server: 'https://0.0.0.0:PORT'        | | HTTPS_PROXY=http://PROXY | | own, proxy
server: 'https://0.0.0.0:PORT'        | | https_proxy=PROXY | | own, proxy
server: 'https://0.0.0.0:PORT'        | | HTTP_PROXY=http://PROXY ALL_PROXY=http://PROXY | | own
server: 'https://0.0.0.0:PORT'        | | HTTPS_PROXY=http://PROXY NO_PROXY=0.0.0.0/8 | | own
server: 'https://0.0.0.0:PORT'        | | HTTPS_PROXY=http://PROXY no_proxy=a,0.0.0.0:PORT | | own
server: 'https://0.0.0.0:PORT'        | | HTTPS_PROXY=http://PROXY NO_PROXY=0.0.0.0:1 | | own, proxy
server: 'https://0.0.0.0:PORT'        | | HTTPS_PROXY=http://PROXY NO_PROXY=a,* | | own
server: 'https://0.0.0.0:PORT'        | | HTTPS_PROXY=http://PROXY NO_PROXY=a no_proxy=* | | own, proxy
server: 'https://0.0.0.0:PORT'        | | HTTPS_PROXY=http://PROXY NO_PROXY=<local>,10.0.0.0/99,[,a:b | | own, proxy
server: 'https://LocalHost:PORT'      | | HTTPS_PROXY=http://PROXY NO_PROXY=localhost | | own
server: 'https://LocalHost:PORT'      | | HTTPS_PROXY=http://PROXY NO_PROXY=.localhost,host | | own, proxy
proxy-url: 'http://PROXY'             | | NO_PROXY=* | | own, proxy
proxy-url: 'http://ann:p%40ss@PROXY'  | | | | own, proxy as YW5uOnBAc3M=
proxy-url: 'https://PROXY'            | | | | own, secure proxy
proxy-url: 'socks5://PROXY'           | | | | own, socks
proxy-url: 'socks5://ann:p%40ss@PROXY' | | | | own, socks as ann:p@ss
proxy-url: 'ftp://PROXY'              | | | | nobody
"#;

#[test]
fn the_server_sees_the_same_visitor_from_both() {
    let (tree, running) = (Tree::new(), Running::default());
    let [port, proxy] = serve(&tree, &running);
    tree.write(
        "no-context",
        json!({"apiVersion": "v1", "kind": "Config", "current-context": ""}).to_string(),
    );
    tree.write("empty", "");
    let other = json!({"apiVersion": "v1", "kind": "Config", "users": [{"name": "test", "user": {"token": "other"}}]});
    tree.write("other-user", other.to_string());
    let table = TABLE
        .replace("PORT", &port.to_string())
        .replace("//PROXY", &format!("//127.0.0.1:{proxy}"))
        .replace("@PROXY", &format!("@127.0.0.1:{proxy}"))
        .replace("=PROXY", &format!("=127.0.0.1:{proxy}"));
    let (kubectl, mut differences) = (tool("kubectl"), Vec::new());
    for row in table.trim_matches('\n').lines() {
        let [cluster, user, environment, flags, expected] =
            Vec::from_iter(row.split('|').map(str::trim))[..]
        else {
            panic!("{row}")
        };
        let over = |base: Value, more: &str| {
            let more: serde_json::Map<_, _> =
                serde_saphyr::from_str(&format!("{{{more}}}")).unwrap();
            more.into_iter().fold(base, |base, (key, value)| {
                base.with(&format!("/{key}"), value)
            })
        };
        let base = json!({"server": format!("https://127.0.0.1:{port}"), "certificate-authority": "ca.pem"});
        tree.write(
            "config",
            kubeconfig(over(base, cluster), over(json!({"token": "own"}), user)).to_string(),
        );
        for (program, arguments) in [
            (&*kubectl, "get --raw /api"),
            (env!("CARGO_BIN_EXE_scalecheck").as_ref(), "role"),
        ] {
            let variables = environment
                .split_whitespace()
                .filter_map(|pair| pair.split_once('='));
            let mut command = Command::new(program);
            command
                .current_dir(tree.path(""))
                .env_clear()
                .env("HOME", tree.path(""))
                .env("KUBECONFIG", "config");
            let visits = Visits::default();
            *running.lock().unwrap() = visits.clone();
            let ran = command.envs(variables).run(&format!("{arguments} {flags}"));
            let seen = visits.lock().unwrap().pop().unwrap_or("nobody".to_owned());
            differences.extend(
                (seen != expected).then(|| format!("{row}\n  {arguments}: {seen}: {}", ran.err)),
            );
        }
    }
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}
