//! A lab has one server, and is used from that server's machine.

use crate::store::Lab;
use anyhow::{Context, Result, ensure};
use std::{fs, path::Path};

/// Locked by the lab's server, and has the name of its machine.
const SERVER_LOCK: &str = "server.lock";

impl Lab {
    /// While the file is open, no second server takes this one's jobs for interrupted ones.
    pub fn claim_for_server(&self) -> Result<fs::File> {
        let path = self.folder().join(SERVER_LOCK);
        let lock =
            fs::File::options().create(true).append(true).open(&path).context("cannot write to the lab")?;
        ensure!(lock.try_lock().is_ok(), "another server is using the lab {}", self.folder().display());
        fs::write(path, machine_name())?;
        Ok(lock)
    }
}

pub fn machine_name() -> String {
    rustix::system::uname().nodename().to_string_lossy().into()
}

/// SQLite's log is shared through memory, so two machines that use one lab would damage it.
pub(crate) fn refuse_remote_server(folder: &Path) -> Result<()> {
    let path = folder.join(SERVER_LOCK);
    let machine = fs::read_to_string(&path).unwrap_or_default();
    let is_held = || {
        matches!(
            fs::File::open(&path).map(|lock| lock.try_lock_shared()),
            Ok(Err(fs::TryLockError::WouldBlock))
        )
    };
    ensure!(
        machine.is_empty() || machine == machine_name() || !is_held(),
        "a server on {machine} is using it, so use it from there"
    );
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lab_is_refused_while_another_machine_serves_it() {
        let folder = tempfile::tempdir().unwrap();
        let lock = Lab::open(folder.path()).unwrap().claim_for_server().unwrap();
        assert!(Lab::open(folder.path()).is_ok());
        fs::write(folder.path().join(SERVER_LOCK), "elsewhere").unwrap();
        assert!(format!("{:#}", Lab::open(folder.path()).err().unwrap()).contains("a server on elsewhere"));
        drop(lock);
        assert!(Lab::open(folder.path()).is_ok());
    }
}
