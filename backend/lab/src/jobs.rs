//! The stored queue of long work. Each job belongs to the model, by name, that it was started for.

use crate::store::{Lab, checked_name, json_column, to_json};
use anyhow::{Result, ensure};
use routescope_shared::job::{Job, JobId, JobState, Progress, Task};
use routescope_shared::lens::Readout;
use rusqlite::{Row, params};

const COLUMNS: &str = "id, task, title, json_quote(state), progress, message, output";
/// How many of the latest jobs are listed even if they have ended.
const HISTORY: usize = 8;
/// The most jobs that may wait or run at once.
const MAX_OPEN: usize = 100;

impl Lab {
    /// Queues a task, unless it is queued or running already.
    pub fn enqueue(&self, model_name: &str, task: &Task) -> Result<()> {
        let title = match task {
            Task::CapturePassage(variant) => {
                format!("Capture “{}” {}", self.passage(variant.passage)?.0.title(), variant.changes())
                    .trim_end()
                    .into()
            }
            Task::Read(variant, kind) => {
                let what = match kind {
                    Readout::Logit => "Logit lens",
                    Readout::Jacobian => "Jacobian lens",
                    Readout::Sensitivity => "Sensitivity",
                };
                format!("{what} of “{}”", self.passage(variant.passage)?.0.title())
            }
            Task::CaptureCorpus(id) => format!("Capture the corpus {}", self.corpus_name(*id)?),
            Task::BuildCorpus(name) => format!("Build the study corpus as {}", checked_name(name)?),
            Task::Experiment(own) => format!("{}: {}", own.kind.about().title, own.subject()),
            Task::Study(study) => format!("The whole study, from {} to {}", study.discovery, study.test),
            Task::StartCatalog => "Start the specimen catalog".into(),
            Task::Specimens(id, work) => {
                work.check(&self.catalog(*id)?.model).map_err(anyhow::Error::msg)?;
                work.title()
            }
            Task::Starter => "Set up the starter lab".into(),
        };
        let sql = "SELECT 1 FROM jobs WHERE model_name = ? AND task = ? AND state IN ('queued', 'running')";
        if self.db.prepare_cached(sql)?.exists((model_name, to_json(task)))? {
            return Ok(());
        }
        self.check_queue(model_name)?;
        self.db.execute(
            "INSERT INTO jobs (model_name, task, priority, title, state, progress) SELECT ?1, ?2, ?3, ?4, 'queued', ?5
             WHERE NOT EXISTS (SELECT 1 FROM jobs WHERE model_name = ?1 AND task = ?2 AND state IN ('queued', 'running'))",
            params![model_name, to_json(task), task.priority(), title, to_json(&Progress::default())],
        )?;
        Ok(())
    }

    pub fn check_queue(&self, model_name: &str) -> Result<()> {
        let sql = "SELECT count(*) FROM jobs WHERE model_name = ? AND state IN ('queued', 'running')";
        let open: usize = self.db.query_row(sql, [model_name], |row| row.get(0))?;
        ensure!(open < MAX_OPEN, "{open} jobs are waiting already; cancel some, or try again later");
        Ok(())
    }

