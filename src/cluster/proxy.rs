//! `HTTPS_PROXY`, `HTTP_PROXY` and `NO_PROXY` as kubectl reads them. Each HTTP library has a reading
//! of its own, and only Go's leads where kubectl goes.

use std::net::IpAddr;

use http::Uri;
use ipnet::IpNet;

fn host_of(server: &Uri) -> &str {
    server.host().unwrap_or_default().trim_matches(['[', ']'])
}

pub(super) fn is_this_machine(server: &Uri) -> bool {
    let host = host_of(server);
    host == "localhost"
        || host
            .parse::<IpAddr>()
            .is_ok_and(|address| address.to_canonical().is_loopback())
}

pub(super) fn from_environment(server: &Uri) -> Option<String> {
    let variable = |name: &str| {
        let spellings = [name.to_uppercase(), name.to_lowercase()].into_iter();
        spellings
            .filter_map(|name| std::env::var(name).ok())
            .find(|value| !value.is_empty())
    };
    let proxy = variable(&format!("{}_proxy", server.scheme_str()?))?;
    let is_direct =
        is_this_machine(server) || variable("no_proxy").is_some_and(|list| exempts(&list, server));
    (!is_direct).then(|| {
        if proxy.contains("://") {
            proxy
        } else {
            format!("http://{proxy}")
        }
    })
}

fn exempts(list: &str, server: &Uri) -> bool {
    let host = host_of(server).to_lowercase();
    let address = host.parse::<IpAddr>().ok();
    let port = server
        .port_u16()
        .unwrap_or(if server.scheme_str() == Some("https") {
            443
        } else {
            80
        });
    list.to_lowercase().split(',').map(str::trim).any(|entry| {
        if let Ok(range) = entry.parse::<IpNet>() {
            return address.is_some_and(|address| range.contains(&address));
        }
        let (name, own_port) = match entry.rsplit_once(':') {
            Some((name, port)) if entry.parse::<IpAddr>().is_err() => {
                (name.trim_matches(['[', ']']), port)
            }
            _ => (entry, ""),
        };
        let is_host = match (
            name.parse::<IpAddr>(),
            name.strip_prefix("*.").or(name.strip_prefix('.')),
        ) {
            (Ok(own), _) => address == Some(own),
            _ if address.is_some() => false,
            (_, Some(domain)) => host.ends_with(&format!(".{domain}")),
            (_, None) => host == name || !name.is_empty() && host.ends_with(&format!(".{name}")),
        };
        entry == "*" || is_host && (own_port.is_empty() || own_port == port.to_string())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_proxy_takes_domains_addresses_ranges_and_ports() {
        for (list, server, is_exempt) in [
            ("example.com", "https://api.example.com", true),
            ("example.com", "https://example.com", true),
            ("example.com", "https://notexample.com", false),
            (".example.com", "https://example.com", false),
            ("a, *.Example.com:443", "https://api.example.com", true),
            ("example.com:443", "https://example.com:6443", false),
            ("10.0.0.0/8", "https://10.1.2.3:6443", true),
            ("2.3", "https://10.1.2.3", false),
            ("fd00::1", "https://[fd00::1]:6443", true),
            ("[fd00::1]:443", "https://[fd00::1]:6443", false),
            (",", "https://example.com.", false),
        ] {
            assert_eq!(
                exempts(list, &server.parse().unwrap()),
                is_exempt,
                "{list} {server}"
            );
        }
    }
}
