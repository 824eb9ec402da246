//! The service account that the operator is deployed with, and what its roles forbid.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::Error;
use super::plan::{Subject, name, namespace};
use crate::analysis::decode::Node;
use crate::analysis::model::{Crd, Denied};
use crate::cluster::Connection;
use crate::files::WholeDocument;
use crate::sandbox::{self, Needed, Request};

pub(super) const RBAC: &str = "rbac.authorization.k8s.io";
const NAMES_OF_OPERATORS: [&str; 3] = ["operator", "controller", "manager"];
const TOKEN_SECONDS: u64 = 24 * 3600;

pub(super) struct Account<'a> {
    pub(super) name: &'a str,
    pub(super) namespace: &'a str,
    grants: Vec<Grant<'a>>,
}

/// A role that is bound to it.
struct Grant<'a> {
    binding: &'a WholeDocument,
    /// `None` if it is not in the input.
    role: Option<&'a WholeDocument>,
}

impl<'a> Account<'a> {
    /// That of the workload which is most like an operator of these types, if the input has its roles.
    pub(super) fn find(objects: &[&'a WholeDocument], subjects: &[Subject<'a>]) -> Option<Self> {
        let crds = || subjects.iter().map(|subject| &**subject.candidate.crd);
        let fallback = subjects.first()?.namespace;
        let deployed = objects.iter().filter_map(|workload| {
            let own = account_of(workload)?;
            let account = Self::named(own, namespace(&workload.json), fallback, objects)?;
            let signs = [
                crds().any(|crd| account.may_write(crd)),
                is_named_as_an_operator(workload),
                crds().any(|crd| account.grants.iter().any(|it| it.names(&crd.kind.group))),
            ];
            signs.contains(&true).then_some((signs, account))
        });
        let ([may_write, ..], account) = deployed.rev().max_by_key(|(signs, _)| *signs)?;
        // An operator may deploy the types' controller itself, under an account that waits for it.
        let is_deployed = |name: &str| objects.iter().any(|it| account_of(it) == Some(name));
        let others = objects
            .iter()
            .filter(|it| it.of.kind.is("", "ServiceAccount") && !is_deployed(name(&it.json)));
        let mut others = others
            .filter_map(|it| Self::named(name(&it.json), namespace(&it.json), fallback, objects));
        let writer = others.find(|it| {
            (!may_write || it.name.contains("controller")) && crds().any(|crd| it.may_write(crd))
        });
        Some(writer.unwrap_or(account)).filter(|it| it.grants.iter().all(Grant::has_its_role))
    }

    /// `None` if no role is bound to it.
    fn named(
        own: &'a str,
        within: Option<&'a str>,
        fallback: &'a str,
        objects: &[&'a WholeDocument],
    ) -> Option<Self> {
        let (mut within, mut grants) = (within, Vec::new());
        for binding in objects.iter().filter(|it| it.of.kind.group == RBAC) {
            let subjects = (&binding.json).items_at(&["subjects"]).into_iter();
            let mut accounts = subjects.filter_map(account_in);
            let is_it = |&(name, theirs): &(&str, Option<&str>)| {
                name == own && within.zip(theirs).is_none_or(|(own, theirs)| own == theirs)
            };
            let Some((_, theirs)) = accounts.find(is_it) else {
                continue;
            };
            within = within.or(theirs);
            let wanted = &binding.json["roleRef"];
            let role = objects.iter().copied().find(|it| {
                let places = namespace(&it.json).zip(namespace(&binding.json));
                let is_beside =
                    it.of.kind.kind != "Role" || places.is_none_or(|(own, theirs)| own == theirs);
                wanted["kind"] == it.of.kind.kind && wanted["name"] == name(&it.json) && is_beside
            });
            grants.push(Grant { binding, role });
        }
        (!grants.is_empty()).then(|| Self {
            name: own,
            namespace: within.unwrap_or(fallback),
            grants,
        })
    }

    /// By a rule that names the type's group.
    fn may_write(&self, crd: &Crd) -> bool {
        let mut rules = self.grants.iter().flat_map(Grant::rules);
        rules.any(|rule| {
            let has = |key: &str, test: &dyn Fn(&str) -> bool| {
                rule.strings_at(&[key]).iter().any(|it| test(it))
            };
            has("apiGroups", &|it| it == crd.kind.group)
                && has("verbs", &|it| ["update", "patch", "*"].contains(&it))
                && has("resources", &|it| {
                    it == "*" || it.split('/').next() == Some(&crd.plural)
                })
        })
    }

    /// The namespaces in which it has rights on a group. Empty if it has them in all, or in none.
    pub(super) fn confined_to(&self, group: &str) -> Vec<&'a str> {
        let mut places = Vec::new();
        for grant in &self.grants {
            let covers_it = grant.names(group) || grant.names("*");
            match grant.binding.of.kind.kind == "RoleBinding" {
                true if covers_it => {
                    places.push(namespace(&grant.binding.json).unwrap_or(self.namespace))
                }
                false if covers_it || grant.binding.json["roleRef"]["name"] == "cluster-admin" => {
                    return Vec::new();
                }
                _ => {}
            }
        }
        places
    }

