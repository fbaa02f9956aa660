//! A specimen's KL over a range of doses, against random directions of the same size.

use crate::figure::{Area, Axis, Chart, Figure, Grid, Palette, Table, polyline};
use leptos::prelude::*;
use routescope_shared::format::significant;
use routescope_shared::row;
use routescope_shared::specimens::{Response, Specimen};

/// The pointer's columns: one for each quarter of the specimen's dose, from −2 to 2 times it.
const COLUMNS: usize = 17;

/// The KL of one response's random directions.
struct Spread {
    low: f64,
    mean: f64,
    high: f64,
}

fn spread(response: &Response) -> Spread {
    let all = || response.controls.iter().map(|control| f64::from(control.kl));
    Spread {
        low: all().fold(f64::MAX, f64::min),
        mean: all().sum::<f64>() / response.controls.len() as f64,
        high: all().fold(0.0, f64::max),
    }
}

pub fn chart(specimen: Specimen, responses: Vec<Response>) -> impl IntoView {
    let verdict = responses
        .iter()
        .find(|response| response.factor == 1.0)
        .filter(|response| spread(response).mean > 0.0)
        .map(|response| {
            let times = significant(f64::from(response.own.kl) / spread(response).mean, 2);
            format!(
                "At its own dose, marked, its KL is {times} times the mean of {} random directions.",
                response.controls.len()
            )
        });
    let (responses, grid) = (StoredValue::new(responses), Grid::new(|| [COLUMNS, 1], |_| {}));
    let tip = move || {
        let factor = (grid.active.get()?[0] as f32 - 8.0) / 4.0;
        let response = responses.read_value().iter().find(|response| response.factor == factor)?.clone();
        let [kl, low, high] = [response.own.kl.into(), spread(&response).low, spread(&response).high]
            .map(|value| significant(value, 3));
        Some(format!(
            "{}\nKL {kl}, agreement {:.2}\nRandom: KL {low} to {high}",
            specimen.scaled(factor),
            response.own.agreement
        ))
    };
    let table = move || {
        let row = |response: &Response| {
            let Spread { low, mean, high } = spread(response);
            row![
                specimen.scaled(response.factor).to_string(),
                f64::from(response.own.kl),
                f64::from(response.own.agreement),
                low,
                mean,
                high
            ]
        };
        Table::new(
            ["Specimen", "KL", "Agreement", "Random KL, low", "Random KL, mean", "Random KL, high"],
            responses.read_value().iter().map(row),
        )
    };
    view! {
        <Chart
            name="response"
            title="Dose and response"
            draw=move |width, palette| draw(&responses.read_value(), width, palette)
            table
            grid
            tip=Signal::derive(tip)
        >
            {verdict}
            " The band is their range. A direction has no sign, so it is the same on both sides."
        </Chart>
    }
}

fn draw(responses: &[Response], width: f64, palette: &Palette) -> Figure {
    let plot = Area::new(48.0, 28.0, width - 56.0, 280.0);
    let mut figure = Figure::new(width, plot.bottom() + 42.0, plot);
    // The outer edges of the pointer's columns, less the room that `spanning` adds.
    let across = Axis::spanning([-2.125 / 1.04, 2.125 / 1.04].into_iter(), false);
    let up = Axis::spanning(
        responses.iter().flat_map(|response| [response.own.kl.into(), spread(response).high]),
        false,
    );
    let place = |factor: f32, kl: f64| {
        [plot.x + across.share(factor.into()) * plot.width, plot.bottom() - up.share(kl) * plot.height]
    };
    let line = |value: &dyn Fn(&Response) -> f64| {
        let mut points: Vec<[f64; 2]> =
            responses.iter().map(|response| place(response.factor, value(response))).collect();
        points.insert(responses.partition_point(|response| response.factor < 0.0), place(0.0, 0.0));
        points
    };
    figure.left_axis(palette, up, "KL (nats)");
    figure.bottom_axis(palette, across, "Times the specimen's dose");
    let outline = line(&|response| spread(response).low)
        .into_iter()
        .chain(line(&|response| spread(response).high).into_iter().rev());
    figure.path(palette.muted.towards(palette.surface, 0.78), None, polyline(outline));
    figure.stroke(palette.muted, 1.4, line(&|response| spread(response).mean));
    figure.stroke(palette.hue(0), 2.2, line(&|response| response.own.kl.into()));
    let dots = responses.iter().map(|response| {
        (place(response.factor, response.own.kl.into()), if response.factor == 1.0 { 6.0 } else { 3.0 })
    });
    figure.discs(palette.hue(0), dots.map(|([x, y], radius)| [x, y, radius]));
    figure.legend(
        palette,
        [plot.x, 12.0],
        [("This specimen", palette.hue(0)), ("Random directions", palette.muted)].into_iter(),
    );
    figure
}
