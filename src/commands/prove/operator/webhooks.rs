//! Points the operator's own webhooks at loopback, and leaves all others out.

use std::collections::{BTreeSet, HashSet};

use serde_json::{Value, json};

use super::Error;
use super::install::create_namespace;
use super::plan::{Plan, name};
use crate::analysis::decode::Node;
use crate::analysis::model::NotChecked;
use crate::cluster::{ApiError, Connection};
use crate::commands::prove::crd::test_crd::{has_webhook, self_contained};
use crate::files::WholeDocument;
use crate::sandbox::{CRDS, Sandbox, WebhookServer};

pub(super) struct Webhooks<'a> {
    plan: &'a Plan<'a>,
    pub(super) server: WebhookServer,
    /// The Services that serve the types under proof. With none, any Service may be the operator's.
    own: HashSet<&'a str>,
    /// Those of the operator, by namespace and name.
    services: BTreeSet<(&'a str, &'a str)>,
    /// What has to go if nothing serves them: the addresses of configurations, and names of CRDs.
    configurations: Vec<String>,
    converted: Vec<String>,
    pub(super) count: usize,
    pub(super) left_out: Vec<NotChecked>,
}

impl<'a> Webhooks<'a> {
    pub(super) fn new(plan: &'a Plan<'a>, sandbox: &Sandbox, port: u16) -> Result<Self, Error> {
        let candidates = || plan.subjects.iter().map(|subject| subject.candidate);
        let is_for_a_subject = |hook: &&Value| {
            let rules = hook.items_at(&["rules"]).into_iter();
            let mut groups = rules.flat_map(|rule| rule.items_at(&["apiGroups"]));
            groups.any(|group| candidates().any(|it| *group == it.crd.kind.group))
        };
        let configurations = plan.webhook_configurations.iter().map(|it| &it.json);
        let admitting = configurations.flat_map(|it| it.items_at(&["webhooks"]));
        let conversion = |crd: &'a Value| &crd["spec"]["conversion"]["webhook"];
        let converting = candidates().map(|it| conversion(it.document));
        let own = admitting.clone().filter(is_for_a_subject).chain(converting);
        let own = HashSet::from_iter(own.filter_map(service_of));
        let all = admitting.chain(plan.definitions.iter().copied().map(conversion));
        let mut services = BTreeSet::from_iter(all.filter_map(address_of));
        services.retain(|(_, name)| own.is_empty() || own.contains(name));
        let hosts = services
            .iter()
            .map(|(namespace, name)| format!("{name}.{namespace}.svc"));
        Ok(Self {
            plan,
            server: WebhookServer::prepare(sandbox, port, &Vec::from_iter(hosts))?,
            own,
            services,
            configurations: Vec::new(),
            converted: Vec::new(),
            count: 0,
            left_out: Vec::new(),
        })
    }

    /// They take the place of the input's own, so they come first.
    pub(super) async fn lead_services_to_loopback(
        &self,
        connection: &Connection,
    ) -> Result<(), ApiError> {
        for (namespace, name) in &self.services {
            create_namespace(connection, namespace).await;
            let services = format!("/api/v1/namespaces/{namespace}/services");
            connection
                .create(&services, &WebhookServer::service(name))
                .await?;
        }
        Ok(())
    }

    /// The port of the operator's pod that its Service leads to, if the input says so.
    fn deployed_port(&self) -> Option<u64> {
        let services = self.services.iter().map(|(_, name)| *name);
        services
            .filter_map(|name| target_port(&self.plan.objects, name))
            .next()
    }

    /// The `clientConfig` that takes the place of a webhook's own.
    fn redirected(&mut self, what: &str, hook: &Value) -> Option<Value> {
        let url = hook.text_at(&["clientConfig", "url"]);
        let on_loopback = url
            .and_then(|url| url.parse::<http::Uri>().ok())
            .filter(|url| matches!(url.host(), Some("127.0.0.1" | "localhost")));
        let path = match (service_of(hook), &on_loopback) {
            (_, Some(url)) => url.path().to_owned(),
            (Some(service), _) if self.own.is_empty() || self.own.contains(service) => {
                hook.string_at(&["clientConfig", "service", "path"])
            }
            (service, _) => {
                // With no address at all it is a patch, and needs no mention.
                let called =
                    (service.map(|it| format!("the Service {it}"))).or(url.map(Into::into))?;
                let reason =
                    format!("it was left out, since it calls {called} and not the operator");
                self.left_out.push(NotChecked::new(what, reason));
                return None;
            }
        };
        self.count += 1;
        Some(match address_of(hook) {
            Some(_) => self
                .server
                .client_config_through(&hook["clientConfig"]["service"]),
            None => self.server.client_config(&path),
        })
    }

