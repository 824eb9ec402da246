//! Which objects to scale, in every way that kubectl lets them be named.

use std::path::PathBuf;

use serde_json::{Value, json};

use super::request::Chosen;
use crate::analysis::decode::Node;
use crate::analysis::model::{Discovery, Listing, ObjectKey, Problem, Resource};
use crate::cluster::{self, ApiError, Connection, NameError};
use crate::files::{self, Input, Rendering, Sources, WholeDocument};
use crate::output::terminal;

#[derive(Clone, Debug)]
pub(crate) struct Selection {
    pub(crate) words: Vec<String>,
    pub(crate) all: bool,
    pub(crate) selector: Option<String>,
    pub(crate) files: Vec<PathBuf>,
    pub(crate) recursive: bool,
    pub(crate) kustomize: Option<PathBuf>,
    /// The namespace, if the command line gives one, which manifests must then agree with.
    pub(crate) namespace: Option<String>,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum SelectError {
    #[error("{0}")]
    Usage(&'static str),
    #[error(transparent)]
    Name(#[from] NameError),
    #[error(transparent)]
    Api(#[from] ApiError),
    #[error("{0}")]
    Manifest(Problem),
}

fn chosen(resource: &Resource, namespace: &str, object: Value) -> Chosen {
    let namespace = resource.namespaced.then(|| namespace.to_owned());
    let key = ObjectKey {
        kind: resource.kind.clone(),
        namespace,
        name: object.string_at(&["metadata", "name"]),
    };
    Chosen {
        resource: resource.clone(),
        key,
        object,
    }
}

impl Selection {
    /// The objects in order. One that cannot be had does not stop the others, as in kubectl.
    pub(crate) async fn resolve(
        &self,
        connection: &Connection,
        discovery: &Discovery,
    ) -> Result<Vec<Result<Chosen, SelectError>>, SelectError> {
        let targets = cluster::targets(&self.words)?;
        let (from_files, by_label) = (
            !self.files.is_empty() || self.kustomize.is_some(),
            self.all || self.selector.is_some(),
        );
        let named = targets.iter().any(|target| target.name.is_some());
        match (targets.is_empty(), from_files) {
            (true, true) => return Ok(self.manifests(connection, discovery)),
            (true, false) => {
                return Err(SelectError::Usage(
                    "name what to scale, as TYPE/NAME, or with -f or -k",
                ));
            }
            (false, true) => {
                return Err(SelectError::Usage(
                    "name objects either as arguments or with -f or -k, not both",
                ));
            }
            _ if named && by_label => {
                return Err(SelectError::Usage(
                    "a name cannot be given together with --all or -l",
                ));
            }
            _ if !named && !by_label => {
                return Err(SelectError::Usage(
                    "a type was given with no name; add one, or --all or -l",
                ));
            }
            _ => {}
        }
        let progress = terminal::spinner();
        let resources: Vec<&Resource> = targets
            .iter()
            .map(|target| cluster::resolve(discovery, &target.type_name, &progress))
            .collect::<Result<_, _>>()?;
        drop(progress);
        let (namespace, mut found) = (&connection.namespace, Vec::new());
        for (resource, target) in resources.into_iter().zip(targets) {
            let objects = match &target.name {
                Some(name) => match connection
                    .get(&cluster::path(resource, Some(namespace), Some(name)))
                    .await
                {
                    // The right to write /scale is enough to scale.
                    Err(error) if error.is_denial() => {
                        Ok(vec![json!({"metadata": {"name": name}})])
                    }
                    object => object.map(|object| vec![object]),
                },
                None => {
                    let listing = Listing {
                        resource: resource.clone(),
                        namespace: Some(namespace.clone()),
                        name: None,
                        filter: None,
                    };
                    let query = Vec::from_iter(
                        self.selector
                            .as_deref()
                            .map(|selector| ("labelSelector", selector)),
                    );
                    connection
                        .list(&listing, &query, |object| Some(object.clone()))
                        .await
                        .map(|listed| listed.items)
                }
            };
            match objects {
                Ok(objects) => found.extend(
                    objects
                        .into_iter()
                        .map(|object| Ok(chosen(resource, namespace, object))),
                ),
                Err(error) => found.push(Err(error.into())),
            }
        }
        Ok(found)
    }

    fn manifests(
        &self,
        connection: &Connection,
        discovery: &Discovery,
    ) -> Vec<Result<Chosen, SelectError>> {
        let paths = self
            .files
            .iter()
            .flat_map(|path| files::files_as_kubectl_finds(path, self.recursive))
            .collect();
        let input = Input {
            paths,
            renderings: self
                .kustomize
                .iter()
                .cloned()
                .map(Rendering::Kustomize)
                .collect(),
            ..Input::default()
        };
        let (mut documents, problems) = files::whole_documents(&Sources::gather(&input), |_| true);
        if let Some(selector) = self
            .selector
            .as_deref()
            .and_then(|selector| crate::analysis::model::Selector::parse(selector).ok())
        {
            documents.retain(|document| {
                selector.matches(&crate::analysis::decode::labels(
                    &document.json,
                    &["metadata", "labels"],
                ))
            });
        }
        let choose = |WholeDocument { of, json, at, .. }| {
            let refusal = |message| SelectError::Manifest(Problem::at(at.clone(), message));
            let served = discovery
                .versions_of(&of.kind)
                .find(|resource| resource.version == of.version);
            let resource = served.ok_or_else(|| {
                refusal(format!(
                    "the server has no kind {} in version {}",
                    of.kind, of.version
                ))
            })?;
            let own = json
                .text_at(&["metadata", "namespace"])
                .filter(|own| !own.is_empty() && resource.namespaced)
                .map(str::to_owned);
            match (&own, &self.namespace) {
                (Some(own), Some(given)) if own != given => Err(refusal(format!(
                    "the object is in the namespace {own}, and -n says {given}"
                ))),
                _ => Ok(chosen(
                    resource,
                    own.as_ref().unwrap_or(&connection.namespace),
                    json,
                )),
            }
        };
        problems
            .into_iter()
            .map(|problem| Err(SelectError::Manifest(problem)))
            .chain(documents.into_iter().map(choose))
            .collect()
    }
}
