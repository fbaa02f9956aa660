//! `routescope serve`. Tokens and read-only servers are in `sharing.rs`, and the queue in `jobs.rs`.

mod answers;
mod guard;
mod kept;
mod limits;
mod stopping;

use routescope_shared::api::Action;
use routescope_shared::ids::ExpertId;
use routescope_shared::wire;

const WIRE_TYPE: (&str, &str) = ("Content-Type", wire::CONTENT_TYPE);

fn save_group() -> Action {
    Action::SaveGroup {
        name: "pair".into(),
        experts: ExpertId::parse_list("L0e1,L2e3").unwrap(),
        picked_on: None,
    }
}