    /// Marks a job as running: the oldest of the highest priority, if that is over `above`.
    pub fn claim_job(&self, model_name: &str, above: u8) -> Result<Option<Job>> {
        let sql = format!(
            "UPDATE jobs SET state = 'running' WHERE id = (
                 SELECT id FROM jobs WHERE state = 'queued' AND model_name = ? AND priority > ? ORDER BY priority DESC, id
             ) RETURNING {COLUMNS}"
        );
        Ok(self.select(&sql, params![model_name, above], read_job)?.pop())
    }

    /// Records progress, and says whether the job should go on.
    pub fn advance_job(&self, id: JobId, progress: Progress) -> Result<bool> {
        let sql = "UPDATE jobs SET progress = ? WHERE id = ? AND state = 'running'";
        Ok(self.db.execute(sql, params![to_json(&progress), id])? == 1)
    }

    /// Shows pages the texts that a running task has so far.
    pub(crate) fn stream(&self, task: &Task, output: &[String]) -> Result<()> {
        let sql = "UPDATE jobs SET output = ? WHERE state = 'running' AND task = ?";
        self.db.execute(sql, [to_json(&output), to_json(task)])?;
        Ok(())
    }

    /// Ends a job, unless it was cancelled meanwhile.
    pub fn end_job(&self, id: JobId, state: JobState, message: &str) -> Result<()> {
        let sql = "UPDATE jobs SET state = ? ->> '$', message = ? WHERE id = ? AND state = 'running'";
        self.db.execute(sql, params![to_json(&state), message, id])?;
        Ok(())
    }

    /// A running job stops at its next layer. The waves that it finished stay stored.
    pub fn cancel_job(&self, id: JobId) -> Result<()> {
        let sql = "UPDATE jobs SET state = 'cancelled' WHERE id = ? AND state IN ('queued', 'running')";
        ensure!(self.db.execute(sql, [id])? == 1, "that job has already ended");
        Ok(())
    }

    pub fn resume_job(&self, id: JobId) -> Result<()> {
        let names: Vec<String> =
            self.select("SELECT model_name FROM jobs WHERE id = ?", [id], |row| row.get(0))?;
        names.iter().try_for_each(|name| self.check_queue(name))?;
        let sql = "UPDATE jobs SET state = 'queued', message = '', progress = ? WHERE id = ? AND state IN ('cancelled', 'failed')";
        ensure!(
            self.db.execute(sql, params![to_json(&Progress::default()), id])? == 1,
            "that job has not stopped"
        );
        Ok(())
    }

    /// Queues the jobs that were running when an earlier worker stopped.
    pub fn requeue_interrupted_jobs(&self) -> Result<()> {
        self.db.execute("UPDATE jobs SET state = 'queued' WHERE state = 'running'", [])?;
        Ok(())
    }

    /// The open jobs, the latest ones, and an unfinished set-up of the starter lab; oldest first.
    pub fn jobs(&self, model_name: &str) -> Result<Vec<Job>> {
        let sql = format!(
            "SELECT {COLUMNS} FROM jobs WHERE model_name = ?1 AND (
                 state IN ('queued', 'running') OR task = ?2 AND state != 'done'
                 OR id IN (SELECT id FROM jobs WHERE model_name = ?1 ORDER BY id DESC LIMIT {HISTORY})
             ) ORDER BY id"
        );
        self.select(&sql, [model_name, &to_json(&Task::Starter)], read_job)
    }

    pub(crate) fn latest_job(&self, model_name: &str, task: &Task) -> Result<Option<Job>> {
        let sql =
            format!("SELECT {COLUMNS} FROM jobs WHERE model_name = ? AND task = ? ORDER BY id DESC LIMIT 1");
        Ok(self.select(&sql, [model_name, &to_json(task)], read_job)?.pop())
    }
}

fn read_job(row: &Row) -> rusqlite::Result<Job> {
    Ok(Job {
        id: row.get(0)?,
        task: json_column(row, 1)?,
        title: row.get(2)?,
        state: json_column(row, 3)?,
        progress: json_column(row, 4)?,
        message: row.get(5)?,
        output: json_column(row, 6)?,
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use routescope_corpus::Passage;

    #[test]
    fn a_passage_goes_first_and_a_cancelled_job_stays_cancelled_until_resumed() {
        let folder = tempfile::tempdir().unwrap();
        let lab = Lab::open(folder.path()).unwrap();
        let added = lab.add_passages("one", &[Passage::new("text", Default::default()).unwrap()]).unwrap();
        let (long, short) =
            (Task::CaptureCorpus(added.corpus), Task::CapturePassage(added.passages[0].into()));
        for task in [&long, &short, &long] {
            lab.enqueue("model", task).unwrap();
        }
        let claim = |above| lab.claim_job("model", above).unwrap();
        assert_eq!(lab.claim_job("other", 0).unwrap(), None);
        let first = claim(0).unwrap();
        lab.end_job(first.id, JobState::Done, "").unwrap();
        assert_eq!((first.task, claim(long.priority())), (short, None));

        let job = claim(0).unwrap();
        assert!(lab.advance_job(job.id, Progress::default()).unwrap());
        lab.cancel_job(job.id).unwrap();
        assert!(!lab.advance_job(job.id, Progress::default()).unwrap());
        lab.end_job(job.id, JobState::Failed, "stopped").unwrap();
        let states: Vec<_> = lab.jobs("model").unwrap().iter().map(|job| job.state).collect();
        assert_eq!(states, [JobState::Cancelled, JobState::Done]);

        lab.resume_job(job.id).unwrap();
        assert_eq!(claim(0).unwrap().task, long);
        lab.requeue_interrupted_jobs().unwrap();
        assert_eq!(claim(0).unwrap().id, job.id);
    }
}
