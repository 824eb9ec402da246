//! The cache of downloaded programs.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::process::{Child, Command, Stdio};

use crate::support::plane::{fetch, sandboxed, tool};

fn fetch_kustomize(cache: &Path) -> Command {
    let mut command = fetch("kustomize");
    command
        .env("SCALECHECK_CACHE", cache)
        .env_remove("SCALECHECK_BINARIES")
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    command
}

/// Starts a download from a mirror that the test plays, and reads the request.
fn fetch_from_mirror(cache: &Path) -> (Child, TcpStream) {
    let mirror = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}/channel", mirror.local_addr().unwrap());
    let mut command = fetch_kustomize(cache);
    command.env("SCALECHECK_CONDA_MIRROR", address);
    let child = command.env("NO_PROXY", "127.0.0.1").spawn().unwrap();
    (child, accept(&mirror, "/channel/linux-64/kustomize-"))
}

/// Reads the next request, which must be for a target that starts with `start`.
fn accept(server: &TcpListener, start: &str) -> TcpStream {
    let (stream, _) = server.accept().unwrap();
    let lines = BufReader::new(&stream).lines().map(Result::unwrap);
    let request: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
    assert!(request[0].starts_with(&format!("GET {start}")));
    stream
}

/// What the cache holds, apart from its empty lock files.
fn contents(cache: &Path) -> Vec<String> {
    let entries = fs::read_dir(cache.join("linux-64")).unwrap();
    entries
        .map(|entry| entry.unwrap().file_name().into_string().unwrap())
        .filter(|name| !name.ends_with(".lock"))
        .collect()
}

#[test]
fn a_download_with_another_checksum_is_thrown_away() {
    let cache = tempfile::tempdir().unwrap();
    let (child, mut stream) = fetch_from_mirror(cache.path());
    write!(stream, "HTTP/1.1 200 OK\r\ncontent-length: 5\r\n\r\nwrong").unwrap();
    let output = child.wait_with_output().unwrap();
    let complaint = String::from_utf8(output.stderr).unwrap();
    assert_eq!(output.status.code(), Some(2));
    assert!(complaint.contains("pinned checksum"), "{complaint}");
    assert!(contents(cache.path()).is_empty());
}

#[test]
fn a_failed_download_says_how_to_supply_the_binaries() {
    let cache = tempfile::tempdir().unwrap();
    let (child, stream) = fetch_from_mirror(cache.path());
    drop(stream);
    let output = child.wait_with_output().unwrap();
    let complaint = String::from_utf8(output.stderr).unwrap();
    assert_eq!(output.status.code(), Some(2));
    assert!(
        complaint.contains("cannot download kustomize-"),
        "{complaint}"
    );
    assert!(complaint.contains("--binaries or KUBEBUILDER_ASSETS"));
}

#[test]
fn after_a_killed_download_three_at_once_share_one_and_damage_to_it_is_put_right() {
    let cache = tempfile::tempdir().unwrap();
    let (mut killed, mut stream) = fetch_from_mirror(cache.path());
    write!(stream, "HTTP/1.1 200 OK\r\ncontent-length: 99\r\n\r\nhalf").unwrap();
    killed.kill().unwrap();
    killed.wait().unwrap();
    assert!(contents(cache.path()).is_empty());

    let children = [(); 3].map(|()| fetch_kustomize(cache.path()).spawn().unwrap());
    let outputs = children.map(|child| child.wait_with_output().unwrap());
    assert!(outputs.iter().all(|o| o.status.success()), "{outputs:?}");
    let downloads = outputs
        .iter()
        .filter(|o| o.stderr.starts_with(b"downloading"));
    assert_eq!(downloads.count(), 1);
    assert_eq!(contents(cache.path()).len(), 1);

    let program = String::from_utf8_lossy(&outputs[0].stdout);
    let version = Command::new(program.trim_end()).arg("version").output();
    assert!(version.unwrap().status.success());

    // The same cache, damaged: the program is fetched again.
    let whole = fs::read(program.trim_end()).unwrap();
    let mut damaged = whole.clone();
    damaged[whole.len() / 2] ^= 1;
    fs::write(program.trim_end(), damaged).unwrap();
    assert!(
        fetch_kustomize(cache.path())
            .output()
            .unwrap()
            .status
            .success()
    );
    assert!(fs::read(program.trim_end()).unwrap() == whole);
}

#[test]
fn the_pinned_helm_runs() {
    let version = Command::new(tool("helm")).arg("version").output().unwrap();
    assert!(String::from_utf8_lossy(&version.stdout).contains("4.2.0"));
}

/// The form of the archives that are pinned for Linux on Arm and for macOS.
#[test]
fn a_gzipped_tar_comes_through_a_proxy_and_a_redirect_if_its_sha512_holds() {
    let mut tar = tar::Builder::new(flate2::write::GzEncoder::new(
        Vec::new(),
        Default::default(),
    ));
    for (path, content) in [
        ("kubernetes/server/bin/kubectl.tar", "an image"),
        ("kubernetes/server/bin/kubectl", "#!/bin/sh\necho runs"),
    ] {
        let mut header = tar::Header::new_gnu();
        header.set_size(content.len() as u64);
        tar.append_data(&mut header, path, content.as_bytes())
            .unwrap();
    }
    let archive = tar.into_inner().unwrap().finish().unwrap();
    let sum = ring::digest::digest(&ring::digest::SHA512, &archive);
    let sum = String::from_iter(sum.as_ref().iter().map(|byte| format!("{byte:02x}")));

    let cache = tempfile::tempdir().unwrap();
    let fetch = |sum: &str| {
        // The origin answers nothing, so the archive can come only from the proxy.
        let [origin, proxy] = [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
        let address = |of: &TcpListener| format!("http://{}", of.local_addr().unwrap());
        let url = address(&origin) + "/server-v1.tar.gz";
        let child = sandboxed()
            .args(["sandbox", "fetch", "kubectl", &url, sum])
            .env("SCALECHECK_CACHE", cache.path())
            .envs([("HTTP_PROXY", &*address(&proxy)), ("NO_PROXY", "")])
            .env_remove("SCALECHECK_BINARIES")
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let moved = "HTTP/1.1 302 Found\r\nlocation: /moved\r\nconnection: close\r\n\r\n";
        write!(accept(&proxy, &url), "{moved}").unwrap();
        let mut stream = accept(&proxy, &(address(&origin) + "/moved"));
        write!(
            stream,
            "HTTP/1.1 200 OK\r\ncontent-length: {}\r\n\r\n",
            archive.len()
        )
        .unwrap();
        stream.write_all(&archive).unwrap();
        child.wait_with_output().unwrap()
    };
    assert_eq!(fetch(&"0".repeat(128)).status.code(), Some(2));
    let program = String::from_utf8(fetch(&sum).stdout).unwrap();
    assert!(program.ends_with("/server-v1/kubectl\n"), "{program}");
    assert_eq!(
        Command::new(program.trim()).output().unwrap().stdout,
        b"runs\n"
    );
}
