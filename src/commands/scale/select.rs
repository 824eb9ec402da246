//! Which objects to scale, in every way that kubectl lets them be named.

use std::path::PathBuf;

use serde_json::{Value, json};

use super::request::Chosen;
use crate::analysis::decode::{self, Node};
use crate::analysis::model::{Discovery, Listing, ObjectKey, Problem, Resource, Selector};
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
        let from_files = !self.files.is_empty() || self.kustomize.is_some();
        let by_label = self.all || self.selector.is_some();
        let named = targets.iter().any(|target| target.name.is_some());
        let usage = |message| Err(SelectError::Usage(message));
        match (targets.is_empty(), from_files) {
            (true, true) => return Ok(self.manifests(connection, discovery)),
            (true, false) => return usage("name what to scale, as TYPE/NAME, or with -f or -k"),
            (false, true) => {
                return usage("name objects either as arguments or with -f or -k, not both");
            }
            _ if named && by_label => {
                return usage("a name cannot be given together with --all or -l");
            }
            _ if !named && !by_label => {
                return usage("a type was given with no name; add one, or --all or -l");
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
            let choose = |object| Ok(chosen(resource, namespace, object));
            match self.read(connection, resource, target.name).await {
                Ok(objects) => found.extend(objects.into_iter().map(choose)),
                Err(error) => found.push(Err(error.into())),
            }
        }
        Ok(found)
    }

    /// The object of this name, or else all that the selector matches.
    async fn read(
        &self,
        connection: &Connection,
        resource: &Resource,
        name: Option<String>,
    ) -> Result<Vec<Value>, ApiError> {
        let namespace = Some(connection.namespace.as_str());
        let Some(name) = name else {
            let query = Vec::from_iter(self.selector.as_deref().map(|it| ("labelSelector", it)));
            let all = Listing::within(resource.clone(), namespace);
            let listed = connection.list(&all, &query, |object| Some(object.clone()));
            return Ok(listed.await?.items);
        };
        let address = cluster::path(resource, namespace, Some(&name));
        match connection.get(&address).await {
            // The right to write /scale is enough to scale.
            Err(error) if error.is_denial() => Ok(vec![json!({"metadata": {"name": name}})]),
            object => Ok(vec![object?]),
        }
    }

    fn manifests(
        &self,
        connection: &Connection,
        discovery: &Discovery,
    ) -> Vec<Result<Chosen, SelectError>> {
        let find = |path: &PathBuf| files::files_as_kubectl_finds(path, self.recursive);
        let input = Input {
            paths: self.files.iter().flat_map(find).collect(),
            renderings: Vec::from_iter(self.kustomize.clone().map(Rendering::Kustomize)),
            ..Input::default()
        };
        let (mut documents, problems) = files::whole_documents(&Sources::gather(&input), |_| true);
        if let Some(Ok(selector)) = self.selector.as_deref().map(Selector::parse) {
            let labels = |object: &Value| decode::labels(object, &["metadata", "labels"]);
            documents.retain(|document| selector.matches(&labels(&document.json)));
        }
        let choose = |WholeDocument { of, json, at, .. }| {
            let refusal = |message| SelectError::Manifest(Problem::at(at.clone(), message));
            let (kind, version) = (&of.kind, &of.version);
            let Some(resource) = discovery
                .versions_of(kind)
                .find(|it| it.version == *version)
            else {
                let message = format!("the server has no kind {kind} in version {version}");
                return Err(refusal(message));
            };
            let own = (&json).string_at(&["metadata", "namespace"]);
            match &self.namespace {
                _ if own.is_empty() || !resource.namespaced => {
                    Ok(chosen(resource, &connection.namespace, json))
                }
                Some(given) if own != *given => Err(refusal(format!(
                    "the object is in the namespace {own}, and -n says {given}"
                ))),
                _ => Ok(chosen(resource, &own, json)),
            }
        };
        problems
            .into_iter()
            .map(|problem| Err(SelectError::Manifest(problem)))
            .chain(documents.into_iter().map(choose))
            .collect()
    }
}
