//! Writes a value through each of the three paths, and sees whether `/scale` gives it back.

use serde_json::Value;

use super::sample;
use super::test_object::{Opinion, TestObject, at};
use crate::analysis::model::{Failure, FieldPath, PathOutcome, PerPath, Refusal, Step, Steps};
use crate::sandbox::Error;

/// The label of the pods that the HPA step makes.
pub(super) const LABEL: (&str, &str) = ("app", "proof");

/// Counts that the server accepts, for an HPA to move between. They are equal where the schema
/// allows only one above zero.
#[derive(Clone, Copy, Debug)]
pub(super) struct Range {
    pub(super) low: i64,
    pub(super) high: i64,
}

pub(super) struct RoundTrip {
    pub(super) outcomes: PerPath<PathOutcome>,
    /// The object is left at its low end.
    pub(super) range: Opinion<Range>,
    pub(super) failures: Vec<(Step, Failure)>,
}

pub(super) struct Paths<'a> {
    pub(super) spec: &'a FieldPath,
    pub(super) status: &'a FieldPath,
    pub(super) selector: Option<&'a FieldPath>,
}

impl RoundTrip {
    /// For a type of which no object can be created.
    pub(super) fn impossible(refusal: &Refusal) -> Self {
        Self {
            outcomes: PerPath::from_fn(|_| PathOutcome::Refused(refusal.clone())),
            range: Err(Refusal("there is no object".to_owned())),
            failures: Vec::new(),
        }
    }
}

impl Paths<'_> {
    pub(super) fn are_named_in(&self, text: &str) -> bool {
        let mut all = [self.spec, self.status].into_iter().chain(self.selector);
        all.any(|path| text.contains(path.as_str()))
    }
}

pub(super) async fn run(
    test_object: &TestObject,
    paths: &Paths<'_>,
    steps: &mut Steps,
) -> Result<RoundTrip, Error> {
    let mut first = at(&test_object.read().await?, paths.spec).as_i64();
    let unread = test_object.read_scale().await?.err();
    let counts = counts_near(first, test_object.schema_at(paths.spec));
    let mut failures = Vec::new();
    // Only the user's own sample can be to blame for having no count.
    let is_unset = first.is_none() && test_object.sample.is_some();
    match &unread {
        Some(Refusal(reason)) if first.is_none() && !is_unset => steps.not_run(
            Step::ReadScale,
            format!("the object that was made has no count: {reason}"),
        ),
        Some(Refusal(reason)) => steps.failed(Step::ReadScale, format!("GET /scale: {reason}")),
        None => steps.passed(Step::ReadScale, "GET /scale: 200 OK"),
    }
    // A type that is either on or off has no second count above zero, so it starts from off.
    if counts.iter().eq(&first) && test_object.scale(0).await?.is_ok() {
        first = Some(0);
    }
    let spec = desired_count(test_object, paths.spec, first, &counts, steps).await?;
    // /scale cannot be read at all while the desired count is missing.
    let through_scale = matches!(spec, PathOutcome::CameBack);

    if let Some(Refusal(reason)) = unread.as_ref().filter(|_| !through_scale) {
        steps.overrule(Step::ReadScale, format!("GET /scale: {reason}"));
    }
    if through_scale && is_unset && unread.is_some() {
        failures.push((Step::ReadScale, Failure::CountUnset(paths.spec.clone())));
    }
    if through_scale {
        failures.extend(other_way(test_object, paths.spec, first, &counts, steps).await?);
    }

    let object = test_object.read().await?;
    let (desired, current) = (at(&object, paths.spec), at(&object, paths.status));
    let count = counts_near(None, test_object.schema_at(paths.status));
    let count = (desired.as_i64().filter(|&desired| desired > 0).into_iter())
        .chain(count)
        .find(|count| *current != *count)
        .unwrap_or(1);
    let report = Report {
        test_object,
        through_scale,
    };
    let status = report
        .write(Step::WriteStatus, paths.status, count.into(), steps)
        .await?;
    let selector = match paths.selector {
        Some(path) => {
            let selector = format!("{}={}", LABEL.0, LABEL.1).into();
            report
                .write(Step::WriteSelector, path, selector, steps)
                .await?
        }
        None => {
            steps.failed(
                Step::WriteSelector,
                "there is no labelSelectorPath to write at",
            );
            PathOutcome::Lost
        }
    };

    let range = if through_scale {
        zero(test_object, paths.spec, steps).await?;
        range(test_object, &counts).await?
    } else {
        steps.not_run(Step::ScaleToZero, "/scale gives no count");
        Ok(Range { low: 1, high: 2 })
    };
    Ok(RoundTrip {
        outcomes: PerPath {
            spec,
            status,
            selector,
        },
        range,
        failures,
    })
}

