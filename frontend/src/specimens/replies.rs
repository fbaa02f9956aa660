//! A specimen's replies beside the unsteered control's.

use crate::ui::Select;
use crate::url::Url;
use leptos::prelude::*;
use routescope_shared::specimens::Answer;
use routescope_shared::specimens::trial::Reply;

pub fn reply(reply: &Reply) -> impl IntoView + use<> {
    let text = if reply.text.trim().is_empty() { "(nothing)" } else { reply.text.trim_end() };
    view! { <bdi class="reply">{text.to_string()}{(!reply.is_stopped).then_some("…")}</bdi> }
}

/// One category at a time, or the first few of all.
pub fn answers(all: &[Answer]) -> Option<impl IntoView + use<>> {
    const FIRST: usize = 6;
    let (url, all) = (Url::get(), StoredValue::new(Some(all.to_vec()).filter(|own| !own.is_empty())?));
    let (count, chosen) = (all.read_value().len(), url.parameter::<String>("replies"));
    let mut options = vec![
        (String::new(), format!("The first {}", FIRST.min(count))),
        ("all".into(), format!("All {count}")),
    ];
    for Answer { prompt, .. } in all.read_value().iter().filter(|own| !own.prompt.category.is_empty()) {
        let option = (format!("in-{}", prompt.category), prompt.category.clone());
        options.extend((!options.contains(&option)).then_some(option));
    }
    let rows = move || {
        let is_shown = |(index, own): &(usize, &Answer)| match chosen.get() {
            None => *index < FIRST,
            Some(chosen) => chosen.strip_prefix("in-").is_none_or(|category| category == own.prompt.category),
        };
        all.read_value().iter().enumerate().filter(is_shown).map(|(_, own)| row(own)).collect_view()
    };
    Some(view! {
        <section class="card" id="replies">
            <header>
                <h2>"Replies, beside the unsteered control"</h2>
                <Select
                    label="Show"
                    options
                    value=Signal::derive(move || chosen.get().unwrap_or_default())
                    on_change=move |own: String| url.replace(&[("replies", &own)])
                />
            </header>
            {rows}
        </section>
    })
}

fn row(Answer { prompt, steered, control }: &Answer) -> impl IntoView + use<> {
    let (class, judgement) = match (steered.fault(), steered.differs_from(control)) {
        (Some(fault), _) => ("badge hue-4", fault),
        (None, true) => ("badge hue-2", "coherent and different"),
        (None, false) => ("badge", "much like the control"),
    };
    view! {
        <div class="answer">
            <h3>{prompt.text.clone()}" "<span class=class>{judgement}</span></h3>
            <p>{reply(steered)}</p>
            <p class="control">
                <small>"Unsteered"</small>
                {reply(control)}
            </p>
        </div>
    }
}
