//! Watch events, relists and the responses to writes, in every order.

use std::collections::BTreeMap;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::Index;
use serde_json::{Value, json};

use super::rig::{Gate, NOTHING, Rig, settle, until};
use super::script::{bookmark, expired, pod, reset, with};
use crate::{Key, Terms};

fn unlabelled(object: Value) -> Value {
    with(object, "labels", json!({}))
}

#[tokio::test(start_paused = true)]
async fn a_response_is_read_back_without_waiting_for_the_watch() {
    let rig = Rig::listed(5, &[pod("a", 5, "old")]).await;
    assert!(rig.respond(rig.ticket(), pod("a", 6, "edited")).await);
    assert_eq!(rig.held(), "a=edited!@6");
    assert_eq!(rig.told(), ["a=edited!"], "the response may be the first to carry a user's edit");

    rig.put(pod("a", 6, "edited")).await;
    assert_eq!(rig.told(), NOTHING);
    assert_eq!(rig.calls(), ["edited"]);
    assert_eq!(rig.requests(), NOTHING);
}

#[tokio::test(start_paused = true)]
async fn a_late_response_does_not_replace_a_later_event() {
    let rig = Rig::listed(5, &[pod("a", 5, "x")]).await;
    let ticket = rig.ticket();
    rig.put(pod("a", 7, "z")).await;
    assert!(rig.respond(ticket, pod("a", 6, "y")).await);
    assert_eq!(rig.held(), "a=z!@7");
    assert_eq!(rig.told(), ["a=z!"]);
}

#[tokio::test(start_paused = true)]
async fn a_late_response_does_not_replace_a_later_response() {
    let rig = Rig::listed(5, &[pod("a", 5, "x")]).await;
    assert!(rig.respond(rig.ticket(), pod("a", 7, "z")).await);
    assert!(rig.respond(rig.ticket(), pod("a", 6, "y")).await);
    assert_eq!(rig.held(), "a=z!@7");
}

#[tokio::test(start_paused = true)]
async fn no_reader_sees_version_9_after_10_was_written_back() {
    let rig = Rig::listed(8, &[pod("a", 8, "eight")]).await;
    assert!(rig.respond(rig.ticket(), pod("a", 10, "ten")).await);
    rig.put(pod("a", 9, "nine")).await;
    assert_eq!(rig.held(), "a=ten!@10");

    rig.put(pod("a", 10, "ten")).await;
    rig.put(pod("a", 11, "eleven")).await;
    assert_eq!(rig.told(), ["a=ten!", "a=eleven!"]);
}

#[tokio::test(start_paused = true)]
async fn a_response_that_overtakes_an_event_in_its_transform_stays() {
    let rig = Rig::listed(8, &[pod("a", 8, "eight")]).await;
    let slow = rig.gate.0.write().await;
    rig.put(pod("a", 9, "nine")).await;
    assert!(rig.respond(rig.ticket(), pod("a", 10, "ten")).await);
    drop(slow);
    settle().await;
    assert_eq!(rig.calls(), ["nine", "ten"]);
    assert_eq!(rig.held(), "a=ten!@10");
}

#[tokio::test(start_paused = true)]
async fn a_response_does_not_move_the_watch_past_other_objects() {
    let rig = Rig::listed(5, &[pod("a", 5, "x")]).await;
    rig.server_has(10, &[]);
    assert!(rig.respond(rig.ticket(), pod("a", 10, "y")).await);
    rig.send(reset()).await;
    rig.until_current().await;
    assert_eq!(rig.requests(), ["probe", "watch 5"]);
    rig.put(pod("b", 7, "x")).await;
    assert_eq!(rig.held(), "a=y!@10 b=x!@7");
}

#[tokio::test(start_paused = true)]
async fn a_response_after_the_delete_leaves_the_object_gone_and_its_name_free() {
    let rig = Rig::listed(5, &[pod("a", 5, "x")]).await;
    let ticket = rig.ticket();
    rig.delete(pod("a", 7, "y")).await;
    assert!(rig.respond(ticket, pod("a", 6, "y")).await);
    assert_eq!(rig.held(), "");

    rig.put(with(pod("a", 8, "new"), "uid", json!("second"))).await;
    assert_eq!(rig.told(), ["a gone", "a=new!"]);
    assert_eq!(rig.get("a").uid(), "second");
}

#[tokio::test(start_paused = true)]
async fn the_delete_of_a_predecessor_spares_an_object_that_was_read_live() {
    let rig = Rig::listed(5, &[pod("a", 5, "x")]).await;
    assert!(rig.respond(rig.ticket(), with(pod("a", 7, "new"), "uid", json!("second"))).await);
    rig.delete(pod("a", 6, "x")).await;
    assert_eq!(rig.held(), "a=new!@7");
}

