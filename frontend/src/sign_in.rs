//! Signing in to a shared server, by a link or by typing its token.

use crate::api::{self, Failure};
use crate::lab::Lab;
use crate::ui::Notice;
use leptos::prelude::*;
use leptos::task::spawn_local;
use wasm_bindgen::JsValue;

const FRAGMENT: &str = "#token=";

/// Uses a token in the address, and takes it out, so that the address can be shown and passed on.
pub async fn by_link() -> Result<(), Failure> {
    let location = window().location();
    let Some(token) = location.hash().unwrap_or_default().strip_prefix(FRAGMENT).map(String::from) else {
        return Ok(());
    };
    let address = location.pathname().unwrap_or_default() + &location.search().unwrap_or_default();
    _ = window().history().map(|history| history.replace_state_with_url(&JsValue::NULL, "", Some(&address)));
    api::sign_in(&token).await
}

#[component]
pub fn SignIn() -> impl IntoView {
    let (lab, typed) = (Lab::get(), RwSignal::new(String::new()));
    let submit = move |event: web_sys::SubmitEvent| {
        event.prevent_default();
        let typed = typed.get();
        spawn_local(async move {
            // A whole link will do too.
            lab.complaint
                .set(api::sign_in(typed.rsplit(FRAGMENT).next().unwrap_or_default().trim()).await.err());
            lab.refresh().await;
        });
    };
    view! {
        <div class="document" id="sign-in">
            <Notice title="Sign in to this lab">
                <p>"Open the link that whoever runs the server gave you, or paste it here."</p>
                <form class="toolbar" on:submit=submit>
                    <input
                        type="password"
                        class="grow"
                        aria-label="Link or token"
                        required
                        autofocus
                        bind:value=typed
                    />
                    <button class="primary" type="submit">
                        "Sign in"
                    </button>
                </form>
                <div class="refusal" role="alert">
                    {move || lab.complaint.get().map(|failure| failure.to_string())}
                </div>
            </Notice>
        </div>
    }
}
