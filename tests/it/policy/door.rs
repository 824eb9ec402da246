//! A printed policy on a real API server. Its binding is narrowed to CRDs with one label, so that
//! tests with different policies can share a server.

use std::io::{Seek, Write};
use std::sync::RwLock;

use serde_json::{Value, json};

use crate::support::cluster::address;
use crate::support::docs::parse;
use crate::support::plane::{Plane, wait_for};
use crate::support::scalecheck;

pub const OLDEST: Option<&str> = Some("1.30");
/// The default release.
pub const NEWEST: Option<&str> = None;

const JSON: &str = "application/json";
const CRDS: &str = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";
const ADMISSION: &str = "/apis/admissionregistration.k8s.io/v1";

/// An API server may crash if it compiles one policy while it evaluates another. A failed test
/// poisons this, and the error still holds the lock.
static COMPILING: RwLock<()> = RwLock::new(());

pub fn plane(release: Option<&'static str>) -> &'static Plane {
    match release {
        // Only dry runs go there.
        NEWEST => Plane::shared(),
        _ => Plane::oldest(),
    }
}

pub struct Door {
    plane: &'static Plane,
    name: &'static str,
}

impl Door {
    pub fn denying(plane: &'static Plane, name: &'static str, flags: &[&str]) -> Door {
        Door::install(plane, name, &[&["--action", "deny"], flags].concat())
    }

    /// Returns once the server enforces it.
    pub fn install(plane: &'static Plane, name: &'static str, flags: &[&str]) -> Door {
        let mut command = scalecheck();
        let printed = command.args(["policy", "--name", name]).args(flags);
        let printed = String::from_utf8(printed.output().unwrap().stdout).unwrap();
        let [policy, mut binding] = parse(&printed).try_into().unwrap();
        binding["spec"]["matchResources"] =
            json!({"objectSelector": {"matchLabels": {"door": name}}});
        let _alone = COMPILING.write();
        for (plural, object) in [
            ("validatingadmissionpolicies", policy),
            ("validatingadmissionpolicybindings", binding),
        ] {
            let path = format!("{ADMISSION}/{plural}?fieldValidation=Strict");
            let (code, answer) = plane.request("POST", &path, JSON, Some(&object));
            assert_eq!(code, 201, "{}", answer["message"]);
        }
        let door = Door { plane, name };
        wait_for("the policy to be enforced", || {
            let (_, complaint) = door.run_kubectl(&super::misspelt("canary"));
            complaint
                .contains("ValidatingAdmissionPolicy")
                .then_some(())
        });
        door
    }

    fn labelled(&self, crd: &Value) -> Value {
        let mut crd = crd.clone();
        crd["metadata"]["labels"]["door"] = self.name.into();
        crd
    }

    /// Whether a dry run by kubectl succeeds, and what it writes to standard error.
    pub fn kubectl_create(&self, crd: &Value) -> (bool, String) {
        let _shared = COMPILING.read();
        self.run_kubectl(crd)
    }

    fn run_kubectl(&self, crd: &Value) -> (bool, String) {
        let mut file = tempfile::tempfile().unwrap();
        write!(file, "{}", self.labelled(crd)).unwrap();
        file.rewind().unwrap();
        let mut kubectl = self.plane.kubectl();
        let create = ["create", "--dry-run=server", "--validate=false", "-f", "-"];
        let output = kubectl.args(create).stdin(file).output().unwrap();
        let complaint = String::from_utf8(output.stderr).unwrap();
        (output.status.success(), complaint)
    }

    /// The policy's message, if it refuses to let the CRD be created.
    pub fn refusal(&self, crd: &Value) -> Option<String> {
        let (path, crd) = (format!("{CRDS}?dryRun=All"), self.labelled(crd));
        self.admit("POST", &path, JSON, &crd)
    }

    /// The same for an update of the stored CRD.
    pub fn update_refusal(&self, crd: &Value) -> Option<String> {
        let (path, crd) = (address(crd) + "?dryRun=All", self.labelled(crd));
        let patch = "application/merge-patch+json";
        self.admit("PATCH", &path, patch, &crd)
    }

    fn admit(&self, method: &str, path: &str, content_type: &str, body: &Value) -> Option<String> {
        let _shared = COMPILING.read();
        message(self.plane.request(method, path, content_type, Some(body)))
    }

    /// Stores a CRD as if it had come before the policy. Labelling it is itself an update.
    pub fn smuggle_in(&self, crd: &Value) {
        assert_eq!(self.plane.request("POST", CRDS, JSON, Some(crd)).0, 201);
        let label = json!({"metadata": {"labels": {"door": self.name}}});
        let patch = "application/merge-patch+json";
        assert_eq!(self.admit("PATCH", &address(crd), patch, &label), None);
    }

    pub fn delete(&self, crd: &Value) {
        let ask = |method| self.plane.request(method, &address(crd), JSON, None).0;
        // The server updates it on the way out, and the policy sees that.
        let _shared = COMPILING.read();
        assert_eq!(ask("DELETE"), 200);
        wait_for("the CRD to go", || (ask("GET") == 404).then_some(()));
    }
}

/// Any other failure, an error in the CEL too, fails the test.
fn message((code, answer): (u16, Value)) -> Option<String> {
    if code < 300 {
        return None;
    }
    let message = answer["message"].as_str().unwrap();
    let (_, own) = message.split_once("denied request: ").expect(message);
    assert!(own.contains(": version "), "{message}");
    Some(own.to_owned())
}
