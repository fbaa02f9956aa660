//! What is stored of specimens: quick scans, probes at other doses, and replies.

use crate::store::Lab;
use anyhow::{Context, Result};
use bytemuck::{bytes_of, cast, cast_slice, try_pod_read_unaligned};
use routescope_shared::specimens::profile::{DIMENSIONS, Profile};
use routescope_shared::specimens::trial::{Replies, Reply};
use routescope_shared::specimens::{Catalog, CatalogId, LENS_TOKENS, Measures, Row, Specimen};
use rusqlite::params;

/// A specimen, or `None` for the unsteered model.
pub type Speaker = Option<Specimen>;

fn name_of(speaker: Speaker) -> String {
    speaker.map_or_default(String::from)
}

fn read_measures(row: &rusqlite::Row, first: usize) -> rusqlite::Result<Measures> {
    Ok(Measures {
        kl: row.get(first)?,
        agreement: row.get(first + 1)?,
        delta_nll: row.get(first + 2)?,
        entropy: row.get(first + 3)?,
    })
}

impl Lab {
    /// All or nothing. A specimen that the catalog has keeps its row.
    pub fn add_rows(&self, catalog: CatalogId, rows: &[(Row, Profile)]) -> Result<()> {
        let transaction = self.begin()?;
        let mut insert = self.db.prepare_cached(
            "INSERT OR IGNORE INTO specimens (catalog, name, kl, agreement, delta_nll, entropy, lens, profile)
             VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
        )?;
        for (Row { specimen, measures: Measures { kl, agreement, delta_nll, entropy }, lens }, profile) in
            rows
        {
            let lens = lens.map(|end| end.map(|(id, change)| [id, change.to_bits()]));
            let profile: &[u8] = cast_slice(&profile.values);
            insert.execute(params![
                catalog,
                specimen.to_string(),
                kl,
                agreement,
                delta_nll,
                entropy,
                bytes_of(&lens),
                profile
            ])?;
        }
        Ok(transaction.commit()?)
    }

    /// Hands over the rows with an id above `after`, and returns the last id.
    pub(super) fn read_rows(
        &self,
        catalog: CatalogId,
        mut after: i64,
        mut take: impl FnMut(Row, Profile),
    ) -> Result<i64> {
        let mut select = self.db.prepare_cached(
            "SELECT id, name, kl, agreement, delta_nll, entropy, lens, profile FROM specimens
             WHERE +catalog = ? AND id > ? ORDER BY id",
        )?;
        let mut rows = select.query([catalog, after])?;
        while let Some(row) = rows.next()? {
            let damaged = "a specimen of this lab is damaged";
            let lens: [[[u32; 2]; LENS_TOKENS]; 2] =
                try_pod_read_unaligned(row.get_ref(6)?.as_blob()?).ok().context(damaged)?;
            let values: [u8; DIMENSIONS] = row.get_ref(7)?.as_blob()?.try_into().context(damaged)?;
            let lens = lens.map(|end| end.map(|[id, change]| (id, f32::from_bits(change))));
            take(
                Row { specimen: row.get_ref(1)?.as_str()?.parse()?, measures: read_measures(row, 2)?, lens },
                Profile::new(cast(values)),
            );
            after = row.get(0)?;
        }
        Ok(after)
    }

    pub(super) fn add_probes(&self, catalog: CatalogId, rows: &[(Row, Profile)]) -> Result<()> {
        let transaction = self.begin()?;
        for (Row { specimen, measures: Measures { kl, agreement, delta_nll, entropy }, .. }, _) in rows {
            let sql = "INSERT OR IGNORE INTO probes VALUES (?, ?, ?, ?, ?, ?)";
            self.db
                .execute(sql, params![catalog, specimen.to_string(), kl, agreement, delta_nll, entropy])?;
        }
        Ok(transaction.commit()?)
    }

    /// From a probe or from the catalog's own row.
    pub(super) fn measures(&self, catalog: CatalogId, specimen: Specimen) -> Result<Option<Measures>> {
        let from = |table| {
            format!("SELECT kl, agreement, delta_nll, entropy FROM {table} WHERE catalog = ?1 AND name = ?2")
        };
        let sql = format!("{} UNION ALL {}", from("probes"), from("specimens"));
        Ok(self.select(&sql, (catalog, specimen.to_string()), |row| read_measures(row, 0))?.pop())
    }

    /// Each with its prompt.
    pub fn add_replies(&self, catalog: &Catalog, replies: &[(Speaker, &str, Reply)]) -> Result<()> {
        let transaction = self.begin()?;
        let mut insert = self.db.prepare_cached(
            "INSERT OR IGNORE INTO replies (catalog, specimen, most_tokens, prompt, text, is_stopped, \
             repetition, loss)
             VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
        )?;
        for (speaker, prompt, Reply { text, is_stopped, repetition, loss }) in replies {
            insert.execute(params![
                catalog.id,
                name_of(*speaker),
                catalog.settings.reply_tokens,
                prompt,
                text,
                is_stopped,
                repetition,
                loss
            ])?;
        }
        Ok(transaction.commit()?)
    }

    /// Those of the length that the catalog is set to.
    pub(super) fn replies(&self, catalog: &Catalog, speaker: Speaker) -> Result<Replies> {
        let sql = "SELECT prompt, text, is_stopped, repetition, loss FROM replies WHERE catalog = ? AND \
            specimen = ? AND most_tokens = ?";
        let read = |row: &rusqlite::Row| {
            let (prompt, text, is_stopped, repetition, loss) = row.try_into()?;
            Ok((prompt, Reply { text, is_stopped, repetition, loss }))
        };
        Ok(self
            .select(sql, (catalog.id, name_of(speaker), catalog.settings.reply_tokens), read)?
            .into_iter()
            .collect())
    }

    /// Those that have a reply with an id above `after`, each with its last.
    pub(super) fn speakers_since(&self, catalog: CatalogId, after: i64) -> Result<Vec<(Speaker, i64)>> {
        let sql = "SELECT specimen, max(id) FROM replies WHERE +catalog = ? AND id > ? GROUP BY specimen";
        self.select(sql, [catalog, after], |row| Ok((row.get_ref(0)?.as_str()?.parse().ok(), row.get(1)?)))
    }
}