/// The counts worth trying, in rising order. Never 0, which a pruned write also reads back as.
fn counts_near(current: Option<i64>, schema: &Value) -> Vec<i64> {
    let near = current
        .into_iter()
        .flat_map(|current| (-1..=2).map(move |by| current.saturating_add(by)));
    let mut counts: Vec<i64> = near
        .filter(|&count| count > 0 && sample::allows(schema, count as f64))
        .chain(sample::positive_integers(schema))
        .collect();
    counts.sort_unstable();
    counts.dedup();
    counts
}

async fn desired_count(
    test_object: &TestObject,
    path: &FieldPath,
    first: Option<i64>,
    counts: &[i64],
    steps: &mut Steps,
) -> Result<PathOutcome, Error> {
    // A rule may refuse one count and take another, so a refusal stands only if all are refused.
    let above = counts.iter().filter(|&&count| Some(count) > first);
    let below = counts.iter().rev().filter(|&&count| Some(count) < first);
    let mut refused = None;
    for &count in above.chain(below) {
        if let Err(refusal) = test_object.scale(count).await? {
            refused.get_or_insert((count, refusal));
            continue;
        }
        steps.passed(Step::WriteScale, format!("PATCH /scale to {count}: 200 OK"));
        let object = test_object.read().await?;
        let scale = test_object.read_scale().await?;
        let came_back =
            *at(&object, path) == count && scale.as_ref().is_ok_and(|scale| scale.desired == count);
        let in_scale = match scale {
            Ok(scale) => format!(
                "/scale has {}",
                shown("spec.replicas", &as_sent(scale.desired))
            ),
            Err(Refusal(reason)) => format!("/scale answers {reason}"),
        };
        let in_object = shown(path.as_str(), at(&object, path));
        steps.passed_if(
            came_back,
            Step::ReadBack,
            format!("the object has {in_object}; {in_scale}"),
        );
        return Ok(if came_back {
            PathOutcome::CameBack
        } else {
            PathOutcome::Lost
        });
    }

    let refusal = match refused {
        Some((count, Refusal(reason))) => format!("PATCH /scale to {count}: {reason}"),
        None => ONE_COUNT.to_owned(),
    };
    steps.failed(Step::WriteScale, &refusal);
    steps.not_run(Step::ReadBack, "nothing was written");
    Ok(PathOutcome::Refused(Refusal(refusal)))
}

/// Scales down after a write that went up, or up after one that went down.
async fn other_way(
    test_object: &TestObject,
    path: &FieldPath,
    first: Option<i64>,
    counts: &[i64],
    steps: &mut Steps,
) -> Result<Option<(Step, Failure)>, Error> {
    let mut from = at(&test_object.read().await?, path)
        .as_i64()
        .unwrap_or_default();
    let step = if Some(from) > first {
        Step::ScaleDown
    } else {
        Step::ScaleUp
    };
    // The first write was of the lowest count, so there is none below it yet.
    if step == Step::ScaleDown
        && counts.first() == Some(&from)
        && let Some(&next) = counts.get(1)
        && test_object.scale(next).await?.is_ok()
    {
        from = next;
    }
    let mut others = Vec::from_iter(counts.iter().copied().filter(|&count| {
        if step == Step::ScaleDown {
            count < from
        } else {
            count > from
        }
    }));
    others.sort_by_key(|count| count.abs_diff(from));
    let mut refused = None;
    for to in others {
        match test_object.scale(to).await? {
            Ok(_) => {
                steps.passed(step, format!("PATCH /scale from {from} to {to}: 200 OK"));
                return Ok(None);
            }
            Err(Refusal(reason)) => refused.get_or_insert(Failure::Refused { from, to, reason }),
        };
    }
    match &refused {
        Some(failure) => steps.failed(step, failure.to_string()),
        None => steps.not_run(step, ONE_COUNT),
    }
    Ok(refused.map(|failure| (step, failure)))
}

