//! Specimens as dots: at their KL and agreement with the band drawn, or on the map.

use super::Shown;
use super::parts::legible;
use crate::figure::{Anchor, Area, Axis, Chart, Colour, Figure, Grid, Label, Palette, Table, text_width};
use crate::url::Url;
use leptos::prelude::*;
use routescope_shared::row;
use routescope_shared::specimens::{Band, Point, Specimen, Status, Tier};

/// The pointer finds the nearest dot to the cell that it is in.
const CELLS: [usize; 2] = [70, 44];
/// A zero dose has no KL, and a logarithmic axis no zero.
const LEAST_KL: f64 = 1e-3;

#[derive(Clone, Copy)]
pub enum Plane {
    Triage,
    Map,
}

/// The series of dots. Later ones are drawn over earlier ones.
#[derive(Clone, Copy, PartialEq)]
enum Series {
    Scanned,
    Control,
    WithReplies,
    Complete,
}

impl Series {
    const ALL: [Self; 4] = [Self::Scanned, Self::Control, Self::WithReplies, Self::Complete];

    fn of(status: Status) -> Self {
        match status {
            Status::Control => Self::Control,
            Status::Complete => Self::Complete,
            Status::OutsideBand | Status::Waiting(Tier::Short) => Self::Scanned,
            _ => Self::WithReplies,
        }
    }

    /// Its name, its colour, and the pixels that it adds to a dot's radius.
    fn style(self, palette: &Palette) -> (&'static str, Colour, f64) {
        match self {
            Self::Scanned => ("Quick scan", palette.hue(5), 0.0),
            Self::Control => ("Random control", palette.muted, -0.4),
            Self::WithReplies => ("With replies", palette.hue(0), 0.5),
            Self::Complete => ("Fully tested", palette.hue(4), 1.6),
        }
    }
}

