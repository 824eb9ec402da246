//! Where an object came from.

use std::sync::Arc;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Origin {
    /// A manifest as its author wrote it, in a file or on standard input.
    File(Arc<SourceFile>),
    /// A manifest that helm or kustomize printed.
    Rendering(Arc<SourceFile>),
    /// An object that a cluster has held, saved as text.
    Dump(Arc<SourceFile>),
    Cluster,
    Sandbox,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct SourceFile {
    pub(crate) name: Arc<str>,
    /// The folder, stream or rendering, whose documents are taken to meet in one cluster.
    pub(crate) unit: Box<str>,
    /// Whether the user calls it a dump, so that a status counts although the marks of the server are gone.
    pub(crate) is_dump: bool,
    pub(crate) purpose: Purpose,
    /// Where its objects go that name no namespace, as for a release of a chart.
    pub(crate) namespace: Option<Box<str>>,
    /// Whether a walk found it where there is no source of any program.
    pub(crate) has_no_code: bool,
}

/// What a file is there for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Purpose {
    #[default]
    Deployed,
    /// An example in a source repository. It is judged, and no tool keeps applying it.
    Sample,
    /// Tests, documentation, past releases and vendored code. Its findings are set aside.
    TestData,
    /// A kustomization has rendered it, and the rendering has the last word on its objects.
    Superseded,
    /// It gives CRDs to hold consumers against, and is not judged itself.
    Reference,
    /// The same, from the table of well-known types. A cluster may have another release.
    WellKnown,
}

impl Purpose {
    pub(crate) fn is_judged(self) -> bool {
        !matches!(self, Self::Reference | Self::WellKnown)
    }

    /// Whether the autoscalers and PDBs in it stand for themselves.
    pub(crate) fn has_own_consumers(self) -> bool {
        matches!(self, Self::Deployed | Self::Sample)
    }
}

impl SourceFile {
    /// One that meets no other file.
    pub(crate) fn alone(name: &str) -> Arc<Self> {
        Arc::new(Self {
            name: name.into(),
            unit: name.into(),
            ..Self::default()
        })
    }
}

impl Origin {
    /// Whether an API server has just given it.
    pub(crate) fn is_live(&self) -> bool {
        matches!(self, Self::Cluster | Self::Sandbox)
    }

    /// Whether a cluster has held it, so that its status means something.
    pub(crate) fn is_stored(&self) -> bool {
        !matches!(self, Self::File(_) | Self::Rendering(_))
    }

    pub(crate) fn is_rendering(&self) -> bool {
        matches!(self, Self::Rendering(_))
    }

    pub(crate) fn purpose(&self) -> Purpose {
        self.file().map(|file| file.purpose).unwrap_or_default()
    }

    pub(crate) fn is_test_data(&self) -> bool {
        self.purpose() == Purpose::TestData
    }

    /// The origin of a document from here that has the marks of an API server.
    pub(crate) fn stored(&self) -> Self {
        self.file()
            .cloned()
            .map_or_else(|| self.clone(), Self::Dump)
    }

    pub(crate) fn file(&self) -> Option<&Arc<SourceFile>> {
        match self {
            Self::File(file) | Self::Rendering(file) | Self::Dump(file) => Some(file),
            Self::Cluster | Self::Sandbox => None,
        }
    }

    /// The name of its file, stream or rendering. `None` for a server.
    pub(crate) fn file_name(&self) -> Option<&str> {
        self.file().map(|file| &*file.name)
    }

    /// What it shares with all that it [meets](Self::meets).
    pub(crate) fn unit(&self) -> Option<&str> {
        self.file().map(|file| &*file.unit)
    }

    /// Whether both are in one file, or on one server.
    pub(crate) fn shares_file(&self, other: &Self) -> bool {
        match self.file().zip(other.file()) {
            Some((own, theirs)) => own.name == theirs.name,
            None => self == other,
        }
    }

    /// Whether what comes from both surely meets in one cluster: a repository is not one cluster.
    pub(crate) fn meets(&self, other: &Self) -> bool {
        match self.file().zip(other.file()) {
            Some((own, theirs)) => own.unit == theirs.unit,
            None => self == other,
        }
    }
}