pub(super) const ONE_COUNT: &str = "the schema allows no other count above zero";

/// Plays the controller that reports a current count and a selector.
struct Report<'a> {
    test_object: &'a TestObject,
    through_scale: bool,
}

impl Report<'_> {
    async fn write(
        &self,
        step: Step,
        path: &FieldPath,
        value: Value,
        steps: &mut Steps,
    ) -> Result<PathOutcome, Error> {
        let written_to = match self.test_object.subresource_for(path) {
            "" => "the object",
            subresource => subresource,
        };
        let wrote = format!("PATCH {written_to} with {path} = {value}");
        let object = match self.test_object.write(path, value.clone()).await? {
            Ok(_) => self.test_object.read().await?,
            Err(Refusal(reason)) => {
                let refusal = format!("{wrote}: {reason}");
                steps.failed(step, &refusal);
                return Ok(PathOutcome::Refused(Refusal(refusal)));
            }
        };
        let (found, came_back) = if self.through_scale {
            match self.test_object.read_scale().await? {
                Ok(scale) => {
                    let (field, found) = match step {
                        Step::WriteStatus => ("status.replicas", scale.current.into()),
                        _ => ("status.selector", as_sent(scale.selector)),
                    };
                    (
                        format!("/scale has {}", shown(field, &found)),
                        found == value,
                    )
                }
                Err(Refusal(reason)) => (format!("/scale answers {reason}"), false),
            }
        } else {
            let found = at(&object, path);
            (
                format!("the object has {}", shown(path.as_str(), found)),
                *found == value,
            )
        };
        steps.passed_if(came_back, step, format!("{wrote}: 200 OK; {found}"));
        Ok(if came_back {
            PathOutcome::CameBack
        } else {
            PathOutcome::Lost
        })
    }
}

async fn zero(test_object: &TestObject, path: &FieldPath, steps: &mut Steps) -> Result<(), Error> {
    if !sample::allows(test_object.schema_at(path), 0.0) {
        steps.not_run(Step::ScaleToZero, "the schema does not allow 0");
    } else if let Err(Refusal(reason)) = test_object.scale(0).await? {
        steps.not_run(
            Step::ScaleToZero,
            format!("the schema does not allow 0: {reason}"),
        );
    } else {
        // /scale leaves a zero out, so only the object can show it.
        let object = test_object.read().await?;
        let found = at(&object, path);
        let detail = format!(
            "PATCH /scale to 0: 200 OK; the object has {}",
            shown(path.as_str(), found)
        );
        steps.passed_if(*found == 0, Step::ScaleToZero, detail);
    }
    Ok(())
}

async fn range(test_object: &TestObject, counts: &[i64]) -> Result<Opinion<Range>, Error> {
    let (mut low, mut refused) = (None, None);
    for &count in counts {
        let opinion = match low {
            None => test_object.scale(count).await?,
            Some(_) => test_object.would_scale(count).await?,
        };
        match (opinion, low) {
            (Ok(_), Some(low)) => return Ok(Ok(Range { low, high: count })),
            (Ok(_), None) => low = Some(count),
            (Err(Refusal(reason)), _) => {
                refused = Some(format!("PATCH /scale to {count}: {reason}"))
            }
        }
    }
    Ok(match (low, refused) {
        (_, Some(refusal)) => Err(Refusal(refusal)),
        (Some(low), None) => Ok(Range { low, high: low }),
        (None, None) => Err(Refusal(ONE_COUNT.to_owned())),
    })
}

/// The desired count or the selector of a `Scale`, which leaves out a zero and an empty string.
fn as_sent<T: Default + PartialEq + Into<Value>>(field: T) -> Value {
    (field != T::default()).then_some(field).into()
}

fn shown(field: &str, value: &Value) -> String {
    match value {
        Value::Null => format!("no {field}"),
        value => format!("{field} = {value}"),
    }
}
