//! Line icons on a 20 x 20 grid.

use leptos::prelude::*;

#[derive(Clone, Copy)]
pub enum Icon {
    Logo,
    Theme,
    Search,
    Previous,
    Next,
    Close,
    Add,
    Warning,
    Play,
    Pause,
    Text,
    Columns,
    Grid,
    Sliders,
    Flask,
    Seal,
    Leaf,
    Pin,
}

impl Icon {
    pub fn view(self) -> AnyView {
        let path = match self {
            Self::Logo => "M2 10h3c4 0 4-6 8-6h1M5 10c4 0 4 6 8 6h1M5 10h5M16.5 4h.01M13 10h.01M16.5 16h.01",
            Self::Theme => "M10 3a7 7 0 1 0 0 14 7 7 0 0 0 0-14v14M10 6.5h5.5M10 10h7M10 13.5h5.5",
            Self::Search => "M9 3.5a5.5 5.5 0 1 0 0 11 5.5 5.5 0 0 0 0-11M13 13l4 4",
            Self::Previous => "M12 5l-5 5 5 5",
            Self::Next => "M8 5l5 5-5 5",
            Self::Close => "M5 5l10 10M15 5L5 15",
            Self::Add => "M10 4v12M4 10h12",
            Self::Warning => "M10 3l8 14H2zM10 8.5v3.5M10 14.5h.01",
            Self::Play => "M6.5 4.5v11l9-5.5z",
            Self::Pause => "M7 5v10M13 5v10",
            Self::Text => "M3 5h14M3 10h5M11 10h6M3 15h9",
            Self::Columns => "M3 5h5M3 10h5M3 15h3M12 5h5M12 10h5M12 15h5",
            Self::Grid => "M3 3h14v14H3zM3 7.7h14M3 12.3h14M7.7 3v14M12.3 3v14",
            Self::Sliders => "M3 6h14M3 14h14M7 3.5v5M13 11.5v5",
            Self::Flask => "M7.5 3h5M8.5 3v5L4 15.5a1 1 0 0 0 1 1.5h10a1 1 0 0 0 1-1.5L11.5 8V3M6 12.5h8",
            Self::Seal => "M10 3a7 7 0 1 0 0 14 7 7 0 0 0 0-14M7 10.2l2.2 2.2L13 8",
            Self::Pin => "M7 3h6M8 3v5l-3 4h10l-3-4V3M10 12v5.5",
            Self::Leaf => "M4 16C3 8 8 4 16.5 3.5 17 11 13 16.5 6.5 14.5M4 16l7-7",
        };
        view! {
            <svg class="icon" viewBox="0 0 20 20" aria-hidden="true">
                <path d=path />
            </svg>
        }
        .into_any()
    }
}
