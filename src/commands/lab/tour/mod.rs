//! The guided tour: real commands against a lab of its own, each with the claim it must bear out.

mod console;
mod error;

use super::fixtures::{STEADY_LOAD, load_for};
use super::{Contents, Lab, Switch, controller_switched, load_set};
use crate::output::terminal;
use crate::sandbox::{Binaries, Millicores, Tool};
use console::{Command, Console, command};

pub(crate) use console::Transcript;
pub(crate) use error::Error;

const MANUAL_SHARD: &str = "\
apiVersion: ok.example.com/v1
kind: Shard
metadata:
  name: manual
spec:
  replicas: 1
";

pub(crate) async fn run(binaries: &Binaries, transcript: Transcript) -> Result<(), Error> {
    let binaries = &binaries.with_controllers().await?;
    let kubectl = binaries.tool(Tool::Kubectl).await?;
    terminal::say("starting a control plane for the tour");
    let lab = Lab::start(binaries, &std::env::temp_dir(), Contents::Examples).await?;
    let console = Console::new(
        transcript,
        kubectl,
        lab.sandbox.kubeconfig(),
        lab.sandbox.folder(),
    );
    let mut tour = Tour { console, lab };
    tour.the_scale_object().await?;
    tour.with_no_controller().await?;
    tour.writing_status().await?;
    tour.without_the_status_subresource().await?;
    tour.scaled_and_nothing_changed().await?;
    tour.an_hpa_that_looks_normal().await?;
    tour.the_table().await?;
    tour.the_fixes().await?;
    tour.before_and_after().await?;
    tour.under_load().await
}

struct Tour {
    console: Console,
    lab: Lab,
}

fn counts_of(shard: &str) -> Command {
    command(&format!(
        "kubectl get {shard} --subresource=scale -o custom-columns=DESIRED:.spec.replicas,CURRENT:.status.replicas"
    ))
}

fn conditions_of(hpa: &str) -> Command {
    let each = r#"jsonpath={range .status.conditions[*]}{.type}={.status} {.reason}{"\n"}{end}"#;
    command(&format!("kubectl get hpa {hpa} -o")).word(each)
}