    /// A CRD as it is installed.
    pub(super) fn definition(&mut self, document: &Value) -> Value {
        let mut definition = self_contained(document);
        let hook = &document["spec"]["conversion"]["webhook"];
        let what = format!("the conversion webhook of {}", name(document));
        if has_webhook(document)
            && let Some(client) = self.redirected(&what, hook)
        {
            let hook = json!({"clientConfig": client, "conversionReviewVersions": hook["conversionReviewVersions"]});
            definition["spec"]["conversion"] = json!({"strategy": "Webhook", "webhook": hook});
            self.converted.push(name(document).to_owned());
        }
        definition
    }

    /// A webhook configuration as it is installed, unless no webhook is left in it.
    pub(super) fn configuration(&mut self, document: &Value) -> Option<Value> {
        let mut configuration = document.clone();
        let hooks = configuration.get_mut("webhooks")?.as_array_mut()?;
        hooks.retain_mut(|hook| {
            let what = format!("the webhook {}", (&*hook).string_at(&["name"]));
            let client = self.redirected(&what, hook);
            client.map(|client| hook["clientConfig"] = client).is_some()
        });
        (!hooks.is_empty()).then_some(configuration)
    }

    pub(super) fn installed_at(&mut self, address: String) {
        self.configurations.push(address);
    }

    /// For an operator that does not serve them.
    pub(super) async fn remove(
        &mut self,
        connection: &Connection,
        logged_port: Option<u64>,
    ) -> Result<(), ApiError> {
        for address in self.configurations.drain(..) {
            connection.delete(&address).await?;
        }
        let plain = json!({"spec": {"conversion": {"strategy": "None", "webhook": null}}});
        for name in self.converted.drain(..) {
            match connection.patch(&format!("{CRDS}/{name}"), &plain).await {
                Err(error) if !error.is_not_found() => return Err(error),
                _ => {}
            }
        }
        self.count = 0;
        let port = self.server.port;
        let advice = match logged_port
            .or(self.deployed_port())
            .filter(|&it| it != u64::from(port))
        {
            Some(other) => format!("they seem to use {other}, so set --webhook-port {other}"),
            None => "if they use another, set --webhook-port".to_owned(),
        };
        self.left_out.push(NotChecked::new(
            "the operator's webhooks",
            format!("they were left out, since nothing listens on port {port}; {advice}"),
        ));
        Ok(())
    }
}

fn service_of(hook: &Value) -> Option<&str> {
    hook.text_at(&["clientConfig", "service", "name"])
}

/// The namespace and the name of its Service, unless a tool has yet to fill one in.
fn address_of(hook: &Value) -> Option<(&str, &str)> {
    let is_plain = |name: &&str| {
        name.starts_with(|c: char| c.is_ascii_lowercase())
            && name.len() < 64
            && name
                .chars()
                .all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-')
    };
    let part = |key| {
        hook.text_at(&["clientConfig", "service", key])
            .filter(is_plain)
    };
    part("namespace").zip(part("name"))
}

/// The port of a pod to which a Service among `objects` leads calls on a webhook.
pub(crate) fn target_port(objects: &[&WholeDocument], service: &str) -> Option<u64> {
    let service = objects
        .iter()
        .find(|it| it.of.kind.is("", "Service") && name(&it.json) == service)?;
    let ports = (&service.json).items_at(&["spec", "ports"]);
    let port = ports
        .iter()
        .find(|it| it["port"] == 443)
        .or(ports.first())?;
    let target = port.get("targetPort").unwrap_or(&port["port"]);
    let containers = objects
        .iter()
        .flat_map(|it| (&it.json).items_at(&["spec", "template", "spec", "containers"]));
    let mut declared = containers.flat_map(|it| it.items_at(&["ports"]));
    (target.as_u64())
        .or_else(|| declared.find(|it| it["name"] == *target)?["containerPort"].as_u64())
}