    /// For once its roles are installed.
    pub(super) async fn token(&self, connection: &Connection) -> Result<String, Error> {
        let accounts = format!("/api/v1/namespaces/{}/serviceaccounts", self.namespace);
        // It is there already, if the input has it.
        let account = json!({"metadata": {"name": self.name}});
        let _ = connection.create(&accounts, &account).await;
        // A role that is put together from others is empty until its controller has started.
        let view = format!("/apis/{RBAC}/v1/clusterroles/view");
        let is_filled = |role: &Value| !role.items_at(&["rules"]).is_empty();
        if self.grants.iter().any(|it| it.rules().is_empty()) {
            sandbox::wait_for(connection, "the aggregated roles", &view, is_filled).await?;
        }
        let request = json!({"spec": {"expirationSeconds": TOKEN_SECONDS}});
        let address = format!("{accounts}/{}/token", self.name);
        let answer = connection.create(&address, &request).await;
        let answer = answer.needed_to(format!("make a token for the account {}", self.name))?;
        Ok((&answer).string_at(&["status", "token"]))
    }

    /// One for each resource of these forbidden requests.
    pub(super) fn denied<'r>(&self, requests: impl Iterator<Item = &'r Request>) -> Vec<Denied> {
        let mut by_resource = BTreeMap::new();
        for Request { object, verb, .. } in requests.filter(|it| !it.object.resource.is_empty()) {
            let parts = std::iter::once(&object.resource).chain(&object.subresource);
            let resource = Vec::from_iter(parts.map(String::as_str)).join("/");
            let denied = by_resource.entry((&object.api_group, resource.clone()));
            let denied = denied.or_insert_with(|| Denied {
                account: self.name.to_owned(),
                verbs: Vec::new(),
                group: object.api_group.clone(),
                resource,
                namespace: object.namespace.clone(),
                role_at: self
                    .role_for(&object.api_group)
                    .and_then(|it| it.at.clone()),
            });
            if !denied.verbs.contains(verb) {
                denied.verbs.push(verb.clone());
            }
            if object.namespace.is_none() {
                denied.namespace = None;
            }
        }
        by_resource.into_values().collect()
    }

    fn role_for(&self, group: &str) -> Option<&'a WholeDocument> {
        let grants = self.grants.iter();
        grants
            .max_by_key(|it| (it.names(group), it.rules().len()))?
            .role
    }
}

pub(super) fn is_named_as_an_operator(workload: &WholeDocument) -> bool {
    let name = name(&workload.json);
    NAMES_OF_OPERATORS.iter().any(|word| name.contains(word))
}

/// That of a workload's pods.
fn account_of(workload: &WholeDocument) -> Option<&str> {
    let pod = &workload.json["spec"]["template"]["spec"];
    let named = ["serviceAccountName", "serviceAccount"]
        .into_iter()
        .find_map(|key| pod[key].as_str());
    (workload.of.kind.is_scalable_workload()).then_some(named.unwrap_or("default"))
}

/// The name and the namespace of the service account that a subject of a binding is.
fn account_in(subject: &Value) -> Option<(&str, Option<&str>)> {
    let name = subject["name"].as_str()?;
    match subject["kind"].as_str()? {
        "ServiceAccount" => Some((name, subject["namespace"].as_str())),
        "User" => {
            let (namespace, name) = name
                .strip_prefix("system:serviceaccount:")?
                .split_once(':')?;
            Some((name, Some(namespace)))
        }
        _ => None,
    }
}

impl<'a> Grant<'a> {
    fn rules(&self) -> Vec<&'a Value> {
        let rules = self.role.map(|role| (&role.json).items_at(&["rules"]));
        rules.unwrap_or_default()
    }

    fn names(&self, group: &str) -> bool {
        let mut groups = self
            .rules()
            .into_iter()
            .flat_map(|it| it.items_at(&["apiGroups"]));
        groups.any(|it| *it == group)
    }

    /// In the input, or in every cluster.
    fn has_its_role(&self) -> bool {
        let name = (&self.binding.json).string_at(&["roleRef", "name"]);
        let built_in = ["view", "edit", "admin", "cluster-admin"];
        self.role.is_some()
            || built_in.contains(&name.as_str())
            || name.starts_with("system:")
            || name.starts_with("extension-apiserver-")
    }
}
