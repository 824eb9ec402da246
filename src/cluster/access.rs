//! Asks the API server whether each consumer's own account has the rights that it needs.

use std::collections::{BTreeMap, BTreeSet};

use futures_util::{StreamExt, stream};
use serde_json::{Value, json};

use super::ApiError;
use super::connect::CONCURRENT_REQUESTS;
use super::scanner::Scanner;
use crate::analysis::decode::Node;
use crate::analysis::model::{
    Account, Autoscaler, Capability, Consumer, Denial, Extent, GroupKind, Listing, NotChecked,
    ObjectKey, Workloads,
};

const REVIEWS: &str = "/apis/authorization.k8s.io/v1/subjectaccessreviews";

#[derive(Clone, Debug)]
struct ServiceAccount {
    namespace: String,
    name: String,
}

/// A right that one account needs on one target.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Right {
    target: ObjectKey,
    verb: &'static str,
    /// Otherwise it is on the object itself.
    on_scale: bool,
}

/// The verbs that an autoscaler, or its delegate, needs on its target.
fn verbs(user: &Consumer, autoscaler: &Autoscaler) -> Vec<(&'static str, bool)> {
    let is_custom = !autoscaler.target.kind.is_built_in();
    let holds_a_count = autoscaler
        .pause()
        .is_some_and(|it| matches!(it.extent, Extent::At(_)));
    // One with a delegate writes only what the delegate cannot.
    let writes = user.needs(Capability::Write)
        && (user.delegate.is_none() || autoscaler.wakes_and_idles() || holds_a_count);
    let verbs = [
        (
            ("get", true),
            is_custom || user.workloads != Workloads::ByKindAlone,
        ),
        (("get", false), is_custom && user.delegate.is_some()),
        (("update", true), writes),
    ];
    verbs
        .into_iter()
        .filter_map(|(verb, is_needed)| is_needed.then_some(verb))
        .collect()
}