#[component]
pub fn Scatter(shown: Shown, plane: Plane, points: Signal<Vec<Point>>, children: Children) -> impl IntoView {
    let (url, band) = (Url::get(), Memo::new(move |_| shown.catalog.read().settings.band));
    let kl_axis = Memo::new(move |_| {
        let all = points
            .read()
            .iter()
            .map(|own| own.at[0])
            .chain(band.get().kl)
            .map(|kl| f64::from(kl).max(LEAST_KL))
            .collect::<Vec<_>>();
        Axis::of_ratios(all.into_iter()).padded(0.02)
    });
    // As shares of the plot, from its top left.
    let share = move |[x, y]: [f32; 2], axis: Axis| match plane {
        Plane::Triage => [axis.share(f64::from(x).max(LEAST_KL)), 1.0 - agreement_axis().share(y.into())],
        Plane::Map => [x, y].map(|own| 0.02 + 0.96 * f64::from(own)),
    };
    let nearest = move |cell: [usize; 2]| -> Option<Point> {
        let axis = kl_axis.get();
        let distance = |point: &Point| {
            let [x, y] = share(point.at, axis);
            (x * CELLS[0] as f64 - cell[0] as f64 - 0.5).hypot(y * CELLS[1] as f64 - cell[1] as f64 - 0.5)
        };
        points
            .read()
            .iter()
            .min_by(|a, b| distance(a).total_cmp(&distance(b)))
            .filter(|own| distance(own) < 1.5)
            .cloned()
    };
    let open = move |specimen: Specimen| url.follow(&shown.page_of(specimen));
    let grid = Grid::new(|| CELLS, move |cell| _ = nearest(cell).map(|own| open(own.specimen)));
    let tip = move || {
        let Point { specimen, status, quirks, .. } = nearest(grid.active.get()?)?;
        Some(format!(
            "{specimen}\n{}\n{}",
            Vec::from_iter(quirks.iter().map(|own| legible(own))).join("  "),
            status.label()
        ))
    };
    let draw = move |width: f64, palette: &Palette| {
        let (mut figure, axis) = (empty_figure(plane, width), kl_axis.get());
        let plot = figure.plot;
        let place = |at| {
            let [x, y] = share(at, axis);
            [plot.x + x * plot.width, plot.y + y * plot.height]
        };
        if let Plane::Triage = plane {
            figure.left_axis(palette, agreement_axis(), "Top-1 agreement");
            figure.bottom_axis(palette, axis, "KL (nats)");
        }
        let radius = if points.read().len() > 800 { 1.9 } else { 2.6 };
        let mut legend = Vec::new();
        for series in Series::ALL {
            let (name, colour, growth) = series.style(palette);
            let dots = Vec::from_iter(
                points
                    .read()
                    .iter()
                    .filter(|point| Series::of(point.status) == series)
                    .map(|point| place(point.at)),
            );
            if !dots.is_empty() {
                legend.push((name, colour));
            }
            figure.discs(colour, dots.into_iter().map(|[x, y]| [x, y, radius + growth]));
        }
        if let Plane::Triage = plane {
            let Band { kl, agreement } = band.get();
            let corners = [[0, 0], [1, 0], [1, 1], [0, 1], [0, 0]].map(|[x, y]| place([kl[x], agreement[y]]));
            figure.stroke(palette.ink, 1.3, corners);
            figure.write(
                palette.ink,
                Label::new([corners[2][0] + 5.0, corners[2][1] - 7.0], Anchor::Start, "The band").bold(),
            );
        }
        if let Plane::Map = plane {
            name_some(&mut figure, palette, &points.read(), &place);
        }
        for (line, entries) in legend.chunks(if width < 480.0 { 2 } else { 4 }).enumerate() {
            figure.legend(palette, [0.0, 10.0 + 17.0 * line as f64], entries.iter().copied());
        }
        figure
    };
    let (name, title, columns) = match plane {
        Plane::Triage => ("triage", "KL against agreement", ["Specimen", "Status", "KL", "Agreement"]),
        Plane::Map => ("map", "A map of similar specimens", ["Specimen", "Status", "X", "Y"]),
    };
    let table = move || {
        Table::new(
            columns,
            points.get().into_iter().map(|own| {
                row![own.specimen.to_string(), own.status.label(), f64::from(own.at[0]), f64::from(own.at[1])]
            }),
        )
    };
    view! {
        <Chart name title draw table grid tip=Signal::derive(tip)>
            {children()}
        </Chart>
    }
}

/// The top quirk of the furthest tested specimens, wherever there is room.
fn name_some(figure: &mut Figure, palette: &Palette, points: &[Point], place: &dyn Fn([f32; 2]) -> [f64; 2]) {
    let mut tested = Vec::from_iter(
        points
            .iter()
            .filter(|point| matches!(Series::of(point.status), Series::WithReplies | Series::Complete)),
    );
    tested.sort_by_key(|own| std::cmp::Reverse(own.status.progress()));
    let mut taken: Vec<Area> = Vec::new();
    for (point, quirk) in tested.into_iter().filter_map(|own| Some((own, own.quirks.first()?))) {
        let ([x, y], text) = (place(point.at), legible(quirk));
        let area = Area::new(x + 5.0, y - 7.0, 0.92 * text_width(&text) + 4.0, 14.0);
        let is_clear = |other: &Area| {
            (other.y - area.y).abs() > 20.0 || other.x > area.right() + 12.0 || area.x > other.right() + 12.0
        };
        if taken.len() < (figure.width / 25.0) as usize
            && area.right() < figure.width
            && taken.iter().all(is_clear)
        {
            figure.fill(palette.surface, [area]);
            figure.write(palette.ink, Label::new([x + 7.0, y], Anchor::Start, text).sized(11.5));
            taken.push(area);
        }
    }
}

fn agreement_axis() -> Axis {
    Axis::spanning([1.0].into_iter(), false)
}

fn empty_figure(plane: Plane, width: f64) -> Figure {
    let top = if width < 480.0 { 42.0 } else { 26.0 };
    let plot = match plane {
        Plane::Triage => Area::new(48.0, top, width - 56.0, 250.0),
        Plane::Map => Area::new(0.0, top, width, 292.0),
    };
    Figure::new(width, top + 292.0, plot)
}