/// Changes the subresources of an example CRD. `value` is JSON.
fn patch_crd(example: &str, operation: &str, key: &str, value: Option<&str>) -> Command {
    let value = value
        .map(|value| format!(r#","value":{value}"#))
        .unwrap_or_default();
    let path = format!("/spec/versions/0/subresources/{key}");
    command(&format!(
        "kubectl patch crd shards.{example}.example.com --type=json -p"
    ))
    .word(&format!(
        r#"[{{"op":"{operation}","path":"{path}"{value}}}]"#
    ))
    .shows("patched")
}

impl Tour {
    async fn switch_controller(&mut self, switch: Switch) -> Result<(), Error> {
        self.lab.switch_controller(switch).await;
        let word = if switch == Switch::On { "on" } else { "off" };
        self.console.echo(
            &format!("scalecheck lab controller {word}"),
            controller_switched(switch),
        )
    }

    fn set_load(&mut self, load: Millicores) -> Result<(), Error> {
        self.lab.metrics.set_load(load);
        self.console
            .echo(&format!("scalecheck lab load {load}"), &load_set(load))
    }

    async fn the_scale_object(&mut self) -> Result<(), Error> {
        let console = &mut self.console;
        console.chapter("The Scale object")?;
        console.tell("A CRD opens /scale with three paths.")?;
        let paths = "kubectl get crd shards.ok.example.com -o jsonpath={.spec.versions[0].subresources.scale}";
        let expected = r#"{"labelSelectorPath":".status.selector","specReplicasPath":".spec.replicas","statusReplicasPath":".status.replicas"}"#;
        console.run(command(paths).shows(expected)).await?;
        console.tell(
            "The API server copies those three fields into a Scale: the desired count, the current
             count and the selector. It is all that kubectl scale and the HPA ever see.",
        )?;
        let scale = command("kubectl get shards.ok.example.com/ok --subresource=scale -o yaml");
        console
            .run(
                scale
                    .shows("kind: Scale")
                    .shows("spec: replicas: 2 status: replicas: 2 selector:"),
            )
            .await
    }

    async fn with_no_controller(&mut self) -> Result<(), Error> {
        self.console.chapter("Desired 5, current 0")?;
        self.console
            .tell("Scaling only writes a number. With no controller, nothing follows it.")?;
        self.switch_controller(Switch::Off).await?;
        let console = &mut self.console;
        console
            .run(
                command("kubectl create -f -")
                    .reading(MANUAL_SHARD)
                    .shows("created"),
            )
            .await?;
        console
            .run(command("kubectl scale shards.ok.example.com/manual --replicas=5").shows("scaled"))
            .await?;
        console
            .run(counts_of("shards.ok.example.com/manual").shows("CURRENT 5 0"))
            .await
    }

    async fn writing_status(&mut self) -> Result<(), Error> {
        let console = &mut self.console;
        console.chapter("Status has a door of its own")?;
        let patch = r#"kubectl patch shards.ok.example.com/manual --type=merge -p {"status":{"replicas":5}}"#;
        console.tell("Play the controller. A plain patch of status is ignored.")?;
        console
            .run(command(patch).shows("patched (no change)"))
            .await?;
        console.tell("Through /status it works.")?;
        console
            .run(command(patch).word("--subresource=status").shows("patched"))
            .await?;
        console
            .run(counts_of("shards.ok.example.com/manual").shows("CURRENT 5 5"))
            .await
    }

    async fn without_the_status_subresource(&mut self) -> Result<(), Error> {
        let console = &mut self.console;
        console.chapter("No status: {}, no /status")?;
        console.tell("Take `status: {}` out of the CRD, and /status answers 404, as if the object were missing.")?;
        console
            .run(patch_crd("ok", "remove", "status", None))
            .await?;
        let read =
            "kubectl get --raw /apis/ok.example.com/v1/namespaces/default/shards/manual/status";
        console
            .run(command(read).soon().exits(1).shows("(NotFound):"))
            .await?;
        console
            .run(counts_of("shards.ok.example.com/manual").shows("CURRENT 5 5"))
            .await?;
        console.tell("Put things back.")?;
        console
            .run(patch_crd("ok", "add", "status", Some("{}")))
            .await?;
        console
            .run(command("kubectl delete shards.ok.example.com/manual").shows("deleted"))
            .await?;
        self.switch_controller(Switch::On).await
    }

    async fn scaled_and_nothing_changed(&mut self) -> Result<(), Error> {
        let console = &mut self.console;
        console.chapter("\"scaled\", and nothing changed")?;
        console.tell("This CRD says .spec.replica, without the s. The API server drops the write, and says nothing.")?;
        console
            .run(
                command("kubectl scale shards.broken.example.com/broken --replicas=5")
                    .shows("scaled"),
            )
            .await?;
        let spec = command("kubectl get shards.broken.example.com/broken -o jsonpath={.spec}");
        console.run(spec.shows(r#"{"replicas":2}"#)).await?;
        console.tell("Only a read of /scale gives it away.")?;
        let read = command("kubectl get shards.broken.example.com/broken --subresource=scale");
        console
            .run(
                read.exits(1)
                    .shows(r#"the spec replicas field ".spec.replica" does not exist"#),
            )
            .await
    }

    async fn an_hpa_that_looks_normal(&mut self) -> Result<(), Error> {
        let console = &mut self.console;
        console.chapter("An HPA that looks normal")?;
        console.tell(
            "This CRD has no labelSelectorPath. Its HPA knows the count, and looks like any HPA
             that is waiting for its first metrics.",
        )?;
        console
            .run(
                command("kubectl get hpa nosel")
                    .soon()
                    .shows("<unknown>/80% 1 10 2"),
            )
            .await?;
        console.tell(
            "It will wait for ever. It can read /scale, and cannot tell which pods to measure.",
        )?;
        let conditions = conditions_of("nosel").shows("AbleToScale=True SucceededGetScale");
        console
            .run(conditions.shows("ScalingActive=False InvalidSelector"))
            .await
    }

    async fn the_table(&mut self) -> Result<(), Error> {
        let console = &mut self.console;
        console.chapter("ok, nosel and broken")?;
        console.tell("scalecheck asks the cluster about every type that scales.")?;
        let scan = command("scalecheck scan")
            .exits(1)
            .shows("shards.ok.example.com v1 ok");
        let scan = scan.shows("shards.nosel.example.com v1 nosel");
        console
            .run(scan.shows("shards.broken.example.com v1 broken"))
            .await?;
        console
            .run(
                command("scalecheck scan -o json")
                    .saved_to("before.json")
                    .exits(1),
            )
            .await
    }

    async fn the_fixes(&mut self) -> Result<(), Error> {
        let console = &mut self.console;
        console.chapter("The fixes")?;
        console.tell("Each is one line of a CRD. No object changes.")?;
        console
            .run(patch_crd(
                "broken",
                "replace",
                "scale/specReplicasPath",
                Some(r#"".spec.replicas""#),
            ))
            .await?;
        console
            .run(patch_crd(
                "nosel",
                "add",
                "scale/labelSelectorPath",
                Some(r#"".status.selector""#),
            ))
            .await?;
        for hpa in ["broken", "nosel"] {
            console
                .run(
                    conditions_of(hpa)
                        .soon()
                        .shows("ScalingActive=True ValidMetricFound"),
                )
                .await?;
        }
        Ok(())
    }

    async fn before_and_after(&mut self) -> Result<(), Error> {
        let console = &mut self.console;
        console.chapter("Before and after")?;
        console
            .run(
                command("scalecheck scan -o json")
                    .saved_to("after.json")
                    .soon(),
            )
            .await?;
        let diff = command("scalecheck diff before.json after.json");
        let diff = diff.shows("shards.broken.example.com v1 broken ok");
        console
            .run(diff.shows("shards.nosel.example.com v1 nosel ok"))
            .await
    }

    async fn under_load(&mut self) -> Result<(), Error> {
        self.console.chapter("Up under load, and down again")?;
        self.console
            .tell("Each pod asks for 100m of CPU, and the HPAs aim at 80% of that.")?;
        for (load, replicas) in [(load_for(6), 6), (STEADY_LOAD, 2)] {
            self.set_load(load)?;
            let mut hpas = command("kubectl get hpa").soon();
            for name in ["broken", "nosel", "ok"] {
                hpas = hpas.shows(&format!("Shard/{name} cpu: 80%/80% 1 10 {replicas}"));
            }
            self.console.run(hpas).await?;
        }
        let console = &mut self.console;
        console.tell("The HPA that could not scale says why it did.")?;
        let events = command(
            "kubectl get events --field-selector=involvedObject.name=nosel,reason=SuccessfulRescale
             -o custom-columns=MESSAGE:.message",
        );
        console
            .run(events.soon().shows("above target").shows("below target"))
            .await?;
        console
            .run(
                conditions_of("nosel")
                    .soon()
                    .shows("ScalingActive=True ValidMetricFound"),
            )
            .await?;
        console.tell("That is the tour. `scalecheck lab up` gives you the same cluster to type in.")
    }
}
