//! Points the operator's own webhooks at loopback, and leaves all others out.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::plan::{Plan, name};
use crate::analysis::decode::Node;
use crate::analysis::model::NotChecked;
use crate::cluster::{ApiError, Connection};
use crate::commands::prove::crd::test_crd::{has_webhook, self_contained};
use crate::sandbox::{CRDS, WebhookServer};

pub(super) struct Webhooks<'a> {
    pub(super) server: WebhookServer,
    /// The Services that serve the types under proof. With none, any Service may be the operator's.
    own: HashSet<&'a str>,
    /// What has to go if nothing serves them: the addresses of configurations, and names of CRDs.
    configurations: Vec<String>,
    converted: Vec<String>,
    pub(super) count: usize,
    pub(super) left_out: Vec<NotChecked>,
}

impl<'a> Webhooks<'a> {
    pub(super) fn new(plan: &Plan<'a>, server: WebhookServer) -> Self {
        let candidates = || plan.subjects.iter().map(|subject| subject.candidate);
        let is_for_a_subject = |hook: &&Value| {
            let rules = hook.items_at(&["rules"]).into_iter();
            let mut groups = rules.flat_map(|rule| rule.items_at(&["apiGroups"]));
            groups.any(|group| candidates().any(|it| *group == it.crd.kind.group))
        };
        let configurations = plan.webhook_configurations.iter().map(|it| &it.json);
        let admitting = configurations.flat_map(|it| it.items_at(&["webhooks"]));
        let converting = candidates().map(|it| &it.document["spec"]["conversion"]["webhook"]);
        let own = admitting.filter(is_for_a_subject).chain(converting);
        Self {
            server,
            own: own.filter_map(service_of).collect(),
            configurations: Vec::new(),
            converted: Vec::new(),
            count: 0,
            left_out: Vec::new(),
        }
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
        Some(self.server.client_config(&path))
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
    pub(super) async fn remove(&mut self, connection: &Connection) -> Result<(), ApiError> {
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
        self.left_out.push(NotChecked::new(
            "the operator's webhooks",
            format!("they were left out, since nothing listens on port {}; if they use another, set --webhook-port", self.server.port),
        ));
        Ok(())
    }
}

fn service_of(hook: &Value) -> Option<&str> {
    hook.text_at(&["clientConfig", "service", "name"])
}
