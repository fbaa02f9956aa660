//! One frame: the layers as rows of experts. The current row opens up to show the traveller's fan.

use super::traveller::Traveller;
use crate::figure::{Anchor, Area, Axis, Figure, Label, text_width};
use crate::theme::{Colour, Palette};
use routescope_shared::format::shortened;
use routescope_shared::geometry::Geometry;

/// The room that an open row gets above and below it, in pixels.
const ABOVE: f64 = 84.0;
const BELOW: f64 = 52.0;
/// Beyond this many experts a row is a strip, and not a dot for each.
const MOST_DOTS: usize = 64;
const PANEL_GAP: f64 = 22.0;

/// Of the rows and the open row's room together.
pub fn stack_height(rows: usize) -> f64 {
    (384.0 / rows as f64).clamp(7.0, 40.0) * rows as f64 + ABOVE + BELOW
}

struct Stage<'a> {
    figure: Figure,
    palette: &'a Palette,
    geometry: &'a Geometry,
    position: f64,
    /// Between two closed rows.
    pitch: f64,
    /// The largest weight in any row.
    peak: f32,
}

/// `position` counts rows, and is between two while the travellers move.
pub fn draw(
    travellers: &[&Traveller],
    geometry: &Geometry,
    position: f64,
    width: f64,
    palette: &Palette,
) -> Figure {
    let plot = Area::new(46.0, 26.0, width - 54.0, stack_height(geometry.rows()));
    let peak = travellers
        .iter()
        .filter(|traveller| traveller.is_weighted)
        .flat_map(|traveller| &traveller.rows)
        .filter_map(|row| row.first())
        .fold(1e-6, |peak, top| top.1.max(peak));
    let pitch = (plot.height - ABOVE - BELOW) / geometry.rows() as f64;
    let mut stage = Stage {
        figure: Figure::new(width, plot.bottom() + 42.0, plot),
        palette,
        geometry,
        position,
        pitch,
        peak,
    };
    stage.layer_labels();
    let count = travellers.len() as f64;
    let panel_width = (plot.width - PANEL_GAP * (count - 1.0)) / count;
    for (index, traveller) in travellers.iter().enumerate() {
        stage.figure.plot =
            Area { x: plot.x + index as f64 * (panel_width + PANEL_GAP), width: panel_width, ..plot };
        stage.panel(traveller);
    }
    stage.figure
}

