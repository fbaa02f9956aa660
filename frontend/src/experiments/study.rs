//! The form of the whole study.

use super::form::corpus_picker;
use super::launch::Launch;
use leptos::prelude::*;
use routescope_shared::experiment::Study;
use routescope_shared::job::Task;

pub fn form() -> impl IntoView {
    let starter = Study::starter();
    let (discovery, discovery_field) = corpus_picker("Discover on", starter.discovery);
    let (test, test_field) = corpus_picker("Test on", starter.test);
    let (topics, topics_field) = corpus_picker("Topics", starter.topics.unwrap_or_default());
    let has_topics = RwSignal::new(true);
    let task = Memo::new(move |_| {
        Ok(Task::Study(Study {
            discovery: discovery.get(),
            test: test.get(),
            topics: has_topics.get().then(|| topics.get()),
        }))
    });
    view! {
        <Launch
            title="The whole study"
            question="Which experts prefer prose to verse, and what is behind it?"
            task
        >
            <p class="muted">
                "It selects a prose group and a digit group on one corpus, and runs every experiment on \
                 other works. Both corpora need the labels layout, religious, tradition and work."
            </p>
            {discovery_field}
            {test_field}
            <div hidden=move || !has_topics.get()>{topics_field}</div>
            <label>
                <input type="checkbox" bind:checked=has_topics />
                "Include the theology observation, on passages with a topic label"
            </label>
        </Launch>
    }
}
