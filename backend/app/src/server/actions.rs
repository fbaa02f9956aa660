//! Every change that a page can make.

use super::session::{Format, Session, answer};
use actix_web::web::Bytes;
use actix_web::{HttpRequest, HttpResponse, post};
use anyhow::{Context, Result, anyhow, bail};
use routescope_corpus::{Passage, gutenberg};
use routescope_lab::imported::{self, Input};
use routescope_lab::{imports, specimens, tasks};
use routescope_shared::api::{Action, Group, MAX_UPLOAD_BYTES, Outcome};
use routescope_shared::corpus::PASTED_CORPUS;
use routescope_shared::job::Task;

#[post("/actions")]
pub async fn act(request: HttpRequest, body: Result<Bytes, actix_web::Error>) -> HttpResponse {
    let body = body.map_err(|_| {
        anyhow!("a page can send {} MB at once; use the command line for more", MAX_UPLOAD_BYTES >> 20)
    });
    let format = Format::sent_by(&request).expect("the guard refuses other types");
    answer(request, move |session| {
        let outcome = perform(session, format.decode(&body?)?)?;
        session.state.worker().context("this server is read-only")?.wake()?;
        Ok(outcome)
    })
    .await
}

fn perform(session: &Session, action: Action) -> Result<Outcome> {
    let lab = session.lab;
    let check = |task: &Task| match tasks::needs_weights(lab, task)?.then(|| session.cannot_run()).flatten() {
        Some(reason) => bail!(reason),
        None => Ok(()),
    };
    let start = |task: Task| lab.enqueue(&session.state.model_name, &task);
    match action {
        Action::Paste { text } => {
            session.cannot_run().map_or(Ok(()), |reason| Err(anyhow!(reason)))?;
            lab.check_queue(&session.state.model_name)?;
            let id =
                lab.add_passages(PASTED_CORPUS, &[Passage::new(&text, Default::default())?])?.passages[0];
            start(Task::CapturePassage(id.into()))?;
            return Ok(Outcome::Passage(id));
        }
        Action::LookUp { reference, own } => {
            let (kjv, own) = lab.look_up(&reference, own)?;
            return Ok(own.map_or(Outcome::Passage(kjv), |own| Outcome::Pair(kjv, own)));
        }
        Action::FetchBook(number) => {
            return Ok(Outcome::Document(gutenberg::fetch(number, &gutenberg::mirror())?));
        }
        Action::Import { documents, options, corpus } => {
            let read: Vec<_> = documents
                .iter()
                .map(|document| routescope_corpus::read(document, &options))
                .collect::<Result<_>>()?;
            let Some(name) = corpus else { return Ok(Outcome::Preview(imports::preview(&read))) };
            return Ok(Outcome::Corpus(lab.add_imports(&name, &read, false)?.corpus));
        }
        Action::ImportRouting { documents, options } => {
            let inputs = documents.iter().map(|own| Input {
                name: own.name.clone(),
                bytes: 0,
                reader: Box::new(&own.bytes[..]),
            });
            let receipt = imported::import(lab, inputs.collect(), &options, None, &mut |_| Ok(()))?;
            return Ok(Outcome::Receipt(receipt));
        }
        Action::Relabel { passages, key, value } => _ = lab.relabel(&passages, &key, &value)?,
        Action::Delete(passages) => _ = lab.delete(&passages)?,
        Action::MarkPassages(passages, is_public) => _ = lab.mark_passages(&passages, is_public)?,
        Action::MarkCatalog(id, is_public) => lab.mark_catalog(id, is_public)?,
        Action::SaveStory { markdown, version } => lab.save_story(&markdown, Some(version))?,
        Action::PreviewStory(markdown) => return Ok(Outcome::Blocks(lab.preview_story(&markdown)?)),
        Action::AddToStory(view, caption) => lab.add_to_story(&view, &caption)?,
        Action::AddDeck(title, slide) => return Ok(Outcome::Deck(lab.add_deck(&title, slide)?)),
        Action::DraftDeck(reports) => return Ok(Outcome::Deck(lab.draft_deck(&reports)?)),
        Action::EditDeck(id, edit) => lab.edit_deck(id, edit)?,
        Action::DeleteDeck(id) => lab.delete_deck(id)?,
        Action::AddLens(document) => {
            let upload = tempfile::NamedTempFile::new_in(lab.folder())?;
            std::fs::write(&upload, &document.bytes)?;
            lab.add_lens(session.model()?, &document.name, upload.path())?;
        }
        Action::Start(task) => {
            check(&task)?;
            if matches!(task, Task::Experiment(_) | Task::Study(_)) {
                tasks::price(lab, session.model()?, None, &task)?;
            }
            start(task)?
        }
        Action::Price(task) => {
            check(&task)?;
            return Ok(Outcome::Cost(tasks::price(lab, session.model()?, None, &task)?));
        }
        Action::Configure(id, mut settings, suite) => {
            suite.iter().try_for_each(|own| {
                specimens::read_suite(own).map(|prompts| settings.set_prompts(prompts))
            })?;
            lab.configure_catalog(id, settings)?
        }
        Action::DeleteReport(id) => lab.delete_report(id)?,
        Action::AddClaim { author, statement, evidence } => {
            _ = lab.add_claim(&author, &statement, evidence)?
        }
        Action::MoveClaim(id, step) => lab.move_claim(id, step)?,
        Action::DeleteClaim(id) => lab.delete_claim(id)?,
        Action::Cancel(job) => lab.cancel_job(job)?,
        Action::Resume(job) => lab.resume_job(job)?,
        Action::SaveGroup { name, experts, picked_on } => {
            lab.add_picked_group(session.model()?, Group::picked(name, experts), picked_on)?
        }
        Action::DeleteGroup { name } => lab.delete_group(session.model()?, &name)?,
    }
    Ok(Outcome::Done)
}
