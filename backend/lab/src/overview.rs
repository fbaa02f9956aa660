//! What every page knows about the lab.

use crate::models::StoredModel;
use crate::store::Lab;
use anyhow::Result;
use routescope_shared::api::{Overview, Role};
use routescope_shared::corpus::CorpusSummary;

impl Lab {
    /// Without what only a server knows: its jobs, and the model that it runs.
    pub fn overview(&self, model_name: &str, role: Role) -> Result<Overview> {
        let model = self.latest_model(Some(model_name))?;
        Ok(Overview {
            revision: self.revision()?,
            model_name: model_name.into(),
            public_name: self.public_name(model_name)?,
            role,
            cannot_run: role.limit().map(String::from),
            models: self.model_names()?,
            corpora: self.shown_corpora(model.as_ref())?,
            groups: model.as_ref().map(|model| self.groups(model)).transpose()?.unwrap_or_default(),
            catalogs: self.catalogs()?,
            decks: self.decks()?,
            fitted_lens: model
                .as_ref()
                .map(|model| self.fitted_lens(model))
                .transpose()?
                .flatten()
                .map(|own| own.0),
            model: model.map(|model| model.info),
            jobs: Vec::new(),
        })
    }

    /// Without the imported routing of other models.
    pub(crate) fn shown_corpora(&self, model: Option<&StoredModel>) -> Result<Vec<CorpusSummary>> {
        let mut corpora = self.corpora(model)?;
        corpora.retain(|own| own.imported.is_none() || own.captured > 0);
        Ok(corpora)
    }
}
