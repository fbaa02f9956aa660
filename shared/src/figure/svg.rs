//! A figure as an SVG document.

use super::{Anchor, Area, Colour, FONT_FAMILY, Figure, Label, Shape};

impl Figure {
    pub fn svg(&self, background: Colour) -> String {
        let Self { width, height, .. } = self;
        let shapes: String =
            self.shapes.iter().map(|(shape, colour)| element(shape, *colour) + "\n").collect();
        format!(
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width}\" height=\"{height}\" \
             viewBox=\"0 0 {width} {height}\" font-family=\"{FONT_FAMILY}\">\n\
             <rect width=\"{width}\" height=\"{height}\" fill=\"{background}\"/>\n{shapes}</svg>\n"
        )
    }
}

fn element(shape: &Shape, colour: Colour) -> String {
    let filled = |data: &str, colour: Colour| format!("<path d=\"{data}\" fill=\"{colour}\"/>");
    match shape {
        Shape::Boxes(boxes) => filled(&boxes.iter().map(outline).collect::<String>(), colour),
        Shape::Discs(discs) => {
            let circle = |&[x, y, r]: &[f64; 3]| format!("M{:.2} {y:.2}a{r:.2} {r:.2} 0 1 1 0 .01z", x - r);
            filled(&discs.iter().map(circle).collect::<String>(), colour)
        }
        Shape::Path { data, stroke: None } => filled(data, colour),
        Shape::Path { data, stroke: Some(width) } => format!(
            "<path d=\"{data}\" fill=\"none\" stroke=\"{colour}\" stroke-width=\"{width:.2}\" \
             stroke-linecap=\"round\" stroke-linejoin=\"round\"/>"
        ),
        Shape::Cells(cells) => {
            let cells: String = cells.each().map(|(area, colour)| filled(&outline(&area), colour)).collect();
            format!("<g shape-rendering=\"crispEdges\">{cells}</g>")
        }
        Shape::Text(label) => text(label, colour),
    }
}

fn text(label: &Label, colour: Colour) -> String {
    let anchor = match label.anchor {
        Anchor::Start => "start",
        Anchor::Middle => "middle",
        Anchor::End => "end",
    };
    let (Label { at: [x, y], size, .. }, turn) = (label, if label.upright { -90 } else { 0 });
    // XML cannot hold control characters.
    let text = label.text.replace(char::is_control, "\u{fffd}");
    // Drawing programs disagree on baselines, but not on an offset.
    format!(
        "<text transform=\"translate({x:.2} {y:.2}) rotate({turn})\" y=\"{:.2}\" text-anchor=\"{anchor}\" \
         font-size=\"{size}\" font-weight=\"{}\" fill=\"{colour}\">{}</text>",
        size * 0.35,
        label.weight(),
        html_escape::encode_text(&text),
    )
}

fn outline(area: &Area) -> String {
    format!("M{:.2} {:.2}h{:.2}v{:.2}H{0:.2}z", area.x, area.y, area.width, area.height)
}
