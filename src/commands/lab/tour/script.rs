//! What the tour says and types, in order.

use super::console::{Command, command};
use crate::commands::lab::Switch;
use crate::commands::lab::fixtures::{STEADY_LOAD, load_for};
use crate::sandbox::Millicores;
use Action::*;

pub(super) enum Action {
    Chapter(&'static str),
    Tell(&'static str),
    Run(Command),
    Controller(Switch),
    Load(Millicores),
}

const MANUAL_SHARD: &str = "\
apiVersion: ok.example.com/v1
kind: Shard
metadata:
  name: manual
spec:
  replicas: 1
";

pub(super) fn actions() -> impl Iterator<Item = Action> {
    let parts = [scale(), status(), faults(), fixes(), under_load()];
    parts.into_iter().flatten()
}

fn scale() -> Vec<Action> {
    let paths = command(
        "kubectl get crd shards.ok.example.com -o jsonpath={.spec.versions[0].subresources.scale}",
    );
    let three = r#"{"labelSelectorPath":".status.selector","specReplicasPath":".spec.replicas","statusReplicasPath":".status.replicas"}"#;
    let scale = command("kubectl get shards.ok.example.com/ok --subresource=scale -o yaml");
    let counts = "spec: replicas: 2 status: replicas: 2 selector:";
    let create = command("kubectl create -f -").reading(MANUAL_SHARD);
    vec![
        Chapter("The Scale object"),
        Tell("A CRD opens /scale with three paths."),
        Run(paths.shows(three)),
        Tell(
            "The API server copies those three fields into a Scale: the desired count, the current
             count and the selector. It is all that kubectl scale and the HPA ever see.",
        ),
        Run(scale.shows("kind: Scale").shows(counts)),
        Chapter("Desired 5, current 0"),
        Tell("Scaling only writes a number. With no controller, nothing follows it."),
        Controller(Switch::Off),
        Run(create.shows("created")),
        Run(command("kubectl scale shards.ok.example.com/manual --replicas=5").shows("scaled")),
        Run(manual_counts().shows("CURRENT 5 0")),
    ]
}

fn status() -> Vec<Action> {
    let patch =
        r#"kubectl patch shards.ok.example.com/manual --type=merge -p {"status":{"replicas":5}}"#;
    let read = "kubectl get --raw /apis/ok.example.com/v1/namespaces/default/shards/manual/status";
    vec![
        Chapter("Status has a door of its own"),
        Tell("Play the controller. A plain patch of status is ignored."),
        Run(command(patch).shows("patched (no change)")),
        Tell("Through /status it works."),
        Run(command(patch).word("--subresource=status").shows("patched")),
        Run(manual_counts().shows("CURRENT 5 5")),
        Chapter("No status: {}, no /status"),
        Tell(
            "Take `status: {}` out of the CRD, and /status answers 404, as if the object were missing.",
        ),
        Run(patch_crd("ok", "remove", "status", None)),
        Run(command(read).soon().exits(1).shows("(NotFound):")),
        Run(manual_counts().shows("CURRENT 5 5")),
        Tell("Put things back."),
        Run(patch_crd("ok", "add", "status", Some("{}"))),
        Run(command("kubectl delete shards.ok.example.com/manual").shows("deleted")),
        Controller(Switch::On),
    ]
}

fn faults() -> Vec<Action> {
    let spec = command("kubectl get shards.broken.example.com/broken -o jsonpath={.spec}");
    let scale = command("kubectl get shards.broken.example.com/broken --subresource=scale");
    let missing = r#"the spec replicas field ".spec.replica" does not exist"#;
    let hpa = command("kubectl get hpa nosel").soon();
    let scan = command("scalecheck scan -o json").saved_to("before.json");
    vec![
        Chapter("\"scaled\", and nothing changed"),
        Tell(
            "This CRD says .spec.replica, without the s. The API server drops the write, and says nothing.",
        ),
        Run(command("kubectl scale shards.broken.example.com/broken --replicas=5").shows("scaled")),
        Run(spec.shows(r#"{"replicas":2}"#)),
        Tell("Only a read of /scale gives it away."),
        Run(scale.exits(1).shows(missing)),
        Chapter("An HPA that looks normal"),
        Tell(
            "This CRD has no labelSelectorPath. Its HPA knows the count, and looks like any HPA
             that is waiting for its first metrics.",
        ),
        Run(hpa.shows("<unknown>/80% 1 10 2")),
        Tell("It will wait for ever. It can read /scale, and cannot tell which pods to measure."),
        Run(conditions_of("nosel")
            .shows("AbleToScale=True SucceededGetScale")
            .shows("ScalingActive=False InvalidSelector")),
        Chapter("ok, nosel and broken"),
        Tell("scalecheck asks the cluster about every type that scales."),
        Run(command("scalecheck scan")
            .exits(1)
            .shows("shards.ok.example.com v1 ok")
            .shows("shards.nosel.example.com v1 nosel")
            .shows("shards.broken.example.com v1 broken")),
        Run(scan.exits(1)),
    ]
}

fn fixes() -> Vec<Action> {
    let (spec, selector) = (Some(r#"".spec.replicas""#), Some(r#"".status.selector""#));
    let scan = command("scalecheck scan -o json").saved_to("after.json");
    vec![
        Chapter("The fixes"),
        Tell("Each is one line of a CRD. No object changes."),
        Run(patch_crd(
            "broken",
            "replace",
            "scale/specReplicasPath",
            spec,
        )),
        Run(patch_crd(
            "nosel",
            "add",
            "scale/labelSelectorPath",
            selector,
        )),
        Run(becomes_active("broken")),
        Run(becomes_active("nosel")),
        Chapter("Before and after"),
        Run(scan.soon()),
        Run(command("scalecheck diff before.json after.json")
            .shows("shards.broken.example.com v1 broken ok")
            .shows("shards.nosel.example.com v1 nosel ok")),
    ]
}

fn under_load() -> Vec<Action> {
    let all_settle_at = |replicas: u32| {
        let rows =
            ["broken", "nosel", "ok"].map(|it| format!("Shard/{it} cpu: 80%/80% 1 10 {replicas}"));
        let hpas = command("kubectl get hpa").soon();
        rows.iter().fold(hpas, |hpas, row| hpas.shows(row))
    };
    let events = command(
        "kubectl get events --field-selector=involvedObject.name=nosel,reason=SuccessfulRescale
         -o custom-columns=MESSAGE:.message",
    );
    vec![
        Chapter("Up under load, and down again"),
        Tell("Each pod asks for 100m of CPU, and the HPAs aim at 80% of that."),
        Load(load_for(6)),
        Run(all_settle_at(6)),
        Load(STEADY_LOAD),
        Run(all_settle_at(2)),
        Tell("The HPA that could not scale says why it did."),
        Run(events.soon().shows("above target").shows("below target")),
        Run(becomes_active("nosel")),
        Tell("That is the tour. `scalecheck lab up` gives you the same cluster to type in."),
    ]
}

fn manual_counts() -> Command {
    command(
        "kubectl get shards.ok.example.com/manual --subresource=scale
         -o custom-columns=DESIRED:.spec.replicas,CURRENT:.status.replicas",
    )
}

fn conditions_of(hpa: &str) -> Command {
    let each = r#"jsonpath={range .status.conditions[*]}{.type}={.status} {.reason}{"\n"}{end}"#;
    command(&format!("kubectl get hpa {hpa} -o")).word(each)
}

fn becomes_active(hpa: &str) -> Command {
    let conditions = conditions_of(hpa).soon();
    conditions.shows("ScalingActive=True ValidMetricFound")
}

/// Changes the subresources of an example CRD. `value` is JSON.
fn patch_crd(example: &str, operation: &str, key: &str, value: Option<&str>) -> Command {
    let value = value.map_or(String::new(), |value| format!(r#","value":{value}"#));
    let path = format!("/spec/versions/0/subresources/{key}");
    let patch = format!(r#"[{{"op":"{operation}","path":"{path}"{value}}}]"#);
    let line = format!("kubectl patch crd shards.{example}.example.com --type=json -p");
    command(&line).word(&patch).shows("patched")
}
