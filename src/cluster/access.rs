//! Asks the API server whether each consumer's own account has the rights that it needs.

use std::collections::{BTreeMap, BTreeSet};

use futures_util::{StreamExt, TryStreamExt, stream};
use serde_json::{Value, json};

use super::connect::CONCURRENT_REQUESTS;
use super::reads::autoscaled;
use super::scanner::Scanner;
use super::{ApiError, Connection};
use crate::analysis::decode::Node;
use crate::analysis::model::{
    Account, Autoscaler, Capability, ClusterFacts, Consumer, Denial, Discovery, Extent, GroupKind,
    Inventory, Listing, NotChecked, ObjectKey, Workloads,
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

/// The rights that the consumers' accounts need.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct Rights(BTreeMap<(&'static Consumer, Account), BTreeSet<Right>>);

/// What the API server said of them.
#[derive(Clone, Default)]
pub(crate) struct Review {
    /// `None` when it would not say.
    denials: Option<Vec<Denial>>,
    unreviewed: Vec<&'static Consumer>,
    not_checked: Vec<NotChecked>,
}

impl Review {
    pub(crate) fn add_to(self, facts: &mut ClusterFacts) -> Vec<NotChecked> {
        (facts.denials, facts.unreviewed) = (self.denials, self.unreviewed);
        self.not_checked
    }
}

struct Reviewer<'a> {
    connection: &'a Connection,
    discovery: &'a Discovery,
}

impl Rights {
    pub(crate) fn needed(inventory: &Inventory, facts: &ClusterFacts) -> Self {
        let (autoscaled, mut needs) = (
            autoscaled(inventory, facts),
            BTreeMap::<_, BTreeSet<_>>::new(),
        );
        for autoscaler in inventory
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
        for pdb in &inventory.pdbs {
            let is_asked =
                |owner: &ObjectKey| facts.in_focus(&pdb.meta.key()) || facts.in_focus(owner);
            for target in pdb
                .owners_among(&inventory.pods)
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
        Self(needs)
    }

    /// Only those of KEDA and the VPA, which lack a right in silence. `None` if there are none.
    pub(crate) fn of_add_ons(mut self) -> Option<Self> {
        self.0
            .retain(|(_, account), _| !matches!(account, Account::Controller(_)));
        (!self.0.is_empty()).then_some(self)
    }

    pub(crate) async fn review(self, connection: &Connection, discovery: &Discovery) -> Review {
        let (reviewer, mut review, mut denials) = (
            Reviewer {
                connection,
                discovery,
            },
            Review::default(),
            Vec::new(),
        );
        for (user @ (consumer, role), needs) in self.0 {
            let account = match reviewer.account_of(role).await {
                Ok(account) => account,
                Err(reason) => {
                    review.unreviewed.push(consumer);
                    review
                        .not_checked
                        .push(NotChecked::new(format!("the rights of {consumer}"), reason));
                    continue;
                }
            };
            match reviewer.denials(user, &account, needs).await {
                Ok(found) => denials.extend(found),
                Err(error) => {
                    let gap =
                        error.gap("create", "subjectaccessreviews.authorization.k8s.io", None);
                    review.not_checked.push(NotChecked::new(
                        "the rights of the consumers' own accounts",
                        gap.reason,
                    ));
                    return review;
                }
            }
        }
        Review {
            denials: Some(denials),
            ..review
        }
    }
}

impl Reviewer<'_> {
    /// A right on a whole type answers for all its objects, so requests do not grow with them.
    async fn denials(
        &self,
        user: (&'static Consumer, Account),
        account: &ServiceAccount,
        needs: BTreeSet<Right>,
    ) -> Result<Vec<Denial>, ApiError> {
        let mut by_type: BTreeMap<Right, Vec<Right>> = BTreeMap::new();
        for need in needs {
            let target = ObjectKey {
                namespace: None,
                name: String::new(),
                ..need.target.clone()
            };
            by_type
                .entry(Right { target, ..need })
                .or_default()
                .push(need);
        }
        let mut doubtful = Vec::new();
        for (of_type, needs) in by_type {
            if needs.len() == 1 || self.denial(user, account, of_type).await?.is_some() {
                doubtful.extend(needs);
            }
        }
        let reviews = stream::iter(doubtful).map(|need| self.denial(user, account, need));
        let found: Vec<_> = reviews.buffered(CONCURRENT_REQUESTS).try_collect().await?;
        Ok(found.into_iter().flatten().collect())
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
            let Some(resource) = self.discovery.preferred(&kind) else {
                continue;
            };
            let listing = Listing {
                resource: resource.clone(),
                namespace: None,
                name: None,
                filter: None,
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
            verb: verb.to_owned(),
            resource: resource.plural.clone() + if on_scale { "/scale" } else { "" },
            target,
        }))
    }
}

impl Scanner<'_> {
    pub(super) async fn review_access(&mut self) {
        self.progress.status("asking about the consumers' rights");
        let rights = Rights::needed(&self.inventory, &self.facts);
        let review = rights.review(self.connection, self.discovery()).await;
        self.inventory
            .not_checked
            .extend(review.add_to(&mut self.facts));
    }
}