#[tokio::test(start_paused = true)]
async fn an_object_deleted_while_its_transform_runs_is_absent_after_the_relist() {
    let rig = Rig::listed(5, &[]).await;
    let slow = rig.gate.0.write().await;
    rig.put(pod("a", 6, "x")).await;
    assert_eq!(rig.calls(), ["x"]);
    // The watch expires before it has told of the delete.
    let before = rig.ticket();
    rig.server_has(7, &[]);
    rig.send(expired()).await;
    drop(slow);
    until(|| rig.ticket() != before).await;
    assert_eq!(rig.held(), "");
    assert_eq!(rig.told(), ["a=x!", "a gone"]);
}

#[tokio::test(start_paused = true)]
async fn a_delete_does_not_overtake_the_transform_of_an_earlier_event() {
    let rig = Rig::listed(5, &[pod("a", 5, "x")]).await;
    let slow = rig.gate.0.write().await;
    rig.put(pod("a", 6, "y")).await;
    rig.delete(pod("a", 7, "y")).await;
    drop(slow);
    settle().await;
    assert_eq!(rig.told(), ["a=y!", "a gone"]);
}

#[tokio::test(start_paused = true)]
async fn an_object_deleted_while_its_response_is_transformed_stays_gone() {
    for by_relist in [false, true] {
        let rig = Rig::listed(5, &[pod("a", 5, "x")]).await;
        let (gate, response) = (Gate::default(), pod("a", 6, "y").to_string());
        let slow = gate.0.write().await;
        let delete = async {
            until(|| rig.calls() == ["y"]).await;
            match by_relist {
                true => rig.relist(7, &[]).await,
                false => rig.delete(pod("a", 7, "y")).await,
            }
            drop(slow);
        };
        let write_back = rig.store.write_back(rig.ticket(), response.as_bytes(), &gate);
        assert_eq!(tokio::join!(write_back, delete).0.unwrap().1, !by_relist);
        assert_eq!(rig.told(), ["a gone"]);
    }
}

#[tokio::test(start_paused = true)]
async fn an_object_that_left_the_selector_is_not_brought_back_by_older_news() {
    let rig = Rig::listed(5, &[pod("a", 5, "x")]).await;
    let response = unlabelled(pod("a", 9, "z")).to_string();
    let taken = rig.store.write_back(rig.ticket(), response.as_bytes(), &rig.gate).await;
    assert!(matches!(taken, Ok((None, true))));
    assert_eq!(rig.told(), ["a gone"]);

    rig.put(pod("a", 6, "y")).await;
    assert!(rig.respond(rig.ticket(), pod("a", 7, "y")).await);
    rig.put(pod("a", 7, "y")).await;
    rig.delete(pod("a", 8, "y")).await;
    assert_eq!(rig.told(), NOTHING);

    rig.put(pod("a", 10, "back")).await;
    assert_eq!(rig.held(), "a=back!@10");
}

