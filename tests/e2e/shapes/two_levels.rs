//! One Aggregation's parents as another's children.

use serde_json::json;

use super::example::{DEMO, Example};

#[test]
fn a_leafs_change_reaches_the_top() {
    let example = Example::start("two-levels");
    let expect = |health, message| {
        let status = json!({"health": health, "conditions": [{"message": message}]});
        example.await_status_in(&example.resource(DEMO, "Product"), "mail", status);
    };
    expect(
        "Progressing",
        "1 of 2 healthy; Feature search is Progressing: \
         0 of 1 healthy; Deployment indexer is Progressing: 0 of 1 replicas are available",
    );
    example.assert_eval_reproduces();

    let available = json!({"readyReplicas": 1, "availableReplicas": 1});
    example.resource("apps/v1", "Deployment").patch_status("indexer", &available).unwrap();
    expect("Healthy", "2 of 2 healthy");
    example.assert_eval_reproduces();
}
