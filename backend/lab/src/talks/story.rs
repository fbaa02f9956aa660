//! The stored story.

use super::markdown::{blocks, embedding};
use crate::store::Lab;
use anyhow::{Error, Result, ensure};
use routescope_shared::story::{Block, Story, refuse_tokens};
use routescope_shared::view::View;

const MOST_BYTES: usize = 1 << 20;

impl Lab {
    pub fn story(&self) -> Result<Story> {
        match &self.choice {
            Some(choice) => Ok(Story { blocks: choice.story.clone(), ..Story::default() }),
            None => Ok(self.story_with_views()?.0),
        }
    }

    /// With the views that it embeds or links to, and that the public may have.
    pub(crate) fn story_with_views(&self) -> Result<(Story, Vec<View>)> {
        let ((markdown, version), judge, mut views) = (self.story_text()?, self.judge()?, Vec::new());
        let blocks = blocks(&markdown, |view| {
            let bar = judge.bar(view)?;
            views.extend(bar.is_none().then(|| view.clone()));
            Ok(bar)
        })?;
        Ok((Story { markdown, version, blocks }, views))
    }

    pub fn preview_story(&self, markdown: &str) -> Result<Vec<Block>> {
        check(markdown)?;
        let judge = self.judge()?;
        blocks(markdown, |view| judge.bar(view))
    }

    /// With a `version`, only if nobody has saved another since.
    pub fn save_story(&self, markdown: &str, version: Option<u32>) -> Result<()> {
        let transaction = self.begin()?;
        let stored = self.story_text()?.1;
        ensure!(
            version.is_none_or(|own| own == stored),
            "the story has changed since you opened it; read it in another tab, and reload this one to save yours over it"
        );
        self.store_story(markdown, stored + 1)?;
        Ok(transaction.commit()?)
    }

    pub fn add_to_story(&self, view: &View, caption: &str) -> Result<()> {
        ensure!(view.can_be_embedded(), "that page cannot be embedded");
        let transaction = self.begin()?;
        let (markdown, version) = self.story_text()?;
        self.store_story(&format!("{}\n\n{}\n", markdown.trim_end(), embedding(view, caption)), version + 1)?;
        Ok(transaction.commit()?)
    }

    fn store_story(&self, markdown: &str, version: u32) -> Result<()> {
        check(markdown)?;
        self.db.execute(
            "INSERT OR REPLACE INTO story (id, markdown, version) VALUES (1, ?, ?)",
            (markdown, version),
        )?;
        Ok(())
    }

    fn story_text(&self) -> Result<(String, u32)> {
        let stored = self.select("SELECT markdown, version FROM story", [], |row| row.try_into())?.pop();
        stored.map_or_else(|| Ok((self.first_story()?, 0)), Ok)
    }

    /// From what is public already.
    fn first_story(&self) -> Result<String> {
        let mut parts = vec!["# Inside a language model".to_string()];
        let sql = "SELECT passages.id, name FROM passages CROSS JOIN shown USING (text_hash) JOIN models ON models.id = model
             WHERE is_public AND identity IS NULL AND info ->> '$.geometry.rule' IS NOT NULL ORDER BY passages.id LIMIT 1";
        if let Some((passage, model)) = self.select(sql, [], |row| <(i64, String)>::try_from(row))?.pop() {
            let (passage, model) = (passage.to_string(), self.public_name(&model)?);
            let view =
                View::of(&[("page", "explorer"), ("passage", &passage), ("part", "text"), ("model", &model)]);
            parts.extend([
                "A mixture-of-experts model sends each token to only a few of its experts. Here each colour is one \
                 expert, on the words that it read."
                    .into(),
                embedding(&view, "Where one group of experts fires"),
                "Follow a token through the layers in [the animation](?page=animation), see every expert at once in \
                 [the atlas](?page=atlas), or start with [how routing works](?page=lesson)."
                    .into(),
            ]);
        }
        let sql = "SELECT id, origin ->> 'model' FROM corpora WHERE origin IS NOT NULL
             AND (SELECT min(is_public) FROM passages WHERE corpus = corpora.id) ORDER BY id LIMIT 1";
        if let Some((corpus, model)) = self.select(sql, [], |row| <(i64, String)>::try_from(row))?.pop() {
            let (corpus, model) = (corpus.to_string(), self.public_name(&model)?);
            let view = View::of(&[
                ("page", "atlas"),
                ("corpus", &corpus),
                ("by", "-"),
                ("part", "atlas"),
                ("model", &model),
            ]);
            parts.push(embedding(
                &view,
                "How often each expert fired, in routing that another program recorded",
            ));
        }
        let mut claims = self.stored_claims()?;
        claims.retain(|own| own.1.is_published());
        parts.extend((!claims.is_empty()).then(|| "## Findings".into()));
        let claim = |id: i64| embedding(&View::of(&[("page", "claims"), ("claim", &id.to_string())]), "");
        parts.extend(claims.iter().rev().map(|own| claim(own.0)));
        if self.db.prepare_cached("SELECT 1 FROM catalogs WHERE is_public")?.exists([])? {
            parts.push("## Steered neurons\n\n[The catalog](?page=specimens) shows what a model says with one neuron pushed up or down.".into());
        }
        Ok(parts.join("\n\n") + "\n")
    }
}

fn check(markdown: &str) -> Result<()> {
    ensure!(markdown.len() <= MOST_BYTES, "a story has {} MB at most", MOST_BYTES >> 20);
    refuse_tokens(markdown).map_err(Error::msg)
}
