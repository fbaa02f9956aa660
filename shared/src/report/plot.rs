//! A report's plots, as data. `crate::figure` draws them.

use super::Unit;
use crate::table::Table;
use crate::verdict::{Estimate, Scale, Threshold};
use serde::{Deserialize, Serialize};

/// Estimates with their intervals: a forest, or curves if the rows have places.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Plot {
    /// What a row is.
    pub item: String,
    pub measure: String,
    pub unit: Unit,
    pub series: Vec<String>,
    pub rows: Vec<PlotRow>,
    /// Each row's place on the horizontal axis. Empty in a forest.
    pub places: Vec<u16>,
    /// Effects smaller than this are shaded.
    pub threshold: Option<Threshold>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PlotRow {
    pub label: String,
    /// One for each series.
    pub estimates: Vec<Estimate>,
    pub is_main: bool,
}

impl PlotRow {
    pub fn new(label: &str, estimates: impl IntoIterator<Item = Estimate>) -> Self {
        Self { label: label.into(), estimates: estimates.into_iter().collect(), is_main: false }
    }

    pub fn main(label: &str, estimates: impl IntoIterator<Item = Estimate>) -> Self {
        Self { is_main: true, ..Self::new(label, estimates) }
    }
}

impl Plot {
    /// Of one series, until [`Self::of_series`] names more.
    pub fn forest(item: &str, measure: &str, unit: Unit, rows: impl IntoIterator<Item = PlotRow>) -> Self {
        let (series, rows) = (vec![measure.into()], rows.into_iter().collect());
        Self {
            item: item.into(),
            measure: measure.into(),
            unit,
            series,
            rows,
            places: Vec::new(),
            threshold: None,
        }
    }

    /// From ascending places, each with an estimate for every series.
    pub fn curves(
        item: &str,
        measure: &str,
        unit: Unit,
        points: impl IntoIterator<Item = (u16, Vec<Estimate>)>,
    ) -> Self {
        let (places, rows): (_, Vec<_>) =
            points.into_iter().map(|(place, own)| (place, PlotRow::new(&place.to_string(), own))).unzip();
        Self { places, ..Self::forest(item, measure, unit, rows) }
    }

    pub fn of_series(self, names: &[impl AsRef<str>]) -> Self {
        Self { series: names.iter().map(|name| name.as_ref().into()).collect(), ..self }
    }

    pub fn shading(self, threshold: Threshold) -> Self {
        Self { threshold: Some(threshold), ..self }
    }

    pub fn scale(&self) -> Scale {
        if self.unit == Unit::Ratio { Scale::Ratio } else { Scale::Difference }
    }

    /// A row for each estimate.
    pub fn table(&self) -> Table {
        let rows = self.rows.iter().flat_map(|row| {
            self.series.iter().zip(&row.estimates).map(|(series, estimate)| {
                crate::row![row.label.clone(), series.clone(), estimate.value, estimate.low, estimate.high]
            })
        });
        Table::new([self.item.as_str(), "Series", "Estimate", "Low", "High"], rows)
    }
}
