use super::*;
use crate::analysis::model::Failure;

/// An object with `selected` pods that its selector matches, and `others` of its own.
fn seen(desired: i64, current: i64, selected: usize, others: usize) -> Observation {
    let pod = |index: usize| ObservedPod {
        name: format!("pod-{index}"),
        labels: Default::default(),
        is_ready: true,
        is_selected: index < selected,
        owner: Owner::Itself,
    };
    Observation {
        desired: Some(desired),
        current: Some(current),
        writers: Vec::new(),
        selector: Some("app=a".to_owned()),
        pods: (0..selected + others).map(pod).collect(),
    }
}

/// A check that has seen `rest`, and has reported all that is wrong with it.
fn from(rest: &Observation) -> FollowCheck {
    let mut check = FollowCheck::default();
    check.conclude(rest, &check.failures(rest.desired.unwrap(), rest));
    check
}

fn said(check: &FollowCheck, seen: &Observation) -> String {
    let failures = check.failures(seen.desired.unwrap(), seen);
    Vec::from_iter(failures.iter().map(Failure::to_string)).join("; ")
}

#[test]
fn several_pods_a_replica_are_sound_when_the_selector_matches_one_of_each() {
    assert_eq!(said(&FollowCheck::default(), &seen(3, 3, 3, 9)), "");
    assert_eq!(said(&from(&seen(3, 3, 3, 9)), &seen(5, 5, 5, 15)), "");
}

#[test]
fn pods_that_follow_only_part_of_the_way_are_behind() {
    let check = from(&seen(2, 2, 2, 0));
    assert_eq!(
        said(&check, &seen(4, 4, 3, 0)),
        "the current count says 4, and the selector still matches 3 pods"
    );
    assert_eq!(final_after(&check.failures(4, &seen(4, 4, 3, 0))), None);
}

#[test]
fn a_selected_helper_pod_is_reported_once_and_is_not_expected_to_multiply_or_go() {
    let first = seen(1, 1, 2, 0);
    assert_eq!(
        said(&FollowCheck::default(), &first),
        "it has 1 replica, and its selector app=a matches 2 pods"
    );
    let check = from(&first);
    assert_eq!(said(&check, &seen(3, 3, 4, 0)), "");
    assert_eq!(said(&check, &seen(0, 0, 1, 0)), "");
    assert_ne!(said(&check, &seen(3, 3, 2, 0)), "");
}

#[test]
fn a_slow_scale_down_is_not_taken_for_a_count_of_pods() {
    let check = from(&seen(4, 4, 4, 0));
    assert_eq!(
        check.failures(2, &seen(2, 3, 3, 0)),
        [Failure::CountBehind {
            wrote: 2,
            current: 3
        }]
    );
}

#[test]
fn at_zero_the_count_and_the_selector_may_be_left_out_and_an_old_count_may_not_stay() {
    let check = from(&seen(2, 2, 2, 0));
    let idle = Observation {
        current: None,
        selector: Some(String::new()),
        ..seen(0, 0, 0, 0)
    };
    assert_eq!(said(&check, &idle), "");
    assert_eq!(
        said(&check, &seen(0, 2, 0, 0)),
        "the count was scaled to 0, and the current count is still 2"
    );
}

#[test]
fn pods_are_still_expected_after_a_rest_at_zero() {
    let mut check = from(&seen(2, 2, 2, 0));
    check.conclude(&seen(0, 0, 0, 0), &[]);
    assert_eq!(
        said(&check, &seen(2, 2, 0, 0)),
        "the current count says 2, and the object still has 0 pods"
    );
}

#[test]
fn pods_without_a_selector_are_followed_through_their_owners() {
    let unselected = |count, pods| Observation {
        selector: None,
        ..seen(count, count, 0, pods)
    };
    let check = from(&unselected(2, 2));
    assert_eq!(said(&check, &unselected(4, 4)), "");
    assert_eq!(
        said(&check, &unselected(4, 2)),
        "the current count says 4, and the object still has 2 pods"
    );
}

#[test]
fn only_whole_new_replicas_have_to_be_counted_while_they_are_unready() {
    let check = from(&seen(2, 2, 6, 0));
    let rising = |current, pods| {
        let mut seen = seen(4, current, pods, 0);
        seen.pods[pods - 1].is_ready = false;
        check.leaves_out_unready(4, &seen).is_some()
    };
    assert_eq!(
        [rising(2, 7), rising(2, 9), rising(3, 9)],
        [false, true, false]
    );
}