impl Scanner<'_> {
    fn needs(&self) -> BTreeMap<(&'static Consumer, Account), BTreeSet<Right>> {
        let (autoscaled, mut needs) = (self.autoscaled(), BTreeMap::<_, BTreeSet<_>>::new());
        for autoscaler in self
            .inventory
            .autoscalers
            .iter()
            .filter(|it| autoscaled.contains(&it.target_key()))
        {
            let mode = autoscaler.options().resizing.as_ref().map(|it| it.mode);
            let is_at_work = |account: &&Account| !matches!(account, Account::Applier(_, from) if Some(*from) > mode);
            for user in std::iter::once(autoscaler.consumer).chain(autoscaler.consumer.delegate) {
                for (account, (verb, on_scale)) in user
                    .accounts
                    .iter()
                    .filter(is_at_work)
                    .flat_map(|&it| std::iter::repeat(it).zip(verbs(user, autoscaler)))
                {
                    needs.entry((user, account)).or_default().insert(Right {
                        target: autoscaler.target_key(),
                        verb,
                        on_scale,
                    });
                }
            }
        }
        for pdb in &self.inventory.pdbs {
            let is_asked = |owner: &ObjectKey| {
                self.facts.in_focus(&pdb.meta.key()) || self.facts.in_focus(owner)
            };
            for target in pdb
                .owners_among(&self.inventory.pods)
                .filter(|it| !it.kind.is_built_in() && is_asked(it))
            {
                for &account in pdb.consumer.accounts {
                    needs
                        .entry((pdb.consumer, account))
                        .or_default()
                        .insert(Right {
                            target: target.clone(),
                            verb: "get",
                            on_scale: true,
                        });
                }
            }
        }
        needs
    }

    async fn account_of(&self, account: Account) -> Result<ServiceAccount, String> {
        let component = match account {
            Account::AddOn(component) | Account::Applier(component, _) => component,
            Account::Controller(name) => {
                return Ok(ServiceAccount {
                    namespace: "kube-system".to_owned(),
                    name: name.to_owned(),
                });
            }
        };
        let searches: [(_, _, _, &[&str]); 2] = [
            (
                GroupKind::new("apps", "Deployment"),
                "labelSelector",
                "app",
                &["spec", "template", "spec", "serviceAccountName"],
            ),
            (
                GroupKind::new("", "ServiceAccount"),
                "fieldSelector",
                "metadata.name",
                &["metadata", "name"],
            ),
        ];
        let mut reason = format!(
            "no Deployment labelled app={component} and no service account of that name was found"
        );
        for (kind, selector, key, field) in searches {
            let Some(resource) = self.facts.discovery.preferred(&kind) else {
                continue;
            };
            let listing = Listing {
                resource: resource.clone(),
                namespace: None,
                name: None,
            };
            let account = |object: &Value| {
                Some(ServiceAccount {
                    namespace: object.string_at(&["metadata", "namespace"]),
                    name: object.text_at(field).unwrap_or("default").to_owned(),
                })
            };
            match self
                .connection
                .list(
                    &listing,
                    &[(selector, &format!("{key}={component}"))],
                    account,
                )
                .await
                .map(|listed| listed.items)
                .as_deref()
            {
                Ok([only]) => return Ok(only.clone()),
                Ok([]) => {}
                Ok(_) => return Err(format!("there is more than one {component}")),
                Err(error) => reason = error.gap("list", &resource.name(), None).reason,
            }
        }
        Err(reason)
    }

    async fn denial(
        &self,
        (consumer, role): (&'static Consumer, Account),
        account: &ServiceAccount,
        need: Right,
    ) -> Result<Option<Denial>, ApiError> {
        let Right {
            target,
            verb,
            on_scale,
        } = need;
        let Some(resource) = self
            .facts
            .discovery
            .preferred(&target.kind)
            .filter(|resource| resource.has_scale && resource.namespaced)
        else {
            return Ok(None);
        };
        let user = format!(
            "system:serviceaccount:{}:{}",
            account.namespace, account.name
        );
        let review = json!({"apiVersion": "authorization.k8s.io/v1", "kind": "SubjectAccessReview", "spec": {
            "user": user,
            "groups": ["system:serviceaccounts", format!("system:serviceaccounts:{}", account.namespace), "system:authenticated"],
            "resourceAttributes": {
                "verb": verb, "group": target.kind.group, "resource": resource.plural,
                "subresource": on_scale.then_some("scale"),
                "namespace": target.namespace, "name": target.name,
            },
        }});
        let answer = self.connection.create(REVIEWS, &review).await?;
        let allowed = answer.at(&["status", "allowed"]).and_then(Value::as_bool);
        let allowed = allowed.ok_or_else(|| ApiError::Garbled("it is no review".to_owned()))?;
        Ok((!allowed).then(|| Denial {
            consumer,
            account: user,
            is_applier: matches!(role, Account::Applier(..)),
            verb,
            resource: resource.plural.clone() + if on_scale { "/scale" } else { "" },
            target,
        }))
    }

    pub(super) async fn review_access(&mut self) {
        self.progress.status("asking about the consumers' rights");
        let mut denials = Vec::new();
        for (user @ (consumer, role), needs) in self.needs() {
            let account = match self.account_of(role).await {
                Ok(account) => account,
                Err(reason) => {
                    self.facts.unreviewed.push(consumer);
                    self.inventory
                        .not_checked
                        .push(NotChecked::new(format!("the rights of {consumer}"), reason));
                    continue;
                }
            };
            let reviews = stream::iter(needs)
                .map(|need| self.denial(user, &account, need))
                .buffered(CONCURRENT_REQUESTS);
            match futures_util::TryStreamExt::try_collect::<Vec<_>>(reviews).await {
                Ok(found) => denials.extend(found.into_iter().flatten()),
                Err(error) => {
                    let gap =
                        error.gap("create", "subjectaccessreviews.authorization.k8s.io", None);
                    self.inventory.not_checked.push(NotChecked::new(
                        "the rights of the consumers' own accounts",
                        gap.reason,
                    ));
                    return;
                }
            }
        }
        self.facts.denials = Some(denials);
    }
}
