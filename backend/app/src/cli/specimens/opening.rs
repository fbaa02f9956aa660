//! Which catalog a command is about, and which model.

use super::Options;
use anyhow::{Context, Result};
use routescope_engine::{Model, Report, canonical_name};
use routescope_lab::Lab;
use routescope_lab::specimens::{Source, Steerer, create};
use routescope_shared::specimens::{Catalog, CatalogId, DEFAULT_MODEL, Work};

/// The catalog of this name, or else the newest, of the model if one was given.
pub fn chosen(lab: &Lab, options: &Options, name: Option<&str>) -> Result<Catalog> {
    found(lab, options, name)?
        .context("this lab has no catalog of that model; start one with `specimens scan`")
}

fn found(lab: &Lab, options: &Options, name: Option<&str>) -> Result<Option<Catalog>> {
    let all = lab.catalogs()?;
    if let Some(name) = name {
        let names = || Vec::from_iter(all.iter().map(|own| own.1.as_str())).join(", ");
        let (id, _) = all
            .iter()
            .find(|own| own.1.eq_ignore_ascii_case(name.trim()))
            .with_context(|| format!("this lab has no catalog named {name}, only [{}]", names()))?;
        return lab.catalog(*id).map(Some);
    }
    let all = all.iter().map(|own| lab.catalog(own.0)).collect::<Result<Vec<_>>>()?;
    let model = options.model.as_deref().map(canonical_name);
    Ok(all.into_iter().rfind(|own| {
        model.as_ref().is_none_or(|name| *name == own.model.name) && options.allows_precision(&own.manifest)
    }))
}

/// A catalog, with its lab and its model.
pub struct Opened {
    pub lab: Lab,
    model: Model,
    id: CatalogId,
}

impl Opened {
    /// With a `source`, or in a lab without a catalog, the catalog is made if need be, but not for work that
    /// would be refused.
    pub fn new(
        options: &Options,
        name: Option<&str>,
        work: &Work,
        source: Option<Source>,
        report: Report,
    ) -> Result<Self> {
        let lab = Lab::open(&options.lab)?;
        let catalog = found(&lab, options, name)?;
        let existing = catalog.as_ref().filter(|_| name.is_some() || source.is_none());
        let model = match existing {
            Some(catalog) => options.open_model_of(&catalog.manifest)?,
            None => {
                let newest = lab.catalogs()?.pop().map(|(id, _)| lab.catalog(id)).transpose()?;
                options.open_model_or(newest.as_ref().map_or(DEFAULT_MODEL, |own| &own.model.name))?
            }
        };
        work.check(&model.info).map_err(anyhow::Error::msg)?;
        let id = match existing {
            Some(catalog) => catalog.id,
            None => create(&lab, &model, &source.unwrap_or(Source::Answers), report)?,
        };
        Ok(Self { lab, model, id })
    }

    pub fn steerer(&self, report: Report) -> Result<Steerer<'_>> {
        Steerer::new(&self.lab, &self.model, self.id, report)
    }
}
