//! The one thread that owns the models and works through the lab's jobs.

use crate::terminal::Meter;
use anyhow::{Context, Result, anyhow, ensure};
use routescope_engine::{Model, Report, Settings};
use routescope_lab::tasks::{self, Models};
use routescope_lab::{Lab, reopen, specimens, starter};
use routescope_shared::api::Manifest;
use routescope_shared::edits::Edits;
use routescope_shared::job::{Job, JobState, Progress};
use routescope_shared::specimens::DEFAULT_MODEL;
use std::cell::{Cell, OnceCell, RefCell};
use std::fs::File;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

/// How often a running job stores its progress and looks for a cancellation.
const PROGRESS_INTERVAL: Duration = Duration::from_millis(100);
/// How long a stopping server waits for the running job's next pause. Past that the job is cut off, which
/// loses no more than its unfinished wave either.
const STOP_PATIENCE: Duration = Duration::from_secs(10);

/// Lets pages go ahead of the calling thread, where threads have priorities of their own. It is no slower alone.
pub fn give_way() {
    #[cfg(target_os = "linux")]
    let _ = rustix::process::nice(10);
}

pub struct WorkerHandle {
    wake: Sender<()>,
    is_stopping: Arc<AtomicBool>,
    thread: JoinHandle<()>,
}

impl WorkerHandle {
    /// Says that the queue has changed.
    pub fn wake(&self) -> Result<()> {
        self.wake.send(()).context("the worker has stopped")
    }

    pub fn is_alive(&self) -> bool {
        !self.thread.is_finished()
    }

    /// Running jobs go back into the queue, for the next server.
    pub fn stop(&self) {
        self.is_stopping.store(true, Relaxed);
        let asked = Instant::now();
        while self.wake().is_ok() && asked.elapsed() < STOP_PATIENCE {
            std::thread::sleep(Duration::from_millis(10));
        }
    }
}

pub struct Worker {
    lab: Lab,
    model_name: String,
    settings: Settings,
    /// Opened by the first job, so that browsing needs no weights.
    served: OnceCell<Rc<Model>>,
    /// That of the catalog last worked on, if it is another.
    steered: RefCell<Option<Rc<Model>>>,
    is_opening: Cell<bool>,
    is_stopping: Arc<AtomicBool>,
    meter: RefCell<Meter>,
    _lock: File,
}

impl Worker {
    /// Starts the thread. `model` is the named model, if it is open already.
    pub fn spawn(
        lab: Lab,
        model_name: String,
        settings: Settings,
        model: Option<Model>,
    ) -> Result<WorkerHandle> {
        let lock = lab.claim_for_server()?;
        lab.requeue_interrupted_jobs()?;
        starter::offer(&lab, &model_name)?;
        let ((wake, receiver), stopping) = (channel(), Arc::<AtomicBool>::default());
        let is_stopping = stopping.clone();
        let thread = std::thread::spawn(move || {
            give_way();
            let served = model.map(Rc::new).map_or_else(OnceCell::new, OnceCell::from);
            let (steered, is_opening, meter) = Default::default();
            Self { lab, model_name, settings, served, steered, is_opening, is_stopping, meter, _lock: lock }
                .work(&receiver)
        });
        Ok(WorkerHandle { wake, is_stopping: stopping, thread })
    }

    fn work(&self, wake: &Receiver<()>) {
        loop {
            if let Err(error) = self.drain(0) {
                eprintln!("error: {}", crate::explain(&error));
            }
            if self.is_stopping.load(Relaxed) || wake.recv().is_err() {
                return;
            }
        }
    }

    /// Runs the queued jobs whose priority is over `above`.
    fn drain(&self, above: u8) -> Result<()> {
        while let Some(job) = self.lab.claim_job(&self.model_name, above)? {
            let outcome = catch_unwind(AssertUnwindSafe(|| self.run(&job)));
            if self.is_stopping.load(Relaxed) && !matches!(outcome, Ok(Ok(_))) {
                return self.lab.requeue_interrupted_jobs();
            }
            let (state, message) =
                match outcome.unwrap_or_else(|_| Err(anyhow!("a bug in Routescope stopped this job"))) {
                    Ok(message) => (JobState::Done, message),
                    Err(error) => (JobState::Failed, crate::explain(&error)),
                };
            self.meter.take();
            eprintln!("{}: {message}", job.title);
            self.lab.end_job(job.id, state, &message)?;
        }
        Ok(())
    }

    fn run(&self, job: &Job) -> Result<String> {
        let mut last_stored: Option<Instant> = None;
        let report = &mut |progress: Progress| {
            ensure!(!self.is_stopping.load(Relaxed), "the server is stopping");
            self.meter.borrow_mut().show(progress)?;
            if last_stored.is_none_or(|time| time.elapsed() > PROGRESS_INTERVAL) {
                ensure!(self.lab.advance_job(job.id, progress)?, "cancelled");
                last_stored = Some(Instant::now());
            }
            // The job is between two steps here, and its work waits on the stack.
            if self.is_opening.get() { Ok(()) } else { self.drain(job.task.priority()) }
        };
        tasks::run(&self.lab, &job.task, self, report)
    }

    /// No other job starts meanwhile, since it might open the same model.
    fn open(&self, open: impl FnOnce() -> Result<Model>) -> Result<Rc<Model>> {
        self.is_opening.set(true);
        let model = open();
        self.is_opening.set(false);
        model.map(Rc::new)
    }
}

impl Models for Worker {
    fn served(&self, report: Report) -> Result<Rc<Model>> {
        if let Some(model) = self.served.get() {
            return Ok(model.clone());
        }
        let model = self.open(|| Model::open(&self.model_name, &self.settings, report))?;
        Ok(self.served.get_or_init(|| model).clone())
    }

    fn steered(&self, manifest: Option<&Manifest>, report: Report) -> Result<Rc<Model>> {
        let is_dense = self.lab.latest_model(Some(&self.model_name))?.is_some_and(|own| own.info.neurons > 0);
        if manifest.is_none() && is_dense {
            return self.served(report);
        }
        let fits = |model: &Rc<Model>| match manifest {
            Some(manifest) => specimens::is_same_run(manifest, &model.manifest(&Edits::default())),
            None => {
                model.info.name == DEFAULT_MODEL
                    && model.manifest(&Edits::default()).precision == self.settings.precision.name()
            }
        };
        if let Some(model) =
            [self.served.get().cloned(), self.steered.borrow().clone()].into_iter().flatten().find(fits)
        {
            return Ok(model);
        }
        self.steered.take();
        let model = self.open(|| match manifest {
            Some(manifest) => reopen(manifest, &self.settings, report),
            None => Model::open(DEFAULT_MODEL, &self.settings, report),
        })?;
        self.steered.replace(Some(model.clone()));
        Ok(model)
    }
}
