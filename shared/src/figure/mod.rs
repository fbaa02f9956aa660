//! A figure is a list of shapes. The same list is painted on the page and saved as PNG or SVG.

mod axis;
mod curves;
mod forest;
mod palette;
mod plot;
mod scale;
mod svg;

pub use axis::Axis;
pub use palette::{Colour, HUES, Palette};
pub use scale::ColourScale;

pub const FONT_FAMILY: &str = "system-ui, 'Segoe UI', 'Noto Sans', Helvetica, Arial, sans-serif";

/// In CSS pixels from the top left.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Area {
    pub x: f64,
    pub y: f64,
    pub width: f64,
    pub height: f64,
}

impl Area {
    pub fn new(x: f64, y: f64, width: f64, height: f64) -> Self {
        Self { x, y, width, height }
    }

    pub fn right(self) -> f64 {
        self.x + self.width
    }

    pub fn bottom(self) -> f64 {
        self.y + self.height
    }

    pub fn middle(self) -> [f64; 2] {
        [self.x + self.width / 2.0, self.y + self.height / 2.0]
    }

    /// One of `size` equal cells. Both are columns, then rows.
    pub fn cell(self, size: [usize; 2], [column, row]: [usize; 2]) -> Self {
        let (width, height) = (self.width / size[0] as f64, self.height / size[1] as f64);
        Self::new(self.x + column as f64 * width, self.y + row as f64 * height, width, height)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Anchor {
    Start,
    Middle,
    End,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Label {
    /// `y` is the middle of the line.
    pub at: [f64; 2],
    pub text: String,
    pub anchor: Anchor,
    pub size: f64,
    pub bold: bool,
    /// Reads from the bottom up.
    pub upright: bool,
}

impl Label {
    pub fn new(at: [f64; 2], anchor: Anchor, text: impl Into<String>) -> Self {
        Self { at, text: text.into(), anchor, size: 12.0, bold: false, upright: false }
    }

    pub fn bold(self) -> Self {
        Self { bold: true, ..self }
    }

    pub fn sized(self, size: f64) -> Self {
        Self { size, ..self }
    }

    pub fn weight(&self) -> &'static str {
        if self.bold { "600" } else { "400" }
    }
}

/// Roughly, at the usual size. Layout cannot ask the browser, since a saved file may get another font.
pub fn text_width(text: &str) -> f64 {
    text.chars().map(|letter| if letter < '\u{2e80}' { 6.8 } else { 12.0 }).sum()
}

/// Equal cells that fill an area, row by row.
#[derive(Clone, Debug, PartialEq)]
pub struct Cells {
    pub area: Area,
    pub columns: usize,
    pub colours: Vec<Colour>,
    pub gap: f64,
}

impl Cells {
    pub fn each(&self) -> impl Iterator<Item = (Area, Colour)> {
        let size = [self.columns, self.colours.len() / self.columns];
        self.colours.iter().enumerate().map(move |(index, &colour)| {
            let cell = self.area.cell(size, [index % self.columns, index / self.columns]);
            let [x, y, right, bottom] = [cell.x, cell.y, cell.right(), cell.bottom()]
                .map(|side| if self.gap > 0.0 { side.round() } else { side });
            (Area::new(x, y, right - x - self.gap, bottom - y - self.gap), colour)
        })
    }
}

/// SVG path data for straight lines through some points.
pub fn polyline(points: impl IntoIterator<Item = [f64; 2]>) -> String {
    points
        .into_iter()
        .enumerate()
        .map(|(index, [x, y])| format!("{}{x:.1} {y:.1}", if index == 0 { 'M' } else { 'L' }))
        .collect()
}

#[derive(Clone, Debug, PartialEq)]
pub enum Shape {
    Boxes(Vec<Area>),
    /// Each is x, y and the radius.
    Discs(Vec<[f64; 3]>),
    /// SVG path data: stroked at a width, or else filled.
    Path {
        data: String,
        stroke: Option<f64>,
    },
    Cells(Cells),
    Text(Label),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Figure {
    pub width: f64,
    pub height: f64,
    /// Where the data is drawn. Pointers and cursors are given as shares of it.
    pub plot: Area,
    pub shapes: Vec<(Shape, Colour)>,
}

impl Figure {
    pub fn new(width: f64, height: f64, plot: Area) -> Self {
        Self { width, height, plot, shapes: Vec::new() }
    }

    pub fn fill(&mut self, colour: Colour, boxes: impl IntoIterator<Item = Area>) {
        self.shapes.push((Shape::Boxes(boxes.into_iter().collect()), colour));
    }

    pub fn discs(&mut self, colour: Colour, discs: impl IntoIterator<Item = [f64; 3]>) {
        self.shapes.push((Shape::Discs(discs.into_iter().collect()), colour));
    }

    pub fn path(&mut self, colour: Colour, stroke: Option<f64>, data: String) {
        self.shapes.push((Shape::Path { data, stroke }, colour));
    }

    pub fn stroke(&mut self, colour: Colour, width: f64, points: impl IntoIterator<Item = [f64; 2]>) {
        self.path(colour, Some(width), polyline(points));
    }

    pub fn cells(&mut self, area: Area, columns: usize, colours: Vec<Colour>, gap: f64) {
        if let Some(&first) = colours.first() {
            self.shapes.push((Shape::Cells(Cells { area, columns, colours, gap }), first));
        }
    }

    pub fn write(&mut self, colour: Colour, label: Label) {
        self.shapes.push((Shape::Text(label), colour));
    }
}