impl Stage<'_> {
    fn openness(&self, row: usize) -> f64 {
        (1.0 - (self.position - row as f64).abs()).max(0.0)
    }

    fn y_of(&self, row: usize) -> f64 {
        let open_above = (row as f64 - self.position).clamp(0.0, 1.0);
        self.figure.plot.y
            + (row as f64 + 0.5) * self.pitch
            + open_above * (ABOVE + BELOW)
            + self.openness(row) * ABOVE
    }

    fn x_of(&self, expert: usize) -> f64 {
        self.figure.plot.x + (expert as f64 + 0.5) / self.geometry.experts as f64 * self.figure.plot.width
    }

    fn layer_labels(&mut self) {
        let every = (14.0 / self.pitch).ceil() as usize;
        for (row, &layer) in self.geometry.routed_layers.iter().enumerate() {
            let is_open = self.openness(row) > 0.5;
            let colour = if is_open { self.palette.ink } else { self.palette.muted };
            self.figure.layer_label(
                colour,
                self.y_of(row),
                layer,
                is_open || row % every == 0,
                self.geometry,
            );
        }
        self.figure.layer_title(self.palette, self.geometry);
    }

    fn panel(&mut self, traveller: &Traveller) {
        let (plot, palette, hue) = (self.figure.plot, self.palette, self.palette.hue(traveller.hue));
        let title = shortened(&traveller.title, (plot.width / 7.2) as usize);
        self.figure.write(hue, Label::new([plot.middle()[0], 10.0], Anchor::Middle, title).bold());
        self.figure.bottom_axis(palette, Axis::of_slots(self.geometry.experts), "Expert");
        self.rows(traveller, hue);

        let source = [plot.middle()[0], plot.y + (self.position + 0.5) * self.pitch + 18.0];
        for (row, used) in traveller.rows.iter().enumerate() {
            if traveller.is_captured[row] && self.openness(row) > 0.0 {
                self.fan(
                    row,
                    &used[..used.len().min(self.geometry.top_k())],
                    traveller.is_weighted,
                    source,
                    hue,
                );
            } else if self.openness(row) > 0.5 {
                let at = [source[0], self.y_of(row)];
                self.figure
                    .write(palette.muted, Label::new(at, Anchor::Middle, "This layer was not captured"));
            }
        }
        let name = shortened(&traveller.name, 16);
        let half = text_width(&name) * 0.58;
        self.figure.stroke(palette.ink, 26.0, [[source[0] - half, source[1]], [source[0] + half, source[1]]]);
        self.figure.write(palette.surface, Label::new(source, Anchor::Middle, name).sized(14.0).bold());
    }

    /// Every expert faintly, and lit by weight in the rows that the traveller has reached.
    fn rows(&mut self, traveller: &Traveller, hue: Colour) {
        let (plot, palette, experts, rows) =
            (self.figure.plot, self.palette, self.geometry.experts, self.geometry.rows());
        let reached = self.position.round() as usize + 1;
        let captured = || (0..rows).filter(|&row| traveller.is_captured[row]);
        let ys: Vec<f64> = captured().map(|row| self.y_of(row)).collect();
        if experts <= MOST_DOTS {
            let xs: Vec<f64> = (0..experts).map(|expert| self.x_of(expert)).collect();
            self.figure.fill(
                palette.line,
                ys.iter().flat_map(|&y| xs.iter().map(move |&x| Area::new(x - 1.0, y - 1.0, 2.0, 2.0))),
            );
        } else {
            self.figure.fill(palette.line, ys.iter().map(|&y| Area::new(plot.x, y - 0.5, plot.width, 1.0)));
        }
        let largest = (self.pitch * 0.52).min((plot.width / experts.min(MOST_DOTS) as f64 * 0.62).max(3.0));
        for (used, y) in captured().filter(|&row| row < reached).map(|row| &traveller.rows[row]).zip(ys) {
            let strength =
                |weight: f32| if traveller.is_weighted { f64::from(weight / self.peak).sqrt() } else { 0.8 };
            if used.len() > MOST_DOTS {
                let mut colours = vec![palette.surface; experts];
                used.iter().for_each(|&(expert, weight)| {
                    colours[usize::from(expert)] = palette.surface.towards(hue, strength(weight))
                });
                self.figure.cells(
                    Area::new(plot.x, y - self.pitch * 0.4, plot.width, self.pitch * 0.8),
                    experts,
                    colours,
                    0.0,
                );
            } else {
                let discs: Vec<_> = used
                    .iter()
                    .map(|&(expert, weight)| {
                        [self.x_of(expert.into()), y, (largest * strength(weight)).max(1.0)]
                    })
                    .collect();
                self.figure.discs(hue, discs);
            }
        }
    }

    /// Curves from the traveller to its experts, and from them back into one residual.
    fn fan(&mut self, row: usize, chosen: &[(u16, f32)], is_weighted: bool, source: [f64; 2], hue: Colour) {
        let (plot, palette, open, y) = (self.figure.plot, self.palette, self.openness(row), self.y_of(row));
        let mut chosen = chosen.to_vec();
        chosen.sort_by_key(|&(expert, _)| expert);
        let room = (plot.width / chosen.len() as f64).min(31.0);
        let homes: Vec<f64> = chosen.iter().map(|&(expert, _)| self.x_of(expert.into())).collect();
        let xs: Vec<f64> =
            spread(&homes, room, plot).iter().zip(&homes).map(|(x, home)| home + (x - home) * open).collect();
        let (total, heaviest) =
            chosen.iter().fold((0.0, 0f32), |(total, peak), &(_, weight)| (total + weight, peak.max(weight)));
        let sink = [source[0], y + (BELOW - 2.0) * open];
        let shown = open * open * open;
        for (&(_, weight), &x) in chosen.iter().zip(&xs) {
            let width = (f64::from(weight / total) * 22.0).clamp(1.0, 9.0) * open;
            self.figure.path(palette.surface.towards(hue, 0.2 * shown), Some(width), curve([x, y], sink));
            self.figure.path(palette.surface.towards(hue, 0.6 * shown), Some(width), curve(source, [x, y]));
        }
        self.figure.discs(palette.ink, [[sink[0], sink[1], 3.0 * shown]]);
        for (&(expert, weight), &x) in chosen.iter().zip(&xs) {
            let strength = f64::from(weight / heaviest);
            let radius = room * 0.47 * (0.72 + 0.28 * strength) * open;
            self.figure.discs(palette.surface, [[x, y, radius + 1.5]]);
            self.figure.discs(hue, [[x, y, radius]]);
            if open > 0.8 && room > 15.0 {
                let size = (radius * if expert > 99 { 0.85 } else { 1.1 }).min(12.0).round();
                self.figure.write(
                    palette.surface,
                    Label::new([x, y + 0.5], Anchor::Middle, expert.to_string()).sized(size).bold(),
                );
            }
            if is_weighted && open > 0.8 && room > 26.0 {
                self.figure.write(
                    palette.ink,
                    Label::new([x, y + 23.0], Anchor::Middle, format!("{weight:.2}")).sized(11.0),
                );
            }
        }
    }
}

/// Moves ascending positions until they are `room` apart and inside the plot.
fn spread(homes: &[f64], room: f64, plot: Area) -> Vec<f64> {
    let (mut rightwards, mut leftwards) = (homes.to_vec(), homes.to_vec());
    let (mut least, mut most) = (plot.x + room / 2.0, plot.right() - room / 2.0);
    for (index, x) in rightwards.iter_mut().enumerate() {
        *x = x.max(least).min(most - room * (homes.len() - 1 - index) as f64);
        least = *x + room;
    }
    for (index, x) in leftwards.iter_mut().enumerate().rev() {
        *x = x.min(most).max(plot.x + room * (index as f64 + 0.5));
        most = *x - room;
    }
    rightwards.iter().zip(leftwards).map(|(a, b)| (a + b) / 2.0).collect()
}

fn curve([x0, y0]: [f64; 2], [x1, y1]: [f64; 2]) -> String {
    let bend = (y1 - y0) * 0.7;
    format!("M{x0:.1} {y0:.1}C{x0:.1} {:.1} {x1:.1} {:.1} {x1:.1} {y1:.1}", y0 + bend, y1 - bend)
}
