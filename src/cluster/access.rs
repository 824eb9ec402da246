//! Asks the API server whether each consumer's own account may use the `/scale` that it needs.

use std::collections::{BTreeMap, BTreeSet};

use futures_util::{StreamExt, stream};
use serde_json::{Value, json};

use super::ApiError;
use super::connect::CONCURRENT_REQUESTS;
use super::scanner::Scanner;
use crate::analysis::decode::Node;
use crate::analysis::model::{
    Account, Capability, Consumer, Denial, GroupKind, Listing, NotChecked, ObjectKey, Workloads,
};

const REVIEWS: &str = "/apis/authorization.k8s.io/v1/subjectaccessreviews";

#[derive(Clone, Debug)]
struct ServiceAccount {
    namespace: String,
    name: String,
}

fn uses_scale(consumer: &Consumer, of: &GroupKind) -> bool {
    !of.is_built_in() || consumer.workloads == Workloads::ThroughScale
}

impl Scanner<'_> {
    /// Who needs which object's `/scale`.
    fn uses(&self) -> BTreeSet<(&'static Consumer, ObjectKey)> {
        let autoscaled = self.autoscaled();
        let mut uses = BTreeSet::new();
        for autoscaler in self
            .inventory
            .autoscalers
            .iter()
            .filter(|autoscaler| autoscaled.contains(&autoscaler.target_key()))
        {
            let (consumer, target) = (autoscaler.consumer, &autoscaler.target.kind);
            let users = std::iter::once(consumer)
                .chain(consumer.delegate)
                .filter(|user| uses_scale(user, target));
            uses.extend(users.map(|user| (user, autoscaler.target_key())));
        }
        for pdb in &self.inventory.pdbs {
            let owners = pdb
                .owners_among(&self.inventory.pods)
                .filter(|owner| uses_scale(pdb.consumer, &owner.kind));
            uses.extend(owners.map(|owner| (pdb.consumer, owner)));
        }
        uses
    }

    async fn account_of(&self, consumer: &'static Consumer) -> Result<ServiceAccount, String> {
        let component = match consumer.account {
            Some(Account::AddOn(component)) => component,
            Some(Account::Controller(name)) => {
                return Ok(ServiceAccount {
                    namespace: "kube-system".to_owned(),
                    name: name.to_owned(),
                });
            }
            None => return Err("it has no account of its own".to_owned()),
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
        consumer: &'static Consumer,
        account: &ServiceAccount,
        target: ObjectKey,
    ) -> Result<Option<Denial>, ApiError> {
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
        let verbs: &[&str] = if consumer.needs(Capability::Write) {
            &["get", "update"]
        } else {
            &["get"]
        };
        for &verb in verbs {
            let review = json!({"apiVersion": "authorization.k8s.io/v1", "kind": "SubjectAccessReview", "spec": {
                "user": user,
                "groups": ["system:serviceaccounts", format!("system:serviceaccounts:{}", account.namespace), "system:authenticated"],
                "resourceAttributes": {
                    "verb": verb, "group": target.kind.group, "resource": resource.plural, "subresource": "scale",
                    "namespace": target.namespace, "name": target.name,
                },
            }});
            let answer = self.connection.create(REVIEWS, &review).await?;
            let allowed = answer.at(&["status", "allowed"]).and_then(Value::as_bool);
            if !allowed.ok_or_else(|| ApiError::Garbled("it is no review".to_owned()))? {
                return Ok(Some(Denial {
                    consumer,
                    account: user,
                    verb,
                    target,
                    plural: resource.plural.clone(),
                }));
            }
        }
        Ok(None)
    }

    pub(super) async fn review_access(&mut self) {
        self.progress.status("asking about the consumers' rights");
        let mut by_consumer: BTreeMap<&Consumer, Vec<ObjectKey>> = BTreeMap::new();
        for (consumer, target) in self.uses() {
            by_consumer.entry(consumer).or_default().push(target);
        }
        let mut denials = Vec::new();
        for (consumer, targets) in by_consumer {
            let what = format!("the rights of {consumer}");
            let account = match self.account_of(consumer).await {
                Ok(account) => account,
                Err(reason) => {
                    self.inventory
                        .not_checked
                        .push(NotChecked::new(what, reason));
                    continue;
                }
            };
            let reviews = stream::iter(targets)
                .map(|target| self.denial(consumer, &account, target))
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