#[tokio::test(start_paused = true)]
async fn a_delete_during_a_gap_in_the_watch_is_told() {
    let rig = Rig::listed(5, &[pod("a", 3, "x"), pod("b", 4, "x"), pod("c", 5, "x")]).await;
    rig.relist(9, &[pod("b", 4, "x"), pod("c", 8, "y"), pod("d", 9, "x")]).await;
    assert_eq!(rig.told(), ["a gone", "c=y!", "d=x!"]);

    rig.relist(12, &[]).await;
    assert_eq!(rig.told(), ["b gone", "c gone", "d gone"]);
    assert!(rig.store.read().find(&Terms::Name, "b", None).is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_change_of_label_owner_or_uid_is_told_although_plugins_see_the_same() {
    let rig = Rig::listed(5, &[pod("a", 5, "x")]).await;
    let changes = [
        ("labels", json!({"app": "web", "of": "p"}), Terms::Label("of".into())),
        ("ownerReferences", json!([{"uid": "p"}]), Terms::Owners),
        ("uid", json!("p"), Terms::Uid),
    ];
    for ((field, value, terms), version) in changes.into_iter().zip([6, 8, 10]) {
        rig.put(with(pod("a", version, "x"), field, value)).await;
        assert_eq!(rig.store.read().find(&terms, "p", None).len(), 1, "{field}");
        rig.relist(version + 1, &[pod("a", version + 1, "x")]).await;
        assert_eq!(rig.store.read().find(&terms, "p", None).len(), 0, "{field}");
        assert_eq!(rig.told(), ["a=x!", "a=x!"], "{field}");
    }
    assert_eq!(rig.calls(), NOTHING);
}

#[tokio::test(start_paused = true)]
async fn a_restored_etcd_wins_over_a_response_from_before() {
    let rig = Rig::listed(100, &[pod("a", 100, "lost"), pod("b", 90, "lost")]).await;
    let ticket = rig.ticket();
    assert!(rig.respond(ticket, unlabelled(pod("c", 101, "lost"))).await);
    rig.server_has(50, &[pod("a", 40, "restored")]);
    rig.send(reset()).await;
    rig.until_current().await;
    assert_eq!(rig.requests(), ["probe", "discover", "list", "watch 50"]);

    assert!(!rig.respond(ticket, pod("a", 102, "lost")).await);
    assert_eq!(rig.held(), "a=restored!@40");
    rig.put(pod("c", 51, "x")).await;
    assert!(rig.respond(rig.ticket(), pod("a", 52, "y")).await);
    assert_eq!(rig.held(), "a=y!@52 c=x!@51");
}

#[tokio::test(start_paused = true)]
async fn a_restore_that_loses_only_our_write_is_noticed() {
    let rig = Rig::listed(5, &[pod("a", 5, "x")]).await;
    assert!(rig.respond(rig.ticket(), pod("a", 6, "lost")).await);
    rig.send(reset()).await;
    rig.until_current().await;
    assert_eq!(rig.held(), "a=x!@5");
}

#[tokio::test(start_paused = true)]
async fn a_response_during_a_relist_is_not_vouched_for() {
    let rig = Rig::listed(5, &[pod("a", 5, "x")]).await;
    let slow = rig.gate.0.write().await;
    rig.send(expired()).await;
    until(|| rig.requests().contains(&"list".into())).await;
    assert!(!rig.respond(rig.ticket(), pod("a", 6, "y")).await);
    drop(slow);
    rig.until_current().await;
    assert_eq!(rig.told(), NOTHING, "the list would have set it back");
}

#[tokio::test(start_paused = true)]
async fn versions_that_are_not_decimal_follow_the_watch_alone() {
    let rig = Rig::listed("m", &[pod("a", "m", "x")]).await;
    assert!(!rig.respond(rig.ticket(), pod("a", "z", "y")).await);
    assert!(!rig.respond(rig.ticket(), pod("a", 7, "y")).await);
    assert_eq!(rig.held(), "a=x!@m");

    rig.put(pod("a", "b", "z")).await;
    assert_eq!(rig.held(), "a=z!@b");
    rig.send(reset()).await;
    rig.until_current().await;
    assert_eq!(rig.requests(), ["probe", "watch b"]);
    rig.delete(pod("a", "a", "z")).await;
    assert_eq!(rig.held(), "");
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Change {
    Write,
    Unlabel,
    Delete,
}

/// Plays a history to a store: the watch in order, and between its events any responses at all.
async fn replay(history: &[(&str, Change)], responses: &[Vec<Index>]) {
    let object = |at: usize| match history[at] {
        (name, Change::Unlabel) => unlabelled(pod(name, at + 1, &at.to_string())),
        (name, _) => pod(name, at + 1, &at.to_string()),
    };
    let rig = Rig::listed(0, &[]).await;
    // For each name, the latest change that the store has been given. It must hold just that.
    let mut latest = BTreeMap::new();
    let mut check = |at: usize| {
        latest.entry(history[at].0).and_modify(|seen| *seen = at.max(*seen)).or_insert(at);
        for (name, &at) in &latest {
            let held = rig.store.read().version(&Key::new("ns", name)).map(ToString::to_string);
            assert_eq!(held, (history[at].1 == Change::Write).then(|| (at + 1).to_string()));
        }
    };
    for (at, (name, change)) in history.iter().enumerate() {
        let before = history[..at].iter().rfind(|(other, _)| other == name);
        match (change, before) {
            (Change::Write, _) => rig.put(object(at)).await,
            (_, Some((_, Change::Write))) => rig.delete(object(at)).await,
            _ => rig.send(bookmark(at + 1)).await,
        }
        check(at);
        for response in responses[at].iter().map(|index| index.index(history.len())) {
            if history[response].1 != Change::Delete {
                assert!(rig.respond(rig.ticket(), object(response)).await);
                check(response);
            }
        }
    }
}

proptest! {
    #[test]
    fn a_store_holds_the_latest_that_it_was_given_in_any_order(
        history in vec((
            prop_oneof![Just("a"), Just("b")],
            prop_oneof![3 => Just(Change::Write), 1 => Just(Change::Unlabel), 1 => Just(Change::Delete)],
        ), 1..12),
        responses in vec(vec(any::<Index>(), 0..3), 12),
    ) {
        let mut runtime = tokio::runtime::Builder::new_current_thread();
        runtime.enable_time().start_paused(true).build()?.block_on(replay(&history, &responses));
    }
}
